package node

import (
	"context"
	"crypto/x509"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

const discovery = "JoinConfiguration.discovery."

// EnsureJoin joins this node to a cluster, unless it is in that cluster with that role already.
// A node that is needs no valid token.
func (n *Node) EnsureJoin(ctx context.Context, opts kubeadmwrap.JoinOptions) (*Outcome, error) {
	return n.attempt(ctx, "join", opts.Args(), func(a *attempt, r *request) error {
		b := &build{request: r, goal: "join", kind: "JoinConfiguration.", role: RoleWorker}
		if r.call.On("control-plane", "experimental-control-plane") || r.field(b.kind+"controlPlane") != nil {
			b.role = RoleControlPlane
		}
		b.done, b.would = "Joined as a "+string(b.role)+" node", "Would join as a "+string(b.role)+" node"
		return a.build(b)
	})
}

// checkCluster refuses a node whose CA is not that of the cluster which the call names.
func (a *attempt) checkCluster(b *build) error {
	hashes := b.list("discovery-token-ca-cert-hash", discovery+"bootstrapToken.caCertHashes")
	if path := b.get("discovery-file", discovery+"file.kubeConfigPath"); path != "" {
		if k, err := kubeapi.Load("", path); err == nil {
			hashes = kubeapi.Hashes(k.CAs)
		}
	}
	other := fail(ErrOtherCluster, "this node is in another cluster, at "+a.Endpoint+" with the CA "+a.CACertHash,
		"to move it, drain and delete it there, run `kubeadm-shim ensure reset --force`, then join again")
	if own := a.caHashes(); hashes != nil && own != nil {
		if slices.ContainsFunc(hashes, func(hash string) bool { return slices.Contains(own, strings.ToLower(hash)) }) {
			return nil
		}
		return other
	}

	address := b.get("", discovery+"bootstrapToken.apiServerEndpoint")
	if address == "" || a.credentials() == nil {
		return nil
	}
	err := isReady(a.ctx, a.credentials().Anonymous(), address)
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return other
	} else if err != nil && kubeapi.Status(err) == 0 && address != a.Endpoint {
		return fail(ErrUnknownState, "cannot tell whether "+address+" is this node's cluster, which is at "+a.Endpoint+": "+err.Error(), "give the cluster's CA hash")
	}
	return nil
}

// finishedJoinPhases returns the phases of an interrupted join that must not run again.
func (a *attempt) finishedJoinPhases() []string {
	phases := []string{"preflight"}
	if a.manifests[apiServer] != nil && a.manifests[controllerManager] != nil && a.manifests[scheduler].image() != "" {
		phases = append(phases, "control-plane-prepare")
	}
	if a.name() != "" {
		phases = append(phases, "kubelet-start", "kubelet-wait-bootstrap")
	}
	if member := a.manifests[etcd]; member != nil {
		phases = append(phases, "check-etcd")
		// A learner still has to be promoted, which that phase does.
		metrics, _ := fetch(a.ctx, "http://"+member.address(etcd).String()+"/metrics")
		if a.probe(a.ctx, etcd).Health == Healthy && !strings.Contains(metrics, "\netcd_server_is_learner 1") {
			phases = append(phases, "control-plane-join/etcd")
		}
	}
	return phases
}

func (a *attempt) resumeJoin(b *build, done []string) error {
	if slices.Contains(done, "kubelet-start") {
		if err := a.finishKubeletStart(); err != nil || b.role == RoleWorker {
			return err
		}
	}
	return a.runBuild(b.withSkipped(b.skipped, done...))
}

// finishKubeletStart does the end of that phase, which kubeadm will not run again once the Node is Ready.
func (a *attempt) finishKubeletStart() error {
	err := a.wait("the Node to be registered", 2*time.Minute, func() error {
		client, err := a.kubelet.Client("")
		if err != nil {
			return err
		}
		defer client.Close()
		node, err := client.Node(a.ctx, a.name())
		if err != nil || node.Metadata.Annotations[socketAnnotation] != "" || exists(kubeletInstance) {
			return err
		}
		return client.AnnotateNode(a.ctx, a.name(), socketAnnotation, runtimeSocket())
	})
	if err == nil && exists(bootstrapConf) {
		err = systemError(os.Remove(bootstrapConf))
	}
	return err
}
