package main

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

const madeUpVersion = "/v999"

// delegatedGroups belong to servers inside the API server, which check their versions later than it does.
var delegatedGroups = []string{"apiextensions.k8s.io", "apiregistration.k8s.io"}

func probeAPIs(p *program, names []string, _ options) (answers, error) {
	var given []string
	s := sieve{
		start: func(names []string) (string, error) {
			given = names
			return p.startChecked("--runtime-config=" + assign(names, "true"))
		},
		blamed: func(output string) []string { return blamedAPIs(output, given) },
		passed: launches[p.component].passed,
	}
	controls := make([]string, len(delegatedGroups))
	for i, group := range delegatedGroups {
		controls[i] = group + madeUpVersion
	}
	found, err := acceptedUnlessBlamed(s, slices.Concat(names, controls), "apps"+madeUpVersion)
	if err != nil {
		return nil, err
	}
	for _, group := range delegatedGroups {
		isChecked := found[group+madeUpVersion].Verdict == accepted.Rejected
		delete(found, group+madeUpVersion)
		for name := range found {
			if !isChecked && strings.HasPrefix(name, group+"/") {
				found[name] = accepted.Answer{Verdict: accepted.Unchecked}
			}
		}
	}
	return found, nil
}

var (
	unknownGroups   = captures(`unknown api groups ([\w.,-]+)`)
	unknownVersions = captures(`group version (\S+) that has not been registered`)
)

// blamedAPIs returns the keys of --runtime-config that the output blames, by name or by their group.
func blamedAPIs(output string, given []string) []string {
	blamed := unknownVersions(output)
	for _, list := range unknownGroups(output) {
		for group := range strings.SplitSeq(list, ",") {
			for _, key := range given {
				if strings.HasPrefix(key, group+"/") {
					blamed = append(blamed, key)
				}
			}
		}
	}
	return blamed
}
