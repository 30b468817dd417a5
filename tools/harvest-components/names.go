package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// candidates has one file for each kind. A line is a component and a name.
//
//go:embed candidates/*.txt
var candidates embed.FS

// anyKubernetes stands for every Kubernetes component in a file of candidates.
const anyKubernetes = "kubernetes"

// A nameSet holds names of one kind by component.
type nameSet map[string][]string

// of returns the names to probe a component for, sorted.
func (n nameSet) of(kind accepted.Kind, component string) []string {
	names := slices.Clone(n[component])
	if component != accepted.Etcd {
		names = append(names, n[anyKubernetes]...)
	}
	// People give all components one list of gates, so each is probed for those of the others.
	if component != accepted.Etcd && kind == accepted.Gate {
		for _, other := range accepted.Kubernetes {
			names = append(names, n[other]...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// knownNames returns the names that the candidates, any recording or the programs' help have.
func knownNames(s survey, programs []*program) (nameSet, error) {
	text, err := candidates.ReadFile("candidates/" + string(s.kind) + ".txt")
	if err != nil {
		return nil, err
	}
	known, err := parseCandidates(string(text))
	if err != nil {
		return nil, fmt.Errorf("candidates/%s.txt: %w", s.kind, err)
	}
	for _, component := range s.components {
		history, err := accepted.LoadHistory(component)
		if err != nil {
			return nil, err
		}
		known[component] = append(known[component], history.Names(s.kind)...)
	}
	for _, p := range programs {
		if s.listed != nil && slices.Contains(s.components, p.component) {
			known[p.component] = append(known[p.component], s.listed(p.help)...)
		}
	}
	return known, nil
}

func parseCandidates(text string) (nameSet, error) {
	names := nameSet{}
	for i, line := range strings.Split(text, "\n") {
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		words := strings.Fields(line)
		if len(words) != 2 {
			return nil, fmt.Errorf("line %d: want a component and a name", i+1)
		}
		component := words[0]
		if component != anyKubernetes && !slices.Contains(accepted.Components, component) {
			return nil, fmt.Errorf("line %d: unknown component %q", i+1, component)
		}
		names[component] = append(names[component], words[1])
	}
	return names, nil
}
