package main

import (
	"regexp"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

var (
	pluginList     = regexp.MustCompile(`Comma-delimited list of admission plugins: ([\w, ]+)\.`)
	controllerList = regexp.MustCompile(`All controllers: ([\w, -]+)`)
)

func listedPlugins(help string) []string { return itemsOf(pluginList, help) }

func listedControllers(help string) []string { return itemsOf(controllerList, help) }

func itemsOf(list *regexp.Regexp, help string) []string {
	match := list.FindStringSubmatch(help)
	if match == nil {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(match[1], ",", " "))
}

func probePlugins(p *program, names []string, _ options) (answers, error) {
	s := sieve{
		start: func(names []string) (string, error) {
			return p.startChecked("--enable-admission-plugins=" + strings.Join(names, ","))
		},
		blamed: captures(`plugin "(\w+)" is unknown`),
		passed: launches[p.component].passed,
	}
	return acceptedUnlessBlamed(s, names, "NoSuchPlugin")
}

func probeControllers(p *program, names []string, _ options) (answers, error) {
	s := sieve{
		start: func(names []string) (string, error) {
			return p.startChecked("--controllers=" + strings.Join(names, ","))
		},
		blamed: captures(`"([\w-]+)" is not in the list of known controllers`),
		passed: launches[p.component].passed,
	}
	return acceptedUnlessBlamed(s, names, "no-such-controller")
}

func acceptedUnlessBlamed(s sieve, names []string, madeUp string) (answers, error) {
	blame, err := s.siftWithControl(names, madeUp)
	if err != nil {
		return nil, err
	}
	found := answers{}
	for _, name := range names {
		found[name] = accepted.Answer{Verdict: accepted.Accepted}
	}
	for name := range blame {
		found[name] = accepted.Answer{Verdict: accepted.Rejected}
	}
	return found, nil
}
