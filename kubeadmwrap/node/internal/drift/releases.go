package drift

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A writtenRow is a setting that recorded releases of kubeadm write by themselves.
type writtenRow struct {
	component      string
	setting, value string // A "*" stands for something of the node's or the cluster's own, such as an address.
	minors         []int  // Nil stands for all.
}

// An Origin says who made a difference between a rendering and a node's file.
type Origin int

// The origins.
const (
	ByHand    Origin = iota
	ByKubeadm        // The two releases write it differently.
	Unsure           // No recording tells.
)

// An Era is the release of kubeadm that wrote a node's files, and the one that renders them now.
type Era struct{ Wrote, Renders flagmap.Version }

// Origin checks a change from a rendering to the node's file.
func (e Era) Origin(c Change) Origin {
	rows := slices.DeleteFunc(slices.Clone(written), func(r writtenRow) bool { return r.component != c.Component || !matches(r.setting, c.Setting) })
	varies := slices.ContainsFunc(rows, func(r writtenRow) bool { return r.minors != nil })
	sameMinor := e.Wrote.Minor() == e.Renders.Minor()
	anyRelease := func(value string) bool {
		return slices.ContainsFunc(recordedVersions(), func(v flagmap.Version) bool { return matches(writtenBy(rows, v), value) })
	}
	rendered := writtenBy(rows, e.Renders)
	wrote := writtenBy(rows, e.Wrote)
	// An upgrade may leave etcd's manifest as it is, and a patch release may take over what a later minor writes.
	isExact := e.Wrote.Compare(e.Renders) == 0 || (isRecorded(e.Wrote) && isRecorded(e.Renders))
	mayBeOfAnother := c.Component == "etcd" || !isExact

	switch {
	case !sameMinor && (!hasRecordedMinor(e.Wrote) || !hasRecordedMinor(e.Renders)):
		// The node's side is in doubt only if the release that wrote it may have chosen that.
		if anyRelease(c.To) || (varies && !hasRecordedMinor(e.Wrote)) || (c.From != "" && !isAmidRecorded(e.Wrote)) {
			return Unsure
		}
	case !varies:
	case rendered != wrote && matches(rendered, c.From) && matches(wrote, c.To):
		return ByKubeadm
	case mayBeOfAnother && anyRelease(c.From) && anyRelease(c.To):
		return Unsure
	}
	return ByHand
}

func recordedVersions() (all []flagmap.Version) {
	for _, release := range recorded {
		v, _ := flagmap.ParseVersion(release)
		all = append(all, v)
	}
	return all
}

func isRecorded(v flagmap.Version) bool {
	return slices.ContainsFunc(recordedVersions(), func(r flagmap.Version) bool { return r.Compare(v) == 0 })
}

func hasRecordedMinor(v flagmap.Version) bool {
	return slices.ContainsFunc(recordedVersions(), func(r flagmap.Version) bool { return r.Minor() == v.Minor() })
}

func isAmidRecorded(v flagmap.Version) bool {
	all := recordedVersions()
	return all[0].Minor() <= v.Minor() && v.Minor() <= all[len(all)-1].Minor()
}

// writtenBy returns the value that a release gives the setting of the rows, or "".
func writtenBy(rows []writtenRow, v flagmap.Version) string {
	for _, r := range rows {
		if r.minors == nil || slices.Contains(r.minors, v.Minor()) {
			return r.value
		}
	}
	return ""
}

func matches(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == text
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".+") + "$").MatchString(text)
}
