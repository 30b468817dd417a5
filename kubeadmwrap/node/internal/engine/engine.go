// Package engine takes a goal's stages. It alone takes the locks, applies the guards, keeps the journal and
// the transcript, undoes a change, and knows of --test.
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
	Actions  []string    // Those that were begun.
	Finished []step.Step // The steps that came to their end.

	OtherServers []string // The control planes for which a restore is refused.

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
	isStale    bool         // A step has been taken since they were read.
	masker     mask.Masker
	transcript transcript
	turn       turn
	stage      goal.Stage // The one that is being taken.
	atEnd      []step.Step
	nextSteps  []string // They follow on the stages, so the result has them only once those are taken.
	result     Result
}

// Ensure brings the machine to a goal. With an error, the result holds what was done until then.
func (e Engine) Ensure(ctx context.Context, g goal.Goal) (Result, error) {
	r := &run{ctx: ctx, host: e.Host, client: e.Client, test: e.Test, goal: g}
	r.result = Unseen()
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
	if err := r.goal.Check(r.request); err != nil {
		return err
	}
	unlock, err := r.lock()
	if err != nil {
		return err
	}
	defer unlock()
	defer r.closeFacts()
	defer r.endTurn()

	err = r.reach()
	for _, s := range r.atEnd {
		err = cmp.Or(err, failure.System(s.Do(r)))
	}
	if r.result.Actions != nil && !r.test {
		if f, err := r.ReadFacts(); err == nil { // Otherwise the state stays as it was last seen.
			r.result.State = goal.Assess(f, nil).State
		}
	}
	if err != nil || r.test || r.result.State != goal.Complete {
		return err
	}
	return step.KeepWorkingFiles{}.Do(r)
}

// maxTries is how often a goal is decided anew in one run, after failures that pass by themselves.
const maxTries = 5

// maxRounds is more than any goal has that goes on after its stages.
const maxRounds = 12

// reach takes the goal's stages, and after a failure does what the stage's policy says.
func (r *run) reach() error {
	if step.HasTrialLeft(r.host) && !r.test {
		if err := (step.DiscardTrial{}).Do(r); err != nil {
			return failure.System(err)
		}
	}
	if isUndone, err := r.undoInterrupted(); err != nil || (isUndone && r.test) {
		return err
	}
	for try := 1; ; try++ {
		p, err := r.decide(r.stagesOfGoal)
		if err != nil {
			return err
		}
		cause := r.carryOut(p)
		if cause == nil && p.GoesOn && !r.test {
			if try < maxRounds {
				continue
			}
			return failure.New(failure.UnknownState, "each step has succeeded, and the goal still does not hold", "see whether something else changes the same things, and run this again")
		}
		if cause == nil {
			r.result.NextSteps = r.nextSteps
			return cmp.Or(r.close(goal.OperationOf(r.goal)), p.Failure)
		}
		f, err := r.ReadFacts()
		switch stage := r.stage; {
		case err != nil || failure.WasStopped(cause): // The next run finishes or undoes it.
			return cause
		case stage.OnFailure == goal.Undo && f.Journal.Find(goal.OperationOf(r.goal)) != nil:
			return r.rollBack(cause)
		case try < maxTries && stage.IsPassing != nil && stage.IsPassing(f, cause):
		case stage.OnFailure == goal.GiveUp && goal.FailedAtWork(cause):
			r.request.Failure = cause
		default:
			return cause
		}
	}
}

// stagesOfGoal refuses the goal while another's operation is in its way.
func (r *run) stagesOfGoal(f *facts.Facts, out *goal.Report) []goal.Stage {
	if refusal := goal.CheckOperation(r.goal, f); refusal != nil {
		out.State = goal.Assess(f, nil).State
		out.Blockers = []error{refusal}
		return nil
	}
	return r.goal.Stages(f, r.request, out)
}

// The methods below make a run a step.Env.

func (r *run) Context() context.Context { return r.ctx }
func (r *run) Host() host.Host          { return r.host }
func (r *run) Facts() *facts.Facts      { return r.facts }
func (r *run) AtEnd(s step.Step)        { r.atEnd = append(r.atEnd, s) }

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
	r.isStale = false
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

// Unseen is the result of a run that has not looked at the node.
func Unseen() Result { return Result{Report: goal.Report{State: goal.Unknown}, Role: facts.NoRole} }
