package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

const madeUpGate = "NoSuchGate"

var (
	gateLine    = regexp.MustCompile(`(?m)^\s+(?:kube:)?(\w+)=true\|false \((\w+) - default=(true|false)\)`)
	blamedGates = captures(`unrecognized feature gate: (\w+)|cannot set feature gate (\w+) to \w+, feature is locked`)
)

// A gateEnding makes a component exit as soon as it has set its gates.
type gateEnding struct {
	arg    string
	prints *regexp.Regexp
}

var versionEnding = gateEnding{"--version", regexp.MustCompile(`(?m)^(Kubernetes v|etcd Version)`)}

var gateEndings = map[string]gateEnding{
	accepted.APIServer:         versionEnding,
	accepted.ControllerManager: versionEnding,
	accepted.Scheduler:         versionEnding,
	accepted.Etcd:              versionEnding,
	accepted.Kubelet:           {"--config=/none", regexp.MustCompile(`open /none`)},
	accepted.Proxy:             {"--write-config-to=written.yaml", regexp.MustCompile(`Wrote configuration`)},
}

// gatesInHelp returns what a help text says of each gate that it lists.
func gatesInHelp(help string) answers {
	gates := answers{}
	for _, match := range gateLine.FindAllStringSubmatch(help, -1) {
		gates[match[1]] = accepted.Answer{Verdict: accepted.Accepted, Stage: strings.ToLower(match[2]), Default: match[3]}
	}
	return gates
}

func listedGates(help string) []string { return slices.Sorted(maps.Keys(gatesInHelp(help))) }

// probeGates sets all gates to true, then those that exist to false. Each unknown gate costs a
// start, since a component names only one.
func probeGates(p *program, names []string, opts options) (answers, error) {
	found := answers{}
	if _, hasGates := flagTypes(p.help)["feature-gates"]; !hasGates {
		return found, nil // The flag's own line says that it is rejected.
	}
	if !opts.thorough {
		binary, err := os.ReadFile(p.path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			found[name] = accepted.Answer{Verdict: accepted.Absent}
		}
		names = occurring(names, binary)
	}

	blamedOn, err := gateSieve(p, "true").siftWithControl(names, madeUpGate)
	if err != nil {
		return nil, err
	}
	var existing []string
	for _, name := range names {
		output, blamed := blamedOn[name]
		if blamed && !isLocked(output, name) {
			found[name] = accepted.Answer{Verdict: accepted.Rejected}
			continue
		}
		existing = append(existing, name)
	}
	blamedOff, err := gateSieve(p, "false").sift(existing)
	if err != nil {
		return nil, err
	}

	inHelp := gatesInHelp(p.help)
	inMetrics, err := shownGates(p, existing)
	if err != nil {
		return nil, err
	}
	for _, name := range existing {
		answer, isListed := inHelp[name]
		if !isListed {
			answer = inMetrics[name]
		}
		answer.Verdict = accepted.Accepted
		answer.Hidden = !isListed
		_, cannotBeOn := blamedOn[name]
		output, cannotBeOff := blamedOff[name]
		switch {
		case cannotBeOff && (cannotBeOn || !isLocked(output, name)):
			return nil, fmt.Errorf("%s: %w", name, unclassified(output))
		case cannotBeOff:
			answer.Locked = true
			answer.Default = "true"
		case cannotBeOn:
			answer.Locked = true
			answer.Default = "false"
		}
		found[name] = answer
	}
	return found, nil
}

// shownGates returns the gates in the program's metrics, where those that help hides have their
// defaults. It fails if there is one that nothing else knows.
func shownGates(p *program, existing []string) (answers, error) {
	page, err := readMetrics(p)
	if err != nil {
		return nil, err
	}
	gates := gatesInMetrics(page)
	var missed []string
	for name := range gates {
		isRecorded := p.recorded[accepted.Key{Kind: accepted.Gate, Name: name}].Verdict == accepted.Accepted
		if !isRecorded && !slices.Contains(existing, name) {
			missed = append(missed, name)
		}
	}
	if len(missed) > 0 {
		return nil, fmt.Errorf("its metrics name the gates %v: add them to candidates/gate.txt", missed)
	}
	return gates, nil
}

func gateSieve(p *program, value string) sieve {
	ending := gateEndings[p.component]
	return sieve{
		start: func(names []string) (string, error) {
			return p.run("--feature-gates="+assign(names, value), ending.arg)
		},
		blamed: blamedGates,
		passed: ending.prints,
	}
}

func isLocked(output, gate string) bool {
	return strings.Contains(output, "cannot set feature gate "+gate+" to ")
}
