package main

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const formulaDir = "salt/kubeadm_shim"

// A formula is the Salt formula of one tree. It is read as text, since rendering it takes Salt.
type formula struct {
	states    []string // The files that users apply by name.
	templates string   // All files together, without comments.
	defaults  string   // map.jinja.
	pillar    map[string]any
}

func compareFormulas(released, today string) (report, error) {
	before, err := readFormula(os.DirFS(released))
	if err != nil {
		return report{}, err
	}
	after, err := readFormula(os.DirFS(today))
	if err != nil {
		return report{}, err
	}
	return before.compareWith(after), nil
}

var templateComment = regexp.MustCompile(`(?s:\{#.*?#\})|(?m:^\s*#.*)`)

func readFormula(tree fs.FS) (f formula, err error) {
	example, err := fs.ReadFile(tree, "salt/pillar.example")
	if err != nil {
		return f, err
	}
	if err := yaml.Unmarshal(example, &f.pillar); err != nil {
		return f, err
	}
	err = fs.WalkDir(tree, formulaDir, func(name string, _ fs.DirEntry, err error) error {
		isState := path.Ext(name) == ".sls"
		isTemplate := isState || path.Ext(name) == ".jinja" || path.Ext(name) == ".py"
		if err != nil || !isTemplate {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		f.templates += templateComment.ReplaceAllString(string(text), "") + "\n"
		if path.Base(name) == "map.jinja" {
			f.defaults = string(text)
		}
		isInnerStep := path.Base(path.Dir(name)) == "node"
		if isState && !isInnerStep {
			f.states = append(f.states, name)
		}
		return err
	})
	return f, err
}

func (f formula) compareWith(today formula) (r report) {
	for _, name := range f.states {
		r.hold(slices.Contains(today.states, name), "%s is gone", name)
	}
	for _, key := range pillarKeys(nil, f.pillar) {
		if !f.reads(key) {
			continue // It is passed on whole with its parent, as the keys of settings are.
		}
		name := strings.Join(key, ":")
		r.hold(today.reads(key), "no template reads the pillar key %s", name)
		if old := f.defaultOf(key); old != "" {
			r.hold(today.defaultOf(key) == old, "the default of the pillar key %s is no longer %s", name, old)
		}
	}
	return r
}

func pillarKeys(parent []string, pillar map[string]any) (keys [][]string) {
	for _, name := range slices.Sorted(maps.Keys(pillar)) {
		key := append(slices.Clone(parent), name)
		children, _ := pillar[name].(map[string]any)
		keys = append(keys, key)
		keys = append(keys, pillarKeys(key, children)...)
	}
	return keys
}

// reads looks for parent.key, parent["key"], parent.get("key") or a call with (parent, "key"). The top key is
// in the variable shim, and a key of states is read by hook("key").
func (f formula) reads(key []string) bool {
	name := regexp.QuoteMeta(key[len(key)-1])
	quoted := `["']` + name + `["']`
	pattern := `pillar\.get.*` + quoted
	if len(key) > 1 {
		parent := regexp.QuoteMeta(strings.TrimPrefix(key[len(key)-2], "kubeadm_"))
		pattern = `\b` + parent + `(\.` + name + `\b|(\[|\.get\(|, )` + quoted + `)`
		if parent == "states" {
			pattern += `|hook\(` + quoted
		}
	}
	return regexp.MustCompile(pattern).MatchString(f.templates)
}

// defaultOf returns the text that map.jinja gives a key, in its quotes, or "" if it gives none.
func (f formula) defaultOf(key []string) string {
	pattern := `"` + regexp.QuoteMeta(key[len(key)-1]) + `": *("[^"]+")`
	match := regexp.MustCompile(pattern).FindStringSubmatch(f.defaults)
	if match == nil {
		return ""
	}
	return match[1]
}
