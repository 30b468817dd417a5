package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// version is set by the linker.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

func versionText() string {
	return fmt.Sprintf("kubeadm-shim %s (%s %s/%s)\ncovers kubeadm %s\n",
		buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, strings.Replace(string(flagmap.Supported), "-", " to ", 1))
}

func overview(flags *pflag.FlagSet) string {
	var list strings.Builder
	for _, c := range commands() {
		summary, _, _ := strings.Cut(c.summary, "\n")
		fmt.Fprintf(&list, "  %-10s %s\n", c.name, summary)
	}
	return `kubeadm-shim makes one kubeadm call work on every kubeadm from 1.13 to 1.37.

Usage:
  kubeadm ARGS...                     as a symlink named kubeadm: translate, then become kubeadm
  kubeadm-shim [OPTIONS] ARGS...      translate and run any kubeadm command; print one JSON object
  kubeadm-shim [OPTIONS] COMMAND ...

Commands:
` + list.String() + "\nOptions:\n" + flags.FlagUsages() + `
Each option but --timeout is also a setting: KUBEADM_SHIM_ and its name in capitals in the
environment, or its name with underscores in ` + defaultSettingsFile + `.

Example:
  kubeadm-shim --control-plane-endpoint k8s.example:6443 init --experimental-upload-certs
`
}

func (c command) help(flags *pflag.FlagSet) string {
	for _, s := range settingRules {
		_ = flags.MarkHidden(s.flag())
	}
	return fmt.Sprintf("%s\n\nUsage:\n  kubeadm-shim %s %s\n\nOptions:\n%s\nExample:\n  %s\n", c.summary, c.name, c.usage, flags.FlagUsages(), c.example)
}
