package main

import (
	"go/ast"
	"strings"
)

// readPlugins finds the calls plugins.Register(NAME, factory) that the program reaches.
func readPlugins(p *program) names {
	found := names{}
	for _, f := range p.functions {
		if !strings.Contains(f.pkg.path, "/admission/") {
			continue
		}
		for call := range nodesOf[*ast.CallExpr](f.decl) {
			if lastName(call.Fun) == "Register" && len(call.Args) == 2 {
				found[p.stringOf(call.Args[0])] = present
			}
		}
	}
	return found
}
