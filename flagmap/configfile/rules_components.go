package configfile

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

var componentNames = [...]string{apiServer: "kube-apiserver", controllerManager: "kube-controller-manager", scheduler: "kube-scheduler", kubelet: "kubelet", etcd: "etcd"}

// writerRules say which components a command sets up.
var writerRules = []struct {
	on         []string
	components component
}{
	{[]string{"init", "join", "upgrade *", "config upload *", "init phase upload-config all", "config validate", "config migrate"}, controlPlane | kubelet},
	{[]string{"init phase control-plane all", "init phase upload-config kubeadm"}, controlPlane},
	{[]string{"init phase control-plane apiserver"}, apiServer},
	{[]string{"init phase control-plane controller-manager"}, controllerManager},
	{[]string{"init phase control-plane scheduler"}, scheduler},
	{[]string{"init phase kubelet-start", "join phase kubelet-start", "init phase upload-config kubelet"}, kubelet},
}

var (
	// readers are the commands among those that only read the settings. They warn where the others refuse.
	readers = []string{"config validate", "config migrate", "upgrade plan", "upgrade diff"}

	// kubeletFlagWriters are the commands among those that use kubeletExtraArgs.
	kubeletFlagWriters = []string{"init", "join", "init phase kubelet-start", "join phase kubelet-start", "config validate", "config migrate"}
)

// Under --emulated-version, a gate is locked only if it was on the emulated release.
const (
	emulatesLocks  flagmap.Releases = "1.32+" // 1.31 has the flag, and keeps its own locks.
	emulable       flagmap.Releases = "1.31+"
	emulatedMinors                  = 3 // How far back a component can go.
)

// dockershimJustGone is the release whose kubeadm still takes the socket that its kubelet no longer serves.
const dockershimJustGone flagmap.Releases = "1.24"

// A componentFlagRule is a flag that some releases of a component reject. There the first of these
// applies that can: to, dropFor or dropIf, and refusal with hint.
//
// Boundaries come from running the components of the releases that have fixtures, and otherwise from
// release notes; where neither gives one, in gives the flag the benefit of the doubt. Which values
// can be dropped is model-labelled, from defaults, help texts and release notes.
type componentFlagRule struct {
	of      component
	flag    string
	in      flagmap.Releases
	to      string
	dropFor []string
	dropIf  func(componentJudge) bool
	note    string // Said with a drop.
	hint    string
}

const (
	all = controlPlane | kubelet

	logFilesHint   = "components log only to stderr: remove it, and collect the logs from there"
	plainHTTPHint  = "the plain HTTP port is gone: point its clients at the secure port, with a kubeconfig or a token"
	plainHTTPNote  = "it bound only the plain HTTP port; scrapers need bind-address and credentials"
	dockershimHint = "dockershim is gone: set this in the container runtime's configuration"
	schedulerHint  = "move the setting to a KubeSchedulerConfiguration"
	cloudHint      = "in-tree cloud providers are gone: use cloud-provider: external with a cloud controller manager"
)

var (
	isBlank = []string{""}
	isZero  = []string{"0"}
)

var removedFlags = []componentFlagRule{
	// Logging.
	{of: all, flag: "add-dir-header", in: "1.13-1.25", dropFor: isFalse},
	{of: all, flag: "skip-headers", in: "1.13-1.25", dropFor: isFalse},
	{of: all, flag: "log-backtrace-at", in: "1.13-1.25", dropFor: []string{":0"}},
	{of: all, flag: "logtostderr", in: "1.13-1.25", dropFor: isTrue, hint: logFilesHint},
	{of: all, flag: "alsologtostderr", in: "1.13-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "log-dir", in: "1.13-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "log-file", in: "1.13-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "log-file-max-size", in: "1.13-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "one-output", in: "1.19-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "skip-log-headers", in: "1.13-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "stderrthreshold", in: "1.13-1.25", dropIf: logsToStderr, hint: logFilesHint},
	{of: all, flag: "experimental-logging-sanitization", in: "1.19-1.23", dropFor: isFalse},

	// Plain HTTP.
	{of: controlPlane, flag: "port", in: "1.13-1.23", dropFor: isZero, hint: plainHTTPHint},
	{of: controlPlane, flag: "address", in: "1.13-1.23", dropIf: anyValue, note: plainHTTPNote},
	{of: apiServer, flag: "insecure-port", in: "1.13-1.23", dropFor: isZero, hint: plainHTTPHint},
	{of: apiServer, flag: "insecure-bind-address", in: "1.13-1.23", dropIf: anyValue, note: plainHTTPNote},

	// Cloud providers.
	{of: apiServer, flag: "cloud-provider", in: "1.13-1.32", dropFor: []string{"", "external"}, hint: cloudHint},
	{of: apiServer, flag: "cloud-config", in: "1.13-1.32", dropFor: isBlank, dropIf: noInTreeCloud, hint: cloudHint},
	{of: kubelet, flag: "cloud-config", in: "1.13-1.33", dropFor: isBlank, dropIf: noInTreeCloud, hint: cloudHint},
	{of: apiServer, flag: "cloud-provider-gce-l7lb-src-cidrs", in: "1.13-1.30", hint: cloudHint},
	{of: apiServer | controllerManager, flag: "cloud-provider-gce-lb-src-cidrs", in: "1.13-1.30", hint: cloudHint},
	{of: kubelet, flag: "azure-container-registry-config", in: "1.13-1.29", dropFor: isBlank, hint: "use image-credential-provider-config and a provider plugin"},

	{of: apiServer, flag: "audit-dynamic-configuration", in: "1.13-1.19", dropFor: isFalse},
	{of: apiServer, flag: "basic-auth-file", in: "1.13-1.18", hint: "basic authentication is gone; token-auth-file is nearest, and its format differs"},
	{of: apiServer, flag: "deserialization-cache-size", in: "1.13-1.23", dropIf: anyValue},
	{of: apiServer, flag: "enable-inflight-quota-handler", in: "1.13-1.17"},
	{of: apiServer, flag: "enable-swagger-ui", in: "1.13-1.23", dropFor: isFalse},
	{of: apiServer, flag: "experimental-encryption-provider-config", in: "1.13-1.23", to: "encryption-provider-config"},
	{of: apiServer, flag: "identity-lease-duration-seconds", in: "1.19-1.28"},
	{of: apiServer, flag: "identity-lease-renew-interval-seconds", in: "1.19-1.28"},
	{of: apiServer, flag: "kubelet-https", in: "1.13-1.21", dropFor: isTrue, hint: "remove it: the API server reaches kubelets only by HTTPS"},
	{of: apiServer | kubelet, flag: "master-service-namespace", in: "1.13-1.26", dropFor: []string{"default"}},
	{of: apiServer, flag: "service-account-api-audiences", in: "1.13-1.24", to: "api-audiences"},
	{of: apiServer, flag: "ssh-keyfile", in: "1.13-1.21", dropFor: isBlank, hint: "SSH tunnels are gone: use the network proxy (Konnectivity)"},
	{of: apiServer, flag: "ssh-user", in: "1.13-1.21", dropFor: isBlank, hint: "SSH tunnels are gone: use the network proxy (Konnectivity)"},
	{of: apiServer, flag: "target-ram-mb", in: "1.13-1.23", dropIf: anyValue},

	{of: controllerManager, flag: "concurrent-service-syncs", in: "1.13-1.36", dropIf: anyValue},
	{of: controllerManager, flag: "concurrent_rc_syncs", in: "1.13-1.20,1.23+", to: "concurrent-rc-syncs"},
	{of: controllerManager, flag: "deleting-pods-burst", in: "1.13-1.24", dropIf: anyValue},
	{of: controllerManager, flag: "deleting-pods-qps", in: "1.13-1.24", dropIf: anyValue},
	{of: controllerManager, flag: "deployment-controller-sync-period", in: "1.13-1.23", dropIf: anyValue},
	{of: controllerManager, flag: "enable-taint-manager", in: "1.13-1.26", dropFor: isTrue},
	{of: controllerManager, flag: "experimental-cluster-signing-duration", in: "1.13-1.24", to: "cluster-signing-duration"},
	{of: controllerManager, flag: "horizontal-pod-autoscaler-downscale-delay", in: "1.13-1.30", dropIf: anyValue},
	{of: controllerManager, flag: "horizontal-pod-autoscaler-upscale-delay", in: "1.13-1.30", dropIf: anyValue},
	{of: controllerManager, flag: "horizontal-pod-autoscaler-use-rest-clients", in: "1.13-1.21", dropFor: isTrue},
	{of: controllerManager, flag: "pod-eviction-timeout", in: "1.13-1.26", dropIf: taintsEvict, note: "it had no effect; the API server's default-unreachable-toleration-seconds and default-not-ready-toleration-seconds do"},
	{of: controllerManager, flag: "register-retry-count", in: "1.13-1.24", dropIf: anyValue},
	{of: controllerManager, flag: "volume-host-allow-local-loopback", in: "1.19-1.30"},
	{of: controllerManager, flag: "volume-host-cidr-denylist", in: "1.19-1.30"},

	{of: scheduler, flag: "algorithm-provider", in: "1.13-1.21", dropFor: []string{"", "DefaultProvider"}, hint: schedulerHint},
	{of: scheduler, flag: "hard-pod-affinity-symmetric-weight", in: "1.13-1.21", dropFor: []string{"1"}, hint: schedulerHint},
	{of: scheduler, flag: "lock-object-name", in: "1.13-1.27", to: "leader-elect-resource-name"},
	{of: scheduler, flag: "lock-object-namespace", in: "1.13-1.27", to: "leader-elect-resource-namespace"},
	{of: scheduler, flag: "policy-config-file", in: "1.13-1.22", dropFor: isBlank, hint: schedulerHint},
	{of: scheduler, flag: "policy-configmap", in: "1.13-1.22", dropFor: isBlank, hint: schedulerHint},
	{of: scheduler, flag: "policy-configmap-namespace", in: "1.13-1.22", dropIf: noPolicyConfigMap, hint: schedulerHint},
	{of: scheduler, flag: "scheduler-name", in: "1.13-1.21", dropFor: []string{"default-scheduler"}, hint: schedulerHint},
	{of: scheduler, flag: "use-legacy-policy-config", in: "1.13-1.22", dropFor: isFalse, hint: schedulerHint},

	// dockershim.
	{of: kubelet, flag: "container-runtime", in: "1.13-1.26", dropFor: []string{"remote"}, hint: "dockershim is gone: use containerd, CRI-O or cri-dockerd"},
	{of: kubelet, flag: "network-plugin", in: "1.13-1.23", dropFor: []string{"", "cni"}, hint: "dockershim and kubenet are gone: set up CNI for the container runtime"},
	{of: kubelet, flag: "network-plugin-mtu", in: "1.13-1.23", dropFor: isZero, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: kubelet, flag: "cni-bin-dir", in: "1.13-1.23", dropFor: []string{"/opt/cni/bin"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: kubelet, flag: "cni-cache-dir", in: "1.13-1.23", dropFor: []string{"/var/lib/cni/cache"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: kubelet, flag: "cni-conf-dir", in: "1.13-1.23", dropFor: []string{"/etc/cni/net.d"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: kubelet, flag: "docker-endpoint", in: "1.13-1.23", dropFor: []string{"unix:///var/run/docker.sock"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: kubelet, flag: "image-pull-progress-deadline", in: "1.13-1.23", dropFor: []string{"1m"}, dropIf: runtimeIsRemote, hint: dockershimHint},
	{of: kubelet, flag: "docker", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-env-metadata-whitelist", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-only", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-root", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-tls", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-tls-ca", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-tls-cert", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "docker-tls-key", in: "1.13-1.23", hint: dockershimHint},
	{of: kubelet, flag: "experimental-dockershim", in: "1.13-1.19", hint: dockershimHint},
	{of: kubelet, flag: "experimental-dockershim-root-directory", in: "1.13-1.23", hint: dockershimHint},

	{of: kubelet, flag: "allow-privileged", in: "1.13-1.14", dropFor: isTrue, hint: "forbid privileged pods with Pod Security Admission"},
	{of: kubelet, flag: "bootstrap-checkpoint-path", in: "1.13-1.18", dropFor: isBlank},
	{of: kubelet, flag: "chaos-chance", in: "1.13-1.21"},
	{of: kubelet, flag: "containerized", in: "1.13-1.15", dropFor: isFalse},
	{of: kubelet, flag: "dynamic-config-dir", in: "1.13-1.23", dropFor: isBlank, hint: "dynamic kubelet configuration is gone: use a KubeletConfiguration"},
	{of: kubelet, flag: "enable-cadvisor-json-endpoints", in: "1.13-1.20", dropFor: isFalse},
	{of: kubelet, flag: "experimental-bootstrap-kubeconfig", in: "1.13-1.22", to: "bootstrap-kubeconfig"},
	{of: kubelet, flag: "experimental-check-node-capabilities-before-mount", in: "1.13-1.23"},
	{of: kubelet, flag: "experimental-fail-swap-on", in: "1.13", to: "fail-swap-on"},
	{of: kubelet, flag: "experimental-kernel-memcg-notification", in: "1.13-1.24", to: "kernel-memcg-notification"},
	{of: kubelet, flag: "iptables-drop-bit", in: "1.13-1.30", dropFor: []string{"15"}},
	{of: kubelet, flag: "iptables-masquerade-bit", in: "1.13-1.30", dropFor: []string{"14"}},
	{of: kubelet, flag: "keep-terminated-pod-volumes", in: "1.13-1.30", dropFor: isFalse},
	{of: kubelet, flag: "non-masquerade-cidr", in: "1.13-1.23", dropFor: []string{"10.0.0.0/8"}},
	{of: kubelet, flag: "pod-infra-container-image", in: "1.13-1.34", dropIf: anyValue, note: "the container runtime picks the sandbox image; set a mirror there"},
	{of: kubelet, flag: "really-crash-for-testing", in: "1.13-1.23"},
	{of: kubelet, flag: "redirect-container-streaming", in: "1.13-1.21", dropIf: anyValue},
	{of: kubelet, flag: "register-schedulable", in: "1.13-1.33", dropFor: isTrue, hint: "register the node with a taint instead"},
	{of: kubelet, flag: "seccomp-profile-root", in: "1.13-1.22", dropFor: []string{"/var/lib/kubelet/seccomp"}, hint: "move the profiles to seccomp under the kubelet's root-dir"},

	// cAdvisor's flags.
	{of: kubelet, flag: "application-metrics-count-limit", in: "1.13-1.36"},
	{of: kubelet, flag: "boot-id-file", in: "1.13-1.36"},
	{of: kubelet, flag: "container-hints", in: "1.13-1.36"},
	{of: kubelet, flag: "containerd", in: "1.13-1.36"},
	{of: kubelet, flag: "containerd-namespace", in: "1.19-1.36"},
	{of: kubelet, flag: "enable-load-reader", in: "1.13-1.36"},
	{of: kubelet, flag: "event-storage-age-limit", in: "1.13-1.36"},
	{of: kubelet, flag: "event-storage-event-limit", in: "1.13-1.36"},
	{of: kubelet, flag: "global-housekeeping-interval", in: "1.13-1.36"},
	{of: kubelet, flag: "log-cadvisor-usage", in: "1.13-1.36"},
	{of: kubelet, flag: "machine-id-file", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-buffer-duration", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-db", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-host", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-password", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-secure", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-table", in: "1.13-1.36"},
	{of: kubelet, flag: "storage-driver-user", in: "1.13-1.36"},
}

// A valueRule is a value, or an item of a list, that a flag lost while the flag stayed.
type valueRule struct {
	of     component
	flag   string
	in     flagmap.Releases
	item   string   // With a last "*", any that starts so.
	except []string // If item is empty, every value but these.
	drop   string
	hint   string
}

func (r *valueRule) matches(item string) bool {
	if r.item == "" {
		return !slices.Contains(r.except, item)
	}
	prefix, open := strings.CutSuffix(r.item, "*")
	return item == r.item || open && strings.HasPrefix(item, prefix)
}

const (
	pluginOff     = "the plugin is gone, so it is off"
	podPolicyHint = "move the policies to Pod Security Admission, then remove the plugin"
)

var valueRules = []valueRule{
	{of: apiServer, flag: "insecure-port", except: isZero, in: "1.13-1.19", hint: plainHTTPHint},
	{of: apiServer, flag: "port", except: isZero, in: "1.13-1.19", hint: plainHTTPHint},
	{of: controllerManager, flag: "port", except: isZero, in: "1.13-1.21", hint: plainHTTPHint},
	{of: scheduler, flag: "port", except: isZero, in: "1.13-1.22", hint: plainHTTPHint},
	{of: controllerManager, flag: "cloud-provider", except: []string{"", "external"}, in: "1.13-1.31", hint: cloudHint},
	{of: kubelet, flag: "cloud-provider", except: []string{"", "external"}, in: "1.13-1.30", hint: cloudHint},
	{of: kubelet, flag: "container-runtime", item: "docker", in: "1.13-1.23", hint: "dockershim is gone: use containerd, CRI-O or cri-dockerd"},
	{of: kubelet, flag: "node-labels", item: "node-role.kubernetes.io/*", in: "1.13-1.15", hint: "a kubelet may not give itself a role: use `kubectl label node` after it has joined"},

	{of: apiServer, flag: "enable-admission-plugins", item: "Initializers", in: "1.13", hint: "use an admission webhook"},
	{of: apiServer, flag: "enable-admission-plugins", item: "PodPreset", in: "1.13-1.19", hint: "use a mutating admission webhook"},
	{of: apiServer, flag: "enable-admission-plugins", item: "DenyEscalatingExec", in: "1.13-1.20", hint: "restrict pods/exec with RBAC or an admission policy"},
	{of: apiServer, flag: "enable-admission-plugins", item: "DenyExecOnPrivileged", in: "1.13-1.20", hint: "restrict pods/exec with RBAC or an admission policy"},
	{of: apiServer, flag: "enable-admission-plugins", item: "PodSecurityPolicy", in: "1.13-1.24", hint: podPolicyHint},
	{of: apiServer, flag: "enable-admission-plugins", item: "SecurityContextDeny", in: "1.13-1.29", hint: podPolicyHint},
	{of: apiServer, flag: "enable-admission-plugins", item: "PersistentVolumeLabel", in: "1.13-1.30", hint: cloudHint},
	{of: apiServer, flag: "disable-admission-plugins", item: "Initializers", in: "1.13", drop: pluginOff},
	{of: apiServer, flag: "disable-admission-plugins", item: "PodPreset", in: "1.13-1.19", drop: pluginOff},
	{of: apiServer, flag: "disable-admission-plugins", item: "DenyEscalatingExec", in: "1.13-1.20", drop: pluginOff},
	{of: apiServer, flag: "disable-admission-plugins", item: "DenyExecOnPrivileged", in: "1.13-1.20", drop: pluginOff},
	{of: apiServer, flag: "disable-admission-plugins", item: "PodSecurityPolicy", in: "1.13-1.24", drop: pluginOff},
	{of: apiServer, flag: "disable-admission-plugins", item: "SecurityContextDeny", in: "1.13-1.29", drop: pluginOff},
	{of: apiServer, flag: "disable-admission-plugins", item: "PersistentVolumeLabel", in: "1.13-1.30", drop: pluginOff},
}
