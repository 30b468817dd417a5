package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTestFailsWhereKubeadmWould(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		const files = "find /etc/kubernetes /var/lib/kubelet /var/lib/kubeadm-shim /var/lib/etcd 2>/dev/null || true"
		before := h.sh(files).OK()
		init := "ensure init --test --kubernetes-version v" + h.release
		h.shim(init).Failed("preflight") // This host has no container runtime.

		init += " --ignore-preflight-errors all"
		h.shim(init).Succeeded(true)
		assert.Contains(h, h.shim(init+" --pod-network-cidr nonsense").Failed("kubeadm_failed").Error.Message, "nonsense")
		h.shim(init + " --skip-phases bogus").Failed("kubeadm_failed")
		for _, goal := range []string{init, "ensure join --test a:1"} {
			assert.Contains(h, h.shim(goal+" --bogus-flag").Failed("kubeadm_failed").Error.Message, "bogus-flag")
		}
		h.sh("echo {} | kubeadm-shim ensure join --test --stdin").Reply().Failed("usage")
		assert.Equal(h, before, h.sh(files).OK())
	})
}

// initUntilStarted is an `ensure init` that is ended once kubeadm has written etcd's manifest.
func (h *host) initUntilStarted(args string) {
	h.Helper()
	h.sh(`rm -rf /var/lib/kubeadm-shim/transcripts
		kubeadm-shim ensure init --kubernetes-version v` + h.release + ` --skip-phases preflight --feature-gates PublicKeysECDSA=true ` + args + ` >reply & shim=$!
		until grep -qsF '[wait-control-plane]' /var/lib/kubeadm-shim/transcripts/*; do kill -0 $shim || { cat reply; exit 1; }; sleep 0.05; done
		kill $shim; wait $shim || true`).OK()
}

func TestResetPartialUsesTheOperatorsCAAgain(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.sh(`mkdir -p /etc/kubernetes/pki; cd /etc/kubernetes/pki
			openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=corporate -keyout ca.key -out ca.crt`).OK()
		const sums = "cd /etc/kubernetes/pki; cksum ca.crt ca.key"
		own := h.sh(sums).OK()
		h.initUntilStarted("")
		h.initUntilStarted("--reset-partial --pod-network-cidr 10.9.0.0/16")
		h.sh("grep -q 10.9.0.0 /etc/kubernetes/manifests/kube-controller-manager.yaml").OK()
		assert.Equal(h, own, h.sh(sums).OK())
	})
}

func TestResetPartialGetsPastAFullDisk(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.sh("mkdir -p /etc/kubernetes; mount -t tmpfs -o size=8k full /etc/kubernetes").OK()
		full := h.shim("ensure init --kubernetes-version v" + h.release + " --skip-phases preflight --feature-gates PublicKeysECDSA=true")
		require.Contains(h, full.Failed("kubeadm_failed").Error.Message, "no space left")
		// Without root, the old options name an owner that the user namespace does not have.
		h.sh("mount --options-mode ignore -o remount,size=10m /etc/kubernetes").OK()
		h.initUntilStarted("--reset-partial")
		assert.Empty(h, h.sh("find /etc/kubernetes -type f -size 0 ! -name '.*'").OK())
	})
}

func TestWordsOfTheRecoveryGoals(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		for args, code := range map[string]string{
			"ensure restore --from /no/snapshot": "needs_confirmation", "ensure --force restore --from /no/snapshot": "usage",
			"ensure restore --force": "usage", "ensure snapshot --keep -1": "usage", "ensure snapshot now": "usage", "ensure snapshot --force": "usage",
			"ensure remove": "usage", "ensure remove a b": "usage", "ensure remove a": "not_in_cluster",
			"call ensure_restore snapshot=/no/snapshot": "needs_confirmation", "call ensure_remove node=a": "not_in_cluster",
		} {
			h.shim(args).Failed(code)
		}
		h.shim("ensure reset --force").Succeeded(false)
	})
}

func TestFormatsOfStatus(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		assert.Equal(h, "absent", h.shim("status --format json").Succeeded(false).Str("result.state"))
		h.shim("status --format prometheus --json").Failed("usage")
		assert.Contains(h, h.sh("kubeadm-shim status --format yaml").Stderr, "use text, json or prometheus")
		h.sh("mkdir -p /etc/kubernetes; touch /etc/kubernetes/kubelet.conf").OK()
		assert.Contains(h, h.sh("kubeadm-shim status --format prometheus").OK(), "\nkubeadm_shim_healthy 0\n")
	})
}

func TestCallTakesTheTextOfAConfigFile(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		const text = `apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\nimageRepository: m.example\nkubernetesVersion: v` + newRelease
		assert.Contains(h, h.shim(`call config_images_list --stdin <<<'{"config": "`+text+`"}'`).Succeeded(false).Get("result"), "m.example/kube-proxy:v"+newRelease)
	})
}
