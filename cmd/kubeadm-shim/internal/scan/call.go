package scan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// unknownValue is what the tables see of a hole.
const unknownValue = "__x__"

// A call is one run of kubeadm in a file.
type call struct {
	*file
	words     []text
	saltNames map[int]string // For one that Salt's module would make: what stands at each offset.
}

// checkIfCall checks kubeadm and the words after it, and reports whether they were a call. Unless kubeadm
// surely is the program, they have to start like one.
func (f *file) checkIfCall(words []text, isProgram bool) bool {
	if len(words) > maxWords {
		f.gap(words[0].at[0], fmt.Sprint("a command of more than ", maxWords, " words is not checked"))
		f.settle(words...)
		return true
	}
	c := call{file: f, words: words[1:]}
	switch {
	case len(c.words) == 0 || !f.spend(len(words)):
		return false
	case cmdline.Parse(c.args()).Command.Path != "":
		c.check()
	case isProgram && c.words[0].hasHole():
		f.gap(c.words[0].at[0], "the command comes from "+f.written(c.words[0]))
	case !isProgram || !oneOf(c.words[0].s, "--help -h"):
		return false
	}
	f.mark(words[0], settled)
	f.settle(c.words...)
	return true
}

func (c call) args() []string {
	args := make([]string, len(c.words))
	for i, word := range c.words {
		args[i] = strings.Join(strings.FieldsFunc(" "+word.s+" ", func(r rune) bool { return r == hole }), unknownValue)
		args[i] = args[i][1 : len(args[i])-1]
	}
	return args
}

func translate(table flagmap.Table, args []string) (flagmap.Translation, []flagmap.Problem) {
	out, err := table.Translate(args, flagmap.Options{Fold: true, ListDir: func(string) ([]string, error) { return nil, nil }})
	return out, problemsOf(err)
}

func problemsOf(err error) []flagmap.Problem {
	if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
		return refusal.Problems
	}
	return nil
}

func (c call) check() {
	c.report.Calls++
	if c.saltNames == nil && c.silenceAt(c.words[0].at[0]) == silencedFromAbove { // Continued lines can have no comment.
		return
	}
	lacksHash := lacksCAHash(c.args()) // In any branch.
	c.words = c.withoutBranches()
	args := c.args()
	hasUnknownWords := c.noteHoles(args)
	out, problems := translate(c.table, args)
	problems = slices.Concat(problems, c.foreignFlags(args, out, problems), c.oldVersion(args))
	if lacksHash {
		problems = append(problems, c.unpinnedJoin(args, hasUnknownWords)...)
	}

	var findings []Finding
	add := func(severity string, p flagmap.Problem) {
		i, from := c.locate(p.Word)
		if name := c.saltNames[c.words[i].at[0]]; name != "" {
			p.Word = name
			p.Hint += " (on kubeadm's command line; the shim's Salt module does that for you)"
		}
		findings = append(findings, c.finding(c.words[i].at[from], severity, p, problems == nil))
	}
	for _, p := range problems {
		add(Removed, p)
	}
	for _, change := range out.Changes {
		add(Removed, change.Problem())
	}
	for _, fold := range out.Folds {
		if slices.ContainsFunc(out.Changes, func(change flagmap.Change) bool { return change.To == cmdline.Spell(fold.Flag) }) {
			continue // It is a finding under its old name.
		}
		if at, isApart := c.mayExclude(cmdline.Spell(fold.Flag), "--config"); isApart {
			c.gap(at, cmdline.Spell(fold.Flag)+" is not allowed beside --config, and may stand in another branch")
			continue
		}
		add(Removed, flagmap.Problem{Word: cmdline.Spell(fold.Flag), Reason: fold.Reason, Hint: "move it to the config file", Cause: fold.Cause})
	}
	for _, change := range out.Deprecated {
		add(Deprecated, change.Problem())
	}
	if problems != nil {
		c.record(findings, fix{whyNot: isRefused})
	} else if findings != nil {
		c.record(findings, c.fix(out))
	}
}

var otherBranch = pattern(`\b(else|elif|elsif|case|when|default)\b|;;`)

// mayExclude reports whether a branch begins between two flags, so that the call may never get both.
// It also returns where the first one stands.
func (c call) mayExclude(flag, other string) (at int, isApart bool) {
	i, _ := c.locate(flag)
	j, _ := c.locate(other)
	at = c.words[i].at[0]
	from := min(at, c.words[j].at[0])
	to := max(at, c.words[j].at[0])
	if !c.spend(to - from) {
		return at, true
	}
	between := bytes.Clone(c.data[from:to])
	for _, word := range c.words { // A value is no keyword.
		for k, offset := range word.at {
			if from <= offset && offset < to && word.s[k] != hole {
				between[offset-from] = ' '
			}
		}
	}
	return at, otherBranch().Match(between)
}

// withoutBranches returns the words but those that only some releases get.
func (c call) withoutBranches() []text {
	if c.is(c.words[0].at[0], otherReleases) {
		return c.words
	}
	return slices.DeleteFunc(slices.Clone(c.words), func(word text) bool {
		isGuarded := c.is(word.at[0], otherReleases)
		if isGuarded {
			c.gap(word.at[0], "arguments stand under a condition on the version")
		}
		return isGuarded
	})
}

// noteHoles lists the variables that may stand for flags or for a subcommand, and reports whether there is one.
func (c call) noteHoles(args []string) (found bool) {
	operands := 0
	if cmdline.Parse(args).Command.Is("join *", "upgrade apply", "upgrade plan", "upgrade diff", "token create", "token delete") {
		operands = 1
	}
	for i, arg := range args {
		isValue := i > 0 && wantsValue(args[i-1])
		switch name, _, _ := strings.Cut(arg, "="); {
		case isValue || !strings.Contains(name, unknownValue):
		case operands > 0 && !strings.HasPrefix(arg, "-") && !mayBeFlags(c.written(c.words[i])):
			operands--
		default:
			c.gap(c.words[i].at[0], "arguments come from "+c.written(c.words[i]))
			found = true
		}
	}
	return found
}

// wantsValue reports whether a word is a flag that takes the next one. One of a single letter may.
func wantsValue(word string) bool {
	return strings.HasPrefix(word, "-") && (len(word) == 2 || cmdline.TakesValue(strings.TrimLeft(word, "-")))
}

// lacksCAHash reports whether a call is a join by token that does not say which CA to trust.
func lacksCAHash(args []string) bool {
	parsed := cmdline.Parse(args)
	hasToken := parsed.Command.Is("join") && parsed.Has("token", "discovery-token")
	return hasToken && !parsed.Has("discovery-token-ca-cert-hash", "discovery-token-unsafe-skip-ca-verification", "discovery-file", "config")
}

// unpinnedJoin returns the problem of such a join. Where more may be added to the call, it only lists it.
func (c call) unpinnedJoin(args []string, hasUnknownWords bool) []flagmap.Problem {
	const reason = "a join by token fails without --discovery-token-ca-cert-hash"
	at := c.words[0].at[0]
	isInProgram := c.language == goCode || c.language == otherCode
	mayBeAPiece := isInProgram || c.inAssignment || c.variableOf[at] != "" || c.is(at, inBrokenScript)
	if hasUnknownWords || mayBeAPiece || cmdline.Parse(args).Operands() == nil {
		c.gap(at, reason+", and none is seen here")
		return nil
	}
	return []flagmap.Problem{{Word: "join", Reason: reason, Hint: "add the hash that `kubeadm token create --print-join-command` prints"}}
}

// mayBeFlags goes by the name of a variable.
func mayBeFlags(written string) bool {
	return slices.ContainsFunc([]string{"arg", "flag", "opt", "param", "extra", "cmd", "command", "@", "*"}, func(part string) bool {
		return strings.Contains(strings.ToLower(written), part)
	})
}

// foreignFlags returns those that the command has had in no release, and of which the tables say nothing.
func (c call) foreignFlags(args []string, out flagmap.Translation, known []flagmap.Problem) (problems []flagmap.Problem) {
	written := cmdline.Parse(args)
	firstWord := slices.IndexFunc(written.Args, func(arg cmdline.Arg) bool { return arg.Flag == "" || !written.Command.Knows(arg.Flag) })
	// A word after an unknown flag is taken for its value.
	mayHaveSubcommand := written.Command.IsGroup() && firstWord >= 0 && written.Args[firstWord].Flag == "" && !written.Command.Is("join")
	if known != nil || out.Args == nil || mayHaveSubcommand {
		return nil
	}
	translated := cmdline.Parse(out.Args)
	for _, arg := range translated.Args {
		if arg.Flag == "" {
			continue
		}
		name := strings.TrimLeft(arg.Name(), "-")
		isPlainName := name != "" && name == nameAt(name, "-") && !strings.Contains(name, unknownValue) && !isNumber(name)
		if isPlainName && !translated.Command.Knows(arg.Flag) && !written.Command.Knows(arg.Flag) {
			problems = append(problems, flagmap.Problem{
				Word: arg.Name(), Reason: "`kubeadm " + translated.Command.Path + "` has no such flag", Hint: "take it out, or check its spelling",
			})
		}
	}
	return problems
}

func isNumber(s string) bool { return strings.Trim(s, "0123456789") == "" }

// oldVersion returns the problem of a Kubernetes version that the release cannot deploy.
func (c call) oldVersion(args []string) []flagmap.Problem {
	parsed := cmdline.Parse(args)
	version := parsed.Get("kubernetes-version")
	if operands := parsed.Operands(); parsed.Command.Is("upgrade apply") && operands != nil {
		version = operands[0]
	}
	if p, isOld := c.cannotDeploy(version); isOld && parsed.Command.Is("init *", "upgrade apply", "config images *") {
		return []flagmap.Problem{p}
	}
	return nil
}

func (f *file) cannotDeploy(version string) (_ flagmap.Problem, cannot bool) {
	target := f.table.Version()
	v, err := flagmap.ParseVersion(strings.TrimPrefix(version, "stable-"))
	if err != nil || strings.Contains(version, unknownValue) || v.Minor() >= target.Minor()-1 {
		return flagmap.Problem{}, false
	}
	return flagmap.Problem{
		Word:   version,
		Reason: fmt.Sprintf("kubeadm 1.%d deploys only Kubernetes 1.%d and 1.%[1]d", target.Minor(), target.Minor()-1),
		Hint:   "raise the version together with kubeadm",
	}, true
}

// locate returns the word that a change or a problem is about, and where in it that starts.
func (c call) locate(what string) (word, from int) {
	name, _, _ := strings.Cut(what, "=")
	parts := strings.Fields(what)
	if cmdline.Lookup(what) != nil && parts != nil { // The first word at which the release no longer follows.
		for n := 1; n <= len(parts); n++ {
			if path := strings.Join(parts[:n], " "); n == len(parts) || !c.hasAsWritten(path) || parts[0] == "alpha" {
				return max(0, slices.IndexFunc(c.words, func(w text) bool { return w.s == parts[n-1] })), 0
			}
		}
	}
	for i, w := range c.words {
		isValue := i > 0 && cmdline.TakesValue(strings.TrimPrefix(c.words[i-1].s, "--")) && strings.HasPrefix(c.words[i-1].s, "--")
		isLetterWithValue := len(name) == 2 && strings.HasPrefix(w.s, name) // As in -v5.
		isNamed := w.s == name || strings.HasPrefix(w.s, name+"=") || isLetterWithValue
		if isNamed && !isValue {
			return i, 0
		}
	}
	for i, w := range c.words {
		if at := strings.Index(w.s, name); at >= 0 && name != "" && !strings.HasPrefix(name, "-") {
			return i, at
		}
	}
	return 0, 0
}

func (c call) hasAsWritten(path string) bool {
	out, err := c.table.Translate(append(strings.Fields(path), "--help"), flagmap.Options{})
	return err == nil && out.Changes == nil
}
