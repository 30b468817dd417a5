package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

// record runs work on a throwaway host whose shim is a released one, for each commit that lacks one of the files.
func record(t *testing.T, files []string, work func(h *host, tree string, stored shimtest.Stored)) {
	for _, commit := range shimtest.ReleasedCommits(t) {
		t.Run(commit, func(t *testing.T) {
			stored := shimtest.StoredBy(commit)
			stored.SkipUnlessDue(t, files...)
			binary := shimtest.Released(t, commit)
			onHost(t, newRelease, func(h *host) {
				h.sh("ln -sf " + binary + " shim/kubeadm; ln -sf " + binary + " shim/kubeadm-shim").OK()
				work(h, shimtest.ReleasedTree(h, commit), stored)
			})
		})
	}
}

const (
	schedulerPatch = "metadata: {annotations: {patched: here}}\n"
	oldInitConfig  = `apiVersion: kubeadm.k8s.io/v1beta2
kind: InitConfiguration
nodeRegistration:
  kubeletExtraArgs:
    node-labels: tier=control
---
apiVersion: kubeadm.k8s.io/v1beta2
kind: ClusterConfiguration
kubernetesVersion: v` + newRelease + `
controlPlaneEndpoint: node1:6443
networking:
  podSubnet: 10.244.0.0/16
apiServer:
  extraArgs:
    audit-log-maxage: "7"
`
)

func TestRecordStoredHalfwayInit(t *testing.T) {
	recordHalfwayInit(t, "journal-init-halfway",
		"--kubernetes-version v"+newRelease+" --control-plane-endpoint node1:6443 --patches /etc/patches",
		map[string]string{"/etc/patches/kube-scheduler.yaml": schedulerPatch})
}

func TestRecordStoredHalfwayInitWithConfig(t *testing.T) {
	recordHalfwayInit(t, "journal-init-halfway-config",
		"--config /etc/kubeadm.yaml --experimental-patches /etc/patches",
		map[string]string{"/etc/patches/kube-scheduler.yaml": schedulerPatch, "/etc/kubeadm.yaml": oldInitConfig})
}

// recordHalfwayInit lets an init time out while it waits for a kubelet, which the host does not have.
func recordHalfwayInit(t *testing.T, name, flags string, files map[string]string) {
	record(t, []string{name + ".json"}, func(h *host, _ string, stored shimtest.Stored) {
		for path, text := range files {
			h.write(path, text)
		}
		args := "--timeout 30s ensure init --skip-phases preflight " + flags
		reply := h.shim(args).Failed("timeout")
		require.Contains(h, reply.Stdout, "[kubelet-start]")
		call := shimtest.OriginCall{Kubeadm: newRelease, Args: strings.Fields(args)}
		stored.SaveJournal(h, name, shimtest.Origin{Files: files, Calls: []shimtest.OriginCall{call}}, h.sh)
	})
}

// loggedCalls gives one line of the call log each. Together they fill every field.
var loggedCalls = []string{
	"kubeadm" + translated,
	"kubeadm-shim" + translated,
	"SUDO_USER=alice kubeadm init --experimental-kustomize k" + secrets,
	"KUBEADM_SHIM_MODE=observe kubeadm init --experimental-upload-certs --experimental-kustomize k",
	"KUBEADM_SHIM_MODE=strict kubeadm" + translated,
	"kubeadm config images list --config /etc/old.yaml",
	"kubeadm config images list --config /etc/refused.yaml",
}

const callLog = "/var/log/kubeadm-shim.log"

// writeCallLog makes each of loggedCalls from a script of its own, and returns the log.
func (h *host) writeCallLog() string {
	h.write("/etc/old.yaml", oldInitConfig)
	h.write("/etc/refused.yaml", oldInitConfig+"dns: {type: kube-dns}\n")
	nightly := "#!/bin/sh\n"
	for i, call := range loggedCalls {
		script := fmt.Sprintf("/etc/jobs/%d.sh", i+1)
		h.write(script, "#!/bin/sh\n"+call+" || true\n")
		nightly += script + "\n"
	}
	h.write("/etc/jobs/nightly.sh", nightly+"exit\n")
	h.sh("KUBEADM_SHIM_LOG_FILE=" + callLog + " /etc/jobs/nightly.sh").OK()
	log := h.sh("cat " + callLog).Stdout
	require.Equal(h, len(loggedCalls), strings.Count(log, "\n"), log)
	return log
}

func TestRecordStoredCallLog(t *testing.T) {
	record(t, []string{"calls.jsonl"}, func(h *host, _ string, stored shimtest.Stored) {
		stored.Save(h, "calls.jsonl", h.writeCallLog())
	})
}

func TestRecordStoredPackagedSettings(t *testing.T) {
	record(t, []string{"settings-packaged.yaml", "settings-all.yaml"}, func(h *host, tree string, stored shimtest.Stored) {
		packaged := filepath.Join(tree, "packaging", "config.yaml")
		stored.Save(h, "settings-packaged.yaml", h.sh("cat "+packaged).Stdout)

		// The package's file shows every setting in a comment. A default would not show that it is read.
		all := h.sh(`sed -E 's/^#([a-z_]+:)/\1/; s/^mode: .*/mode: observe/; s/^quiet: .*/quiet: true/' ` + packaged).Stdout
		h.write(settingsFile, all)
		require.NotContains(h, h.sh("kubeadm-shim doctor").Stdout, "not set")
		stored.Save(h, "settings-all.yaml", all)
	})
}

// The formula gives the pillar's settings to file.serialize, which is PyYAML's dump in block style.
const serializeSettings = `import sys, yaml
yaml.safe_dump(yaml.safe_load(sys.stdin)["kubeadm_shim"]["settings"], sys.stdout, default_flow_style=False)
`

func TestRecordStoredSaltSettings(t *testing.T) {
	record(t, []string{"settings-salt.yaml", "settings-salt-off.yaml"}, func(h *host, tree string, stored shimtest.Stored) {
		h.write("serialize.py", serializeSettings)
		pillar := filepath.Join(tree, "salt", "pillar.example")
		stored.Save(h, "settings-salt.yaml", h.sh("python3 serialize.py <"+pillar).OK()+"\n")

		// To Salt's YAML, a bare off is a boolean.
		stored.Save(h, "settings-salt-off.yaml", h.sh("sed 's/mode: translate/mode: off/' "+pillar+" | python3 serialize.py").OK()+"\n")
	})
}
