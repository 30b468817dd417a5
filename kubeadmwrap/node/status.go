package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// Unknown stands for a version that could not be found out.
const Unknown = "unknown"

// Status is what this machine is to its cluster.
type Status struct {
	Kubeadm  kubeadmwrap.Kubeadm `json:"-"`
	Warnings []string            `json:"-"` // What is wrong and leaves this node healthy, such as a dead etcd peer.

	Role     Role     `json:"role"`
	State    State    `json:"state"`
	Evidence []string `json:"evidence"`
	Healthy  bool     `json:"healthy"`
	Fault    string   `json:"fault"` // Why a node that is not absent is not healthy.

	// Operation is the work of a goal that has begun on this node and has not finished, or nil.
	Operation *Operation `json:"operation"`
	Upgrading bool       `json:"upgrading"` // An upgrade has not finished.

	Name       string `json:"name"`
	Ready      *bool  `json:"ready"` // The Node's condition, which also needs a pod network; nil if unknown.
	Endpoint   string `json:"endpoint"`
	CACertHash string `json:"ca_cert_hash"`

	// ControlPlaneEndpoint is the one that the cluster stores. It is empty if that has none, or cannot be asked.
	ControlPlaneEndpoint string `json:"control_plane_endpoint"`

	Versions     Versions      `json:"versions"`
	Components   []Component   `json:"components"`
	Certificates []Certificate `json:"certificates"`
	Files        []File        `json:"files"`

	// Drift is what was edited on this node, and Behind what EnsureConfig would bring forward.
	// Both are nil if kubeadm, the cluster or the node's files cannot be asked.
	Drift  []Drift `json:"drift"`
	Behind []Drift `json:"behind"`

	Etcd *Etcd `json:"etcd,omitempty"` // On a control plane with a stacked etcd that can be read.

	Snapshot *NewestSnapshot `json:"snapshot,omitempty"` // If this node has a good one of its cluster.

	isOfEarlierKubelet bool // Ready and the kubelet's version are.
}

// An Operation keeps other goals away from the node, until its own goal is run again.
type Operation struct {
	Goal  string `json:"goal"`  // As `ensure` takes it.
	Stage string `json:"stage"` // The last one that has begun. A later release may name the stages otherwise.
}

// NewestSnapshot is the newest good one in the default directory, or in the one that EnsureSnapshot was last given.
// Status does not verify it.
type NewestSnapshot struct {
	Snapshot
	AgeSeconds int64 `json:"age_seconds"`
}

// Versions are empty where the node has no such thing, and otherwise may be Unknown.
type Versions struct {
	Kubeadm      string `json:"kubeadm"`
	Kubelet      string `json:"kubelet"`       // The running one; if the cluster cannot say, the installed one.
	ControlPlane string `json:"control_plane"` // This node's; on a worker, the cluster's.
	Cluster      string `json:"cluster"`
}

// Health is the condition of a component.
type Health string

// The conditions.
const (
	Healthy       Health = "healthy"
	Unhealthy     Health = "unhealthy"
	Skipped       Health = "skipped" // It is off on purpose, and was not polled.
	HealthUnknown Health = "unknown"
)

// A Component is one of the programs on this node.
type Component struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
}

// A Certificate is one of this node's, read from its file.
type Certificate struct {
	Name     string    `json:"name"` // As `certs renew` takes it.
	Expires  time.Time `json:"expires"`
	Serial   string    `json:"serial"`
	IsCA     bool      `json:"is_ca"`
	External bool      `json:"external"` // Its CA's key is not on this node.
}

// A File is one that a component's settings name, other than the certificates and kubeconfigs that kubeadm makes.
type File struct {
	Path      string `json:"path"`
	Component string `json:"component"`
	Flag      string `json:"flag"`   // The static pod's that names it, without dashes; empty for any other file.
	Loaded    *bool  `json:"loaded"` // Whether the running process has its present content; nil if nothing shows.
}

// Etcd is the stacked etcd as this node sees it.
type Etcd struct {
	Members []EtcdMember `json:"members"`
	CanLose int          `json:"can_lose"` // How many more voters may fail before the quorum does.
	Alarms  []string     `json:"alarms"`   // Such as NOSPACE.
}

// An EtcdMember is an entry of etcd's member list.
type EtcdMember struct {
	Name     string   `json:"name"` // Empty until it has started once.
	ID       string   `json:"id"`   // In hexadecimal, as etcdctl shows it.
	PeerURLs []string `json:"peer_urls"`
	Healthy  bool     `json:"healthy"`
	Leader   bool     `json:"leader"`
	Learner  bool     `json:"learner"`
	Version  string   `json:"version"` // Empty if it does not answer.

	// In bytes, and 0 if it does not say. A negative quota is none.
	DBSize      int64 `json:"db_size"`
	DBSizeInUse int64 `json:"db_size_in_use"`
	Quota       int64 `json:"quota"`
}

// Status looks at the node once. It works on nodes that the shim did not make, and without kubeadm.
// A node that is broken is no error.
func (n *Node) Status(ctx context.Context) (*Status, error) {
	f, machine, err := n.observe(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	a := goal.Assess(f, nil)
	s := &Status{
		Role: Role(f.Role()), State: State(a.State), Evidence: a.Evidence, Name: f.Name().OrZero(), Endpoint: f.Endpoint(),
		Components: []Component{}, Certificates: []Certificate{}, Files: []File{},
	}
	goal.CloseFinished(f)
	if op := f.Journal.Operation; op != nil {
		s.Operation = &Operation{op.Goal, op.Stage}
	}
	s.Kubeadm, _ = n.Client.Detect(ctx)
	s.Versions.Kubeadm = cmp.Or(s.Kubeadm.Version.String(), Unknown)
	if a.State != goal.Absent {
		s.addHealth(f, a)
		s.addCluster(f)
		s.addCertificates(f)
		s.addEtcd(f)
	}
	for _, e := range f.KnownSnapshots() {
		if e.IsGood() {
			s.Snapshot = &NewestSnapshot{*snapshotOf(e), int64(f.Now.Sub(e.Taken).Seconds())}
		}
	}
	if a.State == goal.Complete && s.Kubeadm.Version.String() != "" && machine.IsRoot() {
		s.addDrift(f)
	}
	if s.Versions.Kubelet == "" {
		s.Versions.Kubelet = cmp.Or(f.InstalledKubelet().OrZero(), Unknown)
	}
	if ctx.Err() != nil {
		return nil, kubeadmwrap.Stopped(ctx, "looking at the node")
	}
	return s, nil
}

func (s *Status) addHealth(f *facts.Facts, a goal.Assessment) {
	if fault := goal.Fault(f, a); fault != nil {
		s.Fault = fault.Error()
	}
	s.Healthy = s.Fault == ""
	s.Upgrading = f.Journal.Upgrading()
	s.Warnings = goal.Warnings(f, a)
	if f.Hidden() != nil {
		return
	}
	for _, c := range f.Components() {
		s.Components = append(s.Components, Component{c.Name, Health(c.Health), c.Detail})
	}
	for _, named := range f.AllOperatorFiles() {
		file := File{Path: named.Path, Component: named.Component, Flag: named.Flag()}
		if isLoaded, err := f.Loaded(named).Get(); err == nil {
			file.Loaded = &isLoaded
		}
		s.Files = append(s.Files, file)
	}
}

func (s *Status) addCluster(f *facts.Facts) {
	if node := f.Node(); node.Known() {
		ready := node.OrZero().Ready()
		s.Ready = &ready
		s.isOfEarlierKubelet = f.KubeletHasYetToReport()
		s.Versions.Kubelet = node.OrZero().Status.NodeInfo.KubeletVersion
	}
	s.ControlPlaneEndpoint = f.StoredConfig().OrZero().Endpoint
	s.Versions.Cluster = cmp.Or(f.StoredConfig().OrZero().Version, Unknown)
	s.Versions.ControlPlane = s.Versions.Cluster
	if s.Role == RoleControlPlane {
		s.Versions.ControlPlane = cmp.Or(facts.ImageVersion(f.Manifest(facts.APIServer).OrZero().Image).String(), Unknown)
	}
}

func (s *Status) addCertificates(f *facts.Facts) {
	s.CACertHash = strings.Join(f.CAHashes(), ",")
	all, _ := f.Certificates() // One that is broken is the node's Fault.
	for _, c := range all {
		s.Certificates = append(s.Certificates, Certificate{Name: c.Name, Expires: c.Expires, Serial: c.Serial, IsCA: c.IsCA(), External: c.External})
	}
}

func (s *Status) addDrift(f *facts.Facts) {
	edits, behind, err := goal.DriftOf(f, s.Kubeadm.Version)
	if err != nil {
		return
	}
	s.Drift = orEmpty(driftOf(edits))
	s.Behind = orEmpty(driftOf(behind))
	for _, edit := range edits {
		s.Warnings = append(s.Warnings, "drift: "+edit.String())
	}
}

func (s *Status) addEtcd(f *facts.Facts) {
	cluster, err := f.Etcd().Get()
	if err != nil {
		return
	}
	s.Etcd = &Etcd{CanLose: cluster.CanLose(), Alarms: []string{}}
	for _, alarm := range cluster.Alarms() {
		if !slices.Contains(s.Etcd.Alarms, alarm.Kind) {
			s.Etcd.Alarms = append(s.Etcd.Alarms, alarm.Kind)
		}
	}
	for _, m := range cluster {
		s.Etcd.Members = append(s.Etcd.Members, EtcdMember{
			Name: m.Name, ID: m.ID.String(), PeerURLs: orEmpty(m.PeerURLs),
			Healthy: m.Fault == nil, Leader: m.Leader, Learner: m.IsLearner, Version: m.Version,
			DBSize: m.Size, DBSizeInUse: m.InUse, Quota: f.Quota(m).OrZero(),
		})
	}
}

// WaitReady polls Status until the node is healthy, which for a control plane includes etcd's
// quorum, and the kubelet that now runs has said that the Node is Ready. It returns the last status, and after the limit ErrUnhealthy.
func (n *Node) WaitReady(ctx context.Context, limit time.Duration) (*Status, error) {
	e, err := n.engine()
	if err != nil {
		return nil, err
	}
	var last *Status
	var hopeless error
	waited := e.Wait(ctx, "the node to be ready", limit, func() error {
		s, err := n.Status(ctx)
		if err != nil {
			hopeless = err
			return nil
		}
		last = s
		switch {
		case s.State == StateAbsent:
			hopeless = goal.NotInCluster()
		case !s.Healthy:
			return errors.New(s.Fault)
		case s.isOfEarlierKubelet:
			return errors.New("the kubelet has just started, and has yet to report to the cluster")
		case !*s.Ready:
			return errors.New("the Node is not Ready, as when the cluster has no pod network")
		}
		return nil
	})
	return last, cmp.Or(hopeless, waited)
}
