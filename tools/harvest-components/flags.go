package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// madeUpFlag ends every command line of this probe, so that no program gets past parsing it.
const madeUpFlag = "no-such-flag"

var (
	flagLine = regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?--(\w[\w.-]*)(?: (\S+))?`)

	// Each has the words of pflag, then those of the standard library's flag, which etcd uses.
	unknownFlag  = regexp.MustCompile(`(?:unknown flag: --|flag provided but not defined: -)([\w.-]+)`)
	invalidValue = regexp.MustCompile(`(?:invalid argument ".*?" for "(?:-\w, )?--|invalid (?:boolean )?value ".*?" for (?:flag )?-)([\w.-]+)`)
)

// flagTypes returns the flags that a help text lists, each with the word for its type, if any.
func flagTypes(help string) map[string]string {
	types := map[string]string{}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		types[match[1]] = match[2]
	}
	return types
}

func listedFlags(help string) []string { return slices.Sorted(maps.Keys(flagTypes(help))) }

// probeFlags passes all the flags at once. A parser reads from left to right and stops at the first
// that it cannot take, so one start answers for that flag and for all before it.
func probeFlags(p *program, names []string, _ options) (answers, error) {
	types := flagTypes(p.help)
	found := answers{}
	pending := append(slices.Clone(names), madeUpFlag)
	for len(pending) > 1 {
		args := make([]string, len(pending))
		for i, name := range pending {
			args[i] = "--" + name + "=" + sampleValue(types[name])
		}
		output, err := p.run(args...)
		if err != nil {
			return nil, err
		}
		stop, isUnknown := stoppedAt(output, pending)
		if stop < 0 {
			return nil, unclassified(output)
		}
		for _, name := range pending[:stop+1] {
			_, isListed := types[name]
			found[name] = accepted.Answer{Verdict: accepted.Accepted, Hidden: !isListed}
		}
		if isUnknown {
			found[pending[stop]] = accepted.Answer{Verdict: accepted.Rejected}
		}
		pending = pending[stop+1:]
	}
	delete(found, madeUpFlag)
	return found, nil
}

// sampleValue returns a value that a flag of this type is likely to take. A wrong one only costs a start.
func sampleValue(flagType string) string {
	switch flagType {
	case "ip", "ipport":
		return "127.0.0.1"
	case "stringToString":
		return "a=b"
	case "mapStringString", "mapStringBool", "moduleSpec", "pattern=N,...", "traceLocation":
		return ""
	}
	return "0" // It is a string, a list, a number, a duration and a Boolean.
}

// stoppedAt returns the index of the flag that the parser blamed, or -1, and whether it did not know
// the flag. A parser that blames the value knows the flag.
func stoppedAt(output string, flags []string) (index int, isUnknown bool) {
	if match := unknownFlag.FindStringSubmatch(output); match != nil {
		return slices.Index(flags, match[1]), true
	}
	if match := invalidValue.FindStringSubmatch(output); match != nil {
		// Kubernetes reads "_" in a name as "-", and this message has the name as it was read.
		return slices.IndexFunc(flags, func(name string) bool {
			return name == match[1] || strings.ReplaceAll(name, "_", "-") == match[1]
		}), false
	}
	return -1, false
}
