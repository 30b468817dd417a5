package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
)

// The annotations by which a node tells the others how far it has come.
const (
	EncryptionAnnotation = "kubeadm-shim/encryption"
	EndpointAnnotation   = "kubeadm-shim/endpoint"
)

// A Peer is another node of the cluster.
type Peer struct {
	Name           string
	IsControlPlane bool
	Annotations    map[string]string
}

// Peers returns all other nodes. Only a control plane may list them. One with an API server or an etcd member counts as a
// control plane, whatever its labels say, and even if its Node has been deleted.
func (f *Facts) Peers() Fact[[]Peer] {
	nodes, servers, own := items(getOwn[list[struct{ Metadata kubeapi.Metadata }]](f, "/api/v1/nodes")), f.MirrorPods(APIServer), f.Name()
	if err := cmp.Or(nodes.Err(), servers.Err(), own.Err()); err != nil {
		return fact.Unreadable[[]Peer](err)
	}
	var controlPlanes []string
	for _, pod := range servers.OrZero() {
		controlPlanes = append(controlPlanes, pod.Spec.NodeName)
	}
	for _, member := range f.Etcd().OrZero().Others() {
		controlPlanes = append(controlPlanes, cmp.Or(member.Name, member.ID.String()))
	}
	var peers []Peer
	for _, node := range nodes.OrZero() {
		name := node.Metadata.Name
		peers = append(peers, Peer{name, kubeapi.Node{Metadata: node.Metadata}.IsControlPlane() || slices.Contains(controlPlanes, name), node.Metadata.Annotations})
	}
	for _, name := range controlPlanes {
		if !slices.ContainsFunc(peers, func(p Peer) bool { return p.Name == name }) {
			peers = append(peers, Peer{Name: name, IsControlPlane: true})
		}
	}
	return fact.Known(slices.DeleteFunc(peers, func(p Peer) bool { return p.Name == own.OrZero() }))
}

// The keys of the history's ConfigMap in which goals leave something for every node.
const (
	EndpointNames = "endpoint-names" // Those that `ensure endpoint` has put in the certificates.
	ExtendedCAs   = "extended-cas"   // In PEM.
)

// A SharedText is the value of such a key.
type SharedText string

// Fields returns its words.
func (t SharedText) Fields() []string { return strings.Fields(string(t)) }

// Shared returns the value of such a key, which is empty if it cannot be read.
func (f *Facts) Shared(key string) SharedText {
	return SharedText(f.ConfigMap(HistoryName).OrZero()[key])
}
