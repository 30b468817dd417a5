package main

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

const (
	// workDir is where the programs run and keep their files. It vanishes with the throwaway host.
	workDir = "/var/lib"
	// startTimeout is generous, since a start takes under a second on an idle machine.
	startTimeout = 2 * time.Minute
)

// A program is one version of a component.
type program struct {
	component string
	version   string
	path      string
	help      string             // What --help prints.
	recorded  accepted.Recording // What is known of it so far.
	starts    int                // How often it was started.
}

func (p *program) String() string { return p.component + " " + p.version }

// run starts the program and returns all that it printed before it exited.
func (p *program) run(args ...string) (string, error) { return p.runUntil(nil, args...) }

// runUntil is like run, but also ends the program once it prints a line that matches stop.
func (p *program) runUntil(stop *regexp.Regexp, args ...string) (string, error) {
	return p.watch(args, stop, func() {})
}

// watch is like runUntil, and calls beforeStop while the program still runs.
func (p *program) watch(args []string, stop *regexp.Regexp, beforeStop func()) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Dir = workDir
	cmd.Env = []string{"GOGC=off", "GOMEMLIMIT=1GiB", "GOMAXPROCS=1"}
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return "", err
	}
	p.starts++

	var output strings.Builder
	lines := bufio.NewReader(pipe)
	for {
		line, err := lines.ReadString('\n')
		output.WriteString(line)
		if err != nil {
			break
		}
		if stop != nil && stop.MatchString(line) {
			beforeStop()
			_ = cmd.Process.Kill() // It may have exited already.
			break
		}
	}
	_ = cmd.Wait() // A failure is an answer too.
	if ctx.Err() != nil {
		return "", fmt.Errorf("no answer after %s:\n%s", startTimeout, withoutUsage(output.String()))
	}
	return unescapeQuotes(output.String()), nil
}

// unescapeQuotes makes an error that is logged as a quoted string read as a plain one does.
func unescapeQuotes(output string) string { return escapedQuote.ReplaceAllString(output, `"`) }

var escapedQuote = regexp.MustCompile(`\\+"`)

// withoutUsage drops the indented lines of the usage text or stack trace that follows many errors.
func withoutUsage(output string) string {
	var kept strings.Builder
	for line := range strings.Lines(output) {
		if line != "\n" && line[0] != ' ' && line[0] != '\t' {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// unclassified is the error for an outcome that is neither a known failure nor a known success.
func unclassified(output string) error {
	return fmt.Errorf("cannot classify this outcome:\n%s", withoutUsage(output))
}
