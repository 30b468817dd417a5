package document

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

func TestLayoutIsKubeadms(t *testing.T) {
	for _, name := range []string{"kubelet", "kube-apiserver"} {
		text, err := os.ReadFile(repo.Path("fixtures", "1.34.3", "rendered", name+".yaml"))
		require.NoError(t, err)
		d, err := Parse(string(text))
		require.NoError(t, err)
		assert.Equal(t, string(text), d.String())
	}
}

func TestValuesAreReadAsKubernetesReadsThem(t *testing.T) {
	d, err := Parse("# only a comment\n---\nbase: &b {on: yes, text: 'no', day: 2024-01-02, lines: \"a\\nb\"}\ncopy: {<<: *b}\n")
	require.NoError(t, err)
	want := map[string]any{"on": true, "text": "no", "day": "2024-01-02", "lines": "a\nb"}
	assert.Equal(t, want, d.Get("copy"))
	again, err := Parse(d.String())
	require.NoError(t, err)
	assert.Equal(t, d, again)
}

func TestFlagsTakeTheShapeOfTheAPIVersion(t *testing.T) {
	for version, want := range map[string]string{"v1beta3": `{"v":"2"}`, "v1beta4": `[{"name":"v","value":"2"}]`} {
		d := Document{"apiVersion": "kubeadm.k8s.io/" + version}
		d.DefaultFlag("scheduler.extraArgs", "v", "2")
		d.DefaultFlag("scheduler.extraArgs", "v", "3")
		assert.JSONEq(t, want, JSON(d.Get("scheduler.extraArgs")))
	}
}

func TestAListIsWrittenAsKubeadmWritesIt(t *testing.T) {
	const text = "apiServer:\n  certSANs:\n  - \"off\"\n  extraArgs:\n  - name: v\n    value: \"2\"\ndns: {}\n"
	d, err := Parse(text)
	require.NoError(t, err)
	assert.Equal(t, text, d.String())
}
