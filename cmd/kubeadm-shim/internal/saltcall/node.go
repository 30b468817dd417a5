package saltcall

import (
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func (c *call) on(name string) bool { return c.own[name] == "true" }

func (c *call) node() *node.Node {
	return &node.Node{Client: c.client, Test: c.on("test"), ResetPartial: c.on("reset_partial")}
}

// duration reads an argument such as 720h. A bare number is seconds, as YAML makes of 24:00:00.
func (c *call) duration(name string) (time.Duration, error) {
	for _, unit := range []string{"", "s"} {
		if d, err := time.ParseDuration(c.own[name] + unit); err == nil && d >= 0 || c.own[name] == "" {
			return d, nil
		}
	}
	return 0, usage(name+" is not a duration", "give one such as 90s, 15m or 720h")
}

func (c *call) status() (any, error) {
	wait, err := c.duration("wait")
	var status *node.Status
	switch {
	case err != nil:
	case wait > 0:
		status, err = c.node().WaitReady(c.ctx, wait)
	default:
		status, err = c.node().Status(c.ctx)
	}
	if err != nil {
		return nil, err
	}
	c.outcome.Kubeadm = status.Kubeadm
	return status, nil
}

func (c *call) joinInfo() (any, error) {
	ttl, err := c.duration("ttl")
	if err != nil {
		return nil, err
	}
	if ttl == 0 && c.own["ttl"] != "" {
		ttl = kubeadmwrap.Forever
	}
	info, outcome, err := c.node().JoinInfo(c.ctx, node.JoinInfoOptions{ControlPlane: c.on("control_plane"), TTL: ttl, CertificateKey: c.own["certificate_key"]})
	if c.outcome = outcome; err != nil {
		return nil, err
	}
	return info, nil
}

func (c *call) ensured(outcome *node.Outcome, err error) (any, error) {
	c.outcome = outcome
	return outcome, err
}

func (c *call) ensureInit() (any, error) {
	return c.ensured(c.node().EnsureInit(c.ctx, kubeadmwrap.InitOptions{ExtraArgs: c.flags}))
}

func (c *call) ensureJoin() (any, error) {
	return c.ensured(c.node().EnsureJoin(c.ctx, kubeadmwrap.JoinOptions{ExtraArgs: append(c.flags, c.operands...)}))
}

func (c *call) ensureUpgrade() (any, error) {
	to, err := flagmap.ParseVersion(c.own["version"])
	if err != nil {
		return nil, usage("version: "+err.Error(), "give one such as v1.34.3")
	}
	return c.ensured(c.node().EnsureUpgrade(c.ctx, to, kubeadmwrap.UpgradeOptions{ExtraArgs: c.flags}))
}

func (c *call) ensureCerts() (any, error) {
	minValid, err := c.duration("min_valid")
	if err != nil {
		return nil, err
	}
	return c.ensured(c.node().EnsureCerts(c.ctx, node.CertsOptions{MinValid: minValid, ExtraArgs: c.flags}))
}

func (c *call) ensureReset() (any, error) {
	opts := node.ResetOptions{ResetOptions: kubeadmwrap.ResetOptions{ExtraArgs: c.flags}, LastControlPlane: c.on("last_control_plane")}
	return c.ensured(c.node().EnsureReset(c.ctx, opts))
}
