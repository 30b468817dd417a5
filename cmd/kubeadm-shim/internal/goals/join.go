package goals

import (
	"context"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// JoinData is what join-info prints, or the same written by hand.
type JoinData struct {
	kubeadmwrap.JoinInfo
	DiscoveryToken    string `json:"discovery_token"`
	TLSBootstrapToken string `json:"tls_bootstrap_token"`
	CACertificates    string `json:"ca_certificates"`
}

func joinInfo(ctx context.Context, r *Request, opts node.JoinInfoOptions) (Report, error) {
	if opts.CertificateKey != "" && !opts.ControlPlane {
		return Report{}, usageError("a certificate key is only for a control plane's join", "pass "+r.Entrance.spellOn("control-plane"))
	}
	if opts.CA && (opts.ControlPlane || opts.TTL != 0) {
		return Report{}, usageError(r.Entrance.spellOn("ca")+" gives only the CAs' certificates, and no token or key", "ask for those in a call of their own")
	}
	info, outcome, err := r.Node.JoinInfo(ctx, opts)
	if err != nil {
		return Report{Outcome: *outcome}, err
	}
	return Report{Result: info, Outcome: *outcome}, nil
}

type joinFunc func(context.Context, kubeadmwrap.JoinOptions) (*node.Outcome, error)

func ensureJoin(ctx context.Context, r *Request, data JoinData, join joinFunc) (Report, error) {
	source := r.Entrance.Spell(joinDataParam())
	if strings.HasPrefix(data.Endpoint, "-") {
		return Report{}, usageError("the endpoint in "+source+" starts with a dash", "give it as HOST:PORT")
	}
	call := cmdline.Parse(append([]string{"join"}, r.KubeadmArgs...))
	opts := kubeadmwrap.JoinOptions{ExtraArgs: append(joinFlags(data, call), r.KubeadmArgs...)}
	if call.Operands() == nil {
		opts.Endpoint = data.Endpoint
	}
	report, err := ensured(join(ctx, opts))

	mayBeControlPlane := call.On("control-plane", "experimental-control-plane") || call.Has("config")
	if data.CertificateKey != "" && !mayBeControlPlane {
		warning := source + " has a certificate key and " + r.Entrance.spellOn("control-plane") + " is not given, so this is a worker's join"
		report.Outcome.Warnings = slices.Concat([]string{warning}, report.Outcome.Warnings)
	}
	return report, err
}

// joinFlags returns the data as flags of `kubeadm join`. A flag that the caller gave wins.
func joinFlags(data JoinData, given *cmdline.Call) (flags []string) {
	for _, flag := range []struct{ name, value string }{
		{"token", data.Token},
		{"discovery-token-ca-cert-hash", data.CACertHash},
		{"certificate-key", data.CertificateKey},
		{"tls-bootstrap-token", data.TLSBootstrapToken},
		{"discovery-token", data.DiscoveryToken},
	} {
		if flag.value != "" && !given.Has(flag.name) {
			flags = append(flags, "--"+flag.name+"="+flag.value)
		}
	}
	return flags
}
