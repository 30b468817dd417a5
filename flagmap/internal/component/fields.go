package component

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// checkField checks a field of KubeletConfiguration or KubeProxyConfiguration.
func (c *checker) checkField(s *Setting) {
	if name, _, isGate := gateOfField(s); isGate {
		s.Dropped = !c.checkGate(s, name, c.gates[name])
		return
	}
	f := c.nearestField(s.Name)
	if f == nil { // kubeadm warns of a field that it does not know.
		return
	}
	// kubeadm writes the document anew, so a field has to be known to it and to the component.
	for _, v := range []flagmap.Version{c.Kubeadm, c.Release} {
		if f.standingOn(v) == missing {
			c.checkLostField(s, f, v)
			return
		}
	}
	c.checkSingleValue(s, fieldValueFacts, s.Name)
	c.checkFlushFrequency(s)
	for _, r := range noticeRules {
		if r.of == c.Component && r.path == s.Name && r.value == s.Value && c.in(r.in) {
			c.warn(s, s.Name+": "+s.Value, reason{text: r.text + " (" + c.Component.String() + ")"}, r.hint)
		}
	}
}

// checkFlushFrequency turns a duration into the nanoseconds that earlier releases want.
func (c *checker) checkFlushFrequency(s *Setting) {
	duration, err := time.ParseDuration(s.Value)
	isRead := flushFrequencyAsText.Contains(c.Kubeadm) && c.in(flushFrequencyAsText)
	if s.Name != "logging.flushFrequency" || err != nil || s.Value == "0" || isRead {
		return
	}
	number := strconv.FormatInt(duration.Nanoseconds(), 10)
	why := reason{text: "it is a number of nanoseconds before 1.28 (" + c.Component.String() + ")", cause: flagmap.Cause{Kind: flagmap.CauseAdded, Release: "1.28"}}
	c.change(s, flagmap.ActionValue, s.Name+": "+s.Value, s.Name+": "+number, why)
	s.Value = number
}

// nearestField returns the fact about a field, or else about the nearest field that holds it.
func (c *checker) nearestField(path string) *fact {
	for {
		f := find(fieldFacts, c.Component, path)
		dot := strings.LastIndexByte(path, '.')
		if f != nil || dot < 0 {
			return f
		}
		path = path[:dot]
	}
}

// checkLostField deals with a field that a release goes on without. That is refused if the field protects something.
func (c *checker) checkLostField(s *Setting, f *fact, v flagmap.Version) {
	r := findFieldRule(c.Component, f.name)
	if isUnset(s.Value, r.same) {
		return
	}
	why := reason{text: f.in.Why(v) + " (" + c.Component.String() + "), so it would be left out", cause: f.in.Cause(v)}
	if r.protects == "" {
		why.cause.Kind = flagmap.CauseIgnored
		c.warn(s, s.Name, why, "remove it")
		return
	}
	c.refuse(s, s.Name, why.because(r.protects), cmp.Or(r.hint, "remove it if that is acceptable"))
}

// isUnset reports whether a value says the same as no field. Unless same lists such values, they are the zero values.
func isUnset(value string, same []string) bool {
	if same == nil {
		same = []string{"false", "0"}
	}
	return value == "" || slices.ContainsFunc(same, func(other string) bool { return SameValue(other, value) })
}

// findFieldRule returns the rule for a field, or else for the nearest field that holds it, or an empty one.
func findFieldRule(of Set, path string) fieldRule {
	nearest := fieldRule{}
	for _, r := range fieldRules {
		holds := path == r.path || strings.HasPrefix(path, r.path+".")
		if r.of&of != 0 && holds && len(r.path) > len(nearest.path) {
			nearest = r
		}
	}
	return nearest
}
