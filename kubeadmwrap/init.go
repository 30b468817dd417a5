package kubeadmwrap

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// InitOptions are the flags of `kubeadm init`. Here as in every options type, a zero value leaves
// its flag out, and ExtraArgs are further words in the spelling of any release.
type InitOptions struct {
	Config                string
	KubernetesVersion     string
	ControlPlaneEndpoint  string
	AdvertiseAddress      string
	BindPort              int
	CertSANs              []string
	PodNetworkCIDR        string
	ServiceCIDR           string
	ImageRepository       string
	FeatureGates          map[string]bool
	NodeName              string
	CRISocket             string
	Token                 string
	TokenTTL              time.Duration
	UploadCerts           bool
	CertificateKey        string
	Patches               string
	SkipPhases            []string
	IgnorePreflightErrors []string
	DryRun                bool
	ExtraArgs             []string
}

// Args returns the command line.
func (o InitOptions) Args() []string {
	return command("init").flag("config", o.Config).flag("kubernetes-version", o.KubernetesVersion).
		flag("control-plane-endpoint", o.ControlPlaneEndpoint).flag("apiserver-advertise-address", o.AdvertiseAddress).
		port("apiserver-bind-port", o.BindPort).list("apiserver-cert-extra-sans", o.CertSANs).
		flag("pod-network-cidr", o.PodNetworkCIDR).flag("service-cidr", o.ServiceCIDR).
		flag("image-repository", o.ImageRepository).gates(o.FeatureGates).flag("node-name", o.NodeName).
		flag("cri-socket", o.CRISocket).flag("token", o.Token).lifetime("token-ttl", o.TokenTTL).
		on("upload-certs", o.UploadCerts).flag("certificate-key", o.CertificateKey).flag("patches", o.Patches).
		list("skip-phases", o.SkipPhases).list("ignore-preflight-errors", o.IgnorePreflightErrors).
		on("dry-run", o.DryRun).end(o.ExtraArgs)
}

// JoinInfo is what another node needs to join. A secret that kubeadm did not print is empty.
type JoinInfo struct {
	Endpoint       string `json:"endpoint"`
	Token          string `json:"token"`
	CACertHash     string `json:"ca_cert_hash"` // For a bundle, one for each CA, comma-separated.
	CertificateKey string `json:"certificate_key"`
}

// Init makes this node the first control plane of a new cluster.
func (c *Client) Init(ctx context.Context, opts InitOptions) (*JoinInfo, error) {
	return typed[JoinInfo](ctx, c, opts.Args())
}

func (o output) initResult() (*JoinInfo, error) {
	if strings.TrimSpace(o.text) == "" {
		return nil, errors.New("it is empty")
	}
	info := joinCommand(o.text)
	if info.Token == "" {
		info.Token = between(o.text, "[bootstrap-token] Using token: ", "\n")
	}
	if info.CertificateKey == "" {
		info.CertificateKey = between(o.text, "Using certificate key:\n", "\n")
	}
	if o.real && !o.plan.DryRun {
		if own, err := ReadJoinInfo(o.call.Get("rootfs"), ""); err == nil {
			info.Endpoint = own.Endpoint
			info.CACertHash = own.CACertHash
		}
	}
	return info, nil
}

// ReadJoinInfo returns the endpoint and the CA hash in a kubeconfig file, by default admin.conf.
// A root that is not empty is as kubeadm's --rootfs.
func ReadJoinInfo(root, kubeconfig string) (*JoinInfo, error) {
	k, err := kubeapi.Load(root, cmp.Or(kubeconfig, adminConf))
	if err != nil {
		return nil, maskError(mask.Masker{}, &Error{Code: ErrClusterUnreachable, Message: err.Error(), Hint: "run it on a control plane, as root", Err: err})
	}
	return &JoinInfo{Endpoint: k.Endpoint(), CACertHash: strings.Join(kubeapi.Hashes(k.CAs), ",")}, nil
}

// joinCommand reads the first join command in the text, which has the most in it.
func joinCommand(text string) *JoinInfo {
	line := between(strings.ReplaceAll(text, "\\\n", " ")+"\n", "kubeadm join ", "\n")
	info := &JoinInfo{}
	words := strings.Fields(strings.ReplaceAll(line, "<value withheld>", "-"))
	for i, word := range words {
		switch {
		case i == 0:
			info.Endpoint = word
		case word == "-":
		case words[i-1] == "--token":
			info.Token = word
		case words[i-1] == "--certificate-key":
			info.CertificateKey = word
		case words[i-1] == "--discovery-token-ca-cert-hash":
			info.CACertHash = strings.TrimPrefix(info.CACertHash+","+word, ",")
		}
	}
	return info
}
