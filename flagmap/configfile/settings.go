package configfile

import (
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
		if s.file, err = opts.ReadFile(path); err != nil {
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
	e.convert(true)
	return s, nil
}

// spelling returns the name under which the flag is on the command line, if it is there.
// A call that cannot be translated as a whole still has its old spellings.
func (s *Settings) spelling(name string) (flag string, given bool) {
	for _, flag := range []string{name, "experimental-" + name} {
		if s.editor.call.Has(flag) {
			return flag, true
		}
	}
	return "", false
}

// field returns the value that the file has for a setting, or nil.
func (s *Settings) field(name string) (*yaml.Node, form) {
	for f := range s.editor.fieldsOf(slices.Concat(flagFields, overridingFields)) {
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

// Value returns a setting that has one value, or "".
func (s *Settings) Value(name string) string {
	flag, given := s.spelling(name)
	field, form := s.field(name)
	fileWins := name == "" && field != nil // Beside --config, kubeadm ignores join's address.
	switch {
	case given && !fileWins:
		return s.editor.call.Get(flag)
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

// List returns the items of a setting that is a list.
func (s *Settings) List(name string) []string {
	items := s.editor.call.List(name)
	field, form := s.field(name)
	if items == nil || form == asUnion {
		return append(items, texts(field)...)
	}
	return items
}

// Fields returns every value that the file's document of a kind sets, by its path in the newest
// API version, such as "networking.dnsDomain". An item of a list is named by its index, and an
// extra flag by its name, as in "apiServer.extraArgs.audit-log-path".
func (s *Settings) Fields(kind string) map[string]string {
	fields := map[string]string{}
	if d := s.editor.doc(kind); d != nil && s.editor.uses(kind) {
		flatten(fields, "", d.root)
	}
	delete(fields, "apiVersion")
	delete(fields, "kind")
	return fields
}

// flatten adds the scalars below n to fields. The prefix is empty, or a path with a dot after it.
func flatten(fields map[string]string, prefix string, n *yaml.Node) {
	if strings.HasSuffix(strings.ToLower(prefix), "extraargs.") {
		args, _ := readArgs(n)
		for _, a := range args {
			fields[prefix+a.name.Value] = a.value.Value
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
