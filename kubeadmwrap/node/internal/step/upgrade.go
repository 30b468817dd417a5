package step

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// Upgrade is kubeadm's upgrade. Each time that it replaces a manifest, the step hastens that pod's replacement.
// Whether the pod comes back in time is for kubeadm to say, by the hash of a manifest that the step leaves as kubeadm wrote it.
type Upgrade struct{ Kubeadm }

func (s Upgrade) Do(env Env) error {
	ctx, cancel := context.WithCancel(env.Context())
	defer cancel()
	h := hastening{ctx: ctx, env: env, expected: map[string]*replacement{}, leftOver: env.Facts().StagedManifests(facts.Etcd)}
	for _, component := range s.Risk.Restarts {
		h.expect(component)
	}
	s.Call.Meanwhile = func() {
		err := h.shareEtcdsGap()
		for _, component := range facts.StaticPods {
			err = errors.Join(err, h.hasten(component))
		}
		if err != nil && !failure.WasStopped(err) {
			env.Warn("a restart could not be hastened: " + err.Error())
		}
	}
	return s.Kubeadm.Do(env)
}

type hastening struct {
	ctx      context.Context
	env      Env
	expected map[string]*replacement // The pods whose manifests kubeadm has yet to replace, each with its present one.
	leftOver []string                // What earlier upgrades have staged for etcd.
}

func (h hastening) expect(component string) {
	if manifest := presentManifest(h.env, component); manifest != "" {
		h.expected[component] = prepareReplacement(h.ctx, h.env, component, manifest)
	}
}

// isReplaced reports whether kubeadm has just given a component its next manifest.
func (h hastening) isReplaced(component string) bool {
	r, manifest := h.expected[component], presentManifest(h.env, component)
	return r != nil && manifest != "" && manifest != r.manifest
}

func (h hastening) hasten(component string) error {
	if !h.isReplaced(component) {
		return nil
	}
	r := h.expected[component]
	delete(h.expected, component)
	r.manifest = presentManifest(h.env, component)
	f, err := h.env.ReadFacts()
	if err != nil || r.cgroup == "" || !f.Exists(r.cgroup) { // The next pod may be starting already.
		return err
	}
	return replace(h.env, r)
}

// moveLimit is far more than kubeadm takes from staging etcd's manifest to moving it.
const moveLimit = 10 * time.Second

// shareEtcdsGap keeps the API server away while etcd is replaced. It has to be told while kubeadm renews etcd's certificates,
// since it needs etcd in order to close its port.
func (h hastening) shareEtcdsGap() error {
	etcd, server := h.expected[facts.Etcd], h.expected[facts.APIServer]
	if etcd == nil || server == nil {
		return nil
	}
	f, err := h.env.ReadFacts()
	isNext := func(file string) bool {
		text, err := f.Content(file).Get()
		return err == nil && !slices.Contains(h.leftOver, file) && string(text) != etcd.manifest
	}
	if err != nil || !slices.ContainsFunc(f.StagedManifests(facts.Etcd), isNext) {
		return err
	}
	delete(h.expected, facts.APIServer)
	err = server.end(h.env)
	if err == nil {
		_ = h.env.Await("kubeadm to replace etcd", moveLimit, func(*facts.Facts) error { // It leaves a manifest that differs only in its layout.
			return errIf(!h.isReplaced(facts.Etcd), "it is renewing certificates")
		})
		err = h.hasten(facts.Etcd)
	}
	delete(h.expected, facts.Etcd)
	if err := errors.Join(err, server.release(h.env)); err != nil {
		return err
	}
	isUnchanged := func() bool { return presentManifest(h.env, facts.APIServer) == server.manifest }
	err = h.env.Await(facts.APIServer+" to come back", podProofLimit, func(f *facts.Facts) error {
		return errIf(isUnchanged() && f.Component(facts.APIServer).Fault() != nil, "it is not ready yet")
	})
	if err == nil && isUnchanged() {
		h.expect(facts.APIServer)
	}
	return err
}
