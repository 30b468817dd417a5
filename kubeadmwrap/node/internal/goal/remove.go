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
	Node  string // Its name in lower case, or the ID of an etcd member.
	Force bool   // Evict a member that is healthy.
}

func (Remove) Name() string   { return "remove" }
func (Remove) Args() []string { return nil }

func (g Remove) Check(Request) error {
	if !regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`).MatchString(g.Node) {
		return failure.Usage("`"+g.Node+"` is not the name of a node", "name it as `kubectl get nodes` does, or give the id of its etcd member")
	}
	return nil
}

func (g Remove) Stages(f *facts.Facts, _ Request, out *Report) []Stage {
	if out.refuse(cmp.Or(checkIsInCluster(f, out), g.checkIsAnother(f))) {
		return nil
	}
	node, stored := f.NodeNamed(g.Node), f.ConfigMap(kubeadmConfig)
	members, err := g.findMembers(f, node.OrZero(), out)
	if out.refuse(err) {
		return nil
	}
	if node.Unreadable() || stored.Unreadable() {
		out.refuse(failure.Passing(passingTrouble, g.cannotAsk(f, cmp.Or(node.Err(), stored.Err()))))
	}
	var evictions []step.Step
	for _, member := range members {
		out.refuse(g.checkIsDead(member))
		evictions = append(evictions, step.RemoveMember{Member: member})
	}
	old := facts.StoredDocument{ConfigMap: kubeadmConfig, Key: clusterStatus, Text: stored.OrZero()[clusterStatus]}
	text, hasEndpoint := withoutEndpoint(old.Text, g.Node)
	g.comment(f, members != nil || hasEndpoint || !node.Absent(), out)
	return []Stage{
		{Name: "member", Steps: evictions}, // One that never started is found only by the address of its Node.
		{Name: "endpoint", Steps: when(hasEndpoint, step.ForgetEndpoint{Node: g.Node, Store: step.Store{Old: old, Text: text}})},
		{Name: "node", Steps: when(node.Known(), step.DeleteNode{Name: g.Node})},
	}
}

func (g Remove) comment(f *facts.Facts, isThere bool, out *Report) {
	if !isThere {
		if similar := similarNames(f, g.Node); similar != nil {
			out.warn("the cluster has no " + g.Node + ", and does have " + words.List(similar, "and") + "; check the name")
		}
		out.holds("The cluster has nothing of " + g.Node)
		return
	}
	if f.NodeNamed(g.Node).OrZero().Ready() {
		out.warn(g.Node + " is Ready: its pods are not drained, and it registers again when its kubelet restarts, unless `kubeadm-shim ensure reset --force` runs there")
	}
	out.comment("Removed "+g.Node, "Would remove "+g.Node)
}

// checkIsDead refuses to evict a member that works.
func (g Remove) checkIsDead(member facts.EtcdMember) error {
	if member.Fault != nil || g.Force {
		return nil
	}
	return failure.New(kubeadmwrap.ErrNeedsConfirmation, "the etcd member "+member.String()+" is healthy, so that control plane is alive",
		"drain it, see that the endpoint does not depend on it, run `kubeadm-shim ensure reset --force` there, and then this again; "+
			"if nobody can log in to it, pass --force, which stops its API server and leaves the cluster's keys on it")
}

// similarNames returns a few nodes and members whose names are a letter or a domain away.
func similarNames(f *facts.Facts, name string) []string {
	all := slices.Clone(f.NodeNames().OrZero()) // It is only for a hint.
	for _, member := range f.Etcd().OrZero() {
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
		return failure.New(failure.UnknownState, "cannot tell whether that is this node: "+name.Err().Error(), "run this on another control plane")
	case name.OrZero() == g.Node:
		return g.isThisNode()
	}
	return nil
}

func (g Remove) isThisNode() error {
	return failure.Usage(g.Node+" is this node", "to take it out of the cluster, drain it, run `kubeadm-shim ensure reset --force` here, and then this on another control plane")
}

func (g Remove) findMembers(f *facts.Facts, node kubeapi.Node, out *Report) (members facts.EtcdCluster, _ error) {
	if !f.MayHaveEtcdMember() {
		return nil, nil
	}
	cluster := f.Etcd().OrZero()
	if _, listed := cluster.Own(); !listed {
		_, cause := answeringMember(f)
		return nil, failure.Passing(passingTrouble, failure.New(failure.UnknownState, "etcd's members are not known: "+cause.Error(),
			"`kubeadm-shim status` shows what is wrong with etcd; another control plane may do better"))
	}
	for _, member := range cluster {
		isNamed := strings.EqualFold(member.Name, g.Node) || member.ID.String() == g.Node
		hasStarted := member.Name != ""
		switch isMeant := isNamed || (!hasStarted && isAtNode(member, node)); {
		case isMeant && member.Own:
			return nil, g.isThisNode()
		case isMeant:
			members = append(members, member)
		case !hasStarted:
			out.warn("etcd keeps " + member.String() + ", which has never started; if a failed join left it, run `kubeadm-shim ensure remove " + member.ID.String() + "`")
		}
	}
	return members, nil
}

// isAtNode reports whether a member has an address of that Node.
func isAtNode(member facts.EtcdMember, node kubeapi.Node) bool {
	return slices.ContainsFunc(member.PeerURLs, func(peerURL string) bool {
		u, err := url.Parse(peerURL)
		return err == nil && slices.Contains(node.Status.Addresses, struct{ Address string }{u.Hostname()})
	})
}

func (Remove) cannotAsk(f *facts.Facts, cause error) error {
	cluster := f.Etcd().OrZero()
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
