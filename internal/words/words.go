// Package words has the bits of English that messages need: plurals, lists, durations in days, and
// the known word that is nearest to a mistyped one.
package words

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// Plural returns a count with its noun, such as "1 file" or "2 files".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

// List returns "a", "a and b" or "a, b and c", with the conjunction that it is given.
func List(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// Nearest returns the known word that takes the fewest edits to reach, or "" if none is known.
func Nearest(word string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return slices.MinFunc(known, func(a, b string) int { return Distance(word, a) - Distance(word, b) })
}

// Meant returns the known word of which another looks like a typo or the start, or "".
func Meant(word string, known []string) string {
	const shortest = 3
	if len(word) < shortest {
		return ""
	}
	allowed := min(2, len(word)/2) // Two letters that are swapped take two edits.
	if nearest := Nearest(word, known); Distance(word, nearest) <= allowed {
		return nearest
	}
	if i := slices.IndexFunc(known, func(other string) bool { return strings.HasPrefix(other, word) }); i >= 0 {
		return known[i]
	}
	return ""
}

// Distance returns how many edits lie between two words.
func Distance(a, b string) int {
	const longest = 100 // No name is longer, and the work grows with the length.
	return levenshtein.ComputeDistance(a[:min(len(a), longest)], b)
}

const day = 24 * time.Hour

// ParseDuration is time.ParseDuration that also takes whole days at the start, as in 30d or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	count, rest, hasDays := strings.Cut(text, "d")
	days, err := strconv.ParseUint(count, 10, 16)
	if !hasDays || err != nil || strings.ContainsAny(rest, "+-") {
		return time.ParseDuration(text)
	}
	if rest == "" {
		return time.Duration(days) * day, nil
	}
	more, err := time.ParseDuration(rest)
	return time.Duration(days)*day + more, err
}

// Duration writes one as people do: 30d and 1h, not 720h0m0s and 1h0m0s.
func Duration(d time.Duration) string {
	days := ""
	if d >= day {
		days = fmt.Sprint(int64(d/day), "d")
		d %= day
	}
	if d == 0 && days != "" {
		return days
	}
	text := d.String()
	if d%time.Minute == 0 && d != 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return days + text
}
