// Package doctor checks how the shim is set up on this machine: who gets the drop-in, which kubeadm
// is behind it, the settings, the cache and the call log. Start at [Diagnose].
package doctor

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/locate"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// The outcomes of a diagnosis.
const (
	Fine  = "ok"
	Note  = "note" // Something to know, or to choose.
	Fault = "fault"
)

// A Diagnosis is the outcome of one check.
type Diagnosis struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"` // A command.
}

// A Setup is what settings.Load has returned.
type Setup struct {
	Settings settings.Settings
	Warnings []string
	Err      error
}

// Diagnose makes all the checks. It also returns as much as it has found out of the real kubeadm.
func Diagnose(ctx context.Context, setup Setup) ([]Diagnosis, kubeadmwrap.Kubeadm) {
	kubeadm, err := setup.Settings.Client().Detect(ctx)
	return slices.Concat(
		diagnoseLaunchers(),
		diagnoseKubeadm(kubeadm, err),
		diagnoseSettings(setup),
		diagnoseEndpoint(setup.Settings.Endpoint),
		[]Diagnosis{diagnoseCache()},
		diagnoseLog(setup.Settings.LogFile.Value),
	), kubeadm
}

// untrusted returns the fault for an error of package private, and otherwise one with the fix given.
func untrusted(name string, err error, fix string) Diagnosis {
	var exposed *private.Error
	if errors.As(err, &exposed) {
		fix = exposed.Remedy()
	}
	return Diagnosis{name, Fault, err.Error(), fix}
}

func diagnoseKubeadm(k kubeadmwrap.Kubeadm, detectErr error) []Diagnosis {
	const name = "real kubeadm"
	switch {
	case k.Path == "":
		return []Diagnosis{{name, Fault, detectErr.Error(), "apt-get install kubeadm  # or dnf; or set `kubeadm: PATH` in " + settings.File()}}
	case detectErr != nil:
		return []Diagnosis{{name, Fault, detectErr.Error(), k.Path + " version -o short"}}
	}
	program := Diagnosis{name, Fine, k.Path + ", which no other user can change", ""}
	if err := private.Check(k.Path); err != nil {
		program = untrusted(name, err, "ls -l "+k.Path)
	}
	all := []Diagnosis{program, diagnoseVersion(k.Version)}
	if self, err := os.Executable(); err == nil {
		if err := private.Check(self); err != nil {
			all = append(all, untrusted("the shim", err, "ls -l "+self))
		}
	}
	return all
}

func diagnoseVersion(v flagmap.Version) Diagnosis {
	if _, err := flagmap.For(v); err != nil {
		return Diagnosis{"version", Fault, err.Error(), `echo 'mode: "off"' >>` + settings.File()}
	}
	if !flagmap.Supported.Contains(v) {
		return Diagnosis{"version", Note, NewerThanTable(v), ""}
	}
	return Diagnosis{"version", Fine, v.String() + ", which the table covers", ""}
}

// NewerThanTable is the warning for a release that the rules do not know yet.
func NewerThanTable(v flagmap.Version) string {
	return v.String() + " is newer than the table (" + string(flagmap.Supported) + "), so what it changed is not translated"
}

func diagnoseSettings(setup Setup) (all []Diagnosis) {
	edit := "${EDITOR:-vi} " + settings.File()
	if setup.Err != nil {
		all = append(all, untrusted("settings", setup.Err, edit))
	}
	for _, warning := range setup.Warnings {
		all = append(all, Diagnosis{"settings", Fault, warning, edit})
	}
	for _, s := range setup.Settings.All() {
		d := Diagnosis{s.Name, Fine, s.Value + ", from " + s.Source, ""}
		if s.Value == "" {
			d.Detail = "not set"
		} else if s == &setup.Settings.Mode && setup.Settings.ClientMode() != kubeadmwrap.ModeTranslate {
			d.Status = Note
		}
		all = append(all, d)
	}
	return all
}

// diagnoseEndpoint compares the setting with the cluster that the node is in, if there are both.
func diagnoseEndpoint(setting settings.Setting) []Diagnosis {
	const name = "cluster endpoint"
	actual := clusterEndpoint()
	if actual == "" || setting.Value == "" {
		return nil
	}
	host, _, _ := net.SplitHostPort(actual)
	if actual == setting.Value || host == strings.Trim(setting.Value, "[]") {
		return []Diagnosis{{name, Fine, actual + ", as the setting says", ""}}
	}
	fix := "unset " + setting.Variable()
	if strings.HasPrefix(setting.Source, settings.File()) {
		fix = `sed -i 's/^control_plane_endpoint:.*/control_plane_endpoint: "` + actual + `"/' ` + settings.File()
	}
	return []Diagnosis{{name, Fault, "this node's cluster is at " + actual + ", and the setting says " + setting.Value, fix}}
}

// clusterEndpoint reads admin.conf first, since from 1.33 a control plane's kubelet.conf has its own address.
func clusterEndpoint() string {
	for _, kubeconfig := range []string{"/etc/kubernetes/admin.conf", "/etc/kubernetes/kubelet.conf"} {
		if info, err := kubeadmwrap.ReadJoinInfo("", kubeconfig); err == nil {
			return info.Endpoint
		}
	}
	return ""
}

func diagnoseCache() Diagnosis {
	dir := string(locate.DefaultCache())
	switch err := private.Check(dir); {
	case dir == "":
		return Diagnosis{"cache", Note, "this user has no cache directory, so each call asks kubeadm for its version", ""}
	case errors.Is(err, fs.ErrNotExist):
		return Diagnosis{"cache", Note, dir + " is not there: kubeadm is a script, or the directory cannot be made", "mkdir -p -m 700 " + dir}
	case err != nil:
		return untrusted("cache", err, "rm -rf "+dir)
	}
	return Diagnosis{"cache", Fine, dir, ""}
}
