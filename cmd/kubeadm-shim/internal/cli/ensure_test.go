package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// sampleGoals touch nothing, and return what they were given. Their --force is a flag of one goal
// and, in the other, of kubeadm.
func sampleGoals() []goals.Goal {
	return []goals.Goal{
		{
			Name: "prune",
			Define: func(p *goals.ParamSet) goals.RunFunc {
				name := p.Text(goals.Param{Name: "node", Operand: true, Required: true, Help: "the node"})
				keep := p.Count(goals.Param{Name: "keep", Default: "5", Help: "keep so many"})
				force := p.Switch(goals.Param{Name: "force", Help: "really"})
				return func(_ context.Context, r *goals.Request) (goals.Report, error) {
					return goals.Report{Result: fmt.Sprintf("node=%s keep=%d force=%t test=%t", *name, *keep, *force, r.Node.Test)}, nil
				}
			},
		},
		{
			Name:    "wipe",
			Kubeadm: "reset",
			Define: func(*goals.ParamSet) goals.RunFunc {
				return func(_ context.Context, r *goals.Request) (goals.Report, error) {
					return goals.Report{Result: fmt.Sprintf("%v test=%t", r.KubeadmArgs, r.Node.Test)}, nil
				}
			},
		},
	}
}

// ensureSample returns the result of `ensure` with the sample goals, or the error's message.
func ensureSample(t *testing.T, line string) any {
	a := &app{reply: newReply(), stderr: os.Stderr}
	c := ensureCommand(sampleGoals())
	flags := a.sharedFlags()
	run := c.setUp(a, flags)
	if err := flags.Parse(c.ownArgs(flags, strings.Fields(line))); err != nil {
		return err.Error()
	}
	if err := run(t.Context(), flags.Args()); err != nil {
		return err.Error()
	}
	return a.reply.Result
}

func TestARowIsAllThatEnsureNeeds(t *testing.T) {
	for line, want := range map[string]string{
		"prune n1":                             "node=n1 keep=5 force=false test=false",
		"prune --keep 2 n1 --force --test":     "node=n1 keep=2 force=true test=true",
		"--keep 2 --timeout 1m prune n1":       "node=n1 keep=2 force=false test=false",
		"--kubeadm /k --test prune n1":         "node=n1 keep=5 force=false test=true",
		"prune n1 --keep=0 --force=false":      "node=n1 keep=0 force=false test=false",
		"prune":                                "ensure prune needs NODE",
		"prune n1 n2":                          `ensure prune does not take "n2"`,
		"prune n1 --dry-run":                   `ensure prune does not take "--dry-run"`,
		"prune n1 --keep many":                 "--keep is not a whole number",
		"prune n1 --keep":                      "flag needs an argument: --keep",
		"wipe --force --test --timeout 1m -v5": "[--force -v5] test=true",
		"wipe --cert-dir --test":               "[--cert-dir --test] test=false",
		"wipe -- --test":                       "[-- --test] test=false",
		"wipe --keep 2":                        "--keep is not an option of ensure wipe",
		"--force wipe":                         "--force is not an option of ensure wipe",
		"--test":                               "ensure needs a goal",
		"dance --keep 2":                       "ensure has no goal dance",
	} {
		assert.Equal(t, want, ensureSample(t, line), line)
	}
}

func TestARowIsInHelpAndCompletions(t *testing.T) {
	tree := func() *cobra.Command { return treeOf([]command{ensureCommand(sampleGoals())}) }
	require.Len(t, tree().Commands()[0].Commands(), 2)
	assert.Regexp(t, `(?m)^  prune .*\n  wipe `, helpOf(tree(), []string{"ensure"}))
	help := helpOf(tree(), []string{"ensure", "prune"})
	assert.Contains(t, help, " prune NODE ")
	assert.Regexp(t, `--keep number +keep so many \(default 5\)`, help)
	assert.Regexp(t, `--test +say what would change`, help)
}
