package configfile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// patchSettings are what the patches of one component add to it. A patch is never rewritten.
type patchSettings struct {
	settings   []*component.Setting
	incomplete bool // A patch takes something away, or could not be read.

	target, file string
}

// patchDir returns the directory of patches that the call names, or "".
func (e *editor) patchDir() string {
	inFile := ""
	if d := e.nodeDocument(); d != nil && d.api >= v1beta3 {
		inFile = text(d.root, "patches.directory")
	}
	if e.call == nil {
		return inFile
	}
	if e.call.Command.Is("upgrade *") {
		inFile = e.field(upgradeKind, e.section()+".patches.directory")
	}
	return cmp.Or(e.call.Get("patches"), e.call.Get("experimental-patches"), inFile)
}

// patchSettings reads the patches that the call would apply to a component.
func (e *editor) patchSettings(c component.Set) patchSettings {
	p := patchSettings{target: c.String()}
	if c == component.Kubelet {
		p.target = "kubeletconfiguration"
	}
	dir := e.patchDir()
	if dir == "" || !e.appliesPatches(c) {
		return p
	}
	p.incomplete = e.opts.ListDir == nil
	for _, name := range e.namesIn(dir) {
		if !strings.HasPrefix(name, p.target) || (path.Ext(name) != ".yaml" && path.Ext(name) != ".json") {
			continue
		}
		p.file = path.Join(dir, name)
		roots, ok := e.readReferenced(p.file)
		p.incomplete = p.incomplete || !ok
		for _, root := range roots {
			p.addPatch(c, root)
		}
	}
	return p
}

// appliesPatches reports whether this node has the component at all.
func (e *editor) appliesPatches(c component.Set) bool {
	switch {
	case c == component.Kubelet:
		return e.in(kubeletPatchesIn)
	case e.call.Command.Is("join *"):
		d := e.doc(joinKind)
		return e.call.On("control-plane", "experimental-control-plane") || (d != nil && get(d.root, "controlPlane") != nil)
	case e.call.Command.Is("upgrade *"):
		return slices.Contains(e.namesIn("/etc/kubernetes/manifests"), c.String()+".yaml")
	}
	return true
}

func (p *patchSettings) addPatch(c component.Set, root *yaml.Node) {
	isJSONPatch := root.Kind == yaml.SequenceNode
	switch {
	case isJSONPatch:
		for _, operation := range root.Content {
			p.addOperation(c, operation)
		}
	case c == component.Kubelet:
		p.addFields("", root)
	default:
		p.addContainers(get(root, "spec.containers"))
	}
}

// addOperation reads one operation of a JSON patch.
func (p *patchSettings) addOperation(c component.Set, operation *yaml.Node) {
	op := text(operation, "op")
	pointer := text(operation, "path")
	value := get(operation, "value")
	steps := strings.Split(strings.TrimPrefix(pointer, "/"), "/")
	isOfFlags := strings.HasPrefix(pointer, "/spec/containers/0/command") || strings.HasPrefix(pointer, "/spec/containers/0/args")
	if op == "test" || (c != component.Kubelet && !isOfFlags) {
		holdsTheFlags := slices.Contains([]string{"", "/spec", "/spec/containers", "/spec/containers/0"}, pointer)
		p.incomplete = p.incomplete || (op != "test" && holdsTheFlags)
		return
	}
	p.incomplete = p.incomplete || op != "add"
	switch {
	case value == nil || (op != "add" && op != "replace"):
	case c == component.Kubelet:
		p.addFields("", mapping(&yaml.Node{Value: strings.Join(steps, "."), Line: value.Line}, value))
	case pointer == "/spec/containers/0/command":
		p.addCommand(value.Content)
	case value.Kind == yaml.SequenceNode:
		p.addFlags(value.Content)
	default:
		p.addFlags([]*yaml.Node{value})
	}
}

func (p *patchSettings) addFields(prefix string, root *yaml.Node) {
	eachField(root, prefix, func(path string, key, value *yaml.Node) {
		p.incomplete = p.incomplete || isNull(value)
		p.add(component.Setting{Name: path, Value: fieldValue(value), IsField: true, Line: key.Line})
	})
}

// addContainers reads the component's container in a merge patch.
func (p *patchSettings) addContainers(containers *yaml.Node) {
	if containers == nil {
		return
	}
	for _, container := range containers.Content {
		if text(container, "name") != p.target {
			continue
		}
		runsComponent := true
		if command := get(container, "command"); command != nil {
			runsComponent = p.addCommand(command.Content)
		}
		if args := get(container, "args"); args != nil && runsComponent {
			p.addFlags(args.Content)
		}
	}
}

// addCommand reads a command that replaces kubeadm's, and reports whether it runs the component.
// The words before the component's name are a wrapper's.
func (p *patchSettings) addCommand(words []*yaml.Node) bool {
	p.incomplete = true
	i := slices.IndexFunc(words, func(word *yaml.Node) bool { return path.Base(word.Value) == p.target })
	if i >= 0 {
		p.addFlags(words[i+1:])
	}
	return i >= 0
}

// addFlags reads --NAME=VALUE, --NAME VALUE and a bare --NAME.
func (p *patchSettings) addFlags(words []*yaml.Node) {
	for i, word := range words {
		flag, isFlag := strings.CutPrefix(word.Value, "--")
		if !isFlag || flag == "" {
			continue
		}
		name, value, hasValue := strings.Cut(flag, "=")
		if !hasValue {
			value = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1].Value, "-") {
				value = words[i+1].Value
			}
		}
		p.add(component.Setting{Name: name, Value: value, Line: word.Line})
	}
}

func (p *patchSettings) add(s component.Setting) {
	s.File = p.file
	s.ReadOnly = true
	p.settings = append(p.settings, &s)
}
