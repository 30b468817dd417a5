package kubeapi

import (
	"slices"
	"time"
)

// Metadata is the part of an object's metadata that the shim reads.
type Metadata struct {
	Name, UID           string
	ResourceVersion     string
	DeletionTimestamp   string
	Labels, Annotations map[string]string
	OwnerReferences     []struct{ Name string }
}

type conditions []condition

type condition struct {
	Type, Status      string
	LastHeartbeatTime time.Time // Only of a Node's.
}

func (c conditions) readiness() condition {
	if i := slices.IndexFunc(c, func(c condition) bool { return c.Type == "Ready" }); i >= 0 {
		return c[i]
	}
	return condition{}
}

func (c conditions) ready() bool { return c.readiness().Status == "True" }

// A Node is a Node object.
type Node struct {
	Metadata Metadata
	Spec     struct {
		Taints []struct{ Key, Value, Effect string }
	}
	Status struct {
		Conditions conditions
		NodeInfo   struct{ KubeletVersion string }
		Addresses  []struct{ Address string }
	}
}

// Ready reports whether the node takes pods.
func (n Node) Ready() bool { return n.Status.Conditions.ready() }

// Reported returns when the kubelet last wrote the status, by its own clock, cut to the second.
func (n Node) Reported() time.Time { return n.Status.Conditions.readiness().LastHeartbeatTime }

// IsControlPlane reports whether kubeadm has marked the node as a control plane.
func (n Node) IsControlPlane() bool {
	_, now := n.Metadata.Labels["node-role.kubernetes.io/control-plane"]
	_, once := n.Metadata.Labels["node-role.kubernetes.io/master"]
	return now || once
}

// A Pod is a Pod object.
type Pod struct {
	Metadata Metadata
	Spec     struct {
		NodeName   string
		Containers []struct {
			Image   string
			Command []string
		}
	}
	Status struct {
		Conditions        conditions
		PodIP             string
		ContainerStatuses []struct{ RestartCount int }
	}
}

// Ready reports whether the pod's containers are up.
func (p Pod) Ready() bool { return p.Status.Conditions.ready() }

// HasRestarted reports whether one of the pod's containers has ended and been started again.
func (p Pod) HasRestarted() bool {
	return slices.ContainsFunc(p.Status.ContainerStatuses, func(c struct{ RestartCount int }) bool { return c.RestartCount > 0 })
}

// Image returns the image of the pod's first container.
func (p Pod) Image() string {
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
