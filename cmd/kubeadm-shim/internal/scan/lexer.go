package scan

import "strings"

const maxNesting = 8

// A simpleCommand is the words between two of the shell's operators.
type simpleCommand struct {
	words    []text
	target   string // What its stdout is redirected to.
	piped    bool
	orElse   bool // The next command runs only if this one fails.
	heredocs []text
}

// A lexer parts a script into commands. It never fails: what it does not understand is a word.
type lexer struct {
	text
	i        int
	commands []simpleCommand
	nested   []text // The insides of $(...) and `...`.

	current simpleCommand
	waiting []heredoc // Named on this line; their bodies follow it.
}

type heredoc struct {
	name    string
	command int
}

func lex(t text) *lexer {
	l := &lexer{text: t}
	for l.i < len(l.s) {
		switch rest := l.s[l.i:]; {
		case rest[0] == ' ' || rest[0] == '\t':
			l.i++
		case strings.HasPrefix(rest, "\\\n"):
			l.continueLine()
		case rest[0] == '#', rest[0] == ';' && !strings.HasPrefix(rest, ";;") && (l.i == 0 || l.s[l.i-1] == '\n' && l.current.words == nil): // The latter is systemd's.
			l.i = indexOrEnd(l.s, l.i, "\n")
		case rest[0] == '\n':
			l.endCommand()
			l.readHeredocs()
		case strings.HasPrefix(rest, "<<") && heredocName(rest[2:]) != "":
			l.waiting = append(l.waiting, heredoc{heredocName(rest[2:]), len(l.commands)})
			l.i += 2 + strings.Index(rest[2:], heredocName(rest[2:]))
			l.i += len(heredocName(rest[2:]))
			l.i += len(l.s[l.i:]) - len(strings.TrimLeft(l.s[l.i:], `"'`))
		case strings.HasPrefix(strings.TrimLeft(rest[:min(2, len(rest))], "012&"), ">"), rest[0] == '<' && !strings.HasPrefix(rest, "<("):
			l.redirection()
		case strings.IndexByte(";&|()<", rest[0]) >= 0:
			l.current.orElse = strings.HasPrefix(rest, "||")
			l.current.piped = rest[0] == '|' && !l.current.orElse
			l.endCommand()
			if l.i++; strings.HasPrefix(rest, "||") {
				l.i++
			}
		default:
			if word := l.word(); len(word.s) > 0 {
				l.current.words = append(l.current.words, word)
			}
		}
	}
	l.endCommand()
	return l
}

// continueLine skips a backslash and its line break, and the lines that a Dockerfile or a template
// may have in the middle of a command.
func (l *lexer) continueLine() {
	for l.i += 2; l.i < len(l.s); {
		end := indexOrEnd(l.s, l.i, "\n")
		line := l.s[l.i:end]
		next := strings.TrimLeft(l.s[min(end+1, len(l.s)):], " \t")
		if trimmed := strings.TrimSpace(line); line == "" || trimmed != "" && (trimmed[0] != '#' || !strings.HasPrefix(next, "--") && !strings.HasPrefix(next, "#")) {
			return
		}
		l.i = min(end+1, len(l.s))
	}
}

func (l *lexer) endCommand() {
	if l.current.words != nil || len(l.waiting) > 0 {
		l.commands = append(l.commands, l.current)
	}
	l.current = simpleCommand{}
}

func (l *lexer) readHeredocs() {
	for _, h := range l.waiting {
		var body text
		body, l.i = heredocBody(l.text, l.i, h.name)
		l.commands[h.command].heredocs = append(l.commands[h.command].heredocs, body)
	}
	l.i, l.waiting = l.i+1, nil
}

// heredocName returns the word that ends a here-document, from the text after "<<".
func heredocName(s string) string {
	s = strings.TrimLeft(s[:min(len(s), 64)], `-~ \"'`)
	end := strings.IndexFunc(s+" ", func(r rune) bool { return r != '_' && !isLetter(r) && (r < '0' || r > '9') })
	if end == 0 || '0' <= s[0] && s[0] <= '9' {
		return ""
	}
	return s[:end]
}

func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

// heredocBody returns the lines after the line break at i, and the end of the closing line.
// If that never comes, it was no here-document.
func heredocBody(t text, i int, name string) (body text, end int) {
	for from := i + 1; from < len(t.s); from = end + 1 {
		end = indexOrEnd(t.s, from, "\n")
		if strings.TrimRight(strings.TrimSpace(t.s[from:end]), `)"',`) == name {
			return t.slice(i+1, from), end
		}
	}
	return text{}, i
}

func (l *lexer) redirection() {
	rest := l.s[l.i:]
	operator := rest[:len(rest)-len(strings.TrimLeft(strings.TrimLeft(rest, "012"), "<>&|"))]
	l.i += len(rest) - len(strings.TrimLeft(rest[len(operator):], " \t"))
	switch word := l.word(); {
	case operator == "<<<":
		l.current.heredocs = append(l.current.heredocs, word)
	case strings.HasSuffix(operator, ">") && operator[0] != '2':
		l.current.target = word.s
	}
}

// word reads one word, without its quotes, and with holes for its variables.
func (l *lexer) word() text {
	var b builder
	quoted := false
	for l.i < len(l.s) {
		c, rest := l.s[l.i], l.s[l.i+1:]
		switch {
		case c == '\\' && strings.HasPrefix(rest, "\n"):
			if !quoted && len(rest) > 1 && (rest[1] == ' ' || rest[1] == '\t') {
				return b.text()
			}
			l.i += 2
			continue
		case c == '\\' && rest != "" && (!quoted || strings.IndexByte("\"\\$`", rest[0]) >= 0):
			l.i++
			b.addByte(rest[0], l.at[l.i])
		case c == '"' && (quoted || strings.Contains(rest, `"`)):
			quoted = !quoted
		case c == '\'' && !quoted && strings.Contains(rest, "'"):
			end := indexOrEnd(l.s, l.i+1, "'")
			b.add(l.slice(l.i+1, end))
			l.i = end
		case c == '$' || c == '`':
			l.expansion(&b)
			continue
		case c == '(' && !quoted && strings.HasSuffix(string(b.s[max(0, len(b.s)-1):]), "="): // An array.
			end := l.closing(l.i, '(', ')')
			b.add(l.slice(l.i+1, end))
			l.i = end
		case !quoted && strings.IndexByte(" \t\n;&|()<>", c) >= 0:
			if len(b.s) == 0 && (c == '<' || c == '>') {
				l.i++
			}
			return b.text()
		default:
			b.addByte(c, l.at[l.i])
		}
		l.i++
	}
	l.i = len(l.s)
	return b.text()
}

func (l *lexer) expansion(b *builder) {
	from, rest := l.i, l.s[l.i+1:]
	end := from + 1
	switch {
	case l.s[from] == '`':
		if end = indexOrEnd(l.s, from+1, "`"); end == len(l.s) {
			end = from
		}
		l.nested = append(l.nested, l.slice(min(from+1, end), end))
		end++
	case strings.HasPrefix(rest, "("):
		end = l.closing(from+1, '(', ')')
		l.nested = append(l.nested, l.slice(min(from+2, end), end))
		end++
	case strings.HasPrefix(rest, "{"):
		end = l.closing(from+1, '{', '}') + 1
	default:
		end += strings.IndexFunc(rest+" ", func(r rune) bool { return r != '_' && r != '@' && r != '*' && !isLetter(r) && (r < '0' || r > '9') })
	}
	for l.i = from; l.i < min(end, len(l.s)); l.i++ {
		b.addByte(hole, l.at[l.i])
	}
}

// closing returns the index of the bracket that closes the one at i, or else of the end of that line.
func (l *lexer) closing(i int, open, closed byte) int {
	const farthest = 16 << 10
	for depth, j := 0, i; j < min(len(l.s), i+farthest); j++ {
		switch l.s[j] {
		case open:
			depth++
		case closed:
			if depth--; depth == 0 {
				return j
			}
		}
	}
	return max(i+1, indexOrEnd(l.s, i, "\n"))
}
