package component

import (
	"cmp"
	"slices"
	"strings"
)

// checkNeededGates refuses a setting that the release takes only with a feature gate, which is off.
// The gate is not switched on unasked: on such a release the feature is not ready.
func (j *judge) checkNeededGates() {
	for _, s := range j.Settings {
		i := slices.IndexFunc(needRules, func(r needRule) bool { return r.of&j.Component != 0 && r.matches(s) })
		if i < 0 || s.Context || s.Dropped || !j.has(s) {
			continue
		}
		if gate := needRules[i].gate; j.in(cmp.Or(needRules[i].in, always)) && j.isGateOff(gate) {
			j.refuseConflict(s, s.Name, "it needs the feature gate "+gate+", which is off on "+j.emulatedRelease().String(),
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
func (j *judge) has(s *Setting) bool {
	if !s.IsField {
		return j.flags[s.Name] == s && j.accepts(flagFacts, s.Name)
	}
	f := j.nearestField(s.Name)
	return f != nil && f.standingOn(j.Kubeadm) == present && j.standing(f) == present
}

// checkClashes refuses a flag that the component does not take beside another, whoever sets that one.
func (j *judge) checkClashes() {
	for _, r := range clashRules {
		for _, flag := range r.flags {
			s := j.flags[flag]
			if r.of != j.Component || s == nil || s.Context || s.Value == "" || !j.has(s) {
				continue
			}
			if other, setter := j.clashingFlag(r, s); other != "" {
				j.refuseConflict(s, s.Name, "it cannot stand beside "+other+", which "+setter, r.hint)
			}
		}
	}
	j.checkInTreeCloud()
}

// clashingFlag returns a flag of the rule that the component gets beside s, and who sets it.
func (j *judge) clashingFlag(r clashRule, s *Setting) (flag, setter string) {
	for _, flag := range r.beside {
		value, setter := j.value(flag), "is set too"
		if own := j.ownFlag(flag); own != nil && (j.flags[flag] == nil || own.forced) {
			value = own.value
			setter = "kubeadm " + j.Kubeadm.String() + " sets itself"
		}
		isShared := func(item string) bool { return hasItem(value, strings.TrimSpace(item)) }
		if value != "" && (!r.sameItem || slices.ContainsFunc(strings.Split(s.Value, ","), isShared)) {
			return flag, setter
		}
	}
	return "", ""
}

// ownFlag returns the rule for a flag that kubeadm sets itself, or nil. An extra flag of that name replaces it.
func (j *judge) ownFlag(name string) *ownFlagRule {
	for i := range ownFlags {
		r := &ownFlags[i]
		switch {
		case r.of != j.Component || r.flag != name || !r.kubeadm.Contains(j.Kubeadm):
		case r.etcd != "" && !j.in(r.etcd):
		case r.needsCAKey && j.ExternalCA:
		default:
			return r
		}
	}
	return nil
}

// checkInTreeCloud refuses an in-tree cloud provider where a gate has switched them off.
func (j *judge) checkInTreeCloud() {
	const gate = "DisableCloudProviders"
	s := j.flags["cloud-provider"]
	if noInTreeCloud(j) || s.Context || !j.in(cloudsOffByDefault) {
		return
	}
	if disabled, given := j.gates[gate]; disabled || !given {
		j.refuseConflict(s, s.Name+": "+s.Value, "in-tree cloud providers are switched off on "+j.oldest.String(),
			"use cloud-provider: external with a cloud controller manager, or set the gate "+gate+" to false")
	}
}

// refuseConflict refuses a setting for the sake of another. If not all are known, it only warns.
func (j *judge) refuseConflict(s *Setting, word, why, hint string) {
	if j.Incomplete {
		j.warn(s, word, j.conflict(why), "unless that is changed elsewhere, "+hint)
		return
	}
	j.refuse(s, word, j.conflict(why), hint)
}
