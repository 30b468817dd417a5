package sandbox

import (
	"os"
	"testing"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

// OnEachKubeadm runs a test on a throwaway host, with each release that is there. CI has to have all.
func OnEachKubeadm(t *testing.T, test func(t *testing.T, release, path string)) {
	if testing.Short() || !Enter(t) {
		return
	}
	for _, release := range surface.Releases() {
		t.Run(release, func(t *testing.T) {
			switch path, found := kubebin.Kubeadm(release); {
			case found:
				test(t, release, path)
			case os.Getenv("CI") != "":
				t.Fatal("CI lacks kubeadm " + release)
			default:
				t.Skip("needs that kubeadm (make test RELEASES=all)")
			}
		})
	}
}
