package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

const (
	oldCluster = "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n"
	oldInit    = "apiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration\n"
)

// largeShapes are the ways in which a config file can be large. The line is repeated, with a number in it.
var largeShapes = []struct{ name, head, line, tail string }{
	{"flags", oldCluster + "apiServer:\n  extraArgs:\n", "    a%06d: b\n", ""},
	{"names", oldCluster + "apiServer:\n  certSANs:\n", "  - h%06d\n", ""},
	{"gates", oldCluster + "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nfeatureGates:\n", "  G%06d: true\n", ""},
	{"dropped-flags", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n", "  - {name: log-dir, value: /var/log/kubernetes/d%06d}\n", ""},
	{"tokens", oldInit + "bootstrapTokens:\n", "- token: %06d.0123456789abcdef\n", ""},
	{"comments-first", "", "# %06d\n", "---\n" + oldCluster},
	{"comments-between", oldCluster + "apiServer:\n  extraArgs:\n", "    # Why.\n    a%06d: b\n", ""},
}

// BenchmarkLargeConfig runs convert and explain on a file at the size limit, and on a tenth of it.
func BenchmarkLargeConfig(b *testing.B) {
	for _, shape := range largeShapes {
		write := func(size int) string {
			var text strings.Builder
			text.WriteString(shape.head)
			for i := 0; text.Len()+len(shape.line)+len(shape.tail)+10 < size; i++ {
				fmt.Fprintf(&text, shape.line, i)
			}
			path := b.TempDir() + "/config.yaml"
			require.NoError(b, os.WriteFile(path, []byte(text.String()+shape.tail), 0o600))
			return path
		}
		tenth := write(configfile.MaxSize / 10)
		whole := write(configfile.MaxSize)
		for _, args := range []string{"convert --to 1.34", "explain --to 1.34 init --config"} {
			b.Run(strings.Fields(args)[0]+"/"+shape.name, func(b *testing.B) {
				on := func(path string) func() *exec.Cmd {
					return func() *exec.Cmd { return exec.Command(shimtest.Binary(), append(strings.Fields(args), path)...) }
				}
				require.NotContains(b, shimtest.Run(b, on(whole)()).Stderr, "limit", "the file has to be translated")
				costs := shimtest.Compare(b, on(tenth), on(whole))
				b.ReportMetric(float64(costs[1].CPU)/float64(costs[0].CPU), "x-CPU-for-10x-size")
				b.ReportMetric(peakMB(b, on(whole)()), "peak-MB")
			})
		}
	}
}
