package scan

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
)

type language int

const (
	unknownLanguage language = iota
	documentation
	shellScript
	commandLines // Each line is a script of its own, as in a Dockerfile.
	looseShell   // It may be a script, or anything else.
	looseLines   // Lines that may be commands, among others that are not.
	unifiedDiff  // What it leaves in the patched file is read as looseLines.
	yamlData
	goCode
	otherCode // Commands stand in its strings and here-documents.
)

// oneOf reports whether a word is in a space-separated list.
func oneOf(word, words string) bool {
	if word == "" || strings.Contains(word, " ") {
		return false
	}
	for from := 0; ; from++ {
		from = indexOrEnd(words, from, word)
		if from == len(words) {
			return false
		}
		end := from + len(word)
		if (from == 0 || words[from-1] == ' ') && (end == len(words) || words[end] == ' ') {
			return true
		}
	}
}

const (
	templateEndings = ".j2 .jinja .jinja2 .tpl .tmpl .tftpl .template .erb .epp .in .example .sample .dist .bak .orig"
	codeEndings     = ".rb .tf .tfvars .hcl .pp .py .groovy .json .jsonnet .libsonnet .nix .js .mjs .ts .java .kt .rs .cs .php .pl .toml .cue .bicep"
	proseEndings    = ".md .markdown .mdx .rst .adoc .txt .html .htm .org .log .out .svg"
)

// classify tells a file's language by its name and first line, and whether it may be a template.
func classify(name string, data []byte) (_ language, isTemplate bool) {
	base := strings.ToLower(filepath.Base(name))
	for oneOf(filepath.Ext(base), templateEndings) {
		base = strings.TrimSuffix(base, filepath.Ext(base))
		isTemplate = true
	}
	ext := filepath.Ext(base)
	stem := strings.TrimSuffix(base, ext)
	first, _, _ := bytes.Cut(bytes.TrimPrefix(data[:min(len(data), 200)], []byte(byteOrderMark)), []byte("\n"))
	isCloudConfig := bytes.HasPrefix(first, []byte("#cloud-config")) ||
		(bytes.HasPrefix(first, []byte("## template: jinja")) && bytes.Contains(data, []byte("#cloud-config")))
	switch {
	case isCloudConfig, oneOf(ext, ".yaml .yml .sls .bu"):
		return yamlData, true
	case oneOf(ext, ".sh .bash .zsh .ksh .bats"):
		return shellScript, isTemplate
	case ext == ".go" && !isTemplate:
		return goCode, false
	case oneOf(stem, "vagrantfile jenkinsfile"), oneOf(ext, codeEndings):
		return otherCode, true
	case bytes.HasPrefix(first, []byte("#!")) && bytes.Contains(first, []byte("sh")):
		return shellScript, isTemplate
	case bytes.HasPrefix(first, []byte("#!")):
		return otherCode, isTemplate
	case oneOf(ext, ".patch .diff"):
		return unifiedDiff, true
	case oneOf(ext, proseEndings), oneOf(stem, "readme license changelog notes notice todo"):
		return documentation, false
	case oneOf(stem, "dockerfile containerfile makefile crontab"), oneOf(ext, ".dockerfile .mk .cron"):
		return commandLines, isTemplate
	case oneOf(ext, ".service .conf .cfg .config .env .ks .ps1"):
		return looseLines, true
	case startsLikeYAML(data):
		return yamlData, true
	case ext == "" || isTemplate:
		return looseShell, true
	}
	return unknownLanguage, false
}

// startsLikeYAML finds a playbook or a manifest whose name does not say what it is.
func startsLikeYAML(data []byte) bool {
	for line := range strings.Lines(string(data[:min(len(data), 2000)])) {
		if line = strings.TrimPrefix(line, byteOrderMark); !isBlankOrComment(text{s: line}) {
			return slices.ContainsFunc([]string{"---\n", "---\r", "- name:", "- hosts:", "apiVersion:"}, func(start string) bool { return strings.HasPrefix(line, start) })
		}
	}
	return false
}

func partsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name[:min(len(name), 200)]), func(r rune) bool { return r < 'a' || r > 'z' })
}

// isProseName reports whether a command, a function, a key or a variable is for text that people read.
func isProseName(name string) bool {
	const prose = "echo printf print println puts say log logger msg message info warn warning error err die fail fatal abort debug notice raise " +
		"usage help description desc summary title comment label note notes prompt doc documentation banner step success reason hint"
	const running = "run retry try exec execute eval do call on or with unless until wait cmd command ssh sudo remote"
	parts := partsOf(name)
	has := func(words string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return oneOf(part, words) })
	}
	return has(prose) && !has(running)
}
