package drift

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

var components = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"}

// renderedBy returns what a release wrote for the sample node.
func renderedBy(t *testing.T, release, component string) Settings {
	t.Helper()
	text, err := os.ReadFile(repo.Path("fixtures", release, "rendered", component+".yaml"))
	require.NoError(t, err, "run `make harvest`")
	if component == "kubelet" {
		s, err := OfKubelet(string(text))
		require.NoError(t, err)
		return s
	}
	s, err := OfPod(string(text))
	require.NoError(t, err)
	return s.With(Image, "")
}

func version(release string) flagmap.Version {
	v, _ := flagmap.ParseVersion(release)
	return v
}

func TestWrittenTableIsCurrent(t *testing.T) {
	releases := surface.Releases()
	nodesOwn := strings.NewReplacer("sample-node", "*", "192.0.2.77", "*", "127.0.0.1", "*", "7443", "*", "unix:///run/sample.sock", "*",
		"sample-cluster", "*", "sample.domain", "*", "/sample/pki", "*")
	var text strings.Builder
	text.WriteString("// Code generated from fixtures/*/rendered by `make generate`. DO NOT EDIT.\n\npackage drift\n\n")
	fmt.Fprintf(&text, "var recorded = %#v\n\nvar written = []writtenRow{\n", releases)
	for _, component := range components {
		minors := map[[2]string][]int{}
		for _, release := range releases {
			for setting, value := range renderedBy(t, release, component).Values {
				key := [2]string{nodesOwn.Replace(setting), nodesOwn.Replace(value)}
				if setting == "bind-address" { // It is the same on every node.
					key[1] = value
				}
				minors[key] = append(minors[key], version(release).Minor())
			}
		}
		for _, key := range slices.SortedFunc(maps.Keys(minors), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
			in := fmt.Sprintf("%#v", minors[key])
			if len(minors[key]) == len(releases) {
				in = "nil"
			}
			if in == "nil" && strings.Contains(key[0], "*") { // It would stand for every mount.
				continue
			}
			fmt.Fprintf(&text, "\t{%q, %q, %q, %s},\n", component, key[0], key[1], in)
		}
	}
	golden.Check(t, "kubeadmwrap/node/internal/drift/written_gen.go", text.String()+"}\n")
}

func TestWhatKubeadmChangesIsNoEdit(t *testing.T) {
	releases, differences := surface.Releases(), 0
	for i, release := range releases[1:] {
		era := Era{Wrote: version(releases[i]), Renders: version(release)}
		for _, component := range components {
			for _, change := range Compare(component, renderedBy(t, release, component), renderedBy(t, releases[i], component)) {
				differences++
				assert.Equal(t, ByKubeadm, era.Origin(change), "%v: %v", era, change)
			}
		}
	}
	assert.Greater(t, differences, 50)
}

func TestOriginOfADifference(t *testing.T) {
	const manager, oldPort = "kube-controller-manager", "port" // kubeadm wrote --port=0 until 1.22.
	for _, c := range []struct {
		wrote, renders string
		change         Change
		want           Origin
	}{
		{"1.22.4", "1.23.5", Change{manager, oldPort, "", "0"}, ByKubeadm},
		{"1.22.4", "1.23.5", Change{manager, oldPort, "", "10252"}, ByHand},
		{"1.23.5", "1.24.3", Change{manager, oldPort, "", "0"}, ByHand},
		{"1.23.5", "1.23.5", Change{manager, oldPort, "", "0"}, ByHand},
		{"1.23.1", "1.24.3", Change{manager, oldPort, "", "0"}, Unsure},
		{"1.33.4", "1.34.3", Change{manager, "bind-address", "127.0.0.1", "0.0.0.0"}, ByHand},
		{"1.34.3", "1.34.3", Change{"etcd", "experimental-initial-corrupt-check", "", "true"}, Unsure},
		{"1.33.4", "1.34.3", Change{"kube-apiserver", "ports[6443]", `{"name":"probe-port","protocol":"TCP"}`, ""}, ByKubeadm},
		{"1.33.4", "1.34.3", Change{"kube-apiserver", "readinessProbe.httpGet.host", "192.0.2.1", "192.0.2.2"}, ByHand},
		{"1.34.3", "1.34.3", Change{"etcd", "snapshot-count", "10000", "5"}, ByHand},

		// These releases have no recording.
		{"1.27.1", "1.28.2", Change{manager, "bind-address", "127.0.0.1", "0.0.0.0"}, ByHand},
		{"1.37.2", "1.38.0", Change{manager, "bind-address", "127.0.0.1", "0.0.0.0"}, ByHand},
		{"1.37.2", "1.38.0", Change{manager, "bind-address", "127.0.0.1", ""}, ByHand},
		{"1.37.2", "1.38.0", Change{manager, "bind-address", "::1", "127.0.0.1"}, Unsure},
		{"1.37.2", "1.38.0", Change{manager, "new-flag", "1", ""}, Unsure},
		{"1.38.0", "1.39.0", Change{manager, "new-flag", "2", "1"}, Unsure},
		{"1.37.2", "1.38.0", Change{manager, oldPort, "", "0"}, Unsure},
		{"1.37.2", "1.38.0", Change{manager, "v", "", "4"}, ByHand},
		{"1.37.2", "1.38.0", Change{manager, "leader-elect", "", "true"}, Unsure},
		{"1.37.2", "1.38.0", Change{manager, "leader-elect", "", "false"}, ByHand},
		{"1.27.1", "1.27.1", Change{manager, "bind-address", "127.0.0.1", "0.0.0.0"}, ByHand},
	} {
		assert.Equal(t, c.want, Era{version(c.wrote), version(c.renders)}.Origin(c.change), "%+v", c)
	}
}
