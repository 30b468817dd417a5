package configfile

import (
	"bytes"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// render returns the file as it is now, or nil if the original still says the same.
func (e *editor) render() []byte {
	if e.problems != nil || !e.reshaped && !slices.ContainsFunc(e.docs, func(d *document) bool { return d.edited }) {
		return nil
	}
	out := []byte{}
	for i, d := range e.docs {
		if i > 0 {
			out = append(out, "---\n"...)
		}
		if !d.edited {
			out = append(out, d.text...)
			continue
		}
		encoded := d.encode()
		if encoded == nil {
			e.refuse(d.root, "YAML", "the document cannot be written again with the same meaning", "simplify it: use plain keys, and no tags")
		}
		out = append(out, encoded...)
	}
	return out
}

// encode writes the document and reads it back, because the encoder misplaces some comments and
// folded scalars. It gives up their looks before their meaning, and returns nil if it cannot keep that.
func (d *document) encode() []byte {
	isJSON := d.root.Style&yaml.FlowStyle != 0
	for _, restyle := range []func(*yaml.Node){
		func(n *yaml.Node) {
			switch {
			case isJSON && isString(n):
				n.Style = 0
				setString(n, n.Value)
			case isJSON:
				n.Style &^= yaml.FlowStyle
			case n.Style&yaml.FlowStyle != 0:
				walk(n, spellNull)
			}
		},
		func(n *yaml.Node) {
			if n.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 || strings.ContainsAny(n.Value, "\n\u0085\u2028\u2029") {
				n.Style = yaml.DoubleQuotedStyle
			}
			n.Style &^= yaml.FlowStyle
			spellNull(n)
		},
		func(n *yaml.Node) { n.HeadComment, n.LineComment, n.FootComment = "", "", "" },
	} {
		walk(d.root, restyle)
		var b bytes.Buffer
		encoder := yaml.NewEncoder(&b)
		encoder.SetIndent(2)
		var again yaml.Node
		if encoder.Encode(&yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{d.root}, HeadComment: d.head, FootComment: d.foot}) == nil &&
			encoder.Close() == nil && yaml.Unmarshal(b.Bytes(), &again) == nil && len(again.Content) == 1 && same(d.root, again.Content[0]) {
			return b.Bytes()
		}
	}
	return nil
}

// spellNull keeps a null from being written as an empty string, as it would be inside braces.
func spellNull(n *yaml.Node) {
	if isNull(n) && n.Value == "" {
		n.Value = "null"
	}
}

func same(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && isNull(a) == isNull(b) && isString(a) == isString(b) && a.Value == b.Value &&
		slices.EqualFunc(a.Content, b.Content, same)
}
