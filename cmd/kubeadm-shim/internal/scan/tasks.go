package scan

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	commandKeys = "shell command cmd raw script run runcmd bootcmd inline unless onlyif check_cmd before_script after_script " +
		"preKubeadmCommands postKubeadmCommands"
	inertKeys = "when until changed_when failed_when that regexp tags notify listen register require require_in watch watch_in onchanges onchanges_in onfail prereq include"
	// editingWords are the ways in which a task or a state adds to a file, or changes it.
	editingWords = "append lineinfile blockinfile replace >> sed yq"
)

var tabIndent = pattern(`\n *\t`)

// yamlFile reads Ansible tasks, Salt states, cloud-init and the like.
func (f *file) yamlFile(t text) {
	if f.isPlain && slices.ContainsFunc(f.mentions, func(m mention) bool { return m.kind != ofProgram }) {
		f.checkIsYAML(t)
	}
	f.hasTabs = tabIndent().MatchString(t.s)
	f.noteWhole(t, "")
	f.yaml(t, 0)
}

func (f *file) checkIsYAML(t text) {
	for decoder := yaml.NewDecoder(strings.NewReader(t.s)); ; {
		err := decoder.Decode(new(yaml.Node))
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			f.unparsed++
			f.mark(t, inBrokenScript)
			f.gap(0, "it is not valid YAML ("+strings.TrimPrefix(err.Error(), "yaml: ")+"), so it is read by its indentation")
			return
		}
	}
}

func (f *file) yaml(t text, depth int) {
	if f.spend(len(t.s)) {
		f.entries(parseYAML(t), false, depth, 0)
	}
}

// entries checks the children of one. inCmdState says that they are the arguments of such a state of Salt's.
func (f *file) entries(parent *entry, inCmdState bool, depth, level int) {
	if level > maxYAMLDeep || depth > maxNesting {
		return
	}
	f.markConditions(parent)
	owner := parent.owner()
	var args []text
	if i := slices.IndexFunc(parent.children, func(e *entry) bool { return e.key.s == "args" }); i >= 0 {
		args = parent.children[i].items()
	}
	for _, e := range parent.children {
		key := owner.key.s
		if e.key.s != "" {
			key = e.key.s
		}
		key = key[strings.LastIndexByte(key, '.')+1:] // As of ansible.builtin.shell.
		if f.entry(e, key, inCmdState, depth) {
			f.argv(e, key, args, depth)
			f.entries(e, e.isCmdState() || (inCmdState && (e.key.s == "" || key == "names")), depth, level+1)
		}
	}
}

// entry checks one's own key and value, and reports whether what is below it may hold commands.
func (f *file) entry(e *entry, key string, inCmdState bool, depth int) bool {
	if e.isCmdStateWithoutName() {
		f.script(newScope(), e.key, anywhere, depth+1)
	} else if strings.Contains(e.key.s, " ") { // The id of a state.
		f.settle(e.key)
	}
	isCommand := oneOf(key, commandKeys)
	where := position(isCommand || inCmdState)
	switch value := e.value; {
	case f.saltState(e):
		return false
	case oneOf(key, inertKeys), oneOf(key, "name names") && !inCmdState && e.children == nil, isProseName(key) && !isCommand && isProse(e):
		f.settleEntry(e)
		return false
	case strings.HasPrefix(value.s, "{") && !e.isLiteral:
		for _, item := range flowItems(value) {
			if strings.Contains(item.s, "kubeadm") {
				f.yaml(item.trim("}"), depth+1)
			}
		}
	case strings.HasPrefix(value.s, "[") && !strings.HasPrefix(value.s, "[ -") && !strings.HasPrefix(value.s, "[[") && !e.isLiteral:
		for _, item := range flowItems(value) {
			f.script(newScope(), item, where, depth+1)
		}
	case value.s != "":
		f.noteContent(e, key)
		f.script(newScope(), withoutModule(e), where || position(strings.HasPrefix(value.s, "#!")), depth+1)
	}
	return true
}

// isProse tells a message, or a list of its lines, from a mapping whose key only has such a name.
func isProse(e *entry) bool {
	return !slices.ContainsFunc(e.children, func(child *entry) bool { return child.key.s != "" || child.children != nil })
}

func (f *file) settleEntry(e *entry) {
	if at := e.value.at; f.hasTabs && len(at) > 0 && f.lineOf(at[0]) != f.lineOf(at[len(at)-1]) { // What seems to go on may be the next key.
		return
	}
	f.settlePrinted(e.value)
	for _, child := range e.children {
		f.settle(child.key)
		f.settleEntry(child)
	}
}

// noteContent notes a block that becomes a file, unless anything here may add to one.
func (f *file) noteContent(e *entry, key string) {
	if !e.isLiteral || !oneOf(key, "content contents") || !hasConfig(e.value.s) {
		return
	}
	for word := range strings.SplitSeq(editingWords, " ") {
		if f.uses(word) > 0 || (word == ">>" && f.spend(len(f.data)/16) && bytes.Contains(f.data, []byte(word))) {
			return
		}
	}
	f.noteWhole(e.value, "")
}

// argv checks a list that has one word an item.
func (f *file) argv(e *entry, key string, args []text, depth int) {
	words := e.items()
	if key == "command" && words == nil && e.value.s != "" && args != nil {
		words = []text{e.value}
	}
	if len(words) == 0 || strings.Contains(words[0].s, " ") {
		return
	}
	if key == "command" && f.spend(len(args)) {
		words = append(words, args...)
	}
	f.command(newScope(), simpleCommand{words: words}, atStart, depth+1)
}

// markConditions marks a task or a block of Ansible's that has a condition on the version.
func (f *file) markConditions(task *entry) {
	var m mark
	for _, e := range task.children {
		if e.key.s != "when" && e.key.s != "if" {
			continue
		}
		for _, condition := range append(e.items(), e.value) {
			m |= f.markOfWhen(f.unmasked(condition))
		}
	}
	if m != 0 {
		f.markEntry(task, m)
	}
}

func (f *file) markEntry(e *entry, m mark) {
	f.mark(e.key, m)
	f.mark(e.value, m)
	for _, child := range e.children {
		f.markEntry(child, m)
	}
}

// withoutModule takes the module's name off Ansible's `action: shell kubeadm ...`.
func withoutModule(e *entry) text {
	if oneOf(e.key.s, "action local_action") {
		return e.value.from(indexOrEnd(e.value.s, 0, " "))
	}
	return e.value
}
