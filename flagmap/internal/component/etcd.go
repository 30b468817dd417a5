package component

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// findEtcdRelease works out which etcd will run, and reports whether it could.
func (c *checker) findEtcdRelease() bool {
	if c.ImageTag == nil {
		c.oldest, c.newest = etcdBounds(c.Kubeadm, c.Release)
		return true
	}
	tag, _, _ := strings.Cut(c.ImageTag.Value, "@")
	v, err := flagmap.ParseVersion(tag)
	if err != nil || !etcdReleases.Contains(v) {
		if c.Settings != nil {
			c.warn(c.ImageTag, c.ImageTag.Name+": "+c.ImageTag.Value, c.conflict("it names no release, so the flags are not checked"), "use a tag such as 3.6.5-0")
		}
		return false
	}
	c.oldest = v
	c.newest = v
	c.checkOwnEtcdFlags()
	return true
}

// etcdBounds returns the bounds of the etcd that a kubeadm installs for a Kubernetes release.
func etcdBounds(kubeadm, release flagmap.Version) (oldest, newest flagmap.Version) {
	forKubeadm := installedEtcdOf(kubeadm)
	oldest, _ = flagmap.ParseVersion(forKubeadm.oldest)
	newest, _ = flagmap.ParseVersion(forKubeadm.newest)
	if release.Minor() >= kubeadm.Minor() || sameEtcdForAll.Contains(kubeadm) {
		return oldest, newest
	}
	// For an older release, kubeadm has that release's etcd or a later patch of it.
	oldest, _ = flagmap.ParseVersion(installedEtcdOf(release).oldest)
	if oldest.Minor() < newest.Minor() {
		newest, _ = flagmap.ParseVersion("3." + strconv.Itoa(oldest.Minor()))
	}
	return oldest, newest
}

func installedEtcdOf(v flagmap.Version) installedEtcdRule {
	i := slices.IndexFunc(installedEtcd, func(r installedEtcdRule) bool { return r.kubeadm.Contains(v) })
	return installedEtcd[max(i, 0)]
}

// checkOwnEtcdFlags refuses an etcd that lacks a flag which kubeadm always gives it.
func (c *checker) checkOwnEtcdFlags() {
	for _, own := range ownFlags {
		f := find(flagFacts, Etcd, own.flag)
		if own.of == Etcd && c.ownFlag(own.flag) != nil && c.standing(f) == missing {
			c.refuseConflict(c.ImageTag, c.ImageTag.Name+": "+c.ImageTag.Value,
				"kubeadm "+c.Kubeadm.String()+" sets "+own.flag+", which this etcd does not have", "remove imageTag, or take the flag out with a patch")
			return
		}
	}
}

// matchEtcdSpellings leaves each setting in one spelling. etcd 3.6 has two for many, and exits if it
// gets both, although one of them may be kubeadm's.
func (c *checker) matchEtcdSpellings() {
	for _, s := range c.Settings {
		if s.Name == gatesFlag {
			c.editItems(s, func(item string) string { return c.gateToFlag(s, item) })
		}
	}
	c.index()
	for _, s := range c.Settings {
		if gate := etcdGateOf(s.Name); gate != "" {
			c.flagToGate(s, gate)
		}
		other := otherName(Etcd, s.Name)
		if s.Dropped || !c.accepts(flagFacts, s.Name) || !c.accepts(flagFacts, other) {
			continue
		}
		isOld := strings.HasPrefix(s.Name, "experimental-")
		if c.ownFlag(other) != nil || (c.flags[other] != nil && isOld && c.ownFlag(s.Name) == nil) {
			c.useOtherName(s, other, c.conflict("it cannot stand beside "+other))
		}
	}
	c.index()
}

func etcdGateOf(flag string) string {
	if i := slices.IndexFunc(etcdGates, func(r etcdGateRule) bool { return r.flag == flag }); i >= 0 {
		return etcdGates[i].gate
	}
	return ""
}

// gateToFlag turns an item of feature-gates into the flag that it replaced, where this etcd has no
// gates or kubeadm sets that flag. It returns what is left of the item.
func (c *checker) gateToFlag(s *Setting, item string) string {
	gate, on, ok := cutGate(item)
	i := slices.IndexFunc(etcdGates, func(r etcdGateRule) bool { return r.gate == gate })
	if !ok || i < 0 {
		return item
	}
	flag, value := etcdGates[i].flag, strconv.FormatBool(on)
	hasGates := c.accepts(flagFacts, gatesFlag)
	if !c.accepts(flagFacts, flag) || (hasGates && c.ownFlag(flag) == nil) {
		return item
	}
	why := c.conflict("it cannot stand beside " + flag)
	if !hasGates {
		why = c.why(find(flagFacts, Etcd, gatesFlag))
	}
	switch other := c.flags[flag]; {
	case other == nil:
		c.change(s, flagmap.ActionRename, gatesFlag+": "+item, flag+": "+value, why)
		s.Split = append(s.Split, Setting{Name: flag, Value: value})
	case isOff(other.Value) == !on:
		c.change(s, flagmap.ActionDrop, gatesFlag+": "+item, "", why.because(flag+" says the same"))
	default:
		c.refuse(s, gatesFlag+": "+item, why.because(flag+" says "+other.Value), "keep only "+flag)
	}
	return ""
}

// flagToGate turns a flag into the gate that replaced it, where this etcd lacks the flag or gets the gate too.
func (c *checker) flagToGate(s *Setting, gate string) {
	on, err := strconv.ParseBool(s.Value)
	if err != nil || !c.accepts(gateFacts, gate) {
		return
	}
	list := c.flags[gatesFlag]
	gates := c.value(gatesFlag)
	if own := c.ownFlag(gatesFlag); own != nil && list == nil {
		gates = own.value
	}
	others := slices.DeleteFunc(strings.Split(gates, ","), func(item string) bool {
		name, _, _ := cutGate(item)
		return name == gate || name == ""
	})
	getsGate := strings.Contains(","+strings.ReplaceAll(gates, " ", ""), ","+gate+"=")
	why := c.conflict("it cannot stand beside the feature gate " + gate)
	if !c.accepts(flagFacts, s.Name) {
		why = c.why(find(flagFacts, Etcd, s.Name))
	} else if !getsGate {
		return
	}

	item := gate + "=" + strconv.FormatBool(on)
	if given, isGiven := c.gates[gate]; isGiven && given != on {
		c.refuse(s, s.Name, why.because("it says "+s.Value+", and "+gatesFlag+" says otherwise"), "keep only the feature gate")
		s.Dropped = true
		return
	}
	c.change(s, flagmap.ActionRename, s.Name, gatesFlag+": "+item, why)
	if list == nil {
		list = s
		list.Name = gatesFlag
	} else {
		s.Dropped = true
	}
	list.Value = strings.Join(append(others, item), ",")
	c.index()
}
