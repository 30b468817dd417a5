package scan

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// An ignoreRule is one line of a .gitignore file.
type ignoreRule struct {
	dir             string // Absolute, with a last slash.
	parts           []string
	negated, ofDirs bool
}

// ignoreRules are in the order in which later ones beat earlier ones.
type ignoreRules []ignoreRule

// with returns the rules followed by those of a file, which are about what is below dir.
func (rules ignoreRules) with(file, dir string) ignoreRules {
	text, _ := os.ReadFile(file)
	rules = rules[:len(rules):len(rules)]
	for line := range strings.Lines(strings.TrimPrefix(string(text), byteOrderMark)) {
		if line = strings.TrimRight(line, " \r\n"); line == "" || line[0] == '#' {
			continue
		}
		r := ignoreRule{dir: strings.TrimSuffix(dir, "/") + "/"}
		line, r.negated = strings.CutPrefix(line, "!")
		if line, r.ofDirs = strings.CutSuffix(line, "/"); !strings.Contains(line, "/") {
			line = "**/" + line
		}
		r.parts = strings.Split(strings.ReplaceAll(strings.TrimPrefix(line, "/"), "[!", "[^"), "/")
		rules = append(rules, r)
	}
	return rules
}

// rulesAbove returns the rules that the repository around dir has for it, apart from its own .gitignore.
func rulesAbove(dir string) ignoreRules {
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		return ignoreRules{}.with(filepath.Join(dir, ".git", "info", "exclude"), dir)
	}
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	rules := rulesAbove(parent)
	if rules == nil { // It is in no repository.
		return nil
	}
	return rules.with(filepath.Join(parent, ".gitignore"), parent)
}

func (rules ignoreRules) ignores(dir, name string, isDir bool) (ignored bool) {
	for _, r := range rules {
		if r.negated != ignored || r.ofDirs && !isDir {
			continue
		}
		if len(r.parts) == 2 && r.parts[0] == "**" { // By far the commonest kind.
			if ok, _ := path.Match(r.parts[1], name); ok {
				ignored = !r.negated
			}
		} else if matches(r.parts, strings.Split(strings.TrimPrefix(dir+"/"+name, r.dir), "/")) {
			ignored = !r.negated
		}
	}
	return ignored
}

func matches(pattern, parts []string) bool {
	switch {
	case len(pattern) == 0 || len(parts) == 0:
		return len(pattern) == len(parts)
	case pattern[0] == "**":
		return len(pattern) == 1 || matches(pattern[1:], parts) || matches(pattern, parts[1:])
	}
	ok, _ := path.Match(pattern[0], parts[0])
	return ok && matches(pattern[1:], parts[1:])
}
