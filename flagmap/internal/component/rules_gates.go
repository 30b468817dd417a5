package component

import "github.com/kubeadmshim/kubeadm-shim/flagmap"

// A gateRule says how the releases that lack a feature gate behave. That value is dropped there,
// and the other one refused.
//
// Without a rule, a feature is off before its gate comes, and afterwards as the gate was locked.
// The rules are model-labelled, from the gates' documentation and release notes.
type gateRule struct {
	name          string
	before, after fixedValue
	hint          string
}

type fixedValue uint8

const (
	undecided fixedValue = iota
	alwaysOn
	alwaysOff
	either // What the gate was about is gone too.
)

var gateRules = []gateRule{
	// These came to let an old behaviour be switched off.
	{name: "AllowDNSOnlyNodeCSR", before: alwaysOn},
	{name: "AllowInsecureKubeletCertificateSigningRequests", before: alwaysOn},
	{name: "AllowOverwriteTerminationGracePeriodSeconds", before: alwaysOn},
	{name: "AllowServiceLBStatusOnNonLB", before: alwaysOn},
	{name: "ChangeContainerStatusOnKubeletRestart", before: alwaysOn},
	{name: "DefaultHostNetworkHostPortsInPodTemplates", before: alwaysOn, after: alwaysOff},
	{name: "GitRepoVolumeDriver", before: alwaysOn},
	{name: "KMSv1", before: alwaysOn},
	{name: "LegacyNodeRoleBehavior", before: alwaysOn},
	{name: "LegacySidecarContainers", before: alwaysOn, after: alwaysOff},
	{name: "SecurityContextDeny", before: alwaysOn, after: alwaysOff, hint: podPolicyHint},

	// These went without having been locked.
	{name: "AdvancedAuditing", after: alwaysOn},
	{name: "BalanceAttachedNodeVolumes", after: alwaysOff},
	{name: "CSIMigrationAWSComplete", after: alwaysOff, hint: "use InTreePluginAWSUnregister up to 1.30"},
	{name: "CSIMigrationAzureDiskComplete", after: alwaysOff, hint: "use InTreePluginAzureDiskUnregister up to 1.30"},
	{name: "CSIMigrationAzureFileComplete", after: alwaysOff, hint: "use InTreePluginAzureFileUnregister up to 1.30"},
	{name: "CSIMigrationGCEComplete", after: alwaysOff, hint: "use InTreePluginGCEUnregister up to 1.30"},
	{name: "CSIMigrationOpenStackComplete", after: alwaysOff, hint: "use InTreePluginOpenStackUnregister up to 1.30"},
	{name: "CSIMigrationRBD", after: alwaysOff},
	{name: "CSIMigrationvSphereComplete", after: alwaysOff, hint: "use InTreePluginvSphereUnregister up to 1.30"},
	{name: "DRAControlPlaneController", after: alwaysOff},
	{name: "DebugContainers", after: alwaysOff, hint: "use EphemeralContainers"},
	{name: "DefaultIngressClass", after: alwaysOn},
	{name: "DynamicAuditing", after: alwaysOff, hint: "use audit-webhook-config-file"},
	{name: "DynamicKubeletConfig", after: alwaysOff},
	{name: "EnableAggregatedDiscoveryTimeout", after: alwaysOn},
	{name: "EnableEquivalenceClassCache", after: alwaysOff},
	{name: "ExpandCSIVolumes", after: alwaysOn},
	{name: "ExpandInUsePersistentVolumes", after: alwaysOn},
	{name: "ExpandPersistentVolumes", after: alwaysOn},
	{name: "ExperimentalCriticalPodAnnotation", after: alwaysOff, hint: "give the pods a priorityClassName"},
	{name: "GangScheduling", after: alwaysOff},
	{name: "HyperVContainer", after: alwaysOff},
	{name: "InPlacePodVerticalScalingAllocatedStatus", after: either},
	{name: "InTreePluginAWSUnregister", after: either},
	{name: "InTreePluginAzureDiskUnregister", after: either},
	{name: "InTreePluginAzureFileUnregister", after: either},
	{name: "InTreePluginGCEUnregister", after: either},
	{name: "InTreePluginOpenStackUnregister", after: either},
	{name: "InTreePluginPortworxUnregister", after: either},
	{name: "InTreePluginRBDUnregister", after: either},
	{name: "InTreePluginvSphereUnregister", after: either},
	{name: "Initializers", after: alwaysOff, hint: "use an admission webhook"},
	{name: "MountContainers", after: alwaysOff},
	{name: "MountPropagation", after: alwaysOn},
	{name: "MultiCIDRRangeAllocator", after: alwaysOff},
	{name: "NetworkPolicyStatus", after: alwaysOff},
	{name: "PodHasNetworkCondition", after: alwaysOff, hint: "use PodReadyToStartContainersCondition"},
	{name: "PreventStaticPodAPIReferences", after: alwaysOn},
	{name: "RequestManagement", after: alwaysOff, hint: "use APIPriorityAndFairness"},
	{name: "ResourceLimitsPriorityFunction", after: alwaysOff},
	{name: "ServiceTopology", after: alwaysOff, hint: "use topology-aware routing"},
	{name: "SkipReadOnlyValidationGCE", after: alwaysOn},
	{name: "StreamingProxyRedirects", after: alwaysOff},
	{name: "SupportIPVSProxyMode", after: alwaysOn},
	{name: "UserNamespacesPodSecurityStandards", after: alwaysOff},
	{name: "UserNamespacesStatelessPodsSupport", after: alwaysOff, hint: "use UserNamespacesSupport"},
	{name: "ValidateProxyRedirects", after: alwaysOn},
	{name: "VolumeCapacityPriority", after: alwaysOff, hint: "use StorageCapacityScoring"},
	{name: "WorkloadAwarePreemption", after: alwaysOff},
	{name: "csiMigrationRBD", after: alwaysOff, hint: "use CSIMigrationRBD up to 1.30"},
}

// allAlphaNeedsBeta are the releases with an alpha gate that depends on a beta one which is off. 1.35.4 and 1.36.3 have none.
const allAlphaNeedsBeta flagmap.Releases = "1.37+"

// Under --emulated-version, a component has the gates of the emulated release.
const emulable flagmap.Releases = "1.31+"

// emulatedMinors is how far back a component can go.
const emulatedMinors = 3
