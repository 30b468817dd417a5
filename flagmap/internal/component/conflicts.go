package component

import (
	"cmp"
	"slices"
	"strings"
)

// checkNeededGates refuses a setting that the release takes only with a feature gate, which is off.
// The gate is not switched on unasked: on such a release the feature is not ready.
func (c *checker) checkNeededGates() {
	for _, s := range c.Settings {
		i := slices.IndexFunc(needRules, func(r needRule) bool { return r.of&c.Component != 0 && r.matches(s) })
		if i < 0 || s.Context || s.Dropped || !c.has(s) {
			continue
		}
		if gate := needRules[i].gate; c.in(cmp.Or(needRules[i].in, always)) && c.isGateOff(gate) {
			c.refuseConflict(s, s.Name, "it needs the feature gate "+gate+", which is off on "+c.emulatedRelease().String(),
				"set the gate "+gate+" to true, or remove "+s.Name)
		}
	}
}

func (r needRule) matches(s *Setting) bool {
	switch {
	case s.Name != r.setting && !strings.HasPrefix(s.Name, r.setting+"."):
		return false
	case r.value != "":
		return s.Value == r.value
	}
	return !isUnset(s.Value, r.except)
}

// has reports whether a setting reaches the component.
func (c *checker) has(s *Setting) bool {
	if !s.IsField {
		return c.flags[s.Name] == s && c.accepts(flagFacts, s.Name)
	}
	f := c.nearestField(s.Name)
	return f != nil && f.standingOn(c.Kubeadm) == present && c.standing(f) == present
}

// checkClashes refuses a flag that the component does not take beside another, whoever sets that one.
func (c *checker) checkClashes() {
	for _, r := range clashRules {
		for _, flag := range r.flags {
			s := c.flags[flag]
			if r.of != c.Component || s == nil || s.Context || s.Value == "" || !c.has(s) {
				continue
			}
			if other, setter := c.clashingFlag(r, s); other != "" {
				c.refuseConflict(s, s.Name, "it cannot stand beside "+other+", which "+setter, r.hint)
			}
		}
	}
	c.checkInTreeCloud()
}

// clashingFlag returns a flag of the rule that the component gets beside s, and who sets it.
func (c *checker) clashingFlag(r clashRule, s *Setting) (flag, setter string) {
	for _, flag := range r.beside {
		value, setter := c.value(flag), "is set too"
		if own := c.ownFlag(flag); own != nil && (c.flags[flag] == nil || own.forced) {
			value = own.value
			setter = "kubeadm " + c.Kubeadm.String() + " sets itself"
		}
		isShared := func(item string) bool { return hasItem(value, strings.TrimSpace(item)) }
		if value != "" && (!r.sameItem || slices.ContainsFunc(strings.Split(s.Value, ","), isShared)) {
			return flag, setter
		}
	}
	return "", ""
}

// ownFlag returns the rule for a flag that kubeadm sets itself, or nil. An extra flag of that name replaces it.
func (c *checker) ownFlag(name string) *ownFlagRule {
	for i := range ownFlags {
		r := &ownFlags[i]
		switch {
		case r.of != c.Component || r.flag != name || !r.kubeadm.Contains(c.Kubeadm):
		case r.etcd != "" && !c.in(r.etcd):
		case r.needsCAKey && c.ExternalCA:
		default:
			return r
		}
	}
	return nil
}

// checkInTreeCloud refuses an in-tree cloud provider where a gate has switched them off.
func (c *checker) checkInTreeCloud() {
	const gate = "DisableCloudProviders"
	s := c.flags["cloud-provider"]
	if noInTreeCloud(c) || s.Context || !c.in(cloudsOffByDefault) {
		return
	}
	if disabled, given := c.gates[gate]; disabled || !given {
		c.refuseConflict(s, s.Name+": "+s.Value, "in-tree cloud providers are switched off on "+c.oldest.String(),
			"use cloud-provider: external with a cloud controller manager, or set the gate "+gate+" to false")
	}
}

// refuseConflict refuses a setting for the sake of another. If not all are known, it only warns.
func (c *checker) refuseConflict(s *Setting, word, why, hint string) {
	if c.Incomplete {
		c.warn(s, word, c.conflict(why), "unless that is changed elsewhere, "+hint)
		return
	}
	c.refuse(s, word, c.conflict(why), hint)
}
