// Package textdiff shows the difference between two texts in the unified format.
package textdiff

import (
	"fmt"
	"slices"
	"strings"
)

const (
	context = 3
	// lookahead bounds the search for the next common line, and so keeps the time linear.
	lookahead = 200
)

type edit struct {
	op   byte
	line string
}

// Unified returns a diff that patch can apply, or "" if the texts are the same.
func Unified(oldName, oldText, newName, newText string) string {
	if oldText == newText {
		return ""
	}
	edits := align(slices.Collect(strings.Lines(oldText)), slices.Collect(strings.Lines(newText)))
	shown := make([]bool, len(edits))
	for i, e := range edits {
		for j := max(0, i-context); e.op != ' ' && j <= min(len(edits)-1, i+context); j++ {
			shown[j] = true
		}
	}

	var out, hunk strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
	var before, count [2]int // Lines of the old and the new text, above the hunk and in it.
	for i, e := range edits {
		lines := &before
		if shown[i] {
			lines = &count
			hunk.WriteString(string(e.op) + e.line)
			if !strings.HasSuffix(e.line, "\n") {
				hunk.WriteString("\n\\ No newline at end of file\n")
			}
		}
		if e.op != '+' {
			lines[0]++
		}
		if e.op != '-' {
			lines[1]++
		}
		if shown[i] && (i+1 == len(edits) || !shown[i+1]) {
			fmt.Fprintf(&out, "@@ -%d,%d +%d,%d @@\n%s", before[0]+min(1, count[0]), count[0], before[1]+min(1, count[1]), count[1], hunk.String())
			hunk.Reset()
			before, count = [2]int{before[0] + count[0], before[1] + count[1]}, [2]int{}
		}
	}
	return out.String()
}

// align walks both texts, and after a difference resumes at the nearest line that they share.
func align(a, b []string) (edits []edit) {
	for len(a) > 0 || len(b) > 0 {
		i, j := nearestMatch(a, b)
		for _, line := range a[:i] {
			edits = append(edits, edit{'-', line})
		}
		for _, line := range b[:j] {
			edits = append(edits, edit{'+', line})
		}
		for a, b = a[i:], b[j:]; len(a) > 0 && len(b) > 0 && a[0] == b[0]; a, b = a[1:], b[1:] {
			edits = append(edits, edit{' ', a[0]})
		}
	}
	return edits
}

func nearestMatch(a, b []string) (i, j int) {
	for distance := range lookahead {
		for i := max(0, distance-len(b)+1); i <= distance && i < len(a); i++ {
			if a[i] == b[distance-i] {
				return i, distance - i
			}
		}
	}
	return min(len(a), lookahead/2), min(len(b), lookahead/2)
}
