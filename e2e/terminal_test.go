package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
)

// What people read on a node that is in no cluster. e2e/cluster/testdata/life.txt has the goals at work.
func TestTextOfCommonErrors(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.write("typo.yaml", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n  - {name: insecure-port, value: '8080'}\n")
		var transcript strings.Builder
		for _, args := range []string{
			"status",
			"stauts",
			"ensure cert",
			"ensure certs --tset",
			"ensure certs --min-valid month",
			"ensure certs",
			"ensure upgrade",
			"ensure upgrade v1.34.3",
			"ensure restore --from /var/nothing",
			"ensure reset --force",
			"init --config typo.yaml",
			"--kubeadm /nowhere version",
		} {
			out := h.sh("kubeadm-shim --format text " + args + " 2>&1 | grep -v '^kubelet version'") // There may be no kubelet.
			transcript.WriteString("$ kubeadm-shim " + args + "\n" + out.Stdout + "\n")
		}
		golden.Check(h.T, "e2e/testdata/errors.txt", transcript.String())
	})
}

func TestTyposGetTheNearestWord(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		for args, meant := range map[string]string{
			"stauts":                     "kubeadm-shim status",
			"snapshot":                   "kubeadm-shim ensure snapshot",
			"token craete":               "kubeadm-shim token create",
			"ensure upgrad":              "kubeadm-shim ensure upgrade",
			"ensure certs --min-vaild 1": "--min-valid",
			"--timout 1m version":        "--timeout",
			"init --dryrun":              "--dry-run",
		} {
			assert.Contains(h, h.shim(args).Error.Hint, "`"+meant+"`", args)
		}
	})
}

func TestEachGoalHasItsOwnHelp(t *testing.T) {
	onHost(t, noKubeadm, func(h *host) {
		for goal, flags := range ownFlags {
			help := h.sh("kubeadm-shim ensure " + goal + " --help").OK()
			assert.Regexp(h, "Examples:\n.*kubeadm-shim ensure "+goal, help)
			for _, other := range ownFlags {
				for _, flag := range other {
					assert.Equal(h, strings.Contains(strings.Join(flags, " ")+" ", flag+" "), strings.Contains(help, "      "+flag+" "), "%s %s", goal, flag)
				}
			}
		}
	})
}

// ownFlags are those of each goal, beside the ones that all have.
var ownFlags = map[string][]string{
	"init":       {"--reset-partial", "--stdin"},
	"join":       {"--reset-partial", "--stdin", "--ahead"},
	"config":     {"--discard-drift", "--merge", "--prune"},
	"upgrade":    {"--to", "--discard-drift", "--ahead", "--only-pull"},
	"certs":      {"--min-valid", "--stdin"},
	"snapshot":   {"--dir", "--max-age", "--keep", "--accept-revision"},
	"restore":    {"--from", "--again", "--accept-unreadable", "--with-version"},
	"etcd":       {},
	"endpoint":   {},
	"encryption": {"--from"},
	"ca":         {"--min-valid", "--valid", "--stdin"},
	"remove":     {},
	"reset":      {"--last-control-plane", "--no-backup", "--rejoin"},
}

// Each shell loads its script, and is asked as it would be by the tab key.
func TestCompletions(t *testing.T) {
	needTools(t, "zsh", "fish")
	asks := map[string]string{
		"bash": `bash -c '. /usr/share/bash-completion/bash_completion; . <(kubeadm-shim --completion bash)
			COMP_LINE=$0 COMP_POINT=${#0}; read -ra COMP_WORDS <<<"$0"; [[ $0 != *" " ]] || COMP_WORDS+=("")
			COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); __start_kubeadm-shim 2>/dev/null; printf "%s\n" "${COMPREPLY[@]}"'`,
		"zsh": `zsh -c 'compdef() { : }; _describe() { print -rl -- ${(P)${@[(r)completions]}} }; . <(kubeadm-shim --completion zsh)
			words=(${(z)0}); [[ $0 != *" " ]] || words+=(""); CURRENT=$#words; _kubeadm-shim'`,
		"fish": `fish -c 'kubeadm-shim --completion fish | source; complete -C $argv[1]'`,
	}
	onHost(t, newRelease, func(h *host) {
		if h.sh("test -f /usr/share/bash-completion/bash_completion").Code != 0 {
			shimtest.Lacks(h, "bash-completion")
		}
		for shell, ask := range asks {
			offers := func(typed string) (words []string) {
				for line := range strings.Lines(h.sh(ask + " 'kubeadm-shim " + typed + "'").OK()) {
					words = append(words, strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n:", r) })[0])
				}
				return words
			}
			allGoals := offers("ensure ")
			assert.Len(h, allGoals, len(ownFlags), shell)
			for goal, flags := range ownFlags {
				assert.Contains(h, allGoals, goal, shell)
				assert.Subset(h, offers("ensure "+goal+" --"), append(flags, "--test"), "%s: %s", shell, goal)
			}
			assert.NotContains(h, offers("ensure certs --"), "--keep", shell)
			assert.Contains(h, offers("ensure init --"), "--pod-network-cidr", "%s: a flag of kubeadm's", shell)
			assert.Equal(h, []string{"check-expiration"}, offers("certs ch"), shell)
		}
	})
}

func TestTheFormatVariableCountsOnlyOnATerminal(t *testing.T) {
	needTools(t, "script")
	onHost(t, newRelease, func(h *host) {
		const run = "export KUBEADM_SHIM_FORMAT=text; "
		assert.Regexp(h, "^unchanged: ", h.sh(run+"script -qec 'kubeadm-shim ensure reset --force' /dev/null").OK())
		assert.Regexp(h, `^\{`, h.sh(run+"script -qec 'kubeadm-shim --format json ensure reset --force' /dev/null").OK())
		assert.Regexp(h, `^\{`, h.sh("script -qec 'kubeadm-shim ensure reset --force' /dev/null").OK())
		h.sh(run + "kubeadm-shim ensure reset --force").Reply().Succeeded(false)
	})
}

func TestAGoalShowsItsStepsOnATerminal(t *testing.T) {
	needTools(t, "script")
	onHost(t, newRelease, func(h *host) {
		h.sh("kubeadm init phase certs all; kubeadm init phase kubeconfig all; mkdir -p /var/lib/kubelet; touch /var/lib/kubelet/config.yaml").OK()
		screen := h.sh("script -qec 'kubeadm-shim ensure reset --force --last-control-plane >reply' /dev/null").OK()
		for _, action := range h.sh("cat reply").Reply().Succeeded(true).Get("result.actions").([]any) {
			assert.Contains(h, screen, action)
		}
	})
}
