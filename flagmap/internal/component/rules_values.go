package component

import "github.com/kubeadmshim/kubeadm-shim/flagmap"

// A valueRule says what to do on a release that lacks a value, an admission plugin, a controller or an
// API version. The rules are model-labelled, from help texts and release notes.
type valueRule struct {
	names    []string // As the facts have them.
	to, note string   // A value that does the same, and why.
	hint     string
}

const (
	podPolicyHint = "move the policies to Pod Security Admission, then remove the plugin"
	webhookHint   = "use an admission webhook"
	sameCipher    = "it is the same cipher suite"
)

var valueRules = []valueRule{
	// Admission plugins.
	{names: []string{"Initializers", "PodPreset", "GenericAdmissionWebhook", "InitialResources"}, hint: webhookHint},
	{names: []string{"DenyEscalatingExec", "DenyExecOnPrivileged"}, hint: "restrict pods/exec with RBAC or an admission policy"},
	{names: []string{"PodSecurityPolicy", "SecurityContextDeny"}, hint: podPolicyHint},
	{names: []string{"PodSecurity"}, hint: "use PodSecurityPolicy on this release; without either, nothing is enforced"},
	{names: []string{"JobValidation", "PodGroupWorkloadExists"}, hint: "remove it: the alpha feature that it served has changed"},
	{names: []string{"PersistentVolumeLabel"}, hint: cloudHint},

	// Controllers.
	{names: []string{"cloud-node-lifecycle", "cloud-node-lifecycle-controller", "route", "node-route-controller", "service", "service-lb-controller"}, hint: cloudHint},

	// API versions.
	{names: []string{"settings.k8s.io/v1alpha1"}, hint: "PodPreset is gone: " + webhookHint},
	{names: []string{"auditregistration.k8s.io/v1alpha1"}, hint: "use audit-webhook-config-file"},
	{names: []string{"admissionregistration.k8s.io/v1alpha1"}, hint: webhookHint},
	{names: []string{"batch/v2alpha1"}, hint: "remove it: CronJob is served as batch/v1"},
	{
		names: []string{
			"autoscaling/v2beta1", "autoscaling/v2beta2",
			"coordination.k8s.io/v1alpha1", "discovery.k8s.io/v1alpha1", "flowcontrol.apiserver.k8s.io/v1alpha1",
			"networking.k8s.io/v1alpha1", "resource.k8s.io/v1alpha1", "resource.k8s.io/v1alpha2",
			"scheduling.k8s.io/v1alpha1", "scheduling.k8s.io/v1alpha2", "storagemigration.k8s.io/v1alpha1",
		},
		hint: "use the version of this API group that the release has",
	},

	// Values of flags and fields.
	{
		names: []string{
			"audit-log-version=audit.k8s.io/v1alpha1", "audit-log-version=audit.k8s.io/v1beta1",
			"audit-webhook-version=audit.k8s.io/v1alpha1", "audit-webhook-version=audit.k8s.io/v1beta1",
		},
		hint: "use audit.k8s.io/v1, and check that what reads the events takes it",
	},
	{
		names: []string{"leader-elect-resource-lock=endpointsleases", "leader-elect-resource-lock=configmapsleases"},
		to:    "leases", note: "it holds the same Lease", hint: "use leases",
	},
	{
		names: []string{"leader-elect-resource-lock=endpoints", "leader-elect-resource-lock=configmaps"},
		hint:  "use leases; on a running cluster go by way of endpointsleases or configmapsleases, so that there are never two leaders",
	},
	{names: []string{"tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"}, to: "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", note: sameCipher},
	{names: []string{"tls-cipher-suites=TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"}, to: "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305", note: sameCipher},
	{names: []string{"storage-backend=etcd2"}, hint: "migrate the data to etcd3"},
	{names: []string{"storage-media-type=application/cbor"}, hint: "use application/json or application/vnd.kubernetes.protobuf"},
	{names: []string{"container-runtime=docker"}, hint: noDockershim},
	{names: []string{"memorySwap.swapBehavior=UnlimitedSwap"}, hint: "use LimitedSwap or NoSwap"},
	{names: []string{"memorySwap.swapBehavior=NoSwap"}, hint: "use LimitedSwap, or switch swap off on the node"},
	{names: []string{"mode=userspace", "mode=nftables", "mode=kernelspace"}, hint: "use iptables or ipvs"},
	{names: []string{"logger=capnslog"}, hint: "use zap, which writes JSON"},
	{names: []string{"discovery-fallback=proxy"}, hint: "use exit: the v2 proxy is gone"},
	{names: []string{"v2-deprecation=not-yet"}, hint: "move the v2 data to the v3 API, then remove it"},
}

// A limitRule is for values that no probe can try, since there are too many, or they would call a
// cloud. The ranges rest on release notes and upstream's source.
type limitRule struct {
	of      Set
	setting string
	values  []string
	except  []string // Without values, the rule is for every value but these.
	in      flagmap.Releases
	hint    string
}

const cloudUsers = APIServer | ControllerManager | Kubelet

var limitRules = []limitRule{
	{of: APIServer, setting: "insecure-port", except: isZero, in: "1.13-1.19", hint: plainHTTPHint},
	{of: APIServer, setting: "port", except: isZero, in: "1.13-1.19", hint: plainHTTPHint},
	{of: ControllerManager, setting: "port", except: isZero, in: "1.13-1.21", hint: plainHTTPHint},
	{of: Scheduler, setting: "port", except: isZero, in: "1.13-1.22", hint: plainHTTPHint},

	{of: cloudUsers, setting: "cloud-provider", values: []string{"cloudstack", "ovirt", "photon"}, in: "1.13-1.15", hint: cloudHint},
	{of: cloudUsers, setting: "cloud-provider", values: []string{"openstack"}, in: "1.13-1.25", hint: cloudHint},
	{of: cloudUsers, setting: "cloud-provider", values: []string{"aws"}, in: "1.13-1.26", hint: cloudHint},
	{of: cloudUsers, setting: "cloud-provider", values: []string{"azure", "vsphere"}, in: "1.13-1.29", hint: cloudHint},
	{of: cloudUsers, setting: "cloud-provider", except: []string{"", "external"}, in: "1.13-1.30", hint: cloudHint},

	{of: Kubelet, setting: "runOnce", values: isTrue, in: "1.13-1.31", hint: noRunOnce},
	{of: Kubelet, setting: "runonce", values: isTrue, in: "1.13-1.31", hint: noRunOnce},

	// Docker rotated the logs itself, so with the dockershim any number would do.
	{of: Kubelet, setting: "containerLogMaxFiles", values: []string{"0", "1"}, in: "1.13-1.23", hint: "keep at least 2 files"},
	{of: Kubelet, setting: "container-log-max-files", values: []string{"0", "1"}, in: "1.13-1.23", hint: "keep at least 2 files"},
}

const noRunOnce = "remove it: the kubelet has no such mode any more"

// bareAllAPIsIn are the releases that take api/all with no value in runtime-config.
const bareAllAPIsIn flagmap.Releases = "1.13-1.16"

// The labels that a kubelet may give itself: any, up to 1.15. Later, of those under the reserved
// domains, only the ones that are listed or under its own domains.
const anyLabelIn flagmap.Releases = "1.13-1.15"

type labelRule struct {
	key string
	in  flagmap.Releases
}

var (
	reservedDomains = []string{"kubernetes.io", "k8s.io"}
	kubeletDomains  = []string{"kubelet.kubernetes.io", "node.kubernetes.io"}
	kubeletLabels   = []labelRule{
		{"beta.kubernetes.io/arch", always},
		{"beta.kubernetes.io/instance-type", always},
		{"beta.kubernetes.io/os", always},
		{"failure-domain.beta.kubernetes.io/region", always},
		{"failure-domain.beta.kubernetes.io/zone", always},
		{"failure-domain.kubernetes.io/region", "1.13-1.16"},
		{"failure-domain.kubernetes.io/zone", "1.13-1.16"},
		{"kubernetes.io/arch", always},
		{"kubernetes.io/hostname", always},
		{"kubernetes.io/instance-type", "1.13-1.16"},
		{"kubernetes.io/os", always},
		{"topology.kubernetes.io/region", "1.17+"},
		{"topology.kubernetes.io/zone", "1.17+"},
	}
)
