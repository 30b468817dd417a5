package facts

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
)

// unitDirs are where systemd looks for the kubelet's unit. A file in a later one hides an earlier one of its name.
var unitDirs = []string{"/lib/systemd/system", "/usr/lib/systemd/system", "/run/systemd/system", "/etc/systemd/system"}

// KubeletFlagFiles returns the files that may give the kubelet flags. A later one beats an earlier one.
func (f *Facts) KubeletFlagFiles() []string {
	return once(f, "kubelet flag files", func() []string {
		units := f.kubeletUnitFiles()
		files := slices.Concat([]string{KubeletEnv}, units, []string{"/etc/default/kubelet", "/etc/sysconfig/kubelet"})
		for _, unit := range units {
			for line := range strings.Lines(string(f.Content(unit).OrZero())) {
				file, isNamed := strings.CutPrefix(strings.TrimSpace(line), "EnvironmentFile=")
				file = strings.TrimPrefix(file, "-")
				if isNamed && path.IsAbs(file) && !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
		return files
	})
}

// kubeletUnitFiles returns the unit and its drop-ins. A directory that cannot be read stands for its files.
func (f *Facts) kubeletUnitFiles() (files []string) {
	dropIns := map[string]string{}
	for _, dir := range unitDirs {
		if f.Exists(dir + "/kubelet.service") {
			files = []string{dir + "/kubelet.service"}
		}
		dir += "/kubelet.service.d"
		if f.Names(dir).Unreadable() {
			dropIns[dir] = dir
		}
		for _, name := range f.Names(dir).OrZero() {
			if path.Ext(name) == ".conf" {
				dropIns[name] = dir + "/" + name
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}

// IsUnitFile reports whether one of KubeletFlagFiles is systemd's own, which it reads only at a reload.
func IsUnitFile(file string) bool { return strings.Contains(file, "/systemd/system/") }

// A KubeletFlag is one flag in one of KubeletFlagFiles.
type KubeletFlag struct {
	Name, Value string
	Line        int
	Start, End  int // Its bytes in the file.
}

// KubeletFlags returns the flags in one of KubeletFlagFiles, in order.
func (f *Facts) KubeletFlags(file string) Fact[[]KubeletFlag] {
	return once(f, "kubelet flags "+file, func() Fact[[]KubeletFlag] {
		return fact.Derive(f.Content(file), func(text []byte) ([]KubeletFlag, error) { return ParseKubeletFlags(string(text)), nil })
	})
}

// A word is a run of text with no space in it, without the quotes of the assignment around it.
type word struct {
	text        string
	line, start int
}

func (w word) end() int { return w.start + len(w.text) }

// flagHolders begin the assignments in which the kubelet's flags may stand.
var flagHolders = []string{"KUBELET_", "export KUBELET_", "Environment=", "ExecStart="}

// ParseKubeletFlags reads an environment file or a unit. An assignment goes on after a backslash, or within quotes.
func ParseKubeletFlags(text string) (flags []KubeletFlag) {
	var words []word
	var assignment string
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		start := offset
		trimmed := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		offset += len(line)
		number++
		if strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		assignment += trimmed
		words = append(words, wordsOf(line, number, start)...)
		goesOn := strings.HasSuffix(trimmed, `\`) || strings.Count(assignment, `"`)%2 == 1 || strings.Count(assignment, "'")%2 == 1
		holdsFlags := slices.ContainsFunc(flagHolders, func(holder string) bool { return strings.HasPrefix(assignment, holder) })
		if holdsFlags && goesOn {
			continue
		}
		if holdsFlags {
			flags = append(flags, flagsOf(words)...)
		}
		words = nil
		assignment = ""
	}
	return append(flags, flagsOf(words)...)
}

func wordsOf(line string, number, offset int) (words []word) {
	for _, span := range regexp.MustCompile(`\S+`).FindAllStringIndex(line, -1) {
		text := strings.TrimSuffix(line[span[0]:span[1]], `\`)
		start := span[0]
		if lead, _, found := strings.Cut(text, "--"); found && strings.TrimRight(lead, `="'`) != lead {
			text = text[len(lead):]
			start += len(lead)
		}
		for _, quote := range []string{`"`, "'"} {
			if strings.Count(text, quote)%2 == 1 {
				text = strings.TrimSuffix(text, quote)
			}
		}
		if text != "" {
			words = append(words, word{text, number, offset + start})
		}
	}
	return words
}

func flagsOf(words []word) (flags []KubeletFlag) {
	unquote := strings.NewReplacer(`\"`, "", `"`, "", "'", "")
	for i, w := range words {
		text, isFlag := strings.CutPrefix(w.text, "--")
		if !isFlag {
			continue
		}
		name, value, inline := strings.Cut(text, "=")
		end := w.end()
		switch {
		case inline:
		case i+1 < len(words) && !strings.ContainsAny(words[i+1].text[:1], "-$"):
			value = words[i+1].text
			end = words[i+1].end()
		default:
			value = "true"
		}
		flags = append(flags, KubeletFlag{name, unquote.Replace(value), w.line, w.start, end})
	}
	return flags
}
