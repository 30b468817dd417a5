package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	toySchema = `{"$defs": {
		"gap": {"required": ["file", "line"], "properties": {"file": {}, "line": {}, "why": {}}},
		"finding": {"required": ["file", "line", "fix"], "properties": {"file": {}, "line": {}, "fix": {}}},
		"doctor": {"required": ["checks"], "properties": {"checks": {}}}}}`

	toySource = `package p
		type place struct { File string 'json:"file"' }
		type gap struct { place; Line int 'json:"line"'; Why string 'json:"why,omitempty"' }
		type Finding struct { place; Row int 'json:"line"'; Fix string 'json:"fix"' }
		var doctor = map[string]any{"checks": nil}`
)

func toySide(t *testing.T, source string) jsonSide {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "p.go", strings.ReplaceAll(source, "'", "`"), 0)
	require.NoError(t, err)
	shapes, err := packageShapes("example.com/p", fset, []*ast.File{file}, nil)
	require.NoError(t, err)
	objects, err := schemaObjects([]byte(toySchema))
	require.NoError(t, err)
	return jsonSide{objects, shapes}
}

func TestCompareJSON(t *testing.T) {
	for _, c := range []struct{ from, to, broken string }{
		{"type gap", "type hole", ""},
		{"Line int", "Number int64", ""},
		{"why,omitempty", "why", ""},
		{`Line int 'json:"line"';`, "", `p.gap did: "line" is gone`}, // Finding has all that gap had.
		{`; Why string 'json:"why,omitempty"'`, "", `"why" is gone`},
		{`json:"fix"`, `json:"remedy"`, `"fix" is gone`},
		{`json:"fix"`, `json:"-"`, `"fix" is gone`},
		{`json:"fix"`, `json:"fix,omitempty"`, `"fix" may now be omitted`},
		{"Row int", "Row *int", `"line" was integer and is integer or null`},
		{"Row int", "More bool; Row int", "not those of today's schema"},
		{"type Finding", "type Result", "p.Finding did"},
		{`"checks"`, `"tests"`, `"checks" is gone`},
	} {
		require.Contains(t, toySource, c.from)
		r := compareJSONSides(toySide(t, toySource), toySide(t, strings.Replace(toySource, c.from, c.to, 1)))
		assert.Equal(t, 3, r.Compared)
		if c.broken == "" {
			assert.Empty(t, r.Broken, c)
		} else if assert.Len(t, r.Broken, 1, c) {
			assert.Contains(t, r.Broken[0], c.broken)
		}
	}
}
