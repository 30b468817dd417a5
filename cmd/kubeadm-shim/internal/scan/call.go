package scan

import (
	"errors"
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

// call judges the words after kubeadm, and reports whether they were a call. Unless kubeadm is the
// first word of its command, they have to start like one.
func (f *file) call(words []text, first bool) bool {
	c := call{file: f, words: slices.DeleteFunc(slices.Clone(words), func(word text) bool { return word.s == "" })}
	if len(c.words) == 0 || cmdline.Parse(c.args()).Command.Path == "" {
		if first && len(c.words) > 0 && c.words[0].hasHole() {
			f.gap(c.words[0].at[0], "the command comes from "+f.written(c.words[0]))
		}
		return false
	}
	c.judge()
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

func (c call) judge() {
	c.report.Calls++
	if c.silenced(c.lineOf(c.words[0].at[0])) && c.saltNames == nil && c.aboveCall() {
		return
	}
	if !c.forSomeVersions(c.words[0].at[0]) { // The rest of the call is judged without such words.
		c.words = slices.DeleteFunc(c.words, func(word text) bool {
			guarded := c.forSomeVersions(word.at[0])
			if guarded {
				c.gap(word.at[0], "arguments stand under a condition on the version")
			}
			return guarded
		})
	}
	args := c.args()
	c.noteHoles(args)
	out, err := c.table.Translate(args, flagmap.Options{Fold: true, ListDir: func(string) ([]string, error) { return nil, nil }})
	var problems []flagmap.Problem
	if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
		problems = refusal.Problems
	}
	covered := problems == nil

	var findings []Finding
	add := func(severity string, p flagmap.Problem, covered bool) {
		i, from := c.locate(p.Word)
		if name := c.saltNames[c.words[i].at[0]]; name != "" {
			p.Word, p.Hint = name, p.Hint+" (on kubeadm's command line; the shim's Salt module does that for you)"
		}
		findings = append(findings, c.finding(c.words[i].at[from], severity, p, covered))
	}
	for _, p := range problems {
		add(Removed, p, false)
	}
	for _, change := range out.Changes {
		add(Removed, change.Problem(), covered)
	}
	for _, fold := range out.Folds {
		add(Removed, flagmap.Problem{Word: cmdline.Spell(fold.Flag), Reason: fold.Reason, Hint: "move it to the config file", Cause: fold.Cause}, covered)
	}
	for _, change := range out.Deprecated {
		add(Deprecated, change.Problem(), covered)
	}
	var edits []edit
	if out.Args != nil && out.Changes != nil && !out.NeedsConfig && out.Warnings == nil && c.saltNames == nil {
		edits = c.edits(out.Changes)
	}
	c.record(findings, edits)
}

// aboveCall reports whether the silencing comment has a line of its own. It then covers the whole
// call, whose continued lines can have no comment.
func (c call) aboveCall() bool {
	from, to := c.lineSpan(c.lineOf(c.words[0].at[0]))
	return !strings.Contains(string(c.data[from:to]), silencer)
}

// noteHoles lists the variables that may stand for flags or for a subcommand.
func (c call) noteHoles(args []string) {
	parsed := cmdline.Parse(args)
	operands := 0
	if parsed.Command.Is("join *", "upgrade apply", "upgrade plan", "upgrade diff", "token create", "token delete") {
		operands = 1
	}
	for i, arg := range args {
		isValue := i > 0 && strings.HasPrefix(args[i-1], "-") && (cmdline.TakesValue(strings.TrimLeft(args[i-1], "-")) || len(args[i-1]) == 2)
		switch name, _, _ := strings.Cut(arg, "="); {
		case isValue || !strings.Contains(name, unknownValue):
		case operands > 0 && !strings.HasPrefix(arg, "-") && !strings.Contains(strings.ToLower(c.written(c.words[i])), "arg"):
			operands--
		default:
			c.gap(c.words[i].at[0], "arguments come from "+c.written(c.words[i]))
		}
	}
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
		if !isValue && (w.s == name || strings.HasPrefix(w.s, name+"=") || len(name) == 2 && strings.HasPrefix(w.s, name)) {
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

// edits returns the edits for all the changes, or nil if one of them is not certain.
func (c call) edits(changes []flagmap.Change) (edits []edit) {
	words := slices.Clone(c.words)
	for _, change := range changes {
		i, from := c.locate(change.From)
		word, e := c.words[i], edit{text: change.To}
		switch isFlag := strings.HasPrefix(change.From, "-"); {
		case change.Action == flagmap.ActionMove:
			path := strings.Fields(change.From)
			i = slices.IndexFunc(c.words, func(w text) bool { return w.s == path[0] })
			if i < 0 || i+len(path) > len(words) {
				return nil
			}
			last := c.words[i+len(path)-1]
			if e.from, e.to = c.words[i].at[0], last.at[len(last.at)-1]+1; e.to < e.from || strings.Join(strings.Fields(string(c.data[e.from:e.to])), " ") != change.From ||
				c.lineOf(e.from) != c.lineOf(e.to-1) {
				return nil
			}
			for j := range path {
				words[i+j] = text{}
			}
			words[i].s = change.To
		case change.Action == flagmap.ActionRename && strings.HasPrefix(word.s[from:], change.From) && (!strings.Contains(change.To, "=") || word.s == change.From && cmdline.IsBool(change.From[2:])):
			e.from = word.at[from]
			if e.to = e.from + len(change.From); e.to > len(c.data) || string(c.data[e.from:e.to]) != change.From {
				return nil
			}
			words[i].s = strings.Replace(words[i].s, change.From, change.To, 1)
		case change.Action == flagmap.ActionDrop && i > 0 && (isFlag || c.isWholeValue(i, change.From)):
			if !strings.HasPrefix(word.s, "-") {
				i--
			}
			n := 1
			if cmdline.TakesValue(strings.TrimLeft(c.words[i].s, "-")) {
				n = 2
			}
			var ok bool
			if e, ok = c.removal(i, n); !ok {
				return nil
			}
			clear(words[i : i+n])
		default:
			return nil
		}
		edits = append(edits, e)
	}

	// The edited call has to be one that the release takes as it is.
	var args []string
	for i, word := range words {
		if word.at == nil && word.s != "" || word.s != c.words[i].s && !strings.HasPrefix(word.s, "-") {
			args = append(args, strings.Fields(word.s)...)
		} else if word.s != "" {
			args = append(args, call{words: []text{word}}.args()...)
		}
	}
	if again, err := c.table.Translate(args, flagmap.Options{}); err != nil || again.Changes != nil {
		return nil
	}
	return edits
}

// isWholeValue reports whether a gate or a phase is all that its flag says.
func (c call) isWholeValue(i int, item string) bool {
	return !strings.Contains(c.words[i].s, ",") && !c.words[i].hasHole() && strings.Contains(c.words[i].s, item)
}

// removal returns the edit that takes out n words, if only blanks and continuations stand before
// them and no quote or variable is involved.
func (c call) removal(i, n int) (edit, bool) {
	if i == 0 || i+n > len(c.words) {
		return edit{}, false
	}
	previous, last := c.words[i-1], c.words[i+n-1]
	e := edit{from: previous.at[len(previous.at)-1] + 1, to: last.at[len(last.at)-1] + 1}
	if e.from > c.words[i].at[0] || e.to < e.from {
		return e, false
	}
	for e.from < c.words[i].at[0] && strings.IndexByte(`"'`, c.data[e.from]) >= 0 { // The previous word's closing quote.
		e.from++
	}
	removed := string(c.data[e.from:e.to])
	for _, quote := range []string{`"`, "'"} {
		if strings.Count(removed, quote)%2 == 1 && strings.HasPrefix(string(c.data[e.to:]), quote) {
			e.to, removed = e.to+1, removed+quote
		}
	}
	var want []string
	for _, word := range c.words[i : i+n] {
		want = append(want, word.s)
	}
	bare := strings.NewReplacer("\\\r\n", " ", "\\\n", " ", `"`, "", "'", "").Replace(removed)
	return e, slices.Equal(strings.Fields(bare), want) && strings.Count(removed, `"`)%2 == 0 && strings.Count(removed, "'")%2 == 0
}
