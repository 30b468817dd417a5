package node

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

const (
	keyFile = runDir + "/certificate-key"

	// stillGood is how long a token or a key has to last to be handed out again.
	stillGood = 30 * time.Minute
)

// JoinInfoOptions say what the joining node needs.
type JoinInfoOptions struct {
	ControlPlane bool

	// TTL is the life of a new token, 24 hours by default. If it is set, no token that lasts
	// longer is handed out. It may be kubeadmwrap.Forever.
	TTL time.Duration

	// CertificateKey is the key to use. By default it is the last one, or else a random one.
	CertificateKey string
}

// JoinInfo is all that another node needs to join.
type JoinInfo struct {
	kubeadmwrap.JoinInfo
	TokenExpires          *time.Time `json:"token_expires"` // nil if it never does.
	CertificateKeyExpires *time.Time `json:"certificate_key_expires"`
}

// JoinInfo returns what another node needs to join this control plane's cluster. It makes a token
// only if no good one exists, and uploads the certificates only if the key does not open those that
// are there, since that voids the key of every join under way.
func (n *Node) JoinInfo(ctx context.Context, opts JoinInfoOptions) (*JoinInfo, *Outcome, error) {
	info := &JoinInfo{}
	outcome, err := n.attempt(ctx, "join-info", nil, func(a *attempt, _ *request) error {
		if key, err := hex.DecodeString(opts.CertificateKey); opts.CertificateKey != "" && (err != nil || len(key) != 32) {
			return fail(kubeadmwrap.ErrUsage, "the certificate key is not 64 hexadecimal digits", "make one with `kubeadm certs certificate-key`")
		}
		if err := a.requireComplete(); err != nil {
			return err
		}
		if a.Role != RoleControlPlane {
			return fail(ErrRoleMismatch, "this node is a worker", "ask a control plane")
		}
		c, err := a.connect(ctx)
		if err != nil {
			return unreachable(err)
		}
		defer c.Close()
		if opts.ControlPlane && c.config.Endpoint == "" {
			return fail(kubeadmwrap.ErrNoControlPlaneEndpoint, "the cluster has no control-plane endpoint, so no second control plane can join",
				"build the cluster with --control-plane-endpoint or the control_plane_endpoint setting")
		}

		info.Endpoint = cmp.Or(withPort(c.config.Endpoint, a.manifests[apiServer].flag("secure-port")), a.Endpoint)
		info.CACertHash = a.CACertHash
		if err = a.provideToken(c, info, opts.TTL); err == nil && opts.ControlPlane {
			err = a.provideKey(c, info, opts.CertificateKey)
		}
		a.Comment = "Nodes can join at " + info.Endpoint
		return err
	})
	if err != nil {
		info = nil
	}
	return info, outcome, err
}

func (a *attempt) provideToken(c *cluster, info *JoinInfo, ttl time.Duration) error {
	quiet := a.client
	quiet.OnPlan = nil
	find := func(fits func(kubeadmwrap.Token) bool) error {
		list, err := quiet.ListTokens(a.ctx, "--kubeconfig="+adminConf)
		if err != nil {
			return err
		}
		if t := list.Longest(fits); t != nil { // It stays the answer for longest.
			info.Token, info.TokenExpires = t.Token, t.Expires
		}
		return nil
	}
	a.Kubeadm, _ = a.client.Detect(a.ctx)
	err := find(func(t kubeadmwrap.Token) bool { return t.CanJoin() && lastsRightly(t.Expires, ttl) })
	if err != nil || info.Token == "" && !a.do("create a token") {
		return err
	}
	if info.Token == "" {
		opts := kubeadmwrap.TokenOptions{TTL: ttl, Description: "Made by kubeadm-shim join-info", ExtraArgs: []string{"--kubeconfig=" + adminConf}}
		value, err := a.run(opts.Args()...)
		if created, ok := value.(*kubeadmwrap.JoinInfo); ok {
			err = find(func(t kubeadmwrap.Token) bool { return t.Token == created.Token })
		}
		if err != nil {
			return err
		}
	}
	id, _, _ := strings.Cut(info.Token, ".")
	return a.wait("the controller manager to sign cluster-info for the token", 2*time.Minute, func() error {
		data, err := c.ConfigMap(a.ctx, "kube-public", "cluster-info")
		if err == nil && data["jws-kubeconfig-"+id] == "" {
			return errors.New("it has no signature yet")
		}
		return err
	})
}

func lastsRightly(expires *time.Time, ttl time.Duration) bool {
	if expires == nil || ttl < 0 {
		return expires == nil && ttl <= 0
	}
	left := time.Until(*expires)
	return ttl == 0 && left >= stillGood || left >= min(stillGood, ttl/2) && left <= ttl && ttl > 0
}

func (a *attempt) provideKey(c *cluster, info *JoinInfo, given string) error {
	kept, _ := os.ReadFile(keyFile)
	key := cmp.Or(given, string(kept))
	expires, opens, err := a.uploaded(c, key)
	if err != nil {
		return unreachable(err)
	}
	if !opens || expires == nil || time.Until(*expires) < stillGood {
		if !a.do("upload the certificates") {
			return nil
		}
		if !opens && expires != nil && expires.After(time.Now()) {
			a.warn("the certificates were uploaded with another key, which is now void")
		}
		if given == "" && (!opens || expires == nil || expires.Before(time.Now())) { // A key in use stays the same.
			random := make([]byte, 32)
			_, _ = rand.Read(random)
			key = hex.EncodeToString(random)
		}
		a.keepCertificateKey(key)
		a.client.ReadConfig = func(string) ([]byte, error) { return a.storedConfig(c), nil }
		if _, err := a.run("init", "phase", "upload-certs", "--upload-certs", "--kubeconfig="+adminConf, "--config=kubeadm-config", "--certificate-key="+key); err != nil {
			return err
		}
		if expires, opens, err = a.uploaded(c, key); err != nil || !opens {
			return unreachable(cmp.Or(err, errors.New("another node has just uploaded the certificates with another key")))
		}
	}
	if key != string(kept) && !a.test {
		a.keepCertificateKey(key)
	}
	info.CertificateKey, info.CertificateKeyExpires = key, expires
	return nil
}

// storedConfig returns the cluster's configuration with this node's part, so that kubeadm guesses nothing.
func (a *attempt) storedConfig(c *cluster) []byte {
	return fmt.Appendf(nil, "%s\n---\napiVersion: %s\nkind: InitConfiguration\nlocalAPIEndpoint:\n  advertiseAddress: %q\nnodeRegistration:\n  criSocket: %q\n",
		strings.TrimSpace(c.text), c.config.APIVersion, a.manifests[apiServer].flag("advertise-address"), runtimeSocket())
}

// uploaded says until when the cluster keeps its uploaded certificates, and whether the key opens
// them and finds this node's CA.
func (a *attempt) uploaded(c *cluster, key string) (expires *time.Time, opens bool, err error) {
	certs, err := c.Secret(a.ctx, "kubeadm-certs")
	if err == nil {
		ca, _ := os.ReadFile(a.pki + "/ca.crt")
		opens = len(ca) > 0 && bytes.Equal(decrypt(certs.Data["ca.crt"], key), ca)
		for _, owner := range certs.Metadata.OwnerReferences { // They go when this token does.
			var token *kubeapi.Secret
			if token, err = c.Secret(a.ctx, owner.Name); err == nil {
				if at, err := time.Parse(time.RFC3339, string(token.Data["expiration"])); err == nil {
					expires = &at
				}
			}
		}
	}
	if kubeapi.Status(err) == http.StatusNotFound {
		err = nil
	}
	return expires, opens, err
}

// decrypt undoes kubeadm's AES-GCM, whose nonce stands before the text. It returns nil for a wrong key.
func decrypt(data []byte, hexKey string) []byte {
	key, _ := hex.DecodeString(hexKey)
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil
	}
	plain, _ := gcm.Open(nil, nil, data, nil)
	return plain
}

// keepCertificateKey keeps the key for root until the next boot.
func (a *attempt) keepCertificateKey(key string) {
	if err := private.WriteFile(keyFile, []byte(key), false); err != nil {
		a.warn("the certificate key is not kept, so the next join-info will void it: " + err.Error())
	}
}
