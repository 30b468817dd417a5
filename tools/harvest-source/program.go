package main

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
)

// A program is the source of one component in one release.
type program struct {
	tree      *tree
	version   string
	packages  []*sourcePackage // All that it links.
	functions []function       // Those that its main function can reach.
}

// A function is a function's body, with the package that it is in.
type function struct {
	pkg  *sourcePackage
	decl *ast.FuncDecl
}

// loadProgram reads the program that starts in the function main, or Main, of a package.
func loadProgram(t *tree, mainPath, version string) (*program, error) {
	p := &program{tree: t, version: version, packages: t.linked(mainPath)}
	for _, pkg := range p.packages {
		_, _ = t.Import(pkg.path) // An error that matters is kept in t.err.
	}
	if t.err != nil {
		return nil, t.err
	}
	mainPackage, err := t.Import(mainPath)
	if err != nil {
		return nil, err
	}
	seen := map[types.Object]bool{}
	p.reach(mainPackage.Scope().Lookup("main"), seen)
	p.reach(mainPackage.Scope().Lookup("Main"), seen)
	if len(p.functions) == 0 {
		return nil, fmt.Errorf("%s has no main function", mainPath)
	}
	return p, nil
}

// reach adds a function and all that it refers to.
func (p *program) reach(object types.Object, seen map[types.Object]bool) {
	if _, isFunction := object.(*types.Func); !isFunction || seen[object] {
		return
	}
	seen[object] = true
	decl := p.tree.bodies[object]
	if decl == nil {
		for _, method := range implementations(object) {
			p.reach(method, seen)
		}
		return
	}
	p.functions = append(p.functions, function{pkg: p.tree.find(object.Pkg().Path()), decl: decl})
	for name := range nodesOf[*ast.Ident](decl.Body) {
		p.reach(p.tree.info.Uses[name], seen)
	}
}

// implementations returns the methods that a call through an interface may end in, as far as they
// are in the interface's own package. It returns none for any other function.
func implementations(method types.Object) []types.Object {
	receiver := method.Type().(*types.Signature).Recv()
	if receiver == nil || method.Pkg() == nil || !types.IsInterface(receiver.Type()) {
		return nil
	}
	var all []types.Object
	scope := method.Pkg().Scope()
	for _, name := range scope.Names() {
		if declared, isType := scope.Lookup(name).(*types.TypeName); isType {
			candidate, _, _ := types.LookupFieldOrMethod(declared.Type(), true, method.Pkg(), method.Name())
			all = append(all, candidate)
		}
	}
	return all
}

// stringOf returns the value of an expression that is a constant string, or else "".
func (p *program) stringOf(expr ast.Expr) string {
	if text, isLiteral := stringLiteral(expr); isLiteral {
		return text
	}
	value := p.tree.info.Types[expr].Value
	if value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// boolOf returns "true" or "false" for an expression that is a constant Boolean, or else "".
func (p *program) boolOf(expr ast.Expr) string {
	if name := lastName(expr); name == "true" || name == "false" {
		return name
	}
	value := p.tree.info.Types[expr].Value
	if value != nil && value.Kind() == constant.Bool {
		return value.String()
	}
	return ""
}
