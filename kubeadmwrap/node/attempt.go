package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const (
	runDir          = "/run/kubeadm-shim"
	lockFile        = runDir + "/lock"
	lockLimit       = 30 * time.Minute
	transcriptDir   = stateDir + "/transcripts"
	transcriptsKept = 20
)

// An attempt is one call of an Ensure method or of JoinInfo, which holds the node's lock.
type attempt struct {
	*Outcome
	*machine
	ctx          context.Context
	goal         string
	test         bool
	resetPartial bool
	client       kubeadmwrap.Client
	transcript   *os.File
	certs        []Certificate // As dueCertificates last read them.
}

// attempt takes the lock, reads the node, and calls work.
func (n *Node) attempt(ctx context.Context, goal string, args []string, work func(*attempt, *request) error) (*Outcome, error) {
	a := &attempt{ctx: ctx, goal: goal, test: n.Test, resetPartial: n.ResetPartial, client: n.Client}
	a.Outcome = &Outcome{Role: RoleNone, State: StateUnknown, Actions: []string{}, Differences: []Difference{}}
	if os.Geteuid() != 0 {
		return a.Outcome, fail(kubeadmwrap.ErrUsage, "this needs root", "run it with sudo")
	}
	req, err := a.request(args)
	if err != nil {
		return a.Outcome, err
	}
	unlock, err := a.lock()
	if err != nil {
		return a.Outcome, err
	}
	defer unlock()

	if err = a.look(); err == nil {
		err = work(a, req)
	}
	if a.transcript != nil {
		fmt.Fprintln(a.transcript, "outcome:", cmp.Or(errorText(err), a.Comment))
		_ = a.transcript.Close()
	}
	return a.Outcome, err
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// look reads the node's files again.
func (a *attempt) look() error {
	m, err := readMachine()
	if err == nil {
		a.machine, a.Role, a.Endpoint, a.CACertHash = m, m.role(), m.endpoint(), strings.Join(m.caHashes(), ",")
	}
	return err
}

func (a *attempt) lock() (unlock func(), err error) {
	if a.test && !exists(lockFile) { // Nothing has run since the boot, and a test leaves no trace.
		return func() {}, nil
	}
	if err := private.MakeDir(runDir); err != nil {
		return nil, systemError(err)
	}
	f, err := os.OpenFile(lockFile, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, systemError(err)
	}
	err = wait(a.ctx, a.client.Progress, "the lock "+lockFile, lockLimit, func() error {
		if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
			return errors.New("another run, or its kubeadm, has it")
		}
		return nil
	})
	if err != nil {
		_ = f.Close()
		if errors.Is(err, ErrUnhealthy) {
			return nil, fail(ErrBusy, err.Error(), "see what holds it: fuser -v "+lockFile)
		}
		return nil, err
	}
	a.client.Lock = f
	return func() {
		_ = unix.Flock(int(f.Fd()), unix.LOCK_UN) // A daemon that kubeadm started may share the descriptor.
		_ = f.Close()
	}, nil
}

// do records an action, and reports whether it is to be carried out.
func (a *attempt) do(action string) bool {
	a.Actions = append(a.Actions, action)
	if a.test {
		a.Changed = true
		return false
	}
	if a.transcript == nil {
		a.openTranscript()
	}
	if a.client.Progress != nil {
		fmt.Fprintln(a.client.Progress, "[kubeadm-shim]", action)
	}
	return true
}

func (a *attempt) openTranscript() {
	name := filepath.Join(transcriptDir, time.Now().UTC().Format("20060102T150405.000Z")+"-"+a.goal+".log")
	err := private.MakeDir(transcriptDir)
	if err == nil {
		a.transcript, err = private.Append(name)
	}
	if err != nil {
		a.warn("no transcript is kept: " + err.Error())
		return
	}
	keepNewest(transcriptDir, transcriptsKept)
	if a.client.Progress == nil {
		a.client.Progress = a.transcript
	} else {
		a.client.Progress = io.MultiWriter(a.transcript, a.client.Progress)
	}
}

// keepNewest removes all but the last entries of a folder whose names start with their time.
func keepNewest(dir string, n int) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[:max(0, len(entries)-n)] {
		_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
	}
}

func (a *attempt) warn(warning string) {
	if !slices.Contains(a.Warnings, warning) {
		a.Warnings = append(a.Warnings, warning)
	}
}

// plan translates a call without running it, so that a refusal comes before anything is recorded.
func (a *attempt) plan(args []string) error {
	quiet := a.client
	quiet.OnPlan = nil
	plan, err := quiet.Plan(a.ctx, args...)
	if a.Kubeadm = plan.Kubeadm; a.test || err != nil {
		a.Runs = append(a.Runs, &kubeadmwrap.Result{Plan: plan})
	}
	if err != nil && a.client.OnPlan != nil && plan.Problems != nil {
		a.client.OnPlan(plan)
	}
	return err
}

// run runs kubeadm as part of an action, and returns its typed result.
func (a *attempt) run(args ...string) (any, error) {
	client := a.client
	if a.transcript != nil {
		client.OnPlan = func(p *kubeadmwrap.Plan) {
			if fmt.Fprintln(a.transcript, "$ kubeadm", strings.Join(p.Args, " ")); a.client.OnPlan != nil {
				a.client.OnPlan(p)
			}
		}
	}
	result, value, err := client.RunParsed(a.ctx, args...)
	result.Output = ""
	a.Kubeadm, a.Runs, a.Changed = result.Kubeadm, append(a.Runs, result), a.Changed || result.Changed
	return value, err
}

// refusedAtOnce reports whether the last run, which failed, ended by itself before it began its work.
func (a *attempt) refusedAtOnce() bool {
	last := a.Runs[len(a.Runs)-1]
	return !last.Changed && last.ExitCode < 128 && a.ctx.Err() == nil
}

// say sets the comment: what was done, or under Test what would be.
func (a *attempt) say(done, would string) {
	if a.Comment = done; a.test {
		a.Comment = would
	}
}

func (a *attempt) wait(what string, limit time.Duration, check func() error) error {
	return wait(a.ctx, a.client.Progress, what, limit, check)
}

// requireComplete refuses a node that is in no cluster, or only half in one.
func (a *attempt) requireComplete() error {
	v := a.judge(a.ctx, nil)
	switch a.State = v.state; v.state {
	case StateAbsent:
		return fail(ErrNotInCluster, "this node is in no cluster", "run `kubeadm-shim ensure init` or `ensure join` first")
	case StatePartial:
		return fail(ErrPartial, "this "+string(a.Role)+" node is partial: "+v.why(), "run its `ensure init` or `ensure join` again")
	}
	return nil
}
