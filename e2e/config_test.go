package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sample"
)

func TestEveryFieldOfEveryAPIVersion(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		newest := 2
		for _, since := range []int{22, 31} {
			if h.minor() >= since {
				newest++
			}
		}
		h.write("patches/kube-scheduler.yaml", "metadata: {labels: {patched: here}}\n")
		written := func(kubeadm, file string) (files, stderr string) {
			out := h.sh(`rm -rf /etc/kubernetes /var/lib/kubelet
				for phase in "control-plane all" "etcd local" kubelet-start; do ` + kubeadm + ` init phase $phase --config ` + file + ` >/dev/null; done
				cat /etc/kubernetes/manifests/*; tr ' "' '\n' </var/lib/kubelet/kubeadm-flags.env | sort`)
			return out.OK(), out.Stderr
		}
		for from := 1; from <= 4; from++ {
			c := sample.Config{Fields: from, Target: newest, Version: "v" + h.release, External: (from+h.minor())%2 == 0}
			h.write("given.yaml", c.In(from))
			h.write("native.yaml", c.In(newest))
			h.sh("kubeadm-shim convert given.yaml >converted.yaml").OK()

			want, _ := written("$REAL", "native.yaml")
			require.Contains(h, want, "--audit-log-maxage=0600")
			converted, stderr := written("$REAL", "converted.yaml")
			assert.Equal(h, want, converted, "v1beta%d converted", from)
			through, _ := written("kubeadm", "given.yaml")
			assert.Equal(h, want, through, "v1beta%d through the drop-in", from)

			// migrate reads the JoinConfiguration too, and prints all that it understood.
			h.sh(`for f in native converted; do sed -i '/^maxPods/d; /^kind: KubeletConf/d; /^apiVersion: kubelet/d' $f.yaml; sed -i '$d' $f.yaml; done`).OK()
			migrated := h.sh("$REAL config migrate --old-config converted.yaml")
			assert.Equal(h, h.sh("$REAL config migrate --old-config native.yaml").OK(), migrated.OK())
			assert.NotRegexp(h, "unknown field|error unmarshaling", stderr+migrated.Stderr)
		}
	})
}

const oldConfig = "apiVersion: kubeadm.k8s.io/v1beta1\nkind: ClusterConfiguration\nimageRepository: mirror.example\n" +
	"---\napiVersion: kubeadm.k8s.io/v1beta1\nkind: InitConfiguration\nlocalAPIEndpoint: {advertiseAddress: 192.0.2.10}\nbootstrapTokens: [{token: " + shimtest.Token + "}]\n"

func TestTheCopyReachesKubeadmAndLeavesNothing(t *testing.T) {
	for _, release := range []string{"1.17.5", oldRelease, newRelease} {
		t.Run(release, func(t *testing.T) {
			onHost(t, release, func(h *host) {
				config := strings.ReplaceAll(oldConfig, "v1beta1", map[bool]string{true: "v1beta4", false: "v1beta1"}[release == "1.17.5"])
				h.write("old.yaml", config)
				h.sh(`kubeadm-shim convert old.yaml >new.yaml; mkdir -p root/etc; cp old.yaml root/etc/real.yaml; ln -s /etc/real.yaml root/c.yaml`).OK()
				const list, leftovers = " config images list ", "find /run/ root -path /run/machine-etc -prune -o -name '.kubeadm-shim*' -print"
				for _, program := range []string{"kubeadm", "kubeadm-shim"} {
					for _, args := range []string{"--config old.yaml", "--config /dev/stdin <old.yaml", "--config <(cat old.yaml)", "--config=<(cat new.yaml)", "--config /dev/stdin < <(cat new.yaml)"} {
						assert.Contains(h, h.sh(program+list+args).OK(), "mirror.example/kube-proxy", args)
					}
					h.sh("rm -rf root/etc/kubernetes; " + program + " init phase certs ca --rootfs root --config c.yaml; test -e root/etc/kubernetes/pki/ca.crt").OK()
				}
				assert.Contains(h, h.shim(list+"--config old.yaml").Argv, "/dev/fd/3")
				assert.Contains(h, h.shim(list+"--config new.yaml").Argv, "new.yaml")
				assert.Contains(h, h.shim(list+"--config old.yaml --kubeconfig /dev/fd/3 3</dev/null").Succeeded(false).Argv, "/dev/fd/4")
				explained := h.sh("kubeadm-shim explain" + list + "--config old.yaml").OK()
				assert.Contains(h, explained, "\n-apiVersion: kubeadm.k8s.io/")
				assert.NotContains(h, explained, shimtest.TokenSecret)

				// A wrapper that closes descriptors, and first notes what it was given.
				h.write("fake/kubeadm", "#!/bin/bash\n[ $1 = version ] || stat -c %a \"${@: -1}\" >mode\n[ -z \"$DIE\" -o $1 = version ] || kill -KILL $PPID\n"+
					"for fd in {3..20}; do eval \"exec $fd>&-\"; done\nexec $REAL \"$@\"\n")
				assert.NotEmpty(h, h.sh("DIE=1 kubeadm"+list+"--config old.yaml || sleep 0.5; "+leftovers).OK())
				for _, program := range []string{"kubeadm", "kubeadm-shim"} {
					assert.Contains(h, h.sh(program+list+"--config old.yaml").OK(), "mirror.example/kube-proxy")
				}
				assert.Equal(h, "600", h.sh("cat mode; "+leftovers).OK())
				assert.Equal(h, config, h.sh("cat old.yaml").Stdout)
			})
		})
	}
}

func TestAHugeConfigIsRefusedUnread(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.sh("truncate -s 100M huge.yaml").OK()
		for _, call := range []string{"kubeadm init --config huge.yaml", "kubeadm init --config /dev/zero", "kubeadm-shim convert huge.yaml", "yes | kubeadm-shim convert -"} {
			out := h.sh(call)
			assert.Equal(h, 125, out.Code)
			assert.Contains(h, out.Stderr, "limit of 4 MiB")
		}
	})
}
