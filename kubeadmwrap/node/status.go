package node

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// Unknown stands for a version that could not be found out.
const Unknown = "unknown"

// Status is what this machine is to its cluster.
type Status struct {
	Kubeadm kubeadmwrap.Kubeadm `json:"-"`

	Role     Role     `json:"role"`
	State    State    `json:"state"`
	Evidence []string `json:"evidence"`
	Healthy  bool     `json:"healthy"`
	Fault    string   `json:"fault"` // Why a node that is not absent is not healthy.

	Name       string `json:"name"`
	Ready      *bool  `json:"ready"` // The Node's condition, which also needs a pod network; nil if unknown.
	Endpoint   string `json:"endpoint"`
	CACertHash string `json:"ca_cert_hash"`

	Versions     Versions      `json:"versions"`
	Components   []Component   `json:"components"`
	Certificates []Certificate `json:"certificates"`
}

// Versions are empty where the node has no such thing, and otherwise may be Unknown.
type Versions struct {
	Kubeadm      string `json:"kubeadm"`
	Kubelet      string `json:"kubelet"`       // The running one; if the cluster cannot say, the installed one.
	ControlPlane string `json:"control_plane"` // This node's; on a worker, the cluster's.
	Cluster      string `json:"cluster"`
}

// Status looks at the node once. It works on nodes that the shim did not make, and without kubeadm.
// A node that is broken is no error.
func (n *Node) Status(ctx context.Context) (*Status, error) {
	m, err := readMachine()
	if err != nil {
		return nil, err
	}
	v := m.judge(ctx, nil)
	s := &Status{
		Role: m.role(), State: v.state, Evidence: v.evidence, Name: m.name(), Endpoint: m.endpoint(),
		Components: []Component{}, Certificates: []Certificate{},
	}
	s.Kubeadm, _ = n.Client.Detect(ctx)
	s.Versions.Kubeadm = cmp.Or(s.Kubeadm.Version.String(), Unknown)
	if s.State != StateAbsent {
		s.inspect(ctx, m, v)
	}
	if s.Versions.Kubelet == "" {
		s.Versions.Kubelet = installedKubelet(ctx)
	}
	if ctx.Err() != nil {
		return nil, kubeadmwrap.Stopped(ctx, "looking at the node")
	}
	return s, nil
}

func (s *Status) inspect(ctx context.Context, m *machine, v verdict) {
	s.CACertHash, s.Certificates = strings.Join(m.caHashes(), ","), append(s.Certificates, m.certificates()...)
	s.Versions.Cluster = Unknown
	if m.denied == nil {
		s.Components = m.components(ctx)
	}

	c, registered := m.connect(ctx)
	if registered == nil {
		defer c.Close()
		s.Versions.Cluster = cmp.Or(c.config.Version, Unknown)
		node, err := c.Node(ctx, s.Name)
		if registered = err; err == nil {
			ready := node.Ready()
			s.Ready, s.Versions.Kubelet = &ready, node.Status.NodeInfo.KubeletVersion
		}
	}
	if s.Versions.ControlPlane = s.Versions.Cluster; s.Role == RoleControlPlane {
		s.Versions.ControlPlane = cmp.Or(imageVersion(m.manifests[apiServer].image()).String(), Unknown)
	}

	fault := faults(s.Components)
	switch expired := filter(s.Certificates, func(c Certificate) bool { return c.Expires.Before(time.Now()) }); {
	case expired != nil:
		s.Fault = "the certificate " + expired[0].Name + " has expired"
	case s.State == StatePartial:
		s.Fault = "the node is half-finished: " + v.why()
	case fault != nil:
		s.Fault = fault.Error()
	case s.State == StateUnknown:
		s.Fault = v.why()
	case registered != nil:
		s.Fault = "the Node cannot be read from the cluster: " + registered.Error()
	case strings.HasPrefix(m.journal.pendingGoal(), "upgrade"):
		s.Fault = "an upgrade to " + m.journal.Pending.Version + " has not finished"
	}
	s.Healthy = s.Fault == ""
}

// WaitReady polls Status until the node is healthy, which for a control plane includes etcd's
// quorum, and the Node is Ready. It returns the last status, and after the limit ErrUnhealthy.
func (n *Node) WaitReady(ctx context.Context, limit time.Duration) (s *Status, err error) {
	waited := wait(ctx, n.Client.Progress, "the node to be ready", limit, func() error {
		var now *Status
		if now, err = n.Status(ctx); err != nil {
			return nil
		}
		switch s = now; {
		case s.State == StateAbsent:
			err = fail(ErrNotInCluster, "this node is in no cluster", "run `kubeadm-shim ensure init` or `ensure join` first")
		case !s.Healthy:
			return errors.New(s.Fault)
		case !*s.Ready:
			return errors.New("the Node is not Ready, as when the cluster has no pod network")
		}
		return nil
	})
	return s, cmp.Or(err, waited)
}

func installedKubelet(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "kubelet", "--version").Output()
	if version, ok := strings.CutPrefix(strings.TrimSpace(string(out)), "Kubernetes "); ok {
		return version
	}
	return Unknown
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
