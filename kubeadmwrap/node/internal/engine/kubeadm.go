package engine

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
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
func (r *run) checkCalls(p plan) (refusals []error) {
	erases := slices.ContainsFunc(p.risks(), func(risk step.Risk) bool { return risk.Erases != step.ErasesNothing })
	for _, s := range p.steps() {
		call := s.Describe().Call
		if call == nil {
			continue
		}
		translation, err := r.translate(*call)
		if err != nil {
			return append(refusals, err)
		}
		r.test = r.test || translation.DryRun
		if !r.test && !erases {
			continue
		}
		if err := r.checkFlags(translation); err != nil {
			return append(refusals, err)
		}
		if r.test {
			r.result.Runs = append(r.result.Runs, &kubeadmwrap.Result{Plan: translation})
		}
		refusals = append(refusals, r.rehearse(*call))
		if call.Foresee != nil {
			refusals = append(refusals, call.Foresee(r.Warn))
		}
		refusals = withoutNil(refusals)
	}
	return refusals
}

func withoutNil(refusals []error) []error {
	return slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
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
	if call.Meanwhile != nil {
		client.Progress = watchedWriter{cmp.Or(client.Progress, io.Discard), call.Meanwhile}
	}
	result, value, err := client.RunParsed(r.ctx, call.Args...)
	result.Output = "" // It has the secrets.
	r.result.Runs = append(r.result.Runs, result)
	r.result.Changed = r.result.Changed || result.Changed
	r.passOnWarnings(preflightWarning, result.Stderr)
	r.passOnWarnings(logWarning, result.Stderr)
	return value, err
}

type watchedWriter struct {
	io.Writer
	after func()
}

func (w watchedWriter) Write(p []byte) (int, error) {
	defer w.after()
	return w.Writer.Write(p)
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
