package scan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A scope holds the variables of a script as far as they are plain text, and what its functions are for.
type scope struct {
	variables    map[string][]text
	callsKubeadm map[string]bool // The variables that have the program in them.
	functions    map[string]functionKind
	outer        *scope
}

type functionKind int

const (
	unknownFunction functionKind = iota
	runsItsArguments
	isKubeadm // It passes its arguments on to kubeadm.
)

func newScope() *scope {
	return &scope{variables: map[string][]text{}, callsKubeadm: map[string]bool{}, functions: map[string]functionKind{}}
}

// newScopeIn is for a script that another one writes, with its own variables filled in.
func newScopeIn(outer *scope) *scope {
	s := newScope()
	s.outer = outer
	return s
}

func (s *scope) valueOf(name string) []text {
	if value, known := s.variables[name]; known || s.outer == nil {
		return value
	}
	return s.outer.valueOf(name)
}

// assign notes a variable's words. Flags are kept from every branch that may have set them.
func (s *scope) assign(f *file, a assignment, depth int) {
	const longest = 200
	defer func(outer bool) { f.inAssignment = outer }(f.inAssignment)
	f.inAssignment = true
	isLine := a.items == nil && !a.appends
	if isLine { // It may be a command, whether or not this file runs it.
		f.script(s, a.value, atStart, depth+1)
	}
	words := a.items
	if words == nil {
		for word := range a.value.fields(" \t\n") {
			words = append(words, word.trim(`"'\`))
			if len(words) > longest {
				break
			}
		}
	}
	words = s.expand(f, slices.DeleteFunc(words, func(word text) bool { return word.s == "" }))
	old := s.variables[a.name]
	heldFlags := len(old) > 0 && strings.HasPrefix(old[0].s, "-")
	startsWithOld := len(old) > 0 && len(words) > 0 && words[0].at[0] == old[0].at[0] // As in ARGS="$ARGS --more".
	if a.appends || (heldFlags && !startsWithOld) {
		words = append(slices.Clip(old), words...)
	}
	words = words[:min(len(words), longest)]
	s.variables[a.name] = words
	for _, word := range words {
		f.variableOf[word.at[0]] = cmp.Or(f.variableOf[word.at[0]], a.name)
	}
	if len(words) == 1 && f.isKubeadm(words[0], false) && depth == 0 { // Its uses in this file are followed.
		f.settle(words[0])
	}
	s.callsKubeadm[a.name] = slices.ContainsFunc(words, func(word text) bool { return strings.Contains(word.s, "kubeadm") })
	if !isLine && s.callsKubeadm[a.name] {
		f.wrapped(s, simpleCommand{}, words, atStart, depth+1)
	}
}

func variableName(written string) string {
	return strings.Trim(strings.TrimSuffix(strings.TrimSuffix(strings.Trim(written, `${}"# `), "[@]"), "[*]"), "()")
}

// expand replaces each word that is only a known variable by that variable's words.
func (s *scope) expand(f *file, words []text) (expanded []text) {
	expanded = slices.Grow(expanded, len(words))
	for i, word := range words {
		var value []text
		if word.isHole() {
			value = s.valueOf(variableName(f.written(word)))
		}
		isValue := i > 0 && cmdline.TakesValue(strings.TrimPrefix(words[i-1].s, "--"))
		hidesProgram := value != nil && f.isKubeadm(word, false) && !slices.ContainsFunc(value, func(w text) bool { return f.isKubeadm(w, false) })
		splitsValue := isValue && len(value) > 1
		if len(value) == 0 || splitsValue || hidesProgram || !f.spend(len(value)) {
			expanded = append(expanded, word)
			continue
		}
		f.settle(word)
		expanded = append(expanded, value...)
	}
	return expanded
}

// learnFunction notes what a command says of the function in whose body it stands.
func (s *scope) learnFunction(f *file, c simpleCommand) {
	if c.function == "" || len(c.words) == 0 {
		return
	}
	first := path.Base(c.words[0].s)
	i := slices.IndexFunc(c.words, func(word text) bool { return word.isHole() && oneOf(variableName(f.written(word)), "@ * 1") })
	switch {
	case i > 0 && f.isKubeadm(c.words[i-1], true) && variableName(f.written(c.words[i])) != "1":
		s.functions[c.function] = isKubeadm
	case s.functions[c.function] == unknownFunction && (i == 0 || (i > 0 && oneOf(first, wrappers))):
		s.functions[c.function] = runsItsArguments
	}
}

func (s *scope) learnAliases(definitions []text) {
	for _, definition := range definitions {
		if name, value, _ := strings.Cut(definition.s, "="); strings.HasSuffix(value, "kubeadm") {
			s.functions[name] = isKubeadm
		}
	}
}

// prints reports whether a command only prints its arguments.
func (s *scope) prints(name string) bool {
	return s.functions[name] == unknownFunction && isProseName(name)
}
