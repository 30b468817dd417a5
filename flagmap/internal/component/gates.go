package component

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

const (
	gatesFlag     = "feature-gates"
	gatesField    = "featureGates."
	emulationFlag = "emulated-version"
)

// cutGate reads NAME=BOOL.
func cutGate(item string) (name string, on, ok bool) {
	name, text, _ := strings.Cut(item, "=")
	on, err := strconv.ParseBool(strings.TrimSpace(text))
	return strings.TrimSpace(name), on, err == nil
}

func gateOfField(s *Setting) (name string, on, ok bool) {
	name, isGate := strings.CutPrefix(s.Name, gatesField)
	if !s.IsField || !isGate {
		return "", false, false
	}
	return cutGate(name + "=" + s.Value)
}

// judgeGates judges the items of --feature-gates. A gate that is repeated is judged by its last value.
func (j *judge) judgeGates(s *Setting) {
	j.editItems(s, func(item string) string {
		if name, _, ok := cutGate(item); ok && !j.judgeGate(s, name, j.gates[name]) {
			return ""
		}
		return item
	})
}

// judgeGate reports whether a gate stays.
func (j *judge) judgeGate(s *Setting, name string, on bool) (stays bool) {
	f := find(gateFacts, j.Component, name)
	if f == nil {
		j.noteUnknown(s, name)
		return true
	}
	emulated := j.emulatedRelease()
	switch {
	case j.standing(f) != present:
		return j.judgeMissingGate(s, f, on)
	case f.phased && f.standingOn(emulated) == missing:
		older := *j
		older.Report = Report{}
		older.oldest = emulated
		older.newest = emulated
		stays = older.judgeMissingGate(s, f, on)
		j.Changes = append(j.Changes, older.Changes...)
		j.Problems = append(j.Problems, older.Problems...)
		return stays
	case f.locked.Contains(emulated) && on == f.off.Contains(emulated):
		lock := strconv.FormatBool(!on)
		j.refuse(s, name+"="+strconv.FormatBool(on), j.conflict("the feature gate is locked to "+lock+" on "+emulated.String()),
			"remove it: the gate can no longer be changed")
	case j.Component != Etcd && name == "AllAlpha" && on && !j.gates["AllBeta"] && j.in(allAlphaNeedsBeta):
		j.refuse(s, "AllAlpha=true", j.conflict("some alpha features depend on beta features that are off"), "add AllBeta=true, or name the gates that you need")
	}
	return true
}

// judgeMissingGate drops a gate whose value is what the release does anyway, and refuses any other.
func (j *judge) judgeMissingGate(s *Setting, f *fact, on bool) (stays bool) {
	r := findGateRule(f.name)
	fixed := r.after
	switch {
	case j.isNew(f):
		fixed = cmp.Or(r.before, alwaysOff)
	case fixed == unjudged && f.endsOff:
		fixed = alwaysOff
	case fixed == unjudged && f.in != f.unsure:
		fixed = alwaysOn
	case fixed == unjudged: // No release is known to have had it.
		fixed = alwaysOff
	}
	why := j.why(f)
	why.text = "feature gate " + why.text
	word := f.name + "=" + strconv.FormatBool(on)
	switch {
	case j.standing(f) == unsure:
		j.warnOfDoubt(s, word, f)
	case fixed == either:
		j.change(s, flagmap.ActionDrop, f.name, "", why.because("what it was about is gone too"))
		return false
	case on == (fixed == alwaysOn):
		j.change(s, flagmap.ActionDrop, f.name, "", why.because("this release always behaves as with "+strconv.FormatBool(on)))
		return false
	default:
		j.refuse(s, word, why.because("this release always behaves as with "+strconv.FormatBool(!on)), cmp.Or(r.hint, "remove it if that is acceptable"))
	}
	return true
}

func findGateRule(name string) gateRule {
	if i := slices.IndexFunc(gateRules, func(r gateRule) bool { return r.name == name }); i >= 0 {
		return gateRules[i]
	}
	return gateRule{}
}

// isGateOff reports whether a gate that the component has is known to be off.
func (j *judge) isGateOff(name string) bool {
	f := find(gateFacts, j.Component, name)
	if f == nil || j.standing(f) != present {
		return false
	}
	if on, given := j.gates[name]; given {
		return !on
	}
	return f.off.Contains(j.emulatedRelease()) && !j.gates["AllAlpha"] && !j.gates["AllBeta"]
}

// emulatedRelease returns the release whose gates hold: the one that the component emulates, or else its own.
func (j *judge) emulatedRelease() flagmap.Version {
	if v, ok := j.wantedEmulation(); ok && j.canEmulate(v) && v.Minor() < j.oldest.Minor() {
		return v
	}
	return j.oldest
}

// wantedEmulation reads --emulated-version, which is 1.31 or kube=1.31.
func (j *judge) wantedEmulation() (flagmap.Version, bool) {
	v, err := flagmap.ParseVersion(strings.TrimPrefix(strings.TrimSpace(j.value(emulationFlag)), "kube="))
	return v, err == nil && j.Component&ControlPlane != 0
}

func (j *judge) canEmulate(v flagmap.Version) bool {
	back := j.oldest.Minor() - v.Minor()
	return !v.HasPatch() && emulable.Contains(v) && back >= 0 && back <= emulatedMinors
}

func (j *judge) judgeEmulation(s *Setting) {
	v, ok := j.wantedEmulation()
	if !ok || j.flags[emulationFlag] != s || j.canEmulate(v) || !j.in(emulable) {
		return
	}
	j.refuse(s, s.Name+": "+s.Value, j.conflict(j.oldest.String()+" cannot emulate this release"),
		"name a minor release, such as 1.32, from 1.31 on and at most "+strconv.Itoa(emulatedMinors)+" before the component's own")
}
