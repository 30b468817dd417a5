package configfile

import (
	"slices"
	"strconv"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// This file has what changed place or shape between v1beta3 and v1beta4. Earlier steps only added
// and removed fields.

// fixHalfMigrated gives each document the shape of its own API version, where what it says
// instead can mean only one thing.
func (e *editor) fixHalfMigrated() {
	for _, d := range e.docs {
		switch {
		case d.api == v1beta4:
			e.reshapeArgs(d, v1beta4)
			e.moveTimeoutsUp(d)
		case d.api != 0:
			e.reshapeArgs(d, v1beta3)
		}
	}
}

func (e *editor) reshapeUp(docs []*document) {
	for _, d := range docs {
		e.reshapeArgs(d, v1beta4)
		e.moveTimeoutsUp(d)
		if on, _ := truth(get(d.root, ecdsaGate)); on && d.kind == clusterKind {
			e.gateToAlgorithm(d)
		}
	}
}

func (e *editor) moveTimeoutsUp(d *document) {
	const why = "moved in v1beta4"
	switch {
	case d.kind == joinKind:
		e.move(d, "discovery.timeout", "timeouts.discovery", why, d)
	case d.kind == clusterKind && get(d.root, clusterTimeout) != nil:
		if e.uses(initKind) && !component.SameValue(text(d.root, clusterTimeout), defaultTimeout) { // The default needs no document of its own.
			e.ensure(initKind, v1beta4)
		}
		e.move(d, clusterTimeout, healthTimeout, why, e.doc(initKind), e.doc(joinKind))
	}
}

// gateToAlgorithm replaces the gate, which beats the field whenever it is there.
func (e *editor) gateToAlgorithm(d *document) {
	key, value := entry(d.root, ecdsaGate)
	algorithm := "RSA-2048"
	if on, _ := truth(value); on {
		algorithm = "ECDSA-P256"
	}
	e.change(d, key, flagmap.ActionMove, ecdsaGate, "encryptionAlgorithm: "+algorithm, "the gate has become a field")
	remove(d.root, ecdsaGate)
	put(d.root, "encryptionAlgorithm", str(algorithm))
}

func (e *editor) reshapeDown(docs []*document) {
	const why = "its place before v1beta4"
	if d := e.doc(initKind); slices.Contains(docs, d) && get(d.root, healthTimeout) != nil {
		e.move(d, healthTimeout, clusterTimeout, why, e.ensure(clusterKind, v1beta3))
	}
	for _, d := range docs {
		e.reshapeArgs(d, v1beta3)
		switch d.kind {
		case joinKind:
			e.move(d, "timeouts.discovery", "discovery.timeout", why, d)
			if c := e.doc(clusterKind); c != nil && component.SameValue(text(c.root, clusterTimeout), text(d.root, healthTimeout)) {
				e.move(d, healthTimeout, clusterTimeout, why, c)
			}
		case clusterKind:
			e.algorithmToGate(d)
			e.disabledToSkipped(d, "dns.disabled", "addon/coredns")
			e.disabledToSkipped(d, "proxy.disabled", "addon/kube-proxy")
		}
	}
}

func (e *editor) algorithmToGate(d *document) {
	key, value := entry(d.root, "encryptionAlgorithm")
	switch {
	case value == nil:
		return
	case get(d.root, ecdsaGate) != nil:
		e.changeFor(byConversion, d, key, flagmap.ActionDrop, "encryptionAlgorithm", "", "not in v1beta3; the gate PublicKeysECDSA overrode it")
	case value.Value == "ECDSA-P256" && e.in(ecdsaGateIn) && put(d.root, ecdsaGate, literal("true")) != nil:
		e.change(d, key, flagmap.ActionMove, "encryptionAlgorithm: ECDSA-P256", ecdsaGate, "a gate before v1beta4")
	default:
		return
	}
	remove(d.root, "encryptionAlgorithm")
}

func (e *editor) disabledToSkipped(d *document, path, phase string) {
	key, value := entry(d.root, path)
	if on, _ := truth(value); !on || (e.call != nil && e.call.Command.Path != "init") {
		return
	}
	if e.call != nil && e.call.Has("skip-phases") { // The flag replaces the file's list.
		e.call.Args = append(e.call.Args, cmdline.Flag("skip-phases", phase))
	} else if init := e.ensure(initKind, v1beta3); !slices.Contains(texts(get(init.root, "skipPhases")), phase) {
		put(init.root, "skipPhases."+strconv.Itoa(len(texts(get(init.root, "skipPhases")))), str(phase))
		init.edited = true
	}
	e.change(d, key, flagmap.ActionMove, path, "skipped phase "+phase, "not a field before v1beta4")
	remove(d.root, path)
}

// move takes a timeout out of d and puts it in each of the other documents that is not nil.
func (e *editor) move(d *document, from, to, why string, into ...*document) {
	key, value := entry(d.root, from)
	if value == nil {
		return
	}
	if len(value.Content) > 0 {
		e.refuse(key, from, "it is not a duration", "write one such as 4m0s")
		return
	}
	for _, other := range into {
		if other == nil || isNull(value) {
			continue
		}
		if there := get(other.root, to); there != nil {
			if !component.SameValue(there.Value, value.Value) {
				e.refuse(key, from, "it says "+value.Value+", and "+to+" says "+there.Value, "keep one of the two")
			}
		} else if newKey := put(other.root, to, value); newKey != nil {
			newKey.HeadComment = key.HeadComment
			key.HeadComment = ""
			other.edited = true
		} else {
			e.refuse(key, from, "it belongs in "+to+", whose parent is not a mapping", "fix that field")
		}
	}
	e.change(d, key, flagmap.ActionMove, from, to, why)
	remove(d.root, from)
}
