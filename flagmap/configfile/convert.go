package configfile

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// byConversion is the cause of what changes only because the file gets another API version.
var byConversion = flagmap.Cause{Kind: flagmap.CauseConversion}

func (e *editor) newestAPI() api {
	newest := v1beta4
	for !e.in(apiRules[newest].in) {
		newest--
	}
	return newest
}

// ownReleases returns the releases that read a kind which exists in v1beta4 alone, or "".
func ownReleases(kind string) flagmap.Releases {
	switch kind {
	case resetKind:
		return resetKindIn
	case upgradeKind:
		return upgradeKindIn
	}
	return ""
}

// convert makes every document readable for the release. If one has to change its API version, or
// if toNewest is set, all get the newest.
func (e *editor) convert(toNewest bool) {
	newest := e.newestAPI()
	experimental := e.call != nil && e.call.On("allow-experimental-api") && e.in(experimentalV1beta4)
	var stepping []*document
	for _, d := range e.docs {
		switch own := ownReleases(d.kind); {
		case !strings.HasPrefix(d.apiVersion, apiGroup) && d.api == 0:
		case d.api == 0:
			e.refuseUnknownAPI(d)
		case experimental && d.api == v1beta4:
		case own != "":
			e.keepOwnKind(d, own)
		default:
			stepping = append(stepping, d)
			toNewest = toNewest || !e.in(apiRules[d.api].in)
		}
	}

	e.readable = !toNewest
	target := newest
	steps := toNewest || slices.ContainsFunc(stepping, e.losesTimeout)
	if e.migrates() && e.in(migrateZeroesTimeouts) {
		target, steps = e.migrationInput(stepping, toNewest)
	}

	for _, d := range stepping {
		key, _ := entry(d.root, "apiVersion")
		rule := apiRules[d.api]
		if e.in(rule.deprecated) {
			future, _ := flagmap.ParseVersion("2.0")
			since, _, _ := strings.Cut(string(rule.deprecated), "-")
			e.out.Deprecated = append(e.out.Deprecated, flagmap.Change{Action: flagmap.ActionConvert, From: d.api.String(), To: newest.String(),
				Reason: "deprecated in " + since + ", " + rule.in.Why(future), File: e.name, Line: key.Line,
				Cause: flagmap.Cause{Kind: flagmap.CauseDeprecated, Release: since}})
		}
		if steps && d.api != target {
			why := reason{text: "the newest that this release reads", cause: byConversion}
			switch {
			case !e.in(rule.in):
				why = outside(rule.in, e.table.Version())
			case e.losesTimeout(d):
				why = reason{text: "this release ignores " + clusterTimeout + " in " + rule.name, cause: flagmap.Cause{Kind: flagmap.CauseIgnored}}
			case d.api > target:
				why = reason{text: zeroedTimeouts}
			}
			e.changeFor(why.cause, d, key, flagmap.ActionConvert, d.api.String(), target.String(), why.text)
		}
	}
	e.fixHalfMigrated()
	if steps {
		e.stepTo(target)
	}
	for _, d := range e.docs {
		e.dropUnread(d)
	}
}

// losesTimeout reports whether the release would take the document and ignore its timeout, which
// sets how long init waits and the start-up probe of every static pod, etcd's included.
func (e *editor) losesTimeout(d *document) bool {
	timeout := text(d.root, clusterTimeout)
	isOwnTimeout := timeout != "" && !component.SameValue(timeout, defaultTimeout)
	if d.kind != clusterKind || d.api != v1beta3 || !isOwnTimeout || !e.in(oldTimeoutIgnored) || e.onlyReads() {
		return false
	}
	return e.writes(component.ControlPlane) || e.call.Command.Is("init *")
}

func (e *editor) refuseUnknownAPI(d *document) {
	key, _ := entry(d.root, "apiVersion")
	migratesAlpha3 := e.call != nil && e.call.Command.Is("config migrate") && e.in(v1alpha3Migrates)
	switch name := strings.TrimPrefix(d.apiVersion, apiGroup); {
	case name == "v1alpha3" && (e.in(v1alpha3In) || migratesAlpha3):
	case strings.HasPrefix(name, "v1alpha"):
		e.refuse(key, d.apiVersion, "the alpha API versions cannot be converted", "rewrite the file as "+e.newestAPI().String()+", or migrate it with kubeadm 1.13 first")
	case e.call == nil:
		e.refuse(key, d.apiVersion, "no release up to 1.37 reads this API version", "use "+e.newestAPI().String())
	}
}

// keepOwnKind deals with a ResetConfiguration or an UpgradeConfiguration.
func (e *editor) keepOwnKind(d *document, own flagmap.Releases) {
	key, _ := entry(d.root, "kind")
	switch {
	case !e.uses(d.kind) && !e.in(apiRules[v1beta4].in):
		e.changeFor(flagmap.Cause{Kind: flagmap.CauseUnused}, d, key, flagmap.ActionDrop, d.kind, "", "this command does not read it, and would reject its API version")
		e.discard(d)
	case !e.in(own):
		e.refuseFor(own.Cause(e.table.Version()), key, d.kind, own.Why(e.table.Version()), "pass its settings as flags; the drop-in does that for you")
	}
}

// stepTo converts all documents to one API version. They go in step, since fields move between them.
func (e *editor) stepTo(target api) {
	at := func(version api) (docs []*document) {
		for _, d := range e.docs {
			if d.api == version && ownReleases(d.kind) == "" {
				docs = append(docs, d)
			}
		}
		return docs
	}
	step := func(from, to api, reshape func([]*document)) {
		for _, d := range at(from) {
			e.removeDormant(d, to)
		}
		if max(from, to) == v1beta4 {
			reshape(at(from))
		}
		for _, d := range at(from) {
			e.dropForeign(d, to)
		}
	}
	for from := v1beta1; from < target; from++ {
		step(from, from+1, e.reshapeUp)
	}
	for from := v1beta4; from > target; from-- {
		step(from, from-1, e.reshapeDown)
	}
}

func (r *fieldRule) has(version api) bool {
	return r.since <= version && (r.until == 0 || version <= r.until)
}

// fields yields each rule whose field the document has, with that field.
func (d *document) fields(yield func(*fieldRule, *yaml.Node) bool) {
	for i := range fieldRules {
		r := &fieldRules[i]
		if !slices.Contains(r.kinds, d.kind) {
			continue
		}
		if _, value := entry(d.root, r.path); value != nil && (r.value == "" || r.value == plain(value)) && !yield(r, value) {
			return
		}
	}
}

func (r *fieldRule) isDefault(value *yaml.Node) bool {
	return isEmpty(value) || slices.ContainsFunc(r.defaults, func(d string) bool { return component.SameValue(d, plain(value)) })
}

// removeDormant takes out each field that kubeadm ignores in the document's API version and would obey
// in the next. That is refused, unless the release reads the file as it is and the field is no guard.
func (e *editor) removeDormant(d *document, to api) {
	for r, value := range d.fields {
		if r.has(d.api) || !r.has(to) || r.isDefault(value) || value.Kind == yaml.MappingNode {
			continue
		}
		switch key, _ := entry(d.root, r.path); {
		case !e.uses(d.kind):
		case e.readable && r.flag != "dry-run":
			e.change(d, key, flagmap.ActionDrop, r.path, "", "it is not a field of "+d.apiVersion+", so kubeadm ignores it")
		default:
			e.refuse(key, r.path, "it is not a field of "+d.apiVersion+", so it was ignored, and would now take effect",
				"remove it, or write the document as "+to.String())
		}
		remove(d.root, r.path)
	}
}

// dropForeign takes out the fields that the next API version lacks, and moves the document to it.
func (e *editor) dropForeign(d *document, to api) {
	if d.kind == statusKind && to >= v1beta3 {
		e.changeFor(byConversion, d, d.root, flagmap.ActionDrop, statusKind, "", "not in "+to.String()+"; kubeadm keeps it in the cluster")
		e.discard(d)
	}
	for r, value := range d.fields {
		if !r.has(to) && (r.has(d.api) || r.isDefault(value)) {
			e.dropField(d, r, value, reason{text: "not in " + to.String(), cause: byConversion})
		}
	}
	d.api = to
	d.edited = true
	setString(get(d.root, "apiVersion"), to.String())
}

// dropUnread takes out the fields that the document's API version has and the release does not read.
func (e *editor) dropUnread(d *document) {
	if !e.uses(d.kind) || d.api == 0 {
		return
	}
	version := e.table.Version()
	for r, value := range d.fields {
		in := r.in
		if d.kind == resetKind && strings.HasPrefix(r.path, "timeouts") {
			in = resetTimeoutsIn
		}
		concernsCall := d.kind != upgradeKind || e.inSection(r.path)
		if concernsCall && in != "" && r.has(d.api) && !in.Contains(version) {
			e.dropField(d, r, value, outside(in, version))
		}
	}
}

// inSection reports whether a field of UpgradeConfiguration is in the part that the call reads.
func (e *editor) inSection(path string) bool {
	section, _, _ := strings.Cut(path, ".")
	return e.call == nil || !e.call.Command.Under("upgrade") || e.call.Command.Under("upgrade "+section)
}

// dropField takes a field out of the document, and keeps its meaning or refuses.
func (e *editor) dropField(d *document, r *fieldRule, value *yaml.Node, why reason) {
	key, _ := entry(d.root, r.path)
	word := r.path
	if r.value != "" || (r.defaults != nil && !isEmpty(value)) {
		word += ": " + value.Value
	}
	switch {
	case r.isDefault(value):
		e.changeFor(why.cause, d, key, flagmap.ActionDrop, word, "", why.text+"; that is the default")
	case !e.uses(d.kind):
		unused := flagmap.Cause{Kind: flagmap.CauseUnused, Release: why.cause.Release}
		e.changeFor(unused, d, key, flagmap.ActionDrop, word, "", why.text+"; this command does not read "+d.kind)
	case r.harmless != "":
		e.changeFor(why.cause, d, key, flagmap.ActionDrop, word, "", why.text+"; "+r.harmless)
	case r.flag != "" && e.call != nil && !e.call.Command.Is("config migrate", "config validate"):
		e.lift(d, r.path, r.flag, why)
	default:
		e.refuseFor(why.cause, key, word, why.text, cmp.Or(r.hint, "remove it and pass "+cmdline.Spell(r.flag)+" instead; the drop-in does that for you"))
	}
	remove(d.root, r.path)
}
