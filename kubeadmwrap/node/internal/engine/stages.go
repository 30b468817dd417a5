package engine

import (
	"cmp"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// carryOut takes the stages in order, up to the first that fails.
func (r *run) carryOut(p plan) error {
	if r.test {
		r.describe(p)
		return nil
	}
	for _, name := range p.finished {
		if err := r.close(name); err != nil {
			return err
		}
	}
	isFirst := true
	for _, stage := range p.stages {
		before, begun := r.facts.Journal, len(r.result.Actions)
		err := r.takeStage(stage)
		if err == nil {
			isFirst = isFirst && (stage.Operation == nil || len(stage.Steps) == 0)
			continue
		}
		begun = len(r.result.Actions) - begun
		changedNothing := begun == 0 || (begun == 1 && failure.CameBeforeWork(err))
		if isFirst && stage.Operation != nil && changedNothing {
			return cmp.Or(journal.Revert(r.host, before), err)
		}
		return err
	}
	r.result.Comment = r.result.Done
	return nil
}

// describe fills in the result as if the plan had been carried out.
func (r *run) describe(p plan) {
	for _, s := range p.steps() {
		if action := s.Describe().Action; action != "" {
			r.result.Actions = append(r.result.Actions, action)
			r.result.Changed = true
		}
		r.markFinished(s)
	}
	r.result.Comment = p.Would
}

func (r *run) takeStage(stage goal.Stage) error {
	r.stage = stage
	if late := stage.Late; late != nil {
		p, err := r.decide(func(f *facts.Facts, out *goal.Report) []goal.Stage { return []goal.Stage{{Steps: late(f, out)}} })
		if err != nil {
			return err
		}
		stage.Steps = p.steps()
	}
	if len(stage.Steps) == 0 && stage.Record == nil && !stage.Closes {
		return nil
	}
	if err := r.enter(stage); err != nil {
		return err
	}
	for _, s := range stage.Steps {
		if r.isStale {
			if _, err := r.ReadFacts(); err != nil {
				return err
			}
		}
		if s.Done(r.facts) {
			continue
		}
		if err := r.take(s); err != nil {
			return failure.System(err)
		}
		r.markFinished(s)
	}
	return nil
}

// enter tells the journal of a stage, in one write.
func (r *run) enter(stage goal.Stage) error {
	if stage.Operation == nil && stage.Record == nil && !stage.Closes {
		return nil
	}
	err := r.record(func(j *journal.Journal) {
		if stage.Closes {
			j.Close(goal.OperationOf(r.goal))
		}
		if stage.Record != nil {
			stage.Record(j)
		}
		if stage.Operation != nil {
			op := *stage.Operation
			op.Stage = stage.Name
			op.Started = r.host.Now().UTC()
			op.Backup = cmp.Or(op.Backup, r.result.Backup)
			j.Open(op)
		}
	})
	if err != nil && goal.OperationOf(r.goal) == journal.Certs { // A full disk must not keep a renewal from being tried.
		r.Warn("the journal does not record this renewal: " + err.Error())
		return nil
	}
	return err
}

// close ends a goal's operation, if it has one.
func (r *run) close(goal string) error {
	if r.test {
		return nil
	}
	return r.record(func(j *journal.Journal) { j.Close(goal) })
}

// record changes the journal, and the copy of it among the facts.
func (r *run) record(change func(*journal.Journal)) error {
	return journal.Update(r.host, func(j *journal.Journal) {
		change(j)
		r.facts.Journal = *j
	})
}

// Replacing records a file for the undo, if the stage has one.
func (r *run) Replacing(component, path, text string) error {
	if r.stage.OnFailure != goal.Undo {
		return nil
	}
	file := journal.ChangedFile{Component: component, Path: path, Digest: journal.Digest(facts.Unstamped(text))}
	return r.record(func(j *journal.Journal) { j.AddFile(file) })
}

func (r *run) take(s step.Step) error {
	defer func() { r.isStale = true }()
	d := s.Describe()
	if d.Action == "" {
		return s.Do(r)
	}
	if err := r.guardAgain(d.Risk); err != nil {
		return err
	}
	if r.ctx.Err() != nil {
		return kubeadmwrap.Stopped(r.ctx, "before the step to "+d.Action)
	}

	r.result.Actions = append(r.result.Actions, d.Action)
	r.announce(d.Action)
	err := s.Do(r)
	hasChanged := d.Change == step.ChangesAtOnce || (d.Change == step.ChangesIfItSucceeds && err == nil)
	if hasChanged && d.Call == nil { // Of a run of kubeadm, its output says whether it changed anything.
		r.result.Changed = true
	}
	return err
}

func (r *run) markFinished(s step.Step) {
	r.result.Finished = append(r.result.Finished, s)
	if backup, isBackup := s.(step.Backup); isBackup {
		r.result.Backup = backup.Dir
	}
}
