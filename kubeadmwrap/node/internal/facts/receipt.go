package facts

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// A Receipt says that a call had nothing to do, and lists what that decision was made from.
//
// A decision depends only on the call and the facts. So while each listed file, object and process is
// the same, the call still has nothing to do, and comparing them takes far less CPU than deciding again.
type Receipt struct {
	Path     string   `json:"-"`
	Sources  []string `json:"sources"` // Keys of Facts.read.
	Digest   string   `json:"digest"`  // Of the sources' values.
	Warnings []string `json:"warnings"`
}

// thisProgram is a source of every receipt, since another build may decide otherwise.
const thisProgram = "/proc/self/exe"

// derivedKinds begin the keys of the facts that follow from other sources of a receipt.
var derivedKinds = []string{
	"applied", "cert", "certificate", "component", "fields", "kubeconfig", "kubelet", "listener", "login", "manifest", "processes", "render",
}

// receiptPath is among the renderings, which are swept when they are old and gone after a boot.
func receiptPath(call any) string {
	text, _ := json.Marshal(call) // It holds only plain values.
	return fmt.Sprintf("%s/receipt-%x.json", render.Dir, sha256.Sum256(text))
}

// NewReceipt lists what has been read so far. It fails if one of those facts cannot be compared later.
func (f *Facts) NewReceipt(call any, warnings []string) (_ Receipt, ok bool) {
	if !f.readCommandLines() {
		return Receipt{}, false
	}
	f.File(thisProgram)
	f.Content(journal.AppliedFile)

	receipt := Receipt{Path: receiptPath(call), Warnings: warnings}
	for _, key := range slices.Sorted(maps.Keys(f.read)) {
		kind, name, _ := strings.Cut(key, " ")
		// An addon that is there only shows that init finished, which stays true.
		provesInit := kind == "has" && f.Object(name).Known()
		hasEnded := kind == "read" && strings.HasPrefix(name, "/proc/") && f.Content(name).Absent() // A process of the last receipt.
		if !provesInit && !hasEnded && !slices.Contains(derivedKinds, kind) {
			receipt.Sources = append(receipt.Sources, key)
		}
	}
	receipt.Digest, ok = f.digestOf(receipt.Sources)
	return receipt, ok
}

// readCommandLines makes a source of each component's process: its command line ends with it.
// It reports whether each is known to run.
func (f *Facts) readCommandLines() bool {
	for _, component := range f.ComponentNames() {
		if component != Kubelet && f.Manifest(component).Absent() {
			continue
		}
		process := f.Process(component)
		if !process.Known() || len(f.Content(fmt.Sprintf("/proc/%d/cmdline", process.Value.PID)).Value) == 0 {
			return false
		}
	}
	return true
}

// ValidReceipt returns the receipt of a call, if there is one and all its sources are as they were.
func (f *Facts) ValidReceipt(call any) (receipt Receipt, ok bool) {
	path := receiptPath(call)
	if f.host.CheckPrivate(path) != nil {
		return Receipt{}, false
	}
	text, err := f.host.ReadFile(path)
	if err != nil || json.Unmarshal(text, &receipt) != nil {
		return Receipt{}, false
	}
	digest, ok := f.digestOf(receipt.Sources)
	return receipt, ok && digest == receipt.Digest
}

// digestOf sums up the sources, the journal and the stored configuration.
func (f *Facts) digestOf(sources []string) (digest string, ok bool) {
	if !f.StoredConfig().Known() {
		return "", false
	}
	sum := sha256.New()
	recorded, _ := json.Marshal(f.Journal) // It was read from JSON.
	fmt.Fprintf(sum, "%s %q %q\n", recorded, f.Login().Value.File, f.StoredConfig().Value.Text)
	for _, key := range sources {
		value, isKnownKind := f.valueOf(key)
		if !isKnownKind {
			return "", false
		}
		fmt.Fprintln(sum, key, len(value), value)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), true
}

// valueOf reads a source, and returns the part of it that a decision can depend on.
func (f *Facts) valueOf(key string) (value string, isKnownKind bool) {
	switch kind, name, _ := strings.Cut(key, " "); {
	case kind == "read":
		return describe(f.Content(name), func(content []byte) any { return string(content) }), true
	case kind == "stat":
		return describe(f.File(name), func(file fs.FileInfo) any { return []any{file.Size(), file.ModTime().UnixNano()} }), true
	case kind == "list":
		return describe(f.Names(name), func(names []string) any { return strings.Join(names, "/") }), true
	case kind == "has":
		return describe(f.Object(name), func(struct{}) any { return nil }), true
	case kind == "get" && strings.HasPrefix(name, ConfigMapsPath+"/"):
		return describe(getOwn[configMap](f, name), func(object configMap) any { return object.Data }), true
	case kind == "get" && strings.HasPrefix(name, NodePath("")):
		return describe(getOwn[kubeapi.Node](f, name), func(node kubeapi.Node) any {
			return []any{node.IsControlPlane(), node.Status.NodeInfo.KubeletVersion, node.Metadata.Annotations[SocketAnnotation]}
		}), true
	}
	return "", false
}

func describe[T any](fact Fact[T], relevant func(T) any) string {
	switch {
	case fact.Absent():
		return "absent"
	case fact.Unreadable():
		return "unreadable"
	}
	return fmt.Sprint("known ", relevant(fact.Value))
}
