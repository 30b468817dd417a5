package main

import (
	"go/ast"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// readGates finds the entries of every table of gates that the program links. A gate that is in two
// tables with different answers is unsure.
func readGates(p *program) names {
	found := names{}
	for _, pkg := range p.packages {
		for _, file := range pkg.syntax {
			for table := range nodesOf[*ast.CompositeLit](file) {
				if isGateTable(table) {
					p.addGates(table, found)
				}
			}
		}
	}
	return found
}

func isGateTable(literal *ast.CompositeLit) bool {
	table, isMap := literal.Type.(*ast.MapType)
	return isMap && (lastName(table.Value) == "FeatureSpec" || lastName(table.Value) == "VersionedSpecs")
}

func (p *program) addGates(table *ast.CompositeLit, found names) {
	for _, element := range table.Elts {
		pair := element.(*ast.KeyValueExpr) // A map literal has nothing else.
		name := p.gateName(pair.Key)
		answer := p.gateAnswer(pair.Value)
		if earlier, isRepeated := found[name]; isRepeated && earlier != answer {
			answer = unsure
		}
		found[name] = answer
	}
}

// gateName returns the value of a table's key, which need not be the name of its constant.
func (p *program) gateName(key ast.Expr) string {
	if conversion, isCall := key.(*ast.CallExpr); isCall && len(conversion.Args) == 1 {
		key = conversion.Args[0]
	}
	return p.stringOf(key)
}

// gateAnswer reads one specification, or the last of a list that applies to the program's release.
func (p *program) gateAnswer(value ast.Expr) accepted.Answer {
	literal, isLiteral := value.(*ast.CompositeLit)
	if !isLiteral {
		return unsure
	}
	if fields := fieldsOf(literal); len(fields) > 0 {
		return p.specAnswer(fields)
	}
	answer := unsure
	minor := minorOf(p.version)
	for _, element := range literal.Elts {
		spec, isLiteral := element.(*ast.CompositeLit)
		if !isLiteral {
			return unsure
		}
		fields := fieldsOf(spec)
		// By default a component stays compatible with the release before its own.
		if minorIn(fields["Version"]) <= minor && minorIn(fields["MinCompatibilityVersion"]) <= minor-1 {
			answer = p.specAnswer(fields)
		}
	}
	return answer
}

func (p *program) specAnswer(fields map[string]ast.Expr) accepted.Answer {
	answer := accepted.Answer{Verdict: accepted.Accepted, Stage: "ga", Default: "false"}
	if value, isSet := fields["Default"]; isSet {
		answer.Default = p.boolOf(value)
	}
	if value, isSet := fields["PreRelease"]; isSet {
		answer.Stage = strings.ToLower(lastName(value))
	}
	answer.Locked = p.boolOf(fields["LockToDefault"]) == "true"
	if answer.Default == "" {
		return unsure
	}
	return answer
}

// minorIn returns 31 for version.MustParse("1.31") and for version.MajorMinor(1, 31), and 0 for nil.
func minorIn(expr ast.Expr) int {
	call, isCall := expr.(*ast.CallExpr)
	if !isCall || len(call.Args) == 0 {
		return 0
	}
	last := call.Args[len(call.Args)-1]
	if text, isString := stringLiteral(last); isString {
		return minorOf(text)
	}
	if number, isLiteral := last.(*ast.BasicLit); isLiteral {
		minor, _ := strconv.Atoi(number.Value)
		return minor
	}
	return 0
}

var minorNumber = regexp.MustCompile(`^v?\d+\.(\d+)`)

func minorOf(version string) int {
	match := minorNumber.FindStringSubmatch(version)
	if match == nil {
		return 0
	}
	minor, _ := strconv.Atoi(match[1])
	return minor
}
