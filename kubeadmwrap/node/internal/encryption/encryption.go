// Package encryption says whether an API server with some EncryptionConfiguration could read an
// object in etcd. It tries the keys, since a stored value only names one. It does no I/O.
//
// Start at [Config.Reads].
package encryption

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"golang.org/x/crypto/nacl/secretbox"
	"gopkg.in/yaml.v3"
)

// A Config is an EncryptionConfiguration. The zero value is that of an API server without one.
type Config struct {
	Resources []struct {
		Resources []string
		Providers []providers
	}
}

// providers holds one provider, by its kind.
type providers map[string]struct {
	Name string // Of a KMS plugin.
	Keys []struct{ Name, Secret string }
}

// Identity is the provider that encrypts nothing.
const Identity = "identity"

// Parse reads the file. Its error quotes nothing, since the file holds keys.
func Parse(text []byte) (Config, error) {
	var c Config
	if err := yaml.Unmarshal(text, &c); err != nil {
		return Config{}, errors.New("it is not an EncryptionConfiguration")
	}
	return c, nil
}

// Reads reports whether an API server could read the object. A KMS plugin is trusted by its name.
func (c Config) Reads(o Object) bool {
	return slices.ContainsFunc(c.groupsOf(o), func(group string) bool {
		return slices.ContainsFunc(c.providersFor(o.Resource, group), o.opensWith)
	})
}

// IsAsWritten reports whether the object is stored as an API server would write it.
func (c Config) IsAsWritten(o Object) bool {
	return slices.ContainsFunc(c.groupsOf(o), func(group string) bool {
		first := maps.Clone(c.providersFor(o.Resource, group)[0])
		for kind, settings := range first {
			settings.Keys = settings.Keys[:min(1, len(settings.Keys))]
			first[kind] = settings
		}
		return o.opensWith(first)
	})
}

// providersFor returns those of the entries that name a resource most closely.
func (c Config) providersFor(resource, group string) (found []providers) {
	exact := resource
	if group != "" {
		exact += "." + group
	}
	for _, name := range []string{exact, resource + "." + group, "*." + group, "*.*"} {
		for _, entry := range c.Resources {
			if slices.Contains(entry.Resources, name) {
				found = append(found, entry.Providers...)
			}
		}
		if found != nil {
			return found
		}
	}
	return []providers{{Identity: {}}}
}

func (o Object) opensWith(p providers) bool {
	settings, isListed := p[o.Provider]
	switch {
	case !isListed:
		return false
	case o.Provider == Identity:
		return true
	case o.Provider == "kms":
		return bytes.HasPrefix(o.sealed, []byte(settings.Name+":"))
	}
	for _, key := range settings.Keys {
		secret, err := base64.StdEncoding.DecodeString(key.Secret)
		ciphertext, isNamed := bytes.CutPrefix(o.sealed, []byte(key.Name+":"))
		if err == nil && isNamed && o.opensWithSecret(secret, ciphertext) {
			return true
		}
	}
	return false
}

func (o Object) opensWithSecret(secret, ciphertext []byte) bool {
	if o.Provider == "secretbox" {
		return opensSecretbox(secret, ciphertext)
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return false
	}
	if o.Provider == "aescbc" {
		return opensCBC(block, ciphertext)
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return false
	}
	_, err = gcm.Open(nil, nil, ciphertext, []byte(o.Key))
	return err == nil
}

func opensSecretbox(secret, data []byte) bool {
	const secretSize, nonceSize = 32, 24
	if len(secret) != secretSize || len(data) < nonceSize {
		return false
	}
	_, ok := secretbox.Open(nil, data[nonceSize:], (*[nonceSize]byte)(data), (*[secretSize]byte)(secret))
	return ok
}

// beginnings are those of an object in protobuf, JSON and CBOR.
var beginnings = []string{"k8s\x00", `{"`, "\xd9\xd9\xf7"}

// opensCBC goes by the first block, since this mode has no checksum.
func opensCBC(block cipher.Block, data []byte) bool {
	if len(data) < 2*aes.BlockSize {
		return false
	}
	first := make([]byte, aes.BlockSize)
	cipher.NewCBCDecrypter(block, data[:aes.BlockSize]).CryptBlocks(first, data[aes.BlockSize:2*aes.BlockSize])
	return slices.ContainsFunc(beginnings, func(beginning string) bool { return bytes.HasPrefix(first, []byte(beginning)) })
}
