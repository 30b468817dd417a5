package scan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
)

// A Fixer is given each file that has something certain to fix, one at a time. It reports whether
// the file now has the new content.
type Fixer func(path string, before, after []byte) (written bool, err error)

// Paths checks files, and directories with all in them that git does not ignore. It fails only for a
// path that is not there; what cannot be read is listed in the report. fix may be nil.
//
// If the context ends, Paths returns at once, and no more file is fixed.
func Paths(ctx context.Context, table flagmap.Table, paths []string, fix Fixer) (*Report, error) {
	w := &walker{ctx: ctx, table: table, fix: fix}
	for _, path := range paths {
		real, err := realPath(path)
		if err != nil {
			return nil, err
		}
		w.roots = append(w.roots, real)
	}

	var report *Report
	select {
	case caught := <-panics.Go(func() { report = w.checkAll(paths) }):
		caught.Resume()
		return report, ctx.Err()
	case <-ctx.Done():
		w.fixing.Lock() // A file that is being replaced is finished first.
		defer w.fixing.Unlock()
		return nil, ctx.Err()
	}
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// A walker lists the files, and hands them to the readers.
type walker struct {
	ctx    context.Context
	table  flagmap.Table
	roots  []string // Where the paths really are.
	fix    Fixer
	fixing sync.Mutex

	files chan string
	gaps  []Gap
}

func (w *walker) checkAll(paths []string) *Report {
	readers := w.each(paths, (*reader).check)
	last := reader{walker: w, hasSearched: true, report: Report{Findings: []Finding{}, NotChecked: append([]Gap{}, w.gaps...)}}
	for _, r := range readers {
		last.report.add(r.report)
		last.postponed = append(last.postponed, r.postponed...)
		last.names = append(last.names, r.names...)
	}
	if last.names != nil {
		last.places = w.placesOf(slices.Compact(slices.Sorted(slices.Values(last.names))))
	}
	for _, path := range last.postponed {
		last.check(path)
	}
	last.report.sort()
	return &last.report
}

// each gives every file to one of some readers, and returns those.
func (w *walker) each(paths []string, read func(*reader, string)) []reader {
	w.files = make(chan string, 128)
	var working sync.WaitGroup
	readers := make([]reader, runtime.GOMAXPROCS(0))
	caught := make([]*panics.Panic, len(readers))
	for i := range readers {
		readers[i].walker = w
		working.Go(func() {
			for path := range w.files {
				if caught[i] == nil && w.ctx.Err() == nil { // Otherwise the files are only taken, so that the walk can end.
					caught[i] = panics.Catch(func() { read(&readers[i], path) })
				}
			}
		})
	}
	for i, path := range paths {
		info, err := os.Stat(path)
		switch {
		case slices.Contains(w.roots[:i], w.roots[i]):
		case err == nil && info.IsDir():
			w.tree(path, w.roots[i])
		default:
			w.files <- path
		}
	}
	close(w.files)
	working.Wait()
	cmp.Or(caught...).Resume()
	return readers
}

func unreadable(path string, err error) Gap {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return Gap{File: path, Reason: err.Error(), Unreadable: true}
}

// tree takes a directory that was reached as path and really is at real. Where git lists nothing, as in a
// directory that is ignored and was named all the same, every file counts.
func (w *walker) tree(path, real string) {
	if WorkTreeOf(real) == "" || !w.gitTree(path, real) {
		w.dir(path, real)
	}
}

// WorkTreeOf returns the top of the git work tree that has a directory, or "".
func WorkTreeOf(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// gitTree reports whether git has listed anything.
func (w *walker) gitTree(path, real string) (listed bool) {
	prefix, previous := prefixOf(path), ""
	for _, which := range []string{"--cached", "--others"} {
		listing, err := gitFiles(w.ctx, real, which)
		if err != nil && listed {
			w.gaps = append(w.gaps, Gap{File: path, Reason: "git cannot list the files that it does not track: " + err.Error(), Unreadable: true})
		}
		for _, name := range listing.unopened {
			w.gaps = append(w.gaps, Gap{File: prefix + name, Reason: "git cannot open this directory", Unreadable: true})
		}
		for _, name := range listing.names {
			name = strings.TrimSuffix(name, "/")
			if name == previous || name == "." || w.hasOwnTurn(real, name) { // A conflict lists a file thrice.
				continue
			}
			listed = true
			previous = name
			switch info, err := os.Lstat(prefix + name); {
			case err == nil && info.Mode().IsRegular():
				w.files <- prefix + name
			case err == nil:
				w.entry(prefix+name, filepath.Join(real, name), info.Mode().Type())
			case !errors.Is(err, fs.ErrNotExist): // One that was deleted is still tracked.
				w.gaps = append(w.gaps, unreadable(prefix+name, err))
			}
		}
	}
	return listed
}

func prefixOf(path string) string { return strings.TrimSuffix(filepath.Join(path, "x"), "x") }

// hasOwnTurn reports whether something in a directory is, or is below, another of the paths that were named.
func (w *walker) hasOwnTurn(dir, name string) bool {
	return len(w.roots) > 1 && slices.ContainsFunc(w.roots, func(root string) bool {
		return root != dir && isWithin(root, dir) && isWithin(filepath.Join(dir, name), root)
	})
}

func isWithin(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

func (w *walker) isInRoots(real string) bool {
	return slices.ContainsFunc(w.roots, func(root string) bool { return isWithin(real, root) })
}

func (w *walker) dir(path, real string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		w.gaps = append(w.gaps, unreadable(path, err))
	}
	prefix := prefixOf(path)
	for _, e := range entries {
		switch name := e.Name(); {
		case w.ctx.Err() != nil:
			return
		case oneOf(name, ".git .hg .svn") || w.hasOwnTurn(real, name):
		case e.Type().IsRegular():
			w.files <- prefix + name
		default:
			w.entry(prefix+name, filepath.Join(real, name), e.Type())
		}
	}
}

// entry takes what is no regular file.
func (w *walker) entry(path, real string, kind fs.FileMode) {
	switch {
	case kind&fs.ModeSymlink != 0:
		w.link(path, real)
	case !kind.IsDir():
	default:
		if _, err := os.Lstat(filepath.Join(real, ".git")); err != nil || !w.gitTree(path, real) {
			w.dir(path, real)
		}
	}
}

// link never follows one to a directory, so there is no loop. What it leads to inside a root is checked there.
func (w *walker) link(path, real string) {
	target, err := filepath.EvalSymlinks(real)
	if err != nil {
		w.gaps = append(w.gaps, Gap{File: path, Reason: "a broken link"})
		return
	}
	switch info, err := os.Stat(target); {
	case w.isInRoots(target):
	case err == nil && info.Mode().IsRegular():
		w.files <- path
	default:
		w.gaps = append(w.gaps, Gap{File: path, Reason: "a link to " + target + ", which is not followed; name it too"})
	}
}
