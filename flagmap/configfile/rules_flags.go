package configfile

// A form is how a flag's value is written as a field.
type form uint8

const (
	asString   form = iota
	asPath          // A string that has to be an absolute path.
	asNumber        // Zero is the same as unset.
	asBool          //
	asSet           // A list that flag and file have to agree on.
	asUnion         // A list to which both may add.
	asGates         // NAME=BOOL,...
	asArgs          // NAME=VALUE,...
	asPresence      // A switch that stands for the mapping being there.
)

// A flagField is a flag and the field that does the same.
type flagField struct {
	on    []string // Patterns for the commands; nil for those that read InitConfiguration and ClusterConfiguration.
	flag  string
	kind  string
	path  string // In UpgradeConfiguration, below the command's own section.
	form  form
	since api
}

var (
	onJoin    = []string{"join *", "alpha preflight *"}
	onReset   = []string{"reset *"}
	onUpgrade = []string{"upgrade *"}
	onApply   = []string{"upgrade apply *"}
	onVersion = []string{"upgrade apply *", "upgrade plan"}
	onWriting = []string{"upgrade apply *", "upgrade node *"}
)

var flagFields = []flagField{
	{flag: "kubernetes-version", kind: clusterKind, path: "kubernetesVersion"},
	{flag: "control-plane-endpoint", kind: clusterKind, path: "controlPlaneEndpoint"},
	{flag: "image-repository", kind: clusterKind, path: "imageRepository"},
	{flag: "cert-dir", kind: clusterKind, path: "certificatesDir"},
	{flag: "feature-gates", kind: clusterKind, path: "featureGates", form: asGates},
	{flag: "pod-network-cidr", kind: clusterKind, path: "networking.podSubnet"},
	{flag: "service-cidr", kind: clusterKind, path: "networking.serviceSubnet"},
	{flag: "service-dns-domain", kind: clusterKind, path: "networking.dnsDomain"},
	{flag: "apiserver-cert-extra-sans", kind: clusterKind, path: "apiServer.certSANs", form: asUnion},
	{flag: "apiserver-extra-args", kind: clusterKind, path: "apiServer.extraArgs", form: asArgs},
	{flag: "controller-manager-extra-args", kind: clusterKind, path: "controllerManager.extraArgs", form: asArgs},
	{flag: "scheduler-extra-args", kind: clusterKind, path: "scheduler.extraArgs", form: asArgs},

	{flag: "apiserver-advertise-address", kind: initKind, path: "localAPIEndpoint.advertiseAddress"},
	{flag: "apiserver-bind-port", kind: initKind, path: "localAPIEndpoint.bindPort", form: asNumber},
	{flag: "token", kind: initKind, path: "bootstrapTokens.0.token"},
	{flag: "token-ttl", kind: initKind, path: "bootstrapTokens.0.ttl"},
	{flag: "ttl", kind: initKind, path: "bootstrapTokens.0.ttl"},
	{flag: "usages", kind: initKind, path: "bootstrapTokens.0.usages", form: asSet},
	{flag: "groups", kind: initKind, path: "bootstrapTokens.0.groups", form: asSet},
	{flag: "description", kind: initKind, path: "bootstrapTokens.0.description"},
	{on: []string{"init *"}, flag: "certificate-key", kind: initKind, path: "certificateKey", since: v1beta2},
	{flag: "node-name", kind: initKind, path: "nodeRegistration.name"},
	{flag: "cri-socket", kind: initKind, path: "nodeRegistration.criSocket"},
	{flag: "patches", kind: initKind, path: "patches.directory", since: v1beta3},

	{on: onJoin, flag: "control-plane", kind: joinKind, path: "controlPlane", form: asPresence},
	{on: onJoin, flag: "experimental-control-plane", kind: joinKind, path: "controlPlane", form: asPresence},
	{on: onJoin, flag: "apiserver-advertise-address", kind: joinKind, path: "controlPlane.localAPIEndpoint.advertiseAddress"},
	{on: onJoin, flag: "apiserver-bind-port", kind: joinKind, path: "controlPlane.localAPIEndpoint.bindPort", form: asNumber},
	{on: onJoin, flag: "certificate-key", kind: joinKind, path: "controlPlane.certificateKey", since: v1beta2},
	{on: onJoin, flag: "discovery-file", kind: joinKind, path: "discovery.file.kubeConfigPath"},
	{on: onJoin, flag: "discovery-token", kind: joinKind, path: discoveryToken},
	{on: onJoin, flag: "discovery-token-ca-cert-hash", kind: joinKind, path: "discovery.bootstrapToken.caCertHashes", form: asSet},
	{on: onJoin, flag: "discovery-token-unsafe-skip-ca-verification", kind: joinKind, path: "discovery.bootstrapToken.unsafeSkipCAVerification", form: asBool},
	{on: onJoin, flag: "tls-bootstrap-token", kind: joinKind, path: tlsBootstrapToken},
	{on: onJoin, flag: "token", kind: joinKind, path: discoveryToken}, // After the two above, which beat it.
	{on: onJoin, flag: "cri-socket", kind: joinKind, path: "nodeRegistration.criSocket"},
	{on: onJoin, flag: "patches", kind: joinKind, path: "patches.directory", since: v1beta3},

	{on: onReset, flag: "cert-dir", kind: resetKind, path: "certificatesDir"},
	{on: onReset, flag: "cri-socket", kind: resetKind, path: "criSocket"},
	{on: onReset, flag: "cleanup-tmp-dir", kind: resetKind, path: "cleanupTmpDir", form: asBool},
	{on: onReset, flag: "force", kind: resetKind, path: "force", form: asBool},
	{on: onReset, flag: "dry-run", kind: resetKind, path: "dryRun", form: asBool},
	{on: onReset, flag: "ignore-preflight-errors", kind: resetKind, path: "ignorePreflightErrors", form: asUnion},
	{on: onReset, flag: "skip-phases", kind: resetKind, path: "skipPhases", form: asSet},

	{on: onApply, flag: "force", kind: upgradeKind, path: "forceUpgrade", form: asBool},
	{on: onVersion, flag: "allow-experimental-upgrades", kind: upgradeKind, path: "allowExperimentalUpgrades", form: asBool},
	{on: onVersion, flag: "allow-release-candidate-upgrades", kind: upgradeKind, path: "allowRCUpgrades", form: asBool},
	{on: onVersion, flag: "print-config", kind: upgradeKind, path: "printConfig", form: asBool},
	{on: onWriting, flag: "certificate-renewal", kind: upgradeKind, path: "certificateRenewal", form: asBool},
	{on: onWriting, flag: "patches", kind: upgradeKind, path: "patches.directory", form: asPath},
	{on: onWriting, flag: "skip-phases", kind: upgradeKind, path: "skipPhases", form: asSet},
	{on: onUpgrade, flag: "etcd-upgrade", kind: upgradeKind, path: "etcdUpgrade", form: asBool},
	{on: onUpgrade, flag: "context-lines", kind: upgradeKind, path: "contextLines", form: asNumber},
	{on: onUpgrade, flag: "dry-run", kind: upgradeKind, path: "dryRun", form: asBool},
	{on: onUpgrade, flag: "ignore-preflight-errors", kind: upgradeKind, path: "ignorePreflightErrors", form: asUnion},
}

// overridingFields are for the words that kubeadm takes beside --config, so they are never folded.
var overridingFields = []flagField{
	{on: []string{"init *"}, flag: "dry-run", kind: initKind, path: "dryRun", form: asBool},
	{on: []string{"init *"}, flag: "skip-phases", kind: initKind, path: "skipPhases", form: asSet},
	{on: onJoin, flag: "dry-run", kind: joinKind, path: "dryRun", form: asBool},
	{on: onJoin, flag: "skip-phases", kind: joinKind, path: "skipPhases", form: asSet},
	{on: onJoin, flag: "node-name", kind: joinKind, path: "nodeRegistration.name"},
	{on: onJoin, flag: "", kind: joinKind, path: discoveryAddress},
}

const (
	discoveryAddress  = "discovery.bootstrapToken.apiServerEndpoint"
	discoveryToken    = "discovery.bootstrapToken.token"
	tlsBootstrapToken = "discovery.tlsBootstrapToken"
)
