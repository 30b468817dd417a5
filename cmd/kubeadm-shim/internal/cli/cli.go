// Package cli is the kubeadm-shim program: it reads the command line, runs one command, and prints
// the outcome as the result object or as text.
//
// Start at [Main]. command.go has the table of commands, from which help and completions come too.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/calllog"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// Main runs the program and returns its exit code. Under the name kubeadm it is the drop-in.
func Main(argv []string) int {
	if filepath.Base(argv[0]) == "kubeadm" {
		return dropIn(rawStderr{}, argv[1:])
	}
	// A reader that has gone is then an error to report, and not the end of this process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{args: argv[1:], stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, reply: newReply(), format: formatJSON}
	return a.runToEnd()
}

// An app is one run of the program under its own name.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr *os.File

	settings    settings.Settings
	settingsErr error
	timeout     time.Duration
	format      string

	reply *reply // Every command fills it in, and finish prints it.
}

func (a *app) run(args []string) error {
	if isCompletionRequest(args) {
		return a.complete(args[0], args[1:])
	}
	options := a.globalFlags()
	parseErr := options.Parse(args)
	c := findCommand(options.Arg(0))
	if parseErr != nil || options.NArg() == 0 {
		c = kubeadmCommand()
	}
	formatErr := a.chooseFormat(c, options)
	switch {
	case isOn(options, "help"):
		return a.printHelp(options.Args())
	case parseErr != nil:
		return flagError(parseErr, options, "`kubeadm-shim --help` lists the shim's own flags; kubeadm's stand after the command")
	case isOn(options, "version"):
		return a.printVerbatim(versionText())
	case options.Changed("completion"):
		return a.printCompletionScript(options.Lookup("completion").Value.String())
	case formatErr != nil:
		return formatErr
	case options.NArg() == 0:
		return usageError("no command was given", "see `kubeadm-shim --help`")
	case c.name == "":
		return a.runAction(c, c.setUp(a, options), options.Args(), options)
	}
	return a.runCommand(c, options.Args()[1:], options)
}

// runCommand reads the flags of one of the shim's own commands, and runs it.
func (a *app) runCommand(c command, args []string, options *pflag.FlagSet) error {
	flags := a.sharedFlags()
	flags.SetInterspersed(!c.takesKubeadmArgs)
	run := c.setUp(a, flags)
	if c.ownArgs != nil {
		args = c.ownArgs(flags, args)
	}
	parseErr := flags.Parse(args)
	formatErr := a.chooseFormat(c, options, flags)
	switch {
	case isOn(flags, "help"):
		return a.printHelp(append([]string{c.name}, flags.Args()...))
	case parseErr != nil:
		if asksForJSON(args) { // The parser may have stopped before that flag.
			a.format = formatJSON
		}
		return flagError(parseErr, flags, "see `kubeadm-shim "+c.name+" --help`")
	case formatErr != nil:
		return formatErr
	}
	return a.runAction(c, run, flags.Args(), options, flags)
}

func (a *app) runAction(c command, run action, args []string, flagSets ...*pflag.FlagSet) error {
	a.settings, a.reply.Warnings, a.settingsErr = settings.Load(flagSets...)
	if a.settingsErr != nil && !c.readsBadSettings {
		return a.settingsErr
	}
	if a.timeout < 0 {
		return usageError("--timeout is negative", "give a duration such as 10m")
	}
	ctx, stop := a.context()
	defer stop()
	return run(ctx, args)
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

// client returns the client that the settings describe. It logs its plans, and on a terminal shows its progress.
func (a *app) client() *kubeadmwrap.Client {
	client := a.settings.Client()
	client.Stdin = a.stdin
	if isTerminal(a.stderr) {
		client.Progress = a.stderr
	}
	client.OnPlan = func(p *kubeadmwrap.Plan) {
		if client.Progress != nil {
			announce(client.Progress, a.settings, p)
		}
		if err := calllog.Append(a.settings.LogFile.Value, a.settings.ClientMode(), p); err != nil {
			a.reply.warn(err.Error())
		}
	}
	return client
}

func isTerminal(f *os.File) bool {
	_, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

func usageError(message, hint string) error {
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUsage, Message: message, Hint: hint}
}
