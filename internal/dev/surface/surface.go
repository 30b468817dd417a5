// Package surface reads and writes the recorded commands and flags of real kubeadm releases.
package surface

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A Surface holds a release's commands by path, such as "init phase certs". The root is "".
type Surface map[string]*Command

// A Command is one command of a release. The root's flags apply everywhere and are not repeated.
type Command struct {
	Deprecated bool
	Aliases    []string
	Flags      map[string]Flag
}

// A Flag is one flag of a command.
type Flag struct {
	Short      string
	Bool       bool
	Deprecated bool
}

const fileName = "surface.txt"

// Releases lists the releases that have a recorded surface, oldest first.
func Releases() []string {
	files, _ := filepath.Glob(repo.Path("fixtures", "*", fileName))
	releases := make([]string, len(files))
	for i, file := range files {
		releases[i] = filepath.Base(filepath.Dir(file))
	}
	return releases // Every minor has two digits, so the order of names is that of releases.
}

// Recorded returns the recorded surface of a release.
func Recorded(release string) (Surface, error) {
	return Read(repo.Path("fixtures", release, fileName))
}

// Read parses a file with one line for each command:
//
//	kubeadm certs|certificates!: --dry-run --output/o=! ...
//
// "|" adds an alias and "/" a letter, "=" marks a flag that takes a value, and "!" what is deprecated.
func Read(path string) (Surface, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := Surface{}
	for line := range strings.Lines(string(text)) {
		line, ok := strings.CutPrefix(line, "kubeadm")
		if !ok {
			continue
		}
		head, flags, _ := strings.Cut(line, ":")
		command := &Command{Flags: map[string]Flag{}}
		head, command.Deprecated = strings.CutSuffix(strings.TrimSpace(head), "!")
		names := strings.Split(head, "|")
		s[names[0]] = command
		command.Aliases = names[1:]
		for word := range strings.FieldsSeq(flags) {
			word, deprecated := strings.CutSuffix(strings.TrimPrefix(word, "--"), "!")
			word, valued := strings.CutSuffix(word, "=")
			name, short, _ := strings.Cut(word, "/")
			command.Flags[name] = Flag{Short: short, Bool: !valued, Deprecated: deprecated}
		}
	}
	return s, nil
}

// Record saves s as the surface of a release.
func (s Surface) Record(release string) error {
	var b strings.Builder
	fmt.Fprintf(&b, "# Recorded from kubeadm %s by `make harvest`. | alias, / letter, = takes a value, ! deprecated.\n", release)
	mark := func(sign string, set bool) {
		if set {
			b.WriteString(sign)
		}
	}
	for _, path := range s.Paths() {
		command := s[path]
		b.WriteString(strings.Join(append([]string{strings.TrimSpace("kubeadm " + path)}, command.Aliases...), "|"))
		mark("!", command.Deprecated)
		b.WriteString(":")
		for _, name := range command.FlagNames() {
			flag := command.Flags[name]
			b.WriteString(" --" + name)
			mark("/"+flag.Short, flag.Short != "")
			mark("=", !flag.Bool)
			mark("!", flag.Deprecated)
		}
		b.WriteString("\n")
	}
	if err := os.MkdirAll(repo.Path("fixtures", release), 0o755); err != nil {
		return err
	}
	return os.WriteFile(repo.Path("fixtures", release, fileName), []byte(b.String()), 0o644)
}

// Paths returns the paths of the commands in order, so that parents come first.
func (s Surface) Paths() []string { return slices.Sorted(maps.Keys(s)) }

// FlagNames returns the names of the command's flags in order.
func (c *Command) FlagNames() []string { return slices.Sorted(maps.Keys(c.Flags)) }

// Known returns every command and flag of any recorded release, and those known from documentation.
func Known() (Surface, error) {
	all, err := Read(repo.Path("internal", "cmdline", "documented.txt"))
	if err != nil {
		return nil, err
	}
	for _, release := range Releases() {
		s, err := Recorded(release)
		if err != nil {
			return nil, err
		}
		all.add(s)
	}
	return all, nil
}

func (s Surface) add(other Surface) {
	for path, command := range other {
		if s[path] == nil {
			s[path] = &Command{Flags: map[string]Flag{}}
		}
		merged := s[path]
		merged.Aliases = slices.Compact(slices.Sorted(slices.Values(append(merged.Aliases, command.Aliases...))))
		for name, flag := range command.Flags {
			if merged.Flags[name].Short == "" {
				merged.Flags[name] = flag
			}
		}
	}
}
