package engine

import (
	"cmp"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// A plan is one decision: some stages, and what was found on the way to them.
type plan struct {
	goal.Report
	stages   []goal.Stage
	finished []string // The goals whose operations have turned out to be over.
}

// A decision makes stages of facts.
type decision func(*facts.Facts, *goal.Report) []goal.Stage

func (p plan) steps() (all []step.Step) {
	for _, stage := range p.stages {
		all = append(all, stage.Steps...)
	}
	return all
}

func (p plan) risks() (all []step.Risk) {
	for _, s := range p.steps() {
		all = append(all, s.Describe().Risk)
	}
	return all
}

// decide returns a plan that has passed every check. While its first blocker may pass by itself, it
// looks at the node and decides again.
func (r *run) decide(stagesOf decision) (p plan, _ error) {
	waiter := newWaiter(r.ctx, r.host, r.client.Progress, "the node or its cluster")
	for {
		f, err := r.ReadFacts()
		if err != nil {
			return p, err
		}
		p = r.draft(f, stagesOf)
		isStale, err := r.takeTurnFor(p)
		if err != nil {
			return p, err
		}
		if isStale {
			continue
		}
		p.Blockers = slices.Insert(p.Blockers, p.AboveGuards, r.guardAll(p.risks(), f)...)
		if len(p.Blockers) == 0 || !waiter.pauses(failure.Patience(p.Blockers[0]), p.Blockers[0]) {
			break
		}
	}
	r.report(p.Report)

	// What was read after the context ended is not to be believed.
	if r.ctx.Err() != nil {
		return p, kubeadmwrap.Stopped(r.ctx, "looking at the node")
	}
	if len(p.Blockers) == 0 || r.test {
		p.Blockers = append(p.Blockers, r.checkCalls(p)...)
	}
	return p, failure.Join(p.Blockers)
}

// draft decides all stages that can be decided now. A test also asks the late ones what they expect to do.
func (r *run) draft(f *facts.Facts, stagesOf decision) (p plan) {
	if r.request.Failure == nil && r.stage.Operation == nil { // What this run has begun is not over by itself.
		p.finished = goal.CloseFinished(f)
	}
	p.stages = stagesOf(f, &p.Report)
	changes := false
	for i := range p.stages {
		stage := &p.stages[i]
		if stage.Late != nil && !changes {
			stage.Steps = stage.Late(f, &p.Report)
			stage.Late = nil
		} else if stage.Late != nil && r.test {
			blockers, waitingFor := p.Blockers, p.WaitingFor // Whether the stage has any shows only after the changes.
			stage.Steps = stage.Late(f, &p.Report)
			p.Blockers, p.WaitingFor = blockers, waitingFor
		}
		changes = changes || slices.ContainsFunc(stage.Steps, func(s step.Step) bool { return s.Describe().Action != "" })
	}
	return p
}

// report adds what a decision has found to the result. A later one replaces only what it sets.
func (r *run) report(found goal.Report) {
	r.result.State = cmp.Or(found.State, r.result.State)
	r.result.Backup = cmp.Or(found.Backup, r.result.Backup)
	r.result.Done = cmp.Or(found.Done, r.result.Done)
	r.result.WaitingFor = found.WaitingFor
	if found.Differences != nil {
		r.result.Differences = found.Differences
	}
	if found.Drift != nil {
		r.result.Drift = found.Drift
	}
	for _, next := range found.NextSteps {
		if next = r.masker.Text(next); !slices.Contains(r.nextSteps, next) {
			r.nextSteps = append(r.nextSteps, next)
		}
	}
	if found.Detail != nil {
		r.result.Detail = found.Detail
	}
	for _, warning := range found.Warnings {
		r.Warn(warning)
	}
}
