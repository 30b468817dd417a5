package scan

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

type language int

const (
	unknownLanguage language = iota
	documentation
	shellScript
	looseShell // Lines that may be commands, among others that are not.
	yamlData
	otherCode // Commands stand in its strings and here-documents.
)

func oneOf(word, words string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+words+" ", " "+word+" ")
}

// classify tells a file's language by its name and first line, and whether it is a template.
func classify(name string, data []byte) (_ language, template bool) {
	base := strings.ToLower(filepath.Base(name))
	for oneOf(filepath.Ext(base), ".j2 .jinja .jinja2 .tpl .tmpl .tftpl .template .erb .epp .in .example .sample .dist .bak .orig") {
		base, template = strings.TrimSuffix(base, filepath.Ext(base)), true
	}
	ext := filepath.Ext(base)
	stem := strings.TrimSuffix(base, ext)
	first, _, _ := bytes.Cut(bytes.TrimPrefix(data, []byte(byteOrderMark)), []byte("\n"))
	switch {
	case bytes.HasPrefix(first, []byte("#cloud-config")), bytes.HasPrefix(first, []byte("## template: jinja")) && bytes.Contains(data, []byte("#cloud-config")):
		return yamlData, true
	case oneOf(ext, ".yaml .yml .sls"):
		return yamlData, true
	case oneOf(ext, ".sh .bash .zsh .ksh .bats"):
		return shellScript, template
	case stem == "vagrantfile", stem == "jenkinsfile", oneOf(ext, ".rb .tf .hcl .pp .py .groovy .json .nix"):
		return otherCode, true
	case bytes.HasPrefix(first, []byte("#!")) && bytes.Contains(first, []byte("sh")):
		return shellScript, template
	case bytes.HasPrefix(first, []byte("#!")):
		return otherCode, template
	case oneOf(ext, ".md .markdown .mdx .rst .adoc .txt .html .htm .org .log .out .patch .diff .svg"), oneOf(stem, "readme license changelog notes notice todo"):
		return documentation, false
	case oneOf(stem, "dockerfile containerfile makefile crontab"), oneOf(ext, ".dockerfile .mk .cron"):
		return shellScript, template
	case ext == "" || template || oneOf(ext, ".service .conf .cfg .config .env .ks"):
		return looseShell, true
	}
	return unknownLanguage, false
}

func (f *file) extract() {
	language, template := classify(f.name, f.data)
	f.maskTemplates(template)
	start, _ := f.lineSpan(1)
	all := f.textOf(start, len(f.data))
	switch language {
	case documentation:
		f.gapIfCalled(all, "documentation is not checked")
		return
	case unknownLanguage:
		f.gapIfCalled(all, "calls in this kind of file are not checked")
	case shellScript:
		f.shell(all, anywhere, 0)
	case looseShell:
		f.shell(all, atStart, 0)
	case yamlData:
		f.yaml(all, 0)
	case otherCode:
		f.code(all)
	}
	for _, tag := range f.tags { // As in salt['cmd.run']('kubeadm ...').
		if strings.Contains(tag.s, "kubeadm") && language != unknownLanguage {
			f.code(tag.slice(2, len(tag.s)))
			f.saltInTemplate(tag)
		}
	}
	f.configs()
}

// gapIfCalled lists the first thing that looks like a call or a config, in a file that is not read.
func (f *file) gapIfCalled(t text, reason string) {
	for from := 0; ; from++ {
		if from = indexOrEnd(t.s, from, "kubeadm"); from == len(t.s) {
			return
		}
		rest := strings.TrimLeft(t.s[from+len("kubeadm"):], ` "',`)
		next := rest[:len(rest)-len(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz"))]
		if next != "" && cmdline.Lookup(next) != nil || strings.HasPrefix(rest, ".k8s.io/") {
			f.gap(t.at[from], reason)
			return
		}
	}
}

// code looks into the strings, lists of strings and here-documents of a language such as Ruby or HCL.
func (f *file) code(t text) {
	var list []text // The strings of the current run of "a", "b", ...
	endList := func() {
		if len(list) > 1 {
			f.command(&shellState{}, simpleCommand{words: list}, atStart, 1)
		}
		list = nil
	}
	for i := 0; i < len(t.s); i++ {
		rest := t.from(i)
		switch c := t.s[i]; {
		case c == '#', strings.HasPrefix(rest.s, "//"):
			i = indexOrEnd(t.s, i, "\n")
		case strings.HasPrefix(rest.s, "/*"):
			i = indexOrEnd(t.s, i, "*/")
		case strings.HasPrefix(rest.s, "\n=begin"):
			i = indexOrEnd(t.s, i, "\n=end")
		case strings.HasPrefix(rest.s, "<<") && heredocName(rest.s[2:]) != "":
			body, end := heredocBody(t, indexOrEnd(t.s, i, "\n"), heredocName(rest.s[2:]))
			if !isProseContext(t.s[:i]) {
				f.script(body, anywhere, 1)
			}
			i = end
		case strings.HasPrefix(rest.s, `"""`), strings.HasPrefix(rest.s, "'''"):
			end := indexOrEnd(t.s, i+3, rest.s[:3])
			if before := t.s[strings.LastIndexByte(t.s[:i], '\n')+1 : i]; strings.TrimSpace(before) != "" && !isProseContext(t.s[:i]) { // Not a docstring.
				f.script(t.slice(i+3, end), atStart, 1)
			}
			i = end + 2
		case c == '"' || c == '\'' || c == '`':
			content, length := unquote(rest)
			if length > 0 && !isProseContext(t.s[:i]) {
				f.script(content, atStart, 1)
				list = append(list, content)
			}
			i += max(length-1, 0)
		case c != ',' && c != ' ' && c != '\t' && c != '\n':
			endList()
		}
	}
	endList()
}

// isProseContext reports whether the code before a string, on its line, prints or describes.
func isProseContext(before string) bool {
	before = before[max(0, len(before)-80):]
	line := strings.ToLower(before[strings.LastIndexByte(before, '\n')+1:])
	names := strings.FieldsFunc(line, func(r rune) bool { return r < 'a' || r > 'z' })
	return len(names) > 0 && slices.ContainsFunc(names[max(0, len(names)-1):], isProseName)
}

// isProseName reports whether a command, a function, a key or a variable is for text that people read.
func isProseName(name string) bool {
	const prose = "echo printf print println puts say log logger msg message info warn warning error err die fail fatal abort debug notice raise " +
		"usage help description desc summary title comment label note notes prompt doc documentation banner step success reason hint"
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' }), func(part string) bool { return oneOf(part, prose) })
}

// script reads a text that may be a shell script, or a cloud-init file.
func (f *file) script(t text, where position, depth int) {
	switch {
	case !mentionsKubeadm(t.s) && !t.hasHole() || depth > maxNesting:
	case strings.HasPrefix(strings.TrimSpace(t.s), "#cloud-config"):
		f.yaml(t, depth+1)
	default:
		f.shell(t, where, depth)
	}
}

func mentionsKubeadm(s string) bool {
	return strings.Contains(s, "ubeadm") || strings.Contains(s, "KUBEADM")
}
