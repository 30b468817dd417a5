package goal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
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

	OnlyCAs bool // Their certificates will do, for which no API server is needed.

	// What this run has made so far.
	tokenIsNew  bool
	uploadedKey string
}

// JoinDetail is what another node needs to join.
type JoinDetail struct {
	kubeadmwrap.JoinInfo
	TokenExpires, CertificateKeyExpires *time.Time
	CACertificates                      string
}

func (JoinInfo) Name() string   { return "join-info" }
func (JoinInfo) Args() []string { return nil }

func (g JoinInfo) Check(Request) error { return checkCertificateKey(g.CertificateKey) }

func (g JoinInfo) Stages(f *facts.Facts, _ Request, out *Report) []Stage {
	if g.OnlyCAs {
		if !out.refuse(checkIsInCluster(f, out)) {
			handOutCAs(f, out)
		}
		return nil
	}
	if out.refuse(cmp.Or(checkIsInCluster(f, out), g.checkNodesCanJoin(f))) {
		return nil
	}
	made := g
	stages := []Stage{{Name: "provide", Steps: made.provide(f, out)}}
	if made == g {
		return stages
	}
	return append(stages, Stage{Name: "hand out", Late: made.handOut})
}

func handOutCAs(f *facts.Facts, out *Report) {
	detail := JoinDetail{JoinInfo: kubeadmwrap.JoinInfo{Endpoint: f.Endpoint(), CACertHash: strings.Join(f.CAHashes(), ",")}}
	for _, file := range f.CertificateFiles() {
		if ca, err := f.Certificate(file.Path).Get(); err == nil && file.IsCA() {
			detail.CACertificates += string(facts.EncodeCertificates(ca))
		}
	}
	out.Detail = detail
	out.holds("These are the certificates of this node's CAs")
}

// provide reports what the cluster has for a joining node. It returns the steps that make the rest, and notes what those are.
func (g *JoinInfo) provide(f *facts.Facts, out *Report) []step.Step {
	var detail JoinDetail
	port := f.Manifest(facts.APIServer).OrZero().Flag("secure-port")
	detail.Endpoint = cmp.Or(facts.WithPort(f.StoredConfig().OrZero().Endpoint, port), f.Endpoint())
	detail.CACertHash = strings.Join(f.CAHashes(), ",")
	steps, err := g.provideToken(f, &detail)
	out.refuse(err)
	if g.ControlPlane {
		steps = append(steps, g.provideKey(f, &detail, out)...)
		out.Warnings = append(out.Warnings, etcdWarnings(f)...)
	}
	out.Detail = detail
	out.holds("Nodes can join at " + detail.Endpoint)
	return steps
}

// handOut reports what an earlier stage has made.
func (g JoinInfo) handOut(f *facts.Facts, out *Report) []step.Step {
	more := g
	steps := more.provide(f, out)
	if more != g {
		out.refuse(failure.New(failure.Busy, "a token or the certificate key has run out meanwhile", "run this again"))
	}
	return steps
}

func (g JoinInfo) checkNodesCanJoin(f *facts.Facts) error {
	if f.Role() != facts.ControlPlane {
		return failure.New(failure.RoleMismatch, "this node is a worker", "ask a control plane")
	}
	switch config := f.StoredConfig(); {
	case config.Absent():
		return failure.New(kubeadmwrap.ErrClusterUnreachable, "the cluster lacks "+storedConfig.name, storedConfig.remedy)
	case config.Unreadable():
		return failure.Unreachable(config.Err())
	case g.ControlPlane && config.OrZero().Endpoint == "":
		return noControlPlaneEndpoint()
	}
	name, _, _ := net.SplitHostPort(facts.WithPort(f.StoredConfig().OrZero().Endpoint, ""))
	if served, err := f.ServedHere(name).Get(); name != "" && err == nil && served.VerifyHostname(name) != nil {
		return failure.New(failure.Unhealthy, "no node could join at the stored endpoint, since this API server's certificate lacks the name "+name,
			"run `kubeadm-shim ensure config` on each control plane, which adds it")
	}
	if info := f.PublicClusterInfo(); kubeapi.IsWithheld(info.Err()) {
		return hiddenClusterInfo(info.Err())
	}
	return nil
}

func (g *JoinInfo) provideToken(f *facts.Facts, detail *JoinDetail) ([]step.Step, error) {
	tokens, err := f.Tokens().Get()
	if err != nil {
		return nil, failure.Unreachable(err)
	}
	// The one that lasts longest stays the answer for longest.
	token := tokens.Longest(func(t kubeadmwrap.Token) bool { return g.fits(t, f.Now) })
	switch {
	case token == nil && g.tokenIsNew:
		return nil, failure.Usage("the new token has expired already", "pass a longer --ttl")
	case token == nil:
		g.tokenIsNew = true
		options := kubeadmwrap.TokenOptions{TTL: g.TTL, Description: "Made by kubeadm-shim join-info", ExtraArgs: []string{"--kubeconfig=" + f.Login().OrZero().File}}
		return []step.Step{step.Kubeadm{Action: "create a token", Call: step.Call{Args: options.Args()}}}, nil
	}

	detail.Token = token.Token
	detail.TokenExpires = token.Expires
	if info, err := f.PublicClusterInfo().Get(); info[facts.SignatureField(token.Token)] == "" {
		cause := cmp.Or(err, errors.New("it has no signature"))
		return nil, failure.Passing(signatureLimit, unhealthy("the controller manager has not signed cluster-info for the token", cause))
	}
	return nil, nil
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

func (g *JoinInfo) provideKey(f *facts.Facts, detail *JoinDetail, out *Report) []step.Step {
	uploaded := f.UploadedCerts()
	if uploaded.Unreadable() {
		out.refuse(failure.Unreachable(uploaded.Err()))
		return nil
	}
	key := cmp.Or(g.uploadedKey, g.CertificateKey, string(f.Content(facts.CertificateKeyFile).OrZero()))
	ca := f.Content(f.CertDir() + "/ca.crt").OrZero()
	expires := uploaded.OrZero().Expires
	opens := len(ca) > 0 && bytes.Equal(uploaded.OrZero().Decrypt("ca.crt", key), ca)
	inUse := expires != nil && expires.After(f.Now)
	switch {
	case opens && inUse && expires.Sub(f.Now) >= stillGood:
		detail.CertificateKey = key
		detail.CertificateKeyExpires = expires
		return []step.Step{step.KeepCertificateKey{Key: key}}
	case g.uploadedKey != "":
		out.refuse(failure.Unreachable(errors.New("another node has just uploaded the certificates with another key")))
		return nil
	case !opens && inUse:
		out.warn("the certificates were uploaded with another key, which the new upload voids")
	}

	g.uploadedKey = cmp.Or(g.CertificateKey, g.RandomKey)
	if opens && inUse { // A key in use stays the same.
		g.uploadedKey = key
	}
	call := step.Call{
		Args: []string{
			"init", "phase", "upload-certs", "--upload-certs", "--kubeconfig=" + f.Login().OrZero().File,
			"--config=kubeadm-config", "--certificate-key=" + g.uploadedKey,
		},
		Config: configOfNode(f),
	}
	return []step.Step{step.KeepCertificateKey{Key: g.uploadedKey}, step.Kubeadm{Action: "upload the certificates", Call: call}}
}

// configOfNode returns the cluster's configuration with this node's part, so that kubeadm guesses nothing.
func configOfNode(f *facts.Facts) []byte {
	const document = "%s\n---\napiVersion: %s\nkind: InitConfiguration\nlocalAPIEndpoint:\n  advertiseAddress: %q\nnodeRegistration:\n  criSocket: %q\n"
	stored := f.StoredConfig().OrZero()
	address := f.Manifest(facts.APIServer).OrZero().Flag("advertise-address")
	return fmt.Appendf(nil, document, strings.TrimSpace(stored.Text), stored.APIVersion, address, f.RuntimeSocket())
}
