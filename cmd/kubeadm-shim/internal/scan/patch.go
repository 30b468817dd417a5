package scan

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

// A patcher turns a config into its converted form by the smallest edits, so that every other byte
// stays. Line numbers count from 1 within the config.
type patcher struct {
	*config
	changes []lineEdit
}

// A lineEdit replaces the lines from up to but not including to.
type lineEdit struct {
	from, to int
	lines    []string
}

func documents(source []byte) (roots []*yaml.Node, values []any) {
	for decoder := yaml.NewDecoder(bytes.NewReader(source)); ; {
		var doc yaml.Node
		var value any
		if decoder.Decode(&doc) != nil || doc.Decode(&value) != nil {
			return roots, values
		}
		if value != nil {
			roots = append(roots, doc.Content[0])
			values = append(values, value)
		}
	}
}

// conversion returns the edits that turn the config into one for the target release, or nil unless they are sure to.
func (c *config) conversion(source []byte) (_ []edit, whyNot string) {
	const longest = 2000 // Comparing the meanings takes more than linear time.
	if len(c.lines) > longest {
		return nil, isUncertain
	}
	out, _ := configfile.Translate(c.table, []string{"config", "migrate", "--old-config=config"}, optionsFor(source)) // It reads every kind.
	old, _ := documents(source)
	wanted, meaning := documents(out.Config)
	if len(wanted) > len(old) {
		return nil, "it would need another document, which a file that is joined to it may have already"
	}
	p := &patcher{config: c}
	for i, doc := range wanted {
		p.mapping(old[i], doc)
	}

	slices.SortStableFunc(p.changes, func(a, b lineEdit) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	lines := strings.Split(strings.TrimSuffix(string(source), "\n"), "\n")
	var patched []string
	done := 1
	for _, e := range p.changes {
		if e.from < done {
			return nil, isUncertain
		}
		patched = append(append(patched, lines[done-1:e.from-1]...), e.lines...)
		done = e.to
	}
	if _, got := documents([]byte(strings.Join(append(patched, lines[done-1:]...), "\n") + "\n")); !reflect.DeepEqual(got, meaning) {
		return nil, isUncertain
	}
	return p.fileEdits(lines), ""
}

// fileEdits returns nil if a changed line has a template's syntax in it, or if the config has branches.
func (p *patcher) fileEdits(lines []string) (edits []edit) {
	lineBreak := "\n"
	if _, end := p.lineSpan(p.first); p.first < len(p.lineStarts) {
		lineBreak = string(p.data[end:p.lineStarts[p.first]])
	}
	isLiteral := func(n int) bool {
		from, to := p.lineSpan(p.first + n - 1)
		written := string(p.data[from:to])
		return written == p.indent+lines[n-1] || strings.TrimSpace(written) == ""
	}
	for n := range lines {
		if strings.TrimSpace(lines[n]) == "" && !isLiteral(n+1) {
			return nil
		}
	}
	for _, change := range p.changes {
		for n := change.from; n < change.to; n++ {
			if !isLiteral(n) {
				return nil
			}
		}
		e, ok := p.editFor(change, lineBreak)
		if !ok {
			return nil
		}
		edits = append(edits, e)
	}
	return edits
}

// editFor takes the line break before the changed lines, since the last line may have none after it.
func (p *patcher) editFor(change lineEdit, lineBreak string) (e edit, ok bool) {
	for _, line := range change.lines {
		e.text += lineBreak + strings.TrimRight(p.indent+line, " \t")
	}
	lineAbove := p.first + change.from - 2
	_, e.to = p.lineSpan(max(1, p.first+change.to-2))
	if lineAbove > 0 {
		_, e.from = p.lineSpan(lineAbove)
		return e, true
	}

	// The first line of the file has no line break before it, and so can only be replaced.
	e.from, _ = p.lineSpan(1)
	e.text = strings.TrimPrefix(e.text, lineBreak)
	return e, change.lines != nil && change.to > change.from
}

func sameMeaning(a, b *yaml.Node) bool {
	var x, y any
	return a.Decode(&x) == nil && b.Decode(&y) == nil && reflect.DeepEqual(x, y)
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func lastLine(n *yaml.Node) int {
	last := n.Line
	for _, child := range n.Content {
		last = max(last, lastLine(child))
	}
	return last
}

func isBlock(n *yaml.Node) bool { return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 }

func (p *patcher) mapping(old, wanted *yaml.Node) {
	if old.Kind != yaml.MappingNode || wanted.Kind != yaml.MappingNode || len(old.Content) == 0 {
		return
	}
	var added []*yaml.Node
	for pair := range slices.Chunk(wanted.Content, 2) {
		if valueOf(old, pair[0].Value) == nil {
			added = append(added, pair...)
		}
	}
	for pair := range slices.Chunk(old.Content, 2) {
		key, value := pair[0], pair[1]
		now := valueOf(wanted, key.Value)
		lines := lineEdit{from: key.Line, to: lastLine(value) + 1}
		switch {
		case now == nil && len(added) > 0 && sameMeaning(value, added[1]): // It has another name.
			p.replace(key, added[0].Value)
			added = added[2:]
		case now == nil:
			p.changes = append(p.changes, lines)
		case sameMeaning(value, now):
		case isBlock(value) && isBlock(now) && len(now.Content) > 0:
			p.mapping(value, now)
		case value.Kind == yaml.ScalarNode && now.Kind == yaml.ScalarNode && value.Style == now.Style, key.Value == "apiVersion":
			p.replace(value, now.Value)
		default:
			name := *key
			name.HeadComment = ""
			name.FootComment = "" // They stay where they are.
			lines.lines = encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&name, now}}, key.Column-1)
			p.changes = append(p.changes, lines)
		}
	}
	if len(added) > 0 {
		below := lastLine(old) + 1
		p.changes = append(p.changes, lineEdit{below, below, encode(&yaml.Node{Kind: yaml.MappingNode, Content: added}, old.Content[0].Column-1)})
	}
}

// replace gives a scalar another value within its line.
func (p *patcher) replace(n *yaml.Node, value string) {
	if n.Line > len(p.lines) {
		return
	}
	line := []rune(p.lines[n.Line-1])
	at := min(n.Column-1, len(line))
	p.changes = append(p.changes, lineEdit{n.Line, n.Line + 1, []string{string(line[:at]) + strings.Replace(string(line[at:]), n.Value, value, 1)}})
}

func encode(n *yaml.Node, indent int) (lines []string) {
	var b bytes.Buffer
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	_ = encoder.Encode(n) // What it could not write fails the comparison of meanings.
	for line := range strings.Lines(b.String()) {
		lines = append(lines, strings.Repeat(" ", indent)+strings.TrimSuffix(line, "\n"))
	}
	for len(lines) > 0 && isBlankOrComment(text{s: lines[len(lines)-1]}) { // Comments below it are still in the file.
		lines = lines[:len(lines)-1]
	}
	return lines
}
