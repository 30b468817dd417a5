package component

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// judgeValue judges the value of a flag that the release has. The flag is s's name in its usual spelling.
func (j *judge) judgeValue(s *Setting, flag string) {
	switch flag {
	case gatesFlag:
		j.judgeGates(s)
	case "enable-admission-plugins", "admission-control":
		j.editItems(s, func(plugin string) string { return j.judgePlugin(s, plugin, true) })
	case "disable-admission-plugins":
		j.editItems(s, func(plugin string) string { return j.judgePlugin(s, plugin, false) })
	case "controllers":
		j.editItems(s, func(item string) string { return j.judgeController(s, item) })
	case "runtime-config":
		j.editItems(s, func(item string) string { return j.judgeAPI(s, item) })
	case "node-labels":
		j.editItems(s, func(label string) string { return j.judgeLabel(s, label) })
	case "tls-cipher-suites":
		j.editItems(s, func(suite string) string { return j.judgeChoice(s, flagValueFacts, flag, suite) })
	case emulationFlag:
		j.judgeEmulation(s)
	default:
		if j.flags[s.Name] == s { // A value that a later one overrides is never looked at.
			j.judgeSingleValue(s, flagValueFacts, flag)
		}
	}
}

// judgeSingleValue judges a flag or a field that has one value.
func (j *judge) judgeSingleValue(s *Setting, facts []fact, name string) {
	s.Value = j.judgeChoice(s, facts, name, s.Value)
	for _, r := range limitRules {
		if r.of&j.Component != 0 && r.setting == name && !j.in(r.in) && r.matches(s.Value) {
			why := reason{text: "this value was " + r.in.Why(j.oldest) + " (" + j.Component.String() + ")", cause: r.in.Cause(j.oldest)}
			j.refuse(s, name+": "+s.Value, why, r.hint)
			return
		}
	}
}

func (r limitRule) matches(value string) bool {
	if r.values != nil {
		return slices.Contains(r.values, value)
	}
	return !slices.Contains(r.except, value)
}

// judgeChoice judges one of the values that a setting lets the caller choose from, and returns the one to use.
func (j *judge) judgeChoice(s *Setting, facts []fact, name, value string) string {
	f := find(facts, j.Component, name+"="+value)
	if f == nil || j.standing(f) == present {
		return value
	}
	r := findValueRule(f.name)
	if r.to != "" && j.accepts(facts, name+"="+r.to) {
		j.change(s, flagmap.ActionValue, name+": "+value, name+": "+r.to, j.why(f).because(r.note))
		return r.to
	}
	if j.standing(f) == unsure {
		j.warnOfDoubt(s, name+": "+value, f)
	} else {
		j.refuse(s, name+": "+value, j.why(f), cmp.Or(r.hint, wouldNotStart))
	}
	return value
}

// findValueRule returns the rule for a value, a plugin, a controller or an API version, or an empty one.
func findValueRule(name string) valueRule {
	for _, r := range valueRules {
		if slices.Contains(r.names, name) {
			return r
		}
	}
	return valueRule{}
}

// judgeSwitch judges an item that switches something on or off, and reports whether it stays.
func (j *judge) judgeSwitch(s *Setting, item string, f *fact, on bool) (stays bool) {
	word := s.Name + ": " + item
	switch {
	case j.standing(f) == present:
	case j.standing(f) == unsure:
		j.warnOfDoubt(s, word, f)
	case on:
		j.refuse(s, word, j.why(f), cmp.Or(findValueRule(f.name).hint, wouldNotStart))
	default:
		j.change(s, flagmap.ActionDrop, word, "", j.why(f).because("what is not there is off"))
		return false
	}
	return true
}

func (j *judge) judgePlugin(s *Setting, plugin string, on bool) string {
	f := find(pluginFacts, j.Component, plugin)
	if f == nil {
		j.noteUnknown(s, plugin)
	} else if !j.judgeSwitch(s, plugin, f, on) {
		return ""
	}
	return plugin
}

func (j *judge) judgeController(s *Setting, item string) string {
	name, off := strings.CutPrefix(item, "-")
	f := find(controllerFacts, j.Component, name)
	if f == nil {
		if name != "*" {
			j.noteUnknown(s, name)
		}
		return item
	}
	if other := otherControllerName(name); j.standing(f) != present && j.accepts(controllerFacts, other) {
		renamed := strings.TrimSuffix(item, name) + other
		j.change(s, flagmap.ActionValue, s.Name+": "+item, s.Name+": "+renamed, j.why(f))
		return renamed
	}
	if !j.judgeSwitch(s, item, f, !off) {
		return ""
	}
	return item
}

func otherControllerName(name string) string {
	for _, pair := range controllerNames {
		if i := slices.Index(pair[:], name); i >= 0 {
			return pair[1-i]
		}
	}
	return ""
}

// judgeAPI judges an item of runtime-config: GROUP/VERSION, perhaps with /RESOURCE, perhaps with =BOOL.
func (j *judge) judgeAPI(s *Setting, item string) string {
	key, value, _ := strings.Cut(item, "=")
	key = strings.TrimSpace(key)
	value = strings.TrimSpace(value)
	if key == "api/all" && value == "" && !j.in(bareAllAPIsIn) {
		why := reason{text: "without a value it was " + bareAllAPIsIn.Why(j.oldest), cause: bareAllAPIsIn.Cause(j.oldest)}
		j.change(s, flagmap.ActionDrop, s.Name+": "+item, "", why.because("it had no effect, unlike api/all=true"))
		return ""
	}
	group, rest, _ := strings.Cut(key, "/")
	version, _, _ := strings.Cut(rest, "/")
	f := find(apiFacts, j.Component, group+"/"+version)
	if f != nil && !j.judgeSwitch(s, item, f, !isOff(value) && value != "0") {
		return ""
	}
	return item
}

// judgeLabel refuses a label that a kubelet may not give itself.
func (j *judge) judgeLabel(s *Setting, label string) string {
	key, _, _ := strings.Cut(label, "=")
	key = strings.TrimSpace(key)
	domain, _, hasDomain := strings.Cut(key, "/")
	isUnder := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	if j.in(anyLabelIn) || !hasDomain || !slices.ContainsFunc(reservedDomains, isUnder) || slices.ContainsFunc(kubeletDomains, isUnder) {
		return label
	}
	if slices.ContainsFunc(kubeletLabels, func(r labelRule) bool { return r.key == key && j.in(r.in) }) {
		return label
	}
	why := reason{text: "a kubelet's right to give itself this label was " + anyLabelIn.Why(j.oldest), cause: anyLabelIn.Cause(j.oldest)}
	j.refuse(s, s.Name+": "+label, why, "use `kubectl label node` after it has joined, or a label under node.kubernetes.io")
	return label
}
