package configfile

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// An argsField is where a component's extra flags stand: a mapping up to v1beta3, and a list of
// name and value from v1beta4.
type argsField struct {
	kinds     []string
	path      string
	component component.Set
}

var argsFields = []argsField{
	{ofCluster, "apiServer.extraArgs", component.APIServer},
	{ofCluster, "controllerManager.extraArgs", component.ControllerManager},
	{ofCluster, "scheduler.extraArgs", component.Scheduler},
	{ofCluster, "etcd.local.extraArgs", component.Etcd},
	{ofNode, "nodeRegistration.kubeletExtraArgs", component.Kubelet},
}

// An arg is one extra flag, in either shape.
type arg struct {
	name, value *yaml.Node
	item        *yaml.Node // The list item that holds the two, if there is one.
}

// readArgs returns the flags of a mapping or a list, or else the first node that is neither.
func readArgs(n *yaml.Node) (args []arg, malformed *yaml.Node) {
	switch n.Kind {
	case yaml.MappingNode:
		args = slices.Grow(args, len(n.Content)/2)
		for name, value := range pairs(n) {
			args = append(args, arg{name: name, value: value})
		}
	case yaml.SequenceNode:
		args = slices.Grow(args, len(n.Content))
		for _, item := range n.Content {
			_, value := entry(item, "value")
			a := arg{name: get(item, "name"), value: value, item: item}
			if a.name == nil || len(item.Content) > 4 || (value == nil && len(item.Content) > 2) {
				return nil, item
			}
			if value == nil {
				a.value = str("")
			}
			args = append(args, a)
		}
	default:
		return nil, n
	}
	for _, a := range args {
		if a.name.Kind != yaml.ScalarNode || a.value.Kind != yaml.ScalarNode {
			return nil, a.name
		}
	}
	return args, nil
}

// writeArgs makes args the content of n, in the shape that n.Kind says.
func writeArgs(n *yaml.Node, args []arg) {
	n.Content = make([]*yaml.Node, 0, len(args))
	n.Tag = ""
	sharedName := str("name") // The new items share their two keys, which saves two nodes in five.
	sharedValue := str("value")
	for _, a := range args {
		switch {
		case n.Kind == yaml.MappingNode && a.item != nil:
			nameKey, _ := entry(a.item, "name")
			a.name.HeadComment = joinComments(a.item.HeadComment, nameKey.HeadComment)
			a.name.FootComment = a.item.FootComment
			if valueKey, _ := entry(a.item, "value"); valueKey != nil {
				a.name.HeadComment = joinComments(a.name.HeadComment, valueKey.HeadComment)
				a.name.FootComment = joinComments(valueKey.FootComment, a.name.FootComment)
			}
			for _, comment := range []*string{&a.name.LineComment, &a.item.LineComment} {
				if a.value.LineComment == "" {
					a.value.LineComment = *comment
				} else {
					a.name.HeadComment = joinComments(a.name.HeadComment, *comment)
				}
				*comment = ""
			}
			fallthrough
		case n.Kind == yaml.MappingNode:
			n.Content = append(n.Content, a.name, a.value)
		case a.item != nil:
			n.Content = append(n.Content, a.item)
		default:
			valueKey := sharedValue
			if a.name.FootComment != "" {
				valueKey = str("value")
				valueKey.FootComment = a.name.FootComment
			}
			item := mapping(sharedName, a.name, valueKey, a.value)
			item.Line = a.name.Line
			item.HeadComment = a.name.HeadComment
			a.name.HeadComment = ""
			a.name.FootComment = ""
			setString(a.name, a.name.Value)
			n.Content = append(n.Content, item)
		}
	}
}

// reshapeArgs gives every set of extra flags the shape of an API version, with strings for values.
func (e *editor) reshapeArgs(d *document, to api) {
	for _, f := range argsFields {
		key, n := entry(d.root, f.path)
		if n == nil || isNull(n) || !slices.Contains(f.kinds, d.kind) {
			continue
		}
		args, malformed := readArgs(n)
		kind, from, shape := yaml.MappingNode, "list", "map"
		if to == v1beta4 {
			kind = yaml.SequenceNode
			from = "map"
			shape = "list"
		}
		if malformed != nil {
			if n.Kind != kind || (d.api != to && to == v1beta3 && d.api == v1beta4) { // Otherwise it is for kubeadm to check.
				e.refuseFor(flagmap.Cause{Kind: flagmap.CauseMalformed}, malformed, f.path, "it is neither a map of flags nor a list of name and value", "write each flag as `NAME: \"VALUE\"`, or from v1beta4 as `- {name: NAME, value: \"VALUE\"}`")
				remove(d.root, f.path)
			}
			continue
		}
		for _, a := range args {
			if !isString(a.value) && !isNull(a.value) {
				e.change(d, a.name, flagmap.ActionValue, a.name.Value+": "+a.value.Value, a.name.Value+`: "`+a.value.Value+`"`, "kubeadm takes only strings here")
				setString(a.value, a.value.Value)
			}
		}
		if n.Kind == kind {
			continue
		}
		for _, a := range args {
			if isNull(a.value) {
				setString(a.value, "")
			}
		}
		if kind == yaml.MappingNode {
			args = e.withoutRepeats(d, f.path, args)
		}
		version := to
		if to < v1beta4 {
			version = min(d.api, v1beta3)
		}
		e.change(d, key, flagmap.ActionConvert, f.path+" as a "+from, "a "+shape, "its shape in "+apiRules[version].name)
		n.Kind = kind
		writeArgs(n, args)
	}
}

func (e *editor) withoutRepeats(d *document, path string, args []arg) []arg {
	seen := map[string]string{}
	return slices.DeleteFunc(args, func(a arg) bool {
		first, repeated := seen[a.name.Value]
		if !repeated {
			seen[a.name.Value] = a.value.Value
		} else if first != a.value.Value && e.uses(d.kind) {
			e.refuse(a.name, path+": "+a.name.Value, "before v1beta4 a flag can be given only once",
				"keep one value and add the other with a patch (--patches), or use kubeadm 1.31 or later")
		}
		return repeated
	})
}
