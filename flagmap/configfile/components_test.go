package configfile

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withFiles returns options under which a call sees these files, and no others.
func withFiles(files map[string]string) Options {
	return Options{
		ReadReferenced: func(name string) ([]byte, error) {
			if text, exists := files[name]; exists {
				return []byte(text), nil
			}
			return nil, os.ErrNotExist
		},
		ListDir: func(dir string) (names []string, err error) {
			for name := range files {
				if path.Dir(name) == dir {
					names = append(names, path.Base(name))
				}
			}
			return names, nil
		},
	}
}

// verdict sums a translation up in a word.
func verdict(out Result, err error) string {
	switch {
	case err != nil:
		return "refused"
	case out.Changes != nil:
		return "translated"
	case out.Warnings != nil:
		return "warns"
	}
	return "same"
}

func TestExtraArgsOnTheCommandLineAreChecked(t *testing.T) {
	const phase = "init phase control-plane all "
	for _, c := range []struct{ given, want string }{
		{"--apiserver-extra-args profiling=false", "--apiserver-extra-args profiling=false"},
		{"--apiserver-extra-args insecure-port=0,profiling=false", "--apiserver-extra-args profiling=false"},
		{"--scheduler-extra-args port=0", ""},
		{"--controller-manager-extra-args experimental-cluster-signing-duration=1h", "--controller-manager-extra-args cluster-signing-duration=1h"},
		{"--apiserver-extra-args insecure-port=8080 --apiserver-extra-args insecure-port=0", ""},
		{"--apiserver-extra-args insecure-port=8080", "refused"},
		{"--apiserver-extra-args feature-gates=NodeSwap=true,CSIMigration=true", "refused"},
	} {
		out, err := translate(t, "1.29.4", phase+c.given, "", Options{})
		if c.want == "refused" {
			assert.Error(t, err, c.given)
			continue
		}
		require.NoError(t, err, c.given)
		assert.Equal(t, strings.Fields(phase+c.want), out.Args)
	}
}

func TestPatchesAreChecked(t *testing.T) {
	addsFlag := func(flag string) string {
		return `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--` + flag + `"}]`
	}
	const command = "spec: {containers: [{name: kube-scheduler, command: "
	for _, c := range []struct{ call, name, text, want string }{
		{"init", "kube-apiserver+json.json", addsFlag("profiling=false"), "same"},
		{"init", "kube-apiserver+json.json", addsFlag("insecure-port=0"), "refused"},
		{"init", "kube-apiserver+json.txt", addsFlag("insecure-port=0"), "same"},
		{"init", "etcd0+json.json", addsFlag("enable-v2=true"), "refused"},
		{"init phase control-plane scheduler", "kube-apiserver+json.json", addsFlag("insecure-port=0"), "same"},
		{"init --skip-phases control-plane", "kube-apiserver+json.json", addsFlag("insecure-port=0"), "same"},
		{"join a:1", "kube-apiserver+json.json", addsFlag("insecure-port=0"), "same"},
		{"join a:1 --control-plane", "kube-apiserver+json.json", addsFlag("insecure-port=0"), "refused"},
		{"upgrade node", "kube-apiserver+json.json", addsFlag("insecure-port=0"), "refused"},
		{"upgrade node", "etcd+json.json", addsFlag("enable-v2=true"), "same"}, // The node has no etcd.

		{"init", "kube-scheduler.yaml", command + "[kube-scheduler, --port, '0']}]}", "refused"},
		{"init", "kube-scheduler.yaml", command + "[/go-runner, --log-file=a, /bin/kube-scheduler, --v=2]}]}", "same"},
		{"init", "kube-scheduler.yaml", "spec: {containers: [{name: sidecar, args: [--port=0]}]}", "same"},
		{"init", "kube-scheduler.yaml", "spec: {containers: [{name: kube-scheduler, args: [--port=0]}]}", "refused"},

		{"init", "kubeletconfiguration.yaml", "maxPods: 50", "same"},
		{"join a:1", "kubeletconfiguration.yaml", "featureGates: {CSIMigration: true}", "refused"},
		{"init", "kubeletconfiguration+json.json", `[{"op": "add", "path": "/memorySwap/swapBehavior", "value": "UnlimitedSwap"}]`, "refused"},
	} {
		opts := withFiles(map[string]string{"p/" + c.name: c.text, "/etc/kubernetes/manifests/kube-apiserver.yaml": ""})
		out, err := translate(t, "1.34.3", c.call+" --patches p", "", opts)
		assert.Equal(t, c.want, verdict(out, err), "%s with %s: %s: %v", c.call, c.name, c.text, err)
		if err != nil {
			assert.ErrorContains(t, err, "p/"+c.name+":1")
		}
	}
}

func TestAPatchMayResolveAClash(t *testing.T) {
	const config = "3 Init patches: {directory: p} | 3 Cluster apiServer: {extraArgs: {authorization-config: /a, feature-gates: StructuredAuthorizationConfiguration=true}}"
	assert.Equal(t, "refused", verdict(translate(t, "1.29.4", "init --config f", config, withFiles(nil))))

	removes := withFiles(map[string]string{"p/kube-apiserver+json.json": `[{"op": "remove", "path": "/spec/containers/0/command/3"}]`})
	assert.Equal(t, "warns", verdict(translate(t, "1.29.4", "init --config f", config, removes)))
}

func TestAMountedFileInALostAPIVersionGivesAWarning(t *testing.T) {
	const config = "4 Cluster apiServer: {extraArgs: [{name: audit-policy-file, value: /in/policy.yaml}], extraVolumes: [{hostPath: /on/host, mountPath: /in}]}"
	for version, want := range map[string]string{"v1beta1": "warns", "v1": "same"} {
		opts := withFiles(map[string]string{"/on/host/policy.yaml": "apiVersion: audit.k8s.io/" + version + "\nkind: Policy\n"})
		assert.Equal(t, want, verdict(translate(t, "1.34.3", "init --config f", config, opts)), version)
	}
}

func TestFlexVolumesNeedAMountOfTheirOwnFrom136(t *testing.T) {
	const config = "4 Cluster controllerManager: {extraArgs: [{name: flex-volume-plugin-dir, value: /opt/flex}]"
	for _, c := range []struct{ release, volumes, want string }{
		{"1.35.0", "}", "same"},
		{"1.36.0", "}", "warns"},
		{"1.36.0", ", extraVolumes: [{hostPath: /opt, mountPath: /opt}]}", "same"},
	} {
		assert.Equal(t, c.want, verdict(translate(t, c.release, "init --config f", config+c.volumes, Options{})), c)
	}
}

func TestValuesWhoseMeaningChanges(t *testing.T) {
	for _, c := range []struct{ release, text, want, written string }{
		{"1.34.3", "0 KubeProxy mode: ipvs", "same", ""},
		{"1.35.4", "0 KubeProxy mode: ipvs", "warns", ""},
		{"1.36.3", "0 Kubelet eventRecordQPS: 0", "same", ""},
		{"1.37.2", "0 Kubelet eventRecordQPS: 0", "warns", ""},
		{"1.37.2", "0 Kubelet eventRecordQPS: 5", "same", ""},
		{"1.25.3", "0 Kubelet logging: {flushFrequency: '5s'}", "translated", "flushFrequency: 5000000000"},
		{"1.25.3", "0 Kubelet logging: {flushFrequency: 0}", "same", ""},
		{"1.29.4", "0 Kubelet logging: {flushFrequency: 5s}", "same", ""},
	} {
		out, err := translate(t, c.release, "init --config f", c.text, Options{})
		assert.Equal(t, c.want, verdict(out, err), c)
		assert.Contains(t, string(out.Config), c.written)
	}
}

func TestEtcdIsCheckedForTheReleaseThatWillRun(t *testing.T) {
	const lacksIn35 = "extraArgs: [{name: max-learners, value: '2'}]"
	for _, c := range []struct{ release, cluster, want string }{
		{"1.34.3", "etcd: {local: {" + lacksIn35 + "}}", "same"},
		{"1.33.4", "etcd: {local: {" + lacksIn35 + "}}", "refused"},
		{"1.34.3", "etcd: {local: {imageTag: 3.5.21-0, " + lacksIn35 + "}}", "refused"},
		{"1.34.3", "kubernetesVersion: v1.33.4; etcd: {local: {" + lacksIn35 + "}}", "refused"},
		{"1.33.4", "etcd: {local: {imageTag: 3.6.5-0, " + lacksIn35 + "}}", "same"},
		{"1.33.4", "etcd: {local: {imageTag: latest, " + lacksIn35 + "}}", "warns"},
		{"1.33.4", "etcd: {local: {imageTag: 3.4.3-0}}", "refused"},
	} {
		out, err := translate(t, c.release, "init --config f", "4 Cluster "+c.cluster, Options{})
		assert.Equal(t, c.want, verdict(out, err), "%s with %s: %v", c.release, c.cluster, err)
	}
}

func TestAnExternalCAEndsTheClashOfSigners(t *testing.T) {
	const config = "4 Cluster controllerManager: {extraArgs: [{name: cluster-signing-kubelet-serving-cert-file, value: /a}]}"
	assert.Equal(t, "refused", verdict(translate(t, "1.34.3", "init --config f", config, withFiles(nil))))
	assert.Equal(t, "same", verdict(translate(t, "1.34.3", "init --config f", config, withFiles(map[string]string{"/etc/kubernetes/pki/ca.crt": ""}))))
}
