package flagmap

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A Version is a Kubernetes version. Only its leading numbers count, so a vendor's build or a
// pre-release is the release that it is named after.
type Version struct {
	major, minor, patch int
	text                string
	parsed              semver.Version // The three numbers again, if they were parsed. Not a pointer, so == works.
}

// newestPatch stands in for a patch number that was left out.
const (
	newestPatch     = math.MaxInt32
	newestPatchText = "2147483647"
)

// maxDigits keeps every number that is written below newestPatch.
const maxDigits = 6

// ParseVersion reads a version such as v1.23.5, 1.21.5-eks-1-21-8 or 1.30.
// Without a patch number it means the newest patch release.
func ParseVersion(text string) (Version, error) {
	v, suffix, ok := cutVersion(strings.TrimPrefix(text, "v"))
	if !ok || strings.ContainsAny(suffix, " \t\r\n") {
		return Version{}, fmt.Errorf("%q is not a version such as 1.34 or v1.34.3", text)
	}
	v.text = text
	return v, nil
}

// cutVersion parses the numbers before the first - or +. semver never sees the rest: it would
// reject some vendors' suffixes, and sort the others before their release.
func cutVersion(text string) (v Version, rest string, ok bool) {
	numbers := text
	if i := strings.IndexAny(text, "-+"); i >= 0 {
		numbers = text[:i]
		rest = text[i:]
	}
	for number := range strings.SplitSeq(numbers, ".") {
		if len(number) > maxDigits {
			return Version{}, "", false
		}
	}
	if strings.Count(numbers, ".") == 1 {
		numbers += "." + newestPatchText
	}
	parsed, err := semver.StrictNewVersion(numbers) // Unlike NewVersion, it runs no regular expression.
	if errors.Is(err, semver.ErrSegmentStartsZero) {
		parsed, err = semver.NewVersion(numbers)
	}
	if err != nil {
		return Version{}, "", false
	}
	return Version{major: int(parsed.Major()), minor: int(parsed.Minor()), patch: int(parsed.Patch()), parsed: *parsed}, rest, true
}

// asSemver also serves the zero Version, which is 0.0.0, and one that was built from its numbers.
func (v *Version) asSemver() *semver.Version {
	if v.parsed.Original() != "" || *v == (Version{}) {
		return &v.parsed
	}
	built, _ := semver.StrictNewVersion(strconv.Itoa(v.major) + "." + strconv.Itoa(v.minor) + "." + strconv.Itoa(v.patch))
	return built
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
func (v Version) Minor() int { return v.minor }

// HasPatch reports whether the version names one patch release.
func (v Version) HasPatch() bool { return v.patch != newestPatch }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than w.
func (v Version) Compare(w Version) int {
	return v.asSemver().Compare(w.asSemver())
}

// release names v for a message: "1.16" for the first release of a minor, otherwise in full.
func (v Version) release() string {
	name := strconv.Itoa(v.major) + "." + strconv.Itoa(v.minor)
	if v.patch != 0 && v.HasPatch() {
		name += "." + strconv.Itoa(v.patch)
	}
	return name
}

// Releases is a set of releases, written as ranges with both ends included:
// "1.30", "1.14-1.15", "1.19.4-1.22", "1.25-1.29,1.31+". The empty string is the empty set.
type Releases string

// Supported is the range that the tables describe. A newer release is treated as the last of them.
const Supported Releases = "1.13-1.37"

// Contains reports whether v is in the set.
func (r Releases) Contains(v Version) bool {
	release := v.asSemver()
	for first, last := range r.ranges {
		if release.Compare(&first.parsed) >= 0 && release.Compare(&last.parsed) <= 0 {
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
		if v.Compare(*last) > 0 {
			removed = last.next().release()
		} else if v.Compare(*first) < 0 {
			return removed, first.release()
		}
	}
	return removed, ""
}

func (v Version) next() Version {
	if v.HasPatch() {
		return Version{major: v.major, minor: v.minor, patch: v.patch + 1}
	}
	return Version{major: v.major, minor: v.minor + 1}
}
