package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A toy is a small shim: the switches that each command and each goal takes, and so on.
type toy struct {
	commands, goals, functions map[string][]string
	settings                   []string
	strictGoals                bool // A goal refuses an unknown flag, where the released one passes it on.
}

func newToy() *toy {
	return &toy{
		commands:  map[string][]string{"": {"--quiet"}, "check": {"--fix", "--diff"}, "ensure": {"--test", "--stdin"}},
		goals:     map[string][]string{"init": {"--test", "--stdin"}, "certs": {"--test"}},
		functions: map[string][]string{"status": {"wait"}, "join": {"token", "node_name"}},
		settings:  []string{"quiet"},
	}
}

func usage(hint string) answer {
	return newAnswer(125, `{"error": {"code": "usage", "hint": "`+hint+`"}}`)
}

func (y *toy) ask(q question) answer {
	var flags, operands []string
	for _, arg := range q.args {
		if strings.HasPrefix(arg, "--") {
			flags = append(flags, arg)
		} else {
			operands = append(operands, arg)
		}
	}
	operands = append(operands, "", "")
	switch {
	case slices.Contains(flags, "--help"):
		return y.help(operands[0], flags[:len(flags)-1])
	case operands[0] == "ensure":
		return y.ensure(operands[1], flags)
	case operands[0] == "call":
		return y.call(operands[1], q.stdin)
	case slices.Contains(y.settings, "quiet") && q.settings == "quiet: true":
		return newAnswer(0, `{"result": {"checks": [{"name": "quiet", "detail": "true, from the file"}]}}`)
	}
	return answer{}
}

func (y *toy) help(command string, flags []string) answer {
	known, isCommand := y.commands[command]
	if !isCommand {
		return newAnswer(127, "no kubeadm")
	}
	if !isSubset(flags, known) {
		return usage("")
	}
	names := slices.Concat(slices.Collect(maps.Keys(y.commands)), slices.Collect(maps.Keys(y.goals)))
	return newAnswer(0, "some prose, "+strings.Join(names, " ")+"\n  "+strings.Join(known, "\n  "))
}

func (y *toy) ensure(goal string, flags []string) answer {
	known, isGoal := y.goals[goal]
	hasBadValue := slices.ContainsFunc(known, func(name string) bool { return slices.Contains(flags, name+"="+madeUp) })
	refusesFlag := y.strictGoals && !isSubset(flags, known)
	if !isGoal || hasBadValue || refusesFlag {
		return usage("")
	}
	return newAnswer(127, `{"error": {"code": "kubeadm_not_found"}}`)
}

func (y *toy) call(function, stdin string) answer {
	known, isFunction := y.functions[function]
	if !isFunction {
		return usage("use one of " + strings.Join(slices.Sorted(maps.Keys(y.functions)), ", "))
	}
	var given map[string]any
	if json.Unmarshal([]byte(stdin), &given) != nil || !isSubset(slices.Collect(maps.Keys(given)), known) {
		return usage("use one of " + strings.Join(known, ", "))
	}
	return answer{}
}

func TestCompareShims(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*toy)
		lost   string
	}{
		"nothing":              {func(*toy) {}, ""},
		"a new flag":           {func(y *toy) { y.commands["check"] = []string{"--fix", "--diff", "--new"} }, ""},
		"stricter goals":       {func(y *toy) { y.strictGoals = true }, ""},
		"a command":            {func(y *toy) { delete(y.commands, "check") }, "command `check`"},
		"a flag":               {func(y *toy) { y.commands["check"] = []string{"--fix"} }, "flag `check --diff`"},
		"an option":            {func(y *toy) { y.commands[""] = nil }, "flag `--quiet`"},
		"a goal":               {func(y *toy) { delete(y.goals, "certs") }, "goal `ensure certs`"},
		"a flag now passed on": {func(y *toy) { y.goals["init"] = []string{"--test"} }, "goal's flag `ensure init --stdin`"},
		"a function":           {func(y *toy) { delete(y.functions, "join") }, "function `call join`"},
		"an argument":          {func(y *toy) { y.functions["join"] = []string{"token"} }, "argument `call join node_name=`"},
		"a setting":            {func(y *toy) { y.settings = nil }, "setting `quiet: true`"},
	} {
		t.Run(name, func(t *testing.T) {
			today := newToy()
			c.change(today)
			r, err := compareShims(newToy().ask, today.ask)
			require.NoError(t, err)
			if c.lost == "" {
				assert.Empty(t, r.Broken)
			} else {
				assert.Contains(t, r.Broken, "lost the "+c.lost)
			}
		})
	}
}

func TestHelpThatShowsNothingIsAnError(t *testing.T) {
	released := newToy()
	released.goals = nil
	_, err := compareShims(released.ask, newToy().ask)
	assert.ErrorContains(t, err, "found no goal")
}

func TestFlagsInHelp(t *testing.T) {
	const help = `Usage: check [--prose] --to VERSION
      --fix[=true|false]   rewrite, as --diff shows
  -h, --help               help for check
      --to version         the release
      --wait duration      how long (default 1s)
      --log-file file      where
`
	want := []flag{{"fix", ""}, {"help", ""}, {"to", sampleVersion}, {"wait", "1h"}, {"log-file", "/var/sample"}}
	assert.Equal(t, want, flagsInHelp(help))
}
