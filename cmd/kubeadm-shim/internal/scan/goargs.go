package scan

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// extraArgs checks the components' flags that Go code puts into kubeadm's types, or into a map that is
// named after them: c.APIServer.ExtraArgs["a"] = b, KubeletExtraArgs: {"a": b} and {Name: "a", Value: b}.
func (r goReader) extraArgs(tree *ast.File) {
	ast.PreorderStack(tree, nil, func(n ast.Node, around []ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			if entry, isEntry := n.Lhs[0].(*ast.IndexExpr); isEntry {
				r.extraArg(namesIn(entry.X), entry.Index, n.Rhs[0], []ast.Node{n})
			}
		case *ast.KeyValueExpr:
			r.extraArg(namesAround(around), n.Key, n.Value, around)
		case *ast.CompositeLit:
			r.extraArg(namesAround(around), fieldOf(n, "Name"), fieldOf(n, "Value"), around)
		}
		return r.budget >= 0
	})
}

// extraArg checks what may be one flag. names lead to it, from the innermost.
func (r goReader) extraArg(names []string, key, value ast.Expr, around []ast.Node) {
	header, flag := headerOfArgs(names), stringOf(key)
	if header == "" || value == nil || flag != nameAt(flag, "-") {
		return
	}
	r.checkExtraArgs(header, extraArgLine(strings.TrimLeft(flag, "-"), stringOf(value), r.sourceOf(key).at[0]))
	for _, n := range around[max(0, len(around)-farthest):] {
		switch n := n.(type) {
		case *ast.KeyValueExpr:
			r.settle(r.sourceOf(n.Key))
		case *ast.AssignStmt:
			r.settle(r.sourceOf(n.Lhs[0]))
		}
	}
}

// stringOf returns the value of a string literal, and a hole for anything else.
func stringOf(e ast.Expr) string {
	if literal, isLiteral := e.(*ast.BasicLit); isLiteral && literal.Kind == token.STRING {
		if s, _ := strconv.Unquote(literal.Value); s != "" {
			return s
		}
	}
	return string(hole)
}

// headerOfArgs returns the start of a config, up to the extra arguments that the names stand for, or "".
func headerOfArgs(names []string) string {
	const cluster = "apiVersion: " + apiGroup + "v1beta4\nkind: ClusterConfiguration\n"
	if names == nil {
		return ""
	}
	endsIn := func(ending string) bool { return strings.HasSuffix(names[0], ending) }
	if strings.Contains(names[0], "kubelet") && slices.ContainsFunc([]string{"args", "flags", "settings"}, endsIn) {
		return kubeletArgsHeader("v1beta4")
	}
	if !endsIn("extraargs") {
		return ""
	}
	for _, name := range names {
		for _, section := range []string{"apiServer:", "controllerManager:", "scheduler:", "etcd:\n local:"} {
			if strings.Contains(name, strings.ToLower(nameAt(section, ""))) {
				return cluster + section + "\n  extraArgs:\n"
			}
		}
	}
	return ""
}

// farthest is how many names, or levels of a literal, may lie between a flag and its component.
const farthest = 10

// namesIn returns those of a.b.c from the right, in lower case.
func namesIn(e ast.Expr) (names []string) {
	for len(names) < farthest {
		switch name := e.(type) {
		case *ast.Ident:
			return append(names, strings.ToLower(name.Name))
		case *ast.SelectorExpr:
			names = append(names, strings.ToLower(name.Sel.Name))
			e = name.X
		default:
			return names
		}
	}
	return names
}

// namesAround returns the fields and the variable that a literal is the value of, from the innermost.
func namesAround(around []ast.Node) (names []string) {
	for _, n := range slices.Backward(around[max(0, len(around)-farthest):]) {
		switch n := n.(type) {
		case *ast.KeyValueExpr:
			names = append(names, namesIn(n.Key)...)
		case *ast.AssignStmt:
			return append(names, namesIn(n.Lhs[0])...)
		case *ast.ValueSpec:
			return append(names, namesIn(n.Names[0])...)
		case ast.Stmt:
			return names
		}
	}
	return names
}

func fieldOf(literal *ast.CompositeLit, name string) ast.Expr {
	for _, element := range literal.Elts {
		if pair, isPair := element.(*ast.KeyValueExpr); isPair {
			if key, isName := pair.Key.(*ast.Ident); isName && key.Name == name {
				return pair.Value
			}
		}
	}
	return nil
}
