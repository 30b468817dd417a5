package mask

import (
	"bytes"
	"io"
)

const maxLine = 1 << 20

// Writer returns a writer that masks what it passes to w. It holds back an unfinished line until
// it is closed, unless that is one of kubeadm's prompts. It ignores the errors of w.
func (m Masker) Writer(w io.Writer) io.WriteCloser { return &writer{stream: stream{Masker: m}, to: w} }

type writer struct {
	stream
	to      io.Writer
	pending []byte
}

func (w *writer) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	done := bytes.LastIndexByte(w.pending, '\n') + 1
	if bytes.HasSuffix(w.pending, []byte("[y/N]: ")) || len(w.pending) > maxLine {
		done = len(w.pending)
	}
	w.flush(done)
	return len(p), nil
}

func (w *writer) Close() error {
	w.flush(len(w.pending))
	return nil
}

func (w *writer) flush(n int) {
	for line := range bytes.Lines(w.pending[:n]) {
		_, _ = io.WriteString(w.to, w.line(string(line)))
	}
	w.pending = append(w.pending[:0], w.pending[n:]...)
}
