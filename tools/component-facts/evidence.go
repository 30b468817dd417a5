package main

import (
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// evidence holds, by component, what its real programs answered and what its source says.
type evidence struct {
	ran, source map[string]accepted.History
}

func loadEvidence() (evidence, error) {
	e := evidence{ran: map[string]accepted.History{}, source: map[string]accepted.History{}}
	for _, component := range accepted.Components {
		var err error
		e.ran[component], err = accepted.LoadHistory(component)
		if err != nil {
			return e, err
		}
		e.source[component], err = accepted.LoadSourceHistory(component)
		if err != nil {
			return e, err
		}
	}
	return e, nil
}

func (e evidence) names(component string, kind accepted.Kind) []string {
	names := slices.Concat(e.ran[component].Names(kind), e.source[component].Names(kind))
	slices.Sort(names)
	return slices.Compact(names)
}

// timeline gathers every answer about a name. Release notes speak only for minors with no other answer.
func (e evidence) timeline(component string, key accepted.Key) (timeline, error) {
	t := timeline{major: 1, minors: minorsOf(1, flagmap.Supported)}
	if component == accepted.Etcd {
		t = timeline{major: 3, minors: minorsOf(3, etcdReleases)}
	}
	for by, history := range map[string]accepted.History{"ran": e.ran[component], "source": e.source[component]} {
		for version, recording := range history.Recordings {
			if answer := recording[key]; answer.Verdict != accepted.NotProbed {
				t.points = append(t.points, newPoint(version, e.withDefault(answer, component, version, key), by))
			}
		}
	}
	if in, isDocumented := documentedFor(component, key); isDocumented {
		if err := t.addDocumented(in); err != nil {
			return t, fmt.Errorf("%s: %s %s: %w", component, key.Kind, key.Name, err)
		}
	}
	slices.SortFunc(t.points, func(a, b point) int { return a.version.Compare(b.version) })
	return t, nil
}

// withDefault fills in a gate's default from another component of the same release: only some show it.
func (e evidence) withDefault(answer accepted.Answer, component, version string, key accepted.Key) accepted.Answer {
	if answer.Verdict != accepted.Accepted || component == accepted.Etcd {
		return answer
	}
	for _, other := range accepted.Kubernetes {
		shown := e.ran[other].Recordings[version][key]
		if answer.Default == "" {
			answer.Default = shown.Default
		}
		if answer.Stage == "" {
			answer.Stage = shown.Stage
		}
	}
	return answer
}

func (t *timeline) addDocumented(in flagmap.Releases) error {
	for _, minor := range t.minors {
		if len(t.pointsOf(minor)) == 0 {
			p := newPoint(fmt.Sprintf("%d.%d.0", t.major, minor), accepted.Answer{Verdict: accepted.Absent}, "docs")
			if in.Contains(p.version) {
				p.state.accepted = yes
			}
			t.points = append(t.points, p)
		}
	}
	for _, p := range t.points {
		if in.Contains(p.version) != (p.state.accepted == yes) {
			return fmt.Errorf("documented.go gives it %s, and %s says otherwise (%s)", in, p.version, p.by)
		}
	}
	return nil
}

// etcdReleases are those that kubeadm installs.
const etcdReleases flagmap.Releases = "3.2-3.7"

func minorsOf(major int, releases flagmap.Releases) (minors []int) {
	for minor := range 100 {
		if v, _ := flagmap.ParseVersion(fmt.Sprintf("%d.%d.0", major, minor)); releases.Contains(v) {
			minors = append(minors, minor)
		}
	}
	return minors
}
