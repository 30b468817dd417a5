package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

// A setup is what a config file gives one component.
type setup struct {
	component string
	given     []given
}

// A given is a flag, or with a dot before its name a field, whose value is then YAML.
type given struct{ name, value string }

func (s setup) with(more ...given) setup {
	return setup{s.component, slices.Concat(s.given, more)}
}

// listFlags take several items, so their values are joined where other flags' would replace each other.
var listFlags = []string{"feature-gates", "runtime-config", "controllers", "enable-admission-plugins", "disable-admission-plugins", "node-labels"}

func (s setup) flags() map[string]string {
	flags := map[string]string{}
	for _, g := range s.given {
		switch {
		case strings.HasPrefix(g.name, "."):
		case slices.Contains(listFlags, g.name) && flags[g.name] != "":
			flags[g.name] += "," + g.value
		default:
			flags[g.name] = g.value
		}
	}
	return flags
}

// extraArgs returns the flags in the shape of an API version.
func (s setup) extraArgs(api int) any {
	flags := s.flags()
	if api < 4 {
		return flags
	}
	var list []mapping
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		list = append(list, mapping{"name": name, "value": flags[name]})
	}
	return list
}

// A mapping is a part of a YAML document.
type mapping map[string]any

func (o mapping) set(path string, value any) {
	key, rest, goesOn := strings.Cut(path, ".")
	if !goesOn {
		o[key] = value
		return
	}
	if o[key] == nil {
		o[key] = mapping{}
	}
	o[key].(mapping).set(rest, value)
}

// config returns the setup as a config file that the host's release reads.
func (s setup) config(h *host) string {
	api := slices.Min(readableAPIs(h.release))
	version := fmt.Sprint("kubeadm.k8s.io/v1beta", api)
	node := mapping{"apiVersion": version, "kind": "InitConfiguration"}
	node.set("localAPIEndpoint.advertiseAddress", sandbox.Address)
	node.set("nodeRegistration.criSocket", runtimeSocket)
	cluster := mapping{"apiVersion": version, "kind": "ClusterConfiguration", "kubernetesVersion": "v" + h.release}
	maps.Copy(cluster, parseYAML(h, quickKeys(h.release)).(map[string]any))
	own := mapping{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}

	switch s.component {
	case accepted.APIServer:
		cluster.set("apiServer.extraArgs", s.extraArgs(api))
	case accepted.ControllerManager:
		cluster.set("controllerManager.extraArgs", s.extraArgs(api))
	case accepted.Scheduler:
		cluster.set("scheduler.extraArgs", s.extraArgs(api))
	case accepted.Etcd:
		cluster.set("etcd.local.extraArgs", s.extraArgs(api))
	case accepted.Kubelet:
		node.set("nodeRegistration.kubeletExtraArgs", s.extraArgs(api))
	case accepted.Proxy:
		cluster["certificatesDir"] = "/etc/kubernetes/unused" // An old dry run fails on a CA that is there.
		own = mapping{"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"}
	}
	for _, g := range s.given {
		if path, isField := strings.CutPrefix(g.name, "."); isField {
			own.set(path, parseYAML(h, g.value))
		}
	}

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	for _, document := range []mapping{node, cluster, own} {
		require.NoError(h, encoder.Encode(document))
	}
	return text.String()
}

func parseYAML(h *host, text string) (value any) {
	require.NoError(h, yaml.Unmarshal([]byte(text), &value))
	return value
}

// writtenBy are the calls that write what each component starts from.
var writtenBy = map[string]string{
	accepted.APIServer:         "init phase control-plane apiserver",
	accepted.ControllerManager: "init phase control-plane controller-manager",
	accepted.Scheduler:         "init phase control-plane scheduler",
	accepted.Etcd:              "init phase etcd local",
	accepted.Kubelet:           "init phase kubelet-start",
	accepted.Proxy:             "init --dry-run --skip-phases preflight",
}

func (s setup) call() string { return writtenBy[s.component] + " --config setup.yaml" }

// translate returns what the drop-in would make of the setup.
func (s setup) translate(h *host) (configfile.Result, error) {
	read := func(string) ([]byte, error) { return []byte(s.config(h)), nil }
	return configfile.Translate(h.table(), strings.Fields(s.call()), configfile.Options{ReadFile: read})
}

// prepareComponents writes the certificates and kubeconfig files that components need to start.
func (h *host) prepareComponents() {
	h.write("fake/systemctl", "#!/bin/sh\n")
	h.write("starts.sh", readTestdata(h.T, "starts.sh"))
	h.write("setup.yaml", setup{}.config(h))
	h.sh("$REAL init phase certs all --config setup.yaml; $REAL init phase kubeconfig all --config setup.yaml").OK()
}

// start has a kubeadm set the component up, and starts it. The outcome's Stdout is the log of both.
func (s setup) start(h *host, kubeadm string) shimtest.Output {
	h.Helper()
	h.write("setup.yaml", s.config(h))
	require.NoError(h, os.RemoveAll("/var/lib/etcd"))
	return h.sh(`export CASE=$PWD OUT=$PWD/out
		. ./starts.sh
		` + kubeadm + ` ` + s.call() + ` >out 2>err || { cat err; exit 1; }
		starts ` + s.component + ` || { cat ` + s.component + `.log; exit 1; }`)
}
