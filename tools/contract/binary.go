package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const (
	askCommand   = "--ask" // How this program calls itself on the throwaway host.
	settingsFile = "/etc/kubeadm-shim/config.yaml"
	askLimit     = 20 * time.Second
)

// compareCommandLines builds both shims, and questions them on a throwaway host with no kubeadm on PATH.
func compareCommandLines(released, today string) (report, error) {
	if err := sandbox.Check(); err != nil {
		return report{}, err
	}
	dir, err := os.MkdirTemp("", "contract")
	if err != nil {
		return report{}, err
	}
	defer os.RemoveAll(dir)

	before := filepath.Join(dir, "released", "kubeadm-shim")
	after := filepath.Join(dir, "today", "kubeadm-shim")
	if err := errors.Join(build(released, before), build(today, after)); err != nil {
		return report{}, err
	}
	ask := sandbox.Command("/proc/1/exe", askCommand, before, after)
	ask.Dir = dir
	text, err := output(ask)
	if err != nil {
		return report{}, err
	}
	var r report
	err = json.Unmarshal(text, &r)
	return r, err
}

func build(tree, path string) error {
	_, err := output(goCommand(tree, "build", "-trimpath", "-buildvcs=false", "-o", path, "./cmd/kubeadm-shim"))
	return err
}

func goCommand(tree string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = tree
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

// askBinaries prints the report as JSON.
func askBinaries(released, today string) error {
	if !sandbox.Inside() {
		return errors.New(askCommand + " runs goals, so it works only on a throwaway host")
	}
	if err := os.MkdirAll(filepath.Dir(settingsFile), 0o755); err != nil {
		return err
	}
	r, err := compareShims(binary(released), binary(today))
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

// binary returns the shim at a path. A shim that hangs or does not start ends this program.
func binary(path string) shim {
	return func(q question) answer {
		if err := os.WriteFile(settingsFile, []byte(q.settings), 0o644); err != nil {
			log.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(context.Background(), askLimit)
		defer cancel()
		var stdout bytes.Buffer
		cmd := exec.CommandContext(ctx, path, q.args...)
		cmd.Env = append([]string{"PATH=/nonexistent", "HOME=/var/root"}, q.env...)
		cmd.Stdin = strings.NewReader(q.stdin)
		cmd.Stdout = &stdout
		err := cmd.Run()
		if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
			log.Fatalf("%s: %v", cmd, err)
		}
		return newAnswer(cmd.ProcessState.ExitCode(), stdout.String())
	}
}
