package nodetest

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Snapshot begins each snapshot of the played etcd. What it says of itself follows as JSON, and then the hash.
const Snapshot = "a snapshot"

// Database returns what the machine's etcd would say of a snapshot of itself.
func (m *Machine) Database() etcddb.Summary {
	f := m.look()
	own, _ := f.Etcd().OrZero().Own()
	database := etcddb.Summary{Revision: own.Revision, Version: own.Version, Values: map[string][]byte{
		"/registry/configmaps/kube-public/cluster-info": []byte(m.Files[facts.KubeletConf].Text), // It has the same CA, in the same form.
		"/registry/minions/" + f.Name().OrZero():        []byte("a Node"),
	}}
	for key, value := range m.EtcdValues {
		database.Values[key] = []byte(value)
	}
	for _, member := range f.Etcd().OrZero() {
		database.PeerURLs = append(database.PeerURLs, member.PeerURLs...)
	}
	return database
}

// SnapshotText returns the file of a snapshot.
func SnapshotText(database etcddb.Summary) string {
	text := Snapshot + jsonAnswer(database).Body
	sum := sha256.Sum256([]byte(text))
	return text + string(sum[:])
}

func (m *Machine) snapshotAnswer() Answer {
	text := SnapshotText(m.Database())
	blob := func(data string) string { // A gRPC message with the one field.
		const tag = 3<<3 | 2
		message := string(binary.AppendUvarint([]byte{tag}, uint64(len(data)))) + data
		return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message)))) + message
	}
	end := len(text) - sha256.Size
	return Answer{Code: http.StatusOK, Body: blob(text[:end]) + blob(text[end:])}
}

func (m *Machine) InspectSnapshot(file string, keys ...string) (database etcddb.Summary, _ error) {
	text, err := m.ReadFile(file)
	if err != nil {
		return database, err
	}
	database = DatabaseIn(string(text))
	if SnapshotText(database) != string(text) {
		return etcddb.Summary{}, fmt.Errorf("%s %w", file, etcddb.ErrDamaged)
	}
	database.Digest = fmt.Sprintf("%x", sha256.Sum256(text))
	maps.DeleteFunc(database.Values, func(key string, _ []byte) bool { return !slices.Contains(keys, key) })
	return database, nil
}

func (m *Machine) ReplaySnapshot(file string, visit func(key string, value []byte)) error {
	text, err := m.ReadFile(file)
	for key, value := range DatabaseIn(string(text)).Values {
		visit(key, value)
	}
	return err
}

// DatabaseIn reads what SnapshotText wrote.
func DatabaseIn(text string) (database etcddb.Summary) {
	_ = json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, Snapshot))).Decode(&database)
	return database
}

// runUnpackPod plays the pod in which etcd's program copies a snapshot to a new member. It fails on a full disk.
func (m *Machine) runUnpackPod() {
	find := func(pattern string) []string {
		return regexp.MustCompile(pattern).FindStringSubmatch(m.Files[step.UnpackManifest].Text)
	}
	volumes := find(`(?s)"path": "(.*?)".*"path": "(.*?)"`)
	pod := find(`"(kubeadm-shim-restore-\w+)"`)[1]
	if m.LacksImage {
		m.Put("/var/log/kubelet.log", "ErrImagePull pod="+pod+"\n"+strings.Repeat("another pod is fine\n", 20))
		return
	}
	logs := "/var/log/pods/kube-system_" + pod + "-node_uid"
	m.Unpacked = m.Files[step.UnpackManifest].Text
	m.Put(logs+"/restore/0.log", "TIME stderr F Error: no space left on device\n")
	if m.FullDir != "" && isWithin(volumes[2], m.FullDir) {
		m.Put(logs+"/restore/1.log", "")
		return
	}
	m.Put(path.Join(volumes[2], find(`--data-dir=/etcd/([^"]+)`)[1], "member/snap/db"), m.Files[volumes[1]].Text)
	m.Put(logs+"/done/0.log", "")
	if m.OnUnpack != nil {
		m.OnUnpack()
	}
}

func (m *Machine) Hostname() (string, error) { return cmp.Or(m.Name, "cp1"), nil }

// Wipe leaves a machine that has only the packages, its address and the backups.
func (m *Machine) Wipe() {
	for _, program := range append([]string{facts.Kubelet}, facts.StaticPods...) {
		m.Stop(program)
	}
	m.Delete(facts.KubernetesDir, facts.KubeletDir, "/var/lib/etcd", "/var/lib/kubeadm-shim")
}
