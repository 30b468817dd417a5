package scan

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A place names a config file, and so may depend on its shape. The fix of a config waits for the search for such places.
type place struct {
	name, file string
	line       int
}

// firstPlaceOf returns the first of the places that has a name and is outside a file, or "".
func firstPlaceOf(places []place, name, file string) string {
	own, _ := realPath(file) // It has been read.
	i := slices.IndexFunc(places, func(p place) bool { return p.name == name && p.file != own })
	if i < 0 {
		return ""
	}
	here, _ := realPath(".")
	short, _ := filepath.Rel(here, places[i].file) // Both are absolute.
	return fmt.Sprint(short, ":", places[i].line)
}

// placesOf goes through the work tree of each path. Outside one, it takes a directory whole, and for a file those beside it.
func (w *walker) placesOf(names []string) (all []place) {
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
	for _, r := range around.each(around.roots, func(r *reader, file string) { r.findPlaces(names, file) }) {
		all = append(all, r.places...)
	}
	slices.SortFunc(all, func(a, b place) int { return cmp.Compare(a.file, b.file) })
	return all
}

var passedOrSaid = pattern(`--config[= ]+\S+|^\s*#.*`)

func (r *reader) findPlaces(names []string, file string) {
	data, _ := r.read(file) // If it was to be checked, it is listed.
	for _, name := range names {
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
			r.places = append(r.places, place{name, file, line + 1})
		}
	}
}
