package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const (
	upgradeApply = "upgrade apply"
	upgradeNode  = "upgrade node"
	settleLimit  = 5 * time.Minute
	hiccup       = 30 * time.Second
)

// UpgradeOutcome is what EnsureUpgrade adds to an Outcome.
type UpgradeOutcome struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Command string `json:"command"` // "upgrade apply", "upgrade node", or empty if there was nothing to do.

	// KubeletPending says that the kubelet of that version is still to be installed and started.
	KubeletPending bool `json:"kubelet_pending"`
}

// EnsureUpgrade does kubeadm's part of taking this node to a version. Installing packages, draining
// the node and restarting the kubelet are the caller's. A version without a patch number means
// that of the installed kubeadm.
func (n *Node) EnsureUpgrade(ctx context.Context, to flagmap.Version, opts kubeadmwrap.UpgradeOptions) (*Outcome, error) {
	return n.attempt(ctx, "upgrade", opts.Args(), func(a *attempt, r *request) (err error) {
		if r.call.Operands() != nil {
			return fail(kubeadmwrap.ErrUsage, "the version is given by --to, and there is no other operand", "for example: ensure upgrade --to v1.34.3")
		}
		if a.Kubeadm, err = a.client.Detect(ctx); err != nil {
			return err
		}
		if !to.HasPatch() && to.Minor() == a.Kubeadm.Version.Minor() {
			to = a.Kubeadm.Version
		}
		if err := a.requireComplete(); err != nil {
			return err
		}
		if strings.HasPrefix(a.journal.pendingGoal(), "upgrade") && a.Role == RoleControlPlane {
			if err := a.settle(); err != nil {
				return interruptedUpgrade(a.journal.Pending.Version, err)
			}
		}
		u := &upgrade{attempt: a, request: r, to: to}
		err = a.wait("the cluster to answer", hiccup, func() (err error) {
			if u.cluster, err = a.connect(ctx); err != nil {
				return cmp.Or(faults(a.components(ctx)), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		defer u.cluster.Close()
		return u.ensure()
	})
}

func interruptedUpgrade(version string, err error) error {
	if !errors.Is(err, ErrUnhealthy) {
		return err
	}
	return fail(ErrPartial, "an upgrade to "+version+" was interrupted, and "+err.Error(),
		"kubeadm's copies of the old manifests are in "+kubernetesDir+"/tmp/kubeadm-backup-manifests-*: put back that of the failing component, then run this again")
}

type upgrade struct {
	*attempt
	request *request
	cluster *cluster
	to      flagmap.Version
}

func (u *upgrade) ensure() error {
	node, err := u.cluster.Node(u.ctx, u.name())
	if err != nil {
		return unreachable(err)
	}
	kubelet, _ := flagmap.ParseVersion(node.Status.NodeInfo.KubeletVersion)
	from, holds := u.current(kubelet)
	u.Upgrade = &UpgradeOutcome{From: from.String(), To: u.to.String(), KubeletPending: kubelet.Compare(u.to) < 0}
	kubeletNote := ""
	if u.Upgrade.KubeletPending {
		kubeletNote = "; the kubelet is still " + kubelet.String() + ": install the new one and restart it"
	}
	if holds {
		u.Comment = "This node is at " + u.to.String() + " already" + kubeletNote
		return nil
	}

	command := upgradeNode
	if u.Role == RoleControlPlane && (u.cluster.version().Compare(u.to) < 0 || u.journal.pendingGoal() == upgradeApply) {
		command = upgradeApply
	}
	patches := u.request.patches("UpgradeConfiguration." + strings.TrimPrefix(command, "upgrade ") + ".patches.directory")
	for _, check := range []func() error{
		func() error { return u.checkVersions(from) }, u.checkHealth, func() error { return u.checkPatches(patches) }, u.checkStoredSettings,
		func() error { return u.checkQuorum(u.ctx) },
	} {
		if err := check(); err != nil {
			return err
		}
	}

	u.Upgrade.Command = command
	u.say("Upgraded this node to "+u.to.String()+kubeletNote, "Would upgrade this node to "+u.to.String()+" with kubeadm "+command)
	args := u.args(command)
	if err := u.plan(args); err != nil || !u.do("run kubeadm "+command) {
		return err
	}
	before := u.journal.Pending
	u.journal.Patches, u.journal.Pending = patches, &pending{Goal: command, Version: u.to.String(), Started: time.Now().UTC()}
	if err := u.journal.save(); err != nil {
		return err
	}
	if _, err := u.run(args...); err != nil {
		if u.refusedAtOnce() {
			u.journal.Pending = before
			return cmp.Or(u.journal.save(), err)
		}
		return err
	}
	if u.Role == RoleControlPlane {
		if err := u.settle(); err != nil {
			return err
		}
		if now, _ := u.manifestVersions(); now.Compare(u.to) != 0 {
			return fail(ErrPartial, "kubeadm succeeded and left a component at "+now.String(), "run it again without --skip-phases")
		}
	}
	return u.recordFinished()
}

// manifestVersions returns the oldest and the newest version among this node's control plane.
func (m *machine) manifestVersions() (oldest, newest flagmap.Version) {
	var all []flagmap.Version
	for _, name := range []string{apiServer, controllerManager, scheduler} {
		if pod := m.manifests[name]; pod != nil {
			all = append(all, imageVersion(pod.Image))
		}
	}
	if all == nil {
		return oldest, newest
	}
	return slices.MinFunc(all, flagmap.Version.Compare), slices.MaxFunc(all, flagmap.Version.Compare)
}

// current returns the version that kubeadm last brought the node to, and whether the goal holds.
func (u *upgrade) current(kubelet flagmap.Version) (from flagmap.Version, holds bool) {
	holds = u.journal.Pending == nil && u.cluster.version().Compare(u.to) >= 0
	if u.Role == RoleControlPlane {
		oldest, newest := u.manifestVersions()
		return oldest, holds && oldest.Compare(u.to) == 0 && newest.Compare(u.to) == 0
	}
	// A worker's files do not show it. Without a journal, its kubelet is the best witness.
	from, err := flagmap.ParseVersion(u.journal.Version)
	if err != nil || from.Minor() < kubelet.Minor()-1 || from.Compare(u.cluster.version()) > 0 {
		from = kubelet
	} else if from.Minor() < kubelet.Minor() && kubelet.Minor() < u.to.Minor() { // It was upgraded by other means since.
		from = kubelet
	}
	return from, holds && from.Compare(u.to) == 0
}

func (u *upgrade) checkVersions(from flagmap.Version) error {
	to, kubeadm, cluster := u.to, u.Kubeadm.Version, u.cluster.version()
	_, newest := u.manifestVersions()
	skew := func(hint, format string, args ...any) error {
		return fail(ErrVersionSkew, fmt.Sprintf(format, args...), hint)
	}
	switch {
	case from.String() == "" || cluster.String() == "":
		return fail(ErrUnknownState, "the version of this node or of its cluster cannot be read", "upgrade with `kubeadm upgrade` itself")
	case to.Compare(from) < 0, to.Compare(newest) < 0:
		return skew("kubeadm cannot go back: restore an etcd snapshot instead", "%v is a downgrade from %v", to, slices.MaxFunc([]flagmap.Version{from, newest}, flagmap.Version.Compare))
	case to.Minor() > from.Minor()+1:
		return skew(fmt.Sprintf("go to 1.%d first", from.Minor()+1), "going from %v to %v skips a minor release", from, to)
	case to.Compare(cluster) < 0:
		return skew("pass --to "+cluster.String(), "the cluster is at %v, so %v would be a downgrade; a node can only follow the cluster", cluster, to)
	case kubeadm.Minor() != to.Minor() || kubeadm.Compare(to) < 0:
		return skew("install kubeadm "+to.String()+" first", "kubeadm %v cannot upgrade to %v", kubeadm, to)
	case u.Role == RoleWorker && cluster.Compare(to) < 0:
		return skew("upgrade the control planes first", "the cluster is still at %v", cluster)
	case u.Role == RoleWorker:
		return nil
	}
	servers, err := u.cluster.APIServers(u.ctx)
	if err != nil {
		return unreachable(err)
	}
	for _, pod := range servers {
		if v := imageVersion(pod.Image()); v.String() != "" && v.Minor() < to.Minor()-1 {
			return skew("finish the last upgrade there first", "the control plane %s is still at %v", pod.Spec.NodeName, v)
		}
	}
	return nil
}

func (u *upgrade) checkHealth() error {
	if u.Role != RoleControlPlane {
		return nil
	}
	// The node before this one has just been upgraded, and etcd may still be choosing a leader.
	return u.wait("the control plane to be healthy enough to upgrade", hiccup, func() error { return faults(u.components(u.ctx)) })
}

func (u *upgrade) checkPatches(dir string) error {
	switch {
	case dir != "" && !exists(dir):
		return fail(ErrPatchesMissing, "the patches folder "+dir+" does not exist", "restore it")
	case dir == "" && u.journal.Patches != "" && !u.request.call.Has("patches"):
		return fail(ErrPatchesMissing, "this node was built with the patches in "+u.journal.Patches+", and an upgrade without them removes them",
			"pass --patches "+u.journal.Patches+", or --patches= to do without them")
	}
	return nil
}

func (u *upgrade) checkStoredSettings() error {
	table, err := flagmap.For(u.to)
	if err != nil {
		return fail(ErrVersionSkew, err.Error(), "upgrade with `kubeadm upgrade` itself")
	}
	blockers, _ := u.review(u.ctx, u.cluster, table)
	if blockers == nil {
		return nil
	}
	var all, hints []string
	for _, p := range blockers {
		all, hints = append(all, p.String()), append(hints, p.Word+": "+p.Hint)
	}
	return &kubeadmwrap.Error{Code: ErrUpgradeBlocked, Message: "these settings would stop a component on " + u.to.String() + ": " + strings.Join(all, "; "),
		Hint: strings.Join(hints, "; "), Err: &flagmap.Refusal{Version: u.to, Problems: blockers}}
}

// args returns the call for this node. The caller gives every node the same arguments.
func (u *upgrade) args(command string) []string {
	call, target := cmdline.Parse(u.request.args), cmdline.Lookup(command)
	for _, arg := range slices.Clone(call.Args) {
		if call.Command.Knows(arg.Flag) && !target.Knows(arg.Flag) {
			call.Remove(arg.Flag)
		}
	}
	if call.Command = target; command == upgradeApply {
		call.Set("yes", "true")
		call.Args = append(call.Args, cmdline.Operand(u.to.String()))
	}
	return call.Words()
}

// settle waits until every static pod runs as its manifest says, and is healthy.
func (a *attempt) settle() error {
	return a.wait("the control plane to settle", settleLimit, func() error {
		if err := cmp.Or(a.look(), faults(a.components(a.ctx))); err != nil {
			return err
		}
		c, err := a.connect(a.ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		for _, name := range filter(staticPods, func(name string) bool { return a.manifests[name] != nil }) {
			pod, err := c.Pod(a.ctx, name+"-"+a.name())
			if err != nil {
				return err
			}
			if pod.Image() != a.manifests[name].Image || !pod.Ready() {
				return errors.New(name + " is not yet ready with " + a.manifests[name].Image)
			}
		}
		return nil
	})
}
