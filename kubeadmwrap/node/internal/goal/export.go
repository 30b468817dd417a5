package goal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// Export returns what the cluster stores as a config file for the installed kubeadm, less its defaults and its secrets.
func Export(f *facts.Facts, kubeadm flagmap.Version) (string, error) {
	if err := cmp.Or(checkIsInCluster(f, &Report{}), checkStoredConfig(f)); err != nil {
		return "", err
	}
	if f.Role() != facts.ControlPlane {
		return "", failure.New(failure.RoleMismatch, "this node is a worker, and may not read all that the cluster stores", "run this on a control plane")
	}
	s, err := newSurvey(f, kubeadm)
	if err != nil {
		return "", err
	}
	proxy := f.Stored(document.ProxyKind)
	if proxy.Unreadable() {
		return "", failure.Unreachable(proxy.Err())
	}
	s.stored.Proxy = proxy.OrZero().Text
	documents, err := s.withoutDefaults()
	if err != nil {
		return "", cannotCompare(err)
	}
	notes, err := exportNotes(f, kubeadm)
	if err != nil {
		return "", err
	}
	if skipped := skippedAddons(f, documents[0]); skipped != nil {
		documents = append(documents, skipped)
	}
	return asComments(notes) + asConfigFile(documents), nil
}

// asConfigFile starts each document with its head, as people do. Each has to have more than that.
func asConfigFile(documents []document.Document) string {
	var texts []string
	for _, d := range documents {
		rest := maps.Clone(d)
		delete(rest, "apiVersion")
		delete(rest, "kind")
		texts = append(texts, head(d).String()+rest.String())
	}
	return strings.Join(texts, "---\n")
}

func head(d document.Document) document.Document {
	return document.Document{"apiVersion": d["apiVersion"], "kind": d["kind"]}
}

// withoutDefaults returns the stored documents that say anything. The defaults of the other two follow from the ClusterConfiguration.
func (s survey) withoutDefaults() (documents []document.Document, _ error) {
	whole, err := s.node.Render(s.stored, s.id).Get()
	if err != nil {
		return nil, err
	}
	full := whole.Complete
	plainCluster := s.node.Render(render.Configuration{Cluster: headOf(full.Cluster), Kubelet: headOf(full.Kubelet)}, s.id)
	plainRest := s.node.Render(render.Configuration{Cluster: full.Cluster, Kubelet: headOf(full.Kubelet), Proxy: headOf(full.Proxy)}, s.id)
	if err := cmp.Or(plainCluster.Err(), plainRest.Err()); err != nil {
		return nil, err
	}
	for _, pair := range [][2]string{
		{full.Cluster, plainCluster.OrZero().Complete.Cluster}, {full.Kubelet, plainRest.OrZero().Complete.Kubelet}, {full.Proxy, plainRest.OrZero().Complete.Proxy},
	} {
		stored, _ := document.Parse(pair[0]) // kubeadm wrote both, unless the cluster has no kube-proxy.
		defaults, _ := document.Parse(pair[1])
		defaults.Set("kubernetesVersion", nil)
		if rest := stored.Without(defaults); len(rest) > 0 {
			rest.HideSecrets()
			rest.Overlay(head(stored))
			documents = append(documents, rest)
		}
	}
	return documents, nil
}

// headOf returns a document of the same kind that sets nothing, or "" for none.
func headOf(text string) string {
	d, err := document.Parse(text)
	if err != nil {
		return ""
	}
	return head(d).String()
}

// skippedAddons returns the document that keeps an init from adding those which the cluster lacks, or nil.
// A later API version has fields for that, and an earlier one has no way.
func skippedAddons(f *facts.Facts, cluster document.Document) document.Document {
	lacking, _ := lackingParts(f, nil) // The notes fail if that cannot be read.
	var phases []string
	for _, p := range lacking {
		if p.isAddon() {
			phases = append(phases, p.phases...)
		}
	}
	if phases == nil || cluster.Text("apiVersion") != "kubeadm.k8s.io/v1beta3" {
		return nil
	}
	init := document.Document{"apiVersion": cluster["apiVersion"], "kind": "InitConfiguration"}
	init.SetList("skipPhases", phases)
	return init
}

// exportNotes names all that the node has beside the stored configuration.
func exportNotes(f *facts.Facts, kubeadm flagmap.Version) ([]string, error) {
	edits, behind, err := DriftOf(f, kubeadm)
	if err != nil {
		return nil, err
	}
	lacking, err := lackingParts(f, nil)
	if err != nil {
		return nil, failure.Unreachable(err)
	}
	notes := []string{"What this cluster stores, less kubeadm's defaults. `kubeadm-shim ensure config` keeps each value that is " + document.Stored + "."}
	section := func(title string, items []string) {
		if len(items) > 0 {
			notes = append(notes, "", title)
		}
		for _, item := range items {
			notes = append(notes, "  "+item)
		}
	}
	var files, patches []string
	for _, file := range f.AllOperatorFiles() {
		files = append(files, file.Path+" ("+file.Component+")")
	}
	for _, name := range slices.Sorted(maps.Keys(f.Patches(f.Journal.Patches).OrZero())) {
		patches = append(patches, f.Journal.Patches+"/"+name)
	}
	section("The settings name these files. Each control plane needs them, and kubeadm does not copy them:", files)
	section("This node has these patches, whose directory goes in --patches:", patches)
	section("Drift. These were edited on this node, and are not below:", texts(edits))
	section("This node is behind what is below:", texts(behind))
	section("The cluster lacks these, which an init makes unless it skips their phases:", texts(lacking))
	return notes, nil
}

// asComments keeps a value with a line break, or any other that YAML does not allow, from ending its comment.
func asComments(lines []string) (text string) {
	for _, line := range lines {
		visible := strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return ' '
		}, line)
		text += strings.TrimSpace("# "+visible) + "\n"
	}
	return text
}
