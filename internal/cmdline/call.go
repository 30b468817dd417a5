package cmdline

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
)

// A Call is a parsed command line.
type Call struct {
	Command *Command
	Args    []Arg
	tail    []string // From "--" on, or a last flag that lacks its value.
}

// An Arg is a flag with its value, or an operand.
type Arg struct {
	// Flag is the long name without dashes, or "o" for -o. It is empty for an operand, and the
	// whole word, dashes included, for a flag that no release knows.
	Flag  string
	Value string // "true" for a bare switch.
	words []string
}

// Operand returns a positional argument.
func Operand(word string) Arg { return Arg{Value: word, words: []string{word}} }

// Flag returns a flag, written as one word.
func Flag(name, value string) Arg { return Arg{}.As(name, value) }

// As returns a flag to stand in a's place, written in the same way where it can be.
func (a Arg) As(name, value string) Arg {
	words := []string{Spell(name) + "=" + value}
	switch {
	case IsBool(name) && value == "true":
		words[0] = Spell(name)
	case !IsBool(name) && (len(a.words) == 2 || len(name) == 1):
		words = []string{Spell(name), value}
	}
	return Arg{Flag: name, Value: value, words: words}
}

// Name returns the flag as the caller spelled it, without its value.
func (a Arg) Name() string {
	if word := a.words[0]; a.Flag != "" && !strings.HasPrefix(word, "--") {
		return word[:2]
	}
	name, _, _ := strings.Cut(a.words[0], "=")
	return name
}

// String returns the argument's words.
func (a Arg) String() string { return strings.Join(a.words, " ") }

// Words returns the command line, with the command first.
func (c *Call) Words() []string {
	return append(c.appendArgs(strings.Fields(c.Command.Path)), c.tail...)
}

func (c *Call) appendArgs(words []string) []string {
	words = slices.Grow(words, 2*len(c.Args))
	for _, arg := range c.Args {
		words = append(words, arg.words...)
	}
	return words
}

// Moved returns the call under another command, whose subcommand the first operands may name.
func (c *Call) Moved(to *Command) *Call {
	return parseFrom(to, append(c.appendArgs(nil), c.tail...))
}

// Value returns the value of the flag's last occurrence, which is the one that counts.
func (c *Call) Value(flag string) (value string, given bool) {
	for _, arg := range slices.Backward(c.Args) {
		if arg.Flag == flag {
			return arg.Value, true
		}
	}
	return "", false
}

// Get is Value for a flag whose absence means the same as an empty value.
func (c *Call) Get(flag string) string {
	value, _ := c.Value(flag)
	return value
}

// Has reports whether one of the flags is given.
func (c *Call) Has(flags ...string) bool {
	return slices.ContainsFunc(c.Args, func(a Arg) bool { return slices.Contains(flags, a.Flag) })
}

// On reports whether one of the switches is given and true.
func (c *Call) On(flags ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		value, given := c.Value(flag)
		if !given {
			return false
		}
		on, _ := strconv.ParseBool(value)
		return on
	})
}

// List returns the items of a list flag, to which each occurrence adds.
func (c *Call) List(flag string) []string {
	var items []string
	for _, arg := range c.Args {
		if arg.Flag == flag {
			items = append(items, SplitList(arg.Value)...)
		}
	}
	return items
}

// Operands returns the positional arguments.
func (c *Call) Operands() []string {
	var operands []string
	for _, arg := range c.Args {
		if arg.Flag == "" {
			operands = append(operands, arg.Value)
		}
	}
	if len(c.tail) > 0 && c.tail[0] == "--" {
		operands = append(operands, c.tail[1:]...)
	}
	return operands
}

// Set gives the flag one value, in the place of its first occurrence or else at the end.
func (c *Call) Set(flag, value string) {
	i := slices.IndexFunc(c.Args, func(a Arg) bool { return a.Flag == flag })
	if i < 0 {
		c.Args = append(c.Args, Flag(flag, value))
		return
	}
	arg := c.Args[i].As(flag, value)
	c.Remove(flag)
	c.Args = slices.Insert(c.Args, i, arg)
}

// Remove takes out every occurrence of the flag. The name "" takes out the operands.
func (c *Call) Remove(flag string) {
	c.Args = slices.DeleteFunc(c.Args, func(a Arg) bool { return a.Flag == flag })
	if flag == "" && len(c.tail) > 0 && c.tail[0] == "--" {
		c.tail = nil
	}
}

// SplitList reads the value of a list flag, which is one line of CSV.
func SplitList(value string) []string {
	if value == "" {
		return nil
	}
	if !strings.Contains(value, `"`) {
		return strings.Split(value, ",")
	}
	items, err := csv.NewReader(strings.NewReader(value)).Read()
	if err != nil {
		return []string{value}
	}
	return items
}

// JoinList is the inverse of SplitList.
func JoinList(items []string) string {
	quoted := slices.Clone(items)
	for i, item := range quoted {
		if strings.ContainsAny(item, ",\"\n") {
			quoted[i] = `"` + strings.ReplaceAll(item, `"`, `""`) + `"`
		}
	}
	return strings.Join(quoted, ",")
}
