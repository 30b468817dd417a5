// Command contract lists what a released tree offered and this checkout no longer does: on the
// command line, in the program's JSON, and in Salt. .ci/contract runs it for each released commit.
//
//	go run ./tools/contract RELEASED-TREE
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

// A report is the outcome of one comparison.
type report struct {
	Compared int
	Broken   []string
}

// hold counts one released thing, and records the message if it is not kept.
func (r *report) hold(kept bool, format string, args ...any) {
	r.Compared++
	if !kept {
		r.Broken = append(r.Broken, fmt.Sprintf(format, args...))
	}
}

// Each comparison takes the top directories of two trees.
var comparisons = []struct {
	name    string
	compare func(released, today string) (report, error)
}{
	{"command line", compareCommandLines},
	{"JSON fields", compareJSON},
	{"Salt's functions", compareSaltFunctions},
	{"Salt's formula", compareFormulas},
}

func main() {
	sandbox.Main()
	log.SetFlags(0)
	if len(os.Args) == 4 && os.Args[1] == askCommand {
		if err := askBinaries(os.Args[2], os.Args[3]); err != nil {
			log.Fatal(err)
		}
		return
	}
	changelog, err := os.ReadFile(repo.Path("CHANGELOG.md"))
	if err != nil {
		log.Fatal(err)
	}
	if len(os.Args) == 3 && os.Args[1] == listedCommand {
		if !printBreaks(os.Stdout, string(changelog), strings.Split(os.Args[2], "\n")) {
			os.Exit(1)
		}
		return
	}
	if len(os.Args) != 2 {
		log.Fatal("usage: contract RELEASED-TREE")
	}
	released, err := filepath.Abs(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}

	exitCode := 0
	for _, c := range comparisons {
		r, err := c.compare(released, repo.Path())
		switch {
		case err != nil:
			fmt.Printf("%s: cannot compare: %v\n", c.name, err)
			exitCode = 1
		case r.Compared == 0:
			fmt.Printf("%s: found nothing to compare in the released tree\n", c.name)
			exitCode = 1
		case r.Broken != nil:
			for i, message := range r.Broken {
				r.Broken[i] = c.name + ": " + message
			}
			if !printBreaks(os.Stdout, string(changelog), r.Broken) {
				exitCode = 1
			}
		default:
			fmt.Printf("%s: all %d kept\n", c.name, r.Compared)
		}
	}
	os.Exit(exitCode)
}
