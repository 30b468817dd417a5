package cmdline

import "strings"

// ShellLine returns a command line that can be pasted into a shell.
func ShellLine(program string, args ...string) string {
	words := []string{program}
	for _, arg := range args {
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\$`&|;<>()[]{}#~?!*") {
			arg = ShellQuoted(arg)
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// ShellQuoted returns a text in single quotes, as one word for a shell.
func ShellQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
