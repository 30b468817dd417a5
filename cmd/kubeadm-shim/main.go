// Command kubeadm-shim makes one kubeadm call work on every kubeadm from 1.13 to 1.37.
package main

import (
	"os"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
