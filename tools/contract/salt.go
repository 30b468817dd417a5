package main

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed signatures.py
var signaturesScript string

type parameter struct {
	Name    string
	Kind    string // Python's name for it.
	Default string // As Python writes it; empty if there is none.
}

func (p parameter) takesTheRest() bool { return strings.HasPrefix(p.Kind, "VAR_") }
func (p parameter) isPositional() bool { return strings.HasPrefix(p.Kind, "POSITIONAL_") }

func compareSaltFunctions(released, today string) (r report, err error) {
	before, err := readSignatures(released)
	if err != nil {
		return r, err
	}
	after, err := readSignatures(today)
	if err != nil {
		return r, err
	}
	for _, function := range slices.Sorted(maps.Keys(before)) {
		now, present := after[function]
		change := "it is gone"
		if present {
			change = signatureChange(before[function], now)
		}
		r.hold(change == "", "%s: %s", function, change)
	}
	return r, nil
}

func readSignatures(tree string) (signatures map[string][]parameter, err error) {
	text, err := output(exec.Command("python3", "-I", "-c", signaturesScript, filepath.Join(tree, "salt")))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &signatures)
	return signatures, err
}

// signatureChange returns the first change that would break a caller, or "".
func signatureChange(released, today []parameter) string {
	for position, old := range released {
		i := slices.IndexFunc(today, func(p parameter) bool {
			if old.takesTheRest() {
				return p.Kind == old.Kind
			}
			return p.Name == old.Name
		})
		switch {
		case i < 0:
			return "the parameter " + old.Name + " is gone"
		case old.isPositional() && (i != position || today[i].Kind != old.Kind):
			return fmt.Sprintf("%s is no longer parameter %d", old.Name, position+1)
		case old.Default != "" && today[i].Default != old.Default:
			return fmt.Sprintf("the default of %s was %s and is %s", old.Name, old.Default, cmp.Or(today[i].Default, "gone"))
		}
	}
	for _, now := range today {
		isNew := !slices.ContainsFunc(released, func(old parameter) bool { return old.Name == now.Name })
		if isNew && now.Default == "" && !now.takesTheRest() {
			return "the new parameter " + now.Name + " has no default"
		}
	}
	return ""
}
