package scan

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A naming knows which files name a config, and so may depend on its shape. The fix of a config waits for that search.
type naming struct {
	postponed, names sync.Map
	places           *sync.Map // Of each place, as a key. It is nil until the search.
}

type place struct {
	name, file string
	line       int
}

// placeOf returns the first one outside a file that has a name, or "".
func (n *naming) placeOf(name, file string) (first string) {
	if n.places == nil {
		n.names.Store(name, nil)
		n.postponed.Store(file, nil)
		return ""
	}
	own, _ := realPath(file) // It has been read.
	here, _ := realPath(".")
	for key := range n.places.Range {
		p := key.(place)
		short, _ := filepath.Rel(here, p.file) // Both are absolute.
		if at := fmt.Sprint(short, ":", p.line); p.name == name && p.file != own && (first == "" || at < first) {
			first = at
		}
	}
	return first
}

// search goes through the work tree of each path. Outside one, it takes a directory whole, and for a file those beside it.
func (n *naming) search(w *walker) {
	n.places = &sync.Map{}
	around := &walker{ctx: w.ctx}
	for _, root := range w.roots {
		switch info, err := os.Stat(root); {
		case WorkTreeOf(root) != "" || (err == nil && info.IsDir()):
			around.roots = append(around.roots, root, cmp.Or(WorkTreeOf(root), root))
		default:
			entries, _ := os.ReadDir(filepath.Dir(root)) // What cannot be listed cannot be searched.
			for _, e := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.Type().IsRegular() }) {
				around.roots = append(around.roots, filepath.Join(filepath.Dir(root), e.Name()))
			}
		}
	}
	around.each(around.roots, n.find)
}

var passedOrSaid = pattern(`--config[= ]+\S+|^\s*#.*`)

func (n *naming) find(r *reader, file string) {
	data, _ := r.read(file) // If it was to be checked, it is listed.
	for key := range n.names.Range {
		name := key.(string)
		stem := name
		if ending := filepath.Ext(name); oneOf(ending, templateEndings) {
			stem = strings.TrimSuffix(name, ending)
		}
		if !bytes.Contains(data, []byte(stem)) {
			continue
		}
		line := slices.IndexFunc(strings.Split(string(data), "\n"), func(line string) bool {
			words := strings.FieldsFunc(passedOrSaid().ReplaceAllString(line, ""), func(c rune) bool { return separatesNames(c) && !strings.ContainsRune(stem+".-", c) })
			return slices.Contains(words, name) || slices.Contains(words, stem)
		})
		if language, _ := classify(file, data); line >= 0 && language != documentation {
			n.places.Store(place{name, file, line + 1}, nil)
		}
	}
}
