package scan

import "bytes"

// maskDiff leaves of a unified diff only the lines that the patched file has, each after one blank.
func (f *file) maskDiff() {
	for line := 1; line <= len(f.lineStarts); line++ {
		from, to := f.lineSpan(line)
		written := f.data[from:to]
		isAdded := bytes.HasPrefix(written, []byte("+")) && !bytes.HasPrefix(written, []byte("+++ "))
		if isAdded || bytes.HasPrefix(written, []byte(" ")) {
			f.masked[from] = ' '
			continue
		}
		for i := from; i < to; i++ {
			f.masked[i] = ' '
			f.marks[i] |= settled
		}
	}
}
