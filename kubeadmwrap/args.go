package kubeadmwrap

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// Forever, as the lifetime of a token, makes one that never expires. Zero means kubeadm's default.
const Forever time.Duration = -1

// A line builds a command line in the newest spelling, and leaves out each zero value.
type line []string

func command(path string) line { return strings.Fields(path) }

func (l line) flag(name, value string) line {
	if value == "" {
		return l
	}
	return append(l, "--"+name+"="+value)
}

func (l line) on(name string, set bool) line {
	if !set {
		return l
	}
	return append(l, "--"+name)
}

func (l line) list(name string, items []string) line { return l.flag(name, cmdline.JoinList(items)) }

func (l line) port(name string, port int) line {
	if port == 0 {
		return l
	}
	return l.flag(name, strconv.Itoa(port))
}

func (l line) lifetime(name string, d time.Duration) line {
	if d == 0 {
		return l
	}
	return l.flag(name, max(d, 0).String())
}

func (l line) gates(gates map[string]bool) line {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		items = append(items, name+"="+strconv.FormatBool(gates[name]))
	}
	return l.list("feature-gates", items)
}

// end adds the caller's own words, then the operands in a way that keeps them from being read as flags.
func (l line) end(extra []string, operands ...string) []string {
	l = append(l, extra...)
	operands = slices.DeleteFunc(slices.Clone(operands), func(s string) bool { return s == "" })
	if slices.ContainsFunc(operands, func(s string) bool { return s[0] == '-' }) {
		l = append(l, "--")
	}
	return append(l, operands...)
}
