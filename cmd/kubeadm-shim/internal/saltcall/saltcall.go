// Package saltcall has the functions of Salt's kubeadm module, under Salt's names and with its
// return values, and those that the shim's own module and states add. Start at [Call]; the
// table of functions is in functions.go.
package saltcall

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// Args are a function's arguments by name. A value is text in one of Salt's spellings, or what
// encoding/json makes of JSON with UseNumber.
type Args map[string]any

// A function takes every flag that its command has had in any release, named with underscores.
type function struct {
	name     string
	command  string     // As the stock module sends it.
	also     string     // Another command whose flags it takes.
	operand  string     // The argument that is the command's operand.
	own      []argument // Arguments that are no flags.
	required []string
	fixed    []string // Flags that are always sent.
	added    bool     // Salt's own module does not have it.

	// run is nil for a function that returns kubeadm's stdout.
	run func(*call) (any, error)
}

// An argument is one that the function itself reads.
type argument struct {
	name  string
	shape shape
}

// Names returns the names of all functions.
func Names() (names []string) {
	for _, f := range functions() {
		names = append(names, f.name)
	}
	return names
}

// modulePrefix may stand before a function's name.
const modulePrefix = "kubeadm."

func find(name string) (_ *function, ok bool) {
	all := functions()
	i := slices.IndexFunc(all, func(f function) bool { return f.name == strings.TrimPrefix(name, modulePrefix) })
	if i < 0 {
		return nil, false
	}
	return &all[i], true
}

// lookup is find with an error that has the nearest name.
func lookup(name string) (*function, error) {
	f, ok := find(name)
	if !ok {
		return nil, unknown("function", strings.TrimPrefix(name, modulePrefix), "", Names())
	}
	return f, nil
}

// Call runs a function. The outcome is never nil, and its Runs say what kubeadm was given.
func Call(ctx context.Context, client kubeadmwrap.Client, name string, args Args) (any, *node.Outcome, error) {
	f, err := lookup(name)
	if err != nil {
		return nil, &node.Outcome{}, err
	}
	return f.call(ctx, client, args)
}

func (f *function) call(ctx context.Context, client kubeadmwrap.Client, args Args) (any, *node.Outcome, error) {
	c := &call{ctx: ctx, client: client, outcome: &node.Outcome{}}
	if err := c.bind(f, args); err != nil {
		return nil, c.outcome, err
	}
	c.outcome.Comment = "Ran kubeadm." + f.name
	run := f.run
	if run == nil {
		run = (*call).stdout
	}
	result, err := run(c)
	return result, c.outcome, err
}

// StockLine returns the start of the command line that Salt's own module sends for a function,
// and how it spells each argument there. It reports false for a function that it does not have.
func StockLine(name string) (command []string, spell func(argument, value string) []string, ok bool) {
	f, ok := find(name)
	if !ok || f.added {
		return nil, nil, false
	}
	return slices.Concat(strings.Fields(f.command), f.fixed), func(argument, value string) []string {
		flag := flagOf(argument)
		on, isSwitch := readSwitch(value)
		switch {
		case argument == f.operand:
			return []string{value}
		case !slices.Contains(f.parameters(), argument), f.owns(argument), isSwitch && !on:
			return nil
		case cmdline.IsBool(flag):
			return []string{"--" + flag}
		}
		return []string{"--" + flag + "=" + value}
	}, true
}

func flagOf(argument string) string { return strings.ReplaceAll(argument, "_", "-") }

func (f *function) owns(name string) bool {
	return slices.ContainsFunc(f.own, func(a argument) bool { return a.name == name })
}

func (f *function) shapeOf(name string) shape {
	for _, a := range f.own {
		if a.name == name {
			return a.shape
		}
	}
	switch {
	case cmdline.IsBool(flagOf(name)):
		return onOff
	case cmdline.IsList(flagOf(name)), f.name == "token_delete" && name == f.operand:
		return list
	}
	return single
}

func (f *function) parameters() (names []string) {
	for _, a := range f.own {
		names = append(names, a.name)
	}
	names = append(names, strings.Fields(f.operand)...)
	if f.command != "" {
		names = append(names, "rootfs", "v")
	}
	for _, path := range []string{f.command, f.also} {
		for _, flag := range cmdline.Lookup(path).Flags() {
			// Another format would not be the function's return value.
			if path != "" && !slices.Contains([]string{"o", "output", "experimental-output"}, flag) && !slices.Contains(f.fixed, "--"+flag) {
				names = append(names, strings.ReplaceAll(flag, "-", "_"))
			}
		}
	}
	return names
}

// A call is one function with its arguments read.
type call struct {
	ctx     context.Context
	client  kubeadmwrap.Client
	outcome *node.Outcome

	command  []string
	flags    []string
	operands []string
	own      map[string]string
	joinData goals.JoinData
}

func (c *call) on(name string) bool { return c.own[name] == "true" }

func (c *call) bind(f *function, args Args) error {
	c.command = strings.Fields(f.command)
	c.flags = slices.Clone(f.fixed)
	c.own = map[string]string{}
	given := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !slices.Contains(f.parameters(), name) {
			return unknown("argument", name, " of "+f.name, f.parameters())
		}
		if f.shapeOf(name) == joinInfo {
			data, err := readJoinInfo(args[name])
			if err != nil {
				return err
			}
			c.joinData = data
			continue
		}
		items, err := readValue(args[name], f.shapeOf(name))
		if err != nil {
			return usage(fmt.Sprintf("%s of %s %v", name, f.name, err), "fix the value; in YAML, quotes keep it a string")
		}
		given[name] = items != nil
		switch {
		case items == nil:
		case name == "config" && strings.Contains(items[0], "\n"):
			c.takeConfigText(items[0])
		case name == f.operand:
			c.operands = items
		case f.owns(name):
			c.own[name] = items[0]
		case items[0] == "false" && cmdline.IsBool(flagOf(name)) && !cmdline.IsOnByDefault(flagOf(name)):
		case cmdline.IsList(flagOf(name)):
			c.flags = append(c.flags, cmdline.Flag(flagOf(name), cmdline.JoinList(items)).String())
		case cmdline.IsBool(flagOf(name)) && items[0] == "true":
			c.flags = append(c.flags, "--"+flagOf(name))
		default:
			c.flags = append(c.flags, "--"+flagOf(name)+"="+items[0])
		}
	}
	for _, name := range f.required {
		if !given[name] {
			return usage(f.name+" needs the argument "+name, "pass "+name+"=VALUE")
		}
	}
	if slices.ContainsFunc(c.operands, func(operand string) bool { return strings.HasPrefix(operand, "-") }) {
		return usage(f.operand+" of "+f.name+" starts with a dash", "flags are arguments of their own")
	}
	return nil
}

// takeConfigText lets the text of a config file stand in for its path. It stays off the disk.
func (c *call) takeConfigText(text string) {
	c.client.ReadConfig = func(string) ([]byte, error) { return []byte(text), nil }
	c.flags = append(c.flags, "--config=config")
}

func (c *call) line() []string { return slices.Concat(c.command, c.operands, c.flags) }

// kubeadm runs one command, and records it in the outcome.
func (c *call) kubeadm(args []string) (*kubeadmwrap.Result, any, error) {
	run, value, err := c.client.RunParsed(c.ctx, args...)
	o := c.outcome
	o.Runs = append(o.Runs, run)
	o.Changed = o.Changed || run.Changed
	o.Kubeadm = run.Kubeadm
	return run, value, err
}

func (c *call) stdout() (any, error) {
	run, _, err := c.kubeadm(c.line())
	if err != nil {
		return nil, err
	}
	return strings.TrimRight(run.Output, " \t\r\n"), nil
}

func usage(message, hint string) error {
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUsage, Message: message, Hint: hint}
}

func unknown(kind, name, of string, known []string) error {
	if len(known) == 0 {
		return usage(fmt.Sprintf("unknown %s %q%s", kind, name, of), "it takes none")
	}
	nearest := words.Nearest(name, known)
	if name == "control_plane_endpoint" && slices.Contains(known, "api_server_endpoint") { // What it is called on join.
		nearest = "api_server_endpoint"
	}
	return usage(fmt.Sprintf("unknown %s %.60q%s; the nearest is %s", kind, name, of, nearest), "use "+nearest+", or one of: "+strings.Join(known, ", "))
}
