package goal

import (
	"cmp"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Join joins this node to a cluster, unless it is in that cluster with that role already.
type Join struct {
	Options      kubeadmwrap.JoinOptions
	ResetPartial bool

	// Ahead is for a test that is made before the node is reset.
	Ahead bool
}

func (Join) Name() string     { return journal.Join }
func (g Join) Args() []string { return g.Options.Args() }

func (Join) Check(Request) error { return nil }

func (g Join) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if g.Ahead {
		return g.stagesAhead(f, r, out)
	}
	return build{kind: g, request: r, resetPartial: g.ResetPartial}.stages(f, out)
}

func (Join) role(r Request) facts.Role {
	if r.Settings.On("control-plane") {
		return facts.ControlPlane
	}
	return facts.Worker
}

func (g Join) comments(r Request) (done, would string) {
	as := " as a " + string(g.role(r)) + " node"
	return "Joined" + as, "Would join" + as
}

// checkCluster compares the node's CA with the one that the call names, or else asks the call's address.
func (Join) checkCluster(f *facts.Facts, r Request) error {
	own := f.CAHashes()
	other := failure.New(failure.OtherCluster, "this node is in another cluster, at "+f.Endpoint()+" with the CA "+strings.Join(own, ","),
		"check the address and the CA hash; to move the node out of that cluster, "+rejoin)

	in := invitationOf(r)
	if file := r.path("discovery-file"); file != "" && f.Kubeconfig(file).Known() {
		in.CAHashes = kubeapi.Hashes(f.Kubeconfig(file).OrZero().CAs)
	}
	switch {
	case facts.SharesHash(in.CAHashes, own):
		return nil
	case in.CAHashes != nil && own != nil:
		return other
	case in.Address == "" || !f.Credentials().Known():
		return nil
	}
	err := f.APIServerFault(in.Address)
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return other
	case err != nil && kubeapi.Status(err) == 0 && in.Address != f.Endpoint():
		return failure.New(failure.UnknownState,
			"cannot tell whether "+in.Address+" is this node's cluster, which is at "+f.Endpoint()+": "+err.Error(), "give the cluster's CA hash")
	}
	return nil
}

func (Join) checkMember(f *facts.Facts) error {
	switch node := f.Node(); {
	case node.Absent():
		return failure.New(failure.NotInCluster, "this node has joined, and the cluster no longer has the Node "+f.Name().OrZero(),
			"restart the kubelet, which registers it again; or "+rejoin)
	case node.Unreadable():
		return failure.Unreachable(node.Err())
	}
	// A member that runs is on the list, since etcd ends one that is removed.
	if f.Manifest(facts.Etcd).Known() && f.Process(facts.Etcd).Absent() && f.Etcd().Known() {
		if _, listed := f.Etcd().OrZero().Own(); !listed {
			return failure.New(failure.NotInCluster, "this node has joined, and etcd no longer has its member", rejoin)
		}
	}
	return nil
}

func (g Join) start(f *facts.Facts, r Request, afterReset bool, out *Report) step.Step {
	call := step.Call{Args: r.Args, Foresee: func(warn func(string)) error {
		return cmp.Or(checkPatchesExist(f, r.path("patches")), foreseeJoin(f, r, g.role(r), warn))
	}}
	in := invitationOf(r)
	if !afterReset && in.Address != "" && f.Target(in).OrZero().Config.Known() {
		call.Rehearsal = joinRehearsal(r)
	}
	if g.role(r) == facts.ControlPlane && in.Address != "" {
		out.refuse(checkEtcdTakesMember(f, r, afterReset), checkCouldServe(f, r, out))
	}
	if !afterReset && in.Address != "" {
		out.refuse(checkNameIsFree(f, r))
	}
	return step.Kubeadm{Action: "run kubeadm join", Call: call}
}

func (g Join) resume(f *facts.Facts, r Request, _ *Report) []step.Step {
	const action = "finish kubeadm join"
	finished := g.finishedPhases(f)
	kubeletStarted := slices.Contains(finished, "kubelet-start")
	if kubeletStarted && g.role(r) == facts.Worker {
		return []step.Step{step.FinishKubeletStart{Action: action}}
	}
	call := step.Call{Args: r.skipping(finished...), Foresee: foreseePatches(f, r)}
	return append(when(kubeletStarted, step.FinishKubeletStart{}), step.Kubeadm{Action: action, Call: call})
}

// finishedPhases returns the phases that must not run again. The preflight checks are among them:
// they passed, and would now fail on kubeadm's own files.
func (Join) finishedPhases(f *facts.Facts) []string {
	phases := []string{"preflight"}
	if f.Manifest(facts.APIServer).Known() && f.Manifest(facts.ControllerManager).Known() && f.Manifest(facts.Scheduler).Known() {
		phases = append(phases, "control-plane-prepare")
	}
	if f.KubeletHasCertificate() {
		phases = append(phases, "kubelet-start", "kubelet-wait-bootstrap")
	}
	if f.Manifest(facts.Etcd).Known() {
		phases = append(phases, "check-etcd")
		// A learner still has to be promoted, which this phase does.
		if own, listed := f.Etcd().OrZero().Own(); listed && own.Fault == nil && !own.IsLearner {
			phases = append(phases, "control-plane-join/etcd")
		}
	}
	return phases
}
