package e2e

import (
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

const differentialSeed = 1

// A generatedCall is one call for one release.
type generatedCall struct {
	Command string // Its path, such as "init phase certs ca".
	Line    string // For a shell.
	Help    bool
	Vouches bool // It is there to reach the command: no newer release has it.
}

// A generator makes the calls for one release. They do not depend on which releases are installed.
type generator struct {
	t        *testing.T
	release  string
	commands surface.Surface
	random   *rand.Rand
}

func generateCalls(t *testing.T, release string) []generatedCall {
	commands, err := surface.Recorded(release)
	require.NoError(t, err)
	hash := fnv.New64()
	hash.Write([]byte(release))
	g := generator{t: t, release: release, commands: commands, random: rand.New(rand.NewPCG(differentialSeed, hash.Sum64()))}
	return slices.Concat(g.bareCalls(), g.callsWithFlags(), g.callsWithSettings(), g.callsWithPatches(), g.callsForHelp(), g.callsAtEdges())
}

// bareCalls has a call for each command that no newer release has. So the releases together reach every command.
func (g generator) bareCalls() (calls []generatedCall) {
	own := maps.Clone(g.commands)
	releases := surface.Releases()
	for _, newer := range releases[slices.Index(releases, g.release)+1:] {
		commands, err := surface.Recorded(newer)
		require.NoError(g.t, err)
		for command := range commands {
			delete(own, command)
		}
	}
	for _, command := range own.Paths() {
		call := g.call(command, nil)
		if g.isGroup(command) || commandIs(command, reachedByHelp...) {
			call = generatedCall{Command: command, Line: "kubeadm " + command + " --help", Help: true}
		}
		call.Vouches = true
		calls = append(calls, call)
	}
	return calls
}

// callsWithFlags gives commands some of their own flags, and one that every command has.
func (g generator) callsWithFlags() (calls []generatedCall) {
	for range 10 {
		command := g.commandWith()
		flags := map[string]string{}
		for range 3 {
			flag := pick(g, g.commands[command].FlagNames())
			if flag != "config" {
				flags[flag] = g.value(command, flag)
			}
		}
		if global := pick(g, g.commands[""].FlagNames()); global != "help" {
			flags[global] = g.value("", global)
		}
		calls = append(calls, g.call(command, flags))
	}
	return calls
}

// callsWithSettings gives each setting to a command that uses it, and to any command that reads a config file.
func (g generator) callsWithSettings() (calls []generatedCall) {
	for _, s := range componentSettings {
		calls = append(calls, g.callWithConfig(s.usedBy, s.name), g.callWithConfig(g.commandWith("config", "old-config"), s.name))
	}
	return append(calls, g.callWithConfig("init", pick(g, componentSettings).name), g.callWithConfig("config migrate", sampleConfig))
}

func (g generator) callWithConfig(command, name string) generatedCall {
	flag := g.firstFlag(command, "config", "old-config")
	return g.call(command, map[string]string{flag: g.configFile(command, name)})
}

// callsWithPatches gives each patch to a command that uses it, and to any command that takes patches.
func (g generator) callsWithPatches() (calls []generatedCall) {
	if g.firstFlag("init", "patches", "experimental-patches") == "" {
		return nil
	}
	for _, p := range patchDirectories {
		for _, command := range []string{p.usedBy, g.commandWith("patches", "experimental-patches")} {
			flag := g.firstFlag(command, "patches", "experimental-patches")
			calls = append(calls, g.call(command, map[string]string{flag: "patches/" + p.name}))
		}
	}
	return calls
}

// callsForHelp adds --help to calls that might be refused without it.
func (g generator) callsForHelp() (calls []generatedCall) {
	s := pick(g, componentSettings)
	calls = append(calls, g.call(s.usedBy, map[string]string{"config": g.configFile(s.usedBy, s.name), "help": ""}))
	command := g.commandWith()
	flags := map[string]string{"help": ""}
	for _, flag := range g.commands[command].FlagNames() {
		flags[flag] = g.value(command, flag)
	}
	return append(calls, g.call(command, flags))
}

func (g generator) callsAtEdges() (calls []generatedCall) {
	for _, edge := range edgeCalls {
		if among(g.release, edge.in) {
			calls = append(calls, g.call(edge.command, edge.flags))
		}
	}
	return calls
}

// call writes a call with those flags and values, and with what the command needs besides.
func (g generator) call(command string, given map[string]string) generatedCall {
	flags := map[string]string{}
	maps.Copy(flags, given)
	words := []string{"kubeadm", command}
	for _, n := range needs {
		if !commandIs(command, n.on...) || (n.notInFile && flags["config"] != "") {
			continue
		}
		words = append(words, n.words)
		for _, flag := range n.flags {
			if _, isGiven := flags[flag]; !isGiven && g.firstFlag(command, flag) != "" {
				flags[flag] = g.value(command, flag)
			}
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		words = append(words, g.spell(flag, flags[flag]))
	}
	_, help := flags["help"]
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	return generatedCall{Command: command, Line: strings.Join(words, " "), Help: help}
}

// isGroup reports whether a command only holds others.
func (g generator) isGroup(command string) bool {
	return command == "" || cmdline.Lookup(command).IsGroup()
}

func (g generator) spell(flag, value string) string {
	if value == "" {
		return "--" + flag
	}
	return "--" + flag + pick(g, []string{"=", " "}) + value
}

// value returns a value for a flag, which is empty for a switch.
func (g generator) value(command, flag string) string {
	switch {
	case g.commands[command].Flags[flag].Bool:
		return ""
	case flag == "config" || flag == "old-config":
		return g.configFile(command, pick(g, componentSettings).name)
	case flag == "patches" || flag == "experimental-patches":
		return "patches/" + pick(g, patchDirectories).name
	}
	require.NotEmpty(g.t, flagValues[flag], "flagValues lacks --%s", flag)
	return pick(g, flagValues[flag])
}

func (g generator) configFile(command, name string) string {
	if commandIs(command, "upgrade *") && among(g.release, "1.30+") { // It takes no other kind.
		return "upgrade.yaml"
	}
	return configName(name, pick(g, readableAPIs(g.release)))
}

// commandWith picks a command that does some work and has one of the flags, or any flag if none is named.
// It picks the first word first, or nearly every call would be a phase of init.
func (g generator) commandWith(flags ...string) string {
	families := map[string][]string{}
	for _, command := range g.commands.Paths() {
		hasFlag := g.firstFlag(command, flags...) != "" || (flags == nil && len(g.commands[command].Flags) > 0)
		if hasFlag && !g.isGroup(command) && !commandIs(command, slowCommands...) {
			first, _, _ := strings.Cut(command, " ")
			families[first] = append(families[first], command)
		}
	}
	names := slices.Sorted(maps.Keys(families))
	names = append(names, "init", "init", "join") // These have the most to get wrong.
	return pick(g, families[pick(g, names)])
}

// firstFlag returns the first of the flags that the command has, or "".
func (g generator) firstFlag(command string, flags ...string) string {
	for _, flag := range flags {
		if _, has := g.commands[command].Flags[flag]; has {
			return flag
		}
	}
	return ""
}

func pick[T any](g generator, from []T) T { return from[g.random.IntN(len(from))] }

func commandIs(command string, patterns ...string) bool {
	return cmdline.Lookup(command).Is(patterns...)
}

func among(release string, releases flagmap.Releases) bool {
	version, err := flagmap.ParseVersion(release)
	return err == nil && releases.Contains(version)
}
