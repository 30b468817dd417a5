package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// A truth is what is known of one question.
type truth uint8

const (
	unknown truth = iota
	no
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// A state is what holds for a name on some releases.
type state struct{ accepted, on, locked truth }

// between returns what holds for a release between two others: that on which they agree.
func between(a, b state) state {
	agreed := func(x, y truth) truth {
		if x == y {
			return x
		}
		return unknown
	}
	return state{agreed(a.accepted, b.accepted), agreed(a.on, b.on), agreed(a.locked, b.locked)}
}

// A point is one version's answer.
type point struct {
	version flagmap.Version
	patch   int
	state   state
	stage   string
	by      string
}

func newPoint(version string, answer accepted.Answer, by string) point {
	p := point{stage: answer.Stage, by: by}
	p.version, _ = flagmap.ParseVersion(version)
	p.patch, _ = strconv.Atoi(version[strings.LastIndexByte(version, '.')+1:])
	p.state.accepted = truthOf(!answer.Verdict.Fatal() && answer.Verdict != accepted.Ignored)
	p.state.locked = truthOf(answer.Locked)
	if answer.Default != "" {
		p.state.on = truthOf(answer.Default == "true")
	}
	return p
}

// A timeline holds the answers about one name of one component, oldest first.
type timeline struct {
	major  int
	minors []int
	points []point
}

func (t timeline) pointsOf(minor int) []point {
	return slices.DeleteFunc(slices.Clone(t.points), func(p point) bool { return p.version.Minor() != minor })
}

// A stretch is a run of releases with one state. It lasts until the next one starts.
type stretch struct {
	minor, patch int
	state        state
}

// stretches spreads the answers over all releases. An answer holds for its whole minor, unless
// another patch of that minor answers otherwise.
func (t timeline) stretches() (all []stretch) {
	for _, minor := range t.minors {
		points := t.withKnownDefault(t.pointsOf(minor))
		if len(points) == 0 {
			all = append(all, stretch{minor, 0, t.unanswered(minor)})
			continue
		}
		all = append(all, stretch{minor, 0, points[0].state})
		for i, p := range points[1:] {
			if before := points[i]; before.patch+1 < p.patch {
				all = append(all, stretch{minor, before.patch + 1, between(before.state, p.state)})
			}
			all = append(all, stretch{minor, p.patch, p.state})
		}
	}
	return all
}

// withKnownDefault gives a point that did not show a gate's default that of another patch of its minor.
func (t timeline) withKnownDefault(points []point) []point {
	shown := slices.IndexFunc(points, func(p point) bool { return p.state.on != unknown })
	for i := range points {
		if shown >= 0 && points[i].state.on == unknown {
			points[i].state.on = points[shown].state.on
		}
	}
	return points
}

// unanswered returns what holds for a minor with no answer.
func (t timeline) unanswered(minor int) state {
	next := slices.IndexFunc(t.points, func(p point) bool { return p.version.Minor() > minor })
	everAccepted := slices.ContainsFunc(t.points, func(p point) bool { return p.state.accepted == yes })
	switch {
	case next == 0 && !everAccepted: // Some release had it, or nobody would have probed for it.
		return state{}
	case next < 0:
		return t.points[len(t.points)-1].state
	case next == 0: // A default and a lock may have come just then.
		return state{accepted: t.points[0].state.accepted}
	}
	return between(t.points[next-1].state, t.points[next].state)
}

// releases returns the stretches that pass a test, written as flagmap.Releases.
func (t timeline) releases(test func(state) bool) string {
	var ranges []string
	first := ""
	for _, s := range t.stretches() {
		switch passes := test(s.state); {
		case passes && first == "":
			first = fmt.Sprintf("%d.%d", t.major, s.minor)
			if s.patch > 0 {
				first += fmt.Sprintf(".%d", s.patch)
			}
		case !passes && first != "":
			ranges = append(ranges, t.rangeUpTo(first, s))
			first = ""
		}
	}
	if first != "" {
		ranges = append(ranges, first+"+")
	}
	return strings.Join(ranges, ",")
}

// rangeUpTo returns the range from first to the release before a stretch.
func (t timeline) rangeUpTo(first string, next stretch) string {
	last := fmt.Sprintf("%d.%d", t.major, next.minor-1)
	if next.patch > 0 {
		last = fmt.Sprintf("%d.%d.%d", t.major, next.minor, next.patch-1)
	}
	if last == first {
		return first
	}
	return first + "-" + last
}

// endsOff reports whether a gate is gone, and its last known default was false.
func (t timeline) endsOff() bool {
	if t.points[len(t.points)-1].state.accepted == yes {
		return false
	}
	for _, p := range slices.Backward(t.points) {
		if p.state.accepted == yes && p.state.on != unknown {
			return p.state.on == no
		}
	}
	return false
}

// phased reports whether a gate came as alpha or beta, after the first release that can be emulated.
func (t timeline) phased() bool {
	const firstEmulable = 31
	first := slices.IndexFunc(t.points, func(p point) bool { return p.state.accepted == yes })
	if first < 0 || t.major != 1 || t.points[first].version.Minor() <= firstEmulable {
		return false
	}
	return t.points[first].stage == "alpha" || t.points[first].stage == "beta"
}

// evidence lists the kinds of answer that the timeline has.
func (t timeline) evidence() []string {
	return slices.DeleteFunc([]string{"ran", "source", "docs"}, func(by string) bool {
		return !slices.ContainsFunc(t.points, func(p point) bool { return p.by == by })
	})
}
