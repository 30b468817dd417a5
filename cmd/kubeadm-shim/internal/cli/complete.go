package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func (a *app) printCompletionScript(shell string) error {
	var script strings.Builder
	switch shell { // A strings.Builder takes every write.
	case "bash":
		_ = Tree().GenBashCompletionV2(&script, true)
	case "zsh":
		_ = Tree().GenZshCompletion(&script)
	case "fish":
		_ = Tree().GenFishCompletion(&script, true)
	default:
		return usageError("there are no completions for "+shell, "use bash, zsh or fish")
	}
	return a.printVerbatim(script.String())
}

// isCompletionRequest reports whether one of those scripts is asking. The last word is the one being typed.
func isCompletionRequest(args []string) bool {
	return len(args) > 1 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

func (a *app) complete(request string, words []string) error {
	root := Tree()
	last := len(words) - 1
	if options := a.globalFlags(); options.Parse(words[:last]) == nil {
		words = slices.Concat(options.Args(), words[last:]) // After an option of its own, cobra would offer no command.
		if options.NArg() > 0 && findCommand(options.Arg(0)).name == "" {
			root = &cobra.Command{Args: cobra.ArbitraryArgs, DisableFlagParsing: true, ValidArgsFunction: kubeadmCommand().completeOperand}
		}
	}
	var answer strings.Builder
	root.SetArgs(append([]string{request}, words...))
	root.SetOut(&answer)
	root.SetErr(io.Discard)
	if err := root.Execute(); err != nil {
		return usageError(err.Error(), "this command is for the scripts of `kubeadm-shim --completion`")
	}
	return a.printVerbatim(answer.String())
}

// completeOperand offers what may follow a command, beside its own flags and subcommands.
func (c command) completeOperand(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	isFlag := strings.HasPrefix(typed, "-")
	switch {
	case c.choices != nil && len(args) == 0:
		return c.choices(), cobra.ShellCompDirectiveNoFileComp
	case c.kubeadm != "" && isFlag:
		return askKubeadm(append(strings.Fields(c.kubeadm), typed)), cobra.ShellCompDirectiveNoFileComp
	case c.takesKubeadmArgs && c.ownArgs == nil:
		return askKubeadm(append(args, typed)), cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// askKubeadm returns the installed kubeadm's own completions. An old one, or a missing one, has none.
func askKubeadm(words []string) (offers []string) {
	s, _, err := settings.Load()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	client := kubeadmwrap.Client{Path: s.Kubeadm.Value, Mode: kubeadmwrap.ModeOff}
	result, err := client.Run(ctx, append([]string{cobra.ShellCompRequestCmd}, words...)...)
	if err != nil {
		return nil
	}
	for line := range strings.Lines(result.Output) {
		if !strings.HasPrefix(line, ":") { // That is the directive, which ends the answer.
			offers = append(offers, strings.TrimSuffix(line, "\n"))
		}
	}
	return offers
}
