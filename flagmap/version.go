package flagmap

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A Version is a Kubernetes version. Only its leading numbers count, so a vendor's build or a
// pre-release is the release that it is named after.
type Version struct {
	number semver.Version
	text   string
}

// newestPatch stands in for a patch number that was left out.
const newestPatch = math.MaxInt32

// ParseVersion reads a version such as v1.23.5, 1.21.5-eks-1-21-8 or 1.30.
// Without a patch number it means the newest patch release.
func ParseVersion(text string) (Version, error) {
	numbers := strings.TrimPrefix(text, "v")
	if i := strings.IndexAny(numbers, "-+"); i >= 0 { // semver would reject some vendors' suffixes, and sort the others before their release.
		numbers = numbers[:i]
	}
	v, ok := parseNumbers(numbers, newestPatch)
	if !ok || strings.ContainsAny(text, " \t\r\n") {
		return Version{}, fmt.Errorf("%q is not a version such as 1.34 or v1.34.3", text)
	}
	v.text = text
	return v, nil
}

// parseNumbers reads two or three numbers of up to six digits. With two, the patch is the given one.
func parseNumbers(text string, patch uint64) (Version, bool) {
	numbers := [3]uint64{2: patch}
	count := 0
	for part := range strings.SplitSeq(text, ".") {
		number, err := strconv.ParseUint(part, 10, 64)
		if err != nil || len(part) > 6 || count == len(numbers) {
			return Version{}, false
		}
		numbers[count] = number
		count++
	}
	return versionOf(numbers[0], numbers[1], numbers[2]), count >= 2
}

func versionOf(major, minor, patch uint64) Version {
	return Version{number: *semver.New(major, minor, patch, "", "")}
}

// String returns the version as it was written, with a leading v.
func (v Version) String() string {
	if v.text == "" || v.text[0] == 'v' {
		return v.text
	}
	return "v" + v.text
}

// MarshalText returns the same text as String. It is empty for the zero Version.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads what ParseVersion does, and empty text as the zero Version.
func (v *Version) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	parsed, err := ParseVersion(string(text))
	if err != nil {
		return err
	}
	*v = parsed
	return nil
}

// Minor returns the second number of the version.
func (v Version) Minor() int { return int(v.number.Minor()) }

// HasPatch reports whether the version names one patch release.
func (v Version) HasPatch() bool { return v.number.Patch() != newestPatch }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than w.
func (v Version) Compare(w Version) int { return v.number.Compare(&w.number) }

// release names v for a message: "1.16" for the first release of a minor, otherwise in full.
func (v Version) release() string {
	if v.number.Patch() != 0 && v.HasPatch() {
		return v.number.String()
	}
	return v.minorRelease()
}

func (v Version) minorRelease() string {
	return fmt.Sprintf("%d.%d", v.number.Major(), v.number.Minor())
}

// Releases is a set of releases, written as ranges with both ends included:
// "1.30", "1.14-1.15", "1.19.4-1.22", "1.25-1.29,1.31+". The empty string is the empty set.
type Releases string

// Supported is the range that the tables describe. A newer release is treated as the last of them.
const Supported Releases = "1.13-1.37"

// Contains reports whether v is in the set.
func (r Releases) Contains(v Version) bool {
	for first, last := range r.ranges {
		if v.Compare(first) >= 0 && v.Compare(last) <= 0 {
			return true
		}
	}
	return false
}

// Why says how v comes to be outside the set, such as "removed in 1.16" or "added in 1.22".
func (r Releases) Why(v Version) string {
	removed, added := r.around(v)
	switch {
	case removed != "" && added != "":
		return "removed in " + removed + " and back in " + added
	case removed != "":
		return "removed in " + removed
	case added != "":
		return "added in " + added
	}
	return "removed before 1.13"
}

// Cause is Why for a program. Between two ranges, the cause is the removal.
func (r Releases) Cause(v Version) Cause {
	removed, added := r.around(v)
	if removed == "" && added != "" {
		return Cause{Kind: CauseAdded, Release: added}
	}
	return Cause{Kind: CauseRemoved, Release: cmp.Or(removed, "1.13")}
}

// around returns the release that ends the range before v, and the one that starts the range after it.
func (r Releases) around(v Version) (removed, added string) {
	for first, last := range r.ranges {
		if v.Compare(last) > 0 {
			removed = last.next().release()
		} else if v.Compare(first) < 0 {
			return removed, first.release()
		}
	}
	return removed, ""
}

// ranges yields the first and the last release of each range.
func (r Releases) ranges(yield func(first, last Version) bool) {
	for text := range strings.SplitSeq(string(r), ",") {
		from, to, isRange := strings.Cut(text, "-")
		if !isRange {
			to = from
		}
		if start, isOpen := strings.CutSuffix(text, "+"); isOpen {
			from = start
			to = "999999.999999"
		}
		first, hasFirst := parseNumbers(from, 0)
		last, hasLast := parseNumbers(to, newestPatch)
		if !hasFirst || !hasLast || !yield(first, last) {
			return
		}
	}
}

func (v Version) next() Version {
	if v.HasPatch() {
		return Version{number: v.number.IncPatch()}
	}
	return Version{number: v.number.IncMinor()}
}
