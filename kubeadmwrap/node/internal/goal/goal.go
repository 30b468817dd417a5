// Package goal decides. From the facts of a node and the caller's wishes, each goal makes a [Plan]:
// the steps to take, or a refusal. Nothing here reads or writes anything, and nothing here knows of --test.
//
// Start at [Goal], and then read one, such as [Certs]. [Assess] says how far a node has come.
package goal

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// A Goal is a condition that a node is to be brought to.
type Goal interface {
	Name() string
	// Args returns the kubeadm call behind the goal, with the caller's arguments, or nil.
	Args() []string
	Decide(*facts.Facts, Request) Plan
}

// A Request is the call behind a goal, read once.
type Request struct {
	Args     []string
	Settings *configfile.Settings
	Config   []byte // The file that the call names.

	Kubeadm    flagmap.Version // The installed one.
	KubeadmErr error           // Why that is not known.
	Endpoint   string          // The control-plane endpoint of a call that sets none.
	WorkDir    string
	Environ    []string // That of kubeadm, as NAME=VALUE.
}

// with returns the request for another call that names the same config file.
func (r Request) with(args []string) Request {
	readFile := func(string) ([]byte, error) { return r.Config, nil }
	r.Args = args
	r.Settings, _ = configfile.ReadSettings(args, configfile.Options{ReadFile: readFile}) // Only readFile could fail.
	return r
}

func (r Request) operands() []string { return cmdline.Parse(r.Args).Operands() }

func (r Request) skipped() []string { return r.Settings.List("skip-phases") }

// skipping returns the caller's arguments with more phases to skip.
func (r Request) skipping(phases ...string) []string {
	call := cmdline.Parse(r.Args)
	call.Set("skip-phases", cmdline.JoinList(slices.Concat(r.skipped(), phases)))
	return call.Words()
}

// coversCheck reports whether a list of ignored preflight errors covers a check.
func coversCheck(ignored []string, check string) bool {
	return slices.ContainsFunc(ignored, func(given string) bool { return strings.EqualFold(given, check) || strings.EqualFold(given, "all") })
}

// ignoring returns the preflight errors that the caller ignores, and some more, as the flag's value.
func (r Request) ignoring(checks ...string) string {
	given := r.Settings.List("ignore-preflight-errors")
	if coversCheck(given, "all") { // kubeadm takes no other beside it.
		return "all"
	}
	return cmdline.JoinList(slices.Concat(given, checks))
}

// canSkip reports whether the installed kubeadm can skip a phase of the call's command.
func (r Request) canSkip(phase string) bool {
	table, err := flagmap.For(r.Kubeadm)
	if err == nil {
		_, err = table.Translate([]string{r.Args[0], "--skip-phases=" + phase}, flagmap.Options{})
	}
	return err == nil
}

// CertDir returns where the caller says that the certificates are, or "".
func (r Request) CertDir() string { return r.path("cert-dir") }

// path returns a setting that names a file as an absolute path, or "".
func (r Request) path(setting string) string { return r.absolute(r.Settings.Value(setting)) }

// absolute returns the path of a file that the caller has named, or "" for none.
func (r Request) absolute(file string) string {
	switch {
	case file == "":
		return ""
	case path.IsAbs(file):
		return path.Clean(file)
	}
	return path.Join(r.WorkDir, file)
}

// A Plan is a decision. One with no steps and no refusal says that the goal holds.
type Plan struct {
	Steps []step.Step

	// Refusal says why no step may run. If there are steps too, the guards check them first,
	// since their refusal is the more urgent.
	Refusal error
	// Patience is how long the refusal may take to pass by itself. So long the engine decides again.
	Patience time.Duration

	// GuardPatience is how long the refusal of a guard may last, where that is longer than usual.
	GuardPatience time.Duration

	// Foresee returns why the steps are sure to fail, or nil. It is asked only before a run that
	// is not made, or that would erase something first: otherwise kubeadm can speak for itself.
	Foresee func(warn func(string)) error
	// Failure is why the goal will not hold although the steps are taken.
	Failure error
	// Next, if set, decides again after the steps. The error is that of the step that failed, or nil.
	Next func(*facts.Facts, error) Plan

	GivesUpCluster bool // The caller lets a reset take the cluster with it.
	NoBackup       bool
	NeedsBackup    bool // Files return from it.

	Done, Would string // The comment after the steps, and in their place.
	Warnings    []string
	Report
}

// A Report is what a plan adds to the result. A later plan of one run replaces only what it sets.
type Report struct {
	State       State
	Differences []Difference
	Drift       []drift.Change // The edits that a plan erases, or is refused for.
	Detail      any            // Of a type that the goal names.
}

// passingTrouble is how long a cluster may not answer, as while etcd chooses a leader.
const passingTrouble = 15 * time.Second

// healthPatience is how long the cluster may take to recover from a change or an upgrade of the node before this one.
const healthPatience = 30 * time.Second

// memberStartLimit is how long the kubelet may take to start a new member of etcd, once its manifest is there.
const memberStartLimit = time.Minute

// refuse returns the plan with a refusal.
func (p Plan) refuse(err error) Plan {
	p.Refusal = err
	return p
}

// refuseAfter returns the plan with a refusal that may pass within the time.
func (p Plan) refuseAfter(patience time.Duration, err error) Plan {
	p.Refusal = err
	p.Patience = patience
	return p
}

// refuseOrWait refuses at once, unless the cluster could not be read. An API server that restarts
// gives no answer for a while, and then forbids what it will soon allow.
func (p Plan) refuseOrWait(err error) Plan {
	if errors.Is(err, kubeadmwrap.ErrClusterUnreachable) {
		return p.refuseAfter(healthPatience, err)
	}
	return p.refuse(err)
}

// holds returns the plan with the comment of a goal that has nothing to do.
func (p Plan) holds(comment string) Plan {
	p.Done = comment
	p.Would = comment
	return p
}

func (p *Plan) warn(warning string) { p.Warnings = append(p.Warnings, warning) }

// planFor begins the plan of a goal that works on a node which is in a cluster. An unknown state
// will do, since a node whose certificates have expired cannot ask its cluster.
func planFor(f *facts.Facts) Plan {
	a := Assess(f, nil)
	p := Plan{Report: Report{State: a.State}, Warnings: a.Warnings}
	switch a.State {
	case Absent:
		return p.refuse(NotInCluster())
	case Partial:
		return p.refuse(a.refusalAsPartial())
	}
	return p
}

// NotInCluster returns the failure of a goal that needs a cluster, on a node that is in none.
func NotInCluster() error {
	return failure.New(failure.NotInCluster, "this node is in no cluster", "run `kubeadm-shim ensure init` or `ensure join` first")
}

// refusedAtOnce reports whether kubeadm, if it ran at all, ended by itself before it began its work.
func refusedAtOnce(err error) bool {
	var e *kubeadmwrap.Error
	switch {
	case !errors.As(err, &e) || failure.WasStopped(err):
		return false
	case e.Result == nil:
		return e.Code == kubeadmwrap.ErrCannotRun
	}
	const firstSignalCode = 128
	return !e.Result.Changed && e.Result.ExitCode < firstSignalCode
}
