package component

// renamedFlags are renamed in whichever direction the release needs.
var renamedFlags = []struct {
	of       Set
	old, new string
}{
	{APIServer, "experimental-encryption-provider-config", "encryption-provider-config"},
	{APIServer, "service-account-api-audiences", "api-audiences"},
	{ControllerManager, "concurrent_rc_syncs", "concurrent-rc-syncs"},
	{ControllerManager, "experimental-cluster-signing-duration", "cluster-signing-duration"},
	{Scheduler, "lock-object-name", "leader-elect-resource-name"},
	{Scheduler, "lock-object-namespace", "leader-elect-resource-namespace"},
	{Kubelet, "experimental-bootstrap-kubeconfig", "bootstrap-kubeconfig"},
	{Kubelet, "experimental-fail-swap-on", "fail-swap-on"},
	{Kubelet, "experimental-kernel-memcg-notification", "kernel-memcg-notification"},

	{Etcd, "ca-file", "trusted-ca-file"},
	{Etcd, "peer-ca-file", "peer-trusted-ca-file"},
	{Etcd, "log-output", "log-outputs"},
	{Etcd, "experimental-backend-bbolt-freelist-type", "backend-bbolt-freelist-type"},
	{Etcd, "experimental-bootstrap-defrag-threshold-megabytes", "bootstrap-defrag-threshold-megabytes"},
	{Etcd, "experimental-compact-hash-check-time", "compact-hash-check-time"},
	{Etcd, "experimental-compaction-batch-limit", "compaction-batch-limit"},
	{Etcd, "experimental-compaction-sleep-interval", "compaction-sleep-interval"},
	{Etcd, "experimental-corrupt-check-time", "corrupt-check-time"},
	{Etcd, "experimental-distributed-tracing-address", "distributed-tracing-address"},
	{Etcd, "experimental-distributed-tracing-instance-id", "distributed-tracing-instance-id"},
	{Etcd, "experimental-distributed-tracing-sampling-rate", "distributed-tracing-sampling-rate"},
	{Etcd, "experimental-distributed-tracing-service-name", "distributed-tracing-service-name"},
	{Etcd, "experimental-downgrade-check-time", "downgrade-check-time"},
	{Etcd, "experimental-enable-distributed-tracing", "enable-distributed-tracing"},
	{Etcd, "experimental-memory-mlock", "memory-mlock"},
	{Etcd, "experimental-peer-skip-client-san-verification", "peer-skip-client-san-verification"},
	{Etcd, "experimental-snapshot-catchup-entries", "snapshot-catchup-entries"},
	{Etcd, "experimental-warning-apply-duration", "warning-apply-duration"},
	{Etcd, "experimental-warning-unary-request-duration", "warning-unary-request-duration"},
	{Etcd, "experimental-watch-progress-notify-interval", "watch-progress-notify-interval"},
}

// earlyFlags were gone before the facts begin, and old units and configs still have them.
// The list is model-labelled. A test holds that no recorded release has one of them.
var earlyFlags = []struct {
	of    Set
	names []string
}{
	{APIServer, []string{"experimental-bootstrap-token-auth", "experimental-keystone-url", "tls-ca-file"}},
	{Kubelet, []string{
		"api-servers", "auth-path", "babysit-daemons", "cadvisor-port", "configure-cbr0", "enable-custom-metrics",
		"init-config-dir", "low-diskspace-threshold-mb", "network-plugin-dir", "outofdisk-transition-frequency",
		"reconcile-cidr", "require-kubeconfig", "rkt-api-endpoint", "rkt-path", "rkt-stage1-image",
	}},
}

// A flagRule says what to do on a release that lacks a flag: drop it if that changes nothing, and
// otherwise refuse it. Every flag that a release lost has a rule, or another name. A flag with neither
// is one that came later, and is dropped only if it is false.
//
// The rules are model-labelled, from defaults, help texts and release notes.
type flagRule struct {
	of      Set
	flag    string
	dropFor []string            // The values that had no effect.
	dropIf  func(*checker) bool // When no value had any.
	note    string              // Said with a drop.
	hint    string              // Said with a refusal.
}

const (
	logFilesHint   = "components log only to stderr: remove it, and collect the logs from there"
	plainHTTPHint  = "the plain HTTP port is gone: point its clients at the secure port, with a kubeconfig or a token"
	plainHTTPNote  = "it bound only the plain HTTP port; scrapers need bind-address and credentials"
	noDockershim   = "dockershim is gone: use containerd, CRI-O or cri-dockerd"
	dockershimHint = "dockershim is gone: set this in the container runtime's configuration"
	schedulerHint  = "move the setting to a KubeSchedulerConfiguration"
	cloudHint      = "in-tree cloud providers are gone: use cloud-provider: external with a cloud controller manager"
	hostSourceHint = "keep pods out of the host's namespaces with Pod Security Admission"
	etcdV2Hint     = "the v2 API is gone: move its clients to the v3 API, then remove the flag"
	etcdProxyNote  = "it applied only to the v2 proxy"
)

var (
	isBlank = []string{""}
	isZero  = []string{"0"}
	isFalse = []string{"false"}
	isTrue  = []string{"true"}

	anySource = []string{"*"}
)

var flagRules = []flagRule{
	// Logging.
	{of: ControlPlane | Kubelet, flag: "add-dir-header", dropFor: isFalse},
	{of: ControlPlane | Kubelet, flag: "skip-headers", dropFor: isFalse},
	{of: ControlPlane | Kubelet, flag: "log-backtrace-at", dropFor: []string{":0"}},
	{of: ControlPlane | Kubelet, flag: "logtostderr", dropFor: isTrue, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "alsologtostderr", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "log-dir", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "log-file", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "log-file-max-size", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "one-output", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "skip-log-headers", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "stderrthreshold", dropIf: logsToStderr, hint: logFilesHint},
	{of: ControlPlane | Kubelet, flag: "experimental-logging-sanitization", dropFor: isFalse},

	// Plain HTTP.
	{of: ControlPlane, flag: "port", dropFor: isZero, hint: plainHTTPHint},
	{of: ControlPlane, flag: "address", dropIf: anyValue, note: plainHTTPNote},
	{of: APIServer, flag: "insecure-port", dropFor: isZero, hint: plainHTTPHint},
	{of: APIServer, flag: "insecure-bind-address", dropIf: anyValue, note: plainHTTPNote},

	// Cloud providers.
	{of: APIServer, flag: "cloud-provider", dropFor: []string{"", "external"}, hint: cloudHint},
	{of: APIServer, flag: "cloud-config", dropFor: isBlank, dropIf: noInTreeCloud, hint: cloudHint},
	{of: Kubelet, flag: "cloud-config", dropFor: isBlank, dropIf: noInTreeCloud, hint: cloudHint},
	{of: APIServer, flag: "cloud-provider-gce-l7lb-src-cidrs", hint: cloudHint},
	{of: APIServer | ControllerManager, flag: "cloud-provider-gce-lb-src-cidrs", hint: cloudHint},
	{of: Kubelet, flag: "azure-container-registry-config", dropFor: isBlank, hint: "use image-credential-provider-config and a provider plugin"},

	{of: APIServer, flag: "audit-dynamic-configuration", dropFor: isFalse},
	{of: APIServer, flag: "basic-auth-file", hint: "basic authentication is gone; token-auth-file is nearest, and its format differs"},
	{of: APIServer, flag: "deserialization-cache-size", dropIf: anyValue},
	{of: APIServer, flag: "enable-inflight-quota-handler"},
	{of: APIServer, flag: "enable-swagger-ui", dropFor: isFalse},
	{of: APIServer, flag: "identity-lease-duration-seconds"},
	{of: APIServer, flag: "identity-lease-renew-interval-seconds"},
	{of: APIServer, flag: "kubelet-https", dropFor: isTrue, hint: "remove it: the API server reaches kubelets only by HTTPS"},
	{of: APIServer | Kubelet, flag: "master-service-namespace", dropFor: []string{"default"}},
	{of: APIServer, flag: "repair-malformed-updates", dropFor: isFalse},
	{of: APIServer, flag: "ssh-keyfile", dropFor: isBlank, hint: "SSH tunnels are gone: use the network proxy (Konnectivity)"},
	{of: APIServer, flag: "ssh-user", dropFor: isBlank, hint: "SSH tunnels are gone: use the network proxy (Konnectivity)"},
	{of: APIServer, flag: "storage-versions", dropFor: isBlank},
	{of: APIServer, flag: "target-ram-mb", dropIf: anyValue},

	{of: ControllerManager, flag: "concurrent-service-syncs", dropIf: anyValue},
	{of: ControllerManager, flag: "deleting-pods-burst", dropIf: anyValue},
	{of: ControllerManager, flag: "deleting-pods-qps", dropIf: anyValue},
	{of: ControllerManager, flag: "deployment-controller-sync-period", dropIf: anyValue},
	{of: ControllerManager, flag: "enable-taint-manager", dropFor: isTrue},
	{of: ControllerManager, flag: "horizontal-pod-autoscaler-downscale-delay", dropIf: anyValue},
	{of: ControllerManager, flag: "horizontal-pod-autoscaler-upscale-delay", dropIf: anyValue},
	{of: ControllerManager, flag: "horizontal-pod-autoscaler-use-rest-clients", dropFor: isTrue},
	{of: ControllerManager, flag: "pod-eviction-timeout", dropIf: taintsEvict, note: "it had no effect; the API server's default-unreachable-toleration-seconds and default-not-ready-toleration-seconds do"},
	{of: ControllerManager, flag: "register-retry-count", dropIf: anyValue},
	{of: ControllerManager, flag: "volume-host-allow-local-loopback"},
	{of: ControllerManager, flag: "volume-host-cidr-denylist"},

	{of: Scheduler, flag: "algorithm-provider", dropFor: []string{"", "DefaultProvider"}, hint: schedulerHint},
	{of: Scheduler, flag: "failure-domains", dropIf: anyValue},
	{of: Scheduler, flag: "hard-pod-affinity-symmetric-weight", dropFor: []string{"1"}, hint: schedulerHint},
	{of: Scheduler, flag: "policy-config-file", dropFor: isBlank, hint: schedulerHint},
	{of: Scheduler, flag: "policy-configmap", dropFor: isBlank, hint: schedulerHint},
	{of: Scheduler, flag: "policy-configmap-namespace", dropIf: noPolicyConfigMap, hint: schedulerHint},
	{of: Scheduler, flag: "scheduler-name", dropFor: []string{"default-scheduler"}, hint: schedulerHint},
	{of: Scheduler, flag: "use-legacy-policy-config", dropFor: isFalse, hint: schedulerHint},

	// dockershim.
	{of: Kubelet, flag: "container-runtime", dropFor: []string{"remote"}, hint: noDockershim},
	{of: Kubelet, flag: "network-plugin", dropFor: []string{"", "cni"}, hint: "dockershim and kubenet are gone: set up CNI for the container runtime"},
	{of: Kubelet, flag: "network-plugin-mtu", dropFor: isZero, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: Kubelet, flag: "cni-bin-dir", dropFor: []string{"/opt/cni/bin"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: Kubelet, flag: "cni-cache-dir", dropFor: []string{"/var/lib/cni/cache"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: Kubelet, flag: "cni-conf-dir", dropFor: []string{"/etc/cni/net.d"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: Kubelet, flag: "docker-endpoint", dropFor: []string{"unix:///var/run/docker.sock"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: Kubelet, flag: "image-pull-progress-deadline", dropFor: []string{"1m"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: Kubelet, flag: "docker", hint: dockershimHint},
	{of: Kubelet, flag: "docker-env-metadata-whitelist", hint: dockershimHint},
	{of: Kubelet, flag: "docker-only", hint: dockershimHint},
	{of: Kubelet, flag: "docker-root", hint: dockershimHint},
	{of: Kubelet, flag: "docker-tls", hint: dockershimHint},
	{of: Kubelet, flag: "docker-tls-ca", hint: dockershimHint},
	{of: Kubelet, flag: "docker-tls-cert", hint: dockershimHint},
	{of: Kubelet, flag: "docker-tls-key", hint: dockershimHint},
	{of: Kubelet, flag: "experimental-dockershim", hint: dockershimHint},
	{of: Kubelet, flag: "experimental-dockershim-root-directory", hint: dockershimHint},

	{of: Kubelet, flag: "allow-privileged", dropFor: isTrue, hint: "forbid privileged pods with Pod Security Admission"},
	{of: Kubelet, flag: "bootstrap-checkpoint-path", dropFor: isBlank},
	{of: Kubelet, flag: "chaos-chance"},
	{of: Kubelet, flag: "containerized", dropFor: isFalse},
	{of: Kubelet, flag: "dynamic-config-dir", dropFor: isBlank, hint: "dynamic kubelet configuration is gone: use a KubeletConfiguration"},
	{of: Kubelet, flag: "enable-cadvisor-json-endpoints", dropFor: isFalse},
	{of: Kubelet, flag: "experimental-check-node-capabilities-before-mount"},
	{of: Kubelet, flag: "host-ipc-sources", dropFor: anySource, hint: hostSourceHint},
	{of: Kubelet, flag: "host-network-sources", dropFor: anySource, hint: hostSourceHint},
	{of: Kubelet, flag: "host-pid-sources", dropFor: anySource, hint: hostSourceHint},
	{of: Kubelet, flag: "iptables-drop-bit", dropFor: []string{"15"}},
	{of: Kubelet, flag: "iptables-masquerade-bit", dropFor: []string{"14"}},
	{of: Kubelet, flag: "keep-terminated-pod-volumes", dropFor: isFalse},
	{of: Kubelet, flag: "non-masquerade-cidr", dropFor: []string{"10.0.0.0/8"}},
	{of: Kubelet, flag: "pod-infra-container-image", dropIf: anyValue, note: "the container runtime picks the sandbox image; set a mirror there"},
	{of: Kubelet, flag: "really-crash-for-testing"},
	{of: Kubelet, flag: "redirect-container-streaming", dropIf: anyValue},
	{of: Kubelet, flag: "register-schedulable", dropFor: isTrue, hint: "register the node with a taint instead"},
	{of: Kubelet, flag: "seccomp-profile-root", dropFor: []string{"/var/lib/kubelet/seccomp"}, hint: "move the profiles to seccomp under the kubelet's root-dir"},

	// cAdvisor's flags.
	{of: Kubelet, flag: "application-metrics-count-limit"},
	{of: Kubelet, flag: "boot-id-file"},
	{of: Kubelet, flag: "container-hints"},
	{of: Kubelet, flag: "containerd"},
	{of: Kubelet, flag: "containerd-namespace"},
	{of: Kubelet, flag: "enable-load-reader"},
	{of: Kubelet, flag: "event-storage-age-limit"},
	{of: Kubelet, flag: "event-storage-event-limit"},
	{of: Kubelet, flag: "global-housekeeping-interval"},
	{of: Kubelet, flag: "log-cadvisor-usage"},
	{of: Kubelet, flag: "machine-id-file"},
	{of: Kubelet, flag: "storage-driver-buffer-duration"},
	{of: Kubelet, flag: "storage-driver-db"},
	{of: Kubelet, flag: "storage-driver-host"},
	{of: Kubelet, flag: "storage-driver-password"},
	{of: Kubelet, flag: "storage-driver-secure"},
	{of: Kubelet, flag: "storage-driver-table"},
	{of: Kubelet, flag: "storage-driver-user"},

	// Added later, and false is not what the older releases do.
	{of: Kubelet, flag: "local-storage-capacity-isolation", dropFor: isTrue, hint: "use the feature gate LocalStorageCapacityIsolation"},

	// etcd.
	{of: Etcd, flag: "debug", dropFor: isFalse, hint: "use log-level: debug"},
	{of: Etcd, flag: "log-package-levels", dropFor: isBlank, hint: "use log-level"},
	{of: Etcd, flag: "discovery", dropFor: isBlank},
	{of: Etcd, flag: "discovery-proxy", dropIf: anyValue, note: "it applied only to v2 discovery"},
	{of: Etcd, flag: "enable-v2", dropFor: isFalse, hint: etcdV2Hint},
	{of: Etcd, flag: "experimental-enable-v2v3", dropFor: isBlank, hint: etcdV2Hint},
	{of: Etcd, flag: "proxy", dropFor: []string{"off"}, hint: "the v2 proxy is gone: use `etcd grpc-proxy` or `etcd gateway`"},
	{of: Etcd, flag: "proxy-dial-timeout", dropIf: isNoV2Proxy, note: etcdProxyNote},
	{of: Etcd, flag: "proxy-failure-wait", dropIf: isNoV2Proxy, note: etcdProxyNote},
	{of: Etcd, flag: "proxy-read-timeout", dropIf: isNoV2Proxy, note: etcdProxyNote},
	{of: Etcd, flag: "proxy-refresh-interval", dropIf: isNoV2Proxy, note: etcdProxyNote},
	{of: Etcd, flag: "proxy-write-timeout", dropIf: isNoV2Proxy, note: etcdProxyNote},
}
