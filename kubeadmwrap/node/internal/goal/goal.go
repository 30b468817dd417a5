// Package goal decides. From the facts of a node and the caller's wishes, each goal makes a list of [Stage]s
// and a [Report]. Nothing here changes the node, and nothing here knows of --test.
//
// Start at [Goal], and then read one, such as [Certs.Stages]. [Assess] says how far a node has come.
package goal

import (
	"errors"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"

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
	// Check refuses a malformed call.
	Check(Request) error
	// Stages returns the way from the node as it is to the goal, and reports what it finds. If no stage has a step, the goal holds.
	Stages(f *facts.Facts, r Request, out *Report) []Stage
}

// A Stage is a part of a goal's work. The journal knows it by its name.
type Stage struct {
	Name  string
	Steps []step.Step
	// Late stands in for Steps where those depend on what the earlier stages make. It is called when they have ended.
	Late func(*facts.Facts, *Report) []step.Step

	// Operation is open from this stage on, until a stage closes it or the goal holds.
	Operation *journal.Operation
	Closes    bool
	// Record changes the journal as the stage begins.
	Record func(*journal.Journal)

	OnFailure Policy
	// IsPassing reports whether a failure is one after which the engine should decide anew.
	IsPassing func(*facts.Facts, error) bool
}

// A Policy says what the engine does when a stage fails.
type Policy int

// The policies.
const (
	GoForward Policy = iota // The next run takes the operation up.
	Undo                    // The files that the stage has replaced are put back.
	GiveUp                  // If it has FailedAtWork, the goal decides anew, with Request.Failure set.
)

// FailedAtWork reports whether a step began its work and could not finish it.
func FailedAtWork(err error) bool {
	return errors.Is(err, failure.Unhealthy) || (errors.Is(err, kubeadmwrap.ErrKubeadmFailed) && !failure.CameBeforeWork(err))
}

// when returns the steps if the condition holds, and otherwise none.
func when(condition bool, steps ...step.Step) []step.Step {
	if !condition {
		return nil
	}
	return steps
}

// A Report is all that a decision finds, apart from the stages.
type Report struct {
	// Blockers say why no step may run. The refusals of the guards go after the first AboveGuards of them.
	Blockers    []error
	AboveGuards int
	// Failure is why the goal will not hold although the steps are taken.
	Failure  error
	Warnings []string
	// GoesOn says that the stages only clear the way, and that the goal is decided anew after them.
	GoesOn bool

	Done, Would string // The comment after the steps, and in their place.
	State       State
	Differences []Difference
	Drift       []drift.Change // The edits that the steps erase, or are refused for.
	NextSteps   []string       // What is left for the operator to do.
	WaitingFor  []string       // The nodes that have to do their part first.
	Backup      string         // The directory of the backup, if there is one.
	Detail      any            // Of a type that the goal names.
}

// refuse adds each error that is not nil to the blockers, and reports whether there was one.
func (out *Report) refuse(errs ...error) (isRefused bool) {
	for _, err := range errs {
		if err != nil {
			out.Blockers = append(out.Blockers, err)
			isRefused = true
		}
	}
	return isRefused
}

// waitFor refuses to go on until other nodes have run a command.
func (out *Report) waitFor(nodes []string, why, command string) {
	out.WaitingFor = nodes
	out.refuse(failure.New(failure.Waiting, why+", and this node waits for "+strings.Join(nodes, ", "), "run "+command+" there, and then here again"))
}

// round returns stages after which the goal is decided anew. A test shows only those.
func (out *Report) round(would string, stages ...Stage) []Stage {
	out.GoesOn = true
	out.comment("", would)
	return stages
}

// outrankGuards says that the blockers so far matter more than any refusal of a guard.
func (out *Report) outrankGuards() { out.AboveGuards = len(out.Blockers) }

func (out *Report) warn(warning string) { out.Warnings = append(out.Warnings, warning) }

// holds sets the comment of a goal that has nothing to do.
func (out *Report) holds(comment string) { out.comment(comment, comment) }

func (out *Report) comment(done, would string) {
	out.Done = done
	out.Would = would
}

// passingTrouble is how long a cluster may not answer, as while etcd chooses a leader.
const passingTrouble = 15 * time.Second

// healthPatience is how long the cluster may take to recover from a change or an upgrade of the node before this one.
const healthPatience = 30 * time.Second

// memberStartLimit is how long the kubelet may take to start a new member of etcd, once its manifest is there.
const memberStartLimit = time.Minute

// waitingIfUnreachable has the engine wait if the cluster could not be read. An API server that restarts
// gives no answer for a while, and then forbids what it will soon allow.
func waitingIfUnreachable(err error) error {
	if errors.Is(err, kubeadmwrap.ErrClusterUnreachable) {
		return failure.Passing(healthPatience, err)
	}
	return err
}

// checkIsInCluster reports the node's state, and refuses one that is in no cluster. An unknown state
// will do, since a node whose certificates have expired cannot ask its cluster.
func checkIsInCluster(f *facts.Facts, out *Report) error {
	a := Assess(f, nil)
	out.State = a.State
	out.Warnings = append(out.Warnings, a.Warnings...)
	switch a.State {
	case Absent:
		return NotInCluster()
	case Partial:
		return a.refusalAsPartial()
	}
	return nil
}

// NotInCluster returns the failure of a goal that needs a cluster, on a node that is in none.
func NotInCluster() error {
	return failure.New(failure.NotInCluster, "this node is in no cluster", "run `kubeadm-shim ensure init` or `ensure join` first")
}
