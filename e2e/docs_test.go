package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const releaseOfTheDocs = "1.37.2"

// Each console block of a page runs, in order, on one host. `$ cat FILE` writes that file. In what
// a command prints, a line of "..." stands for any lines, and "..." within a line for any text.
func TestTheExamplesInTheDocs(t *testing.T) {
	pages, _ := filepath.Glob(repo.Path("docs", "*.md"))
	for _, path := range append(pages, repo.Path("README.md")) {
		page, _ := filepath.Rel(repo.Path(), path)
		blocks := shimtest.CodeBlocks(t, page, "console")
		if blocks == nil {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			onHost(t, releaseOfTheDocs, func(h *host) {
				for _, step := range strings.Split("\n"+strings.Join(blocks, ""), "\n$ ")[1:] {
					command, want, _ := strings.Cut(strings.TrimRight(step, "\n")+"\n", "\n")
					if file, ok := strings.CutPrefix(command, "cat "); ok {
						h.write("work/"+file, want)
						continue
					}
					pattern := strings.NewReplacer("\n\\.\\.\\.\n", "\n(?s:.*)", `\.\.\.`, ".*").Replace(regexp.QuoteMeta("\n" + want))
					got := h.sh("cd work; exec 2>&1; " + strings.ReplaceAll(command, "/usr/bin/kubeadm ", "$REAL ")).Stdout
					assert.Regexp(h, "^"+pattern+"$", "\n"+strings.ReplaceAll(got, h.bins, "/usr/bin"), command)
				}
			})
		})
	}
}
