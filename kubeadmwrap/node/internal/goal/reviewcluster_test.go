package goal

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

func TestCoreDNSIsTheOneThatKubeadmLists(t *testing.T) {
	sandbox.OnEachKubeadm(t, func(t *testing.T, release, path string) {
		images, err := exec.Command(path, "config", "images", "list", "--kubernetes-version", release).Output()
		require.NoError(t, err)
		v, _ := flagmap.ParseVersion(release)
		assert.Regexp(t, "/coredns:v?"+regexp.QuoteMeta(installedCoreDNS(v))+"\n", string(images))
	})
}
