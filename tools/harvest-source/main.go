// Command harvest-source reads from upstream's source what the components accept in the releases
// that have no real recording, and writes fixtures/components/source.
//
//	go run ./tools/harvest-source
//
// It gets the releases of releases.go as Go modules and parses them. It runs none of their code.
// It reads the recorded releases too, and keeps a name only if its source agrees with every real
// program. It prints each name that it leaves out, and each that the real programs were not probed for.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 {
		log.Fatal("usage: harvest-source")
	}
	if err := harvest([]string{accepted.Etcd}, unrecordedEtcd); err != nil {
		log.Fatal("harvest-source: ", err)
	}
	if err := harvest(accepted.Kubernetes, unrecordedKubernetes); err != nil {
		log.Fatal("harvest-source: ", err)
	}
}

// harvest writes the files of components that are released together.
func harvest(components, unrecorded []string) error {
	versions := slices.Concat(accepted.Versions(components[0]), unrecorded)
	accepted.SortVersions(versions)
	sources := map[string]*accepted.History{}
	for _, component := range components {
		sources[component] = &accepted.History{Recordings: map[string]accepted.Recording{}}
	}
	for _, version := range slices.Compact(versions) {
		if err := readRelease(components, version, sources); err != nil {
			return fmt.Errorf("%s: %w", version, err)
		}
	}
	for _, component := range components {
		if err := save(component, *sources[component]); err != nil {
			return err
		}
	}
	return nil
}

// readRelease adds one release to the history of each component's source.
func readRelease(components []string, version string, sources map[string]*accepted.History) error {
	modules := modulesOf(components[0], version)
	if len(modules) == 0 {
		log.Printf("%s: no source to read", version)
		return nil
	}
	log.Printf("reading %s", modules[0])
	dirs, err := download(modules)
	if err != nil {
		return err
	}
	t := newTree(dirs)
	for _, component := range components {
		p, err := loadProgram(t, mainPackageOf(component, modules[0]), version)
		if err != nil {
			return fmt.Errorf("%s: %w", component, err)
		}
		reading, err := readProgram(p, component)
		if err != nil {
			return fmt.Errorf("%s: %w", component, err)
		}
		history := sources[component]
		history.Versions = append(history.Versions, version)
		history.Recordings[version] = reading
	}
	return nil
}

// save writes the answers that can be trusted, and prints what needs a look.
func save(component string, source accepted.History) error {
	recorded, err := accepted.LoadHistory(component)
	if err != nil {
		return err
	}
	result, distrusted := calibrate(source, recorded)
	newest := recorded.Recordings[recorded.Versions[len(recorded.Versions)-1]]
	for _, key := range knownKeys(source, recorded) {
		if reason, isLeftOut := distrusted[key]; isLeftOut {
			fmt.Printf("left out: %s %s %s: %s\n", component, key.Kind, key.Name, reason)
		} else if newest[key].Verdict == accepted.NotProbed {
			fmt.Printf("not probed: %s %s %s\n", component, key.Kind, key.Name)
		}
	}
	return result.SaveSource(component)
}
