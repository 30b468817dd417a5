package scan

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// outputs are the files that a file writes. They show whether a config in it is the whole of one.
type outputs struct {
	drafts  []*draft
	latest  map[string]*draft // By the base name of the target.
	touches map[string]int    // How many commands write or edit each.
	unnamed bool              // Something is appended to a file whose name is a variable.
	wholes  map[int]whole     // By their first line.
	names   map[string]int    // See uses.
}

// A draft is what is written to a file, from a redirection that empties it up to the next such.
type draft struct {
	opened int // Where that redirection stands. A block of commands may share it.
	pieces []text
}

// draftFor returns the draft to which a redirection adds.
func (o *outputs) draftFor(key string, to output) *draft {
	d := o.latest[key]
	if d == nil || (!to.appends && d.opened != to.target.at[0]) {
		d = &draft{opened: to.target.at[0]}
		o.latest[key] = d
		o.drafts = append(o.drafts, d)
	}
	return d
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
		o.latest = map[string]*draft{}
		o.touches = map[string]int{}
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
	o.unnamed = o.unnamed || (to.appends && strings.Contains(path.Base(to.target.s), string(hole)))
	switch d, name := o.draftFor(key, to), path.Base(words[0].s); {
	case c.heredocs != nil && (isTee || name == "cat"):
		d.pieces = append(d.pieces, c.heredocs...)
		if !to.appends && (isTee || len(words) == 1) {
			f.noteWhole(c.heredocs[0], key)
		}
	case name == "echo" || name == "printf":
		d.pieces = append(d.pieces, echoed(words))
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

// whyNotWhole returns why some lines may be only a part of a config, or "", and the name of the file that they are.
func (f *file) whyNotWhole(first, last int) (why, name string) {
	w, isWhole := f.outputs.wholes[first]
	switch {
	case !isWhole || w.last != last:
		return "it may be only a part of a config", ""
	case w.target != "" && (f.outputs.touches[w.target] > 1 || f.outputs.unnamed):
		return "another command may add to the file that it becomes, or edit it", ""
	}
	return "", cmp.Or(w.target, path.Base(f.name))
}

// joinedConfigs checks each config that a script writes in pieces.
func (f *file) joinedConfigs() {
	for _, d := range f.outputs.drafts {
		var b builder
		for _, piece := range d.pieces {
			b.add(piece)
		}
		if joined := b.text(); hasConfig(joined.s) && len(d.pieces) > 1 {
			f.configs(newPage(joined, false))
		}
	}
}

// uses returns how often the file has a name.
func (f *file) uses(name string) int {
	if f.outputs.names == nil {
		f.outputs.names = map[string]int{}
		for word := range strings.FieldsFuncSeq(string(f.data), separatesNames) {
			f.outputs.names[word]++
		}
	}
	return f.outputs.names[name]
}
