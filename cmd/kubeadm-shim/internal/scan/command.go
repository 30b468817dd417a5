package scan

import (
	"path"
	"slices"
	"strings"
)

const (
	wrappers = "sudo doas su runuser env exec command eval nohup nice ionice timeout flock setsid stdbuf watch xargs chroot nsenter systemd-run " +
		"sh bash dash ash zsh ssh sshpass pssh pdsh clush vagrant multipass lxc docker podman kubectl minikube gcloud ansible salt salt-call salt-ssh retry time"
	// inert commands take names and patterns, and run none of their arguments.
	inert = "apt apt-get apt-mark apt-cache yum dnf tdnf zypper apk rpm dpkg snap grep egrep pgrep pkill git which type man read " +
		"cp mv rm ln chmod chown install curl wget tar systemctl journalctl : test ["
)

// run checks the commands of a script.
func (f *file) run(s *scope, parsed *script, where position, depth int) {
	f.settle(parsed.comments...)
	for _, b := range parsed.branches {
		if m := markOfCondition(f.unmasked(b.condition)); m != 0 && b.body.s != "" && f.marks[b.body.at[0]]&m != m {
			f.mark(b.body, m)
		}
	}
	for _, c := range parsed.commands {
		s.learnFunction(f, c)
	}
	for i := 0; i < len(parsed.commands); i++ {
		c := parsed.commands[i]
		calls := f.report.Calls
		findings := len(f.report.Findings)
		f.command(s, c, where, depth)
		if !c.orElse || f.report.Calls == calls || i+1 == len(parsed.commands) || !areSpellingsOfOne(c, parsed.commands[i+1]) {
			continue
		}
		// In `kubeadm NEW || kubeadm OLD`, the old spelling is there for older releases.
		if len(f.report.Findings) == findings {
			i++
			f.settle(parsed.commands[i].words...)
		} else if len(f.fixes) > 0 {
			f.fixes[len(f.fixes)-1].whyNot = "the call after it is its spelling for other releases"
		}
	}
}

// unmasked returns the start of a text with what its holes cover.
func (f *file) unmasked(t text) string {
	s := []byte(t.s[:min(len(t.s), 500)])
	for i, c := range s {
		if c == hole {
			s[i] = f.data[t.at[i]]
		}
	}
	return string(s)
}

// areSpellingsOfOne reports whether two commands start alike, apart from "alpha" and "experimental-".
func areSpellingsOfOne(a, b simpleCommand) bool {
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

func (f *file) command(s *scope, c simpleCommand, where position, depth int) {
	words := slices.DeleteFunc(f.afterAssignments(s, c, depth), func(word text) bool { return word.s == "" })
	if len(words) > 0 && strings.HasPrefix(words[0].s, "[") && len(words[0].s) > 2 { // A JSON array, as in a Dockerfile.
		for i := range words {
			words[i] = words[i].trim("[],")
		}
	}
	f.noteOutput(c, words)
	if len(words) == 0 {
		for _, body := range c.heredocs { // A Dockerfile's RUN <<EOF.
			f.script(s, body, where, depth+1)
		}
		return
	}

	switch first := path.Base(words[0].s); {
	case first == "cat", s.prints(first):
		f.printed(s, c, words, depth)
	case oneOf(first, inert):
		f.settle(words...)
	case first == "alias":
		s.learnAliases(words[1:])
	default:
		f.wrapped(s, c, s.expand(f, words), where, depth)
	}
}

// wrapped looks for kubeadm among the words of a command, which may run another.
func (f *file) wrapped(s *scope, c simpleCommand, words []text, where position, depth int) {
	first := path.Base(words[0].s)
	isWrapper := oneOf(first, wrappers) || s.functions[first] == runsItsArguments
	afterSavedCall := false
	for i, word := range words {
		name := path.Base(word.s)
		mayBeProgram := i == 0 || isWrapper
		hasFlagsNext := i+1 < len(words) && strings.HasPrefix(words[i+1].s, "--")
		passesToKubeadm := i == 0 && s.functions[word.s] == isKubeadm
		switch {
		case where == atStart && !mayBeProgram:
			return
		case name == "tee":
			c.out, _ = outputOfTee(words[i:])
			f.printed(s, c, words[i:], depth)
			return
		case i > 0 && isWrapper && oneOf(name, inert+" echo printf") && !slices.ContainsFunc(words[i:min(len(words), i+3)], isKubeadmByName):
			f.settle(words[i:]...)
			return
		case (passesToKubeadm || f.isKubeadm(word, i == 0)) && f.checkIfCall(words[i:], mayBeProgram):
			return
		case name == "kubelet" && mayBeProgram && hasFlagsNext:
			f.kubeletFlags(words[i+1:])
			return
		case strings.HasPrefix(word.s, "kubeadm.") && slices.ContainsFunc(words[:min(i, 20)], isSalt):
			f.saltCommandLine(words[i:])
			return
		case strings.ContainsAny(word.s, " \n") && (i > 0 || len(words) == 1) && !oneOf(first, "sed awk"):
			f.script(s, word, position(isWrapper && bool(where)), depth+1)
		case mayBeProgram && word.isHole() && namesSavedCall(f.written(word)):
			afterSavedCall = true
		case afterSavedCall && strings.HasPrefix(word.s, "--"):
			f.goneFlagsIn(word)
		}
	}
	for _, body := range c.heredocs {
		f.script(s, body, position(isWrapper && bool(where)), depth+1)
	}
}

// namesSavedCall reports whether a variable may hold a whole call, such as the join that kubeadm prints.
func namesSavedCall(variable string) bool {
	variable = strings.ToLower(variable)
	return strings.Contains(variable, "kubeadm") || strings.Contains(variable, "join")
}

func isSalt(word text) bool { return oneOf(path.Base(word.s), "salt salt-call salt-ssh") }

// isKubeadmByName tells `ssh test kubeadm init`, where the host has the name of a program.
func isKubeadmByName(word text) bool { return word.s == "kubeadm" }

// isKubeadm reports whether a word names the program: by a path, a versioned name, or a variable that says so.
func (f *file) isKubeadm(word text, isFirst bool) bool {
	if strings.ContainsAny(word.s, " \n") {
		return false
	}
	name := strings.ToLower(f.unmasked(word))
	if !word.hasHole() {
		name = path.Base(name)
	}
	if inside, isOutput := strings.CutPrefix(name, "$("); isOutput && word.isHole() && strings.Contains(inside, " ") &&
		!oneOf(nameAt(inside, ""), "which command type readlink realpath") {
		return false
	}
	at := strings.LastIndex(name, "kubeadm")
	if first := strings.Index(name, "kubeadm"); first >= 0 && word.s[max(0, len(word.s)-len(name))+first] != hole && !strings.Contains(name[first:], "/") {
		at = first // As in kubeadm-$KUBEADM_VERSION.
	}
	isWrappersName := isFirst && at > 0 && strings.IndexByte("_:-", name[at-1]) >= 0 // As in run_kubeadm.
	if at < 0 || (at > 0 && !word.hasHole() && !isWrappersName) {
		return false
	}
	after := name[at+len("kubeadm"):]
	suffix := nameAt(after, ".-")
	rest := after[len(suffix):]
	return isProgramSuffix(suffix, rest) && !strings.Contains(rest, "/") && !strings.HasPrefix(rest, "=")
}

// printed looks at text that is written out, which is a script only if it goes somewhere to be run.
func (f *file) printed(s *scope, c simpleCommand, words []text, depth int) {
	target := c.out.target.s
	language, _ := classify(target, nil)
	isForPeople := language == documentation || strings.HasPrefix(target, "/dev/") || strings.HasSuffix(target, "motd")
	if name := path.Base(words[0].s); isForPeople || (target == "" && !c.out.piped) || !oneOf(name, "cat tee echo printf") {
		f.settlePrinted(words[1:]...)
		f.settlePrinted(c.heredocs...)
		return
	}
	isCron := strings.Contains(target, "cron")
	for _, body := range c.heredocs {
		f.script(newScopeIn(s), body, position(isCron || strings.HasPrefix(strings.TrimSpace(body.s), "#!")), depth+1)
	}
	if oneOf(path.Base(words[0].s), "echo printf") {
		line := echoed(words)
		f.script(newScopeIn(s), line, position(isCron || strings.Contains(line.s, "* *")), depth+1)
	}
}

// settlePrinted leaves a config open, since a function may print one for its caller to keep.
func (f *file) settlePrinted(texts ...text) {
	for _, t := range texts {
		if !hasConfig(t.s) && !strings.Contains(t.s, "KUBELET_") {
			f.settle(t)
		}
	}
}

// echoed returns what echo or printf prints.
func echoed(words []text) text {
	escapes := path.Base(words[0].s) == "printf"
	words = words[1:]
	for len(words) > 0 && oneOf(words[0].s, "-e -n -ne -en -- %s %s\\n") {
		escapes = escapes || strings.Contains(words[0].s, "e")
		words = words[1:]
	}
	var b builder
	for _, word := range words {
		if escapes {
			word = withHolesForFormats(unescaped(word, '\\'))
		}
		if word.s != "" {
			b.add(word)
			b.addByte(' ', word.at[len(word.at)-1])
		}
	}
	if len(b.s) > 0 {
		b.s[len(b.s)-1] = '\n'
	}
	return b.text()
}

// afterAssignments notes those of a command, and returns its words.
func (f *file) afterAssignments(s *scope, c simpleCommand, depth int) []text {
	for _, a := range c.assigns {
		switch {
		case strings.HasPrefix(a.name, "Exec"): // systemd's, with its prefixes.
			return append([]text{a.value.trim("-@+!:")}, c.words...)
		case oneOf(a.name, "Description Documentation"):
			f.settle(append(c.words, a.value)...)
			return nil
		case isProseName(a.name):
			f.settlePrinted(a.value)
		default:
			s.assign(f, a, depth)
		}
	}
	return slices.Clone(c.words)
}
