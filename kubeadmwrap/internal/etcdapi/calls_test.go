package etcdapi

import (
	"math"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMembers(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, `{"header":{"member_id":"10276657743932975437"},"members":[
		{"ID":"10276657743932975437","name":"cp1","peerURLs":["https://cp1:2380"],"clientURLs":["https://cp1:2379"]},
		{"ID":"18446744073709551615","peerURLs":["https://cp2:2380"],"isLearner":true}]}`))
	members, err := g.client.Members(t.Context(), g.url)
	require.NoError(t, err)
	assert.Equal(t, []Member{
		{ID: 10276657743932975437, Name: "cp1", PeerURLs: []string{"https://cp1:2380"}, ClientURLs: []string{"https://cp1:2379"}},
		{ID: math.MaxUint64, PeerURLs: []string{"https://cp2:2380"}, IsLearner: true},
	}, members)
	assert.Equal(t, "8e9e05c52164694d", members[0].ID.String())
	assert.Equal(t, []string{"POST /v3/cluster/member/list {}"}, g.seen())
}

func TestEmptyMemberListIsAnError(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, `{"header":{}}`))
	_, err := g.client.Members(t.Context(), g.url)
	assert.EqualError(t, err, g.url+" lists no member")
}

func TestStatus(t *testing.T) {
	const header = `"header":{"cluster_id":"14841639068965178418","member_id":"10276657743932975437","revision":"1"}`
	for body, leader := range map[string]ID{
		`{` + header + `,"version":"3.4.3","dbSize":"28672","leader":"18446744073709551615"}`:    math.MaxUint64,
		`{` + header + `,"version":"3.4.3","dbSize":"28672","errors":["etcdserver: no leader"]}`: 0,
	} {
		g := startGateway(t, answer(http.StatusOK, body))
		status, err := g.client.Status(t.Context(), g.url)
		require.NoError(t, err)
		assert.Equal(t, ID(10276657743932975437), status.Header.ID)
		assert.Equal(t, leader, status.Leader)
		assert.Equal(t, "3.4.3", status.Version)
	}
}

// With "serializable", a member would answer without a quorum.
func TestConfirmQuorumMakesALinearizableRead(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, `{"header":{"revision":"1"}}`))
	require.NoError(t, g.client.ConfirmQuorum(t.Context(), g.url))
	assert.Equal(t, []string{`POST /v3/kv/range {"key":"aGVhbHRo","keys_only":true}`}, g.seen())
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		body string
		keys []string
		more bool
	}{
		{`{"header":{"revision":"1"}}`, nil, false},
		{`{"kvs":[{"key":"L2E=","version":"1"}],"count":"1"}`, []string{"/a"}, false},
		{`{"kvs":[{"key":"L2E="},{"key":"/wA="}],"more":true,"count":"3"}`, []string{"/a", "\xff\x00"}, true},
	} {
		g := startGateway(t, answer(http.StatusOK, c.body))
		keys, more, err := g.client.Keys(t.Context(), g.url, 2)
		require.NoError(t, err, c.body)
		assert.Equal(t, c.keys, keys, c.body)
		assert.Equal(t, c.more, more, c.body)
		assert.Equal(t, []string{`POST /v3/kv/range {"key":"AA==","range_end":"AA==","limit":2,"keys_only":true}`}, g.seen())
	}
}

func TestRefusalIsNotAnEmptyAnswer(t *testing.T) {
	g := startGateway(t, answer(http.StatusServiceUnavailable, `{"code":14,"message":"etcdserver: no leader"}`))
	want := Error{14, "etcdserver: no leader"}
	_, _, err := g.client.Keys(t.Context(), g.url, 1)
	requireRefusal(t, err, want)
	_, err = g.client.Members(t.Context(), g.url)
	requireRefusal(t, err, want)
	_, err = g.client.Status(t.Context(), g.url)
	requireRefusal(t, err, want)
}

func TestRemoveMember(t *testing.T) {
	for name, c := range map[string]struct {
		status    int
		body      string
		wantError string
	}{
		"removed":               {200, `{"header":{},"members":[{"ID":"1"}]}`, ""},
		"gone already on 3.3":   {404, `{"error":"etcdserver: member not found","code":5}`, ""},
		"gone already on 3.6":   {404, `{"code":5,"message":"etcdserver: member not found"}`, ""},
		"would cost the quorum": {503, `{"code":14,"message":"etcdserver: unhealthy cluster"}`, "unhealthy cluster"},
		"no gateway":            {404, "404 page not found\n", "no JSON gateway"},
	} {
		g := startGateway(t, answer(c.status, c.body))
		err := g.client.RemoveMember(t.Context(), g.url, math.MaxUint64)
		if c.wantError == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.wantError, name)
		}
		assert.Equal(t, `POST /v3/cluster/member/remove {"ID":"18446744073709551615"}`, g.seen()[0], name)
	}
}
