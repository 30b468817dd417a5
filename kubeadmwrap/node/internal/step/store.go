package step

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

type object = map[string]any

// writeLimit covers an API server that has just restarted, and a write that another came between.
const writeLimit = time.Minute

// send makes a call that changes the cluster, with the node's own login.
func send(env Env, f *facts.Facts, method, path string, body any) error {
	login, err := f.Login().Get()
	if err != nil {
		return err
	}
	api, err := env.Host().API(f.Kubeconfig(login.File).OrZero(), login.Address)
	if err != nil {
		return err
	}
	defer api.Close()
	return api.Send(env.Context(), method, path, body, nil)
}

// keepTrying repeats a write, each time on a new look at the cluster.
func keepTrying(env Env, what string, write func(*facts.Facts) error) error {
	err := env.Await("the cluster to take "+what, writeLimit, write)
	if errors.Is(err, failure.Unhealthy) {
		return failure.Passing(0, failure.New(kubeadmwrap.ErrClusterUnreachable, err.Error(), "`kubeadm-shim status` shows what is wrong; then run this again"))
	}
	return err
}

// patchData sets keys of a ConfigMap, unless it has changed since the look.
func patchData(env Env, f *facts.Facts, name string, data object) error {
	patch := object{"metadata": object{"resourceVersion": f.ConfigMapRevision(name)}, "data": data}
	return send(env, f, http.MethodPatch, facts.ConfigMapsPath+"/"+name, patch)
}

// Store replaces a document that the cluster stores, unless someone else has done so meanwhile.
type Store struct {
	Old  facts.StoredDocument
	Text string
}

func (s Store) Describe() Description {
	return Description{Action: "store the configuration in " + s.Old.Path()}
}

func (s Store) Done(f *facts.Facts) bool {
	return f.ConfigMap(s.Old.ConfigMap).OrZero()[s.Old.Key] == s.Text
}

func (s Store) Do(env Env) error {
	if err := env.Replacing(s.Old.ConfigMap, s.Old.Path(), s.Text); err != nil {
		return err
	}
	var overtaken error
	err := keepTrying(env, s.Old.Path(), func(f *facts.Facts) error {
		switch data := f.ConfigMap(s.Old.ConfigMap); {
		case !data.Known() || s.Done(f):
			return data.Err()
		case data.OrZero()[s.Old.Key] != s.Old.Text:
			overtaken = failure.New(failure.Busy, "someone else has changed "+s.Old.Path()+" during this run", "run this again")
			return nil
		}
		return patchData(env, f, s.Old.ConfigMap, object{s.Old.Key: s.Text})
	})
	return cmp.Or(overtaken, err)
}

// historyKept is how many configurations a node may fall behind.
const historyKept = 10

// KeepHistory leaves a configuration that is about to be replaced where every node can read it, less its secrets.
type KeepHistory struct {
	alwaysDue
	Configuration *render.Configuration // With nil, it only takes the secrets out of those that are there.

	Shared, Text string // Another key of that ConfigMap, if set, and its text.
}

func (KeepHistory) Describe() Description { return Description{} }

func (s KeepHistory) Do(env Env) error {
	return keepTrying(env, "the earlier configuration", func(f *facts.Facts) error {
		history := f.History()
		if history.Unreadable() {
			return history.Err()
		}
		if err := letNodesReadHistory(env, f); err != nil {
			return err
		}
		all := []render.Configuration{}
		for _, c := range history.OrZero() {
			all = append(all, c.WithoutSecrets())
		}
		if s.Configuration != nil {
			newest := s.Configuration.WithoutSecrets()
			all = slices.DeleteFunc(all, func(c render.Configuration) bool { return reflect.DeepEqual(c, newest) })
			all = append(all, newest)
		}
		text, _ := json.Marshal(all[max(0, len(all)-historyKept):]) // It holds only text.
		data := object{"format": facts.HistoryFormat, "configurations": string(text)}
		if s.Shared != "" {
			data[s.Shared] = s.Text
		}
		if history.Known() {
			return patchData(env, f, facts.HistoryName, data)
		}
		return send(env, f, http.MethodPost, facts.ConfigMapsPath, object{"metadata": object{"name": facts.HistoryName}, "data": data})
	})
}

func letNodesReadHistory(env Env, f *facts.Facts) error {
	const group = "rbac.authorization.k8s.io"
	create := func(resource string, fields object) error {
		fields["metadata"] = object{"name": facts.HistoryName}
		err := send(env, f, http.MethodPost, "/apis/"+group+"/v1/namespaces/kube-system/"+resource, fields)
		if kubeapi.Status(err) == http.StatusConflict { // It is there.
			return nil
		}
		return err
	}
	rule := object{"apiGroups": []string{""}, "resources": []string{"configmaps"}, "resourceNames": []string{facts.HistoryName}, "verbs": []string{"get"}}
	if err := create("roles", object{"rules": []object{rule}}); err != nil {
		return err
	}
	return create("rolebindings", object{
		"roleRef":  object{"apiGroup": group, "kind": "Role", "name": facts.HistoryName},
		"subjects": []object{{"apiGroup": group, "kind": "Group", "name": "system:nodes"}},
	})
}
