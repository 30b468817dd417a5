package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

const secrets = " --token " + shimtest.Token + " --certificate-key " + shimtest.Key

func TestHeadline(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		call := "init --experimental-upload-certs --dry-run --ignore-preflight-errors all --control-plane-endpoint k8s.example:6443" + secrets
		if h.minor() <= 22 { // kubeadm's own dry run of that phase fails.
			call += " --skip-phases upload-certs"
		}
		assert.Contains(h, h.sh("$REAL "+call).Stderr, "unknown flag: --experimental-upload-certs")

		out := h.sh("kubeadm " + call)
		assert.Contains(h, out.OK(), "kubeadm join k8s.example:6443 --token "+shimtest.Token)
		assert.Contains(h, out.Stderr, "kubeadm-shim: --experimental-upload-certs -> --upload-certs (removed in 1.16)\n")

		r := h.shim(call).Succeeded(false)
		assert.Equal(h, "v"+h.release, r.Str("kubeadm.version"))
		assert.Equal(h, []string{"k8s.example:6443", shimtest.Token, shimtest.Key}, []string{r.Str("result.endpoint"), r.Str("result.token"), r.Str("result.certificate_key")})
		assert.Regexp(h, `^sha256:[0-9a-f]{64}$`, r.Str("result.ca_cert_hash"))
		assert.Equal(h, 1, strings.Count(r.Text, shimtest.TokenSecret))
		assert.Equal(h, 1, strings.Count(r.Text, shimtest.Key))
		assert.NotContains(h, r.Text, base64.RawStdEncoding.EncodeToString([]byte(shimtest.TokenSecret)))
		assert.NotRegexp(h, `token-secret: \w`, r.Stdout)

		// This host has no container runtime, so a join that is understood ends at its checks.
		join := "join 192.0.2.10:6443 --experimental-control-plane --discovery-token-unsafe-skip-ca-verification" + secrets
		assert.Contains(h, h.sh("kubeadm "+join).Stderr, "error execution phase preflight")
		assert.False(h, h.shim(join).Failed("preflight").Changed)
	})
}

func TestTypedResultsHaveOneShape(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		for _, format := range []string{"", "-o yaml", "-o short"} {
			assert.Equal(h, "v"+h.release, h.shim("version "+format).Succeeded(false).Str("result.version"))
		}
		assert.Regexp(h, `^\w{6}\.\w{16}$`, h.shim("token generate").Succeeded(false).Str("result.token"))
		key := h.shim("alpha certs certificate-key").Succeeded(false)
		assert.Len(h, key.Str("result.certificate_key"), 64)
		assert.Equal(h, "********\n", key.Stdout)
		assert.Contains(h, h.shim("config images list --image-repository m.example --kubernetes-version v"+h.release).Get("result.images"), "m.example/kube-proxy:v"+h.release)
		assert.Contains(h, h.shim("config print init-defaults").Str("result.output"), "kind: ClusterConfiguration")

		h.shim("alpha phase certs all").Succeeded(true)
		h.shim("init phase kubeconfig all").Succeeded(true)
		user := h.shim("alpha kubeconfig user --client-name alice --apiserver-bind-port 7443").Succeeded(false)
		assert.Regexp(h, `(?s)server: https://192.0.2.10:7443.*client-key-data: \w{100}`, user.Str("result.output"))
		assert.Contains(h, user.Stdout, "client-key-data: ********\n")

		h.write("cluster.yaml", "apiVersion: kubeadm.k8s.io/v1beta1\nkind: ClusterConfiguration\n")
		h.sh("mv /etc/kubernetes/admin.conf .").OK() // No API server would answer.
		expiry := h.shim("certs check-expiration --config cluster.yaml").Succeeded(false)
		assert.Equal(h, true, expiry.Get("result.certificates.0.missing"))
		assert.Equal(h, "apiserver", expiry.Str("result.certificates.1.name"))
		assert.Regexp(h, `^20\d\d-.*Z$`, expiry.Str("result.certificates.1.expires"))
		assert.Equal(h, "ca", expiry.Str("result.authorities.0.name"))
		renewal := h.shim("alpha certs renew all --config cluster.yaml").Succeeded(true)
		assert.ElementsMatch(h, []any{"apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "controller-manager.conf", "etcd-healthcheck-client",
			"etcd-peer", "etcd-server", "front-proxy-client", "scheduler.conf"}, slices.DeleteFunc(renewal.Get("result.renewed").([]any), func(n any) bool { return n == "super-admin.conf" }))
		assert.Equal(h, []any{"admin.conf"}, renewal.Get("result.skipped"))

		assert.Contains(h, h.shim("reset").Failed("needs_confirmation").Error.Hint, "--force")
	})
}

func (h *host) table() flagmap.Table {
	v, err := flagmap.ParseVersion(h.release)
	require.NoError(h, err)
	table, err := flagmap.For(v)
	require.NoError(h, err)
	return table
}

// The fixtures cannot show what a release allows beside --config.
func TestFlagsBesideConfigMatchTheRules(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		real, err := surface.Recorded(h.release)
		require.NoError(h, err)
		h.write("empty.yaml", "")
		mixed := regexp.MustCompile(`can not mix '--config' with arguments \[(.*)\]`)
		for _, path := range []string{"init", "init phase addon coredns", "init phase kubeconfig all", "join", "token create", "reset", "upgrade apply", "upgrade plan", "upgrade node", "upgrade diff"} {
			if _, ok := real[path].Flags["config"]; !ok || (!strings.HasPrefix(path, "init") && !strings.HasPrefix(path, "join") && path != "token create" && h.minor() < 30) {
				continue
			}
			args := append(strings.Fields(path), "--config=empty.yaml")
			for name, flag := range real[path].Flags {
				value := map[string]string{"token-ttl": "1s", "ttl": "1s", "feature-gates": "", "output": "text", "skip-phases": "", "kubeconfig": "empty.yaml"}
				if v, special := value[name]; special {
					args = append(args, "--"+name+"="+v)
				} else if name != "config" && !flag.Deprecated && name != "experimental-output" {
					args = append(args, "--"+name+"=1")
				}
			}
			var rejected, folded []string
			if m := mixed.FindStringSubmatch(h.sh("timeout 5 $REAL " + strings.Join(args, " ")).Stderr); m != nil {
				rejected = strings.Fields(m[1])
			}
			out, err := h.table().Translate(args, flagmap.Options{Fold: true})
			require.NoError(h, err)
			for _, fold := range out.Folds {
				folded = append(folded, fold.Flag)
			}
			ignored := func(flag string) bool { return flag == "feature-gates" && h.minor() == 31 } // Allowed there, and without effect.
			assert.ElementsMatch(h, rejected, slices.DeleteFunc(folded, ignored), path)
		}
	})
}

// Nor which phases it can skip, or which gates it takes.
func TestPhasesAndGatesMatchTheRules(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		check := func(command, flag, complaint string, values ...string) {
			for _, value := range values {
				call := fmt.Sprintf("%s --%s=%s", command, flag, value)
				out, err := h.table().Translate(strings.Fields(call), flagmap.Options{})
				translated := errors.As(err, new(*flagmap.Refusal)) || slices.ContainsFunc(out.Changes, func(c flagmap.Change) bool { return c.Action != flagmap.ActionAdd })
				assert.Equal(h, translated, regexp.MustCompile(complaint).MatchString(h.sh("$REAL "+call+map[string]string{"skip-phases": ",stop-here"}[flag]).Stderr), call)
			}
		}
		// An unknown phase after the one in question ends the run before anything is done.
		const unknownPhase = `invalid phase name: [^s]|invalid phase name: sh`
		check("init", "skip-phases", unknownPhase, "upload-certs", "kubelet-finalize/experimental-cert-rotation", "kubelet-finalize/enable-client-cert-rotation", "kubeconfig/super-admin", "show-join-command")
		check("join a:1 --discovery-token-unsafe-skip-ca-verification --token "+shimtest.Token, "skip-phases", unknownPhase,
			"control-plane-join/update-status", "control-plane-join/etcd", "etcd-join", "kubelet-wait-bootstrap", "wait-control-plane")
		check("reset", "skip-phases", unknownPhase, "update-cluster-status")
		check("config images list", "feature-gates", `unrecognized feature-gate|is deprecated: `, "CoreDNS=true", "IPv6DualStack=true", "PublicKeysECDSA=false", "RootlessControlPlane=false",
			"UnversionedKubeletConfigMap=true", "EtcdLearnerMode=true", "UpgradeAddonsBeforeControlPlane=false", "WaitForAllControlPlaneComponents=true",
			"ControlPlaneKubeletLocalMode=true", "NodeLocalCRISocket=true")
	})
}
