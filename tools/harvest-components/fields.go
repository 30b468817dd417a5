package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// madeUpField is in every file of this probe. It sorts last, so a decoder that names it has read
// all the other fields.
const madeUpField = "zzNoSuchField"

var (
	// Up to 1.22 a decoder names the first unknown field, without its parents. Later ones name all, by path.
	unknownFields    = captures(`found unknown field: (\w+)|unknown field "([\w.]+)"`)
	unknownFieldLine = regexp.MustCompile(`unknown field`)

	durationName = regexp.MustCompile(`(Period|Timeout|Frequency|TTL|Age|Interval|CriticalPods)$`)
)

// probeFields goes one level of the file at a time, so that each field's parent is settled before it.
func probeFields(p *program, names []string, _ options) (answers, error) {
	if err := checkIgnoresUnknownField(p); err != nil {
		return nil, err
	}
	found := answers{}
	for _, level := range byDepth(names) {
		var reachable []string
		for _, path := range level {
			parent := accepted.Key{Kind: accepted.Field, Name: parentOf(path)}
			if found[parent.Name].Verdict == accepted.Ignored || p.recorded[parent].Verdict == accepted.Ignored {
				found[path] = accepted.Answer{Verdict: accepted.Ignored}
				continue
			}
			found[path] = accepted.Answer{Verdict: accepted.Accepted}
			reachable = append(reachable, path)
		}
		// No two fields of a round share their last name, which is all that an old decoder gives.
		for _, round := range rounds(reachable, lastName) {
			blame, err := fieldSieve(p).sift(round)
			if err != nil {
				return nil, err
			}
			for path := range blame {
				found[path] = accepted.Answer{Verdict: accepted.Ignored}
			}
		}
	}
	return found, nil
}

// checkIgnoresUnknownField fails unless the program goes on after a field that it does not know.
func checkIgnoresUnknownField(p *program) error {
	arg, err := writeConfig(p.component, map[string]any{madeUpField: nil})
	if err != nil {
		return err
	}
	output, err := p.startChecked(arg)
	if err != nil {
		return err
	}
	goesOn := launches[p.component].passed.MatchString(output)
	if !goesOn || !slices.Contains(unknownFields(output), madeUpField) {
		return unclassified(output)
	}
	return nil
}

func fieldSieve(p *program) sieve {
	var given []string
	return sieve{
		start: func(paths []string) (string, error) {
			given = paths
			fields := map[string]any{madeUpField: nil}
			for _, path := range paths {
				fields[path] = sampleFieldValue(path)
			}
			arg, err := writeConfig(p.component, fields)
			if err != nil {
				return "", err
			}
			return p.runUntil(unknownFieldLine, slices.Concat(launches[p.component].args, []string{arg})...)
		},
		blamed: func(output string) []string { return blamedFields(output, given) },
		passed: regexp.MustCompile(`unknown field:? "?` + madeUpField),
	}
}

// blamedFields returns the paths of the fields that the output calls unknown, less the made-up one.
func blamedFields(output string, given []string) []string {
	var blamed []string
	for _, name := range unknownFields(output) {
		if name == madeUpField {
			continue
		}
		i := slices.IndexFunc(given, func(path string) bool { return lastName(path) == name })
		if i >= 0 {
			name = given[i]
		}
		blamed = append(blamed, name)
	}
	return blamed
}

// sampleFieldValue returns a value that the field decodes. Null suits every type but a duration.
func sampleFieldValue(path string) any {
	switch {
	case path == "logging.flushFrequency":
		return 5_000_000_000 // Nanoseconds, the one form that every release takes.
	case path == "evictionSoftGracePeriod" || path == "evictionMaxPodGracePeriod":
		return nil
	case durationName.MatchString(path):
		return "1m"
	}
	return nil
}

func byDepth(paths []string) [][]string {
	var levels [][]string
	for _, path := range paths {
		depth := strings.Count(path, ".")
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], path)
	}
	return levels
}

func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

func lastName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// writeConfig writes a component's configuration from values by path, and returns the flag that names it.
func writeConfig(component string, fields map[string]any) (string, error) {
	config := map[string]any{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
	if component == accepted.Proxy {
		config = map[string]any{"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
	}
	for path, value := range fields {
		setField(config, path, value)
	}
	text, err := json.Marshal(config)
	if err != nil {
		return "", fmt.Errorf("encode the configuration: %w", err)
	}
	return "--config=" + workDir + "/config.json", writeFile("config.json", text)
}

func setField(object map[string]any, path string, value any) {
	name, rest, isNested := strings.Cut(path, ".")
	if !isNested {
		object[name] = value
		return
	}
	child, exists := object[name].(map[string]any)
	if !exists {
		child = map[string]any{}
		object[name] = child
	}
	setField(child, rest, value)
}
