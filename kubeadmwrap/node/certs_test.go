package node

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

var (
	renewAll = certsWith(CertsOptions{MinValid: 9000 * time.Hour})
	renewDue = certsWith(CertsOptions{})
)

func TestRenewalRestartsWhatUsesTheCertificate(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		assert.Contains(t, s.holds(renewDue).Comment, "No certificate")

		s.Expire(facts.SchedulerConf, time.Hour)
		old := s.Files[facts.SchedulerConf].Text
		certs := s.changes(renewDue).Certs
		assert.Equal(t, []string{"scheduler.conf"}, certs.Renewed)
		assert.Equal(t, []string{facts.Scheduler}, certs.Restarted)
		assert.Equal(t, old, s.Files[certs.Backup+"/scheduler.conf"].Text)
		s.holds(renewDue)

		outcome := s.changes(renewAll)
		assert.Equal(t, facts.StaticPods[1:], outcome.Certs.Restarted)
		assertWarns(t, outcome.Warnings, "every run will renew again")
		assertWarns(t, outcome.Warnings, facts.KubeletServingCert)
	})
}

func TestPodThatIsBehindItsCertificateIsRestarted(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.KeepsCertificates = true
	s.Expire(pki+"/apiserver.crt", 5000*time.Hour) // The file's time stays, so only what is served can tell.
	certs := s.changes(renewDue).Certs
	assert.Empty(t, certs.Renewed)
	assert.Equal(t, []string{facts.APIServer}, certs.Restarted)
	s.holds(renewDue)
}

func TestNoProcessIsEndedWithoutAWayBack(t *testing.T) {
	for cause, damage := range map[string]func(*subject){
		"kubelet":              func(s *subject) { s.Stop(facts.Kubelet) },
		"container runtime":    func(s *subject) { s.Sockets = nil },
		"sa.pub":               func(s *subject) { s.Delete(pki + "/sa.pub") },
		"sa.key":               func(s *subject) { s.Put(pki+"/sa.key", "") },
		"does not fit its key": func(s *subject) { s.Put(pki+"/etcd/peer.key", "another") },
	} {
		s := load(t, release, nodetest.Single)
		damage(s)
		assert.Contains(t, s.refuses(renewAll, ErrUnhealthy).Message, cause)
	}

	s := load(t, release, nodetest.Single)
	for i := range s.Running {
		s.Running[i].Hidden = true
	}
	s.refuses(renewAll, kubeadmwrap.ErrSystem)
}

func TestNothingDueAndAPodDown(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Stop(facts.Scheduler)
	assertWarns(t, s.holds(renewDue).Warnings, "kube-scheduler is not running")

	s.Expire(facts.SchedulerConf, time.Hour)
	s.Edit(facts.ManifestPath(facts.Scheduler), "--leader-elect=true", "--leader-elect="+nodetest.Fatal)
	_, err := renewDue(s)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Message, "kube-scheduler to come back")
}

func TestExpiredCertificatesAreRenewed(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	s.GiveCAKey()
	s.Time = s.Time.Add(400 * 24 * time.Hour)
	assert.Contains(t, s.status().Fault, "has expired")
	outcome, err := renewDue(s)
	require.NoError(t, err)
	assert.Contains(t, outcome.Certs.Renewed, "etcd-peer")
	assert.Equal(t, append([]string{facts.Kubelet}, facts.StaticPods...), outcome.Certs.Restarted)
	assert.Equal(t, "Renewed 10 certificates and restarted 4 static pods; the kubelet runs with a valid certificate, which it rotates", outcome.Comment)
}

func TestExternalCertificatesAreLeftAlone(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Delete(pki+"/front-proxy-ca.key", facts.ManifestPath(facts.Etcd), etcdData)
	s.Edit(facts.ManifestPath(facts.APIServer), "https://127.0.0.1:2379", "https://etcd.example:2379")
	s.Stop(facts.Etcd)
	certs := s.changes(renewAll).Certs
	assert.Equal(t, []string{"etcd-server", "etcd-peer", "etcd-healthcheck-client", "apiserver-etcd-client", "front-proxy-client"}, certs.External)
	assert.Contains(t, certs.Renewed, "apiserver")
	assert.Nil(t, s.status().Etcd)
}

func TestCertsFailsForWhatItCannotRenew(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.refuses(certsWith(CertsOptions{MinValid: 100000 * time.Hour}), ErrCAExpiring)
	s.refuses(certsWith(CertsOptions{ExtraArgs: []string{"apiserver"}}), kubeadmwrap.ErrUsage)
	s.Put(pki+"/apiserver.crt", "garbage")
	s.refuses(renewDue, ErrUnhealthy)
	s.Delete(pki + "/apiserver.crt")
	assert.Contains(t, s.refuses(renewDue, ErrUnhealthy).Message, "apiserver.crt")

	s = load(t, release, nodetest.Single)
	s.OnKubeadm = func(kubeadmwrap.Command) (int, bool) { return 0, true }
	_, err := renewAll(s)
	assert.Contains(t, requireCode(t, err, kubeadmwrap.ErrKubeadmFailed).Message, "did not renew")

	load(t, release, nodetest.Fresh).refuses(renewDue, ErrNotInCluster)
}

func TestCertificatesAreFoundWithoutTheAPIServersManifest(t *testing.T) {
	s := load(t, release, nodetest.Single)
	require.NoError(t, s.Rename(pki, "/srv/pki"))
	s.Delete(facts.ManifestPath(facts.APIServer))
	for _, component := range []string{facts.Etcd, facts.ControllerManager} {
		s.Edit(facts.ManifestPath(component), pki, "/srv/pki")
	}
	outcome, err := s.test(renewAll)
	require.NoError(t, err)
	assert.Contains(t, outcome.Certs.Renewed, "apiserver")
	assert.Contains(t, outcome.Runs[0].Args, "--cert-dir=/srv/pki")
}

func TestRenewalDoesNotWaitForTheMirrorPod(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.FailObjects("pods/kube-apiserver", http.StatusNotFound)
	s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
		assert.Contains(t, string(cmd.Config), `advertiseAddress: "192.0.2.11"`)
		return 0, false
	}
	s.changes(renewAll)
}

func TestOnlyBackupsOfCertificatesArePruned(t *testing.T) {
	const root = "/var/backups/kubeadm-shim"
	s := load(t, release, nodetest.Single)
	s.Put(root+"/20200101T000000.000Z-reset/admin.conf", "")
	for day := range 7 {
		s.Put(fmt.Sprintf("%s/2021010%dT000000.000Z/admin.conf", root, day+1), "")
	}
	s.changes(renewAll)
	names, _ := s.List(root)
	assert.Len(t, names, 6)
	assert.True(t, strings.HasSuffix(names[0], "-reset"))
}
