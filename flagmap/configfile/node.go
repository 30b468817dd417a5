package configfile

import (
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// A path names a field below a mapping, such as "apiServer.extraArgs" or "bootstrapTokens.0.ttl".

// entry returns the key and value at a path, or nils. In a list, the item stands for its own key.
func entry(n *yaml.Node, path string) (key, value *yaml.Node) {
	for name := range strings.SplitSeq(path, ".") {
		key, n = member(n, name)
		if n == nil {
			return nil, nil
		}
	}
	return key, n
}

func member(n *yaml.Node, name string) (key, value *yaml.Node) {
	switch {
	case n == nil:
	case n.Kind == yaml.SequenceNode:
		if i, err := strconv.Atoi(name); err == nil && 0 <= i && i < len(n.Content) {
			return n.Content[i], n.Content[i]
		}
	case n.Kind == yaml.MappingNode:
		for key, value := range pairs(n) {
			if key.Value == name {
				return key, value
			}
		}
	}
	return nil, nil
}

// pairs yields the keys and values of a mapping, and nothing for any other node.
func pairs(n *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// get returns the value at a path, or nil if it is absent or null.
func get(n *yaml.Node, path string) *yaml.Node {
	if _, value := entry(n, path); value != nil && !isNull(value) {
		return value
	}
	return nil
}

// text returns the scalar at a path, or "".
func text(n *yaml.Node, path string) string {
	if value := get(n, path); value != nil {
		return value.Value
	}
	return ""
}

// texts returns the scalars of a list.
func texts(list *yaml.Node) []string {
	var items []string
	if list != nil && list.Kind == yaml.SequenceNode {
		for _, item := range list.Content {
			items = append(items, item.Value)
		}
	}
	return items
}

// put sets the value at a path, making the mappings on the way, and returns its key. It returns nil
// if something else is in the way.
func put(n *yaml.Node, path string, value *yaml.Node) *yaml.Node {
	name, rest, deeper := strings.Cut(path, ".")
	index, notIndex := strconv.Atoi(name)
	if isNull(n) {
		*n = yaml.Node{Kind: yaml.MappingNode, Line: n.Line, HeadComment: n.LineComment}
		if notIndex == nil {
			n.Kind = yaml.SequenceNode
		}
	}
	if len(n.Content) == 0 {
		n.Style &^= yaml.FlowStyle // {} grows into a block.
	}
	key, old := member(n, name)
	if old == nil {
		old = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
		switch {
		case n.Kind == yaml.MappingNode && notIndex != nil:
			key = str(name)
			n.Content = append(n.Content, key, old)
		case n.Kind == yaml.SequenceNode && notIndex == nil && index == len(n.Content):
			key = old
			n.Content = append(n.Content, old)
		default:
			return nil
		}
	}
	if deeper {
		return put(old, rest, value)
	}
	comment := old.LineComment
	*old = *value
	if comment != "" {
		old.LineComment = comment
	}
	return key
}

// remove takes out the field at a path, and each mapping that is empty without it.
func remove(n *yaml.Node, path string) {
	parent, name := n, path
	dot := strings.LastIndexByte(path, '.')
	if dot >= 0 {
		parent = get(n, path[:dot])
		name = path[dot+1:]
	}
	key, _ := member(parent, name)
	if key == nil || parent.Kind != yaml.MappingNode {
		return
	}
	i := slices.Index(parent.Content, key)
	parent.Content = slices.Delete(parent.Content, i, i+2)
	if i < len(parent.Content) { // A comment above the field may be about all that follows.
		parent.Content[i].HeadComment = joinComments(key.HeadComment, key.FootComment, parent.Content[i].HeadComment)
	} else if i > 0 {
		parent.Content[i-2].FootComment = joinComments(parent.Content[i-2].FootComment, key.HeadComment, key.FootComment)
	}
	// Some mappings mean something by being there at all.
	if dot >= 0 && len(parent.Content) == 0 && !slices.Contains([]string{"controlPlane", "etcd.local", "etcd.external"}, path[:dot]) {
		remove(n, path[:dot])
	}
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(c string) bool { return c == "" }), "\n")
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func isEmpty(n *yaml.Node) bool { return isNull(n) || (n.Value == "" && len(n.Content) == 0) }

// truth reads a boolean as kubeadm does, by the rules of YAML 1.1.
func truth(n *yaml.Node) (value, ok bool) {
	if n == nil || n.Kind != yaml.ScalarNode || n.Style != 0 {
		return false, false
	}
	switch n.Value {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

// gateValue reads a feature gate as kubeadm does: one with no value is off.
func gateValue(n *yaml.Node) (on, ok bool) {
	on, ok = truth(n)
	return on, ok || isNull(n)
}

// plain returns a scalar's value, with a boolean spelled true or false.
func plain(n *yaml.Node) string {
	if value, ok := truth(n); ok {
		return strconv.FormatBool(value)
	}
	return n.Value
}

// isString reports whether kubeadm reads the scalar as a string.
func isString(n *yaml.Node) bool {
	_, isBool := truth(n)
	return n.Kind == yaml.ScalarNode && !isBool && (n.ShortTag() == "!!str" || n.ShortTag() == "!!timestamp")
}

// setString makes the scalar a string with that value, in its own quotes if it has any.
func setString(n *yaml.Node, value string) {
	n.Kind = yaml.ScalarNode
	n.Value = value
	n.Tag = ""
	n.Style &^= yaml.TaggedStyle
	if n.Style == 0 && !isString(n) {
		n.Style = yaml.DoubleQuotedStyle
	}
	n.Tag = "!!str"
}

func str(value string) *yaml.Node {
	n := &yaml.Node{}
	setString(n, value)
	return n
}

// literal returns a number or a boolean.
func literal(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func list(items []string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		n.Content = append(n.Content, str(item))
	}
	return n
}

// walk calls visit for n and every node below it.
func walk(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walk(child, visit)
	}
}
