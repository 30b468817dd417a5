package scan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/saltcall"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A mention is a place that names kubeadm, one of its config kinds, or the kubelet's arguments, and
// is more than a part of another name such as kubeadm_version or kubeadm.yaml.
type mention struct {
	offset int
	kind   mentionKind
}

type mentionKind int

const (
	ofProgram   mentionKind = iota // It is the program's name, and nothing that follows looks like its arguments.
	ofCall                         // Arguments seem to follow.
	ofVariable                     // A variable with kubeadm in its name is given flags.
	ofConfig                       // It is an API version, a kind, or a field that only a config has.
	ofArguments                    // Those of the kubelet.
	ofFlag                         // It is a flag that no other program has.
)

// kinds are those of the documents that kubeadm reads, without their ending "Configuration".
const kinds = "Cluster Init Join Reset Upgrade Kubelet KubeProxy Master Node"

// mentionWords are what the files are searched for. Each function decides by the text around its word.
var mentionWords = []struct {
	word   string
	kindOf func(before, after string) (mentionKind, bool)
}{
	{"kubeadm", kindOfName}, {"Kubeadm", kindOfName}, {"KUBEADM", kindOfName},
	{"kubelet", kindOfKubelet}, {"Kubelet", kindOfKubelet}, {"KUBELET_", kindOfKubeletVariable},
	{"Configuration", kindOfKind}, {"--experimental-", kindOfFlag}, {"xtraArgs", kindOfExtraArgs},
}

// mentionsIn returns them in the order of the file.
func mentionsIn(data []byte) (all []mention) {
	const lookBehind, lookAhead = 30, 120
	for _, search := range mentionWords {
		for end := 0; ; {
			i := bytes.Index(data[end:], []byte(search.word))
			if i < 0 {
				break
			}
			start := end + i
			end = start + len(search.word)
			if kind, ok := search.kindOf(string(data[max(0, start-lookBehind):start]), string(data[end:min(len(data), end+lookAhead)])); ok {
				all = append(all, mention{start, kind})
			}
		}
	}
	slices.SortFunc(all, func(a, b mention) int { return a.offset - b.offset })
	return all
}

func kindOfName(before, after string) (mentionKind, bool) {
	suffix := nameAt(after, ".-")
	rest := strings.ReplaceAll(after[len(suffix):], "\u00a0", " ")
	line, _, _ := strings.Cut(rest, "\n")
	switch {
	case suffix == ".k8s.io":
		return ofConfig, strings.HasPrefix(rest, "/")
	case strings.HasPrefix(rest, "/"):
		return 0, false
	case strings.HasPrefix(suffix, "."):
		_, _, isSalts := saltcall.StockLine("kubeadm" + suffix)
		if isSalts {
			return ofCall, !strings.HasSuffix(before, "/")
		}
	}
	switch isProgram := isProgramSuffix(suffix, rest); {
	case startsCommand(rest), isProgram && startsArguments(line):
		return ofCall, true
	case strings.ContainsAny(line[:min(len(line), 3)], ":=") && hasFlagNext(rest):
		return ofVariable, true
	default:
		return ofProgram, isProgram && !isOnlyNamed(before, rest)
	}
}

// isOnlyNamed reports whether the program's name stands before a word that is no command, or in a comparison.
func isOnlyNamed(before, rest string) bool {
	word, isSpaced := strings.CutPrefix(rest, " ")
	before = strings.TrimRight(before, `"'`)
	isCompared := strings.HasSuffix(before, "== ") || strings.HasSuffix(before, "!= ")
	isValueOrPath := strings.HasSuffix(before, "=") || strings.HasSuffix(before, "/")
	hasWordNext := isSpaced && nameAt(word, "") != ""
	return isCompared || (hasWordNext && !isValueOrPath)
}

// hasFlagNext reports whether the first word of a value is a flag, whatever quotes and brackets stand before it.
func hasFlagNext(s string) bool {
	for s != "" && !isNameByte(s[0]) {
		if strings.HasPrefix(s, "--") && nameAt(s[2:], "") != "" {
			return true
		}
		s = s[1:]
	}
	return false
}

// isProgramSuffix reports whether a name that starts with kubeadm may be the program, or a variable that has its path.
func isProgramSuffix(suffix, rest string) bool {
	plain := strings.ToLower(strings.TrimLeft(suffix, "._-"))
	version := strings.TrimPrefix(plain, "v")
	switch {
	case suffix == "", oneOf(plain, "bin binary path cmd command exe executable new old latest"):
		return true
	case version == "":
		return rest != "" && strings.IndexByte("${%#<"+string(hole), rest[0]) >= 0
	}
	return strings.Trim(version, "0123456789._-") == ""
}

// startsCommand reports whether one of kubeadm's commands comes next, in a string or a list of any language.
func startsCommand(s string) bool {
	rest := strings.TrimLeft(s, " \t\r\n\"',\\+)}-")
	word := nameAt(rest, "-.")
	return len(rest) < len(s) && word != "" && cmdline.Lookup(word) != nil && !strings.HasSuffix(s[:len(s)-len(rest)], "-") &&
		!strings.HasPrefix(strings.TrimLeft(rest[len(word):], `"' `), ":") && !strings.HasPrefix(strings.TrimLeft(rest[len(word):], " "), "=")
}

// startsArguments reports whether a flag or a variable comes next.
func startsArguments(line string) bool {
	rest := strings.TrimLeft(line, " \t\"',)}")
	if len(rest) < 2 || !strings.Contains(line[:len(line)-len(rest)], " ") {
		return rest == `\` && len(line) > 1
	}
	isFormat := (rest[0] == '{' || rest[0] == '%') && (rest[1] == '{' || isNameByte(rest[1]))
	return isFormat || strings.HasPrefix(rest, "--") || strings.IndexByte(`$\+`, rest[0]) >= 0
}

var beforeKind = pattern(`(?i:kind)[\\"' ]*[:=][\\"' ]*(` + strings.ReplaceAll(kinds, " ", "|") + `)$`)

func kindOfKind(before, after string) (mentionKind, bool) {
	word := before[strings.LastIndexFunc(before, separatesNames)+1:]
	switch {
	case oneOf(word, "cluster init join"): // Cluster API's fields.
		return ofConfig, strings.HasPrefix(strings.TrimLeft(after, `"' `), ":")
	case !oneOf(word, kinds) && !oneOf(strings.TrimPrefix(word, "n"), kinds):
		return 0, false
	}
	return ofConfig, strings.HasPrefix(after, "{") || beforeKind().MatchString(before)
}

var beforeExtraArgs = pattern(`(?i)(api_?server|controller_?manager|scheduler|local|kubelet)\W*e$`)

// kindOfExtraArgs leaves out those of other programs, such as a Helm chart's.
func kindOfExtraArgs(before, after string) (mentionKind, bool) {
	return ofConfig, strings.IndexAny(strings.TrimLeft(after, `"'] `), ":[=.") == 0 && beforeExtraArgs().MatchString(before)
}

func kindOfFlag(_, after string) (mentionKind, bool) {
	return ofFlag, oneOf(nameAt(after, "-"), "control-plane upload-certs patches kustomize")
}

func kindOfKubeletVariable(_, after string) (mentionKind, bool) {
	name := nameAt(after, "")
	return ofArguments, strings.HasSuffix(name, "ARGS") && strings.HasPrefix(strings.TrimLeft(after[len(name):], " +"), "=")
}

func kindOfKubelet(before, after string) (mentionKind, bool) {
	if strings.HasPrefix(after, ".config.k8s.io/") {
		return ofConfig, true
	}
	if _, isGiven := kubeletArgumentsAt(after); isGiven {
		return ofArguments, true
	}
	if variable, isNext := strings.CutPrefix(after, " $"); isNext && strings.HasSuffix(before, "bin/") {
		return ofArguments, !strings.HasPrefix(strings.TrimPrefix(variable, "{"), "KUBELET_") // Those are checked where they are set.
	}
	return ofProgram, strings.HasPrefix(after, " ") && strings.HasPrefix(strings.TrimLeft(after, " \t\r\n\\"), "--")
}

// kubeletArgumentsAt reads what follows "kubelet" in a name such as kubelet_extra_args. It reports whether
// that variable is given flags, and returns where its value starts.
func kubeletArgumentsAt(after string) (value int, isGiven bool) {
	name := nameAt(after, "")
	rest := strings.TrimLeft(after[len(name):], `"' +`)
	isForArguments := slices.ContainsFunc([]string{"args", "flags", "opts", "options"}, func(end string) bool { return strings.HasSuffix(name, "_"+end) })
	isSet := strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":")
	return len(after) - len(strings.TrimLeft(rest, "=:> ")), isForArguments && isSet && hasFlagNext(rest)
}
