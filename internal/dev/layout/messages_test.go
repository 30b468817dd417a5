package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A message is for people, and may be reworded. Code that decides reads a typed field beside it.

var (
	// The fields and methods that give a message, and the usual names of variables that hold one.
	messageMembers   = []string{"Reason", "Hint", "Message", "Fault", "Why", "Warnings"}
	messageVariables = []string{"why", "hint", "warning"}

	searchFunction = regexp.MustCompile(`^(strings|bytes|slices)\.(Contains|Has|Cut|Index|LastIndex|Count|Split|Fields|EqualFold)|\.(Match|Find)\w*String`)
)

// holdsMessage reports whether a message is part of an expression.
func holdsMessage(expr ast.Expr) (holds bool) {
	ast.Inspect(expr, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			holds = holds || slices.Contains(messageMembers, n.Sel.Name)
		case *ast.Ident:
			holds = holds || slices.Contains(messageVariables, n.Name)
		case *ast.FuncLit: // Its statements are checked by themselves.
			return false
		}
		return true
	})
	return holds
}

func searchesMessage(call *ast.CallExpr) bool {
	function, ok := call.Fun.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	name := "." + function.Sel.Name
	if pkg, ok := function.X.(*ast.Ident); ok {
		name = pkg.Name + name
	}
	if name == "slices.Contains" { // It looks for a whole message, to leave out a repeat.
		return false
	}
	return searchFunction.MatchString(name) && slices.ContainsFunc(call.Args, holdsMessage)
}

func comparesMessage(expr *ast.BinaryExpr) bool {
	words, ok := expr.Y.(*ast.BasicLit)
	isWords := ok && words.Kind == token.STRING && words.Value != `""`
	return isWords && (expr.Op == token.EQL || expr.Op == token.NEQ) && holdsMessage(expr.X)
}

// messageReaders returns the places in a Go file that read the words of a message. Source is as in
// parser.ParseFile.
func messageReaders(t *testing.T, path string, source any) (places []token.Position) {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	ast.Inspect(parsed, func(n ast.Node) bool {
		call, isCall := n.(*ast.CallExpr)
		binary, isBinary := n.(*ast.BinaryExpr)
		if (isCall && searchesMessage(call)) || (isBinary && comparesMessage(binary)) {
			places = append(places, files.Position(n.Pos()))
		}
		return true
	})
	return places
}

func TestNoDecisionReadsAMessage(t *testing.T) {
	for file := range readImports(t) {
		if !isProduct(file) {
			continue
		}
		for _, place := range messageReaders(t, repo.Path(file), nil) {
			t.Errorf("%s:%d reads the words of a message; decide on a Cause, a Code or another typed field", file, place.Line)
		}
	}
}

func TestReadersOfMessagesAreFound(t *testing.T) {
	for expr, want := range map[string]int{
		`strings.Contains(p.Reason, "removed")`:           1,
		`strings.HasPrefix(strings.ToLower(e.Hint), "a")`: 1,
		`strings.Cut(r.in.Why(v), " in ")`:                1,
		`strings.HasSuffix(why, "added")`:                 1,
		`pattern.MatchString(err.Message)`:                1,
		`slices.ContainsFunc(out.Warnings, isUnchecked)`:  1,
		`c.Reason == "deprecated"`:                        1,
		`c.Hint == ""`:                                    0,
		`strings.Contains(p.Word, ":")`:                   0,
		`strings.Join(out.Warnings, "; ")`:                0,
		`slices.Contains(out.Warnings, text)`:             0,
	} {
		assert.Len(t, messageReaders(t, "a.go", "package a; var _ = "+expr), want, expr)
	}
}
