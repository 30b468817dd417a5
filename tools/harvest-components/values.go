package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

const madeUpValue = "nosuchvalue"

// weakCipher matches the suites that HTTP/2 forbids. An old server exits unless they come last.
var weakCipher = regexp.MustCompile(`^tls-cipher-suites=.*(_CBC_|_RC4_|TLS_RSA_)`)

// A valueProbe tries the values of one program's enumerated flags, or those of its fields.
// Its names have the form SETTING=VALUE.
type valueProbe struct {
	program *program
	kind    accepted.Kind // That of the settings: Flag or Field.
}

func probeFlagValues(p *program, names []string, _ options) (answers, error) {
	return valueProbe{p, accepted.Flag}.probe(names)
}

func probeFieldValues(p *program, names []string, _ options) (answers, error) {
	return valueProbe{p, accepted.Field}.probe(names)
}

// probe first gives each setting a made-up value, to see whether its check is reached at all.
// It leaves out the values of a setting that the program does not have.
func (v valueProbe) probe(names []string) (answers, error) {
	var usable, controls []string
	for _, name := range names {
		setting := settingOf(name)
		if _, known := enums[setting]; !known {
			return nil, fmt.Errorf("%s has no row in enums.go", setting)
		}
		if v.has(v.kind, setting) {
			usable = append(usable, name)
			controls = append(controls, setting+"="+madeUpValue)
		}
	}
	slices.Sort(controls)
	blamedControls, err := v.sift(slices.Compact(controls))
	if err != nil {
		return nil, err
	}

	found := answers{}
	var checked []string
	for _, name := range usable {
		if _, isChecked := blamedControls[settingOf(name)+"="+madeUpValue]; !isChecked {
			found[name] = accepted.Answer{Verdict: accepted.Unchecked}
			continue
		}
		found[name] = accepted.Answer{Verdict: accepted.Accepted}
		checked = append(checked, name)
	}
	blame, err := v.sift(checked)
	if err != nil {
		return nil, err
	}
	for name := range blame {
		found[name] = accepted.Answer{Verdict: accepted.Rejected}
	}
	return found, nil
}

// sift tries one value of every setting in each start.
func (v valueProbe) sift(names []string) (map[string]string, error) {
	all := map[string]string{}
	for _, round := range rounds(names, slotOf) {
		blame, err := v.sieve().sift(round)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, blame)
	}
	return all, nil
}

func (v valueProbe) has(kind accepted.Kind, name string) bool {
	return v.program.recorded[accepted.Key{Kind: kind, Name: name}].Verdict == accepted.Accepted
}

func (v valueProbe) sieve() sieve {
	var given []string
	passed := launches[v.program.component].passed
	return sieve{
		start: func(names []string) (string, error) {
			given = names
			return v.start(names)
		},
		blamed: func(output string) []string {
			if passed.MatchString(output) {
				return nil // Whatever it said of a value was only a warning.
			}
			return blamedValues(output, given)
		},
		passed: passed,
	}
}

// start runs the program with the values, and with the settings and gates that they need.
func (v valueProbe) start(names []string) (string, error) {
	all := slices.Clone(names)
	gates := map[string]any{}
	for _, name := range names {
		for _, need := range slices.Concat(needs[settingOf(name)], needs[name]) {
			if v.has(accepted.Gate, need) {
				gates[need] = true
			}
			if v.has(v.kind, settingOf(need)) && !slices.Contains(all, need) {
				all = append(all, need)
			}
		}
	}
	if v.kind == accepted.Field {
		return v.startWithFields(all, gates)
	}
	var args, last []string
	for _, name := range all {
		if weakCipher.MatchString(name) {
			last = append(last, "--"+name)
		} else {
			args = append(args, "--"+name)
		}
	}
	args = append(args, last...)
	if len(gates) > 0 {
		args = append(args, "--feature-gates="+assign(slices.Sorted(maps.Keys(gates)), "true"))
	}
	return v.program.startChecked(args...)
}

func (v valueProbe) startWithFields(names []string, gates map[string]any) (string, error) {
	fields := map[string]any{"featureGates": gates}
	for _, name := range names {
		path, value, _ := strings.Cut(name, "=")
		fields[path] = value
	}
	arg, err := writeConfig(v.program.component, fields)
	if err != nil {
		return "", err
	}
	return v.program.startChecked(arg)
}

// blamedValues returns those of the given values that the output objects to.
func blamedValues(output string, given []string) []string {
	output = withoutUsage(output)
	var blamed []string
	for _, name := range given {
		setting, value, _ := strings.Cut(name, "=")
		pattern := strings.ReplaceAll(enums[setting].objection, "VALUE", regexp.QuoteMeta(value))
		if regexp.MustCompile(pattern).MatchString(output) {
			blamed = append(blamed, name)
		}
	}
	return blamed
}

func settingOf(name string) string {
	setting, _, _ := strings.Cut(name, "=")
	return setting
}

// slotOf is the same for two values that cannot be given in one start.
func slotOf(name string) string {
	setting := settingOf(name)
	if enums[setting].isList {
		return name
	}
	return cmp.Or(enums[setting].slot, setting)
}
