package facts

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// Kubelet is the one component that is no static pod.
const Kubelet = "kubelet"

// Health is the condition of a component.
type Health string

// The conditions.
const (
	Healthy       Health = "healthy"
	Unhealthy     Health = "unhealthy"
	Skipped       Health = "skipped"
	HealthUnknown Health = "unknown"
)

// A Component is one of the programs on this node, with its condition.
type Component struct {
	Name   string
	Health Health
	Detail string
}

// Fault returns what is wrong with an unhealthy component, and otherwise nil.
func (c Component) Fault() error {
	if c.Health != Unhealthy {
		return nil
	}
	return errors.New(c.Name + ": " + c.Detail)
}

func probed(name string, err error) Component {
	if err != nil {
		return Component{name, Unhealthy, err.Error()}
	}
	return Component{Name: name, Health: Healthy}
}

// ComponentNames returns the components that a node of this role has.
func (f *Facts) ComponentNames() []string {
	if f.Role() == ControlPlane {
		return append([]string{Kubelet}, StaticPods...)
	}
	return []string{Kubelet}
}

// Components returns the condition of each component of this node.
func (f *Facts) Components() (all []Component) {
	for _, name := range f.ComponentNames() {
		all = append(all, f.Component(name))
	}
	return all
}

// ComponentFaults returns what is wrong with the unhealthy components, or nil.
func (f *Facts) ComponentFaults() error {
	var faults []string
	for _, c := range f.Components() {
		if fault := c.Fault(); fault != nil {
			faults = append(faults, fault.Error())
		}
	}
	if faults == nil {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// Component returns the condition of the kubelet or of a static pod.
func (f *Facts) Component(name string) Component {
	return once(f, "component "+name, func() Component {
		if name == Kubelet {
			return f.probeKubelet()
		}
		return f.probeStaticPod(name)
	})
}

func (f *Facts) probeKubelet() Component {
	address := f.kubeletHealthAddress()
	if address.Port() == 0 {
		return Component{Kubelet, Skipped, "its health port is switched off"}
	}
	_, err := f.host.Fetch(f.ctx, "http://"+address.String()+"/healthz")
	return probed(Kubelet, err)
}

func (f *Facts) probeStaticPod(name string) Component {
	pod := f.Manifest(name)
	switch {
	case pod.Unreadable():
		return probed(name, pod.Err())
	case pod.Absent() && Skips(f.Journal.Skipped, PhaseOf(name)):
		return Component{name, Skipped, "the phase " + PhaseOf(name) + " was skipped"}
	case name == APIServer:
		return probed(name, f.probeAPIServer())
	case pod.Absent() && name == Etcd && f.UsesExternalEtcd():
		return Component{name, Skipped, "etcd is external"}
	case pod.Absent() && name != Etcd && f.Journal.Built == "":
		return Component{name, HealthUnknown, ManifestPath(name) + " is missing, perhaps on purpose"}
	case pod.Absent():
		return Component{name, Unhealthy, ManifestPath(name) + " is missing"}
	}

	address := pod.OrZero().healthAddress(name)
	if !address.IsValid() {
		return Component{name, HealthUnknown, "its manifest has no HTTP probe"}
	}
	if process := f.listener(name, address); process.Absent() {
		return probed(name, process.Err())
	}
	page := pod.OrZero().probe.Path
	if name == Etcd {
		page = "/health" // Unlike the pod's own probe, this needs a quorum.
	}
	scheme := strings.ToLower(cmp.Or(pod.OrZero().probe.Scheme, "http"))
	_, err := f.host.Fetch(f.ctx, scheme+"://"+address.String()+page)
	if name == Etcd && kubeapi.Status(err) != 0 && f.isOnlyFull() { // That is the fault of no process.
		return probed(name, nil)
	}
	return probed(name, err)
}

// probeAPIServer asks this node's own API server, never the shared endpoint.
func (f *Facts) probeAPIServer() error {
	pod := f.Manifest(APIServer)
	process := f.Process(APIServer)
	credentials := f.Credentials()
	address := pod.OrZero().healthAddress(APIServer).String()
	switch {
	case pod.Absent():
		return fmt.Errorf("%s is missing, and %w", ManifestPath(APIServer), cmp.Or(process.Err(), errors.New("the process is about to end")))
	case process.Absent():
		return process.Err()
	case !credentials.Known():
		return errors.New("no kubeconfig has the cluster's CA")
	case process.Unreadable(): // The certificate has to show whose answer it is.
		served := f.ServedCertificate(address)
		own := f.Certificate(f.CertDir() + "/apiserver.crt")
		if !served.Known() || !own.Known() || !slices.Equal(served.OrZero().DNSNames, own.OrZero().DNSNames) {
			return fmt.Errorf("what answers on %v does not have this node's certificate", address)
		}
	}
	return f.APIServerFault(address)
}

// APIServerFault returns nil if an API server of this node's cluster is ready at the address.
func (f *Facts) APIServerFault(address string) error {
	k, err := f.Credentials().Get()
	if err != nil {
		return err
	}
	// Most servers tell anybody, which also serves a node whose certificates have expired.
	anonymousErr := f.askIfReady(k.Anonymous(), address)
	if kubeapi.Status(anonymousErr) == 0 { // It is ready, or it does not answer.
		return anonymousErr
	}
	err = f.askIfReady(k, address)
	if kubeapi.IsUnauthorized(err) || errors.Is(err, errNoLogin) {
		return anonymousErr
	}
	return err
}

var errNoLogin = errors.New("the kubeconfig cannot log in")

// An UnreadyError names the first of an API server's own checks that fails.
type UnreadyError struct {
	Check string
	err   error
}

func (e *UnreadyError) Error() string { return fmt.Sprintf("%v (%s failed)", e.err, e.Check) }
func (e *UnreadyError) Unwrap() error { return e.err }

func (f *Facts) askIfReady(k *kubeapi.Kubeconfig, address string) error {
	api, err := f.host.API(k, address)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoLogin, err)
	}
	defer api.Close()
	err = api.Get(f.ctx, "/readyz", nil)
	if kubeapi.IsNotFound(err) { // Before 1.16.
		err = api.Get(f.ctx, "/healthz", nil)
	}
	var status *kubeapi.StatusError
	if errors.As(err, &status) {
		if _, failed, ok := strings.Cut(status.Body, "[-]"); ok {
			check, _, _ := strings.Cut(failed, " failed")
			return &UnreadyError{Check: check, err: err}
		}
	}
	return err
}

// Process returns the process of a static pod or of the kubelet, by the port that it serves.
func (f *Facts) Process(component string) Fact[host.Process] {
	if component == Kubelet {
		return f.kubeletProcess()
	}
	address := f.Manifest(component).OrZero().servingAddress(component)
	if address.IsValid() {
		return f.listener(component, address)
	}
	if running := f.Running(component); len(running) > 0 {
		return fact.Unreadable[host.Process](fmt.Errorf("no manifest says which port %v serves", running[0]))
	}
	return fact.Absent[host.Process](errors.New(component + " is not running"))
}

// Running returns the processes of a program.
func (f *Facts) Running(program string) []host.Process {
	return once(f, "running "+program, func() []host.Process { return f.host.Processes(program) })
}

// listener is absent if nothing holds the port, or another program does.
func (f *Facts) listener(component string, address netip.AddrPort) Fact[host.Process] {
	return once(f, "listener "+address.String(), func() Fact[host.Process] {
		switch p := f.host.Listener(address, component); {
		case p == nil:
			return fact.Absent[host.Process](fmt.Errorf("nothing listens on %v", address))
		case p.PID == 0:
			return fact.Unreadable[host.Process](fmt.Errorf("the process of %s cannot be seen from here", component))
		case !p.Is(component):
			return fact.Absent[host.Process](fmt.Errorf("port %d is held by %v", address.Port(), p))
		default:
			return fact.Known(*p)
		}
	})
}

// StartFault returns why a static pod would not be started again if its process ended now, or nil.
func (f *Facts) StartFault(component string) error {
	kubelet := f.Component(Kubelet)
	if kubelet.Health == Skipped && len(f.Running(Kubelet)) == 0 {
		return errors.New("the kubelet is not running")
	}
	if err := cmp.Or(kubelet.Fault(), f.Manifest(component).Err(), f.MissingInput(component), f.brokenCertificate(component)); err != nil {
		return err
	}
	return f.RuntimeFault()
}

// RuntimeFault returns nil if the kubelet's container runtime answers.
func (f *Facts) RuntimeFault() error {
	if err := f.host.DialSocket(f.ctx, strings.TrimPrefix(f.RuntimeSocket(), "unix://")); err != nil {
		return fmt.Errorf("the container runtime does not answer: %w", err)
	}
	return nil
}

// StartedAfter reports whether a component is known to run in a process that began after that time.
func (f *Facts) StartedAfter(component string, t time.Time) bool {
	process := f.Process(component)
	return process.Known() && process.OrZero().Started.Add(startSlack).After(t)
}

// ProbeFault returns why the kubelet would find a static pod dead, and so end it, or nil.
func (f *Facts) ProbeFault(component string) error {
	probe := f.Manifest(component).OrZero().probe
	return f.ProbeFaultAt(component, localAddress(probe.Host, probe.Port).String())
}

// ProbeFaultAt is ProbeFault for a process that listens at another address.
func (f *Facts) ProbeFaultAt(component, address string) error {
	probe := f.Manifest(component).OrZero().probe
	if !localAddress(probe.Host, probe.Port).IsValid() || (component == Etcd && f.isOnlyFull()) { // Up to 1.24, the alarm fails its probe.
		return nil
	}
	if _, err := f.host.Fetch(f.ctx, strings.ToLower(cmp.Or(probe.Scheme, "http"))+"://"+address+probe.Path); err != nil {
		return fmt.Errorf("the kubelet's probe of %s fails: %w", component, err)
	}
	return nil
}

// Unsettled returns nil once every static pod runs as its manifest says, and is healthy.
func (f *Facts) Unsettled() error {
	if err := f.ComponentFaults(); err != nil {
		return err
	}
	for _, name := range StaticPods {
		manifest := f.Manifest(name)
		if manifest.Absent() {
			continue
		}
		pod := f.MirrorPod(name)
		if !pod.Known() {
			return pod.Err()
		}
		// A webhook may rewrite the image of the mirror pod, so a process that is newer than its manifest will do.
		isNew := pod.OrZero().Image() == manifest.OrZero().Image || f.StartedAfter(name, f.Written(ManifestPath(name)))
		if !isNew || !pod.OrZero().Ready() {
			return errors.New(name + " is not yet ready with " + manifest.OrZero().Image)
		}
	}
	return nil
}
