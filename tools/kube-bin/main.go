// Command kube-bin installs real Kubernetes releases and prints the directory of each.
// The word "all" stands for every release that has fixtures.
//
//	go run ./tools/kube-bin RELEASE...
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func main() {
	log.SetFlags(0)
	releases := os.Args[1:]
	if slices.Contains(releases, "all") {
		releases = surface.Releases()
	}
	if runtime.GOOS != "linux" {
		log.Fatal("kube-bin: kubeadm runs only on Linux")
	}
	for _, release := range releases {
		if err := kubebin.Get(release); err != nil {
			log.Fatalf("kube-bin: %s: %v", release, err)
		}
		fmt.Println(kubebin.Dir(release))
	}
}
