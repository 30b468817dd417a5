package flagmap

import (
	"strings"
	"sync"
)

// ranges yields the first and the last release of each range. They are shared, and must not be changed.
func (r Releases) ranges(yield func(first, last *Version) bool) {
	for text := range strings.SplitSeq(string(r), ",") {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		if start, isOpen := strings.CutSuffix(text, "+"); isOpen {
			from = start
			to = endOfTime
		}
		first := spanOf(from)
		last := spanOf(to)
		if first == nil || last == nil || !yield(&first.oldest, &last.newest) {
			return
		}
	}
}

// endOfTime is the last release of a range that has no end.
const endOfTime = "999999.999999"

// A span is the releases that one name stands for: all patches of "1.24", or "1.24.3" alone.
type span struct{ oldest, newest Version }

// spans holds the names that have been parsed. The tables use a few dozen, each many times, and
// parsing one costs far more than comparing with it.
var spans struct {
	sync.RWMutex
	byName map[string]*span
}

// maxSpans keeps the names of a caller's own Releases from piling up.
const maxSpans = 1000

// spanOf returns nil for a name that is no version.
func spanOf(name string) *span {
	spans.RLock()
	s := spans.byName[name]
	spans.RUnlock()
	if s != nil {
		return s
	}

	newest, suffix, ok := cutVersion(name)
	if !ok {
		return nil
	}
	s = &span{oldest: newest, newest: newest}
	if !newest.HasPatch() {
		s.oldest, _, _ = cutVersion(strings.TrimSuffix(name, suffix) + ".0")
	}

	spans.Lock()
	defer spans.Unlock()
	if spans.byName == nil || len(spans.byName) >= maxSpans {
		spans.byName = map[string]*span{}
	}
	spans.byName[name] = s
	return s
}
