package goal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Fix rewrites the settings that block the next step of an upgrade, where the running release takes
// the result too. It restarts nothing. Its Detail is a FixDetail.
type Fix struct{ To flagmap.Table }

// FixDetail lists what is rewritten.
type FixDetail struct{ Rewrites []Rewrite }

// A Rewrite is the old and the new text of a file, or of "configmap/NAME".
type Rewrite struct{ Path, Before, After string }

func (Fix) Name() string   { return "fix" }
func (Fix) Args() []string { return nil }

func (Fix) Check(Request) error { return nil }

func (g Fix) Stages(f *facts.Facts, _ Request, out *Report) []Stage {
	if out.refuse(cmp.Or(checkIsInCluster(f, out), checkStoredConfig(f))) {
		return nil
	}
	from := readVersions(f, g.To.Version(), g.To.Version()).from
	m := fixer{node: f, now: tableOf(from.Minor()), next: g.To}
	if from.Minor()+1 < g.To.Version().Minor() {
		m.next = tableOf(from.Minor() + 1)
	}
	if _, err := ReviewFor(f, m.next); out.refuse(err) || from.Minor() > g.To.Version().Minor() {
		return nil
	}

	var detail FixDetail
	documents, stores := m.fixDocuments(&detail)
	files, rewrites := m.fixFlagFiles(&detail)
	out.Detail = detail
	stored, err := f.StoredConfiguration().Get()
	return []Stage{
		{Name: "back up", Steps: when(detail.Rewrites != nil, step.BackupBeforeChange(f.Now, files, documents))},
		{Name: "store", Steps: append(when(stores != nil && err == nil, step.KeepHistory{Configuration: &stored}), stores...)},
		{Name: "rewrite", Steps: rewrites},
	}
}

func (m fixer) fixDocuments(detail *FixDetail) (replaced []facts.StoredDocument, steps []step.Step) {
	if m.node.Role() != facts.ControlPlane { // A worker may not write them.
		return nil, nil
	}
	for _, kind := range storedKinds {
		stored := m.node.Stored(kind).OrZero()
		if stored.Text == "" {
			continue
		}
		if text := m.document(stored.Text); text != stored.Text {
			replaced = append(replaced, stored)
			detail.Rewrites = append(detail.Rewrites, Rewrite{stored.Path(), stored.Text, text})
			steps = append(steps, step.Store{Old: stored, Text: text})
		}
	}
	return replaced, steps
}

func (m fixer) fixFlagFiles(detail *FixDetail) (replaced []string, steps []step.Step) {
	for _, path := range m.node.KubeletFlagFiles() {
		if before, after := string(m.node.Content(path).OrZero()), m.flagFile(path); after != before {
			replaced = append(replaced, path)
			detail.Rewrites = append(detail.Rewrites, Rewrite{path, before, after})
			steps = append(steps, step.RewriteFlags{Path: path, Text: after})
		}
	}
	return replaced, steps
}

// A fixer translates one setting at a time for the next release.
type fixer struct {
	node      *facts.Facts
	now, next flagmap.Table
}

// blockers counts what stops a release in a document.
func (m fixer) blockers(table flagmap.Table, text string) int {
	r := newReview(m.node, table)
	r.addConfigMap("init", "", text)
	return len(r.Blockers)
}

// improves reports whether an edit takes a blocker from the next release, and gives none to the running one.
func (m fixer) improves(before, after string) bool {
	return m.blockers(m.next, after) < m.blockers(m.next, before) && m.blockers(m.now, after) <= m.blockers(m.now, before)
}

// document returns a stored document with each setting fixed that can be.
func (m fixer) document(text string) string {
	if m.blockers(m.next, text) == 0 {
		return text
	}
	if out, err := configfile.Convert(m.now, "", []byte(text), configfile.Options{Upgrading: true}); err == nil && m.improves(text, string(out.Config)) {
		text = string(out.Config) // It had an API version that is about to go.
	}
	original, _ := document.Parse(text)
	for _, s := range settingsOf(original) {
		d, _ := document.Parse(text)
		if m.fixSetting(d, s) && m.improves(text, d.String()) {
			text = d.String()
		}
	}
	return text
}

// A storedSetting is a field, or one flag among the extraArgs at a field.
type storedSetting struct {
	field string
	flag  *document.Flag
}

func settingsOf(d document.Document) (all []storedSetting) {
	if d.Text("kind") == document.ClusterKind {
		for _, source := range extraArgsOf {
			field := strings.TrimSuffix(source.prefix, ".")
			for _, flag := range d.Flags(field) {
				all = append(all, storedSetting{field, &flag})
			}
		}
		return all
	}
	gates, _ := d.Get("featureGates").(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		all = append(all, storedSetting{field: "featureGates." + name})
	}
	for _, field := range slices.Sorted(maps.Keys(d)) {
		if field != "apiVersion" && field != "kind" && field != "featureGates" {
			all = append(all, storedSetting{field: field})
		}
	}
	return all
}

// fixSetting replaces a setting of the document by its translation, if it has one.
func (m fixer) fixSetting(d document.Document, s storedSetting) bool {
	alone := document.Document{"apiVersion": d["apiVersion"], "kind": d["kind"]}
	for _, context := range []string{"networking", "etcd.local.imageTag"} {
		alone.Set(context, d.Get(context))
	}
	if s.flag != nil {
		alone.SetFlags(s.field, []document.Flag{*s.flag})
	} else {
		alone.Set(s.field, d.Get(s.field))
	}
	translated := m.translated("init", alone)
	switch {
	case translated == nil:
		return false
	case s.flag == nil:
		d.Set(s.field, nil)
		d.Overlay(translated)
		return true
	}
	flags := d.Flags(s.field)
	i := slices.Index(flags, *s.flag)
	d.SetFlags(s.field, slices.Replace(flags, i, i+1, translated.Flags(s.field)...))
	return true
}

// translated returns a document as the next release needs it, or nil if that is refused or takes no change.
func (m fixer) translated(command string, d document.Document) document.Document {
	_, out := newReview(m.node, m.next).translate(command, d.String())
	all, _ := document.ParseAll(string(out.Config))
	if len(all) != 1 {
		return nil
	}
	return all[0]
}

// flagFile returns a file of the kubelet's flags with each fixed that can be. All else keeps its bytes.
func (m fixer) flagFile(path string) string {
	const field = "nodeRegistration.kubeletExtraArgs"
	text := string(m.node.Content(path).OrZero())
	flags := m.node.KubeletFlags(path).OrZero()
	isPackaged := strings.HasPrefix(path, "/lib/") || strings.HasPrefix(path, "/usr/")
	// A kubelet that still uses dockershim needs its flags until it has another runtime.
	if isPackaged || newReview(m.node, m.next).blockingFlags(nil, m.node.RuntimeSocket()) != nil {
		return text
	}
	count := func(table flagmap.Table, text string) int {
		r := newReview(m.node, table)
		return len(r.blockingFlags(r.leftByUpgrade(path, facts.ParseKubeletFlags(text)), ""))
	}
	for _, flag := range slices.Backward(flags) {
		alone := document.Document{"apiVersion": flagsAPIVersion, "kind": "JoinConfiguration"}
		alone.SetFlags(field, []document.Flag{{Name: flag.Name, Value: flag.Value}})
		translated := m.translated("join", alone)
		if translated == nil {
			continue
		}
		edited := replaceFlag(text, flag, translated.Flags(field))
		if count(m.next, edited) < count(m.next, text) && count(m.now, edited) <= count(m.now, text) {
			text = edited
		}
	}
	return text
}

// replaceFlag puts other flags, or none, in the place of one.
func replaceFlag(text string, flag facts.KubeletFlag, others []document.Flag) string {
	var words []string
	for _, other := range others {
		words = append(words, "--"+other.Name+"="+other.Value)
	}
	before, after := text[:flag.Start], text[flag.End:]
	switch {
	case words != nil:
	case strings.HasPrefix(after, " ") && cmp.Or(strings.TrimSpace(after[1:min(2, len(after))]), `\`) != `\`:
		after = after[1:]
	default:
		before = strings.TrimSuffix(before, " ")
	}
	return before + strings.Join(words, " ") + after
}
