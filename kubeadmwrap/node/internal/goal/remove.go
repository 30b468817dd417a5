package goal

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Remove takes another node out of the cluster: its etcd member, its stored endpoint and its Node.
type Remove struct {
	Node  string // Its name, or the ID of an etcd member.
	Force bool   // Evict a member that is healthy.
}

func (Remove) Name() string   { return "remove" }
func (Remove) Args() []string { return nil }

func (g Remove) Decide(f *facts.Facts, _ Request) Plan {
	g.Node = strings.ToLower(g.Node) // As kubeadm does with a node's name.
	if !regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`).MatchString(g.Node) {
		return Plan{}.refuse(failure.Usage("`"+g.Node+"` is not the name of a node", "name it as `kubectl get nodes` does, or give the id of its etcd member"))
	}
	p := planFor(f)
	if err := cmp.Or(p.Refusal, g.checkIsAnother(f)); err != nil {
		return p.refuse(err)
	}

	// The member goes first: one that never started is found only by the address of its Node.
	node := f.NodeNamed(g.Node)
	if f.MayHaveEtcdMember() {
		p = g.addMembers(p, f, node.Value)
		if p.Refusal != nil {
			return p
		}
	}
	stored := f.ConfigMap(kubeadmConfig)
	if node.Unreadable() || stored.Unreadable() {
		return p.refuseAfter(passingTrouble, g.cannotAsk(f, cmp.Or(node.Err, stored.Err)))
	}
	if text, had := withoutEndpoint(stored.Value[clusterStatus], g.Node); had {
		old := facts.StoredDocument{ConfigMap: kubeadmConfig, Key: clusterStatus, Text: stored.Value[clusterStatus]}
		p.Steps = append(p.Steps, step.ForgetEndpoint{Node: g.Node, Store: step.Store{Old: old, Text: text}})
	}
	if node.Known() {
		p.Steps = append(p.Steps, step.DeleteNode{Name: g.Node})
	}

	if p.Steps == nil {
		if similar := similarNames(f, g.Node); similar != nil {
			p.warn("the cluster has no " + g.Node + ", and does have " + words.List(similar, "and") + "; check the name")
		}
		return p.holds("The cluster has nothing of " + g.Node)
	}
	if node.Value.Ready() {
		p.warn(g.Node + " is Ready: its pods are not drained, and it registers again when its kubelet restarts, unless `kubeadm-shim ensure reset --force` runs there")
	}
	p.Done = "Removed " + g.Node
	p.Would = "Would remove " + g.Node
	return p.refuse(g.checkIsDead(p))
}

// checkIsDead refuses to evict a member that works. The plan keeps its steps, so that the quorum's guard speaks first.
func (g Remove) checkIsDead(p Plan) error {
	for _, s := range p.Steps {
		if removal, ok := s.(step.RemoveMember); ok && removal.Member.Fault == nil && !g.Force {
			return failure.New(kubeadmwrap.ErrNeedsConfirmation, "the etcd member "+removal.Member.String()+" is healthy, so that control plane is alive",
				"drain it, see that the endpoint does not depend on it, run `kubeadm-shim ensure reset --force` there, and then this again; "+
					"if nobody can log in to it, pass --force, which stops its API server and leaves the cluster's keys on it")
		}
	}
	return nil
}

// similarNames returns a few nodes and members whose names are a letter or a domain away.
func similarNames(f *facts.Facts, name string) []string {
	all := slices.Clone(f.NodeNames().Value) // It is only for a hint.
	for _, member := range f.Etcd().Value {
		all = append(all, member.Name)
	}
	hostOf := func(name string) string {
		host, _, _ := strings.Cut(name, ".")
		return host
	}
	similar := without(all, []string{""})
	similar = slices.DeleteFunc(similar, func(other string) bool { return words.Distance(hostOf(other), hostOf(name)) > 1 })
	if len(similar) == 0 {
		return nil
	}
	slices.SortStableFunc(similar, func(a, b string) int {
		return words.Distance(hostOf(a), hostOf(name)) - words.Distance(hostOf(b), hostOf(name))
	})
	return similar[:min(3, len(similar))]
}

// Before 1.22, kubeadm keeps the address of each API server under this key.
const kubeadmConfig, clusterStatus = "kubeadm-config", "ClusterStatus"

func (g Remove) checkIsAnother(f *facts.Facts) error {
	switch name := f.Name(); {
	case f.Role() != facts.ControlPlane:
		return failure.New(failure.RoleMismatch, "this node is a worker, and may remove no other", "run this on a control plane")
	case !name.Known():
		return failure.New(failure.UnknownState, "cannot tell whether that is this node: "+name.Err.Error(), "run this on another control plane")
	case name.Value == g.Node:
		return g.isThisNode()
	}
	return nil
}

func (g Remove) isThisNode() error {
	return failure.Usage(g.Node+" is this node", "to take it out of the cluster, drain it, run `kubeadm-shim ensure reset --force` here, and then this on another control plane")
}

func (g Remove) addMembers(p Plan, f *facts.Facts, node kubeapi.Node) Plan {
	cluster := f.Etcd()
	if _, listed := cluster.Value.Own(); !listed {
		_, cause := answeringMember(f)
		return p.refuseAfter(passingTrouble, failure.New(failure.UnknownState, "etcd's members are not known: "+cause.Error(),
			"`kubeadm-shim status` shows what is wrong with etcd; another control plane may do better"))
	}
	for _, member := range cluster.Value {
		named := strings.EqualFold(member.Name, g.Node) || member.ID.String() == g.Node
		switch {
		case !named && (member.Name != "" || !isAtNode(member, node)):
			if member.Name == "" {
				p.warn("etcd keeps " + member.String() + ", which has never started; if a failed join left it, run `kubeadm-shim ensure remove " + member.ID.String() + "`")
			}
		case member.Own:
			return p.refuse(g.isThisNode())
		default:
			p.Steps = append(p.Steps, step.RemoveMember{Member: member})
		}
	}
	return p
}

// isAtNode reports whether a member has an address of that Node.
func isAtNode(member facts.EtcdMember, node kubeapi.Node) bool {
	return slices.ContainsFunc(member.PeerURLs, func(peerURL string) bool {
		u, err := url.Parse(peerURL)
		return err == nil && slices.Contains(node.Status.Addresses, struct{ Address string }{u.Hostname()})
	})
}

func (Remove) cannotAsk(f *facts.Facts, cause error) error {
	cluster := f.Etcd().Value
	if down := cluster.Voters().Down().Others(); !cluster.HasQuorum() && down != nil {
		return failure.New(failure.Quorum, "etcd has no quorum, since these are down: "+down.String(), WayOutFor(down[0], cluster))
	}
	return failure.Unreachable(cause)
}

// withoutEndpoint returns a ClusterStatus without a node, and whether it had that node.
func withoutEndpoint(text, node string) (string, bool) {
	var status map[string]any
	_ = yaml.Unmarshal([]byte(text), &status) // One that kubeadm cannot read has no endpoint.
	endpoints, _ := status["apiEndpoints"].(map[string]any)
	if _, had := endpoints[node]; !had {
		return text, false
	}
	delete(endpoints, node)
	changed, err := yaml.Marshal(status)
	return string(changed), err == nil
}
