package cli

import (
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

const schemaVersion = 1

// A reply is the result object.
type reply struct {
	Schema       int              `json:"schema"`
	OK           bool             `json:"ok"`
	Changed      bool             `json:"changed"`
	Comment      string           `json:"comment"`
	Kubeadm      *kubeadmReply    `json:"kubeadm"`
	Argv         []string         `json:"argv"`
	Translations []flagmap.Change `json:"translations"`
	ExitCode     int              `json:"exit_code"`
	Result       any              `json:"result"`
	Warnings     []string         `json:"warnings"`
	Stdout       string           `json:"stdout"`
	Stderr       string           `json:"stderr"`
	Error        *errorReply      `json:"error"`

	text string // What people get on stdout in place of the object.
}

type kubeadmReply struct {
	Path    string `json:"path"`
	Version string `json:"version"`
}

type blockerReply struct {
	Code    kubeadmwrap.Code `json:"code"`
	Message string           `json:"message"`
	Hint    string           `json:"hint"`
}

type errorReply struct {
	blockerReply
	Retryable    bool              `json:"retryable"`
	Blockers     []blockerReply    `json:"blockers"`
	Problems     []flagmap.Problem `json:"problems,omitempty"`
	FailedChecks []string          `json:"failed_checks,omitempty"`
}

func newReply() *reply {
	return &reply{Schema: schemaVersion, Argv: []string{}, Translations: []flagmap.Change{}}
}

func (r *reply) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func (r *reply) setKubeadm(k kubeadmwrap.Kubeadm) {
	if k != (kubeadmwrap.Kubeadm{}) {
		r.Kubeadm = &kubeadmReply{k.Path, k.Version.String()}
	}
}

func (r *reply) addPlan(p *kubeadmwrap.Plan, mode kubeadmwrap.Mode) {
	r.setKubeadm(p.Kubeadm)
	r.Argv = append([]string{}, p.Args...)
	r.Translations = append(r.Translations, p.Changes...)
	r.warn(p.Warnings...)
	if mode == kubeadmwrap.ModeObserve {
		if p.Changes != nil {
			r.warn("the mode is observe, so the translations are reported and not applied")
		}
		for _, problem := range p.Problems {
			r.warn("would refuse: " + problem.String())
		}
	}
}

// addRun records a run of kubeadm. Of several, argv is the last and the streams are all together.
func (r *reply) addRun(run *kubeadmwrap.Result, mode kubeadmwrap.Mode) {
	r.addPlan(run.Plan, mode)
	r.Stdout += run.Stdout
	r.Stderr += run.Stderr
}

// addOutcome records what a goal or a function of `call` did.
func (r *reply) addOutcome(o *node.Outcome) {
	r.setKubeadm(o.Kubeadm)
	for _, run := range o.Runs {
		r.addRun(run, kubeadmwrap.ModeTranslate)
	}
	r.warn(o.Warnings...)
	r.Changed = o.Changed
	r.Comment = o.Comment
}
