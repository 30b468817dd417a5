package goal

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

func TestCoreDNSIsTheOneThatKubeadmLists(t *testing.T) {
	if testing.Short() || !sandbox.Enter(t) {
		return
	}
	for _, release := range surface.Releases() {
		t.Run(release, func(t *testing.T) {
			path, found := kubebin.Kubeadm(release)
			if !found {
				require.Empty(t, os.Getenv("CI"), "CI lacks kubeadm "+release)
				t.Skip("needs that kubeadm (make test RELEASES=all)")
			}
			images, err := exec.Command(path, "config", "images", "list", "--kubernetes-version", release).Output()
			require.NoError(t, err)
			v, _ := flagmap.ParseVersion(release)
			assert.Regexp(t, "/coredns:v?"+regexp.QuoteMeta(installedCoreDNS(v))+"\n", string(images))
		})
	}
}
