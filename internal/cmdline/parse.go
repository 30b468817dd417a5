package cmdline

import (
	"slices"
	"strings"
)

// Parse reads a command line, without the program's name. It cannot fail: a word that no release
// knows is kept as it is, for kubeadm to check.
func Parse(words []string) *Call {
	return parseFrom(&commands[0], slices.Clone(words))
}

func parseFrom(command *Command, words []string) *Call {
	for command.group {
		i := firstOperand(command, words)
		if i < 0 {
			break
		}
		child := command.child(words[i])
		if child == nil {
			break
		}
		command = child
		words = slices.Delete(words, i, i+1)
	}

	call := &Call{Command: command, Args: make([]Arg, 0, len(words))}
	for len(words) > 0 && words[0] != "--" {
		used := call.parseWord(words)
		if used == 0 {
			break
		}
		words = words[used:]
	}
	call.tail = words
	return call
}

// firstOperand finds the word that may name a subcommand. As in kubeadm, a flag that is not a
// switch of the command at this level swallows the next word.
func firstOperand(command *Command, words []string) int {
	for i := 0; i < len(words); i++ {
		word, flag := words[i], ""
		switch {
		case word == "--":
			return -1
		case word == "" || (word[0] == '-' && strings.Contains(word, "=")):
			continue
		case word[0] != '-':
			return i
		case strings.HasPrefix(word, "--"):
			flag = word[2:]
		case len(word) == 2:
			flag = flagOf(word[1])
		default:
			continue
		}
		if !IsBool(flag) || !command.Knows(flag) || flag == "help" { // kubeadm adds --help only later.
			i++
		}
	}
	return -1
}

// parseWord appends the arguments in words[0] and returns how many words they took.
// It returns 0 for a flag whose value is missing.
func (c *Call) parseWord(words []string) int {
	word := words[0]
	if len(word) < 2 || word[0] != '-' {
		c.Args = append(c.Args, Operand(word))
		return 1
	}
	if word[1] != '-' {
		return c.parseLetters(words)
	}
	name, value, inline := strings.Cut(word[2:], "=")
	arg := Arg{Flag: name, Value: value, words: words[:1:1]}
	switch kind := kindOf(name); {
	case kind == unknown || name == "o":
		arg.Flag = word
		arg.Value = ""
	case inline:
	case kind == boolean:
		arg.Value = "true"
	case len(words) == 1:
		return 0
	default:
		arg.Value = words[1]
		arg.words = words[:2:2]
	}
	c.Args = append(c.Args, arg)
	return len(arg.words)
}

// parseLetters reads a cluster such as -yf, -fv5 or -o=short, as one argument for each letter.
func (c *Call) parseLetters(words []string) int {
	before := len(c.Args)
	for rest := words[0][1:]; rest != ""; rest = rest[1:] {
		arg := Arg{Flag: flagOf(rest[0]), Value: rest[1:], words: []string{"-" + rest}}
		switch {
		case arg.Flag == "":
			c.Args = append(c.Args[:before], Arg{Flag: words[0], words: words[:1:1]})
			return 1
		case len(rest) > 2 && rest[1] == '=':
			arg.Value = rest[2:]
		case IsBool(arg.Flag):
			c.Args = append(c.Args, Arg{Flag: arg.Flag, Value: "true", words: []string{"-" + rest[:1]}})
			continue
		case len(rest) > 1:
		case len(words) == 1:
			c.Args = c.Args[:before]
			return 0
		default:
			arg.Value = words[1]
			arg.words = append(arg.words, words[1])
		}
		c.Args = append(c.Args, arg)
		return len(arg.words)
	}
	return 1
}
