package etcdapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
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
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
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

	readSnapshot(t, client)
	takeTurns(t, client)
	assert.NoError(t, client.HandOver(ctx, clientURL, status.Leader), "it leads already")
	assert.ErrorContains(t, client.HandOver(ctx, clientURL, status.Leader+1), "transferee")

	if !strings.HasPrefix(status.Version, "3.3.") { // It has no learners.
		learner := addMember(t, client, "http://127.0.0.1:2390", true)
		assert.True(t, learner.IsLearner)
		require.NoError(t, removeMember(t, client, learner.ID))
		assert.NoError(t, removeMember(t, client, learner.ID), "it is gone already")
	}
	assert.NoError(t, removeMember(t, client, status.Leader+1), "there is no such member")

	addMember(t, client, "http://127.0.0.1:2391", false) // It never starts, so the quorum is lost.
	assert.ErrorIs(t, client.ConfirmQuorum(soon(t), clientURL), context.DeadlineExceeded)
	members, err = client.Members(ctx, clientURL)
	require.NoError(t, err)
	assert.Len(t, members, 2)
	assert.NoError(t, client.Scan(ctx, clientURL, func(string, []byte) bool { return false }))
	_, err = client.Holder(ctx, clientURL, Lock{Key: "/turn"})
	assert.NoError(t, err)
}

func takeTurns(t *testing.T, client Client) {
	first, second := Lock{"/turn", "cp1", time.Minute}, Lock{"/turn", "cp2", 2 * time.Second}
	claim := func(lock Lock) bool {
		isOurs, err := client.Claim(t.Context(), clientURL, lock)
		require.NoError(t, err)
		return isOurs
	}
	holder := func() string {
		name, err := client.Holder(t.Context(), clientURL, first)
		require.NoError(t, err)
		return name
	}
	assert.Empty(t, holder())
	assert.Equal(t, []bool{true, true, false}, []bool{claim(first), claim(first), claim(second)})
	require.NoError(t, client.Release(t.Context(), clientURL, second))
	assert.Equal(t, "cp1", holder())
	require.NoError(t, client.Release(t.Context(), clientURL, first))
	assert.True(t, claim(second))
	for deadline := time.Now().Add(time.Minute); !claim(first); time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the lock did not run out")
	}

	status, err := client.Status(t.Context(), clientURL)
	require.NoError(t, err)
	setAlarm := func(action string) {
		alarm := object{"action": action, "alarm": "NOSPACE", "memberID": fmt.Sprint(uint64(status.Leader))}
		require.NoError(t, client.call(t.Context(), clientURL, "maintenance/alarm", alarm, &struct{}{}))
	}
	setAlarm("ACTIVATE")
	_, err = client.Claim(t.Context(), clientURL, first)
	assert.ErrorIs(t, err, ErrFull)
	setAlarm("DEACTIVATE")
}

// readSnapshot requires that a snapshot says what the running etcd does, and that damage to it shows.
func readSnapshot(t *testing.T, client Client) {
	ctx, file := t.Context(), t.TempDir()+"/snapshot.db"
	for _, value := range []string{"old", "new"} {
		require.NoError(t, client.call(ctx, clientURL, "kv/put", map[string]any{"key": []byte("/first"), "value": []byte(value)}, &struct{}{}))
	}
	large := bytes.Repeat([]byte("v"), 1<<20) // Together they are more than Replay reads at once.
	for i := range 9 {
		require.NoError(t, client.call(ctx, clientURL, "kv/put", map[string]any{"key": fmt.Append(nil, "/large/", i), "value": large}, &struct{}{}))
	}
	require.NoError(t, client.call(ctx, clientURL, "kv/deleterange", map[string]any{"key": []byte("/second")}, &struct{}{}))
	status, err := client.Status(ctx, clientURL)
	require.NoError(t, err)
	var snapshot bytes.Buffer
	require.NoError(t, client.Snapshot(ctx, clientURL, &snapshot))
	whole := snapshot.Bytes()
	require.NoError(t, os.WriteFile(file, whole, 0o600))

	summary, err := etcddb.Inspect(file, "/first", "/second", "/never")
	require.NoError(t, err)
	assert.Equal(t, etcddb.Summary{
		Digest:   fmt.Sprintf("%x", sha256.Sum256(whole)),
		Revision: status.Header.Revision,
		Version:  status.Version[:len("3.5.")] + "0",
		PeerURLs: []string{"http://localhost:2380"},
		Values:   map[string][]byte{"/first": []byte("new")},
	}, summary)

	var writes []string
	require.NoError(t, etcddb.Replay(file, func(key string, value []byte) {
		writes = append(writes, fmt.Sprint(key, " ", len(value), value == nil))
	}))
	assert.Len(t, writes, int(status.Header.Revision-1))
	assert.Equal(t, []string{"/large/8 1048576 false", "/second 0 true"}, writes[len(writes)-2:])

	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	zeros := make([]byte, 8192)
	hashOfZeros := sha256.Sum256(zeros)
	for _, damaged := range [][]byte{nil, flipped, whole[:len(whole)-sha256.Size], whole[:len(whole)-4096], append(zeros, hashOfZeros[:]...)} {
		require.NoError(t, os.WriteFile(file, damaged, 0o600))
		_, err = etcddb.Inspect(file)
		assert.ErrorIs(t, err, etcddb.ErrDamaged)
	}
}

func addMember(t *testing.T, client Client, peerURL string, isLearner bool) Member {
	t.Helper()
	awaitLastChange(t, client)
	request := map[string]any{"peerURLs": []string{peerURL}, "isLearner": isLearner}
	var added struct{ Member Member }
	require.NoError(t, client.call(t.Context(), clientURL, "cluster/member/add", request, &added))
	return added.Member
}

func removeMember(t *testing.T, client Client, id ID) error {
	t.Helper()
	awaitLastChange(t, client)
	return client.RemoveMember(t.Context(), clientURL, id)
}

// awaitLastChange makes a write, which ends only after the last change of members has been applied.
// etcd answers such a change a moment earlier, and drops, with no answer, another that comes in between.
func awaitLastChange(t *testing.T, client Client) {
	t.Helper()
	require.NoError(t, client.call(t.Context(), clientURL, "kv/put", map[string]any{"key": []byte("/first")}, &struct{}{}))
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
