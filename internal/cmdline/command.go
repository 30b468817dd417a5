// Package cmdline parses and edits a kubeadm command line the way kubeadm reads it.
//
// It knows every command and flag that any release has had, and nothing of which release has
// which. That knowledge is in package flagmap. Start at [Parse].
package cmdline

import (
	"slices"
	"strings"
)

//go:generate go run ../../tools/vocabulary

// A Command is a kubeadm command of some release.
type Command struct {
	Path    string // Such as "init phase certs". The root is "".
	group   bool
	aliases []string
	flags   []string
}

type kind uint8

const (
	unknown kind = iota
	boolean
	valued
)

// Commands returns every command, in order of path.
func Commands() []Command { return commands[:] }

// Lookup returns the command with that path, or nil.
func Lookup(path string) *Command {
	i, found := slices.BinarySearchFunc(commands[:], path, func(c Command, path string) int { return strings.Compare(c.Path, path) })
	if !found {
		return nil
	}
	return &commands[i]
}

// Knows reports whether the command has had the flag in any release.
func (c *Command) Knows(flag string) bool {
	return slices.Contains(c.flags, flag) || slices.Contains(commands[0].flags, flag)
}

// Flags returns the names of the command's own flags. Those of the root apply to every command.
func (c *Command) Flags() []string { return c.flags }

// IsGroup reports whether the command has subcommands.
func (c *Command) IsGroup() bool { return c.group }

// Is reports whether the command matches one of the patterns. A pattern is a path; with " *"
// appended, it also matches every command below that path, and "*" matches all.
func (c *Command) Is(patterns ...string) bool {
	for _, pattern := range patterns {
		top, subtree := strings.CutSuffix(pattern, " *")
		if pattern == "*" || c.Path == top || (subtree && c.Under(top)) {
			return true
		}
	}
	return false
}

// Under reports whether the command is the one at path, or lies below it.
func (c *Command) Under(path string) bool {
	rest, ok := strings.CutPrefix(c.Path, path)
	return ok && (rest == "" || rest[0] == ' ')
}

func (c *Command) child(word string) *Command {
	if strings.Contains(word, " ") {
		return nil
	}
	prefix := c.Path
	if prefix != "" {
		prefix += " "
	}
	if child := Lookup(prefix + word); child != nil {
		return child
	}
	for i := range commands {
		if child := &commands[i]; slices.Contains(child.aliases, word) {
			if name, ok := strings.CutPrefix(child.Path, prefix); ok && !strings.Contains(name, " ") {
				return child
			}
		}
	}
	return nil
}

// IsBool reports whether the flag is a switch, which never takes the next word.
func IsBool(flag string) bool { return kindOf(flag) == boolean }

// TakesValue reports whether the flag takes the next word, unless its value follows "=".
func TakesValue(flag string) bool { return kindOf(flag) == valued }

// IsList reports whether the flag takes comma-separated items.
func IsList(flag string) bool {
	switch flag {
	case "apiserver-cert-extra-sans", "component-configs", "discovery-token-ca-cert-hash", "feature-gates", "groups",
		"ignore-preflight-errors", "org", "pod-network-cidr", "service-cidr", "skip-phases", "usages":
		return true
	}
	return false
}

// IsOnByDefault reports whether leaving the switch out is the same as setting it.
func IsOnByDefault(flag string) bool {
	return flag == "allow-missing-template-keys" || flag == "certificate-renewal" || flag == "etcd-upgrade" || flag == "logtostderr"
}

// Spell returns a flag's name with its dashes.
func Spell(flag string) string {
	if len(flag) == 1 {
		return "-" + flag
	}
	return "--" + flag
}
