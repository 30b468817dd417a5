package kubeapi

import (
	"context"
	"net/url"
	"slices"
)

// Metadata is the part of an object's metadata that the shim reads.
type Metadata struct {
	Name                string
	Labels, Annotations map[string]string
	OwnerReferences     []struct{ Name string }
}

type conditions []struct{ Type, Status string }

func (c conditions) ready() bool {
	return slices.Contains(c, struct{ Type, Status string }{"Ready", "True"})
}

// A Node is a Node object.
type Node struct {
	Metadata Metadata
	Status   struct {
		Conditions conditions
		NodeInfo   struct{ KubeletVersion string }
	}
}

// Ready reports whether the node takes pods.
func (n *Node) Ready() bool { return n.Status.Conditions.ready() }

// IsControlPlane reports whether kubeadm has marked the node as a control plane.
func (n *Node) IsControlPlane() bool {
	_, now := n.Metadata.Labels["node-role.kubernetes.io/control-plane"]
	_, once := n.Metadata.Labels["node-role.kubernetes.io/master"]
	return now || once
}

// A Pod is a Pod object.
type Pod struct {
	Metadata Metadata
	Spec     struct {
		NodeName   string
		Containers []struct{ Image string }
	}
	Status struct {
		Conditions conditions
		PodIP      string
	}
}

// Ready reports whether the pod's containers are up.
func (p *Pod) Ready() bool { return p.Status.Conditions.ready() }

// Image returns the image of the pod's first container.
func (p *Pod) Image() string {
	if len(p.Spec.Containers) == 0 {
		return ""
	}
	return p.Spec.Containers[0].Image
}

// A Secret is a Secret object.
type Secret struct {
	Metadata Metadata
	Data     map[string][]byte
}

func get[T any](ctx context.Context, c *Client, path string) (*T, error) {
	object := new(T)
	if err := c.Get(ctx, path, object); err != nil {
		return nil, err
	}
	return object, nil
}

func list[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	var list struct{ Items []T }
	err := c.Get(ctx, path, &list)
	return list.Items, err
}

const system = "/api/v1/namespaces/kube-system/"

// Node returns one Node.
func (c *Client) Node(ctx context.Context, name string) (*Node, error) {
	return get[Node](ctx, c, "/api/v1/nodes/"+url.PathEscape(name))
}

// Nodes returns some of the Nodes: all, unless there are more than limit.
func (c *Client) Nodes(ctx context.Context, limit string) ([]Node, error) {
	return list[Node](ctx, c, "/api/v1/nodes?limit="+limit)
}

// Pod returns one Pod of kube-system.
func (c *Client) Pod(ctx context.Context, name string) (*Pod, error) {
	return get[Pod](ctx, c, system+"pods/"+url.PathEscape(name))
}

// APIServers returns the mirror pods of the cluster's API servers.
func (c *Client) APIServers(ctx context.Context) ([]Pod, error) {
	return list[Pod](ctx, c, system+"pods?labelSelector=component%3Dkube-apiserver")
}

// Secret returns one Secret of kube-system.
func (c *Client) Secret(ctx context.Context, name string) (*Secret, error) {
	return get[Secret](ctx, c, system+"secrets/"+url.PathEscape(name))
}
