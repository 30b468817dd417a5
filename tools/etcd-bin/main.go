// Command etcd-bin installs a real etcd for each minor release, such as 3.6, and prints its path.
//
//	go run ./tools/etcd-bin MINOR...
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/etcdbin"
)

func main() {
	log.SetFlags(0)
	for _, minor := range os.Args[1:] {
		path, err := etcdbin.Get(minor)
		if err != nil {
			log.Fatalf("etcd-bin: %v", err)
		}
		fmt.Println(path)
	}
}
