// Package proc runs a program so that it can be stopped and leaves no process behind. Start at [Run].
package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 10 * time.Second
	// linger is how long a child of the program may keep its output open after it has ended.
	linger = time.Second
)

// A Command is a program to run, in a process group of its own.
type Command struct {
	Path           string
	Args, Env      []string
	Stdin          io.Reader // nil for none.
	Stdout, Stderr io.Writer
	Files          []*os.File // Passed on from descriptor 3.

	// Outlive lets the program run on if this process is killed. Its output then goes through
	// files, since a write to a pipe with no reader would end it.
	Outlive bool
}

// A Signaler is a cause of cancellation that names the signal to send in place of SIGTERM.
type Signaler interface{ Signal() os.Signal }

// Run runs the program and returns its exit code, or 128 plus the signal that ended it.
// The error is for a program that could not be started.
func Run(ctx context.Context, c Command) (int, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env = c.Env
	cmd.ExtraFiles = c.Files
	cmd.SysProcAttr = attributes(true, !c.Outlive)

	exited := make(chan struct{})
	var streams streams
	defer streams.close()
	cmd.Stdout = streams.output(c.Stdout, c.Outlive, exited)
	cmd.Stderr = streams.output(c.Stderr, c.Outlive, exited)
	if c.Stdin != nil {
		cmd.Stdin = streams.input(c.Stdin)
	}
	err := streams.err
	if err == nil {
		err = start(cmd, exited)
	}
	streams.closeChildEnds()
	if err != nil {
		close(exited)
		return 0, err
	}

	drained := make(chan struct{})
	go func() {
		<-exited
		streams.copying.Wait()
		close(drained)
	}()
	group := -cmd.Process.Pid
	select {
	case <-exited:
		waitFor(drained, linger)
	case <-ctx.Done():
		signal := syscall.SIGTERM
		if cause := Signaler(nil); errors.As(context.Cause(ctx), &cause) {
			signal, _ = cause.Signal().(syscall.Signal)
		}
		_ = syscall.Kill(group, signal)
		waitFor(drained, grace) // A wrapper may end at once while kubeadm behind it is still cleaning up.
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
	<-exited
	waitFor(drained, linger)
	return exitCode(cmd.ProcessState), nil
}

// start starts the program, and closes exited when it has ended.
func start(cmd *exec.Cmd, exited chan<- struct{}) error {
	started := make(chan error)
	go func() {
		// The signal for a parent's death comes when the thread that forked ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(exited)
		}
	}()
	return <-started
}

func waitFor(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// streams connects a program to readers and writers that need not be files.
type streams struct {
	childEnds, ownEnds []*os.File
	copying            sync.WaitGroup
	err                error
}

// input always uses a pipe: outside the foreground process group, reading a terminal would stop the program.
func (s *streams) input(from io.Reader) *os.File {
	r, w, err := os.Pipe()
	s.err = errors.Join(s.err, err)
	if err != nil {
		return nil
	}
	s.childEnds = append(s.childEnds, r)
	s.ownEnds = append(s.ownEnds, w)
	go func() {
		_, _ = io.Copy(w, from)
		_ = w.Close()
	}()
	return r
}

func (s *streams) output(to io.Writer, throughFile bool, exited <-chan struct{}) *os.File {
	if throughFile {
		f, err := AnonymousFile()
		s.err = errors.Join(s.err, err)
		if err == nil {
			s.ownEnds = append(s.ownEnds, f)
			s.copying.Go(func() { follow(f, to, exited) })
		}
		return f
	}
	r, w, err := os.Pipe()
	s.err = errors.Join(s.err, err)
	if err == nil {
		s.childEnds = append(s.childEnds, w)
		s.ownEnds = append(s.ownEnds, r)
		s.copying.Go(func() { _, _ = io.Copy(to, r) })
	}
	return w
}

// follow copies a growing file until its writer has exited.
func follow(f *os.File, to io.Writer, exited <-chan struct{}) {
	for offset, last := int64(0), false; !last; {
		select {
		case <-exited:
			last = true
		case <-time.After(100 * time.Millisecond):
		}
		n, _ := io.Copy(to, io.NewSectionReader(f, offset, 1<<62))
		offset += n
	}
}

func (s *streams) closeChildEnds() {
	for _, f := range s.childEnds {
		_ = f.Close()
	}
}

func (s *streams) close() {
	for _, f := range s.ownEnds {
		_ = f.Close()
	}
	s.copying.Wait()
}
