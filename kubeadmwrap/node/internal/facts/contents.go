package facts

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
)

// keyLimit is several times the number of keys that an init makes.
const keyLimit = 3000

// EtcdContents say what this node's etcd holds, beside what an unfinished init makes.
type EtcdContents struct {
	// Foreign is the first key that no init is known to make, or "" if there is none.
	Foreign string
	// InUse says that there is a key which no release would make by itself either.
	InUse bool
	// Finished says that the last object that init makes is there.
	Finished bool
}

// EtcdContents reads the keys in this node's own etcd, which needs no API server. It is absent if
// the node holds no etcd data.
func (f *Facts) EtcdContents() Fact[EtcdContents] {
	return once(f, "etcd contents", func() Fact[EtcdContents] {
		return fact.Derive(f.EtcdData(), func(string) (EtcdContents, error) {
			client, err := f.EtcdClient().Get()
			if err != nil {
				return EtcdContents{}, err
			}
			keys, more, err := client.Keys(f.ctx, f.OwnEtcdURL(), keyLimit)
			if err != nil {
				return EtcdContents{}, err
			}
			contents := classifyKeys(keys, f.Name().OrZero())
			if more && contents.Foreign == "" {
				return EtcdContents{}, errors.New("etcd holds more keys than an init makes")
			}
			return contents, nil
		})
	})
}

func classifyKeys(keys []string, nodeName string) (contents EtcdContents) {
	for _, key := range keys {
		object := strings.TrimPrefix(key, "/registry/")
		if isKnownFromInit(object, nodeName) || isOfAController(object, keys) {
			continue
		}
		name, mayBeSystems := systemName(object)
		if mayBeSystems && slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if contents.Foreign == "" || (!mayBeSystems && !contents.InUse) {
			contents.Foreign = key
		}
		contents.InUse = contents.InUse || !mayBeSystems
	}
	contents.Finished = slices.Contains(keys, "/registry/rolebindings/kube-system/kube-proxy")
	return contents
}

// isOfAController reports whether an object is the service account of a controller to which the API server has given its rights.
func isOfAController(object string, keys []string) bool {
	name, isAccount := strings.CutPrefix(object, "serviceaccounts/kube-system/")
	return isAccount && slices.ContainsFunc(keys, func(key string) bool {
		return strings.Contains(key, "rolebindings/") && strings.HasSuffix(key, "/system:controller:"+name)
	})
}

// reservedPrefixes begin names that Kubernetes keeps for itself, in any release.
var reservedPrefixes = []string{"system:", "kubeadm:", "kubernetes.io:", "kube-apiserver-", "kube-controller-manager-", "kube-scheduler-"}

// inUseDirs hold what a cluster is for. The control plane adds nothing to them that initKeys lacks.
var inUseDirs = strings.Fields("cronjobs daemonsets deployments jobs minions namespaces persistentvolumeclaims persistentvolumes " +
	"pods secrets services statefulsets storageclasses")

// systemName returns the name of an object that some release could make by itself: one of a built-in resource, in no user's namespace.
func systemName(object string) (string, bool) {
	parts := strings.Split(object, "/")
	isBuiltIn := len(parts) > 1 && parts[0] != "" && !strings.Contains(parts[0], ".") && !slices.Contains(inUseDirs, parts[0])
	isSystems := len(parts) == 2 || (len(parts) == 3 && slices.Contains([]string{"kube-system", "kube-public", "kube-node-lease"}, parts[1]))
	return parts[len(parts)-1], isBuiltIn && isSystems
}
func isKnownFromInit(object, nodeName string) bool {
	for _, row := range initKeys {
		name, ok := strings.CutPrefix(object, row.dir)
		if !ok {
			continue
		}
		for pattern := range strings.FieldsSeq(row.names) {
			if matched, _ := path.Match(strings.ReplaceAll(pattern, "NODE", nodeName), name); matched {
				return true
			}
		}
	}
	return false
}

// initKeys are the keys below /registry that kubeadm and the components make by themselves, as
// patterns for path.Match in which NODE is the node's name. A test holds them to the keys of real clusters.
var initKeys = []struct{ dir, names string }{
	{"", "compact_rev_key health"},
	{"apiregistration.k8s.io/apiservices/", "v1. v[0-9]*.apps v[0-9]*.autoscaling v[0-9]*.batch v[0-9]*.extensions v[0-9]*.policy v[0-9]*.k8s.io"},
	{"certificatesigningrequests/", "csr-*"},
	{"clusterrolebindings/", "cluster-admin"},
	{"clusterroles/", "admin cluster-admin edit view"},
	{"configmaps/", "*/kube-root-ca.crt kube-public/cluster-info"},
	{"configmaps/kube-system/", "coredns extension-apiserver-authentication kube-proxy kubeadm-config kubelet-config kubelet-config-1.*"},
	{"controllerrevisions/kube-system/", "kube-proxy-*"},
	{"csinodes/", "NODE"},
	{"daemonsets/kube-system/", "kube-proxy"},
	{"deployments/kube-system/", "coredns"},
	{"endpointslices/", "default/kubernetes kube-system/kube-dns-*"},
	{"events/", "default/* kube-system/*"},
	{"flowschemas/", "catch-all endpoint-controller exempt global-default kube-* probes service-accounts system-* workload-leader-election"},
	{"ipaddresses/", "*"},
	{"kubeadm-shim/", "turn"},
	{"leases/", "kube-node-lease/NODE kube-system/apiserver-* kube-system/kube-*"},
	{"masterleases/", "*"},
	{"minions/", "NODE"},
	{"namespaces/", "default kube-node-lease kube-public kube-system"},
	{"peerserverleases/", "*"},
	{"pods/kube-system/", "coredns-* kube-proxy-* etcd-NODE kube-*-NODE"},
	{"priorityclasses/", "system-*"},
	{"prioritylevelconfigurations/", "catch-all exempt global-default leader-election node-high system workload-high workload-low"},
	{"ranges/", "serviceips secondaryserviceips servicenodeports"},
	{"replicasets/kube-system/", "coredns-*"},
	{"rolebindings/", "kube-system/kube-proxy"},
	{"roles/", "kube-system/kube-proxy kube-system/extension-apiserver-authentication-reader"},
	{"secrets/", "*/default-token-????? kube-system/*-token-????? kube-system/bootstrap-token-?????? kube-system/kubeadm-certs"},
	{"serviceaccounts/", "*/default kube-system/*-controller kube-system/coredns kube-system/kube-proxy"},
	{"servicecidrs/", "kubernetes"},
	{"services/", "*/default/kubernetes */kube-system/kube-dns endpoints/kube-system/kube-controller-manager endpoints/kube-system/kube-scheduler"},
}
