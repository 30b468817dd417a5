package scan

import (
	"bytes"
	"io"
	"os"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

const maxFile = configfile.MaxSize

// A reader checks one file after another, in one buffer.
type reader struct {
	walker *walker
	buffer bytes.Buffer
	report Report

	postponed, names []string // The files whose fixes wait for a search, and the names to search for.
	places           []place  // What that search has found.
	hasSearched      bool
}

func (r *reader) check(path string) {
	data, err := r.read(path)
	list := func(gap Gap) { r.report.NotChecked = append(r.report.NotChecked, gap) }
	isBinary := bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0
	if isBinary {
		language, _ := classify(path, data)
		isBinary = language == unknownLanguage || language == looseShell
	}
	switch {
	case err != nil:
		list(unreadable(path, err))
	case isWide(data):
		list(Gap{File: path, Reason: "UTF-16 and UTF-32 are not read; save it as UTF-8", Unreadable: true})
	case isBinary:
		if len(data) <= maxFile && slices.ContainsFunc(mentionsIn(data), func(m mention) bool { return m.kind != ofProgram }) {
			list(Gap{File: path, Reason: "a binary file that seems to hold a call or a config"})
		}
	case len(data) > maxFile:
		list(Gap{File: path, Reason: "larger than 4 MiB", Unreadable: true})
	default:
		r.report.add(r.checkAndFix(path, data))
	}
}

// isWide reports whether a text has kubeadm or the kubelet in it with two or four bytes a letter.
func isWide(data []byte) bool {
	if bytes.IndexByte(data[:min(len(data), 16)], 0) < 0 || bytes.HasPrefix(data, []byte("\x7fELF")) {
		return false
	}
	return slices.ContainsFunc([]string{"u\x00b\x00e", "U\x00B\x00E", "u\x00\x00\x00b\x00\x00\x00e"}, func(wide string) bool { return bytes.Contains(data, []byte(wide)) })
}

func (r *reader) checkAndFix(path string, data []byte) Report {
	w := r.walker
	var names []string
	namedAt := func(name string) string {
		names = append(names, name)
		return firstPlaceOf(r.places, name, path)
	}
	report, fixed := checkFile(w.table, path, data, namedAt)
	if names != nil && !r.hasSearched {
		r.postponed = append(r.postponed, path)
		r.names = append(r.names, names...)
		return Report{}
	}
	if fixed == nil {
		return report
	}
	if real, err := realPath(path); err != nil || !w.isInRoots(real) {
		return leftAlone(report, "a link leads to it, and it is outside the paths that were named")
	}
	if w.fix == nil {
		return report
	}
	switch written, err := w.fixUnlessStopped(path, data, fixed); {
	case err != nil:
		report = leftAlone(report, err.Error())
		report.NotChecked = append(report.NotChecked, Gap{File: path, Reason: "not fixed: " + err.Error()})
	case written:
		report, _ = checkFile(w.table, path, fixed, namedAt)
	}
	return report
}

func (w *walker) fixUnlessStopped(path string, before, after []byte) (written bool, _ error) {
	w.fixing.Lock()
	defer w.fixing.Unlock()
	if err := w.ctx.Err(); err != nil {
		return false, err
	}
	return w.fix(path, before, after)
}

func leftAlone(report Report, why string) Report {
	for i := range report.Findings {
		if found := &report.Findings[i]; found.Fixable {
			found.Fixable = false
			found.NotFixed = why
		}
	}
	return report
}

// read returns a file's content, or more than maxFile bytes of it. It is valid until the next read.
func (r *reader) read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r.buffer.Reset()
	_, err = r.buffer.ReadFrom(io.LimitReader(file, maxFile+1))
	return r.buffer.Bytes(), err
}
