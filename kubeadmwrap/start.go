package kubeadmwrap

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/configcopy"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/proc"
)

// Exec replaces this process by kubeadm, as a drop-in does. It detects the version only if the
// translation depends on it.
//
// It returns, with the exit code for this process, only if there is nothing to run, if the shim
// does the work itself, or if it has to stay to remove a config file afterwards.
func (c *Client) Exec(ctx context.Context, args ...string) (int, error) {
	p, err := c.plan(ctx, args, planOptions{lazy: true})
	switch {
	case err != nil || p.NoOp:
		return 0, err
	case p.emulate != "":
		return 0, maskError(p.masker, viewConfig(ctx, p.args, os.Stdout))
	case c.Runner != nil:
		return c.Runner(ctx, Command{Args: p.args, Config: p.config, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	}

	args = p.args
	if p.config != nil {
		file, err := p.copyConfig()
		if err != nil {
			return 0, err
		}
		defer file.Close()
		if file.Path != "" {
			code, err := proc.Foreground(p.program.Path, withConfig(args, file.Path), c.environ(p))
			if err != nil {
				return 0, cannotRun(err)
			}
			return code, nil
		}
		_, _ = unix.FcntlInt(file.File.Fd(), unix.F_SETFD, 0)
		args = withConfig(args, configcopy.DescriptorPath(int(file.File.Fd())))
	}
	err = syscall.Exec(p.program.Path, append([]string{p.program.Path}, args...), c.environ(p))
	return 0, cannotRun(&os.PathError{Op: "exec", Path: p.program.Path, Err: err})
}

// environ returns kubeadm's environment. Of two variables with one name, exec.Cmd keeps the last.
func (c *Client) environ(p *Plan) []string {
	if c.Env == nil {
		return p.program.Environ()
	}
	return (&exec.Cmd{Env: append(p.program.Environ(), c.Env...)}).Environ()
}

// copyConfig makes the plan's config file: in memory, unless a chroot would hide it or a wrapper
// might close its descriptor.
func (p *Plan) copyConfig() (*configcopy.Copy, error) {
	root := rootOf(p.args)
	if root == "" && !p.program.IsWrapper() {
		if file, err := configcopy.InMemory(p.config); err == nil {
			return file, nil
		}
	}
	file, err := configcopy.OnDisk(p.config, root)
	if err != nil {
		return nil, &Error{Code: ErrSystem, Message: err.Error(), Hint: "make /run or /tmp writable, or fix the file with `kubeadm-shim convert`", Err: err}
	}
	return file, nil
}

// start runs kubeadm as a child, and waits for it.
func (c *Client) start(ctx context.Context, p *Plan, cmd Command) (int, error) {
	if c.Runner != nil {
		return c.Runner(ctx, cmd)
	}
	stdout, stderr := &guardedWriter{to: cmd.Stdout}, &guardedWriter{to: cmd.Stderr}
	child := proc.Command{
		Path: p.program.Path, Args: cmd.Args, Env: c.environ(p),
		Stdin: cmd.Stdin, Stdout: stdout, Stderr: stderr, Outlive: c.Lock != nil,
	}
	inherited := inheritedFiles{args: cmd.Args}
	defer inherited.close()

	if cmd.Config != nil {
		file, err := p.copyConfig()
		if err != nil {
			return 0, err
		}
		defer file.Close()
		path := file.Path
		if path == "" {
			path = inherited.add(file.File)
		} else if child.Outlive {
			inherited.add(file.File) // Its lock keeps it from being swept while kubeadm runs.
		}
		child.Args = withConfig(cmd.Args, path)
		p.Args = p.masker.Args(child.Args)
	}
	if c.Lock != nil {
		inherited.add(c.Lock)
	}
	child.Files = inherited.files
	code, err := proc.Run(ctx, child)
	stdout.caught.Resume()
	stderr.caught.Resume()
	switch {
	case err != nil && ctx.Err() != nil:
		return 0, Stopped(ctx, "before kubeadm started")
	case err != nil:
		return 0, cannotRun(err)
	}
	return code, nil
}

// inheritedFiles are those that kubeadm gets from descriptor 3 on.
type inheritedFiles struct {
	args       []string // They may name descriptors of the caller's, as in --config /dev/fd/3.
	files      []*os.File
	duplicates []*os.File
}

// add puts a file at the first descriptor that the arguments do not name, and returns its path.
// A descriptor that they do name is passed on as the caller has it.
func (in *inheritedFiles) add(f *os.File) (path string) {
	for {
		fd := 3 + len(in.files)
		path = configcopy.DescriptorPath(fd)
		isNamed := func(arg string) bool { return strings.HasSuffix(arg, strings.TrimPrefix(path, "/dev")) }
		if !slices.ContainsFunc(in.args, isNamed) {
			in.files = append(in.files, f)
			return path
		}
		var callers *os.File
		if duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			callers = os.NewFile(uintptr(duplicate), path)
			in.duplicates = append(in.duplicates, callers)
		}
		in.files = append(in.files, callers)
	}
}

func (in *inheritedFiles) close() {
	for _, f := range in.duplicates {
		_ = f.Close()
	}
}

// A guardedWriter is written to from another goroutine. After a panic it discards the rest, so
// that kubeadm runs to its end before the panic is resumed.
type guardedWriter struct {
	to     io.Writer
	caught *panics.Panic
}

func (g *guardedWriter) Write(p []byte) (n int, err error) {
	n = len(p)
	if g.caught == nil {
		g.caught = panics.Catch(func() { n, err = g.to.Write(p) })
	}
	return n, err
}
