package goal

import (
	"cmp"
	"fmt"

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
	Rejoin           bool // Keep the operator's own files among the certificates, for the join that follows.
}

func (Reset) Name() string     { return "reset" }
func (g Reset) Args() []string { return g.Options.Args() }

func (g Reset) Decide(f *facts.Facts, r Request) Plan {
	p := Plan{GivesUpCluster: g.LastControlPlane, NoBackup: g.NoBackup}
	switch {
	case g.Rejoin && g.NoBackup:
		return p.refuse(failure.Usage("--rejoin puts files back from the backup, and --no-backup makes none", "pass one of the two"))
	case r.operands() != nil: // kubeadm would ignore them, as in `--force false`, and reset.
		return p.refuse(failure.Usage(fmt.Sprintf("reset takes no operand, and got %q", r.operands()[0]), "write a switch as --force or --force=false"))
	case !r.Settings.On("force"):
		return p.refuse(failure.New(kubeadmwrap.ErrNeedsConfirmation, "a reset destroys this node's part in its cluster, and needs --force", "pass --force"))
	}

	p.State = Assess(f, nil).State
	switch {
	case p.State == Absent && !f.Started():
		return p.holds("This node is in no cluster")
	case facts.Skips(r.skipped(), "cleanup-node"):
		return p.refuse(failure.New(failure.Partial, "without the phase cleanup-node, a reset leaves the node half in its cluster", "do not skip that phase"))
	}

	var putBack []string
	switch {
	case f.ResetUnderWay():
		putBack = f.Journal.Reset.PutBack
	case g.Rejoin:
		putBack = f.AddedToCertDir()
		p.NeedsBackup = len(putBack) > 0
	}
	p = addReset(p, f, r, step.ErasesAsAsked, putBack)
	what := "this " + string(f.Role()) + " node"
	if f.Role() == facts.NoRole {
		what = "what was left of this node"
	}
	p.Would = "Would reset " + what
	p.Next = func(_ *facts.Facts, err error) Plan {
		if err != nil {
			return Plan{Failure: err}
		}
		return Plan{Report: Report{State: Absent}}.holds("Reset " + what)
	}
	if dir := f.CertDir(); dir != cmp.Or(r.path("cert-dir"), facts.DefaultCertDir) {
		p.warn("the certificates in " + dir + " stay, since kubeadm deletes them only with --cert-dir " + dir)
	}
	return p
}

const removeMemberPhase = "remove-etcd-member"

// addReset adds the steps of a reset, after which the files in putBack return. The request is for `kubeadm reset`.
func addReset(p Plan, f *facts.Facts, r Request, erasure step.Erasure, putBack []string) Plan {
	record := journal.Reset{Started: f.Now.UTC(), PutBack: putBack, CertDir: f.CertDir(), ExternalEtcd: f.UsesExternalEtcd()}
	if f.ResetUnderWay() {
		record = *f.Journal.Reset
	}
	keepsMember := facts.Skips(r.skipped(), removeMemberPhase)
	if data := f.EtcdData(); data.Known() && !keepsMember {
		record.EtcdDir = data.Value
	}
	p.Steps = append(p.Steps, step.BeginReset{Reset: record})

	reset := step.Reset{Call: step.Call{Args: r.Args}, Risk: step.Risk{Erases: erasure, Etcd: step.EtcdEnds}}
	cluster := f.Etcd().Value
	own, listed := cluster.Own()
	switch {
	case keepsMember:
	case record.ExternalEtcd: // That phase empties /var/lib/etcd, whoever's it is.
		reset.Call.Args = withoutMemberRemoval(r)
		reset.Risk.Etcd = step.EtcdUntouched
	case len(cluster.Others()) == 0 && f.SnapshotBelow(f.EtcdDir()) != "": // That phase empties the whole directory.
		reset.Call.Args = withoutMemberRemoval(r)
	case len(cluster.Others()) == 0:
	case !listed:
		reset.Call.Args = withoutMemberRemoval(r)
	case cluster.SurvivesLeave():
		p.Steps = append(p.Steps, step.RemoveMember{Member: own})
		reset.Call.Args = withoutMemberRemoval(r)
		reset.Risk.Etcd = step.EtcdUntouched // It has ended by then.
	default:
		reset.Call.Args = withoutMemberRemoval(r)
		if p.GivesUpCluster || f.EtcdIsStopped() { // Otherwise the quorum guard refuses.
			p.warn("etcd cannot remove the member " + own.String() + " and keep a quorum, so it stays on the member list")
		}
	}
	p.Steps = append(p.Steps, reset)

	if record.EtcdDir != "" {
		p.Steps = append(p.Steps, step.EraseEtcdData{Dir: record.EtcdDir})
	}
	if len(record.PutBack) > 0 {
		p.Steps = append(p.Steps, step.PutBack{Files: record.PutBack})
	}
	p.Steps = append(p.Steps, step.EndReset{})
	return p.refuse(checkSparesSnapshots(f, r))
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
