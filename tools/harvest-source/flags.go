package main

import (
	"go/ast"
	"regexp"
	"strings"
)

var (
	// flagDefiner matches the methods of a flag set that define a flag, such as Bool and StringSliceVarP.
	flagDefiner = regexp.MustCompile(`^((?:Bool|Duration|Float|IP|Int|String|Uint)\w*?)?(Var)?(PF?)?$`)
	flagName    = regexp.MustCompile(`^[a-z][a-z0-9_.-]*$`)
)

// readFlags finds the flags that the program's functions define. Any other word that a file with
// flags quotes is unsure, since it may become a flag in a way that is not understood here.
func readFlags(p *program) names {
	found := names{}
	for _, pkg := range p.packages {
		if pkg.usesFlags() {
			p.addQuotedWords(pkg, found)
		}
	}
	for _, f := range p.functions {
		if !f.pkg.usesFlags() {
			continue
		}
		for call := range nodesOf[*ast.CallExpr](f.decl) {
			if name := p.definedFlag(call); flagName.MatchString(name) {
				found[name] = present
			}
		}
	}
	return found
}

func (p *program) addQuotedWords(pkg *sourcePackage, found names) {
	for _, file := range pkg.syntax {
		for literal := range nodesOf[*ast.BasicLit](file) {
			if word, _ := stringLiteral(literal); flagName.MatchString(word) {
				found[word] = unsure
				found[normalFlag(word)] = unsure
			}
		}
	}
}

// definedFlag returns the name of the flag that a call defines, or "".
func (p *program) definedFlag(call *ast.CallExpr) string {
	callee := lastName(call.Fun)
	if adoptsFlag(call) {
		return normalFlag(p.firstString(call.Args))
	}
	match := flagDefiner.FindStringSubmatch(callee)
	if match == nil || callee == "" {
		return ""
	}
	// The arguments are: [variable,] name, [shorthand,] [default,] usage.
	count := 2
	for _, part := range match[1:] {
		if part != "" {
			count++
		}
	}
	if len(call.Args) != count {
		return ""
	}
	if match[2] == "Var" {
		return p.stringOf(call.Args[1])
	}
	return p.stringOf(call.Args[0])
}

// adoptsFlag reports whether a call takes over a flag that a library defines,
// such as register(global, local, "v").
func adoptsFlag(call *ast.CallExpr) bool {
	switch lastName(call.Fun) {
	case "register", "registerDeprecated", "pflagRegister":
		return len(call.Args) >= 3
	case "AddFlag": // etcd's library of gates is told the name of its flag.
		return len(call.Args) == 2
	case "Register":
		selector, isSelector := call.Fun.(*ast.SelectorExpr)
		return isSelector && lastName(selector.X) == "globalflag"
	}
	return false
}

func (p *program) firstString(args []ast.Expr) string {
	for _, arg := range args {
		if text := p.stringOf(arg); text != "" {
			return text
		}
	}
	return ""
}

// normalFlag returns a flag's name as it is spelled once Kubernetes has taken it over from a library.
func normalFlag(name string) string { return strings.ReplaceAll(name, "_", "-") }
