package engine

import (
	"regexp"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// clientFor returns the client that makes a call.
func (r *run) clientFor(call step.Call) kubeadmwrap.Client {
	client := r.client
	if call.Config != nil {
		client.ReadConfig = func(string) ([]byte, error) { return call.Config, nil }
	}
	return client
}

// checkCalls translates every call of a plan, so that a refusal comes before the first step.
// Where no real run will show that a call cannot work, or will show it too late, it is rehearsed.
func (r *run) checkCalls(plan goal.Plan) error {
	var calls []step.Call
	var translations []*kubeadmwrap.Plan
	for _, s := range plan.Steps {
		call := s.Describe().Call
		if call == nil {
			continue
		}
		translation, err := r.translate(*call)
		if err != nil {
			return err
		}
		calls = append(calls, *call)
		translations = append(translations, translation)
		r.test = r.test || translation.DryRun
	}
	if !r.test && erasureOf(plan) == step.ErasesNothing {
		return nil
	}

	for i, call := range calls {
		if err := r.checkFlags(translations[i]); err != nil {
			return err
		}
		if r.test {
			r.result.Runs = append(r.result.Runs, &kubeadmwrap.Result{Plan: translations[i]})
		}
		if err := r.rehearse(call); err != nil {
			return err
		}
	}
	if plan.Foresee == nil {
		return nil
	}
	return plan.Foresee(r.Warn)
}

func (r *run) translate(call step.Call) (*kubeadmwrap.Plan, error) {
	client := r.clientFor(call)
	client.OnPlan = nil
	translation, err := client.Plan(r.ctx, call.Args...)
	if err == nil {
		return translation, nil
	}
	r.result.Runs = append(r.result.Runs, &kubeadmwrap.Result{Plan: translation})
	if r.client.OnPlan != nil && translation.Problems != nil {
		r.client.OnPlan(translation)
	}
	return nil, err
}

// Kubeadm makes the call of a step.
func (r *run) Kubeadm(call step.Call) (any, error) {
	client := r.clientFor(call)
	client.OnPlan = func(p *kubeadmwrap.Plan) {
		r.transcript.println("$ kubeadm", strings.Join(p.Args, " "))
		if r.client.OnPlan != nil {
			r.client.OnPlan(p)
		}
	}
	result, value, err := client.RunParsed(r.ctx, call.Args...)
	result.Output = "" // It has the secrets.
	r.result.Runs = append(r.result.Runs, result)
	r.result.Changed = r.result.Changed || result.Changed
	r.passOnWarnings(preflightWarning, result.Stderr)
	r.passOnWarnings(logWarning, result.Stderr)
	return value, err
}

// The two kinds of line in which kubeadm warns.
const (
	logWarning       = `(?m)^W\d{4} [^\]\n]*\] (.+)$`
	preflightWarning = `(?m)^\s*(\[WARNING .+)$`
)

func (r *run) passOnWarnings(pattern, stderr string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(stderr, -1) {
		r.Warn("kubeadm: " + match[1])
	}
}
