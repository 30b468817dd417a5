package node

import (
	"context"
	"errors"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// A cluster is a connection to the node's cluster, with the configuration that kubeadm keeps there.
type cluster struct {
	*kubeapi.Client
	text   string
	config struct {
		APIVersion string `yaml:"apiVersion"`
		Version    string `yaml:"kubernetesVersion"`
		Endpoint   string `yaml:"controlPlaneEndpoint"`
		Etcd       struct{ External *struct{} }
	}
}

// connect reaches the cluster by its shared endpoint, or else by this node's own API server.
// The error is the last one's, and may be a kubeapi.StatusError.
func (m *machine) connect(ctx context.Context) (*cluster, error) {
	k := m.credentials()
	if k == nil {
		return nil, errors.New("the node has no readable kubeconfig")
	}
	c, err := dial(ctx, k, "")
	if own := m.manifests[apiServer]; err != nil && own != nil && kubeapi.Status(err) == 0 {
		return dial(ctx, k, own.address(apiServer).String())
	}
	return c, err
}

func dial(ctx context.Context, k *kubeapi.Kubeconfig, address string) (*cluster, error) {
	client, err := k.Client(address)
	if err != nil {
		return nil, err
	}
	c := &cluster{Client: client}
	if c.text, err = client.ClusterConfiguration(ctx); err == nil {
		err = yaml.Unmarshal([]byte(c.text), &c.config)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) version() flagmap.Version {
	v, _ := flagmap.ParseVersion(c.config.Version)
	return v
}

func unreachable(err error) error {
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrClusterUnreachable, Err: err, Message: "the cluster cannot be read: " + err.Error(), Hint: "`kubeadm-shim status` shows what is wrong"}
}
