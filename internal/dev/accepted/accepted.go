// Package accepted reads and writes what real Kubernetes components and etcd were seen to accept.
//
// There is one [Recording] for each version of a component, under fixtures/components. [Load] reads
// one, and [History] follows one name through all versions, which is what a release range is made from.
package accepted

import (
	"cmp"
	"maps"
	"slices"
)

// The components, named as their programs are.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubelet           = "kubelet"
	Proxy             = "kube-proxy"
	Etcd              = "etcd"
)

// Kubernetes lists the components that come with a Kubernetes release.
var Kubernetes = []string{APIServer, ControllerManager, Scheduler, Kubelet, Proxy}

// Components lists every component that has recordings.
var Components = append(slices.Clone(Kubernetes), Etcd)

// A Kind is a kind of name that a component is given.
type Kind string

// The kinds, each with an example of a name.
const (
	Flag            Kind = "flag"             // audit-log-path
	Gate            Kind = "gate"             // CSIMigration
	AdmissionPlugin Kind = "admission-plugin" // PodSecurity
	Controller      Kind = "controller"       // bootstrapsigner
	API             Kind = "api"              // batch/v2alpha1, a key of --runtime-config
	FlagValue       Kind = "flag-value"       // audit-log-format=json
	Field           Kind = "field"            // memorySwap.swapBehavior
	FieldValue      Kind = "field-value"      // memorySwap.swapBehavior=NoSwap
)

// Kinds lists every kind.
var Kinds = []Kind{Flag, Gate, AdmissionPlugin, Controller, API, FlagValue, Field, FieldValue}

// A Verdict is what a component made of a name.
type Verdict string

// The verdicts.
const (
	// NotProbed is the verdict on a name that a recording does not hold.
	NotProbed Verdict = ""
	// Accepted means that the component got past its check of the name.
	Accepted Verdict = "accepted"
	// Rejected means that the component exited, and blamed the name.
	Rejected Verdict = "rejected"
	// Absent is for a gate whose name is nowhere in the program's bytes. The program cannot
	// know it and rejects any gate that it does not know, but it was not started with this one.
	Absent Verdict = "absent"
	// Ignored is for a field that the component called unknown before it went on without it.
	Ignored Verdict = "ignored"
	// Unchecked is for a value, or an API version, in whose place a made-up one got just as far.
	// The component checks it later than the probe reaches, or never.
	Unchecked Verdict = "unchecked"
)

var verdicts = []Verdict{Accepted, Rejected, Absent, Ignored, Unchecked}

// Fatal reports whether the component exits when it is given the name.
func (v Verdict) Fatal() bool { return v == Rejected || v == Absent }

// A Key says what a component was given.
type Key struct {
	Kind Kind
	Name string
}

// An Answer is all that is known of one name in one version of a component.
type Answer struct {
	Verdict Verdict
	Hidden  bool   // An accepted flag or gate that --help does not list.
	Stage   string // A gate's stage, such as "alpha", or "" if the component did not show it.
	Default string // A gate's default: "true", "false", or "" if the component did not show it.
	Locked  bool   // The gate may be set only to its default.
}

// A Recording holds the answers of one version of a component. A name that it lacks is [NotProbed].
type Recording map[Key]Answer

// Keys returns the keys in the order of the file: by kind, then by name.
func (r Recording) Keys() []Key {
	return slices.SortedFunc(maps.Keys(r), func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

// Names returns the probed names of one kind, sorted.
func (r Recording) Names(kind Kind) []string {
	var names []string
	for key := range r {
		if key.Kind == kind {
			names = append(names, key.Name)
		}
	}
	slices.Sort(names)
	return names
}
