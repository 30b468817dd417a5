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

// checkGates checks the items of --feature-gates. A gate that is repeated is checked by its last value.
func (c *checker) checkGates(s *Setting) {
	c.editItems(s, func(item string) string {
		if name, _, ok := cutGate(item); ok && !c.checkGate(s, name, c.gates[name]) {
			return ""
		}
		return item
	})
}

// checkGate reports whether a gate stays.
func (c *checker) checkGate(s *Setting, name string, on bool) (stays bool) {
	f := find(gateFacts, c.Component, name)
	if f == nil {
		c.noteUnknown(s, name)
		return true
	}
	emulated := c.emulatedRelease()
	switch {
	case c.standing(f) != present:
		return c.checkMissingGate(s, f, on)
	case f.phased && f.standingOn(emulated) == missing:
		older := *c
		older.Report = Report{}
		older.oldest = emulated
		older.newest = emulated
		stays = older.checkMissingGate(s, f, on)
		c.Changes = append(c.Changes, older.Changes...)
		c.Problems = append(c.Problems, older.Problems...)
		return stays
	case f.locked.Contains(emulated) && on == f.off.Contains(emulated):
		lock := strconv.FormatBool(!on)
		c.refuse(s, name+"="+strconv.FormatBool(on), c.conflict("the feature gate is locked to "+lock+" on "+emulated.String()),
			"remove it: the gate can no longer be changed")
	case c.Component != Etcd && name == "AllAlpha" && on && !c.gates["AllBeta"] && c.in(allAlphaNeedsBeta):
		c.refuse(s, "AllAlpha=true", c.conflict("some alpha features depend on beta features that are off"), "add AllBeta=true, or name the gates that you need")
	}
	return true
}

// checkMissingGate drops a gate whose value is what the release does anyway, and refuses any other.
func (c *checker) checkMissingGate(s *Setting, f *fact, on bool) (stays bool) {
	r := findGateRule(f.name)
	fixed := r.after
	switch {
	case c.isNew(f):
		fixed = cmp.Or(r.before, alwaysOff)
	case fixed == undecided && f.endsOff:
		fixed = alwaysOff
	case fixed == undecided && f.in != f.unsure:
		fixed = alwaysOn
	case fixed == undecided: // No release is known to have had it.
		fixed = alwaysOff
	}
	why := c.why(f)
	why.text = "feature gate " + why.text
	word := f.name + "=" + strconv.FormatBool(on)
	switch {
	case c.standing(f) == unsure:
		c.warnOfDoubt(s, word, f)
	case fixed == either:
		c.change(s, flagmap.ActionDrop, f.name, "", why.because("what it was about is gone too"))
		return false
	case on == (fixed == alwaysOn):
		c.change(s, flagmap.ActionDrop, f.name, "", why.because("this release always behaves as with "+strconv.FormatBool(on)))
		return false
	default:
		c.refuse(s, word, why.because("this release always behaves as with "+strconv.FormatBool(!on)), cmp.Or(r.hint, "remove it if that is acceptable"))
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
func (c *checker) isGateOff(name string) bool {
	f := find(gateFacts, c.Component, name)
	if f == nil || c.standing(f) != present {
		return false
	}
	if on, given := c.gates[name]; given {
		return !on
	}
	return f.off.Contains(c.emulatedRelease()) && !c.gates["AllAlpha"] && !c.gates["AllBeta"]
}

// emulatedRelease returns the release whose gates hold: the one that the component emulates, or else its own.
func (c *checker) emulatedRelease() flagmap.Version {
	if v, ok := c.wantedEmulation(); ok && c.canEmulate(v) && v.Minor() < c.oldest.Minor() {
		return v
	}
	return c.oldest
}

// wantedEmulation reads --emulated-version, which is 1.31 or kube=1.31.
func (c *checker) wantedEmulation() (flagmap.Version, bool) {
	v, err := flagmap.ParseVersion(strings.TrimPrefix(strings.TrimSpace(c.value(emulationFlag)), "kube="))
	return v, err == nil && c.Component&ControlPlane != 0
}

func (c *checker) canEmulate(v flagmap.Version) bool {
	back := c.oldest.Minor() - v.Minor()
	return !v.HasPatch() && emulable.Contains(v) && back >= 0 && back <= emulatedMinors
}

func (c *checker) checkEmulation(s *Setting) {
	v, ok := c.wantedEmulation()
	if !ok || c.flags[emulationFlag] != s || c.canEmulate(v) || !c.in(emulable) {
		return
	}
	c.refuse(s, s.Name+": "+s.Value, c.conflict(c.oldest.String()+" cannot emulate this release"),
		"name a minor release, such as 1.32, from 1.31 on and at most "+strconv.Itoa(emulatedMinors)+" before the component's own")
}
