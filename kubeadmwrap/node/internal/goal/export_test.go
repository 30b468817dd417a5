package goal

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// storable are settings by the kind of their document. Some change other defaults, and some say what is the default.
var storable = map[string][]string{
	document.ClusterKind: {
		"networking: {serviceSubnet: 10.200.0.0/16}", "networking: {podSubnet: 10.244.0.0/16}", "networking: {dnsDomain: site.example}",
		"certificatesDir: /etc/site/pki", "clusterName: kubernetes", "imageRepository: registry.example/k8s", "controlPlaneEndpoint: 'api.example:443'",
		"etcd: {local: {dataDir: /data/etcd, serverCertSANs: [etcd.example]}}", "etcd: {local: {extraArgs: {snapshot-count: '5000'}}}", "dns: {imageRepository: dns.example}",
		"apiServer: {certSANs: [a.example, 192.0.2.9]}", "apiServer: {extraArgs: {profiling: 'false', oidc-issuer-url: 'https://me:s3cr3t@id.example', oidc-client-id: 'no'}}",
		"scheduler: {extraVolumes: [{name: a, hostPath: /a, mountPath: /a, readOnly: true}]}", "controllerManager: {extraArgs: {v: '010'}}",
	},
	document.KubeletKind: {
		"maxPods: 42", "cgroupDriver: cgroupfs", "clusterDNS: [10.96.0.10]", "clusterDomain: cluster.local", "healthzPort: 0", "failSwapOn: false", "syncFrequency: 90s",
		"authentication: {webhook: {enabled: false}}", "evictionHard: {memory.available: 200Mi}", "serverTLSBootstrap: true", "staticPodURLHeader: {Authorization: [s3cr3t, other]}",
	},
	document.ProxyKind: {"mode: iptables", "clusterCIDR: 10.1.0.0/16", "conntrack: {maxPerCore: 0}", "metricsBindAddress: '0.0.0.0:10249'", "bindAddress: 192.0.2.1"},
}

func randomDocument(t *testing.T, random *rand.Rand, apiVersion, kind string) string {
	d := document.Document{"apiVersion": apiVersion, "kind": kind}
	for _, setting := range storable[kind] {
		part, err := document.Parse(setting)
		require.NoError(t, err)
		if random.IntN(3) == 0 {
			d.Overlay(part)
		}
	}
	return d.String()
}

// For random stored configurations, real kubeadm makes the same of the export as of what is stored.
func TestExportChangesNothing(t *testing.T) {
	sandbox.OnEachKubeadm(t, func(t *testing.T, release, path string) {
		if !slices.Contains([]string{"1.23.5", "1.34.3", "1.37.2"}, release) {
			return
		}
		f, err := facts.Observe(t.Context(), host.Local{}, kubeadmwrap.Client{Path: path}, "")
		require.NoError(t, err)
		version, _ := flagmap.ParseVersion(release)
		table, _ := flagmap.For(version)
		id := render.Identity{Name: "a", Address: "192.0.2.77", Socket: "unix:///run/a.sock", Version: version.String(), ControlPlane: true}
		for seed := range uint64(6) {
			random := rand.New(rand.NewPCG(seed, uint64(version.Minor())))
			cluster, _, err := givenDocuments(Request{Config: []byte(randomDocument(t, random, "kubeadm.k8s.io/v1beta3", document.ClusterKind))}, table)
			require.NoError(t, err)
			stored, err := f.Render(render.Configuration{
				Cluster: cluster[0].String(),
				Kubelet: randomDocument(t, random, "kubelet.config.k8s.io/v1beta1", document.KubeletKind),
				Proxy:   randomDocument(t, random, "kubeproxy.config.k8s.io/v1alpha1", document.ProxyKind),
			}, id).Get()
			require.NoError(t, err)

			s := survey{node: f, id: id, stored: stored.Complete}
			documents, err := s.withoutDefaults()
			require.NoError(t, err)
			config := asConfigFile(documents)
			message := fmt.Sprintf("seed %d:\n%s", seed, config)
			require.NotContains(t, config, "s3cr3t", message)

			// A kind that the file lacks would stay as it is stored, so it is given empty here.
			given, _, err := givenDocuments(Request{Config: []byte(config)}, table)
			require.NoError(t, err, message)
			read := func(kind, text string) string {
				d, whole := document.OfKind(given, kind), inVersionOf(nil, text, table)
				if d == nil {
					return headOf(text)
				}
				require.NoError(t, d.FillFrom(whole), message)
				return d.String()
			}
			again, err := f.Render(render.Configuration{
				Cluster: read(document.ClusterKind, s.stored.Cluster), Kubelet: read(document.KubeletKind, s.stored.Kubelet), Proxy: read(document.ProxyKind, s.stored.Proxy),
			}, id).Get()
			require.NoError(t, err, message)
			require.Equal(t, stored.Complete, again.Complete, message)
			require.Equal(t, stored.Files, again.Files, message)
		}
	})
}
