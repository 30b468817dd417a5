package scan

import "strings"

// A builtList is a call that a program puts together in a variable, as in
//
//	cmd = ["kubeadm", "init"]
//	cmd.append("--upload-certs")
//
// It gets the words of every branch, and is checked when the variable or its function ends.
type builtList struct {
	name  string
	words []text
}

var (
	listAssigned = pattern(`(\w+)\s*:?=\s*\[\s*[frb]?$`)
	listAddedTo  = pattern(`(\w+)(\.(append|extend|push|concat|add|addAll)\(|\s*(\+=|<<))\s*[\[(]?\s*[frb]?$`)
)

func lastBytes(s string) string { return s[max(0, len(s)-80):] }

// isAddedTo reports whether the code before some values adds them to the list.
func (l builtList) isAddedTo(before string) bool {
	if l.name == "" || !strings.Contains(lastBytes(before), l.name) {
		return false
	}
	match := listAddedTo().FindStringSubmatch(lastBytes(before))
	return match != nil && match[1] == l.name
}

// endsAt reports whether a name in the code begins another function, or gives the variable another value.
func (l builtList) endsAt(name, after string) bool {
	after = strings.TrimLeft(after, " ")
	isAssigned := name == l.name && strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "==")
	return l.name != "" && (isAssigned || oneOf(name, "def function fn func"))
}

// takeList gets a list that has kubeadm in it, or that adds to one, with the code before it.
func (r *codeReader) takeList(before string, list []text) {
	if r.built.isAddedTo(before) {
		r.built.words = append(r.built.words, list...)
		return
	}
	match := listAssigned().FindStringSubmatch(lastBytes(before))
	if match == nil {
		r.words(r.scope, list)
		return
	}
	r.checkBuiltList()
	r.built = builtList{match[1], list}
}

func (r *codeReader) checkBuiltList() {
	if r.built.words != nil {
		r.words(r.scope, r.built.words)
	}
	r.built = builtList{}
}
