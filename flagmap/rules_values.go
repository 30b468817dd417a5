package flagmap

const noSuchPhase = "this release has no such step to skip"

var (
	onInit        = []string{"init"}
	onJoin        = []string{"join"}
	onUpgradeNode = []string{"upgrade node"}
)

// skipRules are for the values of --skip-phases, whose releases differ from those of the commands.
var skipRules = []rule{
	{on: onInit, word: "upload-certs", in: "1.14+", drop: noSuchPhase, evidence: docs},
	{on: onInit, word: "kubelet-finalize", in: "1.17+", drop: noSuchPhase, evidence: ran | docs},
	{on: onInit, word: "kubelet-finalize/experimental-cert-rotation", in: "1.17-1.31", deprecated: "1.31", to: "kubelet-finalize/enable-client-cert-rotation", drop: noSuchPhase, evidence: ran},
	{on: onInit, word: "kubelet-finalize/enable-client-cert-rotation", in: "1.31+", to: "kubelet-finalize/experimental-cert-rotation", drop: noSuchPhase, evidence: ran},
	{on: onInit, word: "kubeconfig/super-admin", in: "1.29+", drop: noSuchPhase, evidence: ran | docs},
	{on: onInit, word: "show-join-command", in: "1.26+", hint: "this release always prints the join command; --skip-token-print keeps the token out of it", evidence: ran | docs},

	{on: onJoin, word: "control-plane-join", in: always, evidence: docs | source},
	{on: onJoin, word: "control-plane-join/update-status", in: "1.14-1.30", deprecated: "1.22-1.30", drop: noSuchPhase, evidence: ran | docs},
	{on: onJoin, word: "control-plane-join/etcd", in: "1.14-1.35", to: "etcd-join", evidence: ran | docs | source},
	{on: onJoin, word: "etcd-join", in: "1.31+", to: "control-plane-join/etcd", evidence: ran | docs},
	{on: onJoin, word: "kubelet-wait-bootstrap", in: "1.31+", drop: "it is part of kubelet-start, which is skipped", dropIf: skipsKubeletStart, hint: "on this release the wait is part of kubelet-start; skip that, or neither", evidence: ran | docs},
	{on: onJoin, word: "wait-control-plane", in: "1.30+", drop: noSuchPhase, evidence: ran},

	{on: []string{"reset"}, word: "update-cluster-status", in: "1.15-1.22", deprecated: "1.22", drop: noSuchPhase, evidence: ran | docs},

	{on: onUpgradeNode, word: "preflight", in: "1.19+", drop: noSuchPhase, evidence: ran | docs},
	{on: onUpgradeNode, word: "post-upgrade", in: "1.32+", drop: noSuchPhase, evidence: ran | docs},
	{on: onUpgradeNode, word: "addon", when: "1.13-1.27", in: "1.32+", drop: noSuchPhase, evidence: ran | docs},
	{on: onUpgradeNode, word: "addon/coredns", when: "1.13-1.27", in: "1.32+", drop: noSuchPhase, evidence: ran | docs},
	{on: onUpgradeNode, word: "addon/kube-proxy", when: "1.13-1.27", in: "1.32+", drop: noSuchPhase, evidence: ran | docs},
	{on: onUpgradeNode, word: "addon", in: "1.32+", hint: addonsHint, evidence: ran | docs},
	{on: onUpgradeNode, word: "addon/coredns", in: "1.32+", hint: addonsHint, evidence: ran | docs},
	{on: onUpgradeNode, word: "addon/kube-proxy", in: "1.32+", hint: addonsHint, evidence: ran | docs},
}

const addonsHint = "from 1.28 to 1.31 the last control plane always upgrades the addons; remove an addon's ConfigMap to keep kubeadm from it"

// skipTwins name a second phase that does part of a skipped phase's work.
var skipTwins = []rule{
	{on: onInit, word: "kubelet-finalize/experimental-cert-rotation", in: "1.31", to: "kubelet-finalize/enable-client-cert-rotation", note: "1.31 has the step under both names", evidence: ran},
	{on: onInit, word: "kubelet-finalize/enable-client-cert-rotation", in: "1.31", to: "kubelet-finalize/experimental-cert-rotation", note: "1.31 has the step under both names", evidence: ran},
	{on: onJoin, word: "control-plane-join", in: "1.31+", to: "etcd-join", note: "from 1.31 that phase may add the etcd member", evidence: docs | source},
	{on: onJoin, word: "control-plane-join/etcd", in: "1.31+", to: "etcd-join", note: "from 1.31 that phase may add the etcd member", evidence: docs | source},
}

var gateRules = []gateRule{
	{name: "CoreDNS", after: true, hint: "kubeadm installs only CoreDNS; skip addon/coredns to bring another DNS server", evidence: ran | source},
	{name: "DynamicKubeletConfig", evidence: docs | source},
	{name: "SelfHosting", evidence: docs | source},
	{name: "IPv6DualStack", in: "1.16-1.23", after: true, dualStackOnly: true, evidence: ran | docs},
	{name: "PublicKeysECDSA", in: "1.18-1.36", field: "encryptionAlgorithm", evidence: ran | docs | source},
	{name: "RootlessControlPlane", in: "1.22+", evidence: ran | docs | source},
	{name: "UnversionedKubeletConfigMap", in: "1.23-1.25", after: true, evidence: ran | docs},
	{name: "EtcdLearnerMode", in: "1.27-1.32", after: true, evidence: ran | docs},
	{name: "UpgradeAddonsBeforeControlPlane", in: "1.28-1.30", before: true, evidence: ran | docs},
	{name: "WaitForAllControlPlaneComponents", in: "1.30-1.34", after: true, evidence: ran | docs},
	{name: "ControlPlaneKubeletLocalMode", in: "1.31-1.35", after: true, evidence: ran | docs},
	{name: "NodeLocalCRISocket", in: "1.32-1.36", after: true, evidence: ran | docs},
}

// The commands that apply the patches of a target.
var (
	patchKubelet = []string{
		"init", "join", "upgrade apply", "upgrade node", "init phase kubelet-start", "join phase kubelet-start",
		"upgrade apply phase kubelet-config", "upgrade node phase kubelet-config",
	}
	patchCoreDNS = []string{
		"init", "upgrade apply", "upgrade node", "upgrade apply phase addon all", "upgrade node phase addon all",
		"upgrade apply phase addon coredns", "upgrade node phase addon coredns",
	}
	patchProxy = append([]string{"init", "upgrade apply", "upgrade node", "upgrade apply phase addon all", "upgrade node phase addon all"}, proxySteps...)
)

var patchTargetRules = []rule{
	{on: patchKubelet, word: "kubeletconfiguration", phases: []string{"kubelet-start", "kubelet-config"}, in: "1.25+", hint: "take the file out, and set those fields in a KubeletConfiguration", evidence: docs},
	{on: patchCoreDNS, word: "corednsdeployment", phases: []string{"addon", "addon/coredns"}, in: "1.31+", hint: "take the file out, and apply it with `kubectl patch`", evidence: docs},
	{on: patchProxy, word: "kubeproxydaemonset", phases: []string{"addon", "addon/kube-proxy"}, in: "1.37+", hint: "take the file out, and apply it with `kubectl patch`", evidence: docs},
}

// The kubelet's own Docker support (ran, docs).
const (
	dockershimSocket                  = "/var/run/dockershim.sock"
	dockershimBuiltIn        Releases = "1.13-1.23"
	dockershimWithOldKubelet Releases = "1.24"
	dockershimHint                    = "name the socket of containerd, CRI-O or cri-dockerd instead"
)

// socketWriters are the commands that hand the runtime's socket to a kubelet, or store it for one.
var socketWriters = []string{
	"init", "join", "init phase kubelet-start", "join phase kubelet-start", "init phase upload-config all", "init phase upload-config kubelet",
}
