package node

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const day = 24 * time.Hour

func extendCA(opts CAOptions) goalCall {
	return func(s *subject) (*Outcome, error) { return s.node.EnsureCA(s.t.Context(), opts) }
}

// selfSigned returns a CA in PEM, whose key follows from a letter.
func selfSigned(t *testing.T, key byte, name string, end time.Time) (cert, privateKey string) {
	private := ed25519.NewKeyFromSeed([]byte(strings.Repeat(string(key), ed25519.SeedSize)))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, NotAfter: end, SubjectKeyId: []byte("as it was"),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

// giveCA has the nodes and their cluster trust one that ends after some time. No file looks changed.
func giveCA(life time.Duration, nodes ...*subject) {
	cert, key := selfSigned(nodes[0].t, 'a', "kubernetes", nodes[0].Time.Add(life))
	encoded := base64.StdEncoding.EncodeToString([]byte(cert))
	for _, s := range nodes {
		old := regexp.MustCompile(`authority-data: (\S+)`).FindStringSubmatch(s.Files[facts.KubeletConf].Text)[1]
		for name, file := range s.Files {
			file.Text = strings.ReplaceAll(file.Text, old, encoded)
			if text, isCAs := map[string]string{pki + "/ca.crt": cert, pki + "/ca.key": key}[name]; isCAs {
				file.Text = text
			}
			s.Files[name] = file
		}
		s.EditObjects("cluster-info", old, encoded)
	}
}

func (s *subject) ca() *x509.Certificate {
	return kubeapi.Certificates([]byte(s.Files[pki+"/ca.crt"].Text))[0]
}

func TestAllNodesEndWithOneCA(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		nodes := loadCluster(t, true)
		giveCA(100*day, nodes...)
		old := nodes[0].ca()
		inAnyOrder(t, seed, nodes, extendCA(CAOptions{}), func() error {
			for _, s := range nodes {
				if ca := s.ca(); ca.CheckSignatureFrom(old) != nil || string(ca.SubjectKeyId) != "as it was" {
					return errors.New("a node trusts another CA")
				}
			}
			return nil
		})
		latest := base64.StdEncoding.EncodeToString([]byte(nodes[0].Files[pki+"/ca.crt"].Text))
		assert.Contains(t, nodes[1].object(facts.ClusterInfoPath), latest)
		for _, s := range nodes {
			assert.Greater(t, s.ca().NotAfter.Sub(s.Time), 3600*day)
			assert.Contains(t, s.Files[facts.KubeletConf].Text, latest)
			for _, p := range s.Running {
				if p.Name == "kubelet" || p.Name == "kube-apiserver" {
					assert.False(t, p.Started.Before(s.Files[pki+"/ca.crt"].ModTime), p.Name)
				}
			}
		}
	})
}

func TestOnlyItsOwnCAsCertificateIsTaken(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Worker)
	giveCA(1000*day, s)
	s.holds(extendCA(CAOptions{}))
	late := s.Time.Add(2000 * day)
	otherKey, _ := selfSigned(t, 'b', "kubernetes", late)
	otherName, _ := selfSigned(t, 'a', "other", late)
	earlier, _ := selfSigned(t, 'a', "kubernetes", s.Time.Add(900*day))
	later, _ := selfSigned(t, 'a', "kubernetes", late)
	block, _ := pem.Decode([]byte(later))
	block.Bytes[len(block.Bytes)-1]++
	s.holds(extendCA(CAOptions{CACertificates: otherKey + otherName + earlier + string(pem.EncodeToMemory(block))}))
	s.refuses(extendCA(CAOptions{CACertificates: "text"}), kubeadmwrap.ErrUsage)
	s.refuses(extendCA(CAOptions{MinValid: 1500 * day}), ErrWaiting)

	_, err := extendCA(CAOptions{CACertificates: later})(s)
	require.NoError(t, err)
	assert.Equal(t, later, s.Files[pki+"/ca.crt"].Text)
	assert.True(t, s.Did("systemctl restart kubelet"))
}

func TestCAWithoutItsKeyIsReported(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	s.holds(extendCA(CAOptions{}))
	giveCA(10*day, s)
	_, err := renewDue(s)
	assert.Contains(t, requireCode(t, err, ErrCAExpiring).Hint, "ensure ca")
	s.refuses(extendCA(CAOptions{MinValid: 4000 * day}), kubeadmwrap.ErrUsage)
	s.Delete(pki + "/ca.key")
	assert.Contains(t, s.refuses(extendCA(CAOptions{}), ErrCAExpiring).Message, "external")
}

func TestCAIsNotExtendedAtTheCostOfTheQuorum(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.OneDead)
	giveCA(10*day, s)
	s.refuses(extendCA(CAOptions{}), ErrQuorum)
}

func TestFirstOfThreeExpiredControlPlanesSoonSaysThatItNeedsTheOthers(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.FirstOfThree)
	giveCA(100*day, s)
	s.Time, s.Tick = s.Time.Add(400*day), 10*time.Second
	s.Unplug(":2379")
	s.Pages["http://127.0.0.1:2381/health"] = nodetest.Answer{Code: http.StatusServiceUnavailable}
	s.Pages["http://127.0.0.1:2381/metrics"] = nodetest.Answer{Code: http.StatusOK, Body: "# TYPE\netcd_server_has_leader 0\n"}
	began := s.Time
	_, err := extendCA(CAOptions{})(s)
	requireCode(t, err, ErrQuorum)
	assert.Less(t, s.Time.Sub(began), 3*time.Minute)
}

func TestExpiredCAIsExtendedAndHandedOut(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Single)
	giveCA(100*day, s)
	s.Time = s.Time.Add(400 * day)
	_, err := extendCA(CAOptions{})(s)
	require.NoError(t, err)
	assert.Empty(t, s.status().Fault)

	s.Stop(facts.APIServer)
	info, outcome, err := s.node.JoinInfo(t.Context(), JoinInfoOptions{CA: true})
	require.NoError(t, err)
	assert.False(t, outcome.Changed)
	assert.Len(t, kubeapi.Certificates([]byte(info.CACertificates)), 3)
	assert.Contains(t, info.CACertificates, s.Files[pki+"/ca.crt"].Text)
	assert.Empty(t, info.Token)
}

func TestCARevivesAnExpiredWorkerWithAToken(t *testing.T) {
	s := load(t, nodetest.Newest, nodetest.Worker)
	s.expireKubelet()
	s.JoinAsRecordedOn(nodetest.Fresh)
	_, err := extendCA(CAOptions{Token: nodetest.Token, CACertHashes: []string{caHash(t, s.release)}})(s)
	require.NoError(t, err)
	assert.Empty(t, s.status().Fault)
}
