// Package nodetest is a machine for tests that need no cluster. [Load] starts one from the recording
// of a real node; a test may then damage it, and run a goal on it.
//
// What the machine shows is recorded. What kubeadm does to it is played: see kubeadm.go.
package nodetest

import (
	"compress/gzip"
	"encoding/json"
	"maps"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// The recordings. All those of a release are of one cluster, in this order of time.
const (
	InitCerts     = "init-certs"     // cp1, with init killed as it writes the kubeconfigs.
	InitStarted   = "init-started"   // cp1, with init killed as it waits for the control plane, which then came up.
	Single        = "single"         // cp1, just finished.
	Fresh         = "fresh"          // cp2, before its join.
	WorkerStarted = "worker-started" // worker, with join killed as it starts the kubelet.
	Worker        = "worker"
	WithWorker    = "with-worker"  // cp1, with that worker and the ConfigMap default/precious.
	JoinStarted   = "join-started" // cp2, with join killed as it starts the kubelet.
	FirstOfThree  = "first-of-three"
	SecondOfThree = "second-of-three"
	OneDead       = "one-dead"       // cp2, after cp3 has lost its power.
	FreshOneDead  = "fresh-one-dead" // A new machine, at that time.
)

// The recordings of a cluster that plain kubeadm has built and that has been lived in: three control planes and
// a worker. Only the newest release has them.
const (
	Inherited       = "inherited" // Its first control plane.
	InheritedWorker = "inherited-worker"
)

// Newest is the last of Releases.
const Newest = "1.37.2"

// Releases are those that have recordings.
var Releases = []string{"1.23.5", "1.34.3", Newest}

// What the recorded cluster was built with.
const (
	Endpoint       = "cluster.lab:6443"
	Token          = "abcdef.s3cr3t0123456789"
	CertificateKey = "5ec2e700112233445566778899aabbccddeeff00112233445566778899aabbcc"
)

// leftOut stands for a private key, or for a file of etcd's.
const leftOut = "left out"

// A Recording is all that a node showed at one moment. Private keys and etcd's data are left out.
// What is not in it does not exist, or does not answer.
type Recording struct {
	Time      time.Time
	Files     map[string]File
	Running   []Process
	IPs       []netip.Addr
	Sockets   []string
	Unit      host.Unit                    `json:",omitzero"` // The kubelet's.
	Pages     map[string]Answer            // By URL.
	Served    map[string]string            // A certificate in PEM, by address. A name for SNI may follow that, after a space.
	Servers   map[string]Answer            // What each API server says of its readiness, by address.
	Objects   map[string]map[string]Answer // By user, then by path.
	EtcdCalls map[string]Answer            // By the URL and the request, with a space between.
}

// Clone returns a copy that can be changed by itself.
func (r Recording) Clone() Recording {
	r.Files = maps.Clone(r.Files)
	r.Running = slices.Clone(r.Running)
	r.Pages = maps.Clone(r.Pages)
	r.Served = maps.Clone(r.Served)
	r.Servers = maps.Clone(r.Servers)
	r.EtcdCalls = maps.Clone(r.EtcdCalls)
	r.Objects = maps.Clone(r.Objects)
	for user, answers := range r.Objects {
		r.Objects[user] = maps.Clone(answers)
	}
	return r
}

// A File is a file or a directory.
type File struct {
	Text    string `json:",omitempty"`
	Dir     bool   `json:",omitempty"`
	ModTime time.Time
	Changed time.Time `json:"-"` // If it is later than ModTime.
	Err     error     `json:"-"` // Makes it unreadable.
}

// A Process is a running process.
type Process struct {
	PID     int
	Name    string
	Started time.Time
	Ports   []uint16
	Hidden  bool `json:"-"` // Only its ports can be seen.
}

// An Answer is an HTTP response.
type Answer struct {
	Code int
	Body string `json:",omitempty"`
	Err  error  `json:"-"` // There is no response.
}

// Path returns the file of a recording.
func Path(release, name string) string {
	return repo.Path("fixtures", release, "nodes", name+".json.gz")
}

// unpacked has the recordings that have been read, by path.
var unpacked sync.Map

func read(t testing.TB, release, name string) Recording {
	t.Helper()
	if r, ok := unpacked.Load(Path(release, name)); ok {
		return r.(Recording).Clone()
	}
	file, err := os.Open(Path(release, name))
	require.NoError(t, err, "run `make record`")
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	var r Recording
	require.NoError(t, json.NewDecoder(text).Decode(&r))
	unpacked.Store(Path(release, name), r)
	return r.Clone()
}

// The users that have no certificate.
const (
	Anonymous = "anonymous"
	TokenUser = "token"
)

// UserOf returns the name under which a kubeconfig's answers are recorded.
func UserOf(k *kubeapi.Kubeconfig) string {
	if cert, err := k.ClientCertificate(); err == nil {
		return cert.Subject.CommonName
	}
	if reflect.ValueOf(k).Elem().FieldByName("user").IsZero() {
		return Anonymous
	}
	return TokenUser
}
