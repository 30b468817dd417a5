package facts

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// The paths of what kubeadm keeps in a cluster.
const (
	system          = "/api/v1/namespaces/kube-system/"
	ConfigMapsPath  = system + "configmaps"
	PodsPath        = system + "pods"
	configPath      = ConfigMapsPath + "/kubeadm-config"
	ClusterInfoPath = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
)

// A Login is a connection to an API server that has accepted some credentials.
type Login struct {
	File    string // The kubeconfig, if it is one of this node's.
	Address string // Of the server, if it is not the one that the kubeconfig names.

	api    host.API
	config Fact[StoredConfig]
}

// Login connects to the node's cluster with the first of its kubeconfigs that has rights there.
// It is never absent.
func (f *Facts) Login() Fact[Login] {
	return once(f, "login", func() Fact[Login] {
		var fallback Fact[Login]
		for i, file := range f.credentialFiles() {
			login := f.loginWith(file)
			if login.Known() && kubeapi.Status(login.OrZero().config.Err()) != http.StatusForbidden {
				return login
			}
			if i == 0 || (login.Known() && !fallback.Known()) {
				fallback = login
			}
			if errors.As(login.Err(), new(noAnswer)) { // Other credentials would only wait as long.
				break
			}
		}
		return fallback
	})
}

// Via returns a look at the node that reaches its cluster only at an address. What answers there has to have a certificate of the cluster's CA.
func (f *Facts) Via(address string) *Facts {
	via, file := f.through(f.host), cmp.Or(f.Login().OrZero().File, f.credentialFiles()[0])
	via.read["login"] = fact.Derive(via.Kubeconfig(file), func(k *kubeapi.Kubeconfig) (Login, error) {
		login, err := via.login(k, address).Get()
		login.File = file
		return login, err
	})
	return via
}

// noAnswer is the failure of a login that has nothing to do with the credentials.
type noAnswer struct{ error }

func (n noAnswer) Unwrap() error { return n.error }

// loginWith tries the kubeconfig's own server, and then this node's API server.
func (f *Facts) loginWith(file string) Fact[Login] {
	k, err := f.Kubeconfig(file).Get()
	if err != nil {
		return fact.Unreadable[Login](err)
	}
	login := f.login(k, "")
	if errors.As(login.Err(), new(noAnswer)) && f.Role() == ControlPlane && !f.Process(APIServer).Absent() {
		login = f.login(k, f.ownAPIServer())
	}
	if kubeapi.IsUnauthorized(login.Err()) {
		return fact.Unreadable[Login](fmt.Errorf("the cluster does not accept %s: %w", file, login.Err()))
	}
	return fact.Derive(login, func(login Login) (Login, error) {
		login.File = file
		return login, nil
	})
}

// login reads the stored configuration, since that shows at once that etcd answers too.
func (f *Facts) login(k *kubeapi.Kubeconfig, address string) Fact[Login] {
	login, err := f.connect(k, address).Get()
	if err != nil {
		return fact.Unreadable[Login](err)
	}
	var object ConfigMap
	err = login.api.Get(f.ctx, configPath, &object)
	switch code := kubeapi.Status(err); {
	case code == http.StatusUnauthorized:
		return fact.Unreadable[Login](err)
	case err != nil && code != http.StatusNotFound && code != http.StatusForbidden:
		return fact.Unreadable[Login](noAnswer{err})
	}
	login.config = fact.Derive(fromRead(object, err), parseStoredConfig)
	return fact.Known(login)
}

// connect asks the server nothing yet.
func (f *Facts) connect(k *kubeapi.Kubeconfig, address string) Fact[Login] {
	api, err := f.host.API(k, address)
	if err != nil {
		return fact.Unreadable[Login](err)
	}
	f.closers = append(f.closers, api.Close)
	return fact.Known(Login{Address: address, api: api})
}

// loginAt connects to one API server of the cluster, whatever the kubeconfig names.
func (f *Facts) loginAt(address string) Fact[Login] {
	return once(f, "login at "+address, func() Fact[Login] {
		credentials, err := f.Kubeconfig(cmp.Or(f.Login().OrZero().File, AdminConf)).Get()
		if err != nil {
			return fact.Unreadable[Login](err)
		}
		return f.connect(credentials, address)
	})
}

func (f *Facts) loginHere() Fact[Login] { return f.loginAt(f.ownAPIServer()) }

func (f *Facts) ownAPIServer() string {
	return f.Manifest(APIServer).OrZero().healthAddress(APIServer).String()
}

// IsOwnAPIServer reports whether an address is that of this node's API server, and not one that the node holds for a load balancer.
func (f *Facts) IsOwnAPIServer(address string) bool {
	server := f.Manifest(APIServer).OrZero()
	return server.Flag("advertise-address") != "" && address == WithPort(server.Flag("advertise-address"), server.Flag("secure-port"))
}

// ConnectAs returns a connection for any credentials, to this node's own API server if it has one. It ends with the look.
func (f *Facts) ConnectAs(k Fact[*kubeapi.Kubeconfig]) (host.API, error) {
	address := ""
	if f.Role() == ControlPlane {
		address = f.ownAPIServer()
	}
	if !k.Known() {
		return nil, k.Err()
	}
	login, err := f.connect(k.OrZero(), address).Get()
	return login.api, err
}

// get reads an object. Without a login it is unreadable, never absent.
func get[T any](f *Facts, login Fact[Login], path string) Fact[T] {
	if !login.Known() {
		return fact.Unreadable[T](login.Err())
	}
	var object T
	err := login.OrZero().api.Get(f.ctx, path, &object)
	return fromRead(object, err)
}

// getOwn reads an object of this node's cluster.
func getOwn[T any](f *Facts, path string) Fact[T] {
	return once(f, "get "+path, func() Fact[T] { return get[T](f, f.Login(), path) })
}

type list[T any] struct{ Items []T }

func items[T any](l Fact[list[T]]) Fact[[]T] {
	if !l.Known() {
		return fact.Unreadable[[]T](l.Err())
	}
	return fact.Known(l.OrZero().Items)
}

// A ConfigMap is such an object.
type ConfigMap struct {
	Metadata kubeapi.Metadata
	Data     map[string]string
}

// StoredConfig is the ClusterConfiguration that kubeadm keeps in the cluster.
type StoredConfig struct {
	Text       string `yaml:"-"`
	APIVersion string `yaml:"apiVersion"`
	Version    string `yaml:"kubernetesVersion"`
	Endpoint   string `yaml:"controlPlaneEndpoint"`
	Etcd       struct{ External *struct{} }
	DNS, Proxy struct{ Disabled bool }
	Networking struct {
		DNSDomain     string `yaml:"dnsDomain"`
		ServiceSubnet string `yaml:"serviceSubnet"`
	}
}

func parseStoredConfig(object ConfigMap) (StoredConfig, error) {
	config := StoredConfig{Text: object.Data["ClusterConfiguration"]}
	if config.Text == "" {
		return config, errors.New("the kubeadm-config ConfigMap has no ClusterConfiguration")
	}
	if err := yaml.Unmarshal([]byte(config.Text), &config); err != nil {
		return config, fmt.Errorf("the kubeadm-config ConfigMap: %w", err)
	}
	return config, nil
}

// Release returns the cluster's version, or the zero Version.
func (c StoredConfig) Release() flagmap.Version {
	v, _ := flagmap.ParseVersion(c.Version)
	return v
}

// StoredConfig returns the configuration of this node's cluster.
func (f *Facts) StoredConfig() Fact[StoredConfig] {
	login, err := f.Login().Get()
	if err != nil {
		return fact.Unreadable[StoredConfig](err)
	}
	return login.config
}

// ConfigMap returns the data of a ConfigMap of kube-system.
func (f *Facts) ConfigMap(name string) Fact[map[string]string] {
	return fact.Derive(f.configMap(name), dataOf)
}

// ConfigMapRevision returns the resourceVersion that goes with the data of ConfigMap, or "".
func (f *Facts) ConfigMapRevision(name string) string {
	return f.configMap(name).OrZero().Metadata.ResourceVersion
}

func (f *Facts) configMap(name string) Fact[ConfigMap] {
	return f.ConfigMapAt(ConfigMapsPath + "/" + url.PathEscape(name))
}

// ConfigMapAt returns one of any namespace.
func (f *Facts) ConfigMapAt(path string) Fact[ConfigMap] { return getOwn[ConfigMap](f, path) }

func dataOf(object ConfigMap) (map[string]string, error) { return object.Data, nil }

// Object says whether the cluster has the object at a path.
func (f *Facts) Object(path string) Fact[struct{}] {
	return once(f, "has "+path, func() Fact[struct{}] {
		login, err := f.Login().Get()
		if err != nil {
			return fact.Unreadable[struct{}](err)
		}
		return fromRead(struct{}{}, login.api.Get(f.ctx, path, nil))
	})
}

// ObjectAs is Object for any credentials, by ConnectAs.
func (f *Facts) ObjectAs(k Fact[*kubeapi.Kubeconfig], path string) Fact[struct{}] {
	api, err := f.ConnectAs(k)
	if err != nil {
		return fact.Unreadable[struct{}](err)
	}
	return fromRead(struct{}{}, api.Get(f.ctx, path, nil))
}

// Node returns this node's Node object.
func (f *Facts) Node() Fact[kubeapi.Node] {
	name, err := f.Name().Get()
	if err != nil {
		return fact.Unreadable[kubeapi.Node](err)
	}
	return f.NodeNamed(name)
}

// NodeNamed returns any Node of this node's cluster.
func (f *Facts) NodeNamed(name string) Fact[kubeapi.Node] {
	return getOwn[kubeapi.Node](f, NodePath(name))
}

// NodePath returns where the API server has a Node.
func NodePath(name string) string { return "/api/v1/nodes/" + url.PathEscape(name) }

// OtherNode returns the name of a Node that is not this one. It is absent if there is none.
func (f *Facts) OtherNode() Fact[string] {
	nodes := items(getOwn[list[kubeapi.Node]](f, "/api/v1/nodes?limit=2"))
	own := f.Name()
	if err := cmp.Or(nodes.Err(), own.Err()); err != nil {
		return fact.Unreadable[string](err)
	}
	for _, node := range nodes.OrZero() {
		if node.Metadata.Name != own.OrZero() {
			return fact.Known(node.Metadata.Name)
		}
	}
	return fact.Absent[string](errors.New("the cluster has no other Node"))
}

// NodeNames returns those of all Nodes.
func (f *Facts) NodeNames() Fact[[]string] {
	type node struct{ Metadata struct{ Name string } }
	return fact.Derive(items(getOwn[list[node]](f, "/api/v1/nodes?resourceVersion=0")), func(nodes []node) (names []string, _ error) {
		for _, node := range nodes {
			names = append(names, node.Metadata.Name)
		}
		return names, nil
	})
}

// ClusterUID returns that of the namespace kube-system, which an API server makes anew on an empty etcd.
func (f *Facts) ClusterUID() Fact[string] {
	type namespace struct{ Metadata kubeapi.Metadata }
	return fact.Derive(getOwn[namespace](f, path.Clean(system)), func(n namespace) (string, error) { return n.Metadata.UID, nil })
}

// MirrorPod returns what the cluster knows of one of this node's static pods.
func (f *Facts) MirrorPod(component string) Fact[kubeapi.Pod] {
	name, err := f.Name().Get()
	if err != nil {
		return fact.Unreadable[kubeapi.Pod](err)
	}
	return getOwn[kubeapi.Pod](f, system+"pods/"+url.PathEscape(component+"-"+name))
}

func podsPath(component string) string { return system + "pods?labelSelector=component%3D" + component }

// MirrorPods returns the static pods of a component on all nodes.
func (f *Facts) MirrorPods(component string) Fact[[]kubeapi.Pod] {
	return items(getOwn[list[kubeapi.Pod]](f, podsPath(component)))
}

// OtherAPIServer returns the name of another node whose API server is ready. It is absent if there is none.
// A control plane that was reset leaves its objects behind, so only one that answers counts.
func (f *Facts) OtherAPIServer() Fact[string] {
	return once(f, "other API server", func() Fact[string] {
		pods, own := f.MirrorPods(APIServer), f.Name()
		if err := cmp.Or(pods.Err(), own.Err()); err != nil {
			return fact.Unreadable[string](err)
		}
		for _, pod := range pods.OrZero() {
			address := addressOf(pod)
			isOwn := pod.Spec.NodeName == own.OrZero() || f.IsOwnAddress(address)
			if !isOwn && f.APIServerFault(address) == nil {
				return fact.Known(pod.Spec.NodeName)
			}
		}
		return fact.Absent[string](errors.New("no other API server is ready"))
	})
}

// addressOf returns where the API server of a mirror pod listens.
func addressOf(server kubeapi.Pod) string {
	return cmp.Or(server.Metadata.Annotations[endpointAnnotation], net.JoinHostPort(server.Status.PodIP, "6443"))
}
