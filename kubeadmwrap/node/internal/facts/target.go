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

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
)

// ForeignAPIServer returns nil if no API server answers at the address, or only this node's own.
// Otherwise it says what answers.
func (f *Facts) ForeignAPIServer(address string) error {
	served, err := f.ServedCertificate(address).Get()
	if err != nil {
		return nil
	}
	ownRuns := !f.Process(APIServer).Absent()
	if slices.Contains(served.DNSNames, "kubernetes.default") {
		own := f.ServedCertificate(f.ownAPIServer())
		if ownRuns && own.Known() && own.OrZero().Equal(served) {
			return nil
		}
		return fmt.Errorf("an API server answers at %s, with a certificate for %s", address, strings.Join(served.DNSNames, ", "))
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
	return once(f, fmt.Sprint("target ", in), func() Fact[Target] {
		page := fromRead(f.host.Fetch(f.ctx, "https://"+in.Address+ClusterInfoPath))
		return fact.Derive(page, func(text string) (Target, error) {
			var info ConfigMap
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
	t := Target{CAHashes: kubeapi.Hashes(published.CAs), invitation: in, ca: EncodeCertificates(published.CAs...)}
	t.Pinned = SharesHash(in.CAHashes, t.CAHashes)
	signed := isSigned(clusterInfo["kubeconfig"], clusterInfo[SignatureField(in.Token)], in.Token)
	t.login = fact.Unreadable[Login](errors.New("cluster-info is not signed for the token"))
	if t.Pinned || (signed && in.CAHashes == nil) {
		t.login = f.loginTo(t, map[string]any{"token": in.Token})
	}
	t.Config = t.login.OrZero().config
	if !t.login.Known() {
		t.Config = fact.Unreadable[StoredConfig](t.login.Err())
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
		return fact.Unreadable[Login](err)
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

// TargetNode returns a Node of the target, which a token may read from 1.18 on.
func (f *Facts) TargetNode(t Target, name string) Fact[kubeapi.Node] {
	return get[kubeapi.Node](f, t.login, NodePath(name))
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
			return Signer{f.Content(f.CertDir() + name + ".crt").OrZero(), f.Content(f.CertDir() + name + ".key").OrZero()}
		}
		return fact.Derive(f.Content(f.CertDir()+"/ca.crt"), func([]byte) ([2]Signer, error) { return [2]Signer{read("/ca"), read("/etcd/ca")}, nil })
	}
	secret := f.certsUploadedTo(t)
	if secret.Unreadable() {
		return fact.Unreadable[[2]Signer](secret.Err())
	}
	if secret.Absent() {
		return fact.Absent[[2]Signer](secret.Err())
	}
	uploaded := UploadedCerts{files: secret.OrZero().Data}
	if uploaded.Decrypt("ca.crt", key) == nil {
		return fact.Absent[[2]Signer](errors.New("the certificate key does not open the uploaded certificates"))
	}
	open := func(name string) Signer {
		return Signer{uploaded.Decrypt(name+".crt", key), uploaded.Decrypt(name+".key", key)}
	}
	return fact.Known([2]Signer{open("ca"), open("etcd-ca")})
}

// targetAdmin logs in to the cluster that this node would join. Like the join, it signs itself a
// certificate with the cluster's CA; that stays in memory and lasts a few minutes.
func (f *Facts) targetAdmin(t Target) Fact[Login] {
	return once(f, fmt.Sprint("admin of ", t.invitation), func() Fact[Login] {
		cas, err := f.TargetCAs(t).Get()
		if err != nil {
			return fact.Unreadable[Login](err)
		}
		admin, err := cas[0].issue(f.Now, "system:masters")
		if err != nil {
			return fact.Unreadable[Login](err)
		}
		return f.loginTo(t, map[string]any{"client-certificate-data": admin.Cert, "client-key-data": admin.Key})
	})
}

// stackedEtcdOf returns a way to the etcd that this node would join, with a certificate of the same kind.
func (f *Facts) stackedEtcdOf(t Target) Fact[EtcdAccess] {
	pods := items(get[list[kubeapi.Pod]](f, f.targetAdmin(t), podsPath(Etcd)))
	etcdCA := f.TargetCAs(t).OrZero()[1]
	member, err := etcdCA.issue(f.Now)
	if err := cmp.Or(pods.Err(), err); err != nil {
		return fact.Unreadable[EtcdAccess](err)
	}
	client := f.connectEtcd(etcdapi.Credentials{CA: etcdCA.Cert, Cert: member.Cert, Key: member.Key})
	return fact.Derive(client, func(client etcdapi.Client) (EtcdAccess, error) {
		return EtcdAccess{client, etcdURLsOf(pods.OrZero())}, nil
	})
}

// TargetEtcd returns the members of the etcd that this node would join.
func (f *Facts) TargetEtcd(t Target) Fact[EtcdCluster] {
	etcd, err := f.stackedEtcdOf(t).Get()
	if err != nil {
		return fact.Unreadable[EtcdCluster](err)
	}
	return f.readEtcd(etcd.Client, etcd.URLs)
}

// externalEtcdOf returns a way to the external etcd that an API server which joins would use.
func (f *Facts) externalEtcdOf(t Target, server Manifest) Fact[EtcdAccess] {
	credentials := f.etcdCredentialsOf(server)
	if key := t.invitation.CertificateKey; key != "" {
		uploaded := UploadedCerts{files: f.certsUploadedTo(t).OrZero().Data}
		credentials = etcdapi.Credentials{
			CA: uploaded.Decrypt("external-etcd-ca.crt", key), Cert: uploaded.Decrypt("external-etcd.crt", key), Key: uploaded.Decrypt("external-etcd.key", key),
		}
	}
	return fact.Derive(f.connectEtcd(credentials), func(client etcdapi.Client) (EtcdAccess, error) {
		return EtcdAccess{client, strings.Split(server.Flag("etcd-servers"), ",")}, nil
	})
}

// UnreadableInTarget is UnreadableWith for an API server that joins a cluster.
func (f *Facts) UnreadableInTarget(t Target, server Manifest) Fact[encryption.Object] {
	admin := f.targetAdmin(t)
	// The others may have the flag by hand.
	othersEncrypt := slices.ContainsFunc(items(get[list[kubeapi.Pod]](f, admin, podsPath(APIServer))).OrZero(), func(pod kubeapi.Pod) bool {
		return len(pod.Spec.Containers) > 0 && Manifest{Command: pod.Spec.Containers[0].Command}.EncryptionFile() != ""
	})
	if server.EncryptionFile() == "" && !othersEncrypt {
		return fact.Absent[encryption.Object](errAllIsRead)
	}
	isLostAlready := func(o encryption.Object) bool { return f.servesTo(admin, o).Absent() }
	if t.Config.OrZero().Etcd.External != nil {
		return f.firstUnreadable(f.externalEtcdOf(t, server), server, isLostAlready)
	}
	return f.firstUnreadable(f.stackedEtcdOf(t), server, isLostAlready)
}

func (f *Facts) certsUploadedTo(t Target) Fact[kubeapi.Secret] {
	return once(f, fmt.Sprint("certs of ", t.invitation), func() Fact[kubeapi.Secret] { return get[kubeapi.Secret](f, t.login, uploadedCertsPath) })
}
