package facts

import (
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// With returns a look at the node as it will be once some files have those texts, by their paths.
func (f *Facts) With(texts map[string]string) *Facts {
	if len(texts) == 0 {
		return f
	}
	return f.through(writtenHost{f.host, texts})
}

// through returns another look at the node, which ends with this one.
func (f *Facts) through(h host.Reader) *Facts {
	other := *f
	other.host = h
	other.read = map[string]any{}
	other.closers = nil
	f.closers = append(f.closers, other.Close)
	return &other
}

type writtenHost struct {
	host.Reader
	texts map[string]string
}

func (h writtenHost) ReadFile(path string) ([]byte, error) {
	if text, isWritten := h.texts[path]; isWritten {
		return []byte(text), nil
	}
	return h.Reader.ReadFile(path)
}

func (h writtenHost) Stat(path string) (fs.FileInfo, error) {
	if text, isWritten := h.texts[path]; isWritten {
		return writtenFile{size: int64(len(text)), time: h.Now()}, nil
	}
	return h.Reader.Stat(path)
}

func (h writtenHost) List(dir string) ([]string, error) {
	names, err := h.Reader.List(dir)
	for file := range h.texts {
		if path.Dir(file) == dir && !slices.Contains(names, path.Base(file)) {
			names = append(names, path.Base(file))
		}
	}
	slices.Sort(names)
	return names, err
}

type writtenFile struct {
	size int64
	time time.Time
}

func (writtenFile) Name() string         { return "" }
func (w writtenFile) Size() int64        { return w.size }
func (writtenFile) Mode() fs.FileMode    { return 0o600 }
func (w writtenFile) ModTime() time.Time { return w.time }
func (writtenFile) IsDir() bool          { return false }
func (writtenFile) Sys() any             { return nil }

// Filled returns a look at the node as it will be once its held manifests are back, and some
// files are taken from their copies. Those are given by the path on the node.
func (f *Facts) Filled(copies map[string]string) *Facts {
	standIns := map[string]string{}
	for _, component := range StaticPods {
		if f.IsHeld(component) {
			standIns[ManifestPath(component)] = HeldPath(component)
		}
	}
	maps.Copy(standIns, copies)
	return f.through(filledHost{f.host, standIns})
}

// A filledHost reads a stand-in in the place of some files.
type filledHost struct {
	host.Reader
	standIns map[string]string
}

func (h filledHost) find(path string) string { return cmp.Or(h.standIns[path], path) }

func (h filledHost) Open(path string) (io.ReadCloser, error) { return h.Reader.Open(h.find(path)) }
func (h filledHost) ReadFile(path string) ([]byte, error)    { return h.Reader.ReadFile(h.find(path)) }
func (h filledHost) Stat(path string) (fs.FileInfo, error)   { return h.Reader.Stat(h.find(path)) }
