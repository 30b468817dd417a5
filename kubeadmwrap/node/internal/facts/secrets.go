package facts

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"net/url"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

const uploadedCertsPath = system + "secrets/kubeadm-certs"

// Tokens returns the cluster's bootstrap tokens.
func (f *Facts) Tokens() Fact[kubeadmwrap.TokenList] {
	secrets := items(getOwn[list[kubeapi.Secret]](f, system+"secrets?fieldSelector=type%3Dbootstrap.kubernetes.io%2Ftoken"))
	return fact.Derive(secrets, func(secrets []kubeapi.Secret) (list kubeadmwrap.TokenList, _ error) {
		for _, secret := range secrets {
			list.Tokens = append(list.Tokens, tokenOf(secret))
		}
		return list, nil
	})
}

func tokenOf(secret kubeapi.Secret) kubeadmwrap.Token {
	field := func(name string) string { return string(secret.Data[name]) }
	token := kubeadmwrap.Token{
		Token:  field("token-id") + "." + field("token-secret"),
		Groups: strings.Split(field("auth-extra-groups"), ","),
	}
	for _, usage := range []string{"authentication", "signing"} {
		if field("usage-bootstrap-"+usage) == "true" {
			token.Usages = append(token.Usages, usage)
		}
	}
	if field("expiration") != "" {
		expires, _ := time.Parse(time.RFC3339, field("expiration")) // To the cluster, a malformed time has passed too.
		expires = expires.UTC()
		token.Expires = &expires
	}
	return token
}

// PublicClusterInfo returns cluster-info as a joining node reads it: without credentials.
func (f *Facts) PublicClusterInfo() Fact[map[string]string] {
	return once(f, "public cluster-info", func() Fact[map[string]string] {
		k, err := f.Credentials().Get()
		if err != nil {
			return fact.Unreadable[map[string]string](err)
		}
		info := f.readClusterInfo(k.Anonymous(), "")
		if info.Unreadable() && kubeapi.Status(info.Err()) == 0 {
			return f.readClusterInfo(k.Anonymous(), f.ownAPIServer())
		}
		return info
	})
}

func (f *Facts) readClusterInfo(k *kubeapi.Kubeconfig, address string) Fact[map[string]string] {
	api, err := f.host.API(k, address)
	if err != nil {
		return fact.Unreadable[map[string]string](err)
	}
	defer api.Close()
	return fact.Derive(get[ConfigMap](f, fact.Known(Login{api: api}), ClusterInfoPath), dataOf)
}

// SignatureField returns the field of cluster-info that holds its signature for a token.
func SignatureField(token string) string {
	id, _, _ := strings.Cut(token, ".")
	return "jws-kubeconfig-" + id
}

// UploadedCerts are the certificates that `init --upload-certs` keeps in the cluster, encrypted.
type UploadedCerts struct {
	Expires *time.Time // nil if the token that owns them is gone.

	files map[string][]byte
}

// UploadedCerts returns those of this node's cluster.
func (f *Facts) UploadedCerts() Fact[UploadedCerts] {
	return fact.Derive(getOwn[kubeapi.Secret](f, uploadedCertsPath), func(secret kubeapi.Secret) (UploadedCerts, error) {
		certs := UploadedCerts{files: secret.Data}
		for _, owner := range secret.Metadata.OwnerReferences { // They are deleted along with this token.
			token := getOwn[kubeapi.Secret](f, system+"secrets/"+url.PathEscape(owner.Name))
			if token.Unreadable() {
				return certs, token.Err()
			}
			certs.Expires = tokenOf(token.OrZero()).Expires
		}
		return certs, nil
	})
}

// Decrypt returns one of the files, such as "ca.crt", or nil if the key does not open it.
// kubeadm uses AES-GCM, and puts the nonce before the text.
func (c UploadedCerts) Decrypt(name, hexKey string) []byte {
	key, _ := hex.DecodeString(hexKey)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil
	}
	plain, _ := gcm.Open(nil, nil, c.files[name], nil)
	return plain
}
