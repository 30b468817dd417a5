package kubeadmwrap

import (
	"context"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// JoinOptions are the flags of `kubeadm join`.
type JoinOptions struct {
	JoinInfo              // As Init returns it. The certificate key is used only with ControlPlane.
	ControlPlane          bool
	Config                string
	DiscoveryFile         string
	AdvertiseAddress      string
	BindPort              int
	NodeName              string
	CRISocket             string
	Patches               string
	SkipPhases            []string
	IgnorePreflightErrors []string
	DryRun                bool
	ExtraArgs             []string
}

// Args returns the command line.
func (o JoinOptions) Args() []string {
	if !o.ControlPlane {
		o.CertificateKey = ""
	}
	return command("join").flag("config", o.Config).flag("token", o.Token).flag("discovery-token-ca-cert-hash", o.CACertHash).
		flag("discovery-file", o.DiscoveryFile).on("control-plane", o.ControlPlane).flag("certificate-key", o.CertificateKey).
		flag("apiserver-advertise-address", o.AdvertiseAddress).port("apiserver-bind-port", o.BindPort).
		flag("node-name", o.NodeName).flag("cri-socket", o.CRISocket).flag("patches", o.Patches).
		list("skip-phases", o.SkipPhases).list("ignore-preflight-errors", o.IgnorePreflightErrors).
		on("dry-run", o.DryRun).end(o.ExtraArgs, o.Endpoint)
}

// JoinResult says what a join made of this node.
type JoinResult struct {
	Endpoint     string `json:"endpoint"`
	ControlPlane bool   `json:"control_plane"`
}

// Join adds this node to a cluster.
func (c *Client) Join(ctx context.Context, opts JoinOptions) (*JoinResult, error) {
	return typed[JoinResult](ctx, c, opts.Args())
}

func (o output) joinResult() *JoinResult {
	result := &JoinResult{ControlPlane: o.call.On("control-plane", "experimental-control-plane") || strings.Contains(o.text, "new control plane instance")}
	if operands := o.call.Operands(); operands != nil {
		result.Endpoint = operands[0]
	} else if o.real && !o.plan.DryRun {
		// A control plane's kubelet may talk to its own API server; admin.conf has the shared endpoint.
		for _, path := range []string{"/etc/kubernetes/kubelet.conf", adminConf} {
			if kubeconfig, err := kubeapi.Load(o.call.Get("rootfs"), path); err == nil {
				result.Endpoint = kubeconfig.Endpoint()
			}
		}
	}
	return result
}
