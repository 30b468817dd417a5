package main

import (
	"go/ast"
	"strings"
)

// readControllers finds the names that --controllers takes, aliases included.
func readControllers(p *program) names {
	found := names{}
	for _, f := range p.functions {
		if !strings.Contains(f.pkg.path, "controller-manager") && !strings.HasSuffix(f.pkg.path, "/names") {
			continue
		}
		for _, name := range p.controllersIn(f.decl.Name.Name, f.decl) {
			found[name] = present
		}
		// Up to 1.28, some controllers are known only while their gate is on.
		for branch := range nodesOf[*ast.IfStmt](f.decl) {
			if asksForGate(branch.Cond) {
				for _, name := range p.controllersIn(f.decl.Name.Name, branch) {
					found[name] = unsure
				}
			}
		}
	}
	return found
}

// controllersIn returns the names of controllers in a part of a function.
func (p *program) controllersIn(functionName string, root ast.Node) []string {
	switch functionName {
	case "NewControllerInitializers", "KnownControllers", "KCMControllerAliases", "CCMControllerAliases":
		return p.stringsIn(root) // These list the names up to 1.28.
	}
	var all []string
	for literal := range nodesOf[*ast.CompositeLit](root) {
		if lastName(literal.Type) != "ControllerDescriptor" {
			continue
		}
		for field, value := range fieldsOf(literal) {
			if strings.EqualFold(field, "name") || strings.EqualFold(field, "aliases") {
				all = append(all, p.stringsIn(value)...)
			}
		}
	}
	return all
}

// stringsIn returns the constant strings under root that could be a controller's name.
func (p *program) stringsIn(root ast.Node) []string {
	var all []string
	for expr := range nodesOf[ast.Expr](root) {
		if text := p.stringOf(expr); flagName.MatchString(text) {
			all = append(all, text)
		}
	}
	return all
}

func asksForGate(condition ast.Expr) bool {
	for call := range nodesOf[*ast.CallExpr](condition) {
		if lastName(call.Fun) == "Enabled" {
			return true
		}
	}
	return false
}
