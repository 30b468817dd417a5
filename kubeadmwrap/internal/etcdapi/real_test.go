package etcdapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const clientURL = "https://127.0.0.1:2379" // On the throwaway host.

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// It uses each etcd that the lab has fetched.
func TestRealEtcd(t *testing.T) {
	cache := cmp.Or(os.Getenv("LAB_CACHE"), os.Getenv("HOME")+"/.cache/kubeadm-lab")
	programs, _ := filepath.Glob(cache + "/etcd-*/etcd")
	if programs == nil {
		require.Empty(t, os.Getenv("CI"), "CI lacks etcd")
		t.Skip("needs etcd (make test RELEASES=all)")
	}
	t.Setenv("LAB_CACHE", cache) // The throwaway host has another home directory.
	if !sandbox.Enter(t) {
		return
	}
	for _, program := range programs {
		t.Run(filepath.Base(filepath.Dir(program)), func(t *testing.T) { makeEveryCall(t, startEtcd(t, program)) })
	}
}

func makeEveryCall(t *testing.T, client Client) {
	ctx := t.Context()
	status, err := client.Status(ctx, clientURL)
	require.NoError(t, err)
	assert.Equal(t, status.Header.ID, status.Leader)
	members, err := client.Members(ctx, clientURL)
	require.NoError(t, err)
	assert.Equal(t, []Member{{ID: status.Leader, Name: "cp1", PeerURLs: []string{"http://localhost:2380"}, ClientURLs: []string{clientURL}}}, members)

	for _, key := range []string{"/first", "/second"} {
		require.NoError(t, client.call(ctx, clientURL, "kv/put", map[string]any{"key": []byte(key)}, &struct{}{}))
	}
	keys, more, err := client.Keys(ctx, clientURL, 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"/first"}, keys)
	assert.True(t, more)

	const many = 600 // More than two pages.
	for i := range many {
		require.NoError(t, client.call(ctx, clientURL, "kv/put", map[string]any{"key": fmt.Append(nil, "/n/", i), "value": []byte("v")}, &struct{}{}))
	}
	values := ""
	require.NoError(t, client.Scan(ctx, clientURL, func(_ string, value []byte) bool {
		values += string(value)
		return true
	}))
	assert.Equal(t, strings.Repeat("v", many), values)

	err = client.call(ctx, clientURL, "kv/range", struct{}{}, &struct{}{})
	requireRefusal(t, err, Error{3, "etcdserver: key is not provided"})

	var snapshot bytes.Buffer
	require.NoError(t, client.Snapshot(ctx, clientURL, &snapshot))
	assert.Equal(t, 32, snapshot.Len()%512, "by this a restore knows that the file has a hash")

	if !strings.HasPrefix(status.Version, "3.3.") { // It has no learners.
		learner := addMember(t, client, "http://127.0.0.1:2390", true)
		assert.True(t, learner.IsLearner)
		require.NoError(t, client.RemoveMember(ctx, clientURL, learner.ID))
		assert.NoError(t, client.RemoveMember(ctx, clientURL, learner.ID), "it is gone already")
	}
	assert.NoError(t, client.RemoveMember(ctx, clientURL, status.Leader+1), "there is no such member")

	addMember(t, client, "http://127.0.0.1:2391", false) // It never starts, so the quorum is lost.
	assert.ErrorIs(t, client.ConfirmQuorum(soon(t), clientURL), context.DeadlineExceeded)
	members, err = client.Members(ctx, clientURL)
	require.NoError(t, err)
	assert.Len(t, members, 2)
}

func addMember(t *testing.T, client Client, peerURL string, isLearner bool) Member {
	t.Helper()
	request := map[string]any{"peerURLs": []string{peerURL}, "isLearner": isLearner}
	var added struct{ Member Member }
	require.NoError(t, client.call(t.Context(), clientURL, "cluster/member/add", request, &added))
	return added.Member
}

// startEtcd starts a cluster of one member, which demands a client certificate as kubeadm's does.
func startEtcd(t *testing.T, program string) Client {
	t.Helper()
	dir := t.TempDir()
	credentials := newCredentials(t)
	require.NoError(t, os.WriteFile(dir+"/cert", credentials.Cert, 0o600))
	require.NoError(t, os.WriteFile(dir+"/key", credentials.Key, 0o600))
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, "--name=cp1", "--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--client-cert-auth", "--trusted-ca-file=cert", "--cert-file=cert", "--key-file=key")
	cmd.Dir = dir
	cmd.Stderr = &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has ended, which kills it.
		if t.Failed() {
			t.Log(log.String())
		}
	})

	client := newClient(t, credentials)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, client.ConfirmQuorum(t.Context(), clientURL))
	}, 30*time.Second, 50*time.Millisecond)
	return client
}
