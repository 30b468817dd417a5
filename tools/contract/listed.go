package main

import (
	"fmt"
	"io"
	"strings"
)

// listedCommand has the breaks that another tool has found, one a line, looked up in the changelog.
const listedCommand = "listed"

// printBreaks prints each break, and reports whether the changelog lists them all.
func printBreaks(out io.Writer, changelog string, breaks []string) (allListed bool) {
	allListed = true
	for _, line := range breaks {
		if strings.Contains(changelog, "<!-- "+line+" -->") {
			fmt.Fprintln(out, line, "(listed in CHANGELOG.md)")
			continue
		}
		fmt.Fprintln(out, line)
		allListed = false
	}
	return allListed
}
