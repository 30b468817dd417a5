// Command demo shows the call that Salt makes fail on plain kubeadm and succeed through the shim.
// It changes nothing outside the checkout's ignored directories.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const (
	release = "1.34.3"
	call    = "init --experimental-upload-certs --control-plane-endpoint k8s.example:6443 --dry-run --ignore-preflight-errors all"
)

func main() {
	sandbox.Main()
	log.SetFlags(0)
	if err := demo(); err != nil {
		log.Fatal("demo: ", err)
	}
}

func demo() error {
	shim := repo.Path("bin", "kubeadm-shim")
	var kubeadm string
	obstacle := sandbox.Check()
	if obstacle == nil {
		kubeadm, obstacle = kubebin.GetKubeadm(release)
	}
	if obstacle != nil {
		fmt.Printf("Only the translation is shown, because real kubeadm cannot run here: %v\n\n$ kubeadm-shim explain --to %s %s\n", obstacle, release, call)
		cmd := exec.Command(shim, strings.Fields("explain --to "+release+" "+call)...)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		return cmd.Run()
	}
	run := func(program string) (stdout, stderr []byte, err error) {
		fmt.Printf("\n$ %s %s\n", filepath.Base(program), call)
		var complaints bytes.Buffer
		cmd := sandbox.Command(program, strings.Fields(call)...)
		cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(kubeadm)+":/usr/sbin:/usr/bin:/sbin:/bin")
		cmd.Stderr = &complaints
		stdout, err = cmd.Output()
		return stdout, complaints.Bytes(), err
	}

	fmt.Printf("Real kubeadm %s, on a throwaway host with no route out.\n", release)
	_, stderr, err := run(kubeadm)
	fmt.Printf("%s(%v)\n", stderr, err)
	if err == nil {
		return errors.New("plain kubeadm took the call")
	}

	stdout, stderr, err := run(shim)
	var streams struct{ Stdout, Stderr json.RawMessage }
	if err = cmp.Or(err, json.Unmarshal(stdout, &streams)); err != nil {
		return fmt.Errorf("%w\n%s%s", err, stdout, stderr)
	}
	for _, stream := range []json.RawMessage{streams.Stdout, streams.Stderr} {
		stdout = bytes.Replace(stdout, stream, fmt.Appendf(nil, `"(%d lines, left out of this demo)"`, bytes.Count(stream, []byte(`\n`))), 1)
	}
	_, err = os.Stdout.Write(stdout)
	return err
}
