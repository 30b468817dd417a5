package component

import "github.com/kubeadmshim/kubeadm-shim/flagmap"

// These rules rest on upstream's source. TestConflictsMatchTheComponents starts real components with
// most of them. It cannot reach what a kubelet checks only on a working node, such as seccompDefault.

// A needRule is a flag or a field on which a component exits while a feature gate is off.
type needRule struct {
	of      Set
	setting string
	gate    string
	value   string           // If set, only this value needs the gate.
	except  []string         // The values that do not need it, if they are not the zero values.
	in      flagmap.Releases // If set, only these releases check it.
}

var needRules = []needRule{
	{of: APIServer, setting: "audit-dynamic-configuration", gate: "DynamicAuditing"},
	{of: APIServer, setting: "authentication-config", gate: "StructuredAuthenticationConfiguration"},
	{of: APIServer, setting: "authorization-config", gate: "StructuredAuthorizationConfiguration"},
	{of: APIServer, setting: "peer-advertise-ip", gate: "UnknownVersionInteroperabilityProxy"},
	{of: APIServer, setting: "peer-advertise-port", gate: "UnknownVersionInteroperabilityProxy"},
	{of: APIServer, setting: "peer-ca-file", gate: "UnknownVersionInteroperabilityProxy"},
	{of: APIServer, setting: "service-account-jwks-uri", gate: "ServiceAccountIssuerDiscovery"},
	{of: APIServer, setting: "service-account-signing-endpoint", gate: "ExternalServiceAccountTokenSigner"},
	{of: ControlPlane | Kubelet, setting: "log-json-split-stream", gate: "LoggingAlphaOptions"},
	{of: ControlPlane | Kubelet, setting: "log-text-split-stream", gate: "LoggingAlphaOptions"},

	{of: Kubelet, setting: "cpuCFSQuotaPeriod", except: []string{"100ms"}, gate: "CustomCPUCFSQuotaPeriod", in: "1.20+"},
	{of: Kubelet, setting: "cpu-cfs-quota-period", except: []string{"100ms"}, gate: "CustomCPUCFSQuotaPeriod", in: "1.20+"},
	{of: Kubelet, setting: "crashLoopBackOff", gate: "KubeletCrashLoopBackOffMax"},
	{of: Kubelet, setting: "defaultPodSysctls", gate: "DefaultPodSysctls"},
	{of: Kubelet, setting: "dynamic-config-dir", gate: "DynamicKubeletConfig"},
	{of: Kubelet, setting: "enableSystemLogQuery", gate: "NodeLogQuery"},
	{of: Kubelet, setting: "imageMaximumGCAge", gate: "ImageMaximumGCAge"},
	{of: Kubelet, setting: "imagePullCredentialsVerificationPolicy", gate: "KubeletEnsureSecretPulledImages"},
	{of: Kubelet, setting: "memorySwap", gate: "NodeSwap"},
	{of: Kubelet, setting: "preloadedImagesVerificationAllowlist", gate: "KubeletEnsureSecretPulledImages"},
	{of: Kubelet, setting: "serverTLSBootstrap", gate: "RotateKubeletServerCertificate"},
	{of: Kubelet, setting: "seccompDefault", gate: "SeccompDefault"},
	{of: Kubelet, setting: "seccomp-default", gate: "SeccompDefault"},
	{of: Kubelet, setting: "shutdownGracePeriod", gate: "GracefulNodeShutdown"},
	{of: Kubelet, setting: "shutdownGracePeriodByPodPriority", gate: "GracefulNodeShutdownBasedOnPodPriority"},
	{of: Kubelet, setting: "shutdownGracePeriodCriticalPods", gate: "GracefulNodeShutdown"},
	{of: Kubelet, setting: "topologyManagerPolicy", except: []string{"none"}, gate: "TopologyManager"},
	{of: Kubelet, setting: "topology-manager-policy", except: []string{"none"}, gate: "TopologyManager"},
	{of: Kubelet, setting: "tracing", gate: "KubeletTracing"},

	{of: Proxy, setting: "mode", value: "nftables", gate: "NFTablesProxyMode"},
}

// cloudsOffByDefault are the releases that still have in-tree cloud providers, behind a gate.
const cloudsOffByDefault flagmap.Releases = "1.29-1.30"

// A clashRule names flags that a component does not take beside certain others.
type clashRule struct {
	of            Set
	flags, beside []string
	sameItem      bool // They clash only if their lists share an item.
	hint          string
}

var clashRules = []clashRule{
	{
		of: APIServer, flags: []string{"authorization-config"}, beside: []string{"authorization-mode", "authorization-webhook-config-file"},
		hint: "take authorization-mode out: from kubeadm 1.30 by not setting it, and before that with a patch",
	},
	{
		of: APIServer, flags: []string{"authentication-config"}, beside: []string{"oidc-issuer-url", "oidc-client-id", "oidc-ca-file", "oidc-username-claim", "oidc-groups-claim"},
		hint: "move the oidc flags' settings into the AuthenticationConfiguration",
	},
	{
		of: APIServer, flags: []string{"service-account-signing-endpoint"}, beside: []string{"service-account-key-file", "service-account-signing-key-file"},
		hint: "take service-account-key-file and service-account-signing-key-file out with a patch",
	},
	{
		of: APIServer, flags: []string{"admission-control"}, beside: []string{"enable-admission-plugins", "disable-admission-plugins"},
		hint: "list the plugins in enable-admission-plugins instead",
	},
	{
		of: APIServer, flags: []string{"disable-admission-plugins"}, beside: []string{"enable-admission-plugins"}, sameItem: true,
		hint: "set enable-admission-plugins too, and name no plugin in both",
	},
	{
		of: ControllerManager, beside: []string{"cluster-signing-cert-file", "cluster-signing-key-file"},
		flags: []string{
			"cluster-signing-kube-apiserver-client-cert-file", "cluster-signing-kubelet-client-cert-file",
			"cluster-signing-kubelet-serving-cert-file", "cluster-signing-legacy-unknown-cert-file",
		},
		hint: `set cluster-signing-cert-file and cluster-signing-key-file to "", and name the files of every signer`,
	},
	{
		of: Etcd, flags: []string{"discovery", "discovery-srv", "discovery-endpoints"}, beside: []string{"initial-cluster"},
		hint: "remove it: kubeadm adds the members itself",
	},
}

// An ownFlagRule is a flag that kubeadm sets itself, and that another can clash with.
type ownFlagRule struct {
	of          Set
	flag, value string // The value is "..." where it does not matter.
	kubeadm     flagmap.Releases
	etcd        flagmap.Releases // If set, only for these releases of etcd.
	needsCAKey  bool             // With an external CA, kubeadm leaves it empty.
	forced      bool             // An empty extra flag does not take it away.
}

const always flagmap.Releases = "1.13+"

var ownFlags = []ownFlagRule{
	{of: APIServer, flag: "authorization-mode", value: "Node,RBAC", kubeadm: "1.13-1.29", forced: true},
	{of: APIServer, flag: "enable-admission-plugins", value: "NodeRestriction", kubeadm: always},
	{of: APIServer, flag: "service-account-key-file", value: "...", kubeadm: always, forced: true},
	{of: ControllerManager, flag: "cluster-signing-cert-file", value: "...", kubeadm: always, needsCAKey: true},
	{of: ControllerManager, flag: "cluster-signing-key-file", value: "...", kubeadm: always, needsCAKey: true},
	{of: ControllerManager, flag: "controllers", value: "*,bootstrapsigner,tokencleaner", kubeadm: always},
	{of: Etcd, flag: "initial-cluster", value: "...", kubeadm: always},
	{of: Etcd, flag: "experimental-initial-corrupt-check", value: "true", kubeadm: "1.24-1.33"},
	{of: Etcd, flag: "experimental-initial-corrupt-check", value: "true", kubeadm: "1.34-1.35", etcd: "3.2-3.5"},
	{of: Etcd, flag: "experimental-watch-progress-notify-interval", value: "5s", kubeadm: "1.25-1.33"},
	{of: Etcd, flag: "experimental-watch-progress-notify-interval", value: "5s", kubeadm: "1.34-1.35", etcd: "3.2-3.5"},
	{of: Etcd, flag: gatesFlag, value: "InitialCorruptCheck=true", kubeadm: "1.34-1.35", etcd: "3.6+"},
	{of: Etcd, flag: gatesFlag, value: "InitialCorruptCheck=true", kubeadm: "1.36+"},
	{of: Etcd, flag: "watch-progress-notify-interval", value: "5s", kubeadm: "1.34-1.35", etcd: "3.6+"},
	{of: Etcd, flag: "watch-progress-notify-interval", value: "5s", kubeadm: "1.36+"},
}
