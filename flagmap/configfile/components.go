package configfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// kubeadm passes extra flags and gates on unread, and a component exits on one that it does not know.

// A component is a set of the programs that kubeadm configures.
type component uint8

const (
	apiServer component = 1 << iota
	controllerManager
	scheduler
	kubelet
	etcd

	controlPlane = apiServer | controllerManager | scheduler
)

// written returns the components whose settings the call writes or stores. Any other call works
// whatever those settings are, and is not held up by them.
func (e *editor) written() component {
	if e.call == nil {
		return controlPlane | kubelet
	}
	for _, r := range writerRules {
		if e.call.Command.Is(r.on...) {
			return r.components
		}
	}
	return 0
}

// onlyReads reports whether the call looks at the components' settings and sets none of them up.
func (e *editor) onlyReads() bool {
	return e.call != nil && e.call.Command.Is(readers...) && !e.opts.Upgrading
}

// refuseSetting refuses a setting on which a component would exit, unless the call only reads it.
func (e *editor) refuseSetting(cause flagmap.Cause, at *yaml.Node, word, reason, hint string) {
	if e.onlyReads() {
		e.warn(at, word, reason+"; "+hint)
		return
	}
	e.refuseFor(cause, at, word, reason, hint)
}

// writes reports whether the call sets up a component from documents of the kind.
func (e *editor) writes(kind string) bool {
	switch kind {
	case kubeletKind:
		return e.written()&kubelet != 0
	case proxyKind:
		return e.call == nil || e.call.Command.Is("init", "init phase addon all", "init phase addon kube-proxy")
	}
	return e.written()&controlPlane != 0
}

// componentVersion returns the release that the components will run.
func (e *editor) componentVersion() flagmap.Version {
	name := e.field(clusterKind, "kubernetesVersion")
	for _, prefix := range []string{"ci/", "release/", "stable-", "latest-"} {
		name = strings.TrimPrefix(name, prefix)
	}
	v, err := flagmap.ParseVersion(name)
	if _, tooOld := flagmap.For(v); err != nil || tooOld != nil || e.opts.Upgrading || !e.uses(clusterKind) {
		return e.table.Version()
	}
	return v
}

func (e *editor) judgeComponents(d *document) {
	j := componentJudge{editor: e, doc: d, version: e.componentVersion()}
	if gates := get(d.root, "featureGates"); gates != nil && d.api == 0 && (d.kind == kubeletKind || d.kind == proxyKind) && e.writes(d.kind) {
		var kept []*yaml.Node
		for name, value := range pairs(gates) {
			if on, ok := truth(value); !ok || j.keepsGate(name, name.Value, on) {
				kept = append(kept, name, value)
			}
		}
		if gates.Kind == yaml.MappingNode {
			gates.Content = kept
		}
	}
	for _, f := range argsFields {
		n := get(d.root, f.path)
		if n == nil || d.api == 0 || !slices.Contains(f.kinds, d.kind) || e.written()&f.component == 0 {
			continue
		}
		if f.component == kubelet && e.call != nil && !e.call.Command.Is(kubeletFlagWriters...) {
			continue
		}
		args, _ := readArgs(n)
		j.component, j.values = f.component, map[string]string{}
		for _, a := range args {
			j.values[a.name.Value] = a.value.Value
		}
		if kept := slices.DeleteFunc(slices.Clone(args), func(a arg) bool { return !j.keeps(a) }); len(kept) < len(args) {
			writeArgs(n, kept)
		}
	}
}

// A componentJudge judges the flags of one component in one document.
type componentJudge struct {
	*editor
	doc       *document
	version   flagmap.Version
	component component
	values    map[string]string
}

func (j componentJudge) why(in flagmap.Releases) string {
	return in.Why(j.version) + " (" + componentNames[j.component] + ")"
}

// keeps reports whether the flag stays, perhaps with another name or value.
func (j componentJudge) keeps(a arg) bool {
	name, value := a.name.Value, a.value.Value
	if name == "feature-gates" {
		return j.keepsGates(a)
	}
	if r := j.rule(name); r != nil && !r.in.Contains(j.version) {
		return j.keepsRemoved(r, a)
	}
	for i := range valueRules {
		r := &valueRules[i]
		if r.flag != name || r.of&j.component == 0 || r.in.Contains(j.version) {
			continue
		}
		keeps := j.keepsItems(a, func(item string) bool {
			switch {
			case !r.matches(strings.TrimSpace(item)):
			case r.drop != "":
				j.changeFor(r.in.Cause(j.version), j.doc, a.value, flagmap.ActionDrop, name+": "+item, "", j.why(r.in)+"; "+r.drop)
				return false
			default:
				j.refuseSetting(flagmap.Cause{Kind: flagmap.CauseConflict, Release: r.in.Cause(j.version).Release}, a.value, name+": "+item, "this value was "+j.why(r.in), r.hint)
			}
			return true
		})
		if !keeps && value != "" {
			return false
		}
	}
	return true
}

func (j componentJudge) rule(flag string) *componentFlagRule {
	for _, rules := range [][]componentFlagRule{removedFlags, addedFlags} {
		for i := range rules {
			if r := &rules[i]; r.flag == flag && r.of&j.component != 0 {
				return r
			}
		}
	}
	return nil
}

func (j componentJudge) keepsRemoved(r *componentFlagRule, a arg) bool {
	name, value := a.name.Value, a.value.Value
	if successor := j.rule(r.to); r.to != "" && (successor == nil || successor.in.Contains(j.version)) {
		other, both := j.values[r.to]
		switch {
		case !both:
			j.changeFor(r.in.Cause(j.version), j.doc, a.name, flagmap.ActionRename, name, r.to, j.why(r.in))
			setString(a.name, r.to)
		case other == value:
			j.changeFor(r.in.Cause(j.version), j.doc, a.name, flagmap.ActionDrop, name, "", j.why(r.in)+"; "+r.to+" says the same")
		default:
			j.refuseSetting(r.in.Cause(j.version), a.name, name, j.why(r.in)+"; it says "+value+", and its successor "+r.to+" says "+other, "keep only "+r.to)
		}
		return !both
	}
	if slices.ContainsFunc(r.dropFor, func(d string) bool { return sameValue(d, value) }) || r.dropIf != nil && r.dropIf(j) {
		j.changeFor(r.in.Cause(j.version), j.doc, a.name, flagmap.ActionDrop, name, "", j.why(r.in)+"; "+cmp.Or(r.note, "this value had no effect"))
		return false
	}
	j.refuseSetting(r.in.Cause(j.version), a.name, name+": "+value, j.why(r.in), cmp.Or(r.hint, "remove it if you can do without it; the component would not start with it"))
	return true
}

// keepsItems filters a value that is a list, and reports whether any of it is left.
func (j componentJudge) keepsItems(a arg, keep func(item string) bool) bool {
	items := strings.Split(a.value.Value, ",")
	kept := slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !keep(item) })
	if len(kept) < len(items) {
		setString(a.value, strings.Join(kept, ","))
	}
	return len(kept) > 0
}

// keepsGates filters a list of gates. A gate that is repeated is judged by its last value.
func (j componentJudge) keepsGates(a arg) bool {
	last := map[string]bool{}
	for item := range strings.SplitSeq(a.value.Value, ",") {
		if gate, on, ok := cutGate(item); ok {
			last[gate] = on
		}
	}
	return j.keepsItems(a, func(item string) bool {
		gate, on, ok := cutGate(item)
		if !j.forDigest {
			on = last[gate]
		}
		return !ok || j.keepsGate(a.value, gate, on)
	})
}

// cutGate reads NAME=BOOL.
func cutGate(item string) (name string, on, ok bool) {
	name, text, _ := strings.Cut(item, "=")
	on, err := strconv.ParseBool(strings.TrimSpace(text))
	return strings.TrimSpace(name), on, err == nil
}

// lockVersion returns the release whose locks hold: the one that the component emulates, or else its own.
func (j componentJudge) lockVersion() flagmap.Version {
	if j.component&controlPlane == 0 || !emulatesLocks.Contains(j.version) || j.forDigest {
		return j.version
	}
	for item := range strings.SplitSeq(j.values["emulated-version"], ",") {
		v, err := flagmap.ParseVersion(strings.TrimPrefix(strings.TrimSpace(item), "kube="))
		if err != nil || v.HasPatch() || !emulable.Contains(v) {
			continue
		}
		if back := j.version.Minor() - v.Minor(); back > 0 && back <= emulatedMinors {
			return v
		}
	}
	return j.version
}

// emulatesUnlocked reports whether the component acts as a release on which the gate can be set.
func (j componentJudge) emulatesUnlocked(r *gateRule) bool {
	v := j.lockVersion()
	return r.in.Contains(v) && !r.locked.Contains(v)
}

func (j componentJudge) keepsGate(at *yaml.Node, name string, on bool) bool {
	i, found := slices.BinarySearchFunc(gateRules, name, func(r gateRule, name string) int { return strings.Compare(r.name, name) })
	if !found {
		return true
	}
	r := &gateRules[i]
	why := "feature gate " + r.in.Why(j.version)
	cause := r.in.Cause(j.version)
	final := r.final == either || on == (r.final == alwaysOn)
	switch {
	case r.locked.Contains(j.version) && !on && !j.emulatesUnlocked(r):
		j.refuseSetting(flagmap.Cause{Kind: flagmap.CauseConflict}, at, name+"=false", "the feature gate is locked to true on "+j.version.String(), "remove it: the feature can no longer be switched off")
	case r.in.Contains(j.version):
	case r.unsure.Contains(j.version) && !final:
		j.warn(at, name, "the feature gate was removed in one of 1.26 to 1.29; if it is gone, the component will not start")
	case cause.Kind == flagmap.CauseAdded:
		j.refuseSetting(cause, at, name, why, "remove it; the component would not start with it")
	case final:
		if r.unsure.Contains(j.version) {
			why = "feature gate removed by 1.29"
			cause.Release = ""
		}
		j.changeFor(cause, j.doc, at, flagmap.ActionDrop, name, "", why+"; this release always behaves as with "+strconv.FormatBool(on))
		return false
	default:
		j.refuseSetting(cause, at, name+"="+strconv.FormatBool(on), why+"; this release always behaves as with "+strconv.FormatBool(!on), "remove it if that is acceptable")
	}
	return true
}

// The conditions that rules name.

func anyValue(componentJudge) bool { return true }

func logsToStderr(j componentJudge) bool {
	toStderr, err := strconv.ParseBool(j.values["logtostderr"])
	return toStderr || err != nil
}

func noInTreeCloud(j componentJudge) bool {
	return j.values["cloud-provider"] == "" || j.values["cloud-provider"] == "external"
}

func noPolicyConfigMap(j componentJudge) bool { return j.values["policy-configmap"] == "" }

func taintsEvict(j componentJudge) bool {
	return j.values["enable-taint-manager"] != "false" && !strings.Contains(j.values["feature-gates"], "TaintBasedEvictions=false")
}

func runtimeIsRemote(j componentJudge) bool {
	socket := text(j.doc.root, "nodeRegistration.criSocket")
	byFlag := j.values["container-runtime"] == "remote" || j.values["container-runtime-endpoint"] != ""
	return byFlag || (socket != "" && !j.needsDockershim(socket))
}
