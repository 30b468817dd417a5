package configfile

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// foldValue writes a flag's values to a field, or refuses if the file says otherwise.
func (e *editor) foldValue(d *document, flag, field string, form form, values []string) {
	f := fieldWriter{editor: e, doc: d, flag: flag}
	value := values[len(values)-1]
	var items []string
	for _, v := range values {
		items = append(items, cmdline.SplitList(v)...)
	}

	switch form {
	case asPath:
		if value != "" && !path.IsAbs(value) && e.opts.WorkDir != nil {
			value = path.Join(e.opts.WorkDir(), value)
		}
		fallthrough
	case asString:
		if value != "" {
			f.set(field, str(value))
		}
	case asNumber:
		if n, err := strconv.ParseInt(value, 0, 32); err != nil {
			f.invalid(value, "a number")
		} else if there := get(d.root, field); there != nil && there.Value == "0" {
			put(d.root, field, literal(strconv.FormatInt(n, 10)))
		} else {
			f.set(field, literal(strconv.FormatInt(n, 10)))
		}
	case asBool:
		f.setBool(field, value)
	case asPresence:
		if on, err := strconv.ParseBool(value); err != nil {
			f.invalid(value, "true or false")
		} else if there := get(d.root, field); on && there == nil {
			f.set(field, mapping())
		} else if !on && there != nil {
			f.contradicts(there, field, value, "this node is a control plane")
		}
	case asSet:
		there := get(d.root, field)
		if have := texts(there); have == nil {
			f.set(field, list(items))
		} else if !slices.Equal(slices.Sorted(slices.Values(have)), slices.Sorted(slices.Values(items))) {
			f.contradicts(there, field, strings.Join(items, ","), strings.Join(have, ","))
		}
	case asUnion:
		for _, item := range items {
			if have := texts(get(d.root, field)); !slices.Contains(have, item) {
				f.set(field+"."+strconv.Itoa(len(have)), str(item))
			}
		}
	case asGates:
		f.setGates(field, strings.Split(value, ","))
	case asArgs:
		f.setArgs(field, strings.Split(strings.Join(values, ","), ","))
	}
}

// A fieldWriter writes one flag to one document.
type fieldWriter struct {
	*editor
	doc  *document
	flag string
}

func (f fieldWriter) set(field string, value *yaml.Node) {
	there := get(f.doc.root, field)
	switch {
	case there == nil || isEmpty(there):
		if put(f.doc.root, field, value) == nil {
			f.refuse(f.doc.root, f.flag, "it belongs in "+field+", and the file has something else in the way", "fix that field")
		}
	case !sameSetting(field, plain(there), value.Value):
		f.contradicts(there, field, value.Value, there.Value)
	}
}

// sameSetting compares two values of a field as kubeadm would understand them.
func sameSetting(field, a, b string) bool {
	switch {
	case field == "kubernetesVersion":
		return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v")
	case strings.HasSuffix(field, "criSocket"):
		return strings.TrimPrefix(a, "unix://") == strings.TrimPrefix(b, "unix://")
	case strings.HasPrefix(a, "/"):
		return path.Clean(a) == path.Clean(b)
	}
	return component.SameValue(a, b)
}

func (f fieldWriter) setBool(field, value string) {
	if on, err := strconv.ParseBool(value); err != nil {
		f.invalid(value, "true or false")
	} else {
		f.set(field, literal(strconv.FormatBool(on)))
	}
}

// setGates writes NAME=BOOL items. Of a gate that is repeated, the last value counts.
func (f fieldWriter) setGates(field string, items []string) {
	var names []string
	values := map[string]string{}
	for _, item := range items {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, value, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		if _, repeated := values[name]; !repeated {
			names = append(names, name)
		}
		values[name] = strings.TrimSpace(value)
	}
	for _, name := range names {
		// In a path, a number is an index and a dot is a step down.
		if _, err := strconv.Atoi(name); err == nil || name == "" || strings.Contains(name, ".") {
			f.invalid(name, "the name of a feature gate")
			continue
		}
		f.setBool(field+"."+name, values[name])
	}
}

func (f fieldWriter) setArgs(field string, items []string) {
	if get(f.doc.root, field) == nil {
		empty := mapping()
		if f.doc.api == v1beta4 {
			empty = list(nil)
		}
		f.set(field, empty)
	}
	n := cmp.Or(get(f.doc.root, field), mapping())
	args, malformed := readArgs(n)
	if malformed != nil {
		f.refuse(malformed, f.flag, "it belongs in "+field+", which is malformed", "fix that field")
		return
	}
	inFile := len(args)
	for _, item := range items {
		name, value, ok := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		switch i := slices.IndexFunc(args, func(a arg) bool { return a.name.Value == name }); {
		case item == "":
		case !ok:
			f.invalid(item, "NAME=VALUE")
		case i < 0:
			args = append(args, arg{name: str(name), value: str(value)})
		case i >= inFile:
			setString(args[i].value, value)
		case args[i].value.Value != value:
			f.contradicts(args[i].name, field, item, name+"="+args[i].value.Value)
		}
	}
	writeArgs(n, args)
}

func (f fieldWriter) contradicts(at *yaml.Node, field, onLine, inFile string) {
	f.refuse(at, f.flag, "it says "+onLine+", and "+field+" says "+inFile, "make the two agree, or keep only one")
}

func (f fieldWriter) invalid(value, want string) {
	f.problems = append(f.problems, flagmap.Problem{Word: f.flag, Reason: strconv.Quote(value) + " is not " + want, Hint: "fix the value"})
}
