package component

import "github.com/kubeadmshim/kubeadm-shim/flagmap"

// A fieldRule says what it means to lose a field of KubeletConfiguration or KubeProxyConfiguration,
// and the fields below it. kubeadm only warns of a field that it does not know, and leaves it out.
//
// The rules are model-labelled, from the fields' documentation.
type fieldRule struct {
	of       Set
	path     string
	same     []string // The values that a release without the field behaves as, if they are not the zero values.
	protects string   // What would happen without it. If empty, losing it only gives a warning.
	hint     string
}

var fieldRules = []fieldRule{
	{of: Kubelet, path: "allowedUnsafeSysctls"},
	{of: Kubelet, path: "containerRuntimeEndpoint", same: []string{"unix:///run/containerd/containerd.sock"}}, // kubeadm passes criSocket as a flag.
	{of: Kubelet, path: "cpuManagerPolicyOptions"},
	{of: Kubelet, path: "containerLogMaxWorkers", same: []string{"1"}},
	{of: Kubelet, path: "containerLogMonitorInterval", same: []string{"10s"}},
	{of: Kubelet, path: "crashLoopBackOff"},
	{of: Kubelet, path: "defaultPodSysctls", protects: "pods would run without those sysctls"},
	{of: Kubelet, path: "enableDebugFlagsHandler", same: isTrue, protects: "the kubelet would serve its debug flags", hint: "set enableDebuggingHandlers: false, or remove it"},
	{of: Kubelet, path: "enableProfilingHandler", same: isTrue, protects: "the kubelet would serve profiles", hint: "set enableDebuggingHandlers: false, or remove it"},
	{of: Kubelet, path: "enableServer", same: isTrue, protects: "the kubelet would open its port", hint: "use the kubelet's flag enable-server"},
	{of: Kubelet, path: "enableSystemLogHandler", same: isTrue, protects: "the kubelet would serve the system's logs", hint: "set enableDebuggingHandlers: false, or remove it"},
	{of: Kubelet, path: "enableSystemLogQuery"},
	{of: Kubelet, path: "failCgroupV1", protects: "the kubelet would start on cgroup v1"},
	{of: Kubelet, path: "imageMaximumGCAge"},
	{of: Kubelet, path: "imagePullCredentialsVerificationPolicy", same: []string{"NeverVerify"}, protects: "any pod could use a private image that is on the node", hint: "use the admission plugin AlwaysPullImages, or remove it"},
	{of: Kubelet, path: "imageServiceEndpoint", protects: "images would come from the container runtime", hint: "use the kubelet's flag image-service-endpoint"},
	{of: Kubelet, path: "kernelMemcgNotification"},
	{of: Kubelet, path: "localStorageCapacityIsolation", same: isTrue},
	{of: Kubelet | Proxy, path: "logging", same: []string{"0", "false", "text", "5s", "5000000000"}},
	{of: Kubelet | Proxy, path: "logging.sanitization", protects: "secrets would not be filtered from the log"},
	{of: Kubelet, path: "maxParallelImagePulls", protects: "parallel pulls would have no limit", hint: "set serializeImagePulls: true, or remove it"},
	{of: Kubelet, path: "memoryManagerPolicy", same: []string{"None"}, protects: "no memory would be reserved for guaranteed pods"},
	{of: Kubelet, path: "memoryReservationPolicy", same: []string{"None"}, protects: "no memory would be kept back for pods' requests"},
	{of: Kubelet, path: "memorySwap", protects: "pods' use of swap would have no limit"},
	{of: Kubelet, path: "memoryThrottlingFactor"},
	{of: Kubelet, path: "mergeDefaultEvictionSettings", protects: "the eviction thresholds that are not named would be zero", hint: "write out every threshold, and remove it"},
	{of: Kubelet, path: "nodeStatusMaxImages", same: []string{"50"}},
	{of: Kubelet, path: "podLogsDir", same: []string{"/var/log/pods"}, protects: "the logs would go to /var/log/pods", hint: "mount the other disk at /var/log/pods, and remove it"},
	{of: Kubelet, path: "preloadedImagesVerificationAllowlist"},
	{of: Kubelet, path: "providerID", protects: "the cloud could not match the node to its machine", hint: "use the kubelet's flag provider-id"},
	{of: Kubelet, path: "registerNode", same: isTrue, protects: "the node would register", hint: "use the kubelet's flag register-node"},
	{of: Kubelet, path: "registerWithTaints", protects: "any pod could be scheduled on the node", hint: "use nodeRegistration.taints"},
	{of: Kubelet, path: "reservedMemory", protects: "no memory would be reserved on the NUMA nodes"},
	{of: Kubelet, path: "reservedSystemCPUs", protects: "pods would run on those CPUs"},
	{of: Kubelet, path: "runOnce"},
	{of: Kubelet, path: "seccompDefault", protects: "containers would run without a seccomp profile"},
	{of: Kubelet | Proxy, path: "showHiddenMetricsForVersion"},
	{of: Kubelet, path: "shutdownGracePeriod", protects: "pods would get no time to end at a shutdown"},
	{of: Kubelet, path: "shutdownGracePeriodByPodPriority", protects: "pods would get no time to end at a shutdown", hint: "use shutdownGracePeriod"},
	{of: Kubelet, path: "shutdownGracePeriodCriticalPods", protects: "pods would get no time to end at a shutdown"},
	{of: Kubelet, path: "singleProcessOOMKill"},
	{of: Kubelet, path: "tlsCurvePreferences", protects: "the kubelet would take every key exchange that Go offers"},
	{of: Kubelet, path: "topologyManagerPolicy", same: []string{"none"}, protects: "pods would not be aligned to NUMA nodes"},
	{of: Kubelet, path: "topologyManagerPolicyOptions"},
	{of: Kubelet, path: "topologyManagerScope", same: []string{"container"}},
	{of: Kubelet, path: "tracing"},
	{of: Kubelet, path: "userNamespaces"},
	{of: Kubelet, path: "volumePluginDir", protects: "the volume plugins would not be found", hint: "use the kubelet's flag volume-plugin-dir", same: []string{"/usr/libexec/kubernetes/kubelet-plugins/volume/exec/"}},

	{of: Proxy, path: "bindAddressHardFail"},
	{of: Proxy, path: "conntrack.max"},
	{of: Proxy, path: "conntrack.tcpBeLiberal"},
	{of: Proxy, path: "conntrack.udpStreamTimeout"},
	{of: Proxy, path: "conntrack.udpTimeout"},
	{of: Proxy, path: "detectLocal"},
	{of: Proxy, path: "detectLocalMode", same: []string{"ClusterCIDR"}},
	{of: Proxy, path: "iptables.localhostNodePorts", same: isTrue, protects: "node ports would be open on localhost, and route_localnet set", hint: "use nodePortAddresses, or remove it"},
	{of: Proxy, path: "ipvs.strictARP", protects: "every node would answer ARP for the services' addresses"},
	{of: Proxy, path: "ipvs.tcpFinTimeout"},
	{of: Proxy, path: "ipvs.tcpTimeout"},
	{of: Proxy, path: "ipvs.udpTimeout"},
	{of: Proxy, path: "nftables"},
	{of: Proxy, path: "resourceContainer", same: []string{"/kube-proxy"}},
	{of: Proxy, path: "udpIdleTimeout", same: []string{"0", "250ms"}},
	{of: Proxy, path: "windowsRunAsService"},
	{of: Proxy, path: "winkernel"},
}

// flushFrequencyAsText are the releases that read a duration such as 5s in logging.flushFrequency.
const flushFrequencyAsText flagmap.Releases = "1.28+"

// A noticeRule is a value that some releases take, and on which the operator should not go on relying.
type noticeRule struct {
	of          Set
	path, value string
	in          flagmap.Releases
	text, hint  string
}

var noticeRules = []noticeRule{
	{Proxy, "mode", "ipvs", "1.35+", "deprecated since 1.35", "move to nftables, or on an older kernel to iptables"},
	{Kubelet, "eventRecordQPS", "0", "1.37+", "from 1.37 this means no limit", "remove it to keep a limit"},
}
