package configfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

const (
	maxDocuments = 64
	maxDepth     = 100
	maxValues    = 750_000 // As countValues counts them.
)

// A document is one YAML document of the file.
type document struct {
	text string     // As it was written.
	root *yaml.Node // With aliases and merges expanded, and lines counted from the top of the file.
	// The comments that stand apart from the content, above and below it.
	head, foot string

	apiVersion, kind string
	api              api // 0 unless it is a version of kubeadm's that can be converted.
	edited           bool
}

func (d *document) isConfig() bool {
	return strings.HasPrefix(d.apiVersion, apiGroup) || d.kind == kubeletKind || d.kind == proxyKind
}

// A readProblem is why a file could not be read.
type readProblem struct {
	flagmap.Problem
	limit bool // It is past a limit, and not merely malformed.
}

func (e *editor) malformed(line int, word, reason, hint string) *readProblem {
	return &readProblem{Problem: flagmap.Problem{File: e.name, Line: line, Word: word, Reason: reason, Hint: hint}}
}

func (e *editor) pastLimit(line int, word, reason string) *readProblem {
	p := e.malformed(line, word, reason, "check that this is the file you meant; no kubeadm configuration needs so much")
	p.limit = true
	return p
}

// read fills e.docs. It splits the documents by lines, as kubeadm does, and notes each way of
// separating them that kubeadm would trip over.
func (e *editor) read(data []byte) *readProblem {
	switch {
	case len(data) > MaxSize:
		return e.pastLimit(0, "size", "the file is larger than the limit of 4 MiB")
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), bytes.HasPrefix(data, []byte{0xFE, 0xFF}), bytes.IndexByte(data, 0) >= 0:
		return e.malformed(0, "encoding", "the file is UTF-16 or binary", "save it as UTF-8")
	case !utf8.Valid(data):
		line := 1
		for l := range bytes.Lines(data) {
			if !utf8.Valid(l) {
				break
			}
			line++
		}
		return e.malformed(line, "encoding", "the line is not valid UTF-8", "save the file as UTF-8")
	case countValues(data) > maxValues:
		return e.pastLimit(0, "size", "the file has more than the limit of about 750,000 keys and values")
	}

	whole := strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")
	if strings.Contains(whole, "\r---") {
		e.needSeparators(1, "line ends", "kubeadm does not split documents at a bare carriage return")
	}
	r := reader{editor: e, expander: expander{nodes: maxAliasNodes, bytes: MaxSize}}
	var chunk strings.Builder
	line, start := 0, 1
	for l := range strings.Lines(strings.ReplaceAll(whole, "\r", "\n")) {
		line++
		rest, ok := strings.CutPrefix(l, "---")
		if !ok || (rest != "" && !strings.ContainsAny(rest[:1], " \t\n")) {
			chunk.WriteString(l)
			continue
		}
		if p := r.document(chunk.String(), start); p != nil {
			return p
		}
		chunk.Reset()
		start = line + 1
		rest = strings.TrimLeft(rest, " \t")
		if strings.TrimSpace(rest) != "" {
			chunk.WriteString(rest)
			start = line
			if rest[0] != '#' || !e.in(commentAfterSeparator) {
				e.needSeparators(line, "text after ---", "kubeadm would lose or reject the document after it")
			}
		}
	}
	p := r.document(chunk.String(), start)
	if p == nil && r.comments.Len() > 0 && len(e.docs) > 0 {
		last := e.docs[len(e.docs)-1]
		last.text += r.comments.String()
		last.foot = joinComments(last.foot, strings.TrimSpace(r.comments.String()))
	}
	return p
}

// countValues estimates the keys and values of a file before it is parsed, by the punctuation that each needs.
func countValues(data []byte) (count int) {
	for values, marks := range map[int][]string{1: {"- ", "-\t", "-\r", "-\n", "[", ","}, 2: {"{", ":", "?"}} {
		for _, mark := range marks {
			count += values * bytes.Count(data, []byte(mark))
		}
	}
	return count
}

// needSeparators notes that the file has to be written with plain separators.
func (e *editor) needSeparators(line int, what, reason string) {
	if !e.reshaped {
		e.out.Changes = append(e.out.Changes, flagmap.Change{Action: flagmap.ActionConvert, From: what, To: "plain separators", Reason: reason,
			File: e.name, Line: line, Cause: flagmap.Cause{Kind: flagmap.CauseMalformed}})
	}
	e.reshaped = true
}

type reader struct {
	*editor
	expander expander
	comments strings.Builder // From documents with no content; they join the next one.
	count    int
}

func (r *reader) document(chunk string, start int) *readProblem {
	if chunk == "" {
		return nil
	}
	r.count++
	if r.count > maxDocuments {
		return r.pastLimit(start, "documents", "the file has more than the limit of 64 documents")
	}
	var node yaml.Node
	source := chunk
	if strings.Contains(chunk, `\/`) && json.Valid([]byte(chunk)) { // An escape that the YAML parser lacks.
		source = strings.NewReplacer(`\\`, `\\`, `\/`, `/`).Replace(chunk)
	}
	decoder := yaml.NewDecoder(strings.NewReader(source))
	err := decoder.Decode(&node)
	if errors.Is(err, io.EOF) {
		for l := range strings.Lines(chunk) {
			l = strings.TrimSpace(l)
			if l != "" {
				r.comments.WriteString(l + "\n")
			}
		}
		r.needSeparators(start, "empty document", "kubeadm rejects a document of only comments or blank lines")
		return nil
	}
	if err == nil {
		if err = decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			err = nil
		} else if err == nil {
			err = errors.New("a second document starts without a --- line")
		}
	}
	if err != nil {
		return r.syntaxError(err, chunk, start)
	}

	walk(&node, func(n *yaml.Node) { n.Line += start - 1 })
	root, err := r.expander.expand(node.Content[0], 1)
	if err != nil {
		return r.pastLimit(node.Line, "YAML", err.Error())
	}
	if root.Kind != yaml.MappingNode {
		return r.malformed(root.Line, "YAML", "the document is not a mapping", "start it with `apiVersion:` and `kind:`, and leave a blank after each colon")
	}
	d := &document{
		text: r.comments.String() + strings.TrimSuffix(chunk, "\n") + "\n", root: root,
		head: joinComments(strings.TrimSpace(r.comments.String()), node.HeadComment), foot: node.FootComment,
		apiVersion: text(root, "apiVersion"), kind: text(root, "kind"),
	}
	d.api = apiNamed(d.apiVersion)
	r.comments.Reset()
	if !strings.Contains(d.apiVersion, ".k8s.io/") {
		d.kind = "" // Another project's kind may have the same name.
	}
	r.docs = append(r.docs, d)
	r.noteSecrets(root)
	return nil
}

func (r *reader) syntaxError(err error, chunk string, start int) *readProblem {
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	line := start
	if where, rest, ok := strings.Cut(reason, ": "); ok && strings.HasPrefix(where, "line ") {
		n, _ := strconv.Atoi(where[len("line "):])
		reason = rest
		line = start + n - 1
	}
	hint := "fix the file's syntax"
	switch {
	case strings.Contains(reason, "exceeded max depth"):
		return r.pastLimit(line, "YAML", errTooDeep.Error())
	case strings.Contains(reason, "unknown anchor"):
		hint = "define the anchor above, in the same document"
	case strings.Contains(chunk, "\n\t"):
		hint = "indent with spaces, not tabs"
	case strings.Contains(chunk, "{{") || strings.Contains(chunk, "{%"):
		hint = "render the template first"
	case strings.Contains(chunk, "\u00a0"):
		hint = "replace the no-break spaces by plain ones"
	}
	return r.malformed(line, "YAML", fmt.Sprint("syntax error: ", reason), hint)
}

func (r *reader) noteSecrets(root *yaml.Node) {
	walk(root, func(n *yaml.Node) {
		for key, value := range pairs(n) {
			if (key.Value == "token" || key.Value == "tlsBootstrapToken" || key.Value == "certificateKey") && value.Value != "" {
				r.out.Secrets = append(r.out.Secrets, value.Value)
			}
		}
	})
}
