// Package cli is the kubeadm-shim program: its commands, its settings, and how it prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// Main runs the program and returns its exit code. Under the name kubeadm it is the drop-in.
func Main(argv []string) int {
	if filepath.Base(argv[0]) == "kubeadm" {
		return dropIn(rawStderr{}, argv[1:])
	}
	// A reader that has gone is then an error to report, and not the end of this process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{args: argv[1:], stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, reply: newReply(), json: true}
	return a.runToEnd()
}

// An app is one run of the program under its own name.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr *os.File

	settings    settings
	settingsErr error // Only doctor runs in spite of it.
	timeout     time.Duration

	// Every command fills in reply. It is printed if json is set; otherwise the command prints
	// text itself, and only warnings and the error are taken from reply.
	reply *reply
	json  bool
}

// A command is one of the shim's own.
type command struct {
	name, usage, summary, example string

	// operands are the words that completions offer after the command.
	operands []string

	// printsText says that the command is for people unless it is asked for JSON.
	printsText bool
	// takesKubeadmArgs says that its flags end at the first word that is not one of them.
	takesKubeadmArgs bool

	// ownArgs, if set, reorders the arguments so that the command's own flags come first.
	ownArgs func(flags *pflag.FlagSet, args []string) []string

	// setUp declares the command's flags, and returns what runs it on the other arguments.
	setUp func(a *app, flags *pflag.FlagSet) action
}

type action func(ctx context.Context, args []string) error

func commands() []command {
	return []command{explainCommand(), convertCommand(), callCommand(), statusCommand(), joinInfoCommand(), ensureCommand(goals.Table()), checkCommand(), doctorCommand()}
}

func (a *app) run(args []string) error {
	flags := a.flagSet(false)
	version := flags.Bool("version", false, "print the shim's version and the releases that it covers")
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return a.printText(overview(flags))
	case err != nil:
		return usageError(err.Error(), "the shim's options stand before the command, and kubeadm's after it; see `kubeadm-shim --help`")
	case *version:
		return a.printText(versionText())
	case flags.NArg() == 0:
		return usageError("no command was given", "see `kubeadm-shim --help`")
	}

	run := action(a.runKubeadm)
	args = flags.Args()
	sets := []*pflag.FlagSet{flags}
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == args[0] }); i >= 0 {
		c, own := all[i], a.flagSet(!all[i].takesKubeadmArgs)
		run = c.setUp(a, own)
		a.json = !c.printsText || asksForJSON(args) // For an error in the flags themselves.
		args = args[1:]
		if c.ownArgs != nil {
			args = c.ownArgs(own, args)
		}
		if err := own.Parse(args); errors.Is(err, pflag.ErrHelp) {
			return a.printText(c.help(own))
		} else if err != nil {
			return usageError(err.Error(), "see `kubeadm-shim "+c.name+" --help`")
		}
		a.json = !c.printsText || asksForJSON(givenFlags(own))
		args = own.Args()
		sets = append(sets, own)
	}

	a.settings, a.reply.Warnings, a.settingsErr = loadSettings(sets...)
	if a.settingsErr != nil && flags.Arg(0) != "doctor" {
		return a.settingsErr
	}
	if a.timeout < 0 {
		return usageError("--timeout is negative", "give a duration such as 10m")
	}
	ctx, stop := a.context()
	defer stop()
	return run(ctx, args)
}

func (a *app) flagSet(interspersed bool) *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubeadm-shim", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(interspersed)
	flags.Usage = func() {}
	flags.SortFlags = false
	declareSettings(flags)
	flags.DurationVar(&a.timeout, "timeout", a.timeout, "stop after this long: SIGTERM, then SIGKILL ten seconds later")
	return flags
}

func givenFlags(flags *pflag.FlagSet) (given []string) {
	flags.Visit(func(f *pflag.Flag) { given = append(given, "--"+f.Name+"="+f.Value.String()) })
	return given
}

func asksForJSON(args []string) bool {
	line := strings.Join(args, " ") + " "
	return slices.ContainsFunc([]string{"--json ", "--json=true ", "--format json ", "--format=json "}, func(flag string) bool { return strings.Contains(line, flag) })
}

// context ends at the timeout, or with the first signal, which kubeadm then gets too.
func (a *app) context() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(s) { // As under nohup.
			signal.Notify(signals, s)
		}
	}
	go func() { cancel(kubeadmwrap.Interrupt(<-signals)) }()
	if a.timeout == 0 {
		return ctx, func() { cancel(nil) }
	}
	return context.WithTimeout(ctx, a.timeout)
}

// client returns the client that the settings describe, reporting its plans to the reply and the log.
func (a *app) client() *kubeadmwrap.Client {
	client := a.settings.client()
	client.Stdin = a.stdin
	if isTerminal(a.stderr) {
		client.Progress = a.stderr
	}
	client.OnPlan = func(p *kubeadmwrap.Plan) {
		if client.Progress != nil {
			announce(client.Progress, a.settings, p)
		}
		if err := logCall(a.settings, p); err != nil {
			a.reply.warn(err.Error())
		}
	}
	return client
}

func noOperands(name string, run func(context.Context) error) action {
	return func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return usageError(fmt.Sprintf("%s takes no operand, and got %q", name, args[0]), "see `kubeadm-shim "+name+" --help`")
		}
		return run(ctx)
	}
}

func (a *app) printText(text string) error {
	a.json = false
	if _, err := io.WriteString(a.stdout, text); err != nil {
		return systemError(err, "check where stdout leads")
	}
	return nil
}

func usageError(message, hint string) error {
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUsage, Message: message, Hint: hint}
}

func systemError(err error, hint string) error {
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: err.Error(), Hint: hint, Err: err}
}

// untilDone runs work that cannot be cancelled, such as a read from a pipe, for as long as ctx lasts.
func untilDone[T any](ctx context.Context, doing string, work func() (T, error)) (T, error) {
	var result T
	var err error
	done := make(chan *panics.Panic, 1)
	go func() {
		done <- panics.Catch(func() { result, err = work() })
	}()
	select {
	case caught := <-done:
		caught.Resume()
		return result, err
	case <-ctx.Done():
		return *new(T), kubeadmwrap.Stopped(ctx, doing)
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
