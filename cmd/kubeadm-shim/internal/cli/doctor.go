package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/locate"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const errFaults kubeadmwrap.Code = "faults"

func doctorCommand() command {
	return command{
		name: "doctor", usage: "[--json]", printsText: true,
		summary: "Check that the shim is set up correctly\nExits 1 for a fault. A note is something to know, or to choose.",
		example: "kubeadm-shim doctor",
		setUp: func(a *app, flags *pflag.FlagSet) action {
			flags.Bool("json", false, "print the result object")
			return noOperands("doctor", a.doctor)
		},
	}
}

// The outcomes of a diagnosis.
const (
	fine  = "ok"
	note  = "note"
	fault = "fault"
)

type diagnosis struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"` // A command.
}

func (a *app) doctor(ctx context.Context) error {
	all := slices.Concat(diagnoseLaunchers(), a.diagnoseKubeadm(ctx), a.diagnoseSettings(), []diagnosis{diagnoseCache()}, a.diagnoseLog())
	var text strings.Builder
	var faults []diagnosis
	for _, d := range all {
		fmt.Fprintf(&text, "%-5s  %-24s %s\n", d.Status, d.Name, d.Detail)
		if d.Fix != "" {
			fmt.Fprintf(&text, "%31s $ %s\n", "", d.Fix)
		}
		if d.Status == fault {
			faults = append(faults, d)
		}
	}
	a.reply.Result = object{"checks": all}
	a.reply.Comment = "Found " + plural(len(faults), "fault")
	var err error
	if faults != nil {
		err = errFound{&kubeadmwrap.Error{Code: errFaults, Message: a.reply.Comment + ": " + faults[0].Detail, Hint: faults[0].Fix}}
	}
	if a.json {
		return err
	}
	return cmp.Or(a.printText(harmlessLines(text.String()+a.reply.Comment+"\n")), err)
}

// untrusted returns the fault for an error of package private, and otherwise one with the fix given.
func untrusted(name string, err error, fix string) diagnosis {
	if other := (*private.Error)(nil); errors.As(err, &other) {
		fix = other.Remedy()
	}
	return diagnosis{name, fault, err.Error(), fix}
}

func (a *app) diagnoseKubeadm(ctx context.Context) []diagnosis {
	k, err := a.settings.client().Detect(ctx)
	a.reply.setKubeadm(k)
	switch {
	case k.Path == "":
		return []diagnosis{{"real kubeadm", fault, err.Error(), "apt-get install kubeadm  # or dnf; or set `kubeadm: PATH` in " + settingsFile()}}
	case err != nil:
		return []diagnosis{{"real kubeadm", fault, err.Error(), k.Path + " version -o short"}}
	}
	all := []diagnosis{{"real kubeadm", fine, k.Path + ", which no other user can change", ""}, {"version", fine, k.Version.String() + ", which the table covers", ""}}
	if err := private.Check(k.Path); err != nil {
		all[0] = untrusted("real kubeadm", err, "ls -l "+k.Path)
	}
	if _, err := flagmap.For(k.Version); err != nil {
		all[1] = diagnosis{"version", fault, err.Error(), "echo 'mode: \"off\"' >>" + settingsFile()}
	} else if !flagmap.Supported.Contains(k.Version) {
		all[1] = diagnosis{"version", note, newerThanTable(k.Version), ""}
	}
	if self, err := os.Executable(); err == nil {
		if err := private.Check(self); err != nil {
			all = append(all, untrusted("the shim", err, "ls -l "+self))
		}
	}
	return all
}

func (a *app) diagnoseSettings() (all []diagnosis) {
	edit := "${EDITOR:-vi} " + settingsFile()
	if a.settingsErr != nil {
		all = append(all, untrusted("settings", a.settingsErr, edit))
	}
	for _, warning := range a.reply.Warnings {
		all = append(all, diagnosis{"settings", fault, warning, edit})
	}
	a.reply.Warnings = nil
	for i, s := range a.settings {
		d := diagnosis{settingRules[i].name, fine, s.value + ", from " + s.source, ""}
		if s.value == "" {
			d.Detail = "not set"
		} else if i == modeSetting && a.settings.mode() != kubeadmwrap.ModeTranslate {
			d.Status = note
		}
		all = append(all, d)
	}

	endpoint := a.settings[endpointSetting].value
	// From 1.33 a control plane's kubelet.conf has its own address, so admin.conf comes first.
	for _, kubeconfig := range []string{"", "/etc/kubernetes/kubelet.conf"} {
		info, err := kubeadmwrap.ReadJoinInfo("", kubeconfig)
		if err != nil || endpoint == "" {
			continue
		}
		d := diagnosis{"cluster endpoint", fine, info.Endpoint + ", as the setting says", ""}
		if host, _, _ := net.SplitHostPort(info.Endpoint); info.Endpoint != endpoint && host != strings.Trim(endpoint, "[]") {
			d.Status = fault
			d.Detail = "this node's cluster is at " + info.Endpoint + ", and the setting says " + endpoint
			d.Fix = "unset " + settingRules[endpointSetting].env
			if strings.HasPrefix(a.settings[endpointSetting].source, settingsFile()) {
				d.Fix = `sed -i 's/^control_plane_endpoint:.*/control_plane_endpoint: "` + info.Endpoint + `"/' ` + settingsFile()
			}
		}
		return append(all, d)
	}
	return all
}

func diagnoseCache() diagnosis {
	dir := string(locate.DefaultCache())
	switch err := private.Check(dir); {
	case dir == "":
		return diagnosis{"cache", note, "this user has no cache directory, so each call asks kubeadm for its version", ""}
	case errors.Is(err, fs.ErrNotExist):
		return diagnosis{"cache", note, dir + " is not there: kubeadm is a script, or the directory cannot be made", "mkdir -p -m 700 " + dir}
	case err != nil:
		return untrusted("cache", err, "rm -rf "+dir)
	}
	return diagnosis{"cache", fine, dir, ""}
}

// diagnoseLog lists the callers that the log shows to be out of date.
func (a *app) diagnoseLog() (all []diagnosis) {
	path := a.settings[logFileSetting].value
	if path == "" {
		return nil
	}
	path, _ = filepath.Abs(path)
	if private.CheckLog(path) != nil && os.Geteuid() == 0 {
		return []diagnosis{untrusted("call log", private.CheckLog(path), "mkdir -p -m 700 "+filepath.Dir(path))}
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return []diagnosis{{"call log", note, "only root can read " + path, ""}}
	}
	last, counts := map[string]logEntry{}, map[string]int{}
	if err == nil {
		defer f.Close()
		lines := bufio.NewScanner(f)
		for lines.Buffer(nil, maxStdin); lines.Scan(); {
			var e logEntry
			bySetting := func(c flagmap.Change) bool { return strings.Contains(c.From+c.To, "--control-plane-endpoint") }
			if json.Unmarshal(lines.Bytes(), &e) != nil {
				continue
			}
			e.Translations = slices.DeleteFunc(e.Translations, bySetting)
			if len(e.Translations)+len(e.Problems) > 0 {
				caller := cmp.Or(e.Caller.Script, e.Caller.Program) + ", run by " + cmp.Or(e.Parent.Script, e.Parent.Program, "nothing")
				last[caller] = e
				counts[caller]++
			}
		}
	}
	for _, caller := range slices.Sorted(maps.Keys(last)) {
		e := last[caller]
		d := diagnosis{"caller", note, fmt.Sprintf("%s: %s, last %s on %s: kubeadm %s", caller, plural(counts[caller], "call"), e.Outcome, e.Time.Format(time.DateOnly), strings.Join(e.Args, " ")), ""}
		if e.Caller.Script != "" {
			d.Fix = shellLine("kubeadm-shim", []string{"check", "--to", e.Kubeadm, e.Caller.Script})
		}
		all = append(all, d)
	}
	if all == nil {
		return []diagnosis{{"call log", fine, "no caller in " + path + " needs translation", ""}}
	}
	return all
}
