package step

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// ProveProxy has this node's kube-proxy replaced, and waits until the new pod works. It reads its ConfigMap as it starts.
type ProveProxy struct{ alwaysDue }

func (ProveProxy) Describe() Description {
	return Description{Action: "restart this node's " + facts.Proxy, Risk: Risk{Restarts: []string{facts.Proxy}}}
}

func (ProveProxy) Do(env Env) error {
	began, old := env.Facts().Now, ""
	err := keepTrying(env, "the deletion of a pod", func(f *facts.Facts) error {
		pod := f.ProxyPod()
		old = pod.OrZero().Metadata.Name
		if pod.Unreadable() || pod.Absent() {
			return pod.Err()
		}
		if err := send(env, f, http.MethodDelete, facts.PodsPath+"/"+old, nil); !kubeapi.IsNotFound(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}

	var healthy streak
	var hopeless error
	err = env.Await(facts.Proxy+" to come back", podProofLimit, func(f *facts.Facts) error {
		pod := f.ProxyPod()
		name, fault := pod.OrZero().Metadata.Name, pod.Err()
		switch {
		case fault != nil:
		case name != old && pod.OrZero().HasRestarted():
			hopeless = errors.New(facts.Proxy + " ended after it was started")
			return nil
		case name == old || !pod.OrZero().Ready():
			fault = errors.New("its new pod is not ready")
		}
		return healthy.pending(holdOf(facts.Proxy), name, f.Now, fault)
	})
	return withLog(env.Facts(), facts.Proxy, began, cmp.Or(hopeless, err))
}

// RollProxy has the DaemonSet replace kube-proxy's pods, one node after another, by an annotation that says what for.
type RollProxy struct{ Key, Value string }

// RollProxyFor returns that step for a configuration.
func RollProxyFor(text string) RollProxy {
	return RollProxy{facts.ProxyDigestAnnotation, journal.Digest(text)}
}

func (RollProxy) Describe() Description {
	return Description{Action: "begin a rolling restart of " + facts.Proxy, Risk: Risk{Restarts: []string{facts.Proxy}}}
}

func (s RollProxy) Done(f *facts.Facts) bool {
	return f.ProxyAnnotation(s.Key).OrZero() == s.Value
}

func (s RollProxy) Do(env Env) error {
	return keepTrying(env, "the restart of "+facts.Proxy, func(f *facts.Facts) error {
		return send(env, f, http.MethodPatch, facts.ProxyPath, object{"spec": object{"template": annotated(s.Key, s.Value)}})
	})
}
