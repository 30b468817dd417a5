package e2e

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sample"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const runtimeSocket = "unix:///run/containerd/containerd.sock"

// A setting is one flag or field of a component, in a config file that is otherwise harmless.
// Most suit only some releases, and kubeadm itself objects to none.
type setting struct {
	name       string
	place      string // Its place in testdata/differential.yaml.tmpl.
	key, value string
	usedBy     string // A command that hands it to the component.
}

// harmless suits every release.
var harmless = setting{name: "event-ttl", place: "apiServer", key: "event-ttl", value: "2h"}

var componentSettings = []setting{
	{"insecure-port-off", "apiServer", "insecure-port", "0", "init phase control-plane apiserver"},
	{"pod-security-policy", "apiServer", "enable-admission-plugins", "PodSecurityPolicy", "init phase control-plane apiserver"},
	{"cluster-signing", "controllerManager", "experimental-cluster-signing-duration", "720h", "init phase control-plane controller-manager"},
	{"scheduler-policy", "scheduler", "policy-config-file", "/etc/kubernetes/policy.json", "init phase control-plane scheduler"},
	{"etcd-v2", "etcd", "enable-v2", "true", "init phase etcd local"},
	{"first-kubenet", "first kubelet", "network-plugin", "kubenet", "init phase kubelet-start"},
	{"joining-role", "joining kubelet", "node-labels", "node-role.kubernetes.io/storage=", "join phase kubelet-start"},
	{"pod-logs-dir", "KubeletConfiguration", "podLogsDir", "/var/pod-logs", "init phase kubelet-start"},
	{"userspace-proxy", "KubeProxyConfiguration", "mode", "userspace", "init phase addon kube-proxy"},
}

// A patch is a directory with one file.
type patch struct {
	name, file, text string
	usedBy           string // A command that applies it, or would on a newer release.
}

var patchDirectories = []patch{
	{"basic-auth", "kube-apiserver+json.yaml", "- {op: add, path: /spec/containers/0/command/-, value: --basic-auth-file=/etc/kubernetes/users.csv}", "init phase control-plane apiserver"},
	{"max-pods", "kubeletconfiguration.yaml", "maxPods: 200", "upgrade node"},
	{"dns-replicas", "corednsdeployment.yaml", "spec: {replicas: 3}", "upgrade node"},
}

// sampleConfig names the file that sets every field of its API version.
const sampleConfig = "every-field"

// readableAPIs returns the config API versions that a release reads, oldest first: 3 is v1beta3.
func readableAPIs(release string) []int {
	switch {
	case among(release, "1.17-1.21"):
		return []int{1, 2}
	case among(release, "1.22-1.26"):
		return []int{2, 3}
	case among(release, "1.27-1.30"):
		return []int{3}
	case among(release, "1.31-1.36"):
		return []int{3, 4}
	}
	return []int{4}
}

// quickKeys returns the field that asks for ECDSA keys. RSA keys would take most of the test's time.
func quickKeys(release string) string {
	switch {
	case among(release, "1.37+"):
		return "encryptionAlgorithm: ECDSA-P256"
	case among(release, "1.18+"):
		return "featureGates: {PublicKeysECDSA: true}"
	}
	return "featureGates: {}"
}
func configName(name string, api int) string { return fmt.Sprintf("%s.v1beta%d.yaml", name, api) }

// writeInputs writes every file that a generated call may name.
func (h *host) writeInputs() {
	for _, api := range readableAPIs(h.release) {
		everyField := sample.Config{Fields: api, Target: api, Version: "v" + h.release}
		h.write("work/"+configName(sampleConfig, api), everyField.In(api))
		h.write("work/"+configName(harmless.name, api), harmless.config(h, api))
		for _, s := range componentSettings {
			h.write("work/"+configName(s.name, api), s.config(h, api))
		}
	}
	h.write("work/upgrade.yaml", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\n")
	for _, p := range patchDirectories {
		h.write("work/patches/"+p.name+"/"+p.file, p.text+"\n")
	}
}

func (s setting) config(h *host, api int) string {
	functions := template.FuncMap{
		"args": func(place string) string {
			switch {
			case place != s.place:
				return "null"
			case api == 4:
				return fmt.Sprintf("[{name: %s, value: %q}]", s.key, s.value)
			}
			return fmt.Sprintf("{%s: %q}", s.key, s.value)
		},
		"field": func(place string) string {
			if place != s.place {
				return ""
			}
			return s.key + ": " + s.value
		},
	}
	file, err := template.New("").Funcs(functions).Parse(readTestdata(h.T, "differential.yaml.tmpl"))
	require.NoError(h, err)
	var text strings.Builder
	require.NoError(h, file.Execute(&text, map[string]any{
		"API": api, "Release": h.release, "Address": sandbox.Address, "Endpoint": stubEndpoint, "Socket": runtimeSocket, "Token": shimtest.Token,
		"QuickKeys": quickKeys(h.release),
	}))
	return text.String()
}
