package scan

import (
	"context"
	"os"
	"os/exec"
	"strings"
)

// A gitListing has paths below the directory in which git ran.
type gitListing struct {
	names    []string
	unopened []string // Directories that git may not read.
}

var unopened = pattern(`could not open directory '(.*)'`)

// gitFiles lists what git has below a directory: with "--cached" the tracked files, and
// with "--others" those that are neither tracked nor ignored. A repository inside is one entry.
func gitFiles(ctx context.Context, dir, which string) (listing gitListing, _ error) {
	// The repository's own configuration may name programs, for a monitor of the files or for a fetch.
	cmd := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=", "-c", "protocol.allow=never", "ls-files", "-z", "--exclude-standard", which)
	cmd.Dir = dir
	cmd.Env = []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL="}
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") { // In a hook of git's, those are of one repository alone.
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "LC_ALL=C")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	names, err := cmd.Output()
	listing.names = strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 })
	for _, match := range unopened().FindAllStringSubmatch(stderr.String(), -1) {
		listing.unopened = append(listing.unopened, match[1])
	}
	return listing, err
}
