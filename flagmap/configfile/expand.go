package configfile

import (
	"errors"
	"slices"

	"gopkg.in/yaml.v3"
)

const maxAliasNodes = 50_000

var (
	errTooDeep        = errors.New("it is nested deeper than the limit of 100 levels")
	errTooManyAliases = errors.New("its aliases expand past the limit of 50,000 values or 4 MiB")
)

// An expander replaces aliases and merge keys by what they stand for, within a budget.
type expander struct{ nodes, bytes int }

// expand returns n as kubeadm sees it. It reuses the nodes of n, which is safe because an anchor
// always comes, and so is expanded, before its aliases.
func (x *expander) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if n.Kind == yaml.AliasNode {
		value, err := x.copy(n.Alias, depth)
		if err == nil {
			value.Line = n.Line
			value.HeadComment = n.HeadComment
			value.LineComment = n.LineComment
		}
		return value, err
	}
	n.Anchor = ""
	for i, child := range n.Content {
		child, err := x.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Content[i] = child
	}
	if n.Kind == yaml.MappingNode {
		n.Content = merged(n)
	}
	return n, nil
}

func (x *expander) copy(n *yaml.Node, depth int) (*yaml.Node, error) {
	x.nodes--
	x.bytes -= len(n.Value)
	switch {
	case x.nodes < 0 || x.bytes < 0 || n.Kind == yaml.AliasNode: // An alias is left only inside its own anchor.
		return nil, errTooManyAliases
	case depth > maxDepth:
		return nil, errTooDeep
	}
	c := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line}
	for _, child := range n.Content {
		child, err := x.copy(child, depth+1)
		if err != nil {
			return nil, err
		}
		c.Content = append(c.Content, child)
	}
	return c, nil
}

// merged returns a mapping's entries with each key once. As in kubeadm the later one wins, even
// when it comes from a merge key below one that is written out.
func merged(n *yaml.Node) []*yaml.Node {
	content := make([]*yaml.Node, 0, len(n.Content))
	at := make(map[string]int)
	add := func(key, value *yaml.Node) {
		if i, seen := at[key.Value]; seen && key.Kind == yaml.ScalarNode {
			content[i] = key
			content[i+1] = value
			return
		}
		at[key.Value] = len(content)
		content = append(content, key, value)
	}
	for key, value := range pairs(n) {
		sources := value.Content
		if value.Kind != yaml.SequenceNode {
			sources = []*yaml.Node{value}
		}
		if key.ShortTag() != "!!merge" || slices.ContainsFunc(sources, func(s *yaml.Node) bool { return s.Kind != yaml.MappingNode }) {
			add(key, value)
			continue
		}
		for _, source := range slices.Backward(sources) { // Of a list of mappings, the first wins.
			for key, value := range pairs(source) {
				add(key, value)
			}
		}
	}
	return content
}
