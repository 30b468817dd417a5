package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// TestEtcdIsCheckedAsTheImageThatKubeadmPulls asks kubeadm for its etcd image, for its own release
// and the one before. No flag may be refused or changed without an imageTag that is not with that one.
func TestEtcdIsCheckedAsTheImageThatKubeadmPulls(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		recording, err := accepted.Load(accepted.Etcd, accepted.Versions(accepted.Etcd)[0])
		require.NoError(h, err)
		passes := func(kubernetes, tag, flag string) bool {
			const config = "apiVersion: kubeadm.k8s.io/v1beta%d\nkind: ClusterConfiguration\nkubernetesVersion: v%s\netcd: {local: {imageTag: %q, extraArgs: {%s: x}}}"
			text := fmt.Appendf(nil, config, min(3, slices.Min(readableAPIs(h.release))), kubernetes, tag, flag)
			read := func(string) ([]byte, error) { return text, nil }
			out, err := configfile.Translate(h.table(), strings.Fields("init --config f"), configfile.Options{ReadFile: read})
			return err == nil && !strings.Contains(fmt.Sprint(out.Changes), flag)
		}
		before := fmt.Sprintf("1.%d.0", h.minor()-1)
		ownTag, tagBefore := h.etcdTag(h.release), h.etcdTag(before)
		for _, flag := range recording.Names(accepted.Flag) {
			assert.Equal(h, passes(h.release, ownTag, flag), passes(h.release, "", flag), flag)
			if passes(before, tagBefore, flag) {
				assert.True(h, passes(before, "", flag), "%s for %s", flag, before)
			}
		}
	})
}

// etcdTag returns the tag of the etcd that kubeadm installs for a Kubernetes release.
func (h *host) etcdTag(kubernetes string) string {
	images := h.sh("$REAL config images list --kubernetes-version v" + kubernetes).OK()
	return regexp.MustCompile(`etcd:(\S+)`).FindStringSubmatch(images)[1]
}

// installEtcd puts an etcd on PATH that is of the minor which the release installs, and returns its version.
func (h *host) installEtcd() string {
	minor := h.etcdTag(h.release)[:len("3.6.")]
	versions := accepted.Versions(accepted.Etcd)
	i := slices.IndexFunc(versions, func(v string) bool { return strings.HasPrefix(v, minor) })
	require.NoError(h, os.Symlink(needEtcd(h.T, strings.TrimSuffix(minor, "."))+"/etcd", h.path("fake/etcd")))
	return versions[i]
}
