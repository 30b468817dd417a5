package component

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

const wouldNotStart = "remove it if you can do without it; the component would not start with it"

func (c *checker) checkFlag(s *Setting) {
	f := find(flagFacts, c.Component, s.Name)
	if f == nil && c.Component != Etcd { // The Kubernetes components read _ as -.
		f = find(flagFacts, c.Component, strings.ReplaceAll(s.Name, "_", "-"))
	}
	switch {
	case f == nil:
		c.checkUnknownFlag(s)
	case c.standing(f) == present:
		c.checkValue(s, f.name)
	default:
		c.checkMissingFlag(s, f)
	}
}

func (c *checker) checkUnknownFlag(s *Setting) {
	switch {
	case isEarlyFlag(c.Component, strings.ReplaceAll(s.Name, "_", "-")):
		why := reason{text: "removed before 1.13 (" + c.Component.String() + ")", cause: flagmap.Cause{Kind: flagmap.CauseRemoved}}
		c.refuse(s, s.Name, why, wouldNotStart)
	case find(gateFacts, c.Component, s.Name) != nil:
		// In --apiserver-extra-args feature-gates=A=true,B=true the comma ends the flag.
		c.refuse(s, s.Name, c.conflict("it is a feature gate, and would be passed as a flag"),
			"put it into feature-gates; a list of several gates needs a config file")
	default:
		c.noteUnknown(s, s.Name)
	}
}

func isEarlyFlag(of Set, flag string) bool {
	for _, early := range earlyFlags {
		if early.of == of && slices.Contains(early.names, flag) {
			return true
		}
	}
	return false
}

// checkMissingFlag renames, drops or refuses a flag that the release lacks.
func (c *checker) checkMissingFlag(s *Setting, f *fact) {
	if other := otherName(c.Component, f.name); other != "" && c.accepts(flagFacts, other) {
		c.useOtherName(s, other, c.why(f))
		return
	}
	r := findFlagRule(c.Component, f.name)
	switch {
	case c.standing(f) == unsure:
		c.warnOfDoubt(s, s.Name, f)
	case r == nil && c.isNew(f) && isOff(s.Value):
		c.drop(s, c.why(f).because("it is switched off"))
	case r == nil:
		c.refuse(s, s.Name+": "+s.Value, c.why(f), wouldNotStart)
	case r.isHarmless(c, s.Value):
		c.drop(s, c.why(f).because(cmp.Or(r.note, "this value had no effect")))
	default:
		c.refuse(s, s.Name+": "+s.Value, c.why(f), cmp.Or(r.hint, wouldNotStart))
	}
}

// useOtherName renames a flag, unless the caller gave it under the other name too.
func (c *checker) useOtherName(s *Setting, name string, why reason) {
	switch other := c.flags[name]; {
	case other == nil:
		c.rename(s, name, why)
	case SameValue(other.Value, s.Value):
		c.drop(s, why.because(name+" says the same"))
	default:
		c.refuse(s, s.Name, why.because("it says "+s.Value+", and "+name+" says "+other.Value), "keep only "+name)
	}
}

// otherName returns the name that a flag had before it was renamed, or has since, or "".
func otherName(of Set, flag string) string {
	for _, r := range renamedFlags {
		switch {
		case r.of&of == 0:
		case r.old == flag:
			return r.new
		case r.new == flag:
			return r.old
		}
	}
	return ""
}

func findFlagRule(of Set, flag string) *flagRule {
	for i := range flagRules {
		if r := &flagRules[i]; r.flag == flag && r.of&of != 0 {
			return r
		}
	}
	return nil
}

// isHarmless reports whether the component does the same without the flag.
func (r *flagRule) isHarmless(c *checker, value string) bool {
	if on, err := strconv.ParseBool(value); err == nil && slices.Contains(r.dropFor, strconv.FormatBool(on)) {
		return true
	}
	if slices.ContainsFunc(r.dropFor, func(harmless string) bool { return SameValue(harmless, value) }) {
		return true
	}
	return r.dropIf != nil && r.dropIf(c)
}

// The conditions that rules name.

func anyValue(*checker) bool { return true }

func logsToStderr(c *checker) bool {
	toStderr, err := strconv.ParseBool(c.value("logtostderr"))
	return toStderr || err != nil
}

func noInTreeCloud(c *checker) bool {
	return c.value("cloud-provider") == "" || c.value("cloud-provider") == "external"
}

func noPolicyConfigMap(c *checker) bool { return c.value("policy-configmap") == "" }

func taintsEvict(c *checker) bool {
	byTaints, given := c.gates["TaintBasedEvictions"]
	return !isOff(c.value("enable-taint-manager")) && (byTaints || !given)
}

func runtimeIsRemote(c *checker) bool {
	return c.RemoteRuntime || c.value("container-runtime") == "remote" || c.value("container-runtime-endpoint") != ""
}

func isNoV2Proxy(c *checker) bool { return c.value("proxy") == "" || c.value("proxy") == "off" }

// in reports whether the component's release is among r. For etcd, r has to be releases of etcd.
func (c *checker) in(r flagmap.Releases) bool { return r.Contains(c.oldest) }
