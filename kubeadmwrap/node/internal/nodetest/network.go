package nodetest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	ownAPIServer = "127.0.0.1:6443"
	ownEtcd      = "127.0.0.1:2379"
)

// result returns the body, or the error that a client would get.
func (a Answer) result(path string) (string, error) {
	switch {
	case a.Err != nil:
		return "", a.Err
	case a.Code == 0:
		return "", fmt.Errorf("%s: %w", path, errRefused)
	case a.Code != http.StatusOK:
		return "", &kubeapi.StatusError{Code: a.Code, Path: path, Body: a.Body}
	}
	return a.Body, nil
}

func (a Answer) response() *http.Response {
	return &http.Response{StatusCode: a.Code, Body: io.NopCloser(strings.NewReader(a.Body))}
}

func (m *Machine) Fetch(_ context.Context, url string) (string, error) {
	return m.Pages[url].result(url)
}

func (m *Machine) ServedCertificate(_ context.Context, address, name string) (*x509.Certificate, error) {
	certs := kubeapi.Certificates([]byte(cmp.Or(m.Served[address+" "+name], m.Served[address])))
	if certs == nil {
		return nil, errRefused
	}
	return certs[0], nil
}

func (m *Machine) API(k *kubeapi.Kubeconfig, address string) (host.API, error) {
	cert, err := k.ClientCertificate()
	if err != nil && !errors.Is(err, kubeapi.ErrNoCertificate) {
		return nil, err
	}
	expired := cert != nil && cert.NotAfter.Before(m.Time)
	return api{machine: m, user: UserOf(k), server: cmp.Or(address, k.Endpoint()), expired: expired}, nil
}

// anyOtherPath has the answer for what is not recorded, if that is not a 404.
const anyOtherPath = "*"

type api struct {
	machine      *Machine
	user, server string
	expired      bool
}

func (api) Close() {}

func (a api) WatchDrain(context.Context) func() bool { return func() bool { return a.machine.Drains } }

func (a api) Get(_ context.Context, path string, out any) error {
	answer := a.machine.Servers[a.server]
	switch {
	case answer.Code == 0:
	case a.expired:
		answer = Answer{Code: http.StatusUnauthorized}
	case path == nodesPath && a.machine.Objects[a.user][anyOtherPath].Code == 0:
		answer = a.machine.nodeList()
	case path == "/readyz":
		answer = cmp.Or(a.machine.Objects[a.user][path], answer)
	default:
		answer = cmp.Or(a.machine.Objects[a.user][path], a.machine.Objects[a.user][anyOtherPath], Answer{Code: http.StatusNotFound})
	}
	body, err := answer.result(path)
	if err != nil || out == nil {
		return err
	}
	return kubeapi.Decode([]byte(body), out)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return r(req) }

func etcdKey(req *http.Request) string {
	if req.GetBody == nil {
		return req.URL.String()
	}
	body, _ := req.GetBody()
	request, _ := io.ReadAll(body)
	return req.URL.String() + " " + string(request)
}

func (m *Machine) Etcd(etcdapi.Credentials) (http.RoundTripper, error) {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		key := etcdKey(req)
		answer := m.EtcdCalls[key]
		isUp := m.EtcdCalls["https://"+req.URL.Host+memberList].Code == http.StatusOK
		switch {
		case isUp && strings.HasSuffix(req.URL.Path, "/member/remove"):
			m.effect("remove etcd member")
			m.dropMember(key[strings.IndexByte(key, '{')+1 : len(key)-1])
			answer = Answer{Code: http.StatusOK, Body: "{}"}
		case isUp && m.maintain(path.Base(req.URL.Path)):
			answer = Answer{Code: http.StatusOK, Body: "{}"}
		case isUp && strings.HasSuffix(req.URL.Path, "/transfer-leadership"):
			m.effect("hand over etcd's leadership")
			answer = Answer{Code: http.StatusOK, Body: "{}"}
		case isUp && (strings.HasSuffix(req.URL.Path, "/grant") || strings.Contains(key, turnKey)):
			answer = m.turnAnswer(req)
		case isUp && strings.Contains(key, `"keys_only":false`):
			answer = m.valuesAnswer()
		case isUp && strings.HasSuffix(req.URL.Path, "/Snapshot"):
			answer = m.snapshotAnswer()
		case isUp && strings.HasSuffix(req.URL.Path, "/status") && req.URL.Host == ownEtcd: // It is recorded only at the advertised address.
			answer = Answer{Code: http.StatusOK, Body: "{}"}
		case answer.Code == 0:
			return nil, cmp.Or(answer.Err, errRefused)
		}
		return answer.response(), nil
	}), nil
}

const memberList = "/v3/cluster/member/list {}"

// dropMember takes the member that has the JSON field off every list. If it is this node's, its etcd ends.
func (m *Machine) dropMember(field string) {
	own, _ := m.look().Etcd().OrZero().Own()
	for key, answer := range m.EtcdCalls {
		var list struct{ Members []json.RawMessage }
		if strings.HasSuffix(key, memberList) && json.Unmarshal([]byte(answer.Body), &list) == nil {
			list.Members = slices.DeleteFunc(list.Members, func(member json.RawMessage) bool { return bytes.Contains(member, []byte(field)) })
			m.EtcdCalls[key] = jsonAnswer(list)
		}
	}
	if strings.Contains(field, fmt.Sprint(uint64(own.ID))) {
		m.Stop("etcd")
	}
}

func (m *Machine) valuesAnswer() Answer {
	var pairs []map[string][]byte
	for _, key := range slices.Sorted(maps.Keys(m.EtcdValues)) {
		pairs = append(pairs, map[string][]byte{"key": []byte(key), "value": []byte(m.EtcdValues[key])})
	}
	return jsonAnswer(map[string]any{"kvs": pairs})
}

func jsonAnswer(value any) Answer {
	body, _ := json.Marshal(value)
	return Answer{Code: http.StatusOK, Body: string(body)}
}
