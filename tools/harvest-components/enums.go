package main

// An enum is a flag or field that takes one of a few words. Its values are in candidates/.
//
// cloud-provider must never get a row: with an in-tree value, a component calls the cloud's
// metadata address.
type enum struct {
	// objection matches the error for a wrong value. VALUE stands for that value.
	objection string
	// isList says that the flag may be repeated, so one start can try all its values.
	isList bool
	// slot is shared by settings whose errors read alike, so that no start has two of them.
	slot string
}

var (
	hairpinMode    = enum{objection: `option "VALUE" specified for [Hh]airpinMode`}
	loggingFormat  = enum{objection: `(?i)unsupported log format`}
	proxyMode      = enum{objection: `(ProxyMode|Mode): (Invalid|Unsupported) value: "VALUE"`}
	localMode      = enum{objection: `DetectLocalMode: (Invalid|Unsupported) value: "VALUE"`}
	tlsVersion     = enum{objection: `(?i)(unknown|unexpected) tls version "VALUE"`}
	topologyPolicy = enum{objection: `(?i)topology-?manager-?policy.*"VALUE"`}
	topologyScope  = enum{objection: `(?i)topology-?manager-?scope.*("VALUE"|non-allowable value: VALUE)`}
	auditVersion   = enum{objection: `invalid group version, allowed versions`, slot: "audit version"}
)

// enums holds flags by name and fields by path.
var enums = map[string]enum{
	"audit-log-format":           {objection: `invalid audit log format VALUE,`},
	"audit-log-mode":             {objection: `invalid audit log mode VALUE,`},
	"audit-log-version":          auditVersion,
	"audit-webhook-mode":         {objection: `invalid audit webhook mode VALUE,`},
	"audit-webhook-version":      auditVersion,
	"authorization-mode":         {objection: `authorization-mode "VALUE" is not a valid mode`, isList: true},
	"container-runtime":          {objection: `unsupported CRI runtime: "VALUE"`},
	"detect-local-mode":          localMode,
	"hairpin-mode":               hairpinMode,
	"leader-elect-resource-lock": {objection: `Invalid lock-type VALUE|VALUE lock is removed|resourceLock: Invalid value: "VALUE"|resourceLock value must be`},
	"logging-format":             loggingFormat,
	"proxy-mode":                 proxyMode,
	"storage-backend":            {objection: `--storage-backend invalid`},
	"storage-media-type":         {objection: `--storage-media-type "VALUE" invalid`},
	"tls-cipher-suites":          {objection: `Cipher suite VALUE not supported`, isList: true},
	"tls-min-version":            tlsVersion,
	"topology-manager-policy":    topologyPolicy,
	"topology-manager-scope":     topologyScope,

	// etcd's own.
	"auto-compaction-mode":  {objection: `unknown auto-compaction-mode "VALUE"`},
	"discovery-fallback":    {objection: `invalid value "VALUE" for flag -discovery-fallback|fallback can't be configured as "VALUE"`},
	"initial-cluster-state": {objection: `invalid value "VALUE" for flag -initial-cluster-state`},
	"log-format":            {objection: `unknown log format: VALUE`},
	"log-level":             {objection: `(unknown|unrecognized) level:? "VALUE"`},
	"logger":                {objection: `unknown logger option "VALUE"|--logger=VALUE is removed`},
	"v2-deprecation":        {objection: `invalid value "VALUE" for flag -v2-deprecation`},

	// KubeletConfiguration and KubeProxyConfiguration.
	"detectLocalMode":                        localMode,
	"hairpinMode":                            hairpinMode,
	"imagePullCredentialsVerificationPolicy": {objection: `option "VALUE" specified for imagePullCredentialsVerificationPolicy`},
	"logging.format":                         loggingFormat,
	"memorySwap.swapBehavior":                {objection: `(?i)memorySwap.swapBehavior.*must be one of`},
	"mode":                                   proxyMode,
	"tlsMinVersion":                          tlsVersion,
	"topologyManagerPolicy":                  topologyPolicy,
	"topologyManagerScope":                   topologyScope,
}

// needs lists what a setting, or one of its values, cannot work without: gates to switch on, and
// other settings. Each is given to the programs that have it.
var needs = map[string][]string{
	"audit-log-format":                       {"audit-log-path=-"},
	"audit-log-mode":                         {"audit-log-path=-"},
	"audit-log-version":                      {"audit-log-path=-"},
	"audit-webhook-mode":                     {"audit-webhook-config-file=/none"},
	"audit-webhook-version":                  {"audit-webhook-config-file=/none"},
	"authorization-mode=ABAC":                {"authorization-policy-file=/none"},
	"authorization-mode=Webhook":             {"authorization-webhook-config-file=/none"},
	"detect-local-mode=BridgeInterface":      {"pod-bridge-interface=cbr0"},
	"detect-local-mode=InterfaceNamePrefix":  {"pod-interface-name-prefix=veth"},
	"detectLocalMode=BridgeInterface":        {"detectLocal.bridgeInterface=cbr0"},
	"detectLocalMode=InterfaceNamePrefix":    {"detectLocal.interfaceNamePrefix=veth"},
	"imagePullCredentialsVerificationPolicy": {"KubeletEnsureSecretPulledImages"},
	"memorySwap.swapBehavior":                {"NodeSwap"},
	"mode=nftables":                          {"NFTablesProxyMode"},
	"proxy-mode=nftables":                    {"NFTablesProxyMode"},
	"topology-manager-policy":                {"TopologyManager"},
	"topology-manager-scope":                 {"TopologyManager"},
	"topologyManagerPolicy":                  {"TopologyManager"},
	"topologyManagerScope":                   {"TopologyManager"},
}
