package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A shim is one build of the program. Its methods find out what it accepts by calling it. They
// depend on no wording: each compares the answer for a name with the answer for a made-up name.
type shim func(question) answer

type question struct {
	args, env       []string
	stdin, settings string
}

type answer struct {
	exitCode int
	text     string

	// From the result object, if the text is one.
	Error  struct{ Code, Message, Hint string }
	Result struct {
		Checks []struct{ Name, Detail string }
	}
}

func newAnswer(exitCode int, text string) answer {
	a := answer{exitCode: exitCode, text: text}
	_ = json.Unmarshal([]byte(text), &a) // Help is not JSON, and only doctor's result has this shape.
	return a
}

const (
	madeUp = "zzmadeup"

	// joinData is for --stdin. The address is the throwaway host's own.
	joinData = `{"endpoint": "127.0.0.1:6443", "token": "abcdef.0123456789abcdef", ` +
		`"ca_cert_hash": "sha256:0000000000000000000000000000000000000000000000000000000000000000"}`
)

// goalNeeds has the flags without which a goal is a usage error.
var goalNeeds = map[string][]string{"upgrade": {"--to=" + sampleVersion}}

func (s shim) help(command ...string) answer {
	return s(question{args: slices.Concat(command, []string{"--help"})})
}

// hasCommand relies on a word that is no command going to kubeadm, which is not there.
func (s shim) hasCommand(name string) bool {
	own := s.help(name)
	return own.exitCode == 0 && own.text != s.help(madeUp).text
}

// takesFlag is for the flags of a command, or with no command for those that stand before one.
func (s shim) takesFlag(command []string, f flag) bool {
	return f.isKnownTo(func(spelling string) bool {
		return s.help(slices.Concat(command, []string{spelling})...).exitCode == 0
	})
}

func (s shim) ensures(args ...string) bool {
	a := s(question{args: append([]string{"ensure"}, args...), stdin: joinData})
	return a.Error.Code != "usage"
}

func (s shim) hasGoal(goal string) bool {
	return s.ensures(append([]string{goal}, goalNeeds[goal]...)...) && !s.ensures(madeUp)
}

// goalTakesFlag runs the goal, since help is printed whichever goal a flag is for.
func (s shim) goalTakesFlag(goal string, f flag, beforeGoal bool) bool {
	needs := slices.DeleteFunc(slices.Clone(goalNeeds[goal]), func(need string) bool { return need == f.String() })
	return f.isKnownTo(func(spelling string) bool {
		if beforeGoal {
			return s.ensures(slices.Concat([]string{spelling, goal}, needs)...)
		}
		return s.ensures(slices.Concat([]string{goal, spelling}, needs)...)
	})
}

// call gives each argument as null, which means that it is left out.
func (s shim) call(function string, arguments ...string) answer {
	var fields []string
	for _, name := range arguments {
		fields = append(fields, fmt.Sprintf("%q: null", name))
	}
	return s(question{args: []string{"call", function, "--stdin"}, stdin: "{" + strings.Join(fields, ", ") + "}"})
}

func (s shim) hasFunction(function string) bool {
	return !s.takesArgument(function, madeUp)
}

// takesArgument relies on a known argument that is null making no difference.
func (s shim) takesArgument(function, argument string) bool {
	return s.call(function, argument).Error == s.call(function).Error
}

func (s shim) needsNoArgument(function string) bool {
	return s.call(function).Error.Code != "usage"
}

// reads reports whether doctor shows the value that a file or the environment gives a setting.
func (s shim) reads(setting, value string, q question) bool {
	q.args = []string{"doctor", "--json"}
	for _, check := range s(q).Result.Checks {
		if check.Name == setting && strings.Contains(check.Detail, value) {
			return true
		}
	}
	return false
}
