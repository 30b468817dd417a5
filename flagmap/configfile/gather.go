package configfile

import (
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// gathered are a component's settings from one place.
type gathered struct {
	settings []*component.Setting
	written  []spelling // The same, before they were checked.
	write    func()     // Puts them back as they are now.
}

type spelling struct{ Name, Value string }

func (g *gathered) add(s component.Setting) {
	g.written = append(g.written, spelling{s.Name, s.Value})
	g.settings = append(g.settings, &s)
}

// useAsContext keeps the settings from being checked, if the call does not hand them on.
func (g *gathered) useAsContext(onlyContext bool) {
	for _, s := range g.settings {
		s.Context = onlyContext
	}
}

// save writes the settings back if one of them changed.
func (g *gathered) save() {
	for i, s := range g.settings {
		if was := g.written[i]; s.Dropped || s.Split != nil || s.Name != was.Name || s.Value != was.Value {
			g.write()
			return
		}
	}
}

// extraArgsSettings gathers the extraArgs or kubeletExtraArgs of a document, which may be nil.
func (e *editor) extraArgsSettings(c component.Set, d *document) *gathered {
	g := &gathered{}
	i := slices.IndexFunc(argsFields, func(f argsField) bool { return f.component == c })
	if d == nil || i < 0 || get(d.root, argsFields[i].path) == nil {
		return g
	}
	n := get(d.root, argsFields[i].path)
	args, _ := readArgs(n)
	for _, a := range args {
		g.add(component.Setting{Name: a.name.Value, Value: argValue(a), File: e.name, Line: a.name.Line})
	}
	g.write = func() {
		var kept []arg
		for i, s := range g.settings {
			if s.Name != g.written[i].Name {
				setString(args[i].name, s.Name)
			}
			if s.Value != g.written[i].Value {
				setString(args[i].value, s.Value)
			}
			if !s.Dropped {
				kept = append(kept, args[i])
			}
			for _, part := range s.Split {
				kept = append(kept, arg{name: str(part.Name), value: str(part.Value)})
			}
		}
		writeArgs(n, kept)
		d.edited = true
	}
	return g
}

// lineSettings gathers the flags in a component's --*-extra-args. As in kubeadm, a comma ends a
// flag, and the last of a name replaces the others.
func (e *editor) lineSettings(c component.Set) *gathered {
	g := &gathered{}
	flag := extraArgsFlags[c]
	if flag == "" || e.call == nil || !e.call.Command.Knows(flag) {
		return g
	}
	var order []string
	values := map[string]string{}
	for _, given := range e.call.Args {
		if given.Flag != flag {
			continue
		}
		for item := range strings.SplitSeq(given.Value, ",") {
			if item == "" {
				continue
			}
			name, value, isPair := strings.Cut(item, "=")
			if !isPair { // kubeadm rejects the call.
				return g
			}
			name = strings.TrimSpace(name)
			if _, repeated := values[name]; !repeated {
				order = append(order, name)
			}
			values[name] = strings.TrimSpace(value)
		}
	}
	for _, name := range order {
		g.add(component.Setting{Name: name, Value: values[name]})
	}
	g.write = func() {
		var items []string
		for _, s := range g.settings {
			if !s.Dropped {
				items = append(items, s.Name+"="+s.Value)
			}
		}
		if items == nil {
			e.call.Remove(flag)
		} else {
			e.call.Set(flag, strings.Join(items, ","))
		}
		e.out.Args = e.call.Words()
	}
	return g
}

// documentSettings gathers the fields of KubeletConfiguration or KubeProxyConfiguration.
func (e *editor) documentSettings(c component.Set) *gathered {
	g := &gathered{}
	kind := documentKinds[c]
	d := e.doc(kind)
	if kind == "" || d == nil || d.api != 0 || !e.uses(kind) {
		return g
	}
	var keys, values []*yaml.Node
	eachField(d.root, "", func(path string, key, value *yaml.Node) {
		keys = append(keys, key)
		values = append(values, value)
		setting := component.Setting{Name: path, Value: fieldValue(value), IsField: true, File: e.name, Line: key.Line}
		if on, ok := gateValue(value); ok && strings.HasPrefix(path, "featureGates.") {
			setting.Value = strconv.FormatBool(on)
		}
		g.add(setting)
	})
	g.write = func() {
		dropped := map[*yaml.Node]bool{}
		for i, s := range g.settings {
			if s.Value != g.written[i].Value {
				setString(values[i], s.Value)
				if _, err := strconv.Atoi(s.Value); err == nil {
					values[i].Tag = "!!int"
					values[i].Style = 0
				}
			}
			if s.Dropped { // Only a gate ever is.
				dropped[keys[i]] = true
				dropped[values[i]] = true
			}
		}
		if gates := get(d.root, "featureGates"); gates != nil {
			gates.Content = slices.DeleteFunc(gates.Content, func(n *yaml.Node) bool { return dropped[n] })
		}
		d.edited = true
	}
	return g
}

// deepestField is the number of names in the longest path of a component's field.
const deepestField = 4

// eachField visits the scalars and lists below a mapping. The prefix is empty, or a path with a dot after it.
func eachField(n *yaml.Node, prefix string, visit func(path string, key, value *yaml.Node)) {
	for key, value := range pairs(n) {
		if value.Kind == yaml.MappingNode && strings.Count(prefix, ".") < deepestField {
			eachField(value, prefix+key.Value+".", visit)
		} else {
			visit(prefix+key.Value, key, value)
		}
	}
}

// fieldValue returns a scalar's value, "" for nothing, and "..." for a list that is not empty.
func fieldValue(n *yaml.Node) string {
	switch {
	case isEmpty(n):
		return ""
	case n.Kind != yaml.ScalarNode:
		return "..."
	}
	return plain(n)
}

// fieldSetting returns one field as a setting, or nil if it is empty.
func (e *editor) fieldSetting(d *document, path string) *component.Setting {
	n := get(d.root, path)
	if n == nil || n.Value == "" {
		return nil
	}
	return &component.Setting{Name: path, Value: n.Value, IsField: true, File: e.name, Line: n.Line}
}
