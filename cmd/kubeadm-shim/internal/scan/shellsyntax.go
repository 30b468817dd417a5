package scan

import (
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A simpleCommand is the words between two of the shell's operators.
type simpleCommand struct {
	assigns  []assignment
	words    []text
	heredocs []text
	out      output
	orElse   bool   // The next command runs only if this one fails.
	function string // That in whose body it stands.
}

type assignment struct {
	name    string
	value   text
	items   []text // Of an array.
	appends bool
}

// An output is where a command's stdout goes.
type output struct {
	target  text // Empty unless it is a file.
	appends bool
	piped   bool // To a program, or into a variable.
}

// A script is a shell's syntax tree, flattened.
type script struct {
	source   text
	commands []simpleCommand
	comments []text
	branches []branch
	function string
}

// A branch is a part of a script that runs only under a condition.
type branch struct{ condition, body text }

// parseScript fails if the source is no script, or is nested too deeply.
func parseScript(source text, options ...syntax.ParserOption) (*script, error) {
	parser := syntax.NewParser(append(options, syntax.KeepComments(true))...)
	tree, err := parser.Parse(shallowReader{strings.NewReader(source.s)}, "")
	if err != nil {
		return nil, err
	}
	s := &script{source: source}
	s.addComments(tree.Last)
	s.addAll(tree.Stmts, output{})
	return s, nil
}

// A shallowReader fails once the parser that reads from it has called itself too often.
type shallowReader struct{ *strings.Reader }

var errTooDeep = errors.New("it is nested too deeply")

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 1000
	isUnderWay := r.Len() > 0 && int64(r.Len()) < r.Size() // Counting frames is slow, and most scripts are read at once.
	if isUnderWay && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}

func (s *script) between(from, to syntax.Pos) text {
	end := len(s.source.s)
	if to.IsValid() {
		end = min(end, int(to.Offset()))
	}
	return s.source.slice(min(int(from.Offset()), end), end)
}

func (s *script) sourceOf(n syntax.Node) text { return s.between(n.Pos(), n.End()) }

func (s *script) addComments(comments []syntax.Comment) {
	for _, comment := range comments {
		s.comments = append(s.comments, s.sourceOf(&comment))
	}
}

func (s *script) addAll(statements []*syntax.Stmt, out output) {
	for _, statement := range statements {
		s.add(statement, out)
	}
}

func (s *script) add(statement *syntax.Stmt, out output) {
	s.addComments(statement.Comments)
	c := simpleCommand{out: out, function: s.function}
	for _, r := range statement.Redirs {
		s.addRedirect(&c, r)
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		c.assigns = s.assignments(command.Assigns)
		c.words = slices.Grow(c.words, len(command.Args))
		for _, word := range command.Args {
			c.words = append(c.words, s.word(word, unquoted))
		}
	case *syntax.DeclClause:
		c.assigns = s.assignments(command.Args)
	case *syntax.BinaryCmd:
		s.addChain(command, c.out)
	case nil:
	default:
		s.addCompound(command, c.out)
	}
	if c.words != nil || c.assigns != nil || c.heredocs != nil {
		s.commands = append(s.commands, c)
	}
}

func (s *script) addRedirect(c *simpleCommand, r *syntax.Redirect) {
	word := s.word(r.Word, unquoted)
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc != nil {
			c.heredocs = append(c.heredocs, s.heredoc(r, word.s))
		}
	case syntax.WordHdoc:
		c.heredocs = append(c.heredocs, word)
	case syntax.RdrOut, syntax.RdrClob, syntax.RdrAll, syntax.AppOut, syntax.AppAll:
		if r.N == nil || r.N.Value == "1" {
			c.out = output{target: word, appends: r.Op == syntax.AppOut || r.Op == syntax.AppAll}
		}
	}
}

// heredoc returns a body without the line that ends it.
func (s *script) heredoc(r *syntax.Redirect, name string) text {
	body := s.sourceOf(r.Hdoc)
	if s.sourceOf(r.Word).s == name { // It is not quoted, so the body is expanded.
		body = s.word(r.Hdoc, inHeredoc)
	}
	if last := strings.LastIndexByte(body.s, '\n') + 1; strings.TrimSpace(body.s[last:]) == name {
		return body.slice(0, last)
	}
	return body
}

// addChain takes `a && b | c` from the left, in a loop, since such a chain may be long.
func (s *script) addChain(last *syntax.BinaryCmd, out output) {
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		inner, isChain := left.Cmd.(*syntax.BinaryCmd)
		if !isChain || left.Redirs != nil {
			break
		}
		links = append(links, inner)
	}
	slices.Reverse(links)

	statement := links[0].X
	for _, link := range links {
		first := len(s.commands)
		s.add(statement, s.outputBefore(link, out))
		if link.Op == syntax.OrStmt && len(s.commands) > first {
			s.commands[len(s.commands)-1].orElse = true
		}
		if _, isCall := statement.Cmd.(*syntax.CallExpr); isCall || (statement == links[0].X && statement.Cmd != nil) {
			s.addTest(statement, link, last)
		}
		statement = link.Y
	}
	s.add(statement, out)
}

// addTest notes `[ ... ] && a || b` as a branch.
func (s *script) addTest(statement *syntax.Stmt, link, last *syntax.BinaryCmd) {
	if link.Op != syntax.AndStmt && link.Op != syntax.OrStmt {
		return
	}
	condition := s.between(statement.Pos(), link.OpPos)
	if strings.HasPrefix(condition.s, "[") || strings.HasPrefix(condition.s, "((") || strings.HasPrefix(condition.s, "test ") || strings.HasPrefix(condition.s, "ver") {
		s.branches = append(s.branches, branch{condition, s.between(link.OpPos, last.Y.End())})
	}
}

// outputBefore returns where the left side of an operator writes to. Of `| tee FILE`, that is the file.
func (s *script) outputBefore(link *syntax.BinaryCmd, out output) output {
	if link.Op != syntax.Pipe && link.Op != syntax.PipeAll {
		return out
	}
	call, isCall := link.Y.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) > 10 {
		return output{piped: true}
	}
	var words []text
	for _, word := range call.Args {
		words = append(words, (&script{source: s.source}).word(word, unquoted))
	}
	if to, isTee := outputOfTee(words); isTee {
		return to
	}
	return output{piped: true}
}

func outputOfTee(words []text) (_ output, isTee bool) {
	i := slices.IndexFunc(words, func(word text) bool { return path.Base(word.s) == "tee" })
	if i < 0 || i > 3 || i == len(words)-1 {
		return output{}, false
	}
	appends := slices.ContainsFunc(words[i:], func(word text) bool { return word.s == "-a" || word.s == "--append" })
	return output{target: words[len(words)-1], appends: appends}, true
}

func (s *script) addCompound(command syntax.Command, out output) {
	outer := s.function
	switch command := command.(type) {
	case *syntax.FuncDecl:
		if command.Name != nil {
			s.function = command.Name.Value
		}
		out = output{}
	case *syntax.IfClause:
		for clause := command; clause != nil && clause.ThenPos.IsValid(); clause = clause.Else {
			s.branches = append(s.branches, branch{s.between(clause.Position, clause.ThenPos), s.between(clause.ThenPos, command.FiPos)})
		}
	case *syntax.CaseClause:
		var condition builder
		condition.add(s.sourceOf(command.Word))
		for _, item := range command.Items[:min(len(command.Items), 5)] {
			for _, pattern := range item.Patterns {
				condition.add(standingAt(" ", s.source.at[0]))
				condition.add(s.sourceOf(pattern))
			}
		}
		s.branches = append(s.branches, branch{condition.text(), s.between(command.In, command.Esac)})
	}
	s.addInside(command, out)
	s.function = outer
}

// addInside adds the statements below a node.
func (s *script) addInside(parent syntax.Node, out output) {
	syntax.Walk(parent, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Stmt:
			s.add(n, out)
			return false
		case *syntax.CmdSubst:
			s.addAll(n.Stmts, output{piped: true})
			return false
		case *syntax.Comment:
			s.comments = append(s.comments, s.sourceOf(n))
		}
		return true
	})
}

func (s *script) assignments(assigns []*syntax.Assign) (all []assignment) {
	for _, a := range assigns {
		value := s.word(a.Value, unquoted)
		var items []text
		if a.Array != nil {
			for _, element := range a.Array.Elems {
				items = append(items, s.word(element.Value, unquoted))
			}
		}
		if a.Name != nil && !a.Naked {
			all = append(all, assignment{a.Name.Value, value, items, a.Append})
		}
	}
	return all
}

// A quoting has the characters that a backslash escapes. In an unquoted word, that is every one.
type quoting string

const (
	unquoted  quoting = ""
	inQuotes  quoting = "$`\"\\\n"
	inHeredoc quoting = "$`\\"
)

// word returns one without its quotes, and with holes for its expansions. It adds the commands in those.
func (s *script) word(w *syntax.Word, q quoting) text {
	var b builder
	if w != nil {
		s.addParts(&b, w.Parts, q)
	}
	return b.text()
}

func (s *script) addParts(b *builder, parts []syntax.WordPart, q quoting) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			addLiteral(b, s.sourceOf(part), q)
		case *syntax.SglQuoted:
			inner := s.between(part.Left, part.Right)
			inner = inner.from(strings.IndexByte(inner.s, '\'') + 1)
			if part.Dollar {
				inner = unescaped(inner, '\\')
			}
			b.add(inner)
		case *syntax.DblQuoted:
			s.addParts(b, part.Parts, inQuotes)
		default:
			whole := s.sourceOf(part)
			b.add(whole.slice(0, min(len(whole.s), 200)).asHole()) // Its start is enough to name it.
			s.addInside(part, output{piped: true})
		}
	}
}

func addLiteral(b *builder, t text, q quoting) {
	for i := 0; i < len(t.s); i++ {
		if t.s[i] == '\\' && i+1 < len(t.s) && (q == unquoted || strings.IndexByte(string(q), t.s[i+1]) >= 0) {
			i++
			if t.s[i] == '\n' {
				continue
			}
		}
		b.addByte(t.s[i], t.at[i])
	}
}
