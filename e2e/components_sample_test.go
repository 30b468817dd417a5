package e2e

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

const sampleSize = 25 // Settings for each component of each release.

// TestTranslatedSettingsStartTheComponents gives each component a seeded sample of the settings that
// it rejects and the drop-in translates. It has to start through the drop-in, and to exit without it.
func TestTranslatedSettingsStartTheComponents(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		needProgram(h.T, h.release, accepted.APIServer)
		h.prepareComponents()
		total := 0
		for _, component := range accepted.Components {
			version := h.release
			if component == accepted.Etcd {
				version = h.installEtcd()
			}
			sample := drawSample(h, component, version)
			require.NotEmpty(h, sample.given, component)
			total += len(sample.given)

			translated := sample.start(h, "kubeadm")
			assert.Zero(h, translated.Code, "%s does not start with %v:\n%s", component, sample.given, translated.Stdout)
			assert.NotZero(h, sample.start(h, "$REAL").Code, "%s starts without the drop-in with %v", component, sample.given)
		}
		h.Log(total, "settings")
	})
}

// drawSample takes as many names of each kind as it can, in turn, since gates far outnumber the rest.
func drawSample(h *host, component, version string) setup {
	recording, err := accepted.Load(component, version)
	require.NoError(h, err)
	keys := recording.Keys()
	random := rand.New(rand.NewPCG(11, uint64(h.minor())))
	random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	rank, seen := map[accepted.Key]int{}, map[accepted.Kind]int{}
	keys = slices.DeleteFunc(keys, func(key accepted.Key) bool { return !recording[key].Verdict.Fatal() })
	for _, key := range keys {
		seen[key.Kind]++
		rank[key] = seen[key.Kind]
	}
	slices.SortStableFunc(keys, func(a, b accepted.Key) int { return rank[a] - rank[b] })

	sample := setup{component: component}
	help := h.sh(component + " --help 2>&1").Stdout
	for _, key := range keys {
		for _, g := range waysToGive(component, key) {
			if len(sample.given) < sampleSize && isTranslated(h, component, g, help) && isAllowed(h, sample.with(g)) {
				sample = sample.with(g)
				break
			}
		}
	}
	return sample
}

func waysToGive(component string, key accepted.Key) []given {
	name, value, _ := strings.Cut(key.Name, "=")
	switch {
	case strings.Contains(name, "cloud"): // An in-tree provider calls the cloud's metadata address.
	case key.Kind == accepted.FieldValue:
		return []given{{"." + name, value}}
	case key.Kind == accepted.Gate && component == accepted.Proxy:
		return []given{{".featureGates." + name, "true"}, {".featureGates." + name, "false"}}
	case component == accepted.Proxy: // kubeadm has no way to give it a flag.
	case key.Kind == accepted.Gate:
		return []given{{"feature-gates", name + "=true"}, {"feature-gates", name + "=false"}}
	case key.Kind == accepted.Flag:
		return []given{{name, "true"}, {name, "false"}, {name, "10"}, {name, "0"}, {name, "10m"}}
	case name == "tls-cipher-suites": // HTTP/2 needs the first.
		return []given{{name, "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256," + value}}
	case key.Kind == accepted.FlagValue:
		return []given{{name, value}}
	case key.Kind == accepted.AdmissionPlugin:
		return []given{{"enable-admission-plugins", name}, {"disable-admission-plugins", name}}
	case key.Kind == accepted.Controller:
		return []given{{"controllers", "*," + name}, {"controllers", "*,-" + name}}
	case key.Kind == accepted.API:
		return []given{{"runtime-config", name + "=true"}, {"runtime-config", name + "=false"}}
	}
	return nil
}

// isTranslated reports whether the drop-in changes a setting. A flag that it renames keeps its
// value, so that has to be one that the new flag takes.
func isTranslated(h *host, component string, g given, help string) bool {
	out, err := setup{component, []given{g}}.translate(h)
	i := slices.IndexFunc(out.Changes, func(c flagmap.Change) bool { return c.Cause.Kind != flagmap.CauseConversion })
	if err != nil || i < 0 {
		return false
	}
	change := out.Changes[i]
	if change.Action != flagmap.ActionRename || slices.Contains(listFlags, g.name) {
		return true
	}
	shown := map[string]string{"true": ` (  |'?(true|false))`, "10": ` '?(u?int|\d+'?$)`, "10m": ` '?(duration|\d+[msh])`}[g.value]
	return shown != "" && regexp.MustCompile(`(?m)--`+regexp.QuoteMeta(change.To)+shown).MatchString(help)
}

func isAllowed(h *host, s setup) bool {
	_, err := s.translate(h)
	return err == nil
}
