package flagmap

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Version is a Kubernetes version. Only its leading numbers count, so a vendor's build or a
// pre-release is the release that it is named after.
type Version struct {
	major, minor, patch int
	text                string
}

// newestPatch stands in for a patch number that was left out.
const newestPatch = math.MaxInt32

// ParseVersion reads a version such as v1.23.5, 1.21.5-eks-1-21-8 or 1.30.
// Without a patch number it means the newest patch release.
func ParseVersion(text string) (Version, error) {
	v, rest, ok := cutVersion(strings.TrimPrefix(text, "v"))
	if !ok || rest != "" && (rest[0] != '-' && rest[0] != '+' || strings.ContainsAny(rest, " \t\r\n")) {
		return Version{}, fmt.Errorf("%q is not a version such as 1.34 or v1.34.3", text)
	}
	v.text = text
	return v, nil
}

func cutVersion(text string) (v Version, rest string, ok bool) {
	v.patch = newestPatch
	for i, part := range [...]*int{&v.major, &v.minor, &v.patch} {
		if i > 0 {
			if text, ok = strings.CutPrefix(text, "."); !ok {
				return v, text, i == 2
			}
		}
		digits := 0
		for *part = 0; digits < len(text) && '0' <= text[digits] && text[digits] <= '9'; digits++ {
			*part = *part*10 + int(text[digits]-'0')
		}
		if digits == 0 || digits > 6 {
			return v, text, false
		}
		text = text[digits:]
	}
	return v, text, true
}

// String returns the version as it was written, with a leading v.
func (v Version) String() string {
	if v.text == "" || v.text[0] == 'v' {
		return v.text
	}
	return "v" + v.text
}

// Minor returns the second number of the version.
func (v Version) Minor() int { return v.minor }

// HasPatch reports whether the version names one patch release.
func (v Version) HasPatch() bool { return v.patch != newestPatch }

// Compare returns -1, 0 or +1 as v is older than, the same as or newer than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.major, w.major), cmp.Compare(v.minor, w.minor), cmp.Compare(v.patch, w.patch))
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
	for first, last := range r.ranges {
		if v.Compare(first) >= 0 && v.Compare(last) <= 0 {
			return true
		}
	}
	return false
}

// Why says how v comes to be outside the set, such as "removed in 1.16" or "added in 1.22".
func (r Releases) Why(v Version) string {
	why := "removed before 1.13"
	for first, last := range r.ranges {
		switch {
		case v.Compare(last) > 0:
			why = "removed in " + last.next().release()
		case v.Compare(first) < 0 && strings.HasPrefix(why, "removed in"):
			return why + " and back in " + first.release()
		case v.Compare(first) < 0:
			return "added in " + first.release()
		}
	}
	return why
}

func (v Version) next() Version {
	if v.HasPatch() {
		return Version{major: v.major, minor: v.minor, patch: v.patch + 1}
	}
	return Version{major: v.major, minor: v.minor + 1}
}

func (r Releases) ranges(yield func(first, last Version) bool) {
	for text := range strings.SplitSeq(string(r), ",") {
		first, rest, ok := cutVersion(text)
		last := first
		if rest == "+" {
			last = Version{major: math.MaxInt32}
		} else if rest != "" {
			last, _, _ = cutVersion(rest[1:])
		}
		if !first.HasPatch() {
			first.patch = 0
		}
		if !ok || !yield(first, last) {
			return
		}
	}
}
