// Command harvest-components records what real Kubernetes components and etcd accept, under
// fixtures/components.
//
//	go run ./tools/harvest-components [-kinds flag,gate] [-thorough] RELEASE|etcd-MINOR|all...
//
// It starts one program at a time on a throwaway host, and never with a cloud provider. Each is
// probed for the names in its --help, in the other recordings and in candidates/. A name that its
// recording already answers is not probed again: delete the file to record it afresh.
package main

import (
	"flag"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

func main() {
	sandbox.Main()
	log.SetFlags(0)
	kindList := flag.String("kinds", "", "record only these comma-separated kinds of names")
	thorough := flag.Bool("thorough", false, "also start a program with each gate whose name it does not contain")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: harvest-components [-kinds KIND,...] [-thorough] RELEASE|etcd-MINOR|all...")
	}
	opts := options{kinds: parseKinds(*kindList), thorough: *thorough}
	targets := expandAll(flag.Args())

	var err error
	if sandbox.Inside() {
		err = harvest(targets, opts)
	} else {
		err = enterSandbox(targets)
	}
	if err != nil {
		log.Fatal("harvest-components: ", err)
	}
}

func parseKinds(list string) []accepted.Kind {
	if list == "" {
		return accepted.Kinds
	}
	var kinds []accepted.Kind
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(accepted.Kinds, accepted.Kind(name)) {
			log.Fatalf("harvest-components: the kind %q is not one of %v", name, accepted.Kinds)
		}
		kinds = append(kinds, accepted.Kind(name))
	}
	return kinds
}

// enterSandbox gets the programs, which needs the network, then runs this command again without one.
func enterSandbox(targets []string) error {
	env, err := install(targets)
	if err != nil {
		return err
	}
	cmd := sandbox.Command("/proc/1/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
