package node

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// A verdict is a state with the evidence for it. The last piece of evidence is the one that decided.
type verdict struct {
	state    State
	evidence []string
}

func (v *verdict) saw(evidence string) { v.evidence = append(v.evidence, evidence) }

func (v *verdict) is(state State, evidence string) verdict {
	v.saw(evidence)
	return verdict{state, v.evidence}
}

func (v verdict) why() string { return v.evidence[len(v.evidence)-1] }

const socketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"

// judge says how far init or join has come. Neither the node's files nor a healthy API server show
// that one finished, so without a journal that says so, it asks the cluster for the last things
// that kubeadm does. The caller may know of phases that were skipped.
func (m *machine) judge(ctx context.Context, skipped []string) verdict {
	var v verdict
	role, j := m.role(), m.journal
	if j.Role != "" {
		skipped = j.Skipped
	}
	if j.building() {
		v.saw("the journal has an unfinished " + j.Pending.Goal + " from " + j.Pending.Started.Format(time.RFC3339))
	}
	switch {
	case role == RoleNone:
		return v.is(StateAbsent, "kubeadm has written no kubeconfig, manifest or server certificate in "+kubernetesDir)
	case m.denied != nil:
		return v.is(StateUnknown, "only root can tell: "+m.denied.Error())
	case !m.started():
		return v.is(StatePartial, "kubeadm has written certificates or kubeconfigs, and has started nothing")
	case j.Role == role && !j.building() && m.kubelet != nil:
		return v.is(StateComplete, "the journal records that kubeadm finished")
	case m.name() == "":
		return v.is(StatePartial, "the kubelet has no certificate of its own")
	case role == RoleWorker && !exists(bootstrapConf) && !j.building():
		return v.is(StateComplete, "the kubelet has a certificate for "+m.name()+", and kubeadm has removed its bootstrap file")
	}
	v.saw("the kubelet has a certificate for " + m.name())

	c, err := m.connect(ctx)
	switch code := kubeapi.Status(err); {
	case code == http.StatusNotFound, code == http.StatusForbidden && (j.building() || m.lacksClusterInfo(ctx)):
		return v.is(StatePartial, "the cluster has no kubeadm-config ConfigMap that this node may read")
	case err != nil && j.building():
		return v.is(StatePartial, "the cluster cannot be read: "+err.Error())
	case err != nil:
		return v.is(StateUnknown, "the files are there, and the cluster cannot be read: "+err.Error())
	}
	defer c.Close()
	return m.judgeInCluster(ctx, c, v, skipped)
}

// lacksClusterInfo tells an init that never granted any rights from rights that were taken away.
func (m *machine) lacksClusterInfo(ctx context.Context) bool {
	client, err := m.credentials().Client("")
	if err != nil {
		return false
	}
	defer client.Close()
	_, err = client.ConfigMap(ctx, "kube-public", "cluster-info")
	return kubeapi.Status(err) == http.StatusNotFound || kubeapi.Status(err) == http.StatusForbidden
}

// addonObjects are what each addon consists of, as far as any release makes it last.
var addonObjects = []struct {
	phase string
	paths []string
}{
	{"addon/coredns", []string{"/api/v1/namespaces/kube-system/services/kube-dns", "/apis/apps/v1/namespaces/kube-system/deployments/coredns"}},
	{"addon/kube-proxy", []string{
		"/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy", "/api/v1/namespaces/kube-system/serviceaccounts/kube-proxy",
		"/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/rolebindings/kube-proxy",
	}},
}

func (m *machine) judgeInCluster(ctx context.Context, c *cluster, v verdict, skipped []string) verdict {
	// A node that the shim did not build may have lost things since, on purpose.
	doubt := StateUnknown
	if m.journal.building() {
		doubt = StatePartial
	}
	missing := func(err error, state State, what string) verdict {
		if kubeapi.Status(err) == http.StatusNotFound {
			return v.is(state, "the cluster has no "+what)
		}
		return v.is(doubt, "the cluster cannot be read: "+err.Error())
	}

	node, err := c.Node(ctx, m.name())
	switch {
	case err != nil:
		return missing(err, doubt, "Node "+m.name())
	case node.Metadata.Annotations[socketAnnotation] == "" && !exists(kubeletInstance) && exists(bootstrapConf):
		return v.is(StatePartial, "kubeadm has not annotated the Node")
	case m.role() == RoleWorker && m.journal.building() && exists(bootstrapConf):
		return v.is(StatePartial, "kubeadm has not removed "+bootstrapConf)
	case m.role() == RoleWorker:
		return v.is(StateComplete, "the Node is registered")
	case m.manifests[etcd] == nil && c.config.Etcd.External == nil && !node.IsControlPlane() && !skips(skipped, phaseOf(etcd)):
		return v.is(StatePartial, "the node has no etcd member")
	case !node.IsControlPlane() && !skips(skipped, "mark-control-plane") && !skips(skipped, "control-plane-join/mark-control-plane"):
		return v.is(StatePartial, "kubeadm has not marked the Node as a control plane")
	}
	v.saw("the Node is registered as a control plane")
	if m.journal.pendingGoal() == "join" {
		return v.is(StateComplete, "that is the last step of a join")
	}
	if _, err := c.ConfigMap(ctx, "kube-public", "cluster-info"); err != nil && !skips(skipped, "bootstrap-token") {
		return missing(err, StatePartial, "cluster-info ConfigMap")
	}

	var absent []string
	for _, addon := range addonObjects {
		for _, path := range addon.paths {
			if err := c.Get(ctx, path, nil); err != nil && !skips(skipped, addon.phase) {
				if kubeapi.Status(err) != http.StatusNotFound {
					return missing(err, doubt, "")
				}
				absent = append(absent, addon.phase)
				break
			}
		}
	}
	switch {
	case absent != nil && m.journal.building():
		return v.is(StatePartial, "the cluster lacks "+strings.Join(absent, " and "))
	case len(absent) == len(addonObjects) && m.manifests[etcd].flag("initial-cluster-state") != "existing":
		return v.is(StateUnknown, "the cluster has neither CoreDNS nor kube-proxy, so init stopped early or skipped the phase addon")
	}
	return v.is(StateComplete, "the cluster has its configuration, cluster-info and addons")
}
