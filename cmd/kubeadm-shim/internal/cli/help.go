package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// version is set by the linker.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

func versionText() string {
	return fmt.Sprintf("kubeadm-shim %s (%s %s/%s)\ncovers kubeadm %s\n",
		buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, strings.Replace(string(flagmap.Supported), "-", " to ", 1))
}

const overview = `It also makes a cluster's whole life safe to automate.

Any command that is not listed here is translated for the installed kubeadm, and
run. Through a symlink named kubeadm, the shim translates and becomes kubeadm.

Most commands print one JSON object. For people, pass --format text, or set
` + formatVariable + `=text, which counts only where stdout is a terminal.

The flags --kubeadm, --control-plane-endpoint, --mode, --quiet and --log-file are
settings too: ` + settings.EnvPrefix + ` and the name in capitals in the environment, or
the name with underscores in ` + settings.DefaultFile + `.

The exit code is kubeadm's own if it ran. Otherwise it is 124 for a timeout, 125
if the shim refused or failed, 126 if kubeadm cannot be run, and 127 if it was not
found. check, status and doctor exit 1 when they find something wrong.`

// Tree returns the table of commands as cobra needs it for help, completions and man pages.
// It runs no command: cobra's parser cannot tell the shim's flags from kubeadm's.
func Tree() *cobra.Command { return treeOf(commands()) }

func treeOf(table []command) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := describe(command{
		name:     "kubeadm-shim",
		operands: "[flags] KUBEADM-ARGS...",
		summary:  "Make one kubeadm call work on every kubeadm from 1.13 to 1.37",
		details:  overview,
		examples: []string{
			"kubeadm-shim --format text ensure init --control-plane-endpoint k8s.example:6443",
			"kubeadm-shim init --experimental-upload-certs --control-plane-endpoint k8s.example:6443",
		},
		takesKubeadmArgs: true,
		subcommands:      table,
	})
	root.DisableFlagParsing = false
	root.CompletionOptions.DisableDefaultCmd = true // `completion` is one of kubeadm's commands.
	root.PersistentFlags().SortFlags = false
	(&app{}).globalFlags().VisitAll(func(f *pflag.Flag) {
		if slices.Contains(anywhereFlags, f.Name) {
			root.PersistentFlags().AddFlag(f)
		} else {
			root.Flags().AddFlag(f)
		}
	})
	offerValues(root, "format", formatText, formatJSON)
	offerValues(root, "mode", "translate", "observe", "strict", "off")
	offerValues(root, "completion", "bash", "zsh", "fish")
	return root
}

// describe makes cobra's command of a row.
func describe(c command) *cobra.Command {
	described := &cobra.Command{
		Use:                strings.TrimSpace(c.name + " " + c.operands),
		Short:              c.summary,
		Long:               strings.TrimSpace(c.summary + ".\n\n" + c.details),
		Example:            "  " + strings.Join(c.examples, "\n  "),
		Args:               cobra.ArbitraryArgs,
		DisableFlagParsing: c.kubeadm != "", // kubeadm's flags are then completed too.
		DisableAutoGenTag:  true,
		ValidArgsFunction:  c.completeOperand,
		Run:                func(*cobra.Command, []string) {}, // Without it, cobra lists no command.
	}
	described.Flags().SortFlags = false
	if c.extraFormat != "" {
		described.Flags().String("format", formatText, "`format` of the output: text, json or "+c.extraFormat)
		offerValues(described, "format", c.formats()...)
	}
	switch {
	case c.subcommands == nil:
		c.setUp(&app{}, described.Flags())
	case c.setUp != nil: // A goal's flags may stand before it too. Only the goal's own help shows them.
		c.setUp(&app{}, described.PersistentFlags())
		described.PersistentFlags().VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	}
	for _, sub := range c.subcommands {
		described.AddCommand(describe(sub))
	}
	return described
}

func offerValues(c *cobra.Command, flag string, values ...string) {
	_ = c.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // The flag is there.
}

// printHelp prints the help of the command, or the goal, with which the words begin.
func (a *app) printHelp(words []string) error { return a.printVerbatim(helpOf(Tree(), words)) }

func helpOf(root *cobra.Command, words []string) string {
	c, _, _ := root.Find(words) // Every command takes any arguments.
	for _, flags := range []*pflag.FlagSet{c.LocalFlags(), c.InheritedFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() == "bool" {
				f.Value = bareSwitch{f.Value}
			}
		})
	}
	return c.Long + "\n\n" + c.UsageString()
}

// A bareSwitch hides that a flag can do without a value, so that help shows --test and not --test[=true|false].
type bareSwitch struct{ pflag.Value }
