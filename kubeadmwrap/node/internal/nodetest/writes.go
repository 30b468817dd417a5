package nodetest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// Send plays a write to the cluster, which each user who may read the object then sees.
func (a api) Send(ctx context.Context, method, path string, object, out any) error {
	m := a.machine
	if err := a.Get(ctx, "/readyz", nil); err != nil {
		return err
	}
	if answer, storesNothing := m.answerWithoutEffect(path); storesNothing {
		body, err := cmp.Or(m.Objects[a.user][path], m.Objects[a.user][anyOtherPath], answer).result(path)
		return cmp.Or(err, kubeapi.Decode([]byte(body), out))
	}
	m.effect(method + " " + path)
	var sent document.Document
	_ = json.Unmarshal([]byte(jsonAnswer(object).Body), &sent)
	switch method {
	case http.MethodPost:
		for _, member := range m.members() {
			member.AddObject(path+"/"+sent.Text("metadata.name"), jsonAnswer(sent).Body)
		}
	case http.MethodPatch:
		for _, member := range m.members() {
			member.patch(path, sent)
		}
		if m.OnPatch != nil {
			m.OnPatch(path)
		}
	case http.MethodDelete:
		if strings.HasPrefix(path, facts.NodePath("")) {
			for _, answers := range m.Objects {
				answers[path] = Answer{Code: http.StatusNotFound}
			}
			break
		}
		m.replaceProxyPod(path[strings.LastIndexByte(path, '/')+1:])
	}
	return nil
}

// answerWithoutEffect plays the dry run of a lease's renewal, and the request for a service account's token.
func (m *Machine) answerWithoutEffect(path string) (Answer, bool) {
	type object = map[string]any
	if strings.HasSuffix(path, "/token") {
		return jsonAnswer(object{"status": object{"token": "of a service account"}}), true
	}
	return jsonAnswer(object{"spec": object{"renewTime": m.Time}}), strings.HasSuffix(path, "?dryRun=All")
}

func (m *Machine) patch(path string, patch document.Document) {
	for _, answers := range m.Objects {
		var stored document.Document
		if answers[path].Code == http.StatusOK && json.Unmarshal([]byte(answers[path].Body), &stored) == nil {
			stored.Overlay(patch)
			answers[path] = jsonAnswer(stored)
		}
	}
}

// Stored returns a document that the cluster stores.
func (m *Machine) Stored(kind string) facts.StoredDocument {
	return m.look().Stored(kind).OrZero()
}

func (m *Machine) look() *facts.Facts {
	f, err := facts.Observe(m.t.Context(), m, m.Client(), "")
	if err != nil {
		m.t.Fatal(err)
	}
	return f
}

// AddNode gives the cluster a Node with an address.
func (m *Machine) AddNode(name, address string) {
	m.AddObject(facts.NodePath(name), fmt.Sprintf(`{"metadata":{"name":%q},"status":{"addresses":[{"address":%q}]}}`, name, address))
}

// AddObject makes the API server give every user that answer at a path.
func (m *Machine) AddObject(path, body string) {
	for _, answers := range m.Objects {
		answers[path] = Answer{Code: http.StatusOK, Body: body}
	}
}

// EditStored changes a stored document, as `kubectl edit` would.
func (m *Machine) EditStored(kind string, edit func(document.Document)) {
	stored := m.Stored(kind)
	d := m.parse(stored.Text)
	edit(d)
	m.patch(facts.ConfigMapsPath+"/"+stored.ConfigMap, document.Document{"data": map[string]any{stored.Key: d.String()}})
}

func (m *Machine) replaceProxyPod(name string) {
	const pods, healthy, restarted = "k8s-app%3Dkube-proxy", `"restartCount":0`, `"restartCount":1`
	m.EditObjects(pods, name, fmt.Sprint(name, "x"))
	m.EditObjects(pods, `"phase":"Pending"`, `"containerStatuses":[{`+healthy+`}]`) // It was recorded before it ran.
	m.EditObjects(pods, `"type":"PodScheduled"`, `"type":"Ready"`)
	m.EditObjects(pods, restarted, healthy)
	if strings.Contains(m.Stored(document.ProxyKind).Text, Fatal) {
		m.EditObjects(pods, healthy, restarted)
	}
}
