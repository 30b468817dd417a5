package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

type options struct {
	kinds    []accepted.Kind
	thorough bool
}

// answers holds what one program made of the names of one kind.
type answers map[string]accepted.Answer

// A survey finds out which names of one kind the components accept.
type survey struct {
	kind       accepted.Kind
	components []string
	// listed returns the names that a --help text has. It is nil if help has none.
	listed func(help string) []string
	probe  func(p *program, names []string, opts options) (answers, error)
}

// surveys are in the order in which they run: a later one may read what an earlier one recorded.
var surveys = []survey{
	{accepted.Flag, accepted.Components, listedFlags, probeFlags},
	{accepted.Gate, accepted.Components, listedGates, probeGates},
	{accepted.AdmissionPlugin, []string{accepted.APIServer}, listedPlugins, probePlugins},
	{accepted.Controller, []string{accepted.ControllerManager}, listedControllers, probeControllers},
	{accepted.API, []string{accepted.APIServer}, nil, probeAPIs},
	{accepted.FlagValue, accepted.Components, nil, probeFlagValues},
	{accepted.Field, []string{accepted.Kubelet, accepted.Proxy}, nil, probeFields},
	{accepted.FieldValue, []string{accepted.Kubelet, accepted.Proxy}, nil, probeFieldValues},
}

func harvest(targets []string, opts options) error {
	if err := writeKeyPair(); err != nil {
		return err
	}
	programs, err := readHelp(targets)
	if err != nil {
		return err
	}
	failures := 0 // One program's failure does not keep the others from being recorded.
	for _, s := range surveys {
		if !slices.Contains(opts.kinds, s.kind) {
			continue
		}
		known, err := knownNames(s, programs)
		if err != nil {
			return err
		}
		for _, p := range programs {
			if !slices.Contains(s.components, p.component) {
				continue
			}
			if err := record(s, p, known.of(s.kind, p.component), opts); err != nil {
				log.Printf("%s, %s: %v", p, s.kind, err)
				failures++
			}
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d probes failed", failures)
	}
	return nil
}

// readHelp returns the programs of the targets. All help is read before any probing, so that each
// program is probed for the names that the others list.
func readHelp(targets []string) ([]*program, error) {
	var all []*program
	for _, target := range targets {
		programs, err := programsOf(target)
		if err != nil {
			return nil, err
		}
		all = append(all, programs...)
	}
	for _, p := range all {
		help, err := p.run("--help")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		if len(listedFlags(help)) == 0 {
			return nil, fmt.Errorf("%s lists no flags:\n%s", p, help)
		}
		p.help = help
	}
	return all, nil
}

// record probes a program for those names that its recording does not answer, and saves it.
func record(s survey, p *program, names []string, opts options) error {
	recording, err := accepted.Load(p.component, p.version)
	if errors.Is(err, fs.ErrNotExist) {
		recording = accepted.Recording{}
	} else if err != nil {
		return err
	}
	var open []string
	for _, name := range names {
		verdict := recording[accepted.Key{Kind: s.kind, Name: name}].Verdict
		if verdict == accepted.NotProbed || (opts.thorough && verdict == accepted.Absent) {
			open = append(open, name)
		}
	}
	if len(open) == 0 {
		return nil
	}

	p.recorded = recording
	startsBefore := p.starts
	found, err := s.probe(p, open, opts)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return nil
	}
	for name, answer := range found {
		recording[accepted.Key{Kind: s.kind, Name: name}] = answer
	}
	fmt.Printf("%s, %s: %d names in %d starts\n", p, s.kind, len(found), p.starts-startsBefore)
	return recording.Save(p.component, p.version)
}
