package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A position says where in a command kubeadm may stand.
type position bool

const (
	anywhere position = true  // The text is surely shell, so any other first word may be a wrapper.
	atStart  position = false // It may be prose, so only a well-known wrapper can come first.
)

const (
	keywords = "if then else elif while until do ! { time"
	wrappers = "sudo doas su runuser env exec command eval nohup nice ionice timeout flock setsid stdbuf watch xargs chroot nsenter systemd-run " +
		"sh bash dash ash zsh ssh sshpass pssh pdsh clush vagrant multipass lxc docker podman kubectl minikube gcloud ansible salt salt-call salt-ssh retry " +
		"RUN CMD ENTRYPOINT ONBUILD"
	// inert commands take names and patterns, and run none of their arguments.
	inert = "apt apt-get apt-mark yum dnf zypper apk rpm dpkg snap grep egrep sed awk git which type man read cp mv rm ln chmod chown install curl wget tar : test [ [["
)

// shellState holds the variables of a script, as far as they are plain text.
type shellState struct{ variables map[string][]text }

func (f *file) shell(t text, where position, depth int) { f.commands(&shellState{}, t, where, depth) }

func (f *file) commands(state *shellState, t text, where position, depth int) {
	if depth > maxNesting {
		return
	}
	l := lex(t)
	for i := 0; i < len(l.commands); i++ {
		calls, findings := f.report.Calls, len(f.report.Findings)
		f.command(state, l.commands[i], where, depth)
		// In `kubeadm NEW || kubeadm OLD`, the old spelling is there for older releases.
		if l.commands[i].orElse && f.report.Calls > calls && len(f.report.Findings) == findings && i+1 < len(l.commands) && isOlderSpelling(l.commands[i], l.commands[i+1]) {
			i++
		}
	}
	for _, inner := range l.nested {
		f.commands(state, inner, where, depth+1)
	}
}

// isOlderSpelling reports whether two commands start alike, apart from "alpha" and "experimental-".
func isOlderSpelling(a, b simpleCommand) bool {
	plain := func(c simpleCommand) (words []string) {
		for _, word := range c.words {
			if word.s != "alpha" && len(words) < 3 {
				words = append(words, strings.Replace(word.s, "experimental-", "", 1))
			}
		}
		return words
	}
	return slices.Equal(plain(a), plain(b))
}

func (f *file) command(state *shellState, c simpleCommand, where position, depth int) {
	words := f.withoutPrefixes(state, c.words, depth)
	if len(words) == 0 {
		return
	}
	if strings.HasPrefix(words[0].s, "[") || len(words) > 1 && oneOf(words[0].s, "RUN CMD ENTRYPOINT") && strings.HasPrefix(words[1].s, "[") {
		for i := range words { // A JSON array, as in a Dockerfile.
			if len(words[i].s) > 2 {
				words[i] = words[i].trim("[],")
			}
		}
	}
	first := path.Base(words[0].s)
	if first == "cat" || first == "tee" || isProseName(first) {
		f.printed(c, words, first, depth)
		return
	}
	if oneOf(first, inert) {
		return
	}
	wrapped := oneOf(first, wrappers)
	for i, word := range words {
		switch {
		case i > 0 && where == atStart && !wrapped, i > 0 && oneOf(word.s, inert+" echo printf"):
			return
		case f.isKubeadm(state, word) && f.call(state.expand(f, words[i+1:]), i == 0):
			return
		case strings.HasPrefix(word.s, "kubeadm.") && strings.HasPrefix(path.Base(words[max(0, slices.IndexFunc(words, isSalt))].s), "salt"):
			f.saltCommandLine(words[i:])
			return
		case strings.ContainsAny(word.s, " \n") && (i > 0 || len(words) == 1):
			f.commands(state, word, position(wrapped && bool(where)), depth+1)
		}
	}
	for _, body := range c.heredocs {
		f.script(body, atStart, depth+1)
	}
}

func isSalt(word text) bool { return oneOf(path.Base(word.s), "salt salt-call salt-ssh") }

// printed looks at text that is written out, which is a script only if it goes somewhere to be run.
func (f *file) printed(c simpleCommand, words []text, first string, depth int) {
	target := c.target
	if first == "tee" && len(words) > 1 {
		target = words[len(words)-1].s
	}
	if language, _ := classify(target, nil); target == "" && !c.piped || language == documentation || strings.HasPrefix(target, "/dev/") || strings.HasSuffix(target, "motd") {
		return
	}
	for _, body := range c.heredocs {
		f.script(body, position(strings.HasPrefix(strings.TrimSpace(body.s), "#!") || strings.Contains(target, "cron")), depth+1)
	}
	if first == "echo" || first == "printf" {
		for _, word := range words[1:] {
			f.script(word, position(strings.Contains(target, "cron") || strings.Contains(word.s, "* *")), depth+1)
		}
	}
}

// withoutPrefixes drops keywords and assignments from the front of a command, and notes the latter.
func (f *file) withoutPrefixes(state *shellState, words []text, depth int) []text {
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		name, _, assigns := strings.Cut(word.s, "=")
		switch {
		case oneOf(word.s, keywords+" local export declare readonly -a -r -x ENV ARG"):
		case assigns && strings.HasPrefix(name, "Exec"): // systemd's, with its prefixes.
			return append([]text{word.from(len(name) + 1).trim("-@+!:")}, words[1:]...)
		case assigns && isProseName(name) && len(words) > 1 && name[0] == 'D': // systemd's Description and Documentation.
			return nil
		case assigns && heredocName(name) == strings.TrimSuffix(name, "+") && name != "":
			value := word.from(len(name) + 1)
			if !isProseName(name) {
				f.commands(state, value, atStart, depth+1)
			}
			state.assign(f, strings.TrimSuffix(name, "+"), value, strings.HasSuffix(name, "+"))
		default:
			return append([]text{word.trim("@")}, words[1:]...) // make's prefix.
		}
	}
	return nil
}

// assign notes a variable's words. Flags are kept from every branch that may have set them.
func (s *shellState) assign(f *file, name string, value text, appends bool) {
	var words []text
	for _, c := range lex(value).commands {
		words = append(words, s.expand(f, c.words)...)
	}
	if s.variables == nil {
		s.variables = map[string][]text{}
	}
	old := s.variables[name]
	if appends || len(old) > 0 && strings.HasPrefix(old[0].s, "-") && (len(words) == 0 || words[0].at[0] != old[0].at[0]) {
		words = append(slices.Clip(old), words...)
	}
	s.variables[name] = words[:min(len(words), 200)]
}

func variableName(written string) string {
	return strings.Trim(strings.TrimSuffix(strings.Trim(written, `${}"# `), "[@]"), "()")
}

// expand replaces each word that is only a known variable by that variable's words.
func (s *shellState) expand(f *file, words []text) (expanded []text) {
	for i, word := range words {
		value := s.variables[variableName(f.written(word))]
		isValue := i > 0 && cmdline.TakesValue(strings.TrimPrefix(words[i-1].s, "--"))
		if strings.Trim(word.s, string(hole)) != "" || len(value) == 0 || isValue && len(value) > 1 {
			value = []text{word}
		}
		expanded = append(expanded, value...)
	}
	return expanded
}

func (f *file) isKubeadm(state *shellState, word text) bool {
	if path.Base(word.s) == "kubeadm" || strings.HasSuffix(word.s, string(hole)+"kubeadm") {
		return true
	}
	if !strings.HasSuffix(word.s, string(hole)) {
		return false
	}
	name := variableName(f.written(word))
	if value := state.variables[name]; len(value) > 0 && !value[len(value)-1].hasHole() {
		return path.Base(value[len(value)-1].s) == "kubeadm"
	}
	name, _, _ = strings.Cut(strings.ToLower(name), "|")
	_, suffix, named := strings.Cut(name, "kubeadm")
	return named && (strings.TrimSpace(suffix) == "" || oneOf(strings.Trim(suffix, "_. "), "bin binary path cmd command exe executable"))
}
