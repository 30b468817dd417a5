package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// commands is the table of the shim's own commands, in the order of the help. Any other word is for kubeadm.
func commands() []command {
	return []command{
		statusCommand(),
		ensureCommand(goals.Table()),
		ownCommand("join-info", false),
		ownCommand("export", true),
		checkCommand(),
		explainCommand(),
		convertCommand(),
		callCommand(),
		doctorCommand(),
	}
}

// A command is a row of the table.
type command struct {
	name     string
	operands string // As the line of usage shows them.
	summary  string
	details  string
	examples []string

	// setUp declares the command's flags, and returns what runs it on the other arguments.
	setUp func(a *app, flags *pflag.FlagSet) action
	// ownArgs, if set, reorders the arguments so that the command's own flags come first.
	ownArgs func(flags *pflag.FlagSet, args []string) []string

	printsText       bool   // It is for people, unless it is asked for JSON.
	extraFormat      string // One that it has beside text and JSON.
	takesKubeadmArgs bool   // Its flags end at the first word that is not one of them.
	readsBadSettings bool   // It runs although the settings cannot be used.

	// These serve only help and completions.
	subcommands []command
	choices     func() []string // For the first operand.
	kubeadm     string          // The kubeadm command whose arguments it takes.
}

type action func(ctx context.Context, args []string) error

// findCommand returns the row with that name, or else the command that runs kubeadm.
func findCommand(name string) command {
	for _, c := range commands() {
		if c.name == name {
			return c
		}
	}
	return kubeadmCommand()
}

func noOperands(name string, run func(context.Context) error) action {
	return func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			return usageError(fmt.Sprintf("%s takes no operand, and got %q", name, args[0]), "see `kubeadm-shim "+name+" --help`")
		}
		return run(ctx)
	}
}
