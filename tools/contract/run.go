package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
)

// output returns what a command prints. Its error has the command's stderr.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, strings.TrimSpace(stderr.String()))
	}
	return stdout, nil
}
