package scan

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// outputs are the files that a file writes. They show whether a config in it is the whole of one.
type outputs struct {
	pieces  map[string][]text // What is written, by the base name of its target.
	touches map[string]int    // How many commands write or edit each.
	unnamed bool              // Something is appended to a file whose name is a variable.
	wholes  map[int]whole     // By their first line.
	names   map[string]int    // See uses.
}

// A whole is a here-document or a string that becomes one file.
type whole struct {
	last   int // Its last line.
	target string
}

func (f *file) keyOf(target text) string {
	return path.Base(strings.NewReplacer("{", "", "}", "").Replace(f.unmasked(target)))
}

// noteOutput notes what a command writes, and where.
func (f *file) noteOutput(c simpleCommand, words []text) {
	o := &f.outputs
	if o.touches == nil {
		o.pieces, o.touches = map[string][]text{}, map[string]int{}
	}
	if slices.ContainsFunc(words[:min(len(words), 2)], func(word text) bool { return oneOf(path.Base(word.s), "sed yq perl ed") }) {
		o.touches[f.keyOf(words[len(words)-1])]++
	}
	to, isTee := outputOfTee(words)
	if !isTee || c.heredocs == nil {
		to = c.out
	}
	if to.target.s == "" || strings.HasPrefix(to.target.s, "/dev/") || len(words) == 0 {
		return
	}

	key := f.keyOf(to.target)
	o.touches[key]++
	o.unnamed = o.unnamed || to.appends && strings.Contains(path.Base(to.target.s), string(hole))
	switch name := path.Base(words[0].s); {
	case c.heredocs != nil && (isTee || name == "cat"):
		o.pieces[key] = append(o.pieces[key], c.heredocs...)
		if !to.appends && (isTee || len(words) == 1) {
			f.noteWhole(c.heredocs[0], key)
		}
	case name == "echo" || name == "printf":
		o.pieces[key] = append(o.pieces[key], echoed(words))
	}
}

// noteWhole notes a text that becomes a file. The target is empty if this file does not name it.
func (f *file) noteWhole(body text, target string) {
	first, last := 0, 0
	for line := range body.lines {
		if isContent(line.s) {
			last = f.lineOf(line.at[len(line.at)-1])
			if first == 0 {
				first = f.lineOf(line.at[0])
			}
		}
	}
	if f.outputs.wholes == nil {
		f.outputs.wholes = map[int]whole{}
	}
	f.outputs.wholes[first] = whole{last, target}
}

// whyNotWhole returns why some lines may be only a part of a config, or "".
func (f *file) whyNotWhole(first, last int) string {
	w, isWhole := f.outputs.wholes[first]
	switch {
	case !isWhole || w.last != last:
		return "it may be only a part of a config"
	case w.target != "" && (f.outputs.touches[w.target] > 1 || f.outputs.unnamed):
		return "another command may add to the file that it becomes, or edit it"
	}
	return ""
}

// joinedConfigs judges each config that a script writes in pieces.
func (f *file) joinedConfigs() {
	for _, target := range slices.Sorted(maps.Keys(f.outputs.pieces)) {
		pieces := f.outputs.pieces[target]
		var b builder
		for _, piece := range pieces {
			b.add(piece)
		}
		if joined := b.text(); hasConfig(joined.s) && len(pieces) > 1 {
			f.configs(newPage(joined, false))
		}
	}
}

// uses returns how often the file has a name.
func (f *file) uses(name string) int {
	if f.outputs.names == nil {
		f.outputs.names = map[string]int{}
		for word := range strings.FieldsFuncSeq(string(f.data), partsNames) {
			f.outputs.names[word]++
		}
	}
	return f.outputs.names[name]
}
