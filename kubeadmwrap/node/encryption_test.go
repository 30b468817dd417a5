package node

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcddb"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const (
	keyFile    = pki + "/keys.yaml"
	keysFlag   = "--encryption-provider-config="
	secretKey  = "/registry/secrets/a/b"
	secretPath = "/api/v1/namespaces/a/secrets/b"
)

// secretOf returns that of a key whose name has four letters.
func secretOf(name string) []byte { return []byte(strings.Repeat(name, 8)) }

// keysFor returns an encryption file for one resource. The key "identity" stands for that provider.
func keysFor(resource string, keys ...string) string {
	var providers []string
	for _, name := range keys {
		provider := fmt.Sprintf("{aescbc: {keys: [{name: %s, secret: %s}]}}", name, base64.StdEncoding.EncodeToString(secretOf(name)))
		if name == "identity" {
			provider = "{identity: {}}"
		}
		providers = append(providers, provider)
	}
	return fmt.Sprintf("resources: [{resources: [%q], providers: [%s]}]\n", resource, strings.Join(providers, ", "))
}

// sealedWith returns an object as an API server stores it with that key.
func sealedWith(name string) string {
	block, _ := aes.NewCipher(secretOf(name))
	data := []byte(strings.Repeat("v", aes.BlockSize) + "k8s\x00an object..\x01")
	cipher.NewCBCEncrypter(block, data[:aes.BlockSize]).CryptBlocks(data[aes.BlockSize:], data[aes.BlockSize:])
	return "k8s:enc:aescbc:v1:" + name + ":" + string(data)
}

// encryptWith has the cluster run an encryption file.
func (s *subject) encryptWith(text string) {
	s.t.Helper()
	s.Put(keyFile, text)
	s.changes(configWith("--apiserver-extra-args=encryption-provider-config=" + keyFile))
	s.Time = s.Time.Add(time.Hour)
}

// loadEncrypted returns a cluster with one Secret, which key1 has encrypted.
func loadEncrypted(t *testing.T, recording string) *subject {
	s := load(t, release, recording)
	s.encryptWith(keysFor("secrets", "key1"))
	s.EtcdValues = map[string]string{"/registry/configmaps/a/b": "k8s\x00plain", secretKey: sealedWith("key1")}
	s.answerForSecret(http.StatusOK)
	return s
}

func (s *subject) answerForSecret(code int) {
	for _, answers := range s.Objects {
		answers[secretPath] = nodetest.Answer{Code: code, Body: "{}"}
	}
}

var (
	changeOfFlag = merging(configWith("--apiserver-extra-args=event-ttl=2h"))

	// startsOfTheAPIServer are the calls that start one on the file that the manifest names.
	startsOfTheAPIServer = map[string]goalCall{
		"config":  changeOfFlag,
		"a name":  configWith("--apiserver-cert-extra-sans=api.example"),
		"cgroups": configOf(kubeletDoc + "cgroupDriver: cgroupfs"),
		"certs":   renewAll,
		"upgrade": withDiscardDrift(upgradeWith()),
	}
)

func TestNoGoalStartsAnAPIServerWithoutItsKeys(t *testing.T) {
	otherSecret := strings.Replace(keysFor("secrets", "key2"), "name: key2", "name: key1", 1)
	for goal, call := range startsOfTheAPIServer {
		t.Run(goal, func(t *testing.T) {
			s := loadEncrypted(t, nodetest.Single)
			for _, edited := range []string{keysFor("secrets", "key2", "identity"), otherSecret, keysFor("events", "key1")} {
				s.Files[keyFile] = nodetest.File{Text: edited} // A copy keeps its time, so the file looks older than the process.
				refusal := s.refuses(call, ErrImmutable)
				assert.Contains(t, refusal.Message, secretKey)
				assert.Contains(t, refusal.Hint, "list secrets with the aescbc key key1")
			}
			s.Put(keyFile, keysFor("*.*", "key1"))
			assert.Contains(t, s.refuses(call, ErrImmutable).Hint, "add `identity: {}` as the last provider for configmaps")
			s.Put(keyFile, "resources: {"+keysFor("secrets", "key1"))
			assert.NotContains(t, s.refuses(call, ErrImmutable).Message, "key1")

			s.Put(keyFile, keysFor("*.*", "key2", "key1", "identity"))
			s.changes(call)
		})
	}
}

func TestObjectThatIsUnreadableAlreadyDoesNotBlock(t *testing.T) {
	for goal, call := range startsOfTheAPIServer {
		t.Run(goal, func(t *testing.T) {
			s := loadEncrypted(t, nodetest.Single)
			s.Put(keyFile, keysFor("secrets", "key2"))
			s.answerForSecret(http.StatusForbidden)
			s.refuses(call, ErrImmutable)
			s.answerForSecret(http.StatusInternalServerError)
			s.changes(call)
		})
	}
}

func TestKeysBlockNoWayOutOfAnEmergency(t *testing.T) {
	t.Log("certificates have expired, and an object's key was lost long ago")
	s := loadEncrypted(t, nodetest.Single)
	s.EtcdValues["/registry/secrets/a/old"] = sealedWith("key0")
	s.Expire(pki+"/apiserver-etcd-client.crt", -time.Hour)
	s.Expire(facts.AdminConf, -time.Hour)
	_, err := renewDue(s)
	require.NoError(t, err)
	assert.True(t, s.Did(restartOf(facts.APIServer)))

	t.Log("etcd cannot be read, and the file is the one that the process has")
	s.Unplug(":2379")
	s.Expire(pki+"/apiserver.crt", time.Hour)
	s.changes(renewDue)
}

func TestEncryptionStaysWhileObjectsNeedIt(t *testing.T) {
	s := loadEncrypted(t, nodetest.Single)
	moveTo := func(file string) goalCall {
		return configWith("--apiserver-extra-args=encryption-provider-config=" + pki + file)
	}
	s.Put(pki+"/same.yaml", keysFor("secrets", "key1"))
	s.Put(pki+"/other.yaml", keysFor("configmaps", "key1", "identity"))
	plain := configWith("--apiserver-extra-args=")
	assert.Regexp(t, "^keep encryption-provider-config", s.refuses(plain, ErrImmutable).Hint)
	s.refuses(configOf(clusterDoc), ErrWouldRemove)
	s.refuses(pruning(configOf(clusterDoc)), ErrImmutable)
	s.refuses(moveTo("/other.yaml"), ErrImmutable)
	s.refuses(moveTo("/missing.yaml"), ErrUnhealthy)
	s.changes(moveTo("/same.yaml"))

	delete(s.EtcdValues, secretKey)
	whole := s.Clone()
	s.Unplug(":2379")
	assert.Contains(t, s.refuses(plain, ErrImmutable).Message, "nothing shows")
	s.Recording = whole
	s.changes(plain)
}

func TestUpgradeDiscardsNoKeyThatIsNeeded(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Put(keyFile, keysFor("secrets", "key1"))
	s.addFlagByHand(facts.APIServer, keysFlag+keyFile)
	s.EtcdValues = map[string]string{secretKey: sealedWith("key1")}
	s.refuses(withDiscardDrift(upgradeWith()), ErrImmutable)
	s.editJournal(func(j *journal.Journal) {
		j.Open(journal.Operation{Goal: journal.Upgrade, Command: journal.UpgradeApply, Version: "v1.35.0"})
	})
	s.refuses(withDiscardDrift(upgradeWith()), ErrImmutable)
}

func TestUndoKeepsTheKeyOfWhatIsEncrypted(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Put(keyFile, keysFor("secrets", "key1"))
	s.OnSleep = func() { s.EtcdValues = map[string]string{secretKey: sealedWith("key1")} }
	outcome, err := configOf(kubeletDoc+"providerID: "+nodetest.Fatal, "--apiserver-extra-args=encryption-provider-config="+keyFile)(s)
	requireCode(t, err, ErrRolledBack)
	assertWarns(t, outcome.Warnings, "kube-apiserver is left as it is")
	assert.Contains(t, s.manifest(facts.APIServer), keyFile)
}

func TestRestoreNeedsTheKeysOfItsData(t *testing.T) {
	s := loadEncrypted(t, nodetest.Single)
	taken, plain := s.takeSnapshot(), s.savePlain(func(*etcddb.Summary) {})
	s.Stop(facts.APIServer)
	for _, edited := range []string{keysFor("secrets", "key2"), keysFor("events", "key1")} {
		s.Put(keyFile, edited)
		refusal := s.refuses(restoreFrom(taken), ErrBadSnapshot)
		assert.Contains(t, refusal.Message, "aescbc key key1")
		assert.Contains(t, refusal.Hint, taken+"/files"+keyFile)
		assert.Contains(t, s.refuses(plain, ErrBadSnapshot).Hint, "--accept-unreadable")
	}
	lost := s.Clone()
	s.changes(restoreWith(RestoreOptions{From: plainFile, Force: true, AcceptUnreadable: true}))

	s.Recording = lost
	s.Put(keyFile, keysFor("secrets", "key2", "key1"))
	s.changes(restoreFrom(taken))
}

func TestRestoreOfWhatWasUnreadableAlready(t *testing.T) {
	s := loadEncrypted(t, nodetest.Single)
	s.Put(keyFile, keysFor("secrets", "key2"))
	restore := restoreFrom(s.takeSnapshot())
	s.refuses(restore, ErrBadSnapshot) // The running API server still has key1.
	s.answerForSecret(http.StatusInternalServerError)
	assertWarns(t, s.changes(restore).Warnings, "1 object that could not be read before either")
}
