package configfile

import (
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// An api is a version of kubeadm's config API.
type api int

const (
	v1beta1 api = iota + 1
	v1beta2
	v1beta3
	v1beta4
)

const apiGroup = "kubeadm.k8s.io/"

type apiRule struct {
	name           string
	in, deprecated flagmap.Releases
}

var apiRules = []apiRule{
	v1beta1: {name: "v1beta1", in: "1.13-1.21", deprecated: "1.17-1.21"},
	v1beta2: {name: "v1beta2", in: "1.15-1.26", deprecated: "1.24-1.26"},
	v1beta3: {name: "v1beta3", in: "1.22-1.36", deprecated: "1.31-1.36"},
	v1beta4: {name: "v1beta4", in: "1.31+"},
}

func (a api) String() string { return apiGroup + apiRules[a].name }

func apiNamed(apiVersion string) api {
	return api(max(0, slices.IndexFunc(apiRules, func(r apiRule) bool { return apiGroup+r.name == apiVersion })))
}

// The kinds of document.
const (
	initKind    = "InitConfiguration"
	clusterKind = "ClusterConfiguration"
	joinKind    = "JoinConfiguration"
	resetKind   = "ResetConfiguration"
	upgradeKind = "UpgradeConfiguration"
	statusKind  = "ClusterStatus"
	kubeletKind = "KubeletConfiguration"
	proxyKind   = "KubeProxyConfiguration"
)

// Facts that concern a file as a whole.
const (
	// reset and upgrade read their kinds, which exist only in v1beta4, before init does.
	resetKindIn   flagmap.Releases = "1.28+"
	upgradeKindIn flagmap.Releases = "1.30+"

	v1alpha3In            flagmap.Releases = "1.13"
	v1alpha3Migrates      flagmap.Releases = "1.13-1.14"
	experimentalV1beta4   flagmap.Releases = "1.28-1.30" // With --allow-experimental-api.
	commentAfterSeparator flagmap.Releases = "1.22+"
	ignoreAllInConfig     flagmap.Releases = "1.28+"
	oldTimeoutIgnored     flagmap.Releases = "1.31-1.34.2" // Seen on 1.31.4 to 1.33.4; 1.34.3 is right.
	migrateZeroesTimeouts flagmap.Releases = "1.31-1.36"   // Seen on 1.31.4 to 1.34.3; taken to last as long as v1beta3.
	ecdsaGateIn           flagmap.Releases = "1.18-1.36"
)

// A fieldRule is a field that only some API versions, or only some releases, have. On the way to
// one without it, the first of these applies that can: defaults, harmless, flag, refusal with hint.
type fieldRule struct {
	kinds        []string
	path         string
	value        string           // If set, the rule is for this value only.
	since, until api              // 0 if open.
	in           flagmap.Releases // If set, the releases that read it.

	defaults []string // Values that mean the same as no field. An empty one always does.
	harmless string   // Why any value can be left out.
	flag     string   // The flag that does the same.
	hint     string
}

var (
	ofInit    = []string{initKind}
	ofCluster = []string{clusterKind}
	ofJoin    = []string{joinKind}
	ofReset   = []string{resetKind}
	ofUpgrade = []string{upgradeKind}
	ofNode    = []string{initKind, joinKind}
	ofTimed   = []string{initKind, joinKind, resetKind, upgradeKind}

	isFalse      = []string{"false"}
	isTrue       = []string{"true"}
	ifNotPresent = []string{"IfNotPresent"}
)

const (
	needs131       = "remove it, or use kubeadm 1.31 or later"
	envsHint       = "set the variables with a patch (--patches), or use kubeadm 1.31 or later"
	pullPolicyHint = "remove it, and pull the images beforehand with `config images pull`"
	onlySpeed      = "it only changes how fast images are pulled"
	healthTimeout  = "timeouts.controlPlaneComponentHealthCheck"
	clusterTimeout = "apiServer.timeoutForControlPlane"
	defaultTimeout = "4m" // Of both.
	ecdsaGate      = "featureGates.PublicKeysECDSA"
	ignoredChecks  = "nodeRegistration.ignorePreflightErrors"
)

// fieldRules leave out the fields that steps.go moves or reshapes.
var fieldRules = []fieldRule{
	{kinds: ofInit, path: "certificateKey", since: v1beta2, flag: "certificate-key"},
	{kinds: ofJoin, path: "controlPlane.certificateKey", since: v1beta2, flag: "certificate-key"},
	{kinds: ofNode, path: ignoredChecks, since: v1beta2, flag: "ignore-preflight-errors"},

	{kinds: ofCluster, path: "dns.type", until: v1beta2, defaults: []string{"CoreDNS"}, hint: "kubeadm installs only CoreDNS: remove the field, and skip the phase addon/coredns to bring your own"},
	{kinds: ofCluster, path: "dns.type", value: "kube-dns", in: "1.13-1.20", hint: "kubeadm installs only CoreDNS: remove the field, and skip the phase addon/coredns to bring your own"},
	{kinds: ofCluster, path: "useHyperKubeImage", until: v1beta2, defaults: isFalse, harmless: "each component's own image is pulled instead"},
	{kinds: ofNode, path: "skipPhases", since: v1beta3, flag: "skip-phases"},
	{kinds: ofNode, path: "patches.directory", since: v1beta3, flag: "patches"},
	{kinds: ofNode, path: "patches", since: v1beta3, hint: "remove it"},
	{kinds: ofNode, path: "nodeRegistration.imagePullPolicy", since: v1beta3, defaults: ifNotPresent, hint: pullPolicyHint},

	{kinds: ofNode, path: "dryRun", since: v1beta4, defaults: isFalse, flag: "dry-run"},
	{kinds: ofNode, path: "nodeRegistration.imagePullSerial", since: v1beta4, defaults: isTrue, harmless: onlySpeed},
	{kinds: ofCluster, path: "apiServer.extraEnvs", since: v1beta4, hint: envsHint},
	{kinds: ofCluster, path: "controllerManager.extraEnvs", since: v1beta4, hint: envsHint},
	{kinds: ofCluster, path: "scheduler.extraEnvs", since: v1beta4, hint: envsHint},
	{kinds: ofCluster, path: "etcd.local.extraEnvs", since: v1beta4, hint: envsHint},
	{kinds: ofCluster, path: "encryptionAlgorithm", since: v1beta4, defaults: []string{"RSA-2048"}, hint: "use RSA-2048, or ECDSA-P256 from 1.18; or use kubeadm 1.31 or later"},
	{kinds: ofCluster, path: "certificateValidityPeriod", since: v1beta4, defaults: []string{"8760h"}, hint: needs131},
	{kinds: ofCluster, path: "caCertificateValidityPeriod", since: v1beta4, defaults: []string{"87600h"}, hint: needs131},
	{kinds: ofCluster, path: "dns.disabled", since: v1beta4, defaults: isFalse, hint: "remove it, and skip the phase addon/coredns in init"},
	{kinds: ofCluster, path: "proxy.disabled", since: v1beta4, defaults: isFalse, hint: "remove it, and skip the phase addon/kube-proxy in init"},
	{kinds: ofCluster, path: "proxy", since: v1beta4, hint: "remove it"},
	{kinds: ofTimed, path: healthTimeout, since: v1beta4, defaults: []string{defaultTimeout}, hint: "set apiServer.timeoutForControlPlane in the cluster's configuration instead"},
	{kinds: ofTimed, path: "timeouts.kubeletHealthCheck", since: v1beta4, defaults: []string{"4m"}, hint: needs131},
	{kinds: ofTimed, path: "timeouts.kubernetesAPICall", since: v1beta4, defaults: []string{"1m"}, hint: needs131},
	{kinds: ofTimed, path: "timeouts.etcdAPICall", since: v1beta4, defaults: []string{"2m"}, hint: needs131},
	{kinds: ofTimed, path: "timeouts.tlsBootstrap", since: v1beta4, defaults: []string{"5m"}, hint: needs131},
	{kinds: ofTimed, path: "timeouts.discovery", since: v1beta4, defaults: []string{"5m"}, hint: needs131},
	{kinds: ofTimed, path: "timeouts.upgradeManifests", since: v1beta4, defaults: []string{"5m"}, hint: needs131},
	{kinds: ofTimed, path: "timeouts", since: v1beta4, hint: needs131},

	// Within v1beta4, where an older release would ignore a newer field.
	{kinds: ofReset, path: "unmountFlags", in: "1.30+", hint: "remove it, or use kubeadm 1.30 or later"},
	{kinds: ofUpgrade, path: "apply.skipPhases", in: "1.31+", hint: needs131},
	{kinds: ofUpgrade, path: "apply.imagePullPolicy", in: "1.31+", defaults: ifNotPresent, hint: pullPolicyHint},
	{kinds: ofUpgrade, path: "node.imagePullPolicy", in: "1.31+", defaults: ifNotPresent, hint: pullPolicyHint},
	{kinds: ofUpgrade, path: "apply.imagePullSerial", in: "1.31+", harmless: onlySpeed},
	{kinds: ofUpgrade, path: "node.imagePullSerial", in: "1.31+", harmless: onlySpeed},
	{kinds: ofUpgrade, path: "plan.etcdUpgrade", in: "1.33+", harmless: "the plan lists etcd either way"},
	{kinds: ofCluster, path: "encryptionAlgorithm", value: "ECDSA-P384", since: v1beta4, in: "1.34+", hint: "use ECDSA-P256, or kubeadm 1.34 or later"},
	{kinds: ofCluster, path: "etcd.external.httpEndpoints", since: v1beta4, in: "1.35+", hint: "remove it, or use kubeadm 1.35 or later"},
}

// resetTimeoutsIn is when ResetConfiguration has timeouts.
const resetTimeoutsIn flagmap.Releases = "1.30+"

// A registryRule is an image registry that is kubeadm's default on some releases. Naming it on the
// others changes the path of the CoreDNS image.
type registryRule struct {
	name    string
	elseIn  flagmap.Releases
	warning string
}

var registryRules = []registryRule{
	{name: "k8s.gcr.io", elseIn: "1.22.17-1.22,1.23.15-1.23,1.24.9+", warning: "this is no longer the default: CoreDNS is looked for under another path, and the registry has no images from 1.27 on"},
	{name: "registry.k8s.io", elseIn: "1.21-1.22.16,1.23-1.23.14,1.24-1.24.8", warning: "this is not yet the default, so CoreDNS is looked for under a path that the registry lacks"},
}
