package scan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
)

// A goReader looks into the strings of a Go file, and into the calls and lists that have a command's words.
type goReader struct {
	*file
	source text
	base   token.Pos
	scope  *scope
}

func (f *file) goFile(t text) {
	files := token.NewFileSet()
	// Braces in a string may have been covered as a template's, and two in the code must not be.
	tree, err := parser.ParseFile(files, "", withoutTags(f, t), parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		f.unparsed++
		f.gap(0, "it does not parse as Go, so only its strings are checked")
		f.mark(t, inBrokenScript)
		f.code(t)
		return
	}
	f.markBranchesOfCode(t)
	r := goReader{file: f, source: t, base: tree.FileStart, scope: newScope()}
	for _, comment := range tree.Comments {
		f.settle(r.sourceOf(comment))
	}
	ast.Inspect(tree, r.visit)
	r.extraArgs(tree)
}

func withoutTags(f *file, t text) []byte {
	source := make([]byte, len(t.at))
	for i, offset := range t.at {
		source[i] = f.data[offset]
		if t.s[i] == '?' || t.s[i] == '\n' {
			source[i] = t.s[i]
		}
	}
	return source
}

func (r goReader) sourceOf(n ast.Node) text {
	end := min(int(n.End()-r.base), len(r.source.s))
	return r.source.slice(min(int(n.Pos()-r.base), end), end)
}

func (r goReader) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ImportSpec:
		r.settle(r.sourceOf(n))
		return false
	case *ast.CallExpr:
		if isForPeople(n.Fun) {
			for _, argument := range n.Args {
				r.settlePrinted(r.valueOf(argument))
			}
			break
		}
		r.list(n.Args, n.Ellipsis.IsValid())
	case *ast.CompositeLit:
		r.list(n.Elts, false)
	case *ast.AssignStmt:
		if name, isName := n.Lhs[0].(*ast.Ident); isName && len(n.Rhs) == 1 {
			r.assign(name.Name, n.Rhs[0], n.Tok == token.ADD_ASSIGN)
		}
	case *ast.ValueSpec:
		for i := range min(len(n.Names), len(n.Values)) {
			r.assign(n.Names[i].Name, n.Values[i], false)
		}
	case *ast.BasicLit, *ast.BinaryExpr:
		if value := r.valueOf(n.(ast.Expr)); !value.isHole() && value.s != "" {
			if !r.is(value.at[0], settled) {
				r.script(r.scope, value, atStart, 1)
			}
			r.visitTerms(n.(ast.Expr))
			return false
		}
	}
	return r.budget >= 0
}

// visitTerms goes on into what a sum of strings has beside them.
func (r goReader) visitTerms(sum ast.Expr) {
	for _, term := range r.termsOf(sum) {
		if _, isLiteral := term.(*ast.BasicLit); !isLiteral && term != sum {
			ast.Inspect(term, r.visit)
		}
	}
}

// isForPeople reports whether a function logs its arguments, or makes an error of them.
func isForPeople(function ast.Expr) bool {
	selector, isSelector := function.(*ast.SelectorExpr)
	if !isSelector {
		return false
	}
	name := selector.Sel.Name
	owner, _ := selector.X.(*ast.Ident)
	return (owner != nil && owner.Name == "errors") ||
		oneOf(strings.TrimSuffix(strings.TrimSuffix(name, "ln"), "f"), "Print Error Info Warn Warning Debug Fatal Log Wrap Skip Panic")
}

func (r goReader) assign(name string, value ast.Expr, appends bool) {
	a := assignment{name: name, value: r.valueOf(value), appends: appends}
	switch value := value.(type) {
	case *ast.CompositeLit:
		a.items = r.valuesOf(value.Elts)
	case *ast.CallExpr:
		if function, _ := value.Fun.(*ast.Ident); function != nil && function.Name == "append" {
			a.items = r.valuesOf(value.Args)
		}
	}
	if isProseName(name) {
		r.settlePrinted(a.value)
	} else if a.items != nil || !a.value.isHole() {
		r.scope.assign(r.file, a, 0)
	}
}

func (r goReader) list(items []ast.Expr, spreads bool) {
	words := r.valuesOf(items)
	for i, word := range words {
		// A name alone may be anything, such as the argument of a function that installs it.
		if i+1 == len(words) || !r.isKubeadm(word, false) {
			continue
		}
		if areOnlyNames := word.isHole() && words[i+1].isHole(); spreads || !areOnlyNames {
			r.command(r.scope, simpleCommand{words: words[i:]}, atStart, 1)
			return
		}
	}
}

func (r goReader) valuesOf(items []ast.Expr) (values []text) {
	for _, item := range items {
		if value := r.valueOf(item); value.s != "" {
			values = append(values, value)
		}
	}
	return values
}

// termsOf returns those of a + b + c from the left. Anything else is its own one term.
func (r goReader) termsOf(e ast.Expr) []ast.Expr {
	count := 1
	for left := e; isSum(left) && r.spend(1); left = left.(*ast.BinaryExpr).X {
		count++
	}
	terms := make([]ast.Expr, count)
	for i := count - 1; i > 0; i-- {
		sum := e.(*ast.BinaryExpr)
		terms[i] = sum.Y
		e = sum.X
	}
	terms[0] = e
	return terms
}

func isSum(e ast.Expr) bool {
	sum, isBinary := e.(*ast.BinaryExpr)
	return isBinary && sum.Op == token.ADD
}

// valueOf returns a sum of strings with holes for what is none. Of anything else it returns one hole.
func (r goReader) valueOf(e ast.Expr) text {
	var b builder
	for _, term := range r.termsOf(e) {
		b.add(r.valueOfTerm(term))
	}
	return b.text()
}

func (r goReader) valueOfTerm(e ast.Expr) text {
	if call, isCall := e.(*ast.CallExpr); isCall && call.Args != nil {
		if function, _ := call.Fun.(*ast.SelectorExpr); function != nil && function.Sel.Name == "Sprintf" {
			e = call.Args[0]
		}
	}
	literal, isLiteral := e.(*ast.BasicLit)
	if !isLiteral || literal.Kind != token.STRING {
		end := min(int(e.End()-r.base), len(r.source.s))
		if _, isName := e.(*ast.Ident); !isName { // Finding the start of a long chain takes as long as the chain is.
			return r.source.slice(max(0, end-1), end).asHole()
		}
		return r.sourceOf(e).asHole()
	}
	source := r.sourceOf(e)
	content := source.slice(1, max(1, len(source.s)-1))
	if literal.Value[0] == '"' {
		content = unescaped(content, '\\')
	}
	return withHolesForFormats(content)
}
