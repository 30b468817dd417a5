package facts

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// ForeignAPIServer returns nil if no API server answers at the address, or only this node's own.
// Otherwise it says what answers.
func (f *Facts) ForeignAPIServer(address string) error {
	served := f.ServedCertificate(address)
	if !served.Known() {
		return nil
	}
	ownRuns := !f.Process(APIServer).Absent()
	if slices.Contains(served.Value.DNSNames, "kubernetes.default") {
		own := f.ServedCertificate(f.Manifest(APIServer).Value.healthAddress(APIServer).String())
		if ownRuns && own.Known() && own.Value.Equal(served.Value) {
			return nil
		}
		return fmt.Errorf("an API server answers at %s, with a certificate for %s", address, strings.Join(served.Value.DNSNames, ", "))
	}

	// A load balancer has a certificate of its own, so its answer has to tell.
	page, err := f.host.Fetch(f.ctx, "https://"+address+"/version")
	var refusal *kubeapi.StatusError
	if errors.As(err, &refusal) {
		page = refusal.Body
	}
	var answer struct{ GitVersion, Kind string }
	if json.Unmarshal([]byte(page), &answer) != nil || ownRuns {
		return nil
	}
	if answer.GitVersion == "" && answer.Kind != "Status" {
		return nil
	}
	return fmt.Errorf("an API server answers at %s", address)
}

// An Invitation is what a join by token is given.
type Invitation struct {
	Address        string
	Token          string
	CAHashes       []string
	CertificateKey string
}

// A Target is the cluster that this node is about to join, as seen from outside.
type Target struct {
	CAHashes []string
	// Pinned says that the invitation has a hash of that CA.
	Pinned bool
	// Config is read with the token. The token is sent only to a server that the invitation vouches for.
	Config Fact[StoredConfig]

	invitation Invitation
	ca         []byte
	login      Fact[Login]
}

// Target discovers a cluster as kubeadm's join does, and writes nothing.
func (f *Facts) Target(in Invitation) Fact[Target] {
	return once(f, "target "+in.Address, func() Fact[Target] {
		page := fromRead(f.host.Fetch(f.ctx, "https://"+in.Address+ClusterInfoPath))
		return derive(page, func(text string) (Target, error) {
			var info configMap
			if err := json.Unmarshal([]byte(text), &info); err != nil {
				return Target{}, fmt.Errorf("%s is no API server: %w", in.Address, err)
			}
			return f.discover(in, info.Data)
		})
	})
}

func (f *Facts) discover(in Invitation, clusterInfo map[string]string) (Target, error) {
	published, err := parseKubeconfig([]byte(clusterInfo["kubeconfig"]))
	if err != nil {
		return Target{}, err
	}
	t := Target{CAHashes: kubeapi.Hashes(published.CAs), invitation: in, ca: encodeCertificates(published.CAs)}
	t.Pinned = SharesHash(in.CAHashes, t.CAHashes)
	signed := isSigned(clusterInfo["kubeconfig"], clusterInfo[SignatureField(in.Token)], in.Token)
	t.login = unreadable[Login](errors.New("cluster-info is not signed for the token"))
	if t.Pinned || (signed && in.CAHashes == nil) {
		t.login = f.loginTo(t, map[string]any{"token": in.Token})
	}
	t.Config = t.login.Value.config
	if !t.login.Known() {
		t.Config = unreadable[StoredConfig](t.login.Err)
	}
	return t, nil
}

// SharesHash reports whether one of the hashes that a caller gave is that of one of the CAs.
func SharesHash(given, actual []string) bool {
	return slices.ContainsFunc(given, func(hash string) bool { return slices.Contains(actual, strings.ToLower(hash)) })
}

// isSigned checks a detached JWS, with which the cluster proves that it knows the token's secret.
func isSigned(content, signature, token string) bool {
	_, secret, _ := strings.Cut(token, ".")
	header, sum, _ := strings.Cut(signature, "..")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(content))))
	return hmac.Equal([]byte(sum), base64.RawURLEncoding.AppendEncode(nil, mac.Sum(nil)))
}

// loginTo logs in to the target as a kubeconfig's user with those fields.
func (f *Facts) loginTo(t Target, user map[string]any) Fact[Login] {
	type object = map[string]any
	text, _ := json.Marshal(object{
		"current-context": "join",
		"contexts":        []object{{"name": "join", "context": object{"cluster": "join", "user": "join"}}},
		"clusters":        []object{{"name": "join", "cluster": object{"server": "https://" + t.invitation.Address, "certificate-authority-data": t.ca}}},
		"users":           []object{{"name": "join", "user": user}},
	})
	k, err := parseKubeconfig(text)
	if err != nil {
		return unreadable[Login](err)
	}
	return f.login(k, "")
}

// parseKubeconfig reads a kubeconfig that did not come from a file, and so may name none.
func parseKubeconfig(text []byte) (*kubeapi.Kubeconfig, error) {
	const name = "cluster-info"
	return kubeapi.Parse(name, func(path string) ([]byte, error) {
		if path != name {
			return nil, errors.New(name + " names a file")
		}
		return text, nil
	})
}

// A Signer is a CA with its key, both in PEM.
type Signer struct{ Cert, Key []byte }

// TargetCAs returns the cluster's CA and etcd's, from where the join will take them: the uploaded
// certificates if the invitation has a key, and otherwise this node's files.
// They are absent if the join cannot get them.
func (f *Facts) TargetCAs(t Target) Fact[[2]Signer] {
	key := t.invitation.CertificateKey
	if key == "" {
		read := func(name string) Signer {
			return Signer{f.Content(f.CertDir() + name + ".crt").Value, f.Content(f.CertDir() + name + ".key").Value}
		}
		return derive(f.Content(f.CertDir()+"/ca.crt"), func([]byte) ([2]Signer, error) { return [2]Signer{read("/ca"), read("/etcd/ca")}, nil })
	}
	secret := once(f, "target's certs", func() Fact[kubeapi.Secret] { return get[kubeapi.Secret](f, t.login, uploadedCertsPath) })
	if !secret.Known() {
		return Fact[[2]Signer]{Err: secret.Err, absent: secret.absent}
	}
	uploaded := UploadedCerts{files: secret.Value.Data}
	if uploaded.Decrypt("ca.crt", key) == nil {
		return absent[[2]Signer](errors.New("the certificate key does not open the uploaded certificates"))
	}
	open := func(name string) Signer {
		return Signer{uploaded.Decrypt(name+".crt", key), uploaded.Decrypt(name+".key", key)}
	}
	return known([2]Signer{open("ca"), open("etcd-ca")})
}

// TargetEtcd returns the members of the etcd that this node would join. Like the join, it signs
// itself certificates with the cluster's CAs; these stay in memory and last a few minutes.
func (f *Facts) TargetEtcd(t Target) Fact[EtcdCluster] {
	cas := f.TargetCAs(t)
	if !cas.Known() {
		return unreadable[EtcdCluster](cas.Err)
	}
	clusterCA, etcdCA := cas.Value[0], cas.Value[1]
	admin, adminErr := clusterCA.issue(f.Now, "system:masters")
	member, memberErr := etcdCA.issue(f.Now)
	if err := cmp.Or(adminErr, memberErr); err != nil {
		return unreadable[EtcdCluster](err)
	}
	login := f.loginTo(t, map[string]any{"client-certificate-data": admin.Cert, "client-key-data": admin.Key})
	pods := items(get[list[kubeapi.Pod]](f, login, podsPath(Etcd)))
	client := f.connectEtcd(etcdapi.Credentials{CA: etcdCA.Cert, Cert: member.Cert, Key: member.Key})
	if err := cmp.Or(pods.Err, client.Err); err != nil {
		return unreadable[EtcdCluster](err)
	}
	return f.readEtcd(client.Value, etcdURLsOf(pods.Value))
}
