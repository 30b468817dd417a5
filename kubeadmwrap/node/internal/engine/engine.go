// Package engine carries a goal's plan out. It takes the locks, applies the guards, makes the backup,
// and keeps the journal and the transcript. It is the only code that knows of --test.
//
// Start at [Engine.Ensure].
package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// An Engine brings one machine to goals.
type Engine struct {
	Host   host.Host
	Client kubeadmwrap.Client
	Test   bool // Say what would change, and change nothing.
}

// A Result is what a run did, or in a test would do.
type Result struct {
	goal.Report
	Changed  bool
	Tested   bool // Nothing was done, because the engine or the call asked for a test.
	Comment  string
	Warnings []string
	Actions  []string    // Those that were begun.
	Finished []step.Step // The steps that came to their end.
	Backup   string      // The directory of the backup, if there is one.

	Kubeadm kubeadmwrap.Kubeadm
	Runs    []*kubeadmwrap.Result

	// Of the node as it was last seen.
	Role       facts.Role
	Endpoint   string
	CACertHash string
}

// A run is one call of Ensure.
type run struct {
	ctx        context.Context
	host       host.Host
	client     kubeadmwrap.Client
	test       bool
	goal       goal.Goal
	request    goal.Request
	facts      *facts.Facts // The newest.
	masker     mask.Masker
	transcript transcript
	turn       turn
	result     Result
}

// Ensure brings the machine to a goal. With an error, the result holds what was done until then.
func (e Engine) Ensure(ctx context.Context, g goal.Goal) (Result, error) {
	r := &run{ctx: ctx, host: e.Host, client: e.Client, test: e.Test, goal: g}
	r.result = Result{Report: goal.Report{State: goal.Unknown}, Role: facts.NoRole}
	r.masker = mask.Masker{}.WithArgs(g.Args())
	err := failure.Masked(r.masker, r.ensure())
	r.result.Tested = r.test
	r.transcript.end(r.result.Comment, err)
	return r.result, err
}

func (r *run) ensure() error {
	if !r.host.IsRoot() {
		return failure.Usage("this needs root", "run it with sudo")
	}
	if err := r.readRequest(); err != nil {
		return err
	}
	unlock, err := r.lock()
	if err != nil {
		return err
	}
	defer unlock()
	defer r.closeFacts()
	defer r.endTurn()

	decide := func(f *facts.Facts) goal.Plan { return r.goal.Decide(f, r.request) }
	for {
		plan, err := r.decide(decide)
		if err != nil {
			return err
		}
		if r.test {
			r.describe(plan)
			return plan.Failure
		}
		stepErr := r.carryOut(plan)
		if plan.Next == nil {
			return r.finish(plan, stepErr)
		}
		decide = func(f *facts.Facts) goal.Plan { return plan.Next(f, stepErr) }
	}
}

// decide returns a plan that has passed every check. While its refusal may pass by itself, it
// looks at the node and decides again.
func (r *run) decide(decide func(*facts.Facts) goal.Plan) (goal.Plan, error) {
	var plan goal.Plan
	waiter := newWaiter(r.ctx, r.host, r.client.Progress, "the node or its cluster")
	for {
		f, err := r.ReadFacts()
		if err != nil {
			return plan, err
		}
		plan = decide(f)
		if !r.test && r.turn.release == nil && needsTurn(plan) {
			isStale, err := r.takeTurn(plan)
			if err != nil {
				return plan, err
			}
			if isStale {
				continue
			}
		}
		plan = guarded(plan, f)
		if plan.Refusal == nil || !waiter.pauses(plan.Patience, plan.Refusal) {
			break
		}
	}
	r.report(plan)

	// What was read after the context ended is not to be believed, but a step's own failure is.
	if r.ctx.Err() != nil && r.result.Actions == nil {
		return plan, kubeadmwrap.Stopped(r.ctx, "looking at the node")
	}
	if plan.Refusal != nil {
		return plan, plan.Refusal
	}
	plan = r.withBackup(plan)
	return plan, r.checkCalls(plan)
}

func (r *run) report(plan goal.Plan) {
	r.result.State = cmp.Or(plan.State, r.result.State)
	if plan.Differences != nil {
		r.result.Differences = plan.Differences
	}
	if plan.Drift != nil {
		r.result.Drift = plan.Drift
	}
	if plan.Detail != nil {
		r.result.Detail = plan.Detail
	}
	for _, warning := range plan.Warnings {
		r.Warn(warning)
	}
}

// describe fills in the result as if the plan had been carried out.
func (r *run) describe(plan goal.Plan) {
	for _, s := range plan.Steps {
		if action := s.Describe().Action; action != "" {
			r.result.Actions = append(r.result.Actions, action)
			r.result.Changed = true
		}
		r.markFinished(s)
	}
	r.result.Comment = plan.Would
}

// carryOut takes the steps in order, up to the first that fails.
func (r *run) carryOut(plan goal.Plan) error {
	for i, s := range plan.Steps {
		if i > 0 {
			if _, err := r.ReadFacts(); err != nil {
				return err
			}
		}
		if s.Done(r.facts) {
			continue
		}
		if err := r.take(s, plan); err != nil {
			return failure.System(err)
		}
		r.markFinished(s)
	}
	return nil
}

func (r *run) markFinished(s step.Step) {
	r.result.Finished = append(r.result.Finished, s)
	switch s := s.(type) {
	case step.Backup:
		r.result.Backup = s.Dir
	case step.KeepOldData: // An earlier run may have begun that backup.
		r.result.Backup = s.Backup
	}
}

func (r *run) take(s step.Step, plan goal.Plan) error {
	d := s.Describe()
	if d.Action == "" {
		return s.Do(r)
	}
	if err := r.checkAgain(d.Risk, plan); err != nil {
		return err
	}
	if r.ctx.Err() != nil {
		return kubeadmwrap.Stopped(r.ctx, "before the step to "+d.Action)
	}

	r.result.Actions = append(r.result.Actions, d.Action)
	r.announce(d.Action)
	r.recordSteps(r.result.Actions)
	err := s.Do(r)
	if d.Call == nil { // Of a run of kubeadm, its output says whether it changed anything.
		r.result.Changed = r.result.Changed || d.Change == step.ChangesAtOnce || (d.Change == step.ChangesIfItSucceeds && err == nil)
	}
	return err
}

// recordSteps is for people and for a later run to read. No step depends on it, so a full disk
// does not keep a renewal from being tried.
func (r *run) recordSteps(steps []string) {
	if err := journal.Update(r.host, func(j *journal.Journal) { j.Steps = steps }); err != nil {
		r.Warn("the journal does not record this run's steps: " + err.Error())
	}
}

func (r *run) finish(plan goal.Plan, stepErr error) error {
	if stepErr != nil {
		return stepErr
	}
	r.result.Comment = plan.Done
	if plan.Failure != nil {
		return plan.Failure
	}
	return r.tidyJournal()
}

// tidyJournal drops, after a run that ended well, its steps and the record of a reset that did no harm.
func (r *run) tidyJournal() error {
	j, err := journal.Read(r.host)
	if err != nil {
		return failure.System(err)
	}
	stepsAreOver := j.Steps != nil && r.result.Actions != nil
	resetIsVoid := j.Reset != nil && !r.facts.ResetUnderWay()
	if !stepsAreOver && !resetIsVoid {
		return nil
	}
	j.Steps = nil
	if resetIsVoid {
		j.Reset = nil
	}
	return journal.Write(r.host, j)
}

// The methods below make a run a step.Env.

func (r *run) Context() context.Context { return r.ctx }
func (r *run) Host() host.Host          { return r.host }
func (r *run) Facts() *facts.Facts      { return r.facts }
func (r *run) Backup() string           { return r.result.Backup }

func (r *run) Warn(warning string) {
	warning = r.masker.Text(warning)
	if !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
}

func (r *run) ReadFacts() (*facts.Facts, error) {
	f, err := facts.Observe(r.ctx, r.host, r.client, r.request.CertDir())
	if err != nil {
		return nil, failure.System(err)
	}
	if r.facts != nil {
		r.facts.Close()
	}
	r.facts = f
	return f, nil
}

func (r *run) closeFacts() {
	if f := r.facts; f != nil {
		r.result.Role = f.Role()
		r.result.Endpoint = f.Endpoint()
		r.result.CACertHash = strings.Join(f.CAHashes(), ",")
		f.Close()
	}
}
