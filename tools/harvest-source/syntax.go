package main

import (
	"go/ast"
	"go/token"
	"iter"
	"strconv"
)

// nodesOf yields the nodes of one type under root.
func nodesOf[N ast.Node](root ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for node := range ast.Preorder(root) {
			if match, isMatch := node.(N); isMatch && !yield(match) {
				return
			}
		}
	}
}

// lastName returns "b" for both b and a.b, and "" for any other expression.
func lastName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	}
	return ""
}

func stringLiteral(expr ast.Expr) (string, bool) {
	literal, isLiteral := expr.(*ast.BasicLit)
	if !isLiteral || literal.Kind != token.STRING {
		return "", false
	}
	text, err := strconv.Unquote(literal.Value)
	return text, err == nil
}

// fieldsOf returns the values of a struct literal by field name.
func fieldsOf(literal *ast.CompositeLit) map[string]ast.Expr {
	fields := map[string]ast.Expr{}
	for _, element := range literal.Elts {
		if pair, isPair := element.(*ast.KeyValueExpr); isPair {
			fields[lastName(pair.Key)] = pair.Value
		}
	}
	return fields
}
