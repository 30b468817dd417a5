package main

import (
	"cmp"
	"regexp"
)

// A flag is a name with a value that it accepts. A switch has none.
type flag struct{ name, value string }

func (f flag) String() string {
	if f.value == "" {
		return "--" + f.name
	}
	return "--" + f.name + "=" + f.value
}

// isKnownTo reports whether a command knows the flag, given what it accepts. Some commands pass
// every unknown flag on to kubeadm, so accepting it is not enough: the command also has to refuse
// either a made-up flag or a bad value.
func (f flag) isKnownTo(accepts func(spelling string) bool) bool {
	if !accepts(f.String()) {
		return false
	}
	return !accepts(flag{madeUp, f.value}.String()) || !accepts(flag{f.name, madeUp}.String())
}

const sampleVersion = "v1.34.3"

// sampleValues has a valid value by the name of a flag, or else by the type that help gives for it.
var sampleValues = map[string]string{
	"control-plane-endpoint": "k8s.example:6443",
	"format":                 "json",
	"mode":                   "observe",
	"certificate-key":        "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff",

	"duration": "1h",
	"int":      "1",
	"version":  sampleVersion,
}

// flagLine matches pflag's line for a flag: "  -t, --to version   text", with no type for a switch.
var flagLine = regexp.MustCompile(`(?m)^ +(?:-\w, )?--([a-z][a-z0-9-]*)(?: ([^\s\[]+))?(?:\[\S*\])?(?:  |$)`)

func flagsInHelp(help string) (flags []flag) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		f := flag{name: match[1]}
		if kind := match[2]; kind != "" {
			f.value = cmp.Or(sampleValues[f.name], sampleValues[kind], "/var/sample")
		}
		flags = append(flags, f)
	}
	return flags
}
