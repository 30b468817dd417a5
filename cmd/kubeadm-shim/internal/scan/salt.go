package scan

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/saltcall"
)

func (e *entry) isCmdState() bool {
	return (strings.HasPrefix(e.key.s+".", "cmd.") && e.key.s != "cmd") || e.hasItem("cmd", "run")
}

// hasItem is for Salt's long form, in which the function is an item below the module's name.
func (e *entry) hasItem(key, item string) bool {
	return e.key.s == key && slices.ContainsFunc(e.items(), func(t text) bool { return t.s == item })
}

// isCmdStateWithoutName reports whether e is a state whose id is its command.
func (e *entry) isCmdStateWithoutName() bool {
	lacksName := func(child *entry) bool {
		isCmd := child.isCmdState() || strings.HasPrefix(child.value.s, "cmd.")
		return isCmd && child.member("name") == nil && child.member("names") == nil
	}
	if !strings.Contains(e.key.s, "kubeadm") {
		return false
	}
	return strings.HasPrefix(e.value.s, "cmd.") || slices.ContainsFunc(e.children, lacksName)
}

type saltArgument struct {
	name  text
	value string
}

// saltState checks a module.run of kubeadm.*, in either syntax, and reports whether e was one.
func (f *file) saltState(e *entry) bool {
	if !oneOf(e.key.s, "module.run module.wait") && !e.hasItem("module", "run") {
		return false
	}
	arguments := func(of *entry) (all []saltArgument) {
		for _, m := range of.members() {
			value := m.value.s
			if m.items() != nil || m.children != nil { // Salt sends these as Python prints them.
				var items []string
				for _, item := range m.items() {
					items = append(items, "'"+item.s+"'")
				}
				for _, pair := range m.members() {
					items = append(items, "{'"+pair.key.s+"': '"+pair.value.s+"'}")
				}
				value = "[" + strings.Join(items, ", ") + "]"
			}
			all = append(all, saltArgument{m.key, value})
		}
		return all
	}
	found := false
	for _, m := range e.members() {
		found = f.saltCall(m.key, arguments(m)) || found
	}
	for _, item := range e.items() {
		found = f.saltCall(item, nil) || found
	}
	function := e.parent.owner().key
	if name := e.member("name"); name != nil {
		function = name.value
	}
	return found || f.saltCall(function, arguments(e))
}

// saltCommandLine checks `salt-call kubeadm.FUNCTION KEY=VALUE...`, from the function on.
func (f *file) saltCommandLine(words []text) {
	var arguments []saltArgument
	for _, word := range words[1:] {
		if name, value, ok := strings.Cut(word.s, "="); ok && name != "" {
			arguments = append(arguments, saltArgument{word.slice(0, len(name)), value})
		}
	}
	f.saltCall(words[0], arguments)
}

// saltInTemplate checks salt['kubeadm.FUNCTION'](KEY=VALUE, ...) and salt.kubeadm.FUNCTION(...).
func (f *file) saltInTemplate(tag text) {
	if start := strings.Index(tag.s, "kubeadm."); start >= 0 && strings.Contains(tag.s[:start], "salt") {
		f.saltCommandLine(slices.Collect(tag.from(start).fields("'\"](), \n")))
	}
}

// saltCall checks the command line that Salt's own module would send.
func (f *file) saltCall(function text, arguments []saltArgument) bool {
	if !strings.HasPrefix(function.s, "kubeadm.") {
		return false
	}
	command, spell, ok := saltcall.StockLine(function.s)
	if !ok {
		return false
	}
	c := call{file: f, saltNames: map[int]string{function.at[0]: function.s}}
	for _, word := range command {
		c.words = append(c.words, standingAt(word, function.at[0]))
	}
	for _, argument := range arguments[:min(len(arguments), maxWords)] {
		c.saltNames[argument.name.at[0]] = argument.name.s
		for _, word := range spell(argument.name.s, argument.value) {
			if word != "" {
				c.words = append(c.words, standingAt(word, argument.name.at[0]))
			}
		}
	}
	f.settle(function)
	c.check()
	return true
}
