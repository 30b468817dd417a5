package goal

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/protobuf"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

var storedKinds = []string{document.ClusterKind, document.KubeletKind, document.ProxyKind}

// configMapsOf returns the names under which a cluster may store a kind of document.
func configMapsOf(f *facts.Facts, kind string) []string {
	switch kind {
	case document.ClusterKind:
		return []string{kubeadmConfig}
	case document.ProxyKind:
		return []string{facts.Proxy}
	}
	minor := facts.ImageVersion(f.Manifest(facts.APIServer).OrZero().Image).Minor()
	return []string{"kubelet-config", fmt.Sprint("kubelet-config-1.", minor), fmt.Sprint("kubelet-config-1.", minor-1)}
}

func keyOfConfigMap(f *facts.Facts, name string) string {
	return f.Manifest(facts.APIServer).OrZero().EtcdPrefix() + "/configmaps/kube-system/" + name
}

// settingsKeys returns where etcd may have the stored documents.
func settingsKeys(f *facts.Facts) (keys []string) {
	for _, kind := range storedKinds {
		for _, name := range configMapsOf(f, kind) {
			keys = append(keys, keyOfConfigMap(f, name))
		}
	}
	return keys
}

// settingsThen returns the snapshot's document of a kind, or "".
func (s restoration) settingsThen(kind string) (text string) {
	for _, name := range configMapsOf(s.unheld, kind) {
		copied := s.snapshot.Documents[facts.StoredDocument{ConfigMap: name}.Path()]
		text = cmp.Or(text, copied, firstValueOf(s.snapshot.Database.Values[keyOfConfigMap(s.unheld, name)]))
	}
	return text
}

// firstValueOf reads a ConfigMap as etcd has it, unless it is encrypted. In each of kubeadm's, the document is the first value.
func firstValueOf(stored []byte) string {
	const object, entry, value = 2, 2, 2 // The fields of runtime.Unknown, of ConfigMap, and of an entry of its data.
	envelope, isPlain := bytes.CutPrefix(stored, []byte("k8s\x00"))
	if !isPlain {
		return ""
	}
	return string(protobuf.Bytes(protobuf.Bytes(protobuf.Bytes(envelope, object), entry), value))
}

// settingsNow returns the cluster's document of a kind, or if that cannot be read, the one that this node last took from it.
func (s restoration) settingsNow(kind string) facts.StoredDocument {
	if stored, err := s.machine.Stored(kind).Get(); err == nil {
		return stored
	}
	applied := s.machine.Applied().OrZero()
	text := map[string]string{document.ClusterKind: applied.Cluster, document.KubeletKind: applied.Kubelet}[kind]
	return facts.StoredDocument{ConfigMap: configMapsOf(s.unheld, kind)[0], Text: text}
}

func (s restoration) presentSettings() (documents []facts.StoredDocument) {
	for _, kind := range storedKinds {
		if d := s.settingsNow(kind); d.Text != "" {
			documents = append(documents, d)
		}
	}
	return documents
}

// noteSettings says which stored settings go back with the data, and how to have them again.
func (s restoration) noteSettings(detail *RestoreDetail, backup string, out *Report) {
	for _, kind := range storedKinds {
		now, then := s.settingsNow(kind), s.settingsThen(kind)
		if now.Text == "" || then == "" {
			if kind == document.ClusterKind && s.copies == nil {
				out.warn("the stored settings go back with the data, and it cannot be told which differ; `kubeadm-shim status` then shows them as drift")
			}
			continue
		}
		detail.Changes = append(detail.Changes, drift.BetweenDocuments(now.Path(), kind, now.Text, then)...)
	}
	if detail.Changes != nil {
		out.warn("the stored settings go back with the data, while the nodes keep their files: " + listed(detail.Changes))
		out.NextSteps = slices.Insert(out.NextSteps, 0, "to have the settings from before the restore again, run `kubeadm-shim ensure config --prune --config "+
			path.Join(backup, step.ConfigInBackup)+"` here, before another node joins or runs `ensure config`")
	}
}
