package node

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const defaultKeyFile = "/etc/kubernetes/encryption/config.yaml"

func wholeFile(resource string, keys ...string) string {
	return "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n" + keysFor(resource, keys...)
}

func encryptBy(file string) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureEncryption(s.t.Context(), []byte(file)) }
}

// A keyring plays what API servers do with their keys, on one etcd that has a Secret and a ConfigMap.
type keyring struct {
	values map[string]string
	loaded map[*subject]encryption.Config
}

func playKeys(nodes ...*subject) *keyring {
	k := &keyring{values: map[string]string{secretKey: "k8s\x00plain", "/registry/configmaps/a/b": "k8s\x00plain"}, loaded: map[*subject]encryption.Config{}}
	for _, s := range nodes {
		s.EtcdValues, k.loaded[s] = k.values, encryption.Config{}
		s.OnStart = func(component string) {
			if component == facts.APIServer && strings.Contains(s.Files[facts.ManifestPath(component)].Text, keysFlag) {
				k.loaded[s], _ = encryption.Parse([]byte(s.Files[defaultKeyFile].Text))
			} else if component == facts.APIServer {
				k.loaded[s] = encryption.Config{}
			}
		}
		s.OnPatch = func(path string) {
			if resource, isOurs := strings.CutPrefix(path, "/api/v1/namespaces/a/"); isOurs {
				key := "/registry/" + strings.TrimSuffix(resource, "/b") + "/a/b"
				k.values[key] = k.asWrittenBy(s, key)
			}
		}
	}
	return k
}

func objectAt(key, value string) encryption.Object {
	o, _ := encryption.ObjectAt("/registry", key, []byte(value))
	return o
}

func (k *keyring) asWrittenBy(s *subject, key string) string {
	for _, value := range []string{sealedWith("key1"), sealedWith("key2")} {
		if k.loaded[s].IsAsWritten(objectAt(key, value)) {
			return value
		}
	}
	return "k8s\x00plain"
}

// allIsRead fails unless each API server reads what is stored, and what any would write now.
func (k *keyring) allIsRead() error {
	for key, stored := range k.values {
		for writer := range k.loaded {
			for _, reader := range k.loaded {
				for _, o := range []encryption.Object{objectAt(key, stored), objectAt(key, k.asWrittenBy(writer, key))} {
					if !reader.Reads(o) {
						return fmt.Errorf("an API server cannot read %v", o)
					}
				}
			}
		}
	}
	return nil
}

func TestNoAPIServerWritesWhatAnotherCannotRead(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		nodes := loadCluster(t, false)
		keys := playKeys(nodes...)
		for _, c := range []struct{ file, secret, configMap string }{
			{wholeFile("secrets", "key1"), "key1", ""},
			{wholeFile("*.", "key2"), "key2", "key2"},
			{wholeFile("secrets", "identity"), "", ""},
		} {
			inAnyOrder(t, seed, nodes, encryptBy(c.file), keys.allIsRead)
			assert.Equal(t, c.secret, objectAt(secretKey, keys.values[secretKey]).KeyName)
			assert.Equal(t, c.configMap, objectAt(secretKey, keys.values["/registry/configmaps/a/b"]).KeyName)
			for _, s := range nodes {
				assert.Equal(t, c.file, s.Files[defaultKeyFile].Text)
				assert.NotContains(t, fmt.Sprint(s.Objects), base64.StdEncoding.EncodeToString(secretOf("key2")))
			}
		}
	})
}

func TestKeyIsReplacedOnOneControlPlane(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	playKeys(s)
	tested, err := s.test(encryptBy(wholeFile("secrets", "key1")))
	require.NoError(t, err)
	assert.True(t, tested.Changed)
	for _, key := range []string{"key1", "key2"} {
		outcome, err := encryptBy(wholeFile("secrets", key))(s)
		require.NoError(t, err)
		assert.Regexp(t, "^back up.*reconfigure kube-apiserver.*;rewrite the objects[^;]*;take the snapshot[^;]*;back up[^;]*;try[^;]*;reconfigure kube-apiserver$", strings.Join(outcome.Actions, ";"))
		assert.NotContains(t, fmt.Sprintf("%+v", outcome), base64.StdEncoding.EncodeToString(secretOf(key)))
		s.holds(encryptBy(wholeFile("secrets", key)))
	}
	s.holds(pruning(configOf(clusterDoc)))

	clash := strings.Replace(wholeFile("secrets", "key1"), "key1", "key2", 1)
	assert.Contains(t, s.refuses(encryptBy(clash), ErrImmutable).Message, "key2")
	for _, bad := range []string{"", "kind: Pod", wholeFile("secrets", "k"), wholeFile("secrets")} {
		s.refuses(encryptBy(bad), kubeadmwrap.ErrUsage)
	}
	load(t, nodetest.Newest, nodetest.Worker).refuses(encryptBy(clash), ErrRoleMismatch)
}

func TestOldKeyStaysWhileAnObjectNeedsIt(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	playKeys(s)
	_, err := encryptBy(wholeFile("secrets", "key1"))(s)
	require.NoError(t, err)
	s.OnPatch = nil // As if a webhook refused.
	_, err = encryptBy(wholeFile("secrets", "key2"))(s)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Message, secretKey)
	assert.Contains(t, s.Files[defaultKeyFile].Text, "key1")
}

func TestSilentControlPlaneHoldsTheKeyChangeUp(t *testing.T) {
	nodes := loadCluster(t, false)
	playKeys(nodes...)
	for _, s := range nodes[:2] {
		_, err := encryptBy(wholeFile("secrets", "key1"))(s)
		requireCode(t, err, ErrWaiting)
	}
	outcome, _ := encryptBy(wholeFile("secrets", "key1"))(nodes[0])
	assert.Equal(t, []string{"cp3"}, outcome.WaitingFor)

	t.Log("another file does not count")
	outcome, _ = encryptBy(wholeFile("secrets", "key2"))(nodes[2])
	assert.Equal(t, []string{"cp1", "cp2"}, outcome.WaitingFor)
}

func TestFileThatWasReplacedByHandIsNotLoadedUnasked(t *testing.T) {
	nodes := loadCluster(t, false)
	inAnyOrder(t, 0, nodes, encryptBy(wholeFile("secrets", "key1")), playKeys(nodes...).allIsRead)
	s, next := nodes[0], wholeFile("secrets", "key2", "key1")
	s.Time = s.Time.Add(time.Hour)
	s.Put(defaultKeyFile, next)
	assert.Contains(t, s.refuses(encryptBy(next), ErrDrift).Hint, facts.KeptDir)
}
