package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// A realKubeadm renders for a sample node that has every directory which some release mounts.
type realKubeadm struct {
	Renderer
	release string
	id      Identity
	plain   Configuration
}

// onEachKubeadm runs a test on a throwaway host, with each release that is there.
func onEachKubeadm(t *testing.T, test func(*testing.T, realKubeadm)) {
	sandbox.OnEachKubeadm(t, func(t *testing.T, release, path string) {
		k := realKubeadm{Renderer: Renderer{host.Local{}, kubeadmwrap.Client{Path: path}}, release: release}
		k.id = Identity{
			Name: "sample-node", Address: "192.0.2.77", Port: "7443", Socket: "unix:///run/sample.sock", Version: "v" + release, ControlPlane: true,
			Dirs: []string{
				"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates",
				"/usr/libexec/kubernetes/kubelet-plugins/volume/exec",
			},
		}
		defaults, err := k.Client.Run(t.Context(), "config", "print", "init-defaults")
		require.NoError(t, err)
		all, err := document.ParseAll(defaults.Output)
		require.NoError(t, err)
		k.plain.Cluster = document.Document{"apiVersion": all[0]["apiVersion"], "kind": document.ClusterKind}.String()
		k.plain.Kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
		test(t, k)
	})
}

func (k realKubeadm) render(t *testing.T, c Configuration) Rendering {
	t.Helper()
	r, err := k.Render(t.Context(), c, k.id)
	require.NoError(t, err)
	return r
}

// The table of package drift is generated from these recordings.
func TestRecordRenderings(t *testing.T) {
	onEachKubeadm(t, func(t *testing.T, k realKubeadm) {
		c := k.plain
		c.Cluster += "clusterName: sample-cluster\ncertificatesDir: /sample/pki\nnetworking: {dnsDomain: sample.domain, podSubnet: 10.244.0.0/16}\n"
		r := k.render(t, c)
		require.Len(t, r.Files, 5)
		for component, text := range r.Files {
			golden.Check(t, "fixtures/"+k.release+"/rendered/"+component+".yaml", text)
		}
		assert.Equal(t, r.Files, k.render(t, r.Complete).Files, "what a cluster stores gives the same files")
		assert.NoDirExists(t, manifestDir)
		assert.NoFileExists(t, kubeletFile)
	})
}

func TestPrintedPatchKeepsAnEdit(t *testing.T) {
	onEachKubeadm(t, func(t *testing.T, k realKubeadm) {
		if k.release < "1.19" { // It has no patches.
			return
		}
		const component = "kube-scheduler"
		text := k.render(t, k.plain).Files[component]
		pod, err := document.Parse(text)
		require.NoError(t, err)
		pod.Set("metadata.annotations", map[string]any{"example.com/a~b": "c"})
		container := document.Document(pod.Get("spec.containers").([]any)[0].(map[string]any))
		command := container.Get("command").([]any)
		container.Set("command", append(command[:len(command)-2:len(command)-2], "--leader-elect=false", "--v=4"))
		container.Set("resources", map[string]any{"limits": map[string]any{"memory": "1024Mi"}})
		container.Set("env", []any{map[string]any{"name": "GOGC", "value": "50"}})
		container.Set("livenessProbe.failureThreshold", 30)

		rendered, _ := drift.OfPod(text)
		edited, _ := drift.OfPod(pod.String())
		c := k.plain
		c.Patches = map[string]string{component + "_kept1+json.json": drift.Patch(rendered, edited, drift.Compare(component, rendered, edited))}
		patched, err := drift.OfPod(k.render(t, c).Files[component])
		require.NoError(t, err)
		assert.Empty(t, drift.Compare(component, edited, patched))
	})
}

func TestIssueGivesTheNamesOfAConfiguration(t *testing.T) {
	onEachKubeadm(t, func(t *testing.T, k realKubeadm) {
		dir := t.TempDir()
		_, err := k.Client.Run(t.Context(), "init", "phase", "certs", "ca", "--cert-dir="+dir, "--kubernetes-version="+k.release)
		require.NoError(t, err)
		c := k.plain
		c.Cluster += "certificatesDir: " + dir + "\napiServer: {certSANs: [api.example]}\n"
		cert, key, err := k.Issue(t.Context(), c, k.id, "apiserver", dir+"/ca", dir+"/apiserver")
		require.NoError(t, err)
		require.NoError(t, host.Local{}.CheckKey([]byte(cert), []byte(key)))
		for _, name := range []string{"api.example", k.id.Name, k.id.Address} {
			assert.NoError(t, kubeapi.Certificates([]byte(cert))[0].VerifyHostname(name))
		}
		assert.NoFileExists(t, dir+"/apiserver.crt")
	})
}
