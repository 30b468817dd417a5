// Package textdiff shows the difference between two texts in the unified format.
package textdiff

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const (
	context = 3
	// lookahead bounds the search for the next common line, and so keeps the time linear.
	lookahead = 200
)

// The edits that turn one text into the other are a byte for each line: the mark that it has in the diff.
const (
	kept    = ' '
	removed = '-'
	added   = '+'
)

// Unified returns a diff that patch can apply, or "" if the texts are the same.
func Unified(oldName, oldText, newName, newText string) string {
	if oldText == newText {
		return ""
	}
	d := diff{before: lines(oldText), after: lines(newText)}
	fmt.Fprintf(&d.out, "--- %s\n+++ %s\n", oldName, newName)
	edits := align(d.before, d.after)
	for {
		from, to, found := nextHunk(edits)
		if !found {
			return d.out.String()
		}
		d.oldAt += from
		d.newAt += from
		d.writeHunk(edits[from:to])
		edits = edits[to:]
	}
}

func lines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

// nextHunk returns the first run of edits to show: changes whose contexts touch, with those contexts.
func nextHunk(edits []byte) (from, to int, found bool) {
	first := slices.IndexFunc(edits, func(edit byte) bool { return edit != kept })
	if first < 0 {
		return 0, 0, false
	}
	last := first
	for i := first; i < len(edits) && i <= last+2*context+1; i++ {
		if edits[i] != kept {
			last = i
		}
	}
	return max(0, first-context), min(len(edits), last+1+context), true
}

// A diff is a unified diff while it is being written.
type diff struct {
	before, after []string
	oldAt, newAt  int // How many lines of each have been passed.
	out           strings.Builder
}

func (d *diff) writeHunk(edits []byte) {
	oldCount := len(edits) - bytes.Count(edits, []byte{added})
	newCount := len(edits) - bytes.Count(edits, []byte{removed})
	fmt.Fprintf(&d.out, "@@ -%d,%d +%d,%d @@\n", d.oldAt+min(1, oldCount), oldCount, d.newAt+min(1, newCount), newCount)
	for _, edit := range edits {
		var line string
		if edit != added {
			line = d.before[d.oldAt]
			d.oldAt++
		}
		if edit != removed {
			line = d.after[d.newAt]
			d.newAt++
		}
		d.out.WriteByte(edit)
		d.out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			d.out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

// align walks both texts, and after a difference resumes at the nearest line that they share.
func align(a, b []string) (edits []byte) {
	for len(a) > 0 || len(b) > 0 {
		i, j := nearestMatch(a, b)
		edits = append(edits, bytes.Repeat([]byte{removed}, i)...)
		edits = append(edits, bytes.Repeat([]byte{added}, j)...)
		for a, b = a[i:], b[j:]; len(a) > 0 && len(b) > 0 && a[0] == b[0]; a, b = a[1:], b[1:] {
			edits = append(edits, kept)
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
