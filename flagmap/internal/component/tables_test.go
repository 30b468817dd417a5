package component

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

func version(t *testing.T, text string) flagmap.Version {
	v, err := flagmap.ParseVersion(text)
	require.NoError(t, err)
	return v
}

// isLost reports whether some release accepted the name, and the newest does not.
func (f fact) isLost() bool { return f.in != f.unsure && !strings.HasSuffix(string(f.in), "+") }

// lastRelease returns the newest release that has a lost name.
func (f fact) lastRelease(t *testing.T) flagmap.Version {
	return version(t, string(f.in[strings.LastIndexAny(string(f.in), ",-")+1:]))
}

func eachOf(set Set) []Set {
	return slices.DeleteFunc(slices.Clone(Each), func(c Set) bool { return c&set == 0 })
}

// TestRulesExplainEveryRecordedChange lists the judgements that are still to make after a harvest.
func TestRulesExplainEveryRecordedChange(t *testing.T) {
	for _, f := range flagFacts {
		for _, c := range eachOf(f.of) {
			isExplained := findFlagRule(c, f.name) != nil || otherName(c, f.name) != "" || etcdGateOf(f.name) != ""
			if f.isLost() && !isExplained {
				t.Errorf("rules_flags.go: %s lost the flag %s (%s): is it renamed, harmless or to be refused?", c, f.name, f.in)
			}
		}
	}
	for _, f := range gateFacts {
		if f.isLost() && !f.locked.Contains(f.lastRelease(t)) && findGateRule(f.name).after == undecided {
			t.Errorf("rules_gates.go: the gate %s (%s, ends off: %t) went without a lock: is the feature on or off afterwards?", f.name, f.in, f.endsOff)
		}
	}
	for _, f := range slices.Concat(pluginFacts, controllerFacts, apiFacts, flagValueFacts, fieldValueFacts) {
		if f.isLost() && findValueRule(f.name).names == nil {
			t.Errorf("rules_values.go: %s is gone (%s): what is the remedy?", f.name, f.in)
		}
	}
	for _, f := range fieldFacts {
		isHolder := slices.ContainsFunc(fieldFacts, func(other fact) bool { return strings.HasPrefix(other.name, f.name+".") })
		for _, c := range eachOf(f.of) {
			if f.in != always && !isHolder && findFieldRule(c, f.name).path == "" {
				t.Errorf("rules_fields.go: not every %s has the field %s (%s): does it protect something?", c, f.name, f.in)
			}
		}
	}
}

func TestNoRecordedReleaseHasAnEarlyFlag(t *testing.T) {
	for _, early := range earlyFlags {
		for _, flag := range early.names {
			assert.Nil(t, find(flagFacts, early.of, flag), flag)
		}
	}
}

func TestRulesNameOnlyRecordedWords(t *testing.T) {
	known := func(of Set, name string, tables ...[]fact) {
		t.Helper()
		if !slices.ContainsFunc(tables, func(facts []fact) bool { return find(facts, of, name) != nil }) {
			t.Errorf("no recording has %s", name)
		}
	}
	for _, r := range flagRules {
		known(r.of, r.flag, flagFacts)
	}
	for _, r := range renamedFlags {
		known(r.of, r.old, flagFacts)
		known(r.of, r.new, flagFacts)
	}
	for _, r := range gateRules {
		known(All, r.name, gateFacts)
	}
	for _, r := range valueRules {
		for _, name := range r.names {
			known(All, name, pluginFacts, controllerFacts, apiFacts, flagValueFacts, fieldValueFacts)
		}
	}
	for _, r := range fieldRules {
		known(r.of, r.path, fieldFacts)
	}
	for _, r := range needRules {
		known(r.of, r.setting, flagFacts, fieldFacts)
		known(r.of, r.gate, gateFacts)
	}
	for _, r := range limitRules {
		known(r.of, r.setting, flagFacts, fieldFacts)
	}
	for _, r := range clashRules {
		for _, flag := range slices.Concat(r.flags, r.beside) {
			known(r.of, flag, flagFacts)
		}
	}
	for _, r := range ownFlags {
		known(r.of, r.flag, flagFacts)
	}
	for _, r := range etcdGates {
		known(Etcd, r.flag, flagFacts)
		known(Etcd, r.gate, gateFacts)
	}
	for _, r := range fileFlags {
		known(r.of, r.flag, flagFacts)
	}
	for _, pair := range controllerNames {
		known(ControllerManager, pair[0], controllerFacts)
		known(ControllerManager, pair[1], controllerFacts)
	}
}

// A probe is a setting that gives a component one recorded name.
type probe struct {
	Setting
	works bool // The real component takes it.
}

func probesOf(c Set, key accepted.Key, answer accepted.Answer) (probes []probe) {
	add := func(name, value string, isField bool) {
		probes = append(probes, probe{Setting{Name: name, Value: value, IsField: isField}, !answer.Verdict.Fatal()})
	}
	setting, value, _ := strings.Cut(key.Name, "=")
	switch key.Kind {
	case accepted.Flag:
		for _, value := range []string{"0", "false", "true", "x"} {
			add(key.Name, value, false)
		}
	case accepted.Gate:
		for _, on := range []string{"false", "true"} {
			if c == Proxy {
				add(gatesField+key.Name, on, true)
			} else {
				add(gatesFlag, key.Name+"="+on, false)
			}
			if answer.Locked {
				probes[len(probes)-1].works = on == answer.Default
			}
		}
	case accepted.AdmissionPlugin:
		add("enable-admission-plugins", key.Name, false)
		if key.Name != "NodeRestriction" { // kubeadm enables it.
			add("disable-admission-plugins", key.Name, false)
		}
	case accepted.Controller:
		add("controllers", key.Name, false)
		add("controllers", "*,-"+key.Name, false)
	case accepted.API:
		add("runtime-config", key.Name+"=true", false)
		add("runtime-config", key.Name+"=false", false)
	case accepted.FlagValue, accepted.FieldValue:
		add(setting, value, key.Kind == accepted.FieldValue)
	case accepted.Field:
		add(key.Name, "7", true)
	}
	return probes
}

// TestCheckAgreesWithEveryRecording goes both ways: what a real component rejects is translated or
// refused, and what it accepts is left alone. Conflicts between settings are not recorded; the
// tests on real components hold those.
func TestCheckAgreesWithEveryRecording(t *testing.T) {
	count := 0
	for _, c := range Each {
		history, err := accepted.LoadHistory(c.String())
		require.NoError(t, err)
		require.NotEmpty(t, history.Versions)
		for release, recording := range history.Recordings {
			for key, answer := range recording {
				if c == Proxy && (key.Kind == accepted.Flag || key.Kind == accepted.FlagValue) {
					continue // kubeadm has no way to give it a flag.
				}
				for _, p := range probesOf(c, key, answer) {
					count++
					checkProbe(t, c, release, recording, key, p)
				}
			}
		}
	}
	t.Log(count, "settings")
	assert.Greater(t, count, 100_000)
}

func checkProbe(t *testing.T, c Set, release string, recording accepted.Recording, key accepted.Key, p probe) {
	s := p.Setting
	setup := Setup{Component: c, Kubeadm: version(t, release), Release: version(t, release), Settings: []*Setting{&s}, Incomplete: true}
	if c == Etcd { // With a kubeadm that sets no flag of its own to clash with.
		setup.Kubeadm = version(t, "1.22.4")
		setup.ImageTag = &Setting{Value: release}
	}
	report := setup.Check()
	isLimited := key.Kind != accepted.FlagValue && slices.ContainsFunc(limitRules, func(r limitRule) bool { return r.setting == p.Name })
	switch {
	case key.Name == "AllAlpha": // It was probed beside AllBeta.
	case recording[key].Verdict == accepted.Ignored:
		if report.Changes != nil || (report.Problems == nil && report.Warnings == nil) {
			t.Errorf("%s %s ignores %s, and the check says %+v", c, release, key.Name, report)
		}
	case p.works && !isLimited && (report.Changes != nil || report.Problems != nil):
		t.Errorf("%s %s accepts %s=%s, and the check says %+v", c, release, p.Name, p.Value, report)
	case !p.works && report.Changes == nil && report.Problems == nil:
		t.Errorf("%s %s rejects %s=%s, and the check lets it pass", c, release, p.Name, p.Value)
	case !p.works && report.Problems == nil:
		for _, left := range append(s.Split, s) {
			if !left.Dropped && isFatal(recording, key, left) {
				t.Errorf("%s %s rejects %s=%s, and what it became: %s=%s", c, release, p.Name, p.Value, left.Name, left.Value)
			}
		}
	}
}

// isFatal reports whether a recording rejects a translated setting, which began as a probe of key.
func isFatal(recording accepted.Recording, key accepted.Key, s Setting) bool {
	keys := []accepted.Key{{Kind: accepted.Flag, Name: s.Name}, {Kind: key.Kind, Name: s.Name + "=" + s.Value}}
	for item := range strings.SplitSeq(s.Value, ",") {
		name, _, _ := strings.Cut(strings.TrimPrefix(item, "-"), "=")
		if key.Kind != accepted.Flag {
			keys = append(keys, accepted.Key{Kind: key.Kind, Name: name})
		}
	}
	return slices.ContainsFunc(keys, func(key accepted.Key) bool { return recording[key].Verdict.Fatal() })
}
