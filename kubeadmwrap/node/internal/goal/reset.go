package goal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Reset takes this node out of its cluster, unless it is in none.
type Reset struct {
	Options          kubeadmwrap.ResetOptions
	LastControlPlane bool
	NoBackup         bool
	Rejoin           bool // Keep the operator's own files and this node's own settings, for the join that follows.
}

func (Reset) Name() string     { return journal.Reset }
func (g Reset) Args() []string { return g.Options.Args() }

func (g Reset) Check(r Request) error {
	switch {
	case g.Rejoin && g.NoBackup:
		return failure.Usage("--rejoin puts files back from the backup, and --no-backup makes none", "pass one of the two")
	case r.operands() != nil: // kubeadm would ignore them, as in `--force false`, and reset.
		return failure.Usage(fmt.Sprintf("reset takes no operand, and got %q", r.operands()[0]), "write a switch as --force or --force=false")
	}
	return nil
}

func (g Reset) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if !r.Settings.On("force") {
		out.refuse(failure.New(kubeadmwrap.ErrNeedsConfirmation, "a reset destroys this node's part in its cluster, and needs --force", "pass --force"))
	}
	out.State = Assess(f, nil).State
	if out.State == Absent && !f.Started() {
		out.holds("This node is in no cluster")
		return nil
	}
	if facts.Skips(r.skipped(), "cleanup-node") {
		out.refuse(failure.New(failure.Partial, "without the phase cleanup-node, a reset leaves the node half in its cluster", "do not skip that phase"))
	}
	out.outrankGuards()
	if dir := f.CertDir(); dir != cmp.Or(r.path("cert-dir"), facts.DefaultCertDir) {
		out.warn("the certificates in " + dir + " stay, since kubeadm deletes them only with --cert-dir " + dir)
	}
	what := "this " + string(f.Role()) + " node"
	if f.Role() == facts.NoRole {
		what = "what was left of this node"
	}
	out.comment("Reset "+what, "Would reset "+what)

	s := resetting{request: r, risk: step.Risk{Erases: step.ErasesAsAsked, GivesUpCluster: g.LastControlPlane}, noBackup: g.NoBackup}
	if !g.Rejoin {
		out.NextSteps = []string{"if the cluster lives on, run `kubeadm-shim ensure remove " + cmp.Or(f.Name().OrZero(), "NODE") + "` on a control plane"}
		return s.stages(f, out)
	}
	s.putBack = f.OwnFilesInResetsWay()
	s.isForAJoin = true
	writing := writeRejoinFile(f)
	if writing != nil || (f.ResetUnderWay() && f.Exists(rejoinFile)) {
		out.NextSteps = []string{"to join as the node that this was, give `kubeadm-shim ensure join` also `--config " + rejoinFile + "`"}
	}
	return append([]Stage{{Name: "write down", Steps: writing}}, s.stages(f, out)...)
}

// A resetting is one reset, be it the goal or a means to it.
type resetting struct {
	request    Request // For `kubeadm reset`.
	risk       step.Risk
	putBack    []string // The files that return afterwards.
	noBackup   bool
	isForAJoin bool // So it keeps the hand edits, which that will not bring back.
}

func (s resetting) stages(f *facts.Facts, out *Report) []Stage {
	out.refuse(checkSparesSnapshots(f, s.request))
	op := journal.Operation{Goal: journal.Reset, PutBack: s.putBack, CertDir: f.CertDir(), ExternalEtcd: f.UsesExternalEtcd()}
	if f.ResetUnderWay() {
		op = *f.Journal.Find(journal.Reset)
		out.Backup = op.Backup
	}
	if dir, err := f.EtcdData().Get(); err == nil && !facts.Skips(s.request.skipped(), removeMemberPhase) {
		op.EtcdDir = dir
	}
	return []Stage{
		{Name: "back up", Steps: when(op.Backup == "", s.backup(f)...)},
		{Name: "erase", Operation: &op, Steps: slices.Concat(
			s.leave(f, op.ExternalEtcd, out),
			when(op.EtcdDir != "", step.EraseEtcdData{Dir: op.EtcdDir}),
			when(len(op.PutBack) > 0, step.PutBack{Files: op.PutBack}),
			[]step.Step{step.EndReset{}},
		)},
	}
}

// backup keeps what may be the only copy, and all that the caller has not asked by name to erase.
func (s resetting) backup(f *facts.Facts) []step.Step {
	isLastCopy := !f.EtcdData().Absent() && !f.OthersKeepTheData()
	mayBeLast := f.MayBeControlPlane() && (isLastCopy || !f.OtherAPIServer().Known())
	isNeeded := mayBeLast || s.risk.Erases == step.ErasesUnasked || s.isForAJoin
	return when(isNeeded && !s.noBackup, step.BackupBeforeReset(f.Now, isLastCopy))
}

const removeMemberPhase = "remove-etcd-member"

// leave returns the steps that take the node's member out of etcd, and run kubeadm's reset.
func (s resetting) leave(f *facts.Facts, isEtcdExternal bool, out *Report) (steps []step.Step) {
	reset := step.Reset{Call: step.Call{Args: withoutMemberRemoval(s.request)}, Risk: s.risk}
	reset.Risk.Etcd = step.EtcdEnds
	cluster := f.Etcd().OrZero()
	own, listed := cluster.Own()
	switch {
	case facts.Skips(s.request.skipped(), removeMemberPhase):
		reset.Call.Args = s.request.Args
	case isEtcdExternal: // That phase empties /var/lib/etcd, whoever's it is.
		reset.Risk.Etcd = step.EtcdUntouched
	case len(cluster.Others()) == 0 && f.SnapshotBelow(f.EtcdDir()) == "": // That phase empties the whole directory.
		reset.Call.Args = s.request.Args
	case len(cluster.Others()) == 0 || !listed:
	case cluster.SurvivesLeave():
		steps = append(steps, step.RemoveMember{Member: own, GivesUpCluster: s.risk.GivesUpCluster})
		reset.Risk.Etcd = step.EtcdUntouched // It has ended by then.
	case s.risk.GivesUpCluster || f.EtcdIsStopped(): // Otherwise the quorum guard refuses.
		out.warn("etcd cannot remove the member " + own.String() + " and keep a quorum, so it stays on the member list")
	}
	return append(steps, reset)
}

// checkSparesSnapshots refuses a reset that cannot help deleting one.
func checkSparesSnapshots(f *facts.Facts, r Request) error {
	emptied := []string{facts.KubeletDir, facts.ManifestDir, cmp.Or(r.path("cert-dir"), facts.DefaultCertDir), "/var/run/kubernetes"}
	switch {
	case f.UsesExternalEtcd():
	case r.canSkip(removeMemberPhase):
		emptied = append(emptied, f.EtcdDir()+"/member")
	default:
		emptied = append(emptied, f.EtcdDir())
	}
	if r.Settings.On("cleanup-tmp-dir") {
		emptied = append(emptied, facts.KubernetesDir+"/tmp")
	}
	for _, dir := range emptied {
		if found := f.SnapshotBelow(dir); found != "" {
			return failure.Usage("a reset empties "+dir+", and would delete the snapshot "+found, "move the snapshots out of that directory, or delete them, and run this again")
		}
	}
	return nil
}

// withoutMemberRemoval keeps kubeadm from trying for minutes to remove a member that is gone, or
// that cannot go. A kubeadm whose reset has no phases tries all the same, and then goes on.
func withoutMemberRemoval(r Request) []string {
	if !r.canSkip(removeMemberPhase) {
		return r.Args
	}
	return r.skipping(removeMemberPhase)
}
