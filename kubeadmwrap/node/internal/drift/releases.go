package drift

import (
	"regexp"
	"slices"
	"strings"
)

// A writtenRow is a setting that some recorded releases of kubeadm write by themselves, and others
// do not, or with another value.
type writtenRow struct {
	component, setting string
	value              string // A "*" stands for something of the node's own, such as its address.
	minors             []int
}

// Recorded returns the minor releases whose own settings are known, the oldest first.
func Recorded() []int { return recordedMinors }

// EverWritten reports whether a setting is one that kubeadm has changed between recorded releases.
func EverWritten(component, setting string) bool {
	return slices.ContainsFunc(written, func(r writtenRow) bool { return r.component == component && r.setting == setting })
}

func writtenBy(minor int, component, setting string) string {
	for _, r := range written {
		if r.component == component && r.setting == setting && slices.Contains(r.minors, minor) {
			return r.value
		}
	}
	return ""
}

// Translate returns the settings that one recorded release has rendered, as another would have.
// The actual settings fill in what is the node's own.
func (s Settings) Translate(component string, from, to int, actual Settings) Settings {
	translated := s
	for _, r := range written {
		if r.component != component {
			continue
		}
		have, want := writtenBy(from, component, r.setting), writtenBy(to, component, r.setting)
		isConfigured := !matches(have, s.Values[r.setting]) && (s.IsFlag(r.setting) || want != "")
		switch {
		case have == want || isConfigured:
		case matches(want, actual.Values[r.setting]):
			translated = translated.With(r.setting, actual.Values[r.setting])
		default:
			translated = translated.With(r.setting, want)
		}
	}
	return translated
}

func matches(pattern, value string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == value
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".+") + "$").MatchString(value)
}
