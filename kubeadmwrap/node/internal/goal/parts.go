package goal

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// A part is something in the cluster that init or join makes.
type part struct {
	name   string
	phases []string // Those that make it.
	paths  []string // Of its objects, down to the last that any release makes.
	remedy string   // NODE stands for this node's name.
}

var (
	storedConfig = &part{
		name: "the kubeadm-config ConfigMap", phases: []string{"upload-config/kubeadm"},
		remedy: "joins and upgrades need it: run `kubeadm init phase upload-config kubeadm --config FILE`",
	}
	nodeObject = &part{
		name:   "this node's Node object",
		remedy: "the kubelet registers it when it is restarted",
	}
	controlPlaneLabel = &part{
		name: "the control-plane label of this Node", phases: []string{"mark-control-plane", "control-plane-join/mark-control-plane"},
		remedy: "run `kubectl label node NODE node-role.kubernetes.io/control-plane=`",
	}
	clusterInfo = &part{
		name: "the cluster-info ConfigMap", phases: []string{"bootstrap-token"}, paths: []string{facts.ClusterInfoPath},
		remedy: "a join by token needs it: run `kubeadm init phase bootstrap-token`",
	}
	coreDNS = &part{
		name: "CoreDNS", phases: []string{"addon/coredns"},
		paths:  []string{"/api/v1/namespaces/kube-system/services/kube-dns", "/apis/apps/v1/namespaces/kube-system/deployments/coredns"},
		remedy: "unless that is meant, run `kubeadm init phase addon coredns --config FILE`",
	}
	kubeProxy = &part{
		name: "kube-proxy", phases: []string{"addon/kube-proxy"},
		paths: []string{
			"/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy",
			"/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/rolebindings/kube-proxy",
		},
		remedy: "unless that is meant, run `kubeadm init phase addon kube-proxy --config FILE`",
	}
)

func (p *part) isAddon() bool { return p == coreDNS || p == kubeProxy }

type parts []*part

func (all parts) has(p *part) bool   { return slices.Contains(all, p) }
func (all parts) hasAllAddons() bool { return all.has(coreDNS) && all.has(kubeProxy) }

func (all parts) areOnlyAddons() bool {
	return !slices.ContainsFunc(all, func(p *part) bool { return !p.isAddon() })
}

func (p *part) String() string   { return p.name }
func (all parts) String() string { return strings.Join(texts(all), ", ") }

// lackingParts returns what the cluster is known to lack, less what was skipped. It fails if
// anything cannot be read.
func lackingParts(f *facts.Facts, skipped []string) (parts, error) {
	config := f.StoredConfig()
	if config.Unreadable() {
		return nil, config.Err()
	}
	node := f.Node()
	if node.Unreadable() {
		return nil, node.Err()
	}
	isAbsent := map[*part]bool{
		storedConfig:      config.Absent(),
		nodeObject:        node.Absent(),
		controlPlaneLabel: node.Known() && !node.OrZero().IsControlPlane(),
	}
	isOff := map[*part]bool{coreDNS: config.OrZero().DNS.Disabled, kubeProxy: config.OrZero().Proxy.Disabled}

	var lacking parts
	for _, p := range (parts{storedConfig, nodeObject, controlPlaneLabel, clusterInfo, coreDNS, kubeProxy}) {
		if isOff[p] || slices.ContainsFunc(p.phases, func(phase string) bool { return facts.Skips(skipped, phase) }) {
			continue
		}
		for _, path := range p.paths {
			object := f.Object(path)
			if object.Unreadable() {
				return nil, object.Err()
			}
			isAbsent[p] = isAbsent[p] || object.Absent()
		}
		if isAbsent[p] {
			lacking = append(lacking, p)
		}
	}
	return lacking, nil
}

// hasAnAddon reports whether the cluster is known to have something of init's last phase.
func hasAnAddon(f *facts.Facts) bool {
	return slices.ContainsFunc(slices.Concat(coreDNS.paths, kubeProxy.paths), func(path string) bool { return f.Object(path).Known() })
}
