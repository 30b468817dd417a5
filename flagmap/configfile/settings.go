package configfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// Settings are what a call asks for, by its flags or in its config file, in any release's spelling.
//
// A setting is named by today's name of its flag, without dashes. The name "" is join's address.
// As in kubeadm, a flag beats the file, and documents that the command ignores do not count.
type Settings struct {
	editor *editor // Holds the call and its documents in today's spelling.
	args   []string
	file   []byte
}

// readingTable gives every spelling of a call the same reading, whatever kubeadm is installed.
func readingTable() flagmap.Table {
	v, _ := flagmap.ParseVersion("1.34")
	table, _ := flagmap.For(v)
	return table
}

// ReadSettings reads a call and the config file that it names. Of the options it uses ReadFile.
// It fails only if the file cannot be read: whether the call can run is for Translate to say.
func ReadSettings(args []string, opts Options) (*Settings, error) {
	e := &editor{table: readingTable(), call: cmdline.Parse(args)}
	s := &Settings{editor: e, args: args}
	if path := e.call.Get("config"); path != "" && opts.ReadFile != nil {
		var err error
		s.file, err = opts.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if e.read(s.file) != nil {
			e.docs = nil
		}
	}

	line, err := e.table.Translate(args, flagmap.Options{Fold: true})
	if err == nil && line.Args != nil {
		e.call = cmdline.Parse(line.Args)
		for _, fold := range line.Folds {
			e.call.Args = append(e.call.Args, cmdline.Flag(fold.Flag, fold.Value))
		}
	}
	// Unlike convert, these two keep the fields that the reading table's release would not read.
	e.fixHalfMigrated()
	e.stepTo(v1beta4)
	return s, nil
}

// spelling returns the name under which the flag is on the command line, if it is there.
// A call that cannot be translated as a whole still has its old spellings.
func (s *Settings) spelling(name string) (flag string, given bool) {
	if name == "" {
		return "", len(s.editor.call.Operands()) > 0
	}
	for _, flag := range []string{name, "experimental-" + name} {
		if s.editor.call.Has(flag) {
			return flag, true
		}
	}
	return "", false
}

// mergedFields are for the lists that kubeadm itself merges with a flag beside --config.
var mergedFields = []flagField{
	{on: []string{"init *"}, flag: "ignore-preflight-errors", kind: initKind, path: ignoredChecks, form: asUnion},
	{on: onJoin, flag: "ignore-preflight-errors", kind: joinKind, path: ignoredChecks, form: asUnion},
}

// field returns the value that the file has for a setting, or nil.
func (s *Settings) field(name string) (*yaml.Node, form) {
	for f := range s.editor.fieldsOf(slices.Concat(flagFields, overridingFields, mergedFields)) {
		if d := s.editor.doc(f.kind); f.flag == name && d != nil {
			return get(d.root, f.path), f.form
		}
	}
	return nil, asString
}

// Has reports whether the setting is given at all, even if empty or false.
func (s *Settings) Has(name string) bool {
	_, given := s.spelling(name)
	field, _ := s.field(name)
	return given || field != nil
}

// Value returns a setting that has one value, or "". An empty flag leaves the file's value in force.
func (s *Settings) Value(name string) string {
	if name == "" { // Beside --config, kubeadm ignores join's address.
		return cmp.Or(s.fileValue(name), s.firstOperand())
	}
	if flag, given := s.spelling(name); given {
		return cmp.Or(s.editor.call.Get(flag), s.fileValue(name))
	}
	return s.fileValue(name)
}

func (s *Settings) firstOperand() string {
	if operands := s.editor.call.Operands(); len(operands) > 0 {
		return operands[0]
	}
	return ""
}

func (s *Settings) fileValue(name string) string {
	field, form := s.field(name)
	switch {
	case field == nil:
		return ""
	case form == asPresence:
		return "true"
	case form == asBool:
		return plain(field)
	}
	return field.Value
}

// On reports whether a switch is on.
func (s *Settings) On(name string) bool {
	on, _ := strconv.ParseBool(s.Value(name))
	return on
}

// List returns the items of a setting that is a list. Feature gates and extra flags are NAME=VALUE.
func (s *Settings) List(name string) []string {
	byFlag := s.editor.call.List(name)
	field, form := s.field(name)
	switch {
	case field == nil:
		return byFlag
	case form == asGates || form == asArgs:
		return mergeByName(byFlag, assignments(field, form))
	case form == asUnion:
		others := slices.DeleteFunc(texts(field), func(item string) bool { return slices.Contains(byFlag, item) })
		return append(byFlag, others...)
	case byFlag != nil:
		return byFlag
	}
	return texts(field)
}

// assignments returns a file's feature gates or extra flags as NAME=VALUE.
func assignments(field *yaml.Node, form form) (items []string) {
	args, _ := readArgs(field)
	for _, a := range args {
		value := argValue(a)
		if form == asGates {
			value = plain(a.value)
		}
		items = append(items, a.name.Value+"="+value)
	}
	return items
}

// mergeByName returns the flag's NAME=VALUE items, and then the file's for every other name.
func mergeByName(byFlag, inFile []string) []string {
	named := map[string]bool{}
	for _, item := range byFlag {
		name, _, _ := strings.Cut(item, "=")
		named[name] = true
	}
	items := slices.Clone(byFlag)
	for _, item := range inFile {
		if name, _, _ := strings.Cut(item, "="); !named[name] {
			items = append(items, item)
		}
	}
	return items
}

func argValue(a arg) string {
	if isNull(a.value) {
		return ""
	}
	return a.value.Value
}

// Fields returns every value that the file's document of a kind sets, by its path in the newest
// API version, such as "networking.dnsDomain". An item of a list is named by its index, and an
// extra flag by its name, as in "apiServer.extraArgs.audit-log-path". Of an extra flag that is
// repeated it has the last value.
func (s *Settings) Fields(kind string) map[string]string {
	fields := map[string]string{}
	if d := s.editor.doc(kind); d != nil && s.editor.uses(kind) {
		flatten(fields, "", d.root)
	}
	delete(fields, "apiVersion")
	delete(fields, "kind")
	return fields
}

// holdsExtraArgs reports whether a field's name or path is that of a component's extra flags.
func holdsExtraArgs(field string) bool {
	return strings.HasSuffix(strings.ToLower(field), "extraargs")
}

// flatten adds the scalars below n to fields. The prefix is empty, or a path with a dot after it.
func flatten(fields map[string]string, prefix string, n *yaml.Node) {
	if holdsExtraArgs(strings.TrimSuffix(prefix, ".")) {
		args, _ := readArgs(n)
		for _, a := range args {
			fields[prefix+a.name.Value] = argValue(a)
		}
		return
	}
	switch n.Kind {
	case yaml.MappingNode:
		for key, value := range pairs(n) {
			flatten(fields, prefix+key.Value+".", value)
		}
	case yaml.SequenceNode:
		for i, item := range n.Content {
			flatten(fields, fmt.Sprint(prefix, i, "."), item)
		}
	default:
		if !isNull(n) {
			fields[strings.TrimSuffix(prefix, ".")] = plain(n)
		}
	}
}
