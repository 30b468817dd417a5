package accepted

import "maps"

// A History holds every recording of one component.
type History struct {
	Versions   []string // Oldest first.
	Recordings map[string]Recording
}

// LoadHistory reads every recording of a component.
func LoadHistory(component string) (History, error) {
	history := History{Versions: Versions(component), Recordings: map[string]Recording{}}
	for _, version := range history.Versions {
		recording, err := Load(component, version)
		if err != nil {
			return History{}, err
		}
		history.Recordings[version] = recording
	}
	return history, nil
}

// Names returns the names of one kind that any version was probed for, sorted.
func (h History) Names(kind Kind) []string {
	all := Recording{}
	for _, recording := range h.Recordings {
		maps.Copy(all, recording)
	}
	return all.Names(kind)
}

// A Span is a run of recorded versions, both ends included. It says nothing of a version between
// them that has no recording.
type Span struct {
	First, Last string
}

// Spans returns the runs of recorded versions whose answer for key passes a test, oldest first.
func (h History) Spans(key Key, test func(Answer) bool) []Span {
	var spans []Span
	inSpan := false
	for _, version := range h.Versions {
		passes := test(h.Recordings[version][key])
		if passes && !inSpan {
			spans = append(spans, Span{First: version})
		}
		if passes {
			spans[len(spans)-1].Last = version
		}
		inSpan = passes
	}
	return spans
}
