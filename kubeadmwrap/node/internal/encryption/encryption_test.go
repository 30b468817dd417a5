package encryption

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/nacl/secretbox"
)

func TestObjectAt(t *testing.T) {
	for key, want := range map[string]string{
		"/registry/secrets/a/b":                          "secrets  a b",
		"/registry/minions/cp1":                          "nodes   cp1",
		"/registry/services/specs/a/b":                   "services  a b",
		"/registry/services/endpoints/a/b":               "endpoints  a b",
		"/registry/ingress/a/b":                          "ingresses networking.k8s.io a b",
		"/registry/deployments/a/b":                      "deployments apps a b",
		"/registry/cert-manager.io/issuers/a/b":          "issuers cert-manager.io a b",
		"/registry/apiregistration.k8s.io/apiservices/v": "apiservices apiregistration.k8s.io  v",
		"/registry/novelties/b":                          "novelties ?  b",
		"/registry/health":                               "",
		"/registry/masterleases/192.0.2.11":              "",
		"/registry/kubeadm-shim/turn":                    "",
		"/calico/secrets/a/b":                            "",
		"/registry2/secrets/a/b":                         "",
	} {
		o, isObject := ObjectAt("/registry", key, []byte("k8s\x00"))
		assert.Equal(t, want != "", isObject, key)
		assert.Equal(t, want, strings.TrimSpace(fmt.Sprintln(o.Resource, o.Group, o.Namespace, o.Name)), key)
	}
}

func reads(t *testing.T, entries, key, value string) bool {
	t.Helper()
	config, err := Parse([]byte("\ufeffresources: [" + entries + "]\r\n"))
	require.NoError(t, err)
	o, _ := ObjectAt("/registry", "/registry/"+key, []byte(value))
	return config.Reads(o)
}

func TestTheClosestEntryForAResourceCounts(t *testing.T) {
	entry := func(resource, plugin string) string {
		return fmt.Sprintf("{resources: [%q], providers: [{kms: {name: %s}}]},", resource, plugin)
	}
	for _, c := range []struct {
		entries, key string
		want         bool
	}{
		{"", "secrets/a/b", false},
		{entry("secrets", "ours"), "secrets/a/b", true},
		{entry("secrets", "our"), "secrets/a/b", false},
		{entry("configmaps", "ours"), "secrets/a/b", false},
		{entry("secrets", "other") + entry("secrets", "ours"), "secrets/a/b", true},
		{entry("secrets", "other") + entry("*.*", "ours"), "secrets/a/b", false},
		{entry("*.", "ours") + entry("*.*", "other"), "secrets/a/b", true},
		{entry("*.", "ours"), "deployments/a/b", false},
		{entry("*.batch", "ours"), "deployments/a/b", false},
		{entry("*.apps", "ours"), "deployments/a/b", true},
		{entry("secrets", "ours"), "site.example/secrets/a/b", false},
		{entry("novelties.new.k8s.io", "ours"), "novelties/b", true},
		{entry("secrets", "ours"), "novelties/b", false},
	} {
		assert.Equal(t, c.want, reads(t, c.entries, c.key, "k8s:enc:kms:v2:ours:bytes"), "%s by %s", c.key, c.entries)
	}
	assert.False(t, reads(t, entry("secrets", "ours"), "secrets/a/b", "k8s\x00"), "a listed resource needs identity")
	assert.True(t, reads(t, entry("secrets", "ours"), "pods/a/b", "k8s\x00"))
}

func TestKeyIsTriedAndNotOnlyNamed(t *testing.T) {
	secret, plain := []byte(strings.Repeat("s", 32)), []byte(`{"kind":"Thing"}`)
	block, _ := aes.NewCipher(secret)
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	cbc := make([]byte, 2*aes.BlockSize)
	cipher.NewCBCEncrypter(block, cbc[:aes.BlockSize]).CryptBlocks(cbc[aes.BlockSize:], plain)
	var nonce [24]byte
	for provider, sealed := range map[string][]byte{
		"aescbc":    cbc,
		"aesgcm":    gcm.Seal(nil, nil, plain, []byte("/registry/secrets/a/b")),
		"secretbox": secretbox.Seal(nonce[:], plain, &nonce, (*[32]byte)(secret)),
	} {
		opens := func(name string, secret, sealed []byte) bool {
			entry := fmt.Sprintf("{resources: [secrets], providers: [{%s: {keys: [{name: %q, secret: %s}]}}]}", provider, name, base64.StdEncoding.EncodeToString(secret))
			return reads(t, entry, "secrets/a/b", "k8s:enc:"+provider+":v1:of:2027:"+string(sealed))
		}
		assert.True(t, opens("of:2027", secret, sealed), provider)
		assert.False(t, opens("other", secret, sealed), provider)
		assert.False(t, opens("of:2027", []byte(strings.Repeat("t", 32)), sealed), provider)
		assert.False(t, opens("of:2027", secret[:5], sealed), provider)
		assert.False(t, opens("of:2027", secret, sealed[:5]), provider)
	}
}
