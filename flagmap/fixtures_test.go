package flagmap

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func table(t testing.TB, release string) Table {
	t.Helper()
	v, err := ParseVersion(release)
	require.NoError(t, err)
	table, err := For(v)
	require.NoError(t, err)
	return table
}

func recorded(t *testing.T) map[string]surface.Surface {
	all := map[string]surface.Surface{}
	for _, release := range surface.Releases() {
		s, err := surface.Recorded(release)
		require.NoError(t, err)
		all[release] = s
	}
	require.GreaterOrEqual(t, len(all), 14)
	return all
}

func hasFlag(s surface.Surface, path, name string) (flag surface.Flag, ok bool) {
	for _, command := range []*surface.Command{s[path], s[""]} {
		for long, flag := range command.Flags {
			if long == name || (name == "o" && flag.Short == "o") {
				return flag, true
			}
		}
	}
	return flag, false
}

// The failures of this test are what `make harvest` lists as not yet explained.
func TestRulesExplainEveryRecordedRelease(t *testing.T) {
	for release, real := range recorded(t) {
		for _, c := range cmdline.Commands() {
			command := cmdline.Lookup(c.Path)
			tr := &translator{version: table(t, release).version, call: &cmdline.Call{Command: command}}
			r := tr.excluding(command)
			if has := real[c.Path] != nil; has != (r == nil) && (!has || !tr.in(r.inert)) {
				t.Errorf("%s: `kubeadm %s` exists: %v; the rules say otherwise", release, c.Path, has)
			}
			if real[c.Path] == nil || r != nil {
				continue
			}
			for _, name := range c.Flags() {
				flag, has := hasFlag(real, c.Path, name)
				r := tr.find(flagRules, command, name)
				if has != tr.accepts(name) && (!has || !tr.in(r.inert)) {
					t.Errorf("%s: `kubeadm %s` takes --%s: %v; the rules say otherwise", release, c.Path, name, has)
				} else if deprecated := r != nil && tr.in(r.deprecated+r.inert); has && flag.Deprecated != deprecated {
					t.Errorf("%s: --%s of `kubeadm %s` is deprecated: %v; the rules say otherwise", release, name, c.Path, flag.Deprecated)
				}
			}
		}
		for path, command := range real {
			for name := range command.Flags {
				if known := cmdline.Lookup(path); known == nil || !known.Knows(name) {
					t.Errorf("%s: `kubeadm %s --%s` is not in the vocabulary; run `make generate`", release, path, name)
				}
			}
		}
	}
}

func sampleFlag(name string, flag surface.Flag) string {
	if flag.Bool {
		return "--" + name
	}
	return "--" + name + "=sample"
}

func TestEveryRecordedCallIsAcceptedOrRefusedWithAHint(t *testing.T) {
	all := recorded(t)
	calls := map[string]bool{}
	for _, s := range all {
		for path, command := range s {
			calls[path] = true
			for _, flags := range []map[string]surface.Flag{command.Flags, s[""].Flags} {
				for name, flag := range flags {
					calls[path+" "+sampleFlag(name, flag)] = true
				}
			}
		}
	}

	accepted, refused := 0, 0
	for release, real := range all {
		target := table(t, release)
		for call := range calls {
			out, err := target.Translate(strings.Fields(call), Options{Fold: true})
			if refusal := (*Refusal)(nil); errors.As(err, &refusal) {
				refused++
				for _, p := range refusal.Problems {
					require.True(t, p.Word != "" && p.Reason != "" && p.Hint != "", "%s on %s: %+v", call, release, p)
				}
				continue
			}
			accepted++
			if out.NoOp || out.Emulate != "" {
				continue
			}
			got := cmdline.Parse(out.Args)
			require.Contains(t, real, got.Command.Path, "%s on %s", call, release)
			if out.NeedsConfig {
				got.Set("config", "file")
			}
			for _, arg := range got.Args {
				_, has := hasFlag(real, got.Command.Path, arg.Flag)
				require.True(t, has, "%s on %s gives %q", call, release, got.Words())
			}
		}
	}
	t.Logf("%d calls on %d releases: %d accepted, %d refused", len(calls), len(all), accepted, refused)
	assert.Greater(t, accepted, 4*refused)
}

var sampleValues = []string{
	"", "x", "text", "json", "--dry-run", "--experimental-upload-certs", "/etc/kubernetes/admin.conf", "v1.23.5", "600", "['a', 'b']", "all",
	"IPv6DualStack=true,EtcdLearnerMode=true", "PublicKeysECDSA=false", "unix:///var/run/dockershim.sock",
	"upload-certs,addon", "control-plane-join/etcd", "etcd-join", "kubelet-finalize/experimental-cert-rotation",
}

// randomCalls yields calls made of any release's words, each with a release from 1.13 to 1.38.
func randomCalls(t *testing.T, yield func(Table, []string)) {
	random := rand.New(rand.NewPCG(1, 2))
	commands := cmdline.Commands()
	for range 20_000 {
		command := commands[random.IntN(len(commands))]
		args := strings.Fields(command.Path)
		for range random.IntN(5) {
			flags := command.Flags()
			if len(flags) == 0 || random.IntN(8) == 0 {
				flags = commands[0].Flags()
			}
			flag, value := flags[random.IntN(len(flags))], sampleValues[random.IntN(len(sampleValues))]
			switch name := cmdline.Spell(flag); {
			case cmdline.IsBool(flag):
				args = append(args, name+[]string{"", "", "=false"}[random.IntN(3)])
			case random.IntN(2) == 0 && value != "":
				args = append(args, name+"="+value)
			default:
				args = append(args, name, value)
			}
		}
		yield(table(t, fmt.Sprintf("1.%d.%d", 13+random.IntN(26), random.IntN(6))), args)
	}
}

func TestTranslatingTwiceEqualsTranslatingOnce(t *testing.T) {
	translated := 0
	randomCalls(t, func(target Table, args []string) {
		once, err := target.Translate(args, Options{})
		if err != nil || once.Args == nil {
			return
		}
		translated += min(1, len(once.Changes))
		twice, err := target.Translate(once.Args, Options{})
		require.NoError(t, err, "%q on %v", args, target.version)
		require.Empty(t, twice.Changes, "%q on %v", args, target.version)
		require.Equal(t, once.Args, twice.Args)
	})
	assert.Greater(t, translated, 2000)
}

func TestGuardsSurviveAndNothingWeakens(t *testing.T) {
	randomCalls(t, func(target Table, args []string) {
		given := slices.Clone(args)
		out, err := target.Translate(args, Options{})
		require.Equal(t, given, args, "the caller's slice was changed")
		if err != nil || out.Args == nil {
			return
		}
		before, after := cmdline.Parse(args), cmdline.Parse(out.Args)
		for _, flag := range []string{"dry-run", "csr-only", "print-manifest", "use-api", "force", "yes", "discovery-token-unsafe-skip-ca-verification"} {
			require.Equal(t, before.On(flag), after.On(flag), "--%s in %q on %v", flag, args, target.version)
		}
		require.Equal(t, before.Get("rootfs"), after.Get("rootfs"))
	})
}

func TestUnaffectedCallsAreUnchangedOnEveryRelease(t *testing.T) {
	unaffected := 0
	randomCalls(t, func(target Table, args []string) {
		if Unaffected(args) {
			unaffected++
			out, err := target.Translate(args, Options{})
			require.NoError(t, err)
			require.Equal(t, Translation{Args: args}, out, "on %v", target.version)
		}
	})
	assert.Greater(t, unaffected, 1000)
	for _, call := range []string{"version -o short", "token list", "token create --print-join-command", "reset -f", "completion bash", "__complete ce", "init --dry-run"} {
		assert.True(t, Unaffected(strings.Fields(call)), call)
	}
}

func TestACallThatNeedsNothingIsUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	all := recorded(t)
	for _, release := range surface.Releases() {
		target, real := table(t, release), all[release]
		for _, path := range real.Paths() {
			// These parse on the release and do not do what they say.
			if path == "" || cmdline.Lookup(path).Is("alpha phase", "alpha certs renew", "certs renew", "kubeconfig user", "alpha kubeconfig user", "join phase control-plane-join etcd") {
				continue
			}
			for range 5 {
				args := strings.Fields(path)
				for _, name := range real[path].FlagNames() {
					if flag := real[path].Flags[name]; random.IntN(3) == 0 && name != "config" && (release != "1.31.4" || !flag.Deprecated) {
						args = append(args, sampleFlag(name, flag))
					}
				}
				out, err := target.Translate(args, Options{})
				require.NoError(t, err, "%q on %s", args, release)
				require.Empty(t, out.Changes, "%q on %s", args, release)
				require.Equal(t, args, out.Args)
			}
		}
	}
}

func TestRulesAreWellFormed(t *testing.T) {
	wellFormed := `^(1\.\d\d(\.\d+)?(\+|-1\.\d\d(\.\d+)?)?(,|$))*$`
	for _, r := range slices.Concat(commandRules, flagRules, skipRules, skipTwins, besideConfig, configCheckers, overriddenByConfig, patchTargetRules) {
		assert.NotZero(t, r.evidence, r.word)
		for _, releases := range []Releases{r.in, r.deprecated, r.inert, r.when} {
			assert.Regexp(t, wellFormed, releases, r.word)
		}
		for _, pattern := range r.on {
			assert.True(t, pattern == "*" || cmdline.Lookup(strings.TrimSuffix(pattern, " *")) != nil, pattern)
		}
	}
	for _, r := range commandRules {
		assert.NotNil(t, cmdline.Lookup(r.word), r.word)
		assert.NotNil(t, cmdline.Lookup(r.to), r.to)
	}
	for _, r := range slices.Concat(flagRules, besideConfig) {
		assert.True(t, r.word == "*" || slices.ContainsFunc(cmdline.Commands(), func(c cmdline.Command) bool { return c.Is(r.on...) && c.Knows(r.word) }), "--%s on %q", r.word, r.on)
	}
}
