package component

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

const wouldNotStart = "remove it if you can do without it; the component would not start with it"

func (j *judge) judgeFlag(s *Setting) {
	f := find(flagFacts, j.Component, s.Name)
	if f == nil && j.Component != Etcd { // The Kubernetes components read _ as -.
		f = find(flagFacts, j.Component, strings.ReplaceAll(s.Name, "_", "-"))
	}
	switch {
	case f == nil:
		j.judgeUnknownFlag(s)
	case j.standing(f) == present:
		j.judgeValue(s, f.name)
	default:
		j.judgeMissingFlag(s, f)
	}
}

func (j *judge) judgeUnknownFlag(s *Setting) {
	if find(gateFacts, j.Component, s.Name) == nil {
		j.noteUnknown(s, s.Name)
		return
	}
	// In --apiserver-extra-args feature-gates=A=true,B=true the comma ends the flag.
	j.refuse(s, s.Name, j.conflict("it is a feature gate, and would be passed as a flag"),
		"put it into feature-gates; a list of several gates needs a config file")
}

// judgeMissingFlag renames, drops or refuses a flag that the release lacks.
func (j *judge) judgeMissingFlag(s *Setting, f *fact) {
	if other := otherName(j.Component, f.name); other != "" && j.accepts(flagFacts, other) {
		j.useOtherName(s, other, j.why(f))
		return
	}
	r := findFlagRule(j.Component, f.name)
	switch {
	case j.standing(f) == unsure:
		j.warnOfDoubt(s, s.Name, f)
	case r == nil && j.isNew(f) && isOff(s.Value):
		j.drop(s, j.why(f).because("it is switched off"))
	case r == nil:
		j.refuse(s, s.Name+": "+s.Value, j.why(f), wouldNotStart)
	case r.isHarmless(j, s.Value):
		j.drop(s, j.why(f).because(cmp.Or(r.note, "this value had no effect")))
	default:
		j.refuse(s, s.Name+": "+s.Value, j.why(f), cmp.Or(r.hint, wouldNotStart))
	}
}

// useOtherName renames a flag, unless the caller gave it under the other name too.
func (j *judge) useOtherName(s *Setting, name string, why reason) {
	switch other := j.flags[name]; {
	case other == nil:
		j.rename(s, name, why)
	case SameValue(other.Value, s.Value):
		j.drop(s, why.because(name+" says the same"))
	default:
		j.refuse(s, s.Name, why.because("it says "+s.Value+", and "+name+" says "+other.Value), "keep only "+name)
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
func (r *flagRule) isHarmless(j *judge, value string) bool {
	if on, err := strconv.ParseBool(value); err == nil && slices.Contains(r.dropFor, strconv.FormatBool(on)) {
		return true
	}
	if slices.ContainsFunc(r.dropFor, func(harmless string) bool { return SameValue(harmless, value) }) {
		return true
	}
	return r.dropIf != nil && r.dropIf(j)
}

// The conditions that rules name.

func anyValue(*judge) bool { return true }

func logsToStderr(j *judge) bool {
	toStderr, err := strconv.ParseBool(j.value("logtostderr"))
	return toStderr || err != nil
}

func noInTreeCloud(j *judge) bool {
	return j.value("cloud-provider") == "" || j.value("cloud-provider") == "external"
}

func noPolicyConfigMap(j *judge) bool { return j.value("policy-configmap") == "" }

func taintsEvict(j *judge) bool {
	byTaints, given := j.gates["TaintBasedEvictions"]
	return !isOff(j.value("enable-taint-manager")) && (byTaints || !given)
}

func runtimeIsRemote(j *judge) bool {
	return j.RemoteRuntime || j.value("container-runtime") == "remote" || j.value("container-runtime-endpoint") != ""
}

func isNoV2Proxy(j *judge) bool { return j.value("proxy") == "" || j.value("proxy") == "off" }

// in reports whether the component's release is among r. For etcd, r has to be releases of etcd.
func (j *judge) in(r flagmap.Releases) bool { return r.Contains(j.oldest) }
