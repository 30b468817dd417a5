// Package component checks the settings that kubeadm hands on to a Kubernetes component or to etcd.
// kubeadm does not read them, and a component exits on one that it does not know.
//
// Start at [Setup.Check]. It rests on two kinds of table. The facts, in facts_gen.go, say which
// releases accept a name, and are generated from recordings. The rules, in rules_*.go, say what to
// do on the other releases, and are written by hand.
package component

import (
	"strconv"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A Set is one or more of the programs that kubeadm configures.
type Set uint8

// The components.
const (
	APIServer Set = 1 << iota
	ControllerManager
	Scheduler
	Kubelet
	Proxy
	Etcd

	ControlPlane = APIServer | ControllerManager | Scheduler
	Kubernetes   = ControlPlane | Kubelet | Proxy
	All          = Kubernetes | Etcd
)

// Each lists the components one by one.
var Each = []Set{APIServer, ControllerManager, Scheduler, Kubelet, Proxy, Etcd}

var names = [...]string{
	APIServer: "kube-apiserver", ControllerManager: "kube-controller-manager", Scheduler: "kube-scheduler",
	Kubelet: "kubelet", Proxy: "kube-proxy", Etcd: "etcd",
}

// String returns the name of a single component's program.
func (s Set) String() string { return names[s] }

// A Setting is a flag, or a field of the component's own configuration. Check edits it in place.
type Setting struct {
	Name    string // A flag without its dashes, or a field's path, such as "featureGates.NodeSwap".
	Value   string
	IsField bool

	File string // Where it is written, for messages.
	Line int

	ReadOnly bool // It cannot be rewritten, so a change to it is refused.
	Context  bool // It bears on other settings, and is not checked itself.

	Dropped bool      // Check took it out.
	Split   []Setting // The flags that Check made from parts of its value.
}

// A Setup is all that one component is given.
type Setup struct {
	Component Set
	Kubeadm   flagmap.Version
	Release   flagmap.Version // The Kubernetes release that is set up.
	Settings  []*Setting      // Of a flag that is repeated, the last counts.

	ImageTag *Setting // etcd's, if the configuration names one.

	RemoteRuntime bool // The node's socket is not dockershim's.
	ExternalCA    bool // The node lacks the CA's key.

	// Incomplete says that more may reach the component, or less, than Settings show. A conflict
	// between two settings is then only a warning.
	Incomplete bool
}

// A Report is what Check found.
type Report struct {
	Changes  []flagmap.Change
	Problems []flagmap.Problem // The component would exit, or would lack a protection.
	Warnings []flagmap.Problem
}

// Check translates the settings for the component's release, and reports what it cannot translate.
func (s Setup) Check() Report {
	c := &checker{Setup: s, oldest: s.Release, newest: s.Release}
	if s.Component == Etcd && !c.findEtcdRelease() {
		return c.Report
	}
	c.index()
	if s.Component == Etcd {
		c.matchEtcdSpellings()
	}
	for _, setting := range s.Settings {
		switch {
		case setting.Context || setting.Dropped:
		case setting.IsField:
			c.checkField(setting)
		default:
			c.checkFlag(setting)
		}
	}
	c.index() // Flags may have been renamed or dropped.
	c.checkNeededGates()
	c.checkClashes()
	c.warnOfUnknownNames()
	return c.Report
}

// SameValue compares two values of a setting, as durations if both are.
func SameValue(a, b string) bool {
	x, errA := time.ParseDuration(a)
	y, errB := time.ParseDuration(b)
	return a == b || (errA == nil && errB == nil && x == y)
}

// isOff reports whether a value is one of the spellings of false. "0" is left out: it is a number too.
func isOff(value string) bool {
	on, err := strconv.ParseBool(value)
	return err == nil && !on && value != "0"
}
