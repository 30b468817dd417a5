package component

import "github.com/kubeadmshim/kubeadm-shim/flagmap"

// etcdReleases are the image tags that can be read as a release of etcd.
const etcdReleases flagmap.Releases = "3.2+"

// An installedEtcdRule gives the bounds of the etcd that some kubeadm releases install.
type installedEtcdRule struct {
	kubeadm        flagmap.Releases
	oldest, newest string
}

// installedEtcd has the releases that were run before their minors, which rest on kubeadm's source.
var installedEtcd = []installedEtcdRule{
	{"1.13", "3.2.24", "3.2.24"},
	{"1.14-1.15", "3.3.10", "3.3.10"},
	{"1.16", "3.3.15", "3.3.15"},
	{"1.17-1.18", "3.4.3", "3.4.3"},
	{"1.19", "3.4.9", "3.4.13"},
	{"1.20-1.21", "3.4.13", "3.4.13"},
	{"1.22.0-1.22.4", "3.5.0", "3.5.0"},
	{"1.22", "3.5.0", "3.5.6"},
	{"1.23.0-1.23.5", "3.5.1", "3.5.1"},
	{"1.23", "3.5.1", "3.5.6"},
	{"1.24.0-1.24.3", "3.5.3", "3.5.3"},
	{"1.24", "3.5.3", "3.5.6"},
	{"1.25.0-1.25.3", "3.5.4", "3.5.4"},
	{"1.25", "3.5.4", "3.5.9"},
	{"1.26", "3.5.6", "3.5.10"},
	{"1.27", "3.5.7", "3.5.12"},
	{"1.28", "3.5.9", "3.5.15"},
	{"1.29.4", "3.5.12", "3.5.12"},
	{"1.29", "3.5.10", "3.5.16"},
	{"1.30", "3.5.12", "3.5.15"},
	{"1.31.0-1.31.4", "3.5.15", "3.5.15"},
	{"1.31", "3.5.15", "3.5.24"},
	{"1.32", "3.5.16", "3.5.24"},
	{"1.33", "3.5.21", "3.5.24"},
	{"1.34", "3.6.4", "3.6.5"},
	{"1.35", "3.6.6", "3.6.6"},
	{"1.36", "3.6.8", "3.6.8"},
	{"1.37+", "3.7.0", "3.7.0"},
}

// sameEtcdForAll are the kubeadm releases that install their own etcd for an older kubernetesVersion too.
const sameEtcdForAll flagmap.Releases = "1.37+"

// An etcdGateRule is a flag of etcd that became a feature gate in 3.6.
type etcdGateRule struct{ flag, gate string }

var etcdGates = []etcdGateRule{
	{"experimental-compact-hash-check-enabled", "CompactHashCheck"},
	{"experimental-enable-lease-checkpoint", "LeaseCheckpoint"},
	{"experimental-enable-lease-checkpoint-persist", "LeaseCheckpointPersist"},
	{"experimental-initial-corrupt-check", "InitialCorruptCheck"},
	{"experimental-stop-grpc-service-on-defrag", "StopGRPCServiceOnDefrag"},
	{"experimental-txn-mode-write-with-shared-buffer", "TxnModeWriteWithSharedBuffer"},
}
