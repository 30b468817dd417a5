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
	if answer.Verdict == accepted.Accepted {
		return answer
	}
	verdicts := verdictsWhereUnsure(key, version, source, recorded)
	// A real program has the name though no definition was found, so finding none proves nothing.
	if verdicts[accepted.Accepted] {
		return unsure
	}
	// Real programs show that quoting this word, such as "port" in a log line, does not make it a flag.
	isOnlyAWord := key.Kind == accepted.Flag && verdicts[accepted.Rejected]
	if isInSource && !isOnlyAWord {
		return unsure
	}
	return lacking(key.Kind)
}

// verdictsWhereUnsure returns what the real programs next to a version made of a name, if their own
// source is unsure of it.
func verdictsWhereUnsure(key accepted.Key, version string, source, recorded accepted.History) map[accepted.Verdict]bool {
	verdicts := map[accepted.Verdict]bool{}
	for _, neighbour := range recordedNeighbours(version, source, recorded) {
		if answer, isInSource := source.Recordings[neighbour][key]; isInSource && answer == unsure {
			verdicts[recorded.Recordings[neighbour][key].Verdict] = true
		}
	}
	return verdicts
}

// recordedNeighbours returns the nearest version on each side that was both read and recorded.
func recordedNeighbours(version string, source, recorded accepted.History) []string {
	var nearest []string
	isPast := false
	for _, other := range source.Versions {
		isPast = isPast || other == version
		if recorded.Recordings[other] == nil {
			continue
		}
		if isPast {
			return append(nearest, other)
		}
		nearest = []string{other}
	}
	return nearest
}

// lacking returns the answer for a name that the source does not have.
func lacking(kind accepted.Kind) accepted.Answer {
	if kind == accepted.Field {
		return accepted.Answer{Verdict: accepted.Ignored}
	}
	return accepted.Answer{Verdict: accepted.Absent}
}
