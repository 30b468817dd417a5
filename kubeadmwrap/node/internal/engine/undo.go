package engine

import (
	"errors"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// undoInterrupted undoes the change of a run of this goal that was killed, if there is one.
func (r *run) undoInterrupted() (isUndone bool, _ error) {
	j, _ := journal.Read(r.host) // Reading the facts fails with that cause.
	if goal.OperationOf(r.goal) != journal.Config || j.Find(journal.Config) == nil {
		return false, nil
	}
	err := r.undo(errors.New("a change was interrupted"), true)
	if r.test && r.result.Changed {
		r.result.Comment = "Would undo a change that was interrupted, and then make what is asked for"
	}
	return r.result.Changed, err
}

// rollBack undoes the change that has just failed.
func (r *run) rollBack(cause error) error {
	if err := r.undo(cause, false); err != nil {
		return err
	}
	f, err := r.ReadFacts()
	var refusal *kubeadmwrap.Error
	switch {
	case err == nil && f.ComponentFaults() != nil:
		return failure.New(failure.Unhealthy, cause.Error()+"\nNo earlier files are known with which the node works", "fix the setting or the file, and run this again")
	case errors.As(cause, &refusal) && refusal.Code == failure.RolledBack:
		return failure.New(failure.RolledBack, "the change is undone, since "+refusal.Message, refusal.Hint)
	case errors.Is(cause, failure.Unhealthy):
		return failure.New(failure.RolledBack, "the change is undone, since "+cause.Error(), "fix the setting, and run this again")
	}
	return failure.New(failure.RolledBack, "the change is undone, since it could not go on: "+cause.Error(), "see `kubeadm-shim status`, and run this again")
}

func (r *run) undo(cause error, wasInterrupted bool) error {
	backup := ""
	p, err := r.decide(func(f *facts.Facts, out *goal.Report) []goal.Stage {
		change := f.Journal.Find(journal.Config)
		if change == nil || goal.CheckOperation(r.goal, f) != nil {
			return nil
		}
		backup = change.Backup
		return goal.UndoStages(f, change, wasInterrupted, out)
	})
	if err != nil {
		return err
	}
	err = r.carryOut(p)
	if err == nil || failure.WasStopped(err) {
		return err
	}
	return failure.New(failure.Unhealthy, cause.Error()+"\nPutting things back has failed too: "+err.Error(),
		"the earlier files are in "+backup+"; see `kubeadm-shim status`, and run `kubeadm-shim ensure config` again")
}
