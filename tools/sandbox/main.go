// Command sandbox runs a command on a throwaway host with no route out.
//
//	go run ./tools/sandbox COMMAND [ARG...]
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

func main() {
	sandbox.Main()
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: sandbox COMMAND [ARG...]")
	}
	cmd := sandbox.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	var exit *exec.ExitError
	if err := cmd.Run(); errors.As(err, &exit) {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		log.Fatal("sandbox: ", err)
	}
}
