// Command harvest records the commands and flags of real kubeadm releases under fixtures/.
//
//	go run ./tools/harvest RELEASE...
//
// Every call that it makes carries --help and runs on a throwaway host. What help does not list is
// found by probing, with the names that other releases or internal/cmdline/documented.txt have in
// the same place. A hidden name that is in neither is missed.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func main() {
	sandbox.Main()
	log.SetFlags(0)
	releases := os.Args[1:]
	if slices.Contains(releases, "all") {
		releases = surface.Releases()
	}
	if len(releases) == 0 {
		log.Fatal("usage: harvest RELEASE...|all")
	}
	run := enterSandbox
	if sandbox.Inside() {
		run = harvest
	}
	if err := run(releases); err != nil {
		log.Fatal("harvest: ", err)
	}
}

func enterSandbox(releases []string) error {
	for _, release := range releases {
		if _, err := kubebin.GetKubeadm(release); err != nil {
			return err
		}
	}
	cmd := sandbox.Command("/proc/1/exe", releases...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

func harvest(releases []string) error {
	// All help is read before any probing, so that each release is probed for the others' names.
	probers := make([]*prober, len(releases))
	for i, release := range releases {
		binary, _ := kubebin.Kubeadm(release)
		probers[i] = &prober{binary: binary, found: surface.Surface{}, help: map[string]string{}}
		probers[i].walk("")
		if len(probers[i].found) < 2 {
			return fmt.Errorf("%s lists no commands:\n%s", binary, probers[i].help[""])
		}
		if err := probers[i].found.Record(release); err != nil {
			return err
		}
	}
	for i, release := range releases {
		known, err := surface.Known()
		if err != nil {
			return err
		}
		probers[i].probe(known)
		if err := probers[i].found.Record(release); err != nil {
			return err
		}
		fmt.Printf("%s: %d commands\n", release, len(probers[i].found))
	}
	return nil
}
