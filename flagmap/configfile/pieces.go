package configfile

import (
	"bytes"
	"strings"

	"gopkg.in/yaml.v3"
)

// The YAML encoder keeps some 300 bytes for each value until the document ends, and reading the
// result back takes as much again. So a large document is written in pieces: each is a few entries
// of a list or mapping, encoded and checked as a document of its own, and then indented.

const (
	// wholeSize is the most nodes that are encoded at once. A large real config has about 1,000.
	wholeSize = 10_000
	// pieceSize is the nodes in a piece. The encoder's list of them leaves less garbage while it is short.
	pieceSize = 100
)

// standIn takes the place of a large collection's entries, to show where they belong in the text.
const standIn = "kubeadm-shim-entries"

// countNodes counts the nodes and all below them, and stops once they are more than most.
func countNodes(nodes []*yaml.Node, most int) (count int) {
	for _, n := range nodes {
		if count > most {
			break
		}
		count += 1 + countNodes(n.Content, most-count)
	}
	return count
}

func isLarge(n *yaml.Node) bool { return countNodes(n.Content, wholeSize) > wholeSize }

// A pieceWriter writes one large document.
type pieceWriter struct{ out limitedBuffer }

// writeAround writes a document that is small but for one collection, its root or the root's last value.
func (w *pieceWriter) writeAround(doc, large *yaml.Node, indent string) error {
	whole := *large
	first := whole.Content[0]
	first.HeadComment = joinComments(whole.LineComment, first.HeadComment) // It stood after the closing bracket.

	large.Style &^= yaml.FlowStyle
	large.LineComment = ""
	large.Content = []*yaml.Node{str(standIn)}
	if large.Kind == yaml.MappingNode {
		large.Content = append(large.Content, str(standIn))
	}
	text, err := w.encode(doc)
	large.Content = whole.Content
	if err != nil {
		return err
	}

	standInLine := standIn + ": " + standIn + "\n"
	if large.Kind == yaml.SequenceNode {
		standInLine = "- " + standIn + "\n"
	}
	above, below, found := bytes.Cut(text, []byte(standInLine))
	if !found || bytes.Contains(below, []byte(standInLine)) {
		return errMeaningLost
	}
	column := len(above) - (bytes.LastIndexByte(above, '\n') + 1)
	w.writeIndented(above, indent)
	if err := w.writeEntries(large, indent+strings.Repeat(" ", column)); err != nil {
		return err
	}
	w.writeIndented(below, indent)
	return w.out.err
}

// writeEntries writes the content of a list or a mapping, a piece at a time, and so uses it up.
func (w *pieceWriter) writeEntries(n *yaml.Node, indent string) error {
	width := 1 // The nodes in an entry.
	if n.Kind == yaml.MappingNode {
		width = 2
	}
	for rest := n.Content; len(rest) > 0; {
		piece := nextPiece(rest, width)
		rest = rest[len(piece):]
		if width == 2 && isLarge(piece[0]) {
			return errMeaningLost // No configuration has a collection for a key.
		}
		if err := w.writePiece(&yaml.Node{Kind: n.Kind, Content: piece}, indent); err != nil {
			return err
		}
		clear(piece) // The encoder's garbage is cheaper to collect once these nodes are gone.
	}
	return nil
}

// nextPiece returns as many of the first entries as fit in a piece, or else the first alone.
func nextPiece(content []*yaml.Node, width int) []*yaml.Node {
	count := 0
	for end := 0; end < len(content); end += width {
		count += countNodes(content[end:end+width], pieceSize)
		if count > pieceSize {
			return content[:max(end, width)]
		}
	}
	return content
}

func (w *pieceWriter) writePiece(piece *yaml.Node, indent string) error {
	doc := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{piece}}
	if last := piece.Content[len(piece.Content)-1]; isLarge(last) {
		return w.writeAround(doc, last, indent)
	}
	text, err := w.encode(doc)
	if err != nil {
		return err
	}
	w.writeIndented(text, indent)
	return w.out.err
}

// encode keeps every scalar on one line, so that indenting the text cannot change a value.
func (w *pieceWriter) encode(doc *yaml.Node) ([]byte, error) {
	walk(doc, putOnOneLine)
	return encodeWhole(doc, w.out.room-len(w.out.data))
}

// writeIndented indents each line but one that is empty, or goes on after a list's dash.
// A failure stays in w.out.err.
func (w *pieceWriter) writeIndented(text []byte, indent string) {
	blanks := []byte(indent)
	for line := range bytes.Lines(text) {
		startsLine := len(w.out.data) == 0 || bytes.HasSuffix(w.out.data, []byte("\n"))
		if startsLine && line[0] != '\n' {
			_, _ = w.out.Write(blanks)
		}
		_, _ = w.out.Write(line)
	}
}
