package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A build is an init or a join.
type build struct {
	*request
	goal    string
	kind    string // Of its config document, with a dot.
	role    Role
	skipped []string
	done    string // What is said of it, in the past and in the conditional.
	would   string
}

// EnsureInit makes this node the first control plane of a new cluster, unless it is a control plane already.
func (n *Node) EnsureInit(ctx context.Context, opts kubeadmwrap.InitOptions) (*Outcome, error) {
	return n.attempt(ctx, "init", opts.Args(), func(a *attempt, r *request) error {
		return a.build(&build{request: r, goal: "init", kind: "InitConfiguration.", role: RoleControlPlane,
			done: "Initialised the control plane", would: "Would initialise the control plane"})
	})
}

const resetHint = "to start afresh, run `kubeadm-shim ensure reset --force`, or pass --reset-partial"

func (a *attempt) build(b *build) error {
	b.skipped = b.list("skip-phases", b.kind+"skipPhases")
	v := a.judge(a.ctx, b.skipped)
	a.State = v.state
	if v.state == StateAbsent || v.state == StatePartial && !a.started() && a.Role == b.role {
		return a.start(b)
	}

	wrong := a.checkIdentity(b)
	switch {
	case v.state != StatePartial && wrong != nil:
		return wrong
	case v.state == StateUnknown:
		return fail(ErrUnknownState, "cannot tell whether this "+string(a.Role)+" node is complete: "+v.why(),
			"mend that and run it again; if phases were skipped, pass the same --skip-phases")
	case v.state == StateComplete:
		a.compare(b)
		a.Comment = "This node is a " + string(a.Role) + " node of the cluster at " + a.Endpoint + " already"
		if a.journal.building() && !a.test { // kubeadm finished after the shim was killed.
			return a.recordFinished()
		}
		return nil
	}

	why := "it was not started by `ensure " + b.goal + "`, so its settings are not known"
	switch {
	case wrong != nil:
		why = wrong.Error()
	case a.journal.pendingGoal() != b.goal:
	case a.journal.Settings != b.digest():
		why = "it was started with other settings"
	default:
		err := a.resume(b)
		if failure := (*kubeadmwrap.Error)(nil); !errors.As(err, &failure) || failure.Result == nil && failure.Code != ErrUnhealthy || a.ctx.Err() != nil {
			return err
		}
		why = err.Error()
	}
	if !a.resetPartial {
		hint := resetHint
		if a.Role == RoleControlPlane && a.journal.pendingGoal() != "init" {
			hint += "; then check with `etcdctl member list` that this node has left etcd"
		}
		return fail(ErrPartial, "this "+string(a.Role)+" node is partial ("+v.why()+") and cannot be finished: "+why, hint)
	}
	if err := a.plan(b.args); err != nil { // Nothing is reset for a call that would then be refused.
		return err
	}
	if err := a.checkNothingIsLost(); err != nil {
		return err
	}
	reset := kubeadmwrap.ResetOptions{Force: true, CRISocket: b.get("cri-socket", b.kind+"nodeRegistration.criSocket")}
	if err := a.reset(reset.Args(), false); err != nil {
		return err
	}
	return a.start(b)
}

func (a *attempt) checkIdentity(b *build) error {
	if a.Role != b.role {
		return fail(ErrRoleMismatch, "this node is a "+string(a.Role)+" node, and was asked to be a "+string(b.role)+" node",
			"kubeadm cannot change a node's role: drain and delete it, run `kubeadm-shim ensure reset --force`, then "+b.goal+" again")
	}
	if b.goal == "join" {
		return a.checkCluster(b)
	}
	return nil
}

func (a *attempt) start(b *build) error {
	a.say(b.done, b.would)
	if err := a.plan(b.args); err != nil || !a.do("run kubeadm "+b.goal) {
		return err
	}
	before := *a.journal
	*a.journal = journal{
		Built: b.goal, Role: b.role, Settings: b.digest(), Skipped: b.skipped, Patches: b.patches(b.kind + "patches.directory"),
		Pending: &pending{Goal: b.goal, Version: a.Kubeadm.Version.String(), Started: time.Now().UTC()},
	}
	if err := a.journal.save(); err != nil {
		return err
	}
	err := a.runBuild(b.args)
	if err != nil && a.refusedAtOnce() {
		return cmp.Or(before.save(), err)
	}
	return a.finish(err)
}

// resume runs an interrupted init or join again, less the phases that are done and cannot be repeated.
// The preflight checks are among those: they passed, and would now fail on kubeadm's own files.
func (a *attempt) resume(b *build) error {
	a.say("Finished an interrupted "+b.goal, "Would finish an interrupted "+b.goal)
	done := func() []string {
		if b.goal == "join" {
			return a.finishedJoinPhases()
		}
		return []string{"preflight"}
	}
	first := done()
	if err := a.plan(b.withSkipped(b.skipped, first...)); err != nil || !a.do("finish kubeadm "+b.goal) {
		return err
	}
	a.Changed = true
	if b.goal == "init" {
		return a.finish(a.runBuild(b.withSkipped(b.skipped, first...)))
	}
	err := a.resumeJoin(b, first)
	// The kubelet and etcd go on by themselves, and may have overtaken that run.
	if err != nil && a.ctx.Err() == nil && a.look() == nil && !slices.Equal(first, done()) {
		err = a.resumeJoin(b, done())
	}
	return a.finish(err)
}

func (a *attempt) runBuild(args []string) error {
	value, err := a.run(args...)
	if info, ok := value.(*kubeadmwrap.JoinInfo); ok && info.CertificateKey != "" {
		a.keepCertificateKey(info.CertificateKey)
	}
	return err
}

// finish records how an init or a join ended.
func (a *attempt) finish(err error) error {
	if lookErr := a.look(); lookErr != nil {
		return errors.Join(err, lookErr)
	}
	switch {
	case err == nil:
		a.Comment += " at " + a.Endpoint
		return a.recordFinished()
	case a.Role == RoleNone:
		a.State = StateAbsent
	default:
		a.State = StatePartial
	}
	return err
}

func (a *attempt) recordFinished() error {
	if a.State = StateComplete; a.journal.Pending != nil {
		a.journal.Version, a.journal.Pending = a.journal.Pending.Version, nil
	}
	return a.journal.save()
}
