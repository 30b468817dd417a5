package scan

import "strings"

// A commentFinder knows the comments that all languages here have in common. It is asked in the order of the file.
type commentFinder struct {
	*file
	line, start int // Where the comment of that line starts.
}

func (c *commentFinder) has(offset int) bool {
	if line := c.lineOf(offset); line != c.line {
		from, to := c.lineSpan(line)
		c.line = line
		c.start = from + commentStart(string(c.masked[from:to]))
	}
	return offset >= c.start
}

// commentStart returns the index of a line's comment, or its length.
func commentStart(line string) int {
	if first := strings.TrimLeft(line, " \t"); strings.HasPrefix(first, "//") || (strings.HasPrefix(first, ";") && !strings.HasPrefix(first, ";;")) {
		return 0
	}
	quote := byte(0)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case quote == 0 && c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
			return i
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return len(line)
}
