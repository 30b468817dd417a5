package main

import (
	"fmt"
	"maps"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// calibrate turns readings of the source into answers for the versions that have no recording.
// It leaves out each name that cannot be trusted, and returns the reason for it.
func calibrate(source, recorded accepted.History) (accepted.History, map[accepted.Key]string) {
	result := accepted.History{Recordings: map[string]accepted.Recording{}}
	for _, version := range source.Versions {
		if recorded.Recordings[version] == nil {
			result.Versions = append(result.Versions, version)
			result.Recordings[version] = accepted.Recording{}
		}
	}
	distrusted := map[accepted.Key]string{}
	for _, key := range knownKeys(source, recorded) {
		if reason := distrust(key, source, recorded); reason != "" {
			distrusted[key] = reason
			continue
		}
		for _, version := range result.Versions {
			if answer := sourceAnswer(key, version, source, recorded); answer != unsure {
				result.Recordings[version][key] = answer
			}
		}
	}
	return result, distrusted
}

// knownKeys returns the names that the source defines, and the recorded names of the kinds that are read.
func knownKeys(source, recorded accepted.History) []accepted.Key {
	all := accepted.Recording{}
	for _, recording := range recorded.Recordings {
		maps.Copy(all, recording)
	}
	maps.DeleteFunc(all, func(key accepted.Key, _ accepted.Answer) bool {
		return key.Kind == accepted.FlagValue || key.Kind == accepted.FieldValue
	})
	for _, reading := range source.Recordings {
		for key, answer := range reading {
			if answer != unsure {
				all[key] = answer
			}
		}
	}
	return all.Keys()
}

// distrust returns why the source's answers for a name cannot be used, or "".
func distrust(key accepted.Key, source, recorded accepted.History) string {
	for _, version := range recorded.Versions {
		reading, wasRead := source.Recordings[version]
		if !wasRead {
			continue
		}
		read, isInSource := reading[key]
		if !isInSource {
			read = lacking(key.Kind)
		}
		if seen := recorded.Recordings[version][key]; !agree(read, seen) {
			return fmt.Sprintf("%s has %q, but its source reads %q", version, seen, read)
		}
	}
	// Every gate and field is in a table. Another name may be defined where no reader looks.
	if key.Kind == accepted.Gate || key.Kind == accepted.Field {
		return ""
	}
	for _, reading := range source.Recordings {
		if reading[key].Verdict == accepted.Accepted {
			return ""
		}
	}
	return "no source that was read defines it"
}

// agree reports whether an answer read from source fits all that the real program showed.
func agree(read, seen accepted.Answer) bool {
	if read == unsure || seen.Verdict == accepted.NotProbed {
		return true
	}
	if seen.Verdict != accepted.Accepted {
		return read.Verdict != accepted.Accepted && seen.Verdict != accepted.Unchecked
	}
	sameDefault := seen.Default == "" || seen.Default == read.Default
	sameStage := seen.Stage == "" || seen.Stage == read.Stage
	return read.Verdict == accepted.Accepted && read.Locked == seen.Locked && sameDefault && sameStage
}

// sourceAnswer returns the answer for a trusted name in a version that has no recording.
func sourceAnswer(key accepted.Key, version string, source, recorded accepted.History) accepted.Answer {
	answer, isInSource := source.Recordings[version][key]
	if !isInSource {
		return lacking(key.Kind)
	}
	if answer == unsure && key.Kind == accepted.Flag && isOnlyAWord(key, source, recorded) {
		return lacking(key.Kind)
	}
	return answer
}

// isOnlyAWord reports whether real programs show that quoting a name, such as "port" in a log line,
// does not make it a flag: some that quote it reject it, and none accepts it.
func isOnlyAWord(key accepted.Key, source, recorded accepted.History) bool {
	isRejected := false
	for version, recording := range recorded.Recordings {
		if answer, isQuoted := source.Recordings[version][key]; !isQuoted || answer != unsure {
			continue
		}
		if recording[key].Verdict == accepted.Accepted {
			return false
		}
		isRejected = isRejected || recording[key].Verdict.Fatal()
	}
	return isRejected
}

// lacking returns the answer for a name that the source does not have.
func lacking(kind accepted.Kind) accepted.Answer {
	if kind == accepted.Field {
		return accepted.Answer{Verdict: accepted.Ignored}
	}
	return accepted.Answer{Verdict: accepted.Absent}
}
