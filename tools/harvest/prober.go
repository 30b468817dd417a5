package main

import (
	"os/exec"
	"regexp"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

var (
	flagLine          = regexp.MustCompile(`^  (?:-(\w), |    )--([\w-]+)(?: (\S+))?(?:  +(.*))?$`)
	deprecatedCommand = regexp.MustCompile(`(?m)^Command ".*" is deprecated`)
	deprecatedSummary = regexp.MustCompile(`DEPRECATED|^\W*Deprecated|\([Dd]eprecated\)`)
)

// A prober finds out the surface of one binary.
type prober struct {
	binary string
	found  surface.Surface
	help   map[string]string
}

func (p *prober) ask(path string, flags ...string) string {
	cmd := exec.Command(p.binary, append(append(strings.Fields(path), "--help"), flags...)...)
	cmd.Env = []string{"GOGC=off", "GOMAXPROCS=1"}
	out, _ := cmd.CombinedOutput() // A failure is an answer too.
	return string(out)
}

// walk records the command at path, if there is one, and all that its help lists.
func (p *prober) walk(path string) {
	text := p.ask(path)
	// For an unknown word, kubeadm fails or shows the help of the parent.
	if path != "" && (strings.Contains(text, "unknown command") || text == p.help[parent(path)]) {
		return
	}
	command := &surface.Command{Deprecated: deprecatedCommand.MatchString(text), Flags: map[string]surface.Flag{}}
	p.found[path] = command
	p.help[path] = text
	for _, line := range section(text, "Aliases") {
		command.Aliases = strings.Fields(strings.ReplaceAll(line, ",", " "))[1:]
	}
	for _, line := range append(section(text, "Flags"), section(text, "Global Flags")...) {
		m := flagLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		if _, global := p.found[""].Flags[m[2]]; !global {
			command.Flags[m[2]] = surface.Flag{Short: m[1], Bool: m[3] == "", Deprecated: deprecatedSummary.MatchString(m[4])}
		}
	}
	for _, line := range section(text, "Available Commands") {
		name, summary, _ := strings.Cut(strings.TrimSpace(line), " ")
		child := strings.TrimSpace(path + " " + name)
		p.walk(child)
		if p.found[child] != nil && deprecatedSummary.MatchString(summary) {
			p.found[child].Deprecated = true
		}
	}
}

// probe tries each known command and flag that help did not list.
func (p *prober) probe(known surface.Surface) {
	for _, path := range known.Paths() {
		if p.found[path] == nil && p.found[parent(path)] != nil {
			p.walk(path)
		}
		if p.found[path] == nil {
			continue
		}
		for name, flag := range known[path].Flags {
			if _, listed := p.found[path].Flags[name]; !listed {
				p.probeFlag(path, name, flag.Bool)
			}
		}
	}
}

func (p *prober) probeFlag(path, name string, isBool bool) {
	for _, value := range []string{"1", "1s", "a=1", "a.go:1"} { // One of these suits any flag.
		text := p.ask(path, "--"+name+"="+value)
		if strings.Contains(text, "unknown flag") {
			return
		}
		if !strings.Contains(text, "invalid argument") {
			p.found[path].Flags[name] = surface.Flag{Bool: isBool, Deprecated: strings.Contains(text, "--"+name+" has been deprecated")}
			return
		}
	}
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, ' '))] }

// section returns the indented lines under a heading of kubeadm's help.
func section(text, title string) []string {
	_, text, _ = strings.Cut(text, "\n"+title+":\n")
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" && line[0] != ' ' && line[0] != '\t' {
			break
		}
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
