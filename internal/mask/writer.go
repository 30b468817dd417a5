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
	done := 0
	if end := bytes.LastIndexByte(p, '\n'); end >= 0 {
		done = len(w.pending) + end + 1
	}
	w.pending = append(w.pending, p...)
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
	if n == 0 {
		return
	}
	for line := range bytes.Lines(w.pending[:n]) {
		_, _ = io.WriteString(w.to, w.line(string(line)))
	}
	w.pending = append(w.pending[:0], w.pending[n:]...)
}
