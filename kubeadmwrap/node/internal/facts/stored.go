package facts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// Proxy is kube-proxy, and the name of its ConfigMap and its DaemonSet.
const Proxy = "kube-proxy"

// A StoredDocument is one of the configurations that kubeadm keeps in a ConfigMap.
type StoredDocument struct{ ConfigMap, Key, Text string }

// Path names the document where files are named.
func (d StoredDocument) Path() string { return "configmap/" + d.ConfigMap }

// Stored returns the cluster's document of a kind. Only a control plane may read kube-proxy's.
func (f *Facts) Stored(kind string) Fact[StoredDocument] {
	switch kind {
	case document.ClusterKind:
		return fact.Derive(f.StoredConfig(), func(c StoredConfig) (StoredDocument, error) {
			return StoredDocument{"kubeadm-config", kind, c.Text}, nil
		})
	case document.ProxyKind:
		return f.storedIn(Proxy, "config.conf")
	}
	// A kubelet may read only the one of the two that its cluster has.
	plain := f.storedIn("kubelet-config", "kubelet")
	if plain.Known() {
		return plain
	}
	minor := f.StoredConfig().OrZero().Release().Minor()
	versioned := f.storedIn(fmt.Sprint("kubelet-config-1.", minor), "kubelet")
	if versioned.Absent() && f.Journal.Upgrading() { // An upgrade stores the version first.
		versioned = f.storedIn(fmt.Sprint("kubelet-config-1.", minor-1), "kubelet")
	}
	if versioned.Absent() {
		return plain
	}
	return versioned
}

func (f *Facts) storedIn(configMap, key string) Fact[StoredDocument] {
	return fact.Derive(f.ConfigMap(configMap), func(data map[string]string) (StoredDocument, error) {
		return StoredDocument{configMap, key, data[key]}, nil
	})
}

// StoredConfiguration returns the two documents from which a node's files follow.
func (f *Facts) StoredConfiguration() Fact[render.Configuration] {
	cluster := f.Stored(document.ClusterKind)
	kubelet := f.Stored(document.KubeletKind)
	if !cluster.Known() {
		return fact.Derive(cluster, func(StoredDocument) (render.Configuration, error) { return render.Configuration{}, nil })
	}
	return fact.Derive(kubelet, func(StoredDocument) (render.Configuration, error) {
		return render.Configuration{Cluster: cluster.OrZero().Text, Kubelet: kubelet.OrZero().Text}, nil
	})
}

// The ConfigMap in which the shim leaves the configurations that it has replaced.
const (
	HistoryName   = "kubeadm-shim-history"
	HistoryFormat = "1"
)

// History returns the earlier configurations of the cluster, the oldest first.
func (f *Facts) History() Fact[[]render.Configuration] {
	data := f.ConfigMap(HistoryName)
	isKubelet := f.Login().OrZero().File == KubeletConf
	if isKubelet && kubeapi.Status(data.Err()) == http.StatusForbidden { // The role that lets it read comes with the ConfigMap.
		return fact.Absent[[]render.Configuration](data.Err())
	}
	return fact.Derive(data, func(data map[string]string) (history []render.Configuration, _ error) {
		if data["format"] != HistoryFormat || json.Unmarshal([]byte(data["configurations"]), &history) != nil {
			return nil, errors.New("the ConfigMap " + HistoryName + " is damaged, or of a newer kubeadm-shim; it is safe to delete")
		}
		return history, nil
	})
}

// HistoryHasSecrets reports whether the history is known to have one, as an earlier release left them there.
func (f *Facts) HistoryHasSecrets() bool {
	return slices.ContainsFunc(f.History().OrZero(), func(c render.Configuration) bool { return !reflect.DeepEqual(c, c.WithoutSecrets()) })
}

// Applied returns the configuration from which the shim last had this node's files written.
func (f *Facts) Applied() Fact[render.Configuration] {
	return once(f, "applied", func() Fact[render.Configuration] { return fromRead(journal.ReadApplied(f.host, f.Journal)) })
}

// Patches returns the files in a directory that kubeadm may take for patches, by name. The directory "" has none.
func (f *Facts) Patches(dir string) Fact[map[string]string] {
	if dir == "" {
		return fact.Known[map[string]string](nil)
	}
	return fact.Derive(f.File(dir), func(fs.FileInfo) (patches map[string]string, _ error) {
		names := f.Names(dir)
		if names.Unreadable() {
			return nil, names.Err()
		}
		for _, name := range names.OrZero() {
			if ext := path.Ext(name); ext != ".yaml" && ext != ".json" {
				continue
			}
			content, err := f.Content(path.Join(dir, name)).Get()
			if err != nil {
				return nil, err
			}
			if patches == nil {
				patches = map[string]string{}
			}
			patches[name] = string(content)
		}
		return patches, nil
	})
}

// ProxyPath is that of kube-proxy's DaemonSet.
const ProxyPath = "/apis/apps/v1/namespaces/kube-system/daemonsets/" + Proxy

// ProxyDigestAnnotation, on the template of kube-proxy's pods, sums up the configuration that they were started for.
const ProxyDigestAnnotation = "kubeadm-shim/config-digest"

// ProxyAnnotation returns one of the template of kube-proxy's pods, which may be empty.
func (f *Facts) ProxyAnnotation(key string) Fact[string] {
	type daemonSet struct {
		Spec struct {
			Template struct{ Metadata kubeapi.Metadata }
		}
	}
	return fact.Derive(getOwn[daemonSet](f, ProxyPath), func(d daemonSet) (string, error) { return d.Spec.Template.Metadata.Annotations[key], nil })
}

// ProxyPod returns this node's kube-proxy, unless that is being deleted.
func (f *Facts) ProxyPod() Fact[kubeapi.Pod] {
	query := url.Values{"labelSelector": {"k8s-app=" + Proxy}, "fieldSelector": {"spec.nodeName=" + f.Name().OrZero()}}
	pods := items(getOwn[list[kubeapi.Pod]](f, PodsPath+"?"+query.Encode()))
	if err := cmp.Or(f.Name().Err(), pods.Err()); err != nil {
		return fact.Unreadable[kubeapi.Pod](err)
	}
	for _, pod := range pods.OrZero() {
		if pod.Metadata.DeletionTimestamp == "" {
			return fact.Known(pod)
		}
	}
	return fact.Absent[kubeapi.Pod](errors.New("this node has no pod of " + Proxy))
}
