package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
)

const (
	maxFile   = configfile.MaxSize
	batchSize = 64
)

// A Mender is given each file that has something certain to mend. It may be called from several
// goroutines, and reports whether the file now has the new content.
type Mender func(path string, before, after []byte) (written bool, err error)

// Paths checks files, and folders with all in them that git does not ignore. It fails only for a
// path that is not there; what cannot be read is listed in the report. mend may be nil.
func Paths(ctx context.Context, table flagmap.Table, paths []string, mend Mender) (*Report, error) {
	w := &walker{ctx: ctx, batches: make(chan []string, runtime.GOMAXPROCS(0))}
	for _, path := range paths {
		real, err := filepath.EvalSymlinks(path)
		if err == nil {
			real, err = filepath.Abs(real)
		}
		if err != nil {
			return nil, err
		}
		w.roots = append(w.roots, real)
	}

	var working sync.WaitGroup
	readers := make([]reader, cap(w.batches))
	caught := make([]*panics.Panic, len(readers))
	for i := range readers {
		readers[i] = reader{table: table, mend: mend}
		working.Go(func() {
			for batch := range w.batches {
				if caught[i] == nil { // After a panic the batches are only taken, so that the walk can end.
					caught[i] = panics.Catch(func() { readers[i].checkAll(batch) })
				}
			}
		})
	}
	for i, path := range paths {
		info, err := os.Stat(path)
		switch {
		case slices.Contains(w.roots[:i], w.roots[i]):
		case err == nil && info.IsDir():
			w.dir(path, w.roots[i], rulesAbove(w.roots[i]))
		default:
			w.file(path)
		}
	}
	w.batches <- w.batch
	close(w.batches)
	working.Wait()
	cmp.Or(caught...).Resume()

	report := &Report{Findings: []Finding{}, NotChecked: append([]Gap{}, w.gaps...)}
	for _, r := range readers {
		report.add(r.report)
	}
	report.sort()
	return report, ctx.Err()
}

type walker struct {
	ctx     context.Context
	roots   []string
	batch   []string
	batches chan []string
	gaps    []Gap
}

func (w *walker) file(path string) {
	if w.batch = append(w.batch, path); len(w.batch) == batchSize {
		w.batches <- w.batch
		w.batch = make([]string, 0, batchSize)
	}
}

func reason(err error) string {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return err.Error()
}

// dir walks a folder that was reached as path and really is at real.
func (w *walker) dir(path, real string, rules ignoreRules) {
	entries, err := os.ReadDir(path)
	if err != nil {
		w.gaps = append(w.gaps, Gap{File: path, Reason: reason(err)})
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		rules = rules.with(filepath.Join(path, ".gitignore"), real)
	}
	prefix := strings.TrimSuffix(filepath.Join(path, "x"), "x")
	for _, e := range entries {
		switch name := e.Name(); {
		case w.ctx.Err() != nil:
			return
		case name == ".git" || name == ".hg" || name == ".svn" || rules.ignores(real, name, e.IsDir()):
		case e.IsDir():
			if below := filepath.Join(real, name); !slices.Contains(w.roots, below) { // That one has its own turn.
				w.dir(prefix+name, below, rules)
			}
		case e.Type().IsRegular():
			w.file(prefix + name)
		case e.Type()&fs.ModeSymlink != 0:
			w.link(prefix+name, filepath.Join(real, name))
		}
	}
}

// link never follows one to a folder, so there is no loop. What it leads to inside a root is checked there.
func (w *walker) link(path, real string) {
	target, err := filepath.EvalSymlinks(real)
	if err != nil {
		w.gaps = append(w.gaps, Gap{File: path, Reason: "a broken link"})
		return
	}
	switch info, err := os.Stat(target); {
	case slices.ContainsFunc(w.roots, func(root string) bool { return strings.HasPrefix(target+"/", strings.TrimSuffix(root, "/")+"/") }):
	case err == nil && info.Mode().IsRegular():
		w.file(path)
	default:
		w.gaps = append(w.gaps, Gap{File: path, Reason: "a link to " + target + ", which is not followed; name it too"})
	}
}

// A reader checks one file after another, in one buffer.
type reader struct {
	table  flagmap.Table
	mend   Mender
	buffer []byte
	report Report
}

func (r *reader) checkAll(paths []string) {
	for _, path := range paths {
		r.check(path)
	}
}

func (r *reader) check(path string) {
	data, err := r.read(path)
	gap := func(reason string) {
		r.report.NotChecked = append(r.report.NotChecked, Gap{File: path, Reason: reason})
	}
	switch binary := bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0; {
	case err != nil:
		gap(reason(err))
	case binary && bytes.Contains(data, []byte("k\x00u\x00b\x00e\x00a\x00d\x00m")) && (data[0] == 0xFF || data[0] == 0xFE):
		gap("UTF-16 is not read; save it as UTF-8")
	case binary:
	case len(data) > maxFile:
		gap("larger than 4 MiB")
	case !bytes.Contains(data, []byte("kubeadm")) && !bytes.Contains(data, []byte("KUBEADM")):
		r.report.Files++
	default:
		report, fixed := File(r.table, path, data)
		if fixed != nil && r.mend != nil {
			if written, err := r.mend(path, data, fixed); err != nil {
				gap(fmt.Sprint("not mended: ", err))
			} else if written {
				report, _ = File(r.table, path, fixed)
			}
		}
		r.report.add(report)
	}
}

// read returns a file's content, or more than maxFile bytes of it. It is valid until the next read.
// Package os would cost twice the system calls, and most files are only searched for one word.
func (r *reader) read(path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for r.buffer = r.buffer[:0]; len(r.buffer) <= maxFile; {
		r.buffer = slices.Grow(r.buffer, 32<<10)
		n, err := unix.Read(fd, r.buffer[len(r.buffer):cap(r.buffer)])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return r.buffer, err
		}
		r.buffer = r.buffer[:len(r.buffer)+n]
	}
	return r.buffer, nil
}
