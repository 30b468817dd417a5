package configfile

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxOutput bounds a converted file. Indenting can make deeply nested values a hundred times longer.
const maxOutput = 4 * MaxSize

// maxWritten bounds the nodes of a converted document. The encoder needs some 700 bytes for each.
const maxWritten = 1_400_000

var (
	errOutputTooLarge = errors.New("the converted file would be larger than the limit of 16 MiB, or of 1,400,000 keys and values")
	errMeaningLost    = errors.New("the document cannot be written again with the same meaning")
)

// render returns the file as it is now, or nil if the original still says the same.
func (e *editor) render() []byte {
	if e.problems != nil || (!e.reshaped && !slices.ContainsFunc(e.docs, func(d *document) bool { return d.edited })) {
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
		encoded, err := d.encode(maxOutput - len(out))
		if errors.Is(err, errOutputTooLarge) {
			e.problems = append(e.problems, e.pastLimit(d.root.Line, "size", err.Error()).Problem)
			return nil
		}
		if err != nil {
			e.refuse(d.root, "YAML", err.Error(), "simplify it: use plain keys, and no tags")
		}
		out = append(out, encoded...)
	}
	return out
}

// encode writes the document in at most room bytes. It reads the text back, because the encoder misplaces
// some comments and folded scalars, and gives up their looks before their meaning.
func (d *document) encode(room int) ([]byte, error) {
	root, nodes := d.root, 0
	walk(root, func(*yaml.Node) { nodes++ })
	if nodes > maxWritten {
		return nil, errOutputTooLarge
	}
	if root.Style&yaml.FlowStyle != 0 {
		walk(root, restyleJSON)
	}
	doc := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{root}, HeadComment: d.head, FootComment: d.foot}
	for _, restyle := range []func(*yaml.Node){
		func(n *yaml.Node) {
			if n.Style&yaml.FlowStyle != 0 {
				walk(n, spellNull)
			}
		},
		func(n *yaml.Node) {
			putOnOneLine(n)
			n.Style &^= yaml.FlowStyle
			spellNull(n)
		},
		func(n *yaml.Node) {
			n.HeadComment = ""
			n.LineComment = ""
			n.FootComment = ""
		},
	} {
		walk(root, restyle)
		out := limitedBuffer{room: room}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		err := encoder.Encode(doc)
		if err == nil {
			err = encoder.Close()
		}
		if out.err != nil {
			return nil, out.err
		}
		var again yaml.Node
		if err == nil && yaml.Unmarshal(out.data, &again) == nil && len(again.Content) == 1 && same(root, again.Content[0]) {
			return out.data, nil
		}
	}
	return nil, errMeaningLost
}

// A limitedBuffer keeps what is written to it, until that would be more than room bytes.
type limitedBuffer struct {
	data []byte
	room int
	err  error
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.err != nil || len(b.data)+len(p) > b.room {
		b.err = errOutputTooLarge
		return 0, b.err
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// restyleJSON takes away the brackets and the quotes that YAML does not need.
func restyleJSON(n *yaml.Node) {
	n.Style &^= yaml.FlowStyle
	if isString(n) {
		n.Style = 0
		setString(n, n.Value)
	}
}

// putOnOneLine gives a scalar of several lines double quotes, in which line breaks are escaped.
func putOnOneLine(n *yaml.Node) {
	if n.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 || strings.ContainsAny(n.Value, "\n\u0085\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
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
