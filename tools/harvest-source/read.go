package main

import (
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// names holds what the source says of the names of one kind. The source lacks any other name.
// The name "" stands for one that could not be worked out.
type names map[string]accepted.Answer

var (
	present = accepted.Answer{Verdict: accepted.Accepted}
	unsure  = accepted.Answer{Verdict: accepted.NotProbed}
)

// A reader finds the names of one kind.
type reader struct {
	kind       accepted.Kind
	components []string
	read       func(*program) names
}

var readers = []reader{
	{accepted.Gate, accepted.Components, readGates},
	{accepted.Flag, accepted.Components, readFlags},
	{accepted.AdmissionPlugin, []string{accepted.APIServer}, readPlugins},
	{accepted.API, []string{accepted.APIServer}, readAPIs},
	{accepted.Controller, []string{accepted.ControllerManager}, readControllers},
	{accepted.Field, []string{accepted.Kubelet}, fieldsOfType("k8s.io/kubelet/config/v1beta1", "KubeletConfiguration")},
	{accepted.Field, []string{accepted.Proxy}, fieldsOfType("k8s.io/kube-proxy/config/v1alpha1", "KubeProxyConfiguration")},
}

// readProgram returns all that the source of a component has. It fails if a name cannot be worked
// out, because that name would pass for absent.
func readProgram(p *program, component string) (accepted.Recording, error) {
	reading := accepted.Recording{}
	for _, r := range readers {
		if !slices.Contains(r.components, component) {
			continue
		}
		found := r.read(p)
		if _, isUnresolved := found[""]; isUnresolved {
			return nil, fmt.Errorf("the name of one %s is not a constant that was read", r.kind)
		}
		mayHaveNone := component == accepted.Etcd && r.kind == accepted.Gate
		if len(found) == 0 && !mayHaveNone {
			return nil, fmt.Errorf("found no %s", r.kind)
		}
		for name, answer := range found {
			reading[accepted.Key{Kind: r.kind, Name: name}] = answer
		}
	}
	return reading, nil
}
