package node

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// The beginnings of the documents of a config file.
const (
	clusterDoc = "\n---\napiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n"
	initDoc    = "\n---\napiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration\n"
	kubeletDoc = "\n---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	proxyDoc   = "\n---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n"

	everything = clusterDoc + "etcd: {local: {extraArgs: {max-wals: '7'}}}\napiServer: {certSANs: [api.example], extraArgs: {event-ttl: 2h}}" +
		kubeletDoc + "maxPods: 42" + proxyDoc + "conntrack: {min: 7}"

	patchDir = "/etc/site/patches"
)

func configWith(args ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		return s.node.EnsureConfig(s.t.Context(), kubeadmwrap.InitOptions{ExtraArgs: args})
	}
}

func configOf(file string, args ...string) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.Client.ReadConfig = func(string) ([]byte, error) { return []byte(file), nil }
		defer func() { s.node.Client.ReadConfig = nil }()
		return configWith(append([]string{"--config=kubeadm.yaml"}, args...)...)(s)
	}
}

func withDiscardDrift(call goalCall) goalCall {
	return func(s *subject) (*Outcome, error) {
		s.node.DiscardDrift = true
		defer func() { s.node.DiscardDrift = false }()
		return call(s)
	}
}

// changesToNode lists those that are not of what the cluster stores.
func changesToNode(o *Outcome) (all []string) {
	for _, c := range o.Config.Changes {
		if !strings.HasPrefix(c.Component, "configmap/") {
			all = append(all, fmt.Sprintf("%s %s: %s>%s", c.Component, c.Setting, c.From, c.To))
		}
	}
	return all
}

func (s *subject) manifest(component string) string {
	return s.Files[facts.ManifestPath(component)].Text
}

// configuration sums up the files and the stored documents that a change may replace.
func (s *subject) configuration() (all []string) {
	for _, component := range facts.StaticPods {
		all = append(all, s.manifest(component))
	}
	for _, kind := range []string{document.ClusterKind, document.KubeletKind, document.ProxyKind} {
		all = append(all, s.Stored(kind).Text)
	}
	return append(all, s.Files[facts.KubeletConfig].Text, s.Files[pki+"/apiserver.crt"].Text, s.Files[pki+"/apiserver.key"].Text)
}

func TestConfigChangesOnlyWhatDiffers(t *testing.T) {
	onEachRelease(t, nodetest.FirstOfThree, func(t *testing.T, s *subject) {
		s.ForgetJournal()
		assert.Equal(t, []Change{}, s.holds(configWith()).Config.Changes)
		s.holds(configOf(clusterDoc + kubeletDoc + proxyDoc))

		scheduler := s.Files[facts.ManifestPath(facts.Scheduler)]
		outcome := s.changes(configOf(everything))
		assert.Equal(t, []string{"etcd max-wals: >7", "kube-apiserver event-ttl: >2h", "kube-apiserver certSANs: >api.example", "kubelet maxPods: >42"}, changesToNode(outcome))
		assert.Equal(t, []string{
			trialAction, "reconfigure etcd, and kube-apiserver with it", "reconfigure kubelet",
			"store the configuration in configmap/kube-proxy", "restart this node's kube-proxy", "begin a rolling restart of kube-proxy",
			"store the configuration in configmap/kubeadm-config",
		}, outcome.Actions[1:8])
		assert.Equal(t, scheduler, s.Files[facts.ManifestPath(facts.Scheduler)])
		assert.Contains(t, s.Files, outcome.Backup+"/configmap/kubeadm-config")
		s.holds(configOf(everything))
		s.holds(configWith())

		t.Log("a flag sets its own field alone, and a document replaces its own kind")
		assert.Equal(t, []string{"kube-apiserver certSANs: api.example>"}, changesToNode(s.changes(configWith("--apiserver-cert-extra-sans="))))
		assert.Equal(t, []string{"etcd max-wals: 7>", "kube-apiserver event-ttl: 2h>"}, changesToNode(s.changes(pruning(configOf(clusterDoc)))))
		assert.Equal(t, []string{"kube-scheduler v: >2"}, changesToNode(s.changes(configWith("--scheduler-extra-args=v=2", "--upload-certs"))))
		assert.Contains(t, s.Stored(document.KubeletKind).Text, "maxPods: 42")
	})
}

func TestConfigRemembersItsPatches(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.refuses(configWith("--patches="+patchDir), ErrPatchesMissing)
	s.Put(patchDir+"/kube-scheduler.yaml", "metadata: {annotations: {a: b}}")
	assert.Equal(t, []string{"kube-scheduler metadata.annotations.a: >b"}, changesToNode(s.changes(configWith("--patches="+patchDir))))
	s.holds(configWith())

	s.Put(patchDir+"/kube-scheduler.yaml", "metadata: {annotations: {a: c}}")
	assert.Equal(t, []Drift{{facts.Scheduler, "metadata.annotations.a", "c", "b"}}, s.status().Behind)
	s.changes(configWith())
	s.Delete(patchDir)
	assert.Contains(t, s.refuses(configWith(), ErrPatchesMissing).Hint, "--patches=")
	assert.Equal(t, []string{"kube-scheduler metadata.annotations.a: c>"}, changesToNode(s.changes(configWith("--patches="))))
}

func TestConfigKeepsIdentityAndVersion(t *testing.T) {
	onEachRelease(t, nodetest.SecondOfThree, func(t *testing.T, s *subject) {
		file := initDoc + "localAPIEndpoint: {advertiseAddress: 192.0.2.11}\nnodeRegistration: {name: cp1}" +
			clusterDoc + "kubernetesVersion: v1.20.0\ncontrolPlaneEndpoint: cluster.lab\nscheduler: {extraArgs: {v: '2'}}"
		outcome := s.changes(configOf(file))
		assert.Len(t, outcome.Config.Changes, 2)
		assertWarns(t, outcome.Warnings, "kubernetesVersion v1.20.0 is ignored")
		assert.Equal(t, "v"+s.release, s.status().Versions.Cluster)

		s.holds(configWith("--node-name=CP2", "--apiserver-advertise-address=0.0.0.0"))
		s.refuses(configWith("--node-name=cp1"), ErrImmutable)
		s.refuses(configWith("--apiserver-bind-port=443"), ErrImmutable)
		assertWarns(t, s.holds(configOf(initDoc+"nodeRegistration: {kubeletExtraArgs: {v: '4'}}")).Warnings, "kubeletExtraArgs.v is not applied")
	})
}

func TestWhatCannotChangeInPlace(t *testing.T) {
	s := load(t, release, nodetest.Single)
	for field, reason := range map[string]string{
		"networking: {podSubnet: 10.1.0.0/16}":                  "addresses",
		"networking: {serviceSubnet: 10.1.0.0/16}":              "addresses",
		"networking: {dnsDomain: other}":                        "DNS",
		"controlPlaneEndpoint: cluster.lab:443":                 "kubeconfigs",
		"certificatesDir: /other":                               "certificates",
		"etcd: {external: {endpoints: ['https://a:2379']}}":     "does not move",
		"etcd: {local: {dataDir: /other}}":                      "data is there",
		"etcd: {local: {imageTag: 3.5.21-0}}":                   "no way back",
		"etcd: {local: {extraArgs: {name: other}}}":             "knows this node",
		"apiServer: {extraArgs: {advertise-address: 10.0.0.1}}": "knows this node",
		kubeletDoc + "staticPodPath: /other":                    "control plane",
	} {
		assert.Contains(t, s.refuses(configOf(clusterDoc+field), ErrImmutable).Message, reason, field)
	}
	s.changes(configOf(clusterDoc + "etcd: {local: {imageTag: 3.6.9-0}}"))

	s.Delete(pki + "/ca.key")
	assert.Contains(t, s.refuses(configWith("--apiserver-cert-extra-sans=api.example"), ErrImmutable).Hint, "external CA")
}

func TestConfigIsCheckedForTheRunningRelease(t *testing.T) {
	s := load(t, release, nodetest.Single)
	assert.Contains(t, s.refuses(configWith("--apiserver-extra-args=insecure-port=8080"), kubeadmwrap.ErrUntranslatable).Message, "insecure-port")
	assert.Contains(t, s.refuses(configOf(clusterDoc+"kubernetesVersion: v1.19.0\napiServer:\n  extraArgs:\n    insecure-port: '8080'"), kubeadmwrap.ErrUntranslatable).Message, "kubeadm.yaml:8")
	assertWarns(t, s.holds(configWith("--apiserver-extra-args=insecure-port=0")).Warnings, "translated for this release")
	s.Put(patchDir+"/kube-apiserver+json.json", `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--insecure-port=8080"}]`)
	s.refuses(configWith("--patches="+patchDir), kubeadmwrap.ErrUntranslatable)

	s.refuses(configOf("not: [yaml"), kubeadmwrap.ErrUntranslatable)
	s.refuses(configWith("--image-repository="+nodetest.Fatal), kubeadmwrap.ErrKubeadmFailed)
	for _, word := range []string{"file.yaml", "--max-pods=3", "--feature-gates=A", "--scheduler-extra-args=v"} {
		s.refuses(configWith(word), kubeadmwrap.ErrUsage)
	}
}

func TestConfigNeedsASettledNode(t *testing.T) {
	flag := configWith("--scheduler-extra-args=v=2")
	for _, c := range []struct {
		code   kubeadmwrap.Code
		damage func(*subject)
	}{
		{ErrVersionSkew, func(s *subject) { s.Kubeadm = "1.35.0" }},
		{ErrVersionSkew, func(s *subject) { s.clusterGoesTo("1.35.0") }},
		{ErrOperationOpen, func(s *subject) {
			s.editJournal(func(j *journal.Journal) {
				j.Open(journal.Operation{Goal: journal.Upgrade, Command: journal.UpgradeApply, Version: "v1.35.0"})
			})
		}},
		{ErrUnhealthy, func(s *subject) { s.Stop(facts.ControllerManager) }},
		{ErrUnhealthy, func(s *subject) { s.Stop(facts.Kubelet) }},
		{ErrUnknownState, func(s *subject) { s.Put(facts.ManifestPath(facts.Scheduler)+".bak", s.manifest(facts.Scheduler)) }},
		{ErrUnknownState, func(s *subject) { s.Put(facts.KubeletConfig, "not: [yaml") }},
		{ErrUnknownState, func(s *subject) { s.FailObjects("kubelet-config", http.StatusNotFound) }},
		{kubeadmwrap.ErrClusterUnreachable, func(s *subject) { s.FailObjects("kubelet-config", http.StatusInternalServerError) }},
	} {
		s := load(t, release, nodetest.Single)
		c.damage(s)
		s.refuses(flag, c.code)
	}
	load(t, release, nodetest.Fresh).refuses(flag, ErrNotInCluster)
}

func TestConfigDoesNotHoldWhileAComponentIsDown(t *testing.T) {
	for _, component := range []string{facts.Kubelet, facts.Etcd, facts.ControllerManager, facts.Scheduler} {
		s := load(t, release, nodetest.Single)
		s.Stop(component)
		assert.Contains(t, s.refuses(configWith(), ErrUnhealthy).Message, component)
	}
}

func TestConfigKeepsTheQuorum(t *testing.T) {
	onEachRelease(t, nodetest.OneDead, func(t *testing.T, s *subject) {
		for _, file := range []string{
			clusterDoc + "etcd: {local: {extraArgs: {max-wals: '7'}}}", clusterDoc + "etcd: {local: {peerCertSANs: [etcd.example]}}", kubeletDoc + "cgroupDriver: cgroupfs",
		} {
			assert.Contains(t, s.refuses(configOf(file), ErrQuorum).Message, "cp3")
		}
		s.changes(configOf(kubeletDoc + "maxPods: 42"))
	})
}

func TestWorkerOnlyFollows(t *testing.T) {
	onEachRelease(t, nodetest.Worker, func(t *testing.T, s *subject) {
		s.holds(configWith())
		assert.Contains(t, s.refuses(configOf(everything), ErrRoleMismatch).Hint, "control plane first")
		s.EditStored(document.KubeletKind, func(d document.Document) { d.Set("maxPods", 42) })
		assert.Equal(t, []string{"kubelet maxPods: >42"}, changesToNode(s.changes(configOf(kubeletDoc+"maxPods: 42"+proxyDoc))))
		assert.False(t, s.Did(http.MethodPatch))
	})
}

func TestConfigDoesNotStoreOverAnotherChange(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.OnSleep = func() { s.EditStored(document.KubeletKind, func(d document.Document) { d.Set("maxPods", 7) }) }
	_, err := configOf(kubeletDoc + "maxPods: 42")(s)
	requireCode(t, err, ErrBusy)
	require.Contains(t, s.Stored(document.KubeletKind).Text, "maxPods: 7")
}

func TestModeThatKubeadmGaveKubeProxyIsNoChange(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	require.Contains(t, s.Stored(document.ProxyKind).Text, "mode: iptables")
	s.holds(configOf(proxyDoc + `mode: ""`))
}
