package component

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// checkValue checks the value of a flag that the release has. The flag is s's name in its usual spelling.
func (c *checker) checkValue(s *Setting, flag string) {
	switch flag {
	case gatesFlag:
		c.checkGates(s)
	case "enable-admission-plugins", "admission-control":
		c.editItems(s, func(plugin string) string { return c.checkPlugin(s, plugin, true) })
	case "disable-admission-plugins":
		c.editItems(s, func(plugin string) string { return c.checkPlugin(s, plugin, false) })
	case "controllers":
		c.editItems(s, func(item string) string { return c.checkController(s, item) })
	case "runtime-config":
		c.editItems(s, func(item string) string { return c.checkAPI(s, item) })
	case "node-labels":
		c.editItems(s, func(label string) string { return c.checkLabel(s, label) })
	case "tls-cipher-suites":
		c.editItems(s, func(suite string) string { return c.checkChoice(s, flagValueFacts, flag, suite) })
	case emulationFlag:
		c.checkEmulation(s)
	default:
		if c.flags[s.Name] == s { // A value that a later one overrides is never looked at.
			c.checkSingleValue(s, flagValueFacts, flag)
		}
	}
}

// checkSingleValue checks a flag or a field that has one value.
func (c *checker) checkSingleValue(s *Setting, facts []fact, name string) {
	s.Value = c.checkChoice(s, facts, name, s.Value)
	for _, r := range limitRules {
		if r.of&c.Component != 0 && r.setting == name && !c.in(r.in) && r.matches(s.Value) {
			why := reason{text: "this value was " + r.in.Why(c.oldest) + " (" + c.Component.String() + ")", cause: r.in.Cause(c.oldest)}
			c.refuse(s, name+": "+s.Value, why, r.hint)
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

// checkChoice checks one of the values that a setting lets the caller choose from, and returns the one to use.
func (c *checker) checkChoice(s *Setting, facts []fact, name, value string) string {
	f := find(facts, c.Component, name+"="+value)
	if f == nil || c.standing(f) == present {
		return value
	}
	r := findValueRule(f.name)
	if r.to != "" && c.accepts(facts, name+"="+r.to) {
		c.change(s, flagmap.ActionValue, name+": "+value, name+": "+r.to, c.why(f).because(r.note))
		return r.to
	}
	if c.standing(f) == unsure {
		c.warnOfDoubt(s, name+": "+value, f)
	} else {
		c.refuse(s, name+": "+value, c.why(f), cmp.Or(r.hint, wouldNotStart))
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

// checkSwitch checks an item that switches something on or off, and reports whether it stays.
func (c *checker) checkSwitch(s *Setting, item string, f *fact, on bool) (stays bool) {
	word := s.Name + ": " + item
	switch {
	case c.standing(f) == present:
	case c.standing(f) == unsure:
		c.warnOfDoubt(s, word, f)
	case on:
		c.refuse(s, word, c.why(f), cmp.Or(findValueRule(f.name).hint, wouldNotStart))
	default:
		c.change(s, flagmap.ActionDrop, word, "", c.why(f).because("what is not there is off"))
		return false
	}
	return true
}

func (c *checker) checkPlugin(s *Setting, plugin string, on bool) string {
	f := find(pluginFacts, c.Component, plugin)
	if f == nil {
		c.noteUnknown(s, plugin)
	} else if !c.checkSwitch(s, plugin, f, on) {
		return ""
	}
	return plugin
}

func (c *checker) checkController(s *Setting, item string) string {
	name, off := strings.CutPrefix(item, "-")
	f := find(controllerFacts, c.Component, name)
	if f == nil {
		if name != "*" {
			c.noteUnknown(s, name)
		}
		return item
	}
	if other := otherControllerName(name); c.standing(f) != present && c.accepts(controllerFacts, other) {
		renamed := strings.TrimSuffix(item, name) + other
		c.change(s, flagmap.ActionValue, s.Name+": "+item, s.Name+": "+renamed, c.why(f))
		return renamed
	}
	if !c.checkSwitch(s, item, f, !off) {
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

// checkAPI checks an item of runtime-config: GROUP/VERSION, perhaps with /RESOURCE, perhaps with =BOOL.
func (c *checker) checkAPI(s *Setting, item string) string {
	key, value, _ := strings.Cut(item, "=")
	key = strings.TrimSpace(key)
	value = strings.TrimSpace(value)
	if key == "api/all" && value == "" && !c.in(bareAllAPIsIn) {
		why := reason{text: "without a value it was " + bareAllAPIsIn.Why(c.oldest), cause: bareAllAPIsIn.Cause(c.oldest)}
		c.change(s, flagmap.ActionDrop, s.Name+": "+item, "", why.because("it had no effect, unlike api/all=true"))
		return ""
	}
	group, rest, _ := strings.Cut(key, "/")
	version, _, _ := strings.Cut(rest, "/")
	f := find(apiFacts, c.Component, group+"/"+version)
	if f != nil && !c.checkSwitch(s, item, f, !isOff(value) && value != "0") {
		return ""
	}
	return item
}

// checkLabel refuses a label that a kubelet may not give itself.
func (c *checker) checkLabel(s *Setting, label string) string {
	key, _, _ := strings.Cut(label, "=")
	key = strings.TrimSpace(key)
	domain, _, hasDomain := strings.Cut(key, "/")
	isUnder := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	if c.in(anyLabelIn) || !hasDomain || !slices.ContainsFunc(reservedDomains, isUnder) || slices.ContainsFunc(kubeletDomains, isUnder) {
		return label
	}
	if slices.ContainsFunc(kubeletLabels, func(r labelRule) bool { return r.key == key && c.in(r.in) }) {
		return label
	}
	why := reason{text: "a kubelet's right to give itself this label was " + anyLabelIn.Why(c.oldest), cause: anyLabelIn.Cause(c.oldest)}
	c.refuse(s, s.Name+": "+label, why, "use `kubectl label node` after it has joined, or a label under node.kubernetes.io")
	return label
}
