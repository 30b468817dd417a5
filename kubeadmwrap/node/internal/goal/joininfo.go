package goal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const (
	// stillGood is how long a token or a key has to last to be handed out again.
	stillGood = 30 * time.Minute

	signatureLimit = 2 * time.Minute
)

// JoinInfo makes sure that the cluster has what another node needs to join. Its Detail is a JoinDetail.
//
// It makes a token only if no good one exists, and uploads the certificates only if the key does
// not open those that are there, since that voids the key of every join under way.
type JoinInfo struct {
	ControlPlane   bool
	TTL            time.Duration
	CertificateKey string // The caller's.
	RandomKey      string // For use if there is no other.

	// What this run has made so far.
	tokenIsNew  bool
	uploadedKey string
}

// JoinDetail is what another node needs to join.
type JoinDetail struct {
	kubeadmwrap.JoinInfo
	TokenExpires, CertificateKeyExpires *time.Time
}

func (JoinInfo) Name() string   { return "join-info" }
func (JoinInfo) Args() []string { return nil }

func (g JoinInfo) Decide(f *facts.Facts, r Request) Plan {
	if err := checkCertificateKey(g.CertificateKey); err != nil {
		return Plan{}.refuse(err)
	}
	p := planFor(f)
	if p.Refusal != nil {
		return p
	}
	if err := g.checkNodesCanJoin(f); err != nil {
		return p.refuse(err)
	}

	asGiven := g
	detail := &JoinDetail{}
	port := f.Manifest(facts.APIServer).Value.Flag("secure-port")
	detail.Endpoint = cmp.Or(facts.WithPort(f.StoredConfig().Value.Endpoint, port), f.Endpoint())
	detail.CACertHash = strings.Join(f.CAHashes(), ",")
	p = g.provideToken(p, f, detail)
	if g.ControlPlane && p.Refusal == nil {
		p = g.provideKey(p, f, detail)
		p.Warnings = append(p.Warnings, etcdWarnings(f)...)
	}
	p.Detail = *detail
	if g != asGiven { // The steps make something, which the next decision hands out.
		p.Next = func(after *facts.Facts, err error) Plan {
			if err != nil {
				return Plan{Failure: err}
			}
			return g.Decide(after, r)
		}
	}
	return p.holds("Nodes can join at " + detail.Endpoint)
}

func (g JoinInfo) checkNodesCanJoin(f *facts.Facts) error {
	if f.Role() != facts.ControlPlane {
		return failure.New(failure.RoleMismatch, "this node is a worker", "ask a control plane")
	}
	switch config := f.StoredConfig(); {
	case config.Absent():
		return failure.New(kubeadmwrap.ErrClusterUnreachable, "the cluster lacks "+storedConfig.name, storedConfig.remedy)
	case config.Unreadable():
		return failure.Unreachable(config.Err)
	case g.ControlPlane && config.Value.Endpoint == "":
		return noControlPlaneEndpoint()
	}
	if info := f.PublicClusterInfo(); kubeapi.IsWithheld(info.Err) {
		return hiddenClusterInfo(info.Err)
	}
	return nil
}

func (g *JoinInfo) provideToken(p Plan, f *facts.Facts, detail *JoinDetail) Plan {
	tokens := f.Tokens()
	if !tokens.Known() {
		return p.refuse(failure.Unreachable(tokens.Err))
	}
	// The one that lasts longest stays the answer for longest.
	token := tokens.Value.Longest(func(t kubeadmwrap.Token) bool { return g.fits(t, f.Now) })
	switch {
	case token == nil && g.tokenIsNew:
		return p.refuse(failure.Usage("the new token has expired already", "pass a longer --ttl"))
	case token == nil:
		g.tokenIsNew = true
		options := kubeadmwrap.TokenOptions{TTL: g.TTL, Description: "Made by kubeadm-shim join-info", ExtraArgs: []string{"--kubeconfig=" + f.Login().Value.File}}
		p.Steps = append(p.Steps, step.Kubeadm{Action: "create a token", Call: step.Call{Args: options.Args()}})
		return p
	}

	detail.Token = token.Token
	detail.TokenExpires = token.Expires
	if info := f.PublicClusterInfo(); info.Value[facts.SignatureField(token.Token)] == "" {
		cause := cmp.Or(info.Err, errors.New("it has no signature"))
		return p.refuseAfter(signatureLimit, unhealthy("the controller manager has not signed cluster-info for the token", cause))
	}
	return p
}

// fits reports whether a node can join with the token, for long enough and no longer than asked.
func (g JoinInfo) fits(t kubeadmwrap.Token, now time.Time) bool {
	expires := t.Expires
	t.Expires = nil
	switch {
	case !t.CanJoin():
		return false
	case expires == nil || g.TTL < 0:
		return expires == nil && g.TTL <= 0
	}
	left := expires.Sub(now)
	switch {
	case g.TTL == 0:
		return left >= stillGood
	case g.tokenIsNew:
		return left > 0 && left <= g.TTL
	}
	return left >= min(stillGood, g.TTL/2) && left <= g.TTL
}

func (g *JoinInfo) provideKey(p Plan, f *facts.Facts, detail *JoinDetail) Plan {
	uploaded := f.UploadedCerts()
	if uploaded.Unreadable() {
		return p.refuse(failure.Unreachable(uploaded.Err))
	}
	key := cmp.Or(g.uploadedKey, g.CertificateKey, string(f.Content(facts.CertificateKeyFile).Value))
	ca := f.Content(f.CertDir() + "/ca.crt").Value
	expires := uploaded.Value.Expires
	opens := len(ca) > 0 && bytes.Equal(uploaded.Value.Decrypt("ca.crt", key), ca)
	inUse := expires != nil && expires.After(f.Now)
	switch {
	case opens && inUse && expires.Sub(f.Now) >= stillGood:
		detail.CertificateKey = key
		detail.CertificateKeyExpires = expires
		p.Steps = append(p.Steps, step.KeepCertificateKey{Key: key})
		return p
	case g.uploadedKey != "":
		return p.refuse(failure.Unreachable(errors.New("another node has just uploaded the certificates with another key")))
	case !opens && inUse:
		p.warn("the certificates were uploaded with another key, which the new upload voids")
	}

	g.uploadedKey = cmp.Or(g.CertificateKey, g.RandomKey)
	if opens && inUse { // A key in use stays the same.
		g.uploadedKey = key
	}
	call := step.Call{
		Args: []string{
			"init", "phase", "upload-certs", "--upload-certs", "--kubeconfig=" + f.Login().Value.File,
			"--config=kubeadm-config", "--certificate-key=" + g.uploadedKey,
		},
		Config: configOfNode(f),
	}
	p.Steps = append(p.Steps, step.KeepCertificateKey{Key: g.uploadedKey}, step.Kubeadm{Action: "upload the certificates", Call: call})
	return p
}

// configOfNode returns the cluster's configuration with this node's part, so that kubeadm guesses nothing.
func configOfNode(f *facts.Facts) []byte {
	const document = "%s\n---\napiVersion: %s\nkind: InitConfiguration\nlocalAPIEndpoint:\n  advertiseAddress: %q\nnodeRegistration:\n  criSocket: %q\n"
	stored := f.StoredConfig().Value
	address := f.Manifest(facts.APIServer).Value.Flag("advertise-address")
	return fmt.Appendf(nil, document, strings.TrimSpace(stored.Text), stored.APIVersion, address, f.RuntimeSocket())
}
