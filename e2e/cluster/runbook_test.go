//go:build cluster

package cluster

import (
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A runbook has the commands of one section of the manual. A test has to run each of them.
type runbook struct {
	commands []string
	unused   map[int]bool
	cp1      host
	snapshot string
}

func (h host) runbook(heading string) *runbook { return h.runbookIn("docs/recovery.md", heading) }

func (h host) runbookIn(path, heading string) *runbook {
	page, err := os.ReadFile(repo.Path(path))
	require.NoError(h.t, err)
	_, section, isThere := strings.Cut(string(page), "## "+heading+"\n")
	require.True(h.t, isThere, heading)
	section, _, _ = strings.Cut(section, "\n##")

	r := &runbook{cp1: h, unused: map[int]bool{}}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(block[1]) {
			if command, _, _ := strings.Cut(" "+line, " # "); strings.TrimSpace(command) != "" {
				r.unused[len(r.commands)] = true
				r.commands = append(r.commands, strings.TrimSpace(command))
			}
		}
	}
	h.t.Cleanup(func() {
		assert.True(h.t, h.t.Failed() || len(r.unused) == 0, "not every command of %q was run", heading)
	})
	return r
}

// run runs a command, which is given by its place. The lab has no ssh, so the test carries that output.
func (r *runbook) run(place int, on host) shimtest.Output {
	on.t.Helper()
	return r.runIn(".", place, on)
}

// runIn is run in a directory.
func (r *runbook) runIn(dir string, place int, on host) shimtest.Output {
	on.t.Helper()
	delete(r.unused, place)
	command, stdin := r.commands[place], ""
	if piped := regexp.MustCompile(`^ssh cp1 (.*) \| (.*)$`).FindStringSubmatch(command); piped != nil {
		stdin = r.cp1.sh(piped[1]).OK()
		command = piped[2]
	}
	return on.pipe(stdin, "cd "+dir+"; SNAPSHOT="+r.snapshot+"; "+command)
}

// changes runs a command of the shim's, which has to change something.
func (r *runbook) changes(place int, on host) *shimtest.Reply {
	on.t.Helper()
	return r.run(place, on).Reply().Succeeded(true)
}
