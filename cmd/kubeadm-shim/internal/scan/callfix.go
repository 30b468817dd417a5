package scan

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// fix returns the one for a call that the release can be given in other words.
func (c call) fix(out flagmap.Translation) fix {
	switch {
	case c.saltNames != nil:
		return fix{whyNot: "older Salt drops the new names of these arguments without a word"}
	case out.Args == nil:
		return fix{whyNot: "only the shim can answer this call"}
	case out.NeedsConfig || out.Folds != nil:
		return fix{whyNot: "its flags have to move into a config file"}
	case out.Warnings != nil:
		return fix{whyNot: "its translation comes with a warning"}
	}
	for _, change := range out.Changes {
		i, _ := c.locate(change.From)
		if c.isRepeated(i, change) {
			return fix{whyNot: "a flag is given more than once, so the edit may change which one counts"}
		}
		name := c.variableOf[c.words[i].at[0]]
		if name != c.variableOf[c.words[0].at[0]] && name != "" && c.uses(name) > 2 {
			return fix{whyNot: "it stands in the variable " + name + ", which has other uses"}
		}
	}
	return fix{edits: c.edits(out.Changes)}
}

// isRepeated reports whether a call has the flag at a word twice, in the old spelling or the new.
func (c call) isRepeated(i int, change flagmap.Change) bool {
	flagOf := func(word string) string {
		name, _, _ := strings.Cut(word, "=")
		return name
	}
	if i > 0 && !strings.HasPrefix(c.words[i].s, "-") && change.Action != flagmap.ActionMove {
		i-- // The change is of that flag's value.
	}
	count := 0
	for _, word := range c.words {
		if name := flagOf(word.s); strings.HasPrefix(name, "-") && (name == flagOf(c.words[i].s) || name == flagOf(change.To)) {
			count++
		}
	}
	return count > 1
}

// edits returns the edits for all the changes, or nil if one of them is not certain.
func (c call) edits(changes []flagmap.Change) (edits []edit) {
	args := c.args() // As they are after the edits. One may be empty, or several words.
	for _, change := range changes {
		var e edit
		isCertain := false
		switch change.Action {
		case flagmap.ActionMove:
			e, isCertain = c.move(change, args)
		case flagmap.ActionRename:
			e, isCertain = c.rename(change, args)
		case flagmap.ActionDrop:
			e, isCertain = c.drop(change, args)
		}
		if !isCertain {
			return nil
		}
		edits = append(edits, e)
	}

	// The edited call has to be one that the release takes as it is.
	var edited []string
	for i, arg := range args {
		if arg != c.words[i].s && !strings.HasPrefix(arg, "-") {
			edited = append(edited, strings.Fields(arg)...)
		} else {
			edited = append(edited, arg)
		}
	}
	if again, err := c.table.Translate(edited, flagmap.Options{}); err != nil || again.Changes != nil {
		return nil
	}
	return edits
}

func (c call) move(change flagmap.Change, args []string) (edit, bool) {
	path := strings.Fields(change.From)
	i := slices.IndexFunc(c.words, func(w text) bool { return w.s == path[0] })
	if i < 0 || i+len(path) > len(c.words) {
		return edit{}, false
	}
	last := c.words[i+len(path)-1]
	e := edit{from: c.words[i].at[0], to: last.at[len(last.at)-1] + 1, text: change.To}
	if e.to < e.from || c.lineOf(e.from) != c.lineOf(e.to-1) || strings.Join(strings.Fields(string(c.data[e.from:e.to])), " ") != change.From {
		return edit{}, false
	}
	clear(args[i : i+len(path)])
	args[i] = change.To
	return e, true
}

func (c call) rename(change flagmap.Change, args []string) (edit, bool) {
	i, from := c.locate(change.From)
	word := c.words[i]
	isBareSwitch := word.s == change.From && cmdline.IsBool(strings.TrimPrefix(change.From, "--"))
	if !strings.HasPrefix(word.s[from:], change.From) || (strings.Contains(change.To, "=") && !isBareSwitch) {
		return edit{}, false
	}
	e := edit{from: word.at[from], to: word.at[from] + len(change.From), text: change.To}
	if e.to > len(c.data) || string(c.data[e.from:e.to]) != change.From {
		return edit{}, false
	}
	args[i] = strings.Replace(args[i], change.From, change.To, 1)
	return e, true
}

func (c call) drop(change flagmap.Change, args []string) (edit, bool) {
	i, _ := c.locate(change.From)
	if i == 0 || (!strings.HasPrefix(change.From, "-") && !c.isWholeValue(i, change.From)) {
		return edit{}, false
	}
	if !strings.HasPrefix(c.words[i].s, "-") {
		i--
	}
	count := 1
	if cmdline.TakesValue(strings.TrimLeft(c.words[i].s, "-")) {
		count = 2
	}
	e, isCertain := c.removal(i, count)
	if isCertain {
		clear(args[i : i+count])
	}
	return e, isCertain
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
	if e.from > c.words[i].at[0] || e.to < e.from || e.to-e.from > 1000 {
		return e, false
	}
	for e.from < c.words[i].at[0] && strings.IndexByte(`"'`, c.data[e.from]) >= 0 { // The previous word's closing quote.
		e.from++
	}
	removed := string(c.data[e.from:e.to])
	for _, quote := range []string{`"`, "'"} {
		if strings.Count(removed, quote)%2 == 1 && e.to < len(c.data) && c.data[e.to] == quote[0] {
			e.to++
			removed += quote
		}
	}
	var want []string
	for _, word := range c.words[i : i+n] {
		want = append(want, word.s)
	}
	bare := strings.NewReplacer("\\\r\n", " ", "\\\n", " ", `"`, "", "'", "").Replace(removed)
	return e, slices.Equal(strings.Fields(bare), want) && strings.Count(removed, `"`)%2 == 0 && strings.Count(removed, "'")%2 == 0
}
