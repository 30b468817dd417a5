package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A promise is a spelling that a shim may accept.
type promise struct {
	kind, spelling string
	keptBy         func(shim) bool
}

// The kinds of promise. Every release has some of each.
const (
	commandKind  = "command"
	flagKind     = "flag"
	goalKind     = "goal"
	goalFlagKind = "goal's flag"
	functionKind = "function"
	argumentKind = "argument"
	settingKind  = "setting"
)

// compareShims reports each spelling that the released shim accepts and today's does not.
func compareShims(released, today shim) (r report, err error) {
	d := discovery{released: released}
	d.findAll()
	for _, kind := range []string{commandKind, flagKind, goalKind, goalFlagKind, functionKind, argumentKind, settingKind} {
		if !slices.ContainsFunc(d.promises, func(p promise) bool { return p.kind == kind }) {
			return r, fmt.Errorf("found no %s in the released shim; teach tools/contract to read its help", kind)
		}
	}
	for _, p := range d.promises {
		r.hold(p.keptBy(today), "lost the %s `%s`", p.kind, p.spelling)
	}
	return r, nil
}

// A discovery takes candidates from the released shim's help and hints, and keeps those that it accepts.
type discovery struct {
	released shim
	promises []promise
}

// try records a promise if the released shim keeps it, and reports whether it does.
func (d *discovery) try(kind, spelling string, keptBy func(shim) bool) bool {
	if !keptBy(d.released) {
		return false
	}
	d.promises = append(d.promises, promise{kind, spelling, keptBy})
	return true
}

func (d *discovery) findAll() {
	overview := d.released.help().text
	options := flagsInHelp(overview)
	d.findFlags(nil, options)
	d.findSettings(options)
	for _, name := range words(overview) {
		isCommand := d.try(commandKind, name, func(s shim) bool { return s.hasCommand(name) })
		if !isCommand {
			continue
		}
		help := d.released.help(name).text
		if name == "ensure" {
			d.findGoals(help, options)
		} else {
			d.findFlags([]string{name}, slices.Concat(flagsInHelp(help), options))
		}
	}
	d.findFunctions()
}

func (d *discovery) findFlags(command []string, candidates []flag) {
	for _, f := range distinct(candidates) {
		spelling := strings.Join(slices.Concat(command, []string{f.String()}), " ")
		d.try(flagKind, spelling, func(s shim) bool { return s.takesFlag(command, f) })
	}
}

func (d *discovery) findGoals(help string, options []flag) {
	for _, goal := range words(help) {
		isGoal := d.try(goalKind, "ensure "+goal, func(s shim) bool { return s.hasGoal(goal) })
		if !isGoal {
			continue
		}
		own := flagsInHelp(help + d.released.help("ensure", goal).text)
		for _, f := range distinct(slices.Concat(own, options)) {
			d.try(goalFlagKind, fmt.Sprint("ensure ", goal, " ", f), func(s shim) bool { return s.goalTakesFlag(goal, f, false) })
			d.try(goalFlagKind, fmt.Sprint("ensure ", f, " ", goal), func(s shim) bool { return s.goalTakesFlag(goal, f, true) })
		}
	}
}

// findFunctions reads the hints for an unknown function and an unknown argument, which list the known ones.
func (d *discovery) findFunctions() {
	for _, function := range words(d.released.call(madeUp).Error.Hint) {
		call := "call " + function
		isFunction := d.try(functionKind, call, func(s shim) bool { return s.hasFunction(function) })
		if !isFunction {
			continue
		}
		d.try("call with no argument", call, func(s shim) bool { return s.needsNoArgument(function) })
		for _, argument := range words(d.released.call(function, madeUp).Error.Hint) {
			d.try(argumentKind, call+" "+argument+"=", func(s shim) bool { return s.takesArgument(function, argument) })
		}
	}
}

func (d *discovery) findSettings(options []flag) {
	for _, f := range options {
		name := strings.ReplaceAll(f.name, "-", "_")
		value := cmp.Or(f.value, "true")
		line := name + ": " + value
		variable := "KUBEADM_SHIM_" + strings.ToUpper(name) + "=" + value
		d.try(settingKind, line, func(s shim) bool { return s.reads(name, value, question{settings: line}) })
		d.try(settingKind, variable, func(s shim) bool { return s.reads(name, value, question{env: []string{variable}}) })
	}

	const line, otherFile = "mode: observe", "KUBEADM_SHIM_CONFIG=/nonexistent"
	d.try(settingKind, otherFile, func(s shim) bool {
		return !s.reads("mode", "observe", question{settings: line, env: []string{otherFile}})
	})
}

var word = regexp.MustCompile(`\b[a-z][a-z0-9_-]*`)

func words(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(word.FindAllString(text, -1))))
}

func distinct(flags []flag) (each []flag) {
	for _, f := range flags {
		if !slices.Contains(each, f) {
			each = append(each, f)
		}
	}
	return each
}
