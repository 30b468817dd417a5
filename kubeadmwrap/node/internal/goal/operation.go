package goal

import (
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// OperationOf returns the name under which a goal's work is in the journal. Some goals do theirs by the stages of another.
func OperationOf(g Goal) string {
	switch g.(type) {
	case Encryption, Endpoint:
		return journal.Config
	case CA:
		return journal.Certs
	}
	return g.Name()
}

// CheckOperation refuses a goal while the operation of another is open.
func CheckOperation(g Goal, f *facts.Facts) error {
	op := f.Journal.Operation
	if op == nil || op.Goal == OperationOf(g) || isExempt(g, *op, f) {
		return nil
	}
	if f.Journal.Building() && Assess(f, nil).State == Absent { // It has left nothing.
		return nil
	}
	return failure.New(failure.OperationOpen, unfinished(f), "run "+commandToFinish(f)+" first")
}

// renewalLimit is how long a renewal may wait for a component before its settings are suspect.
const renewalLimit = 5 * time.Minute

// isExempt has the goals that may be the only way out of an operation, or that leave it alone.
func isExempt(g Goal, open journal.Operation, f *facts.Facts) bool {
	switch g.(type) {
	case Reset, Remove, Snapshot, Etcd, JoinInfo:
		return true
	case Restore:
		return open.Goal != journal.Reset
	case Certs, CA:
		return expiredCertificates(f) != nil
	case Fix:
		return open.Goal == journal.Upgrade
	case Config:
		return open.Goal == journal.Certs && f.ComponentFaults() != nil && f.Now.Sub(open.Started) > renewalLimit
	case Init, Join: // They have their own answer for a half-built node, and do nothing to a whole one.
		isHalfBuilt := slices.Contains([]string{journal.Init, journal.Join, journal.Reset}, open.Goal)
		return isHalfBuilt || (Assess(f, nil).State == Complete && f.Login().Known())
	}
	return false
}

// CloseFinished closes, among the facts alone, the operations that have nothing left to do. It returns their goals.
func CloseFinished(f *facts.Facts) (goals []string) {
	for op := f.Journal.Operation; op != nil && isFinished(f, op); op = f.Journal.Operation {
		f.Journal.Close(op.Goal)
		goals = append(goals, op.Goal)
	}
	return goals
}

func isFinished(f *facts.Facts, op *journal.Operation) bool {
	switch op.Goal {
	case journal.Init, journal.Join: // kubeadm goes on if only the shim is killed.
		return Assess(f, nil).State == Complete
	case journal.Reset:
		return !f.ResetUnderWay()
	case journal.Config:
		return isUndone(f, op)
	case journal.Certs:
		return hasRestartedAll(f, op)
	case journal.Upgrade:
		to, err := flagmap.ParseVersion(op.Version)
		distance := readVersions(f, to, to).from.Compare(to)
		return err == nil && (distance > 0 || (distance == 0 && op.Stage == settleStage && f.Unsettled() == nil))
	}
	return false
}

// unfinished says which operation is open, or is empty.
func unfinished(f *facts.Facts) string {
	switch op := f.Journal.Operation; {
	case op == nil:
		return ""
	case op.Goal == journal.Config:
		return "a change of this node's configuration has not finished"
	case op.Goal == journal.Certs:
		return "a renewal of this node's certificates has not finished"
	case op.Goal == journal.Upgrade:
		return "an upgrade to " + op.Version + " has not finished"
	default:
		return "this node's " + op.Goal + " has not finished"
	}
}

func commandToFinish(f *facts.Facts) string {
	op := f.Journal.Operation
	command := "`kubeadm-shim ensure " + op.Goal
	switch op.Goal {
	case journal.Init, journal.Join:
		return command + "` with the same arguments"
	case journal.Upgrade:
		return command + " " + op.Version + "` with the same arguments"
	case journal.Reset:
		return command + " --force`"
	case journal.Restore:
		command = "`" + cmdline.ShellLine("kubeadm-shim", "ensure", "restore", "--force", "--from", op.Snapshot)
		if op.Version != "" {
			command += " --with-version"
		}
	}
	return command + "`"
}
