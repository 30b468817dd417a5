package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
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
}

type kubeadmReply struct {
	Path    string `json:"path"`
	Version string `json:"version"`
}

type errorReply struct {
	Code         kubeadmwrap.Code  `json:"code"`
	Message      string            `json:"message"`
	Hint         string            `json:"hint"`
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
	r.Stdout = r.Stdout + run.Stdout
	r.Stderr = r.Stderr + run.Stderr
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

// errFound is for a command that worked and found something wrong, which it has reported itself.
type errFound struct{ what *kubeadmwrap.Error }

func (e errFound) Error() string { return e.what.Message }

// finish prints what is left to print, and returns the exit code.
func (a *app) finish(err error) int {
	r := a.reply
	hide := mask.Masker{}.WithArgs(a.args).Text // A message may quote any word of the call.
	r.OK = err == nil
	r.Comment = hide(r.Comment)
	r.Warnings = append([]string{}, r.Warnings...)
	for i, warning := range r.Warnings {
		r.Warnings[i] = hide(warning)
	}
	if !a.json {
		printWarnings(a.stderr, r.Warnings)
	}
	if err != nil {
		failure, isFinding := asError(err), false
		r.ExitCode = failure.ExitCode()
		if found := (errFound{}); errors.As(err, &found) {
			failure = found.what
			isFinding = true
			r.ExitCode = 1
		}
		failure.Message = hide(failure.Message)
		failure.Hint = hide(failure.Hint)
		r.Comment = failure.Message
		r.Error = &errorReply{Code: failure.Code, Message: failure.Message, Hint: failure.Hint, FailedChecks: failure.FailedChecks}
		if refusal := (*flagmap.Refusal)(nil); errors.As(failure, &refusal) {
			r.Error.Problems = refusal.Problems
		}
		if !a.json && !isFinding {
			printError(a.stderr, failure)
		}
	}
	if !a.json {
		return r.ExitCode
	}
	if _, err := a.stdout.Write(encodeJSON(r, "  ")); err != nil {
		fmt.Fprintf(a.stderr, "%scannot write the result to stdout: %v\n  the outcome was: %s\n", prefix, errors.Unwrap(err), r.Comment)
		return cmp.Or(r.ExitCode, 125)
	}
	return r.ExitCode
}

// encodeJSON returns a value of this package's own making as JSON, with a last newline.
func encodeJSON(v any, indent string) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	if !bytes.ContainsFunc(b.Bytes(), isC1) {
		return b.Bytes()
	}
	var escaped []byte
	for _, r := range b.String() {
		if isC1(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// isC1 reports whether a character is one of the controls that encoding/json leaves as they are.
func isC1(r rune) bool {
	return r >= 0x7f && r < 0xa0
}
