package node

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// expireKubelet leaves a kubelet that cannot start.
func (s *subject) expireKubelet() {
	s.Expire(facts.KubeletClientCert, -time.Hour)
	s.Stop(facts.Kubelet)
}

func TestExpiredControlPlaneComesBack(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		s.GiveCAKey()
		s.Expire(pki+"/apiserver.crt", -time.Hour)
		s.expireKubelet()
		start := s.Clone()
		assert.Contains(t, s.changes(renewDue).Comment, "restarted 1 static pod")
		for effects := 0; ; effects++ {
			s.Recording = start.Clone()
			s.Effects = nil
			var outcome *Outcome
			if !s.CutOff(effects, func() { outcome, _ = renewDue(s) }) {
				assert.Equal(t, []string{"apiserver", "kubelet.conf"}, outcome.Certs.Renewed)
				assert.Equal(t, []string{"apiserver", "kubelet.conf"}, outcome.Certs.Expired)
				assert.Equal(t, []string{"kubelet", "kube-apiserver"}, outcome.Certs.Restarted)
				s.holds(renewDue)
				return
			}
			_, err := renewDue(s)
			require.NoError(t, err, s.Effects)
			requireGoalHolds(t, s, StateComplete, fmt.Sprint(s.Effects))
		}
	})
}

func TestExpiredWorkerNeedsAToken(t *testing.T) {
	onEachRelease(t, nodetest.Worker, func(t *testing.T, s *subject) {
		s.expireKubelet()
		s.JoinAsRecordedOn(nodetest.Fresh)
		assert.Contains(t, s.refuses(renewDue, ErrUnhealthy).Hint, "ensure certs --stdin")
		s.refuses(certsWith(CertsOptions{Token: nodetest.Token, CACertHashes: []string{"sha256:00"}}), ErrOtherCluster)

		renew := certsWith(CertsOptions{Token: nodetest.Token, CACertHashes: []string{caHash(t, s.release)}})
		start := s.Recording
		for effects := 0; ; effects++ {
			s.Recording = start.Clone()
			s.Effects = nil
			wasCut := s.CutOff(effects, func() { _, _ = renew(s) })
			s.ForgetJournal()
			require.Equal(t, StateComplete, s.status().State, s.Effects)
			_, err := renew(s)
			require.NoError(t, err, s.Effects)
			require.Empty(t, s.filesWith(nodetest.Token), s.Effects)
			require.True(t, s.status().Healthy, s.Effects)
			require.False(t, s.Did("kubeadm reset"))
			if !wasCut {
				break
			}
		}
		s.holds(renew)

		s.Recording = start.Clone()
		s.FailObjects("kubeadm-config", 401)
		assert.Contains(t, s.refuses(renew, kubeadmwrap.ErrUsage).Message, "does not take the token")
	})
}

func TestKubeletConfIsMadeToFollowRotation(t *testing.T) {
	s := load(t, release, nodetest.Single)
	rotating, pair := s.Files[facts.KubeletConf].Text, s.Files[facts.KubeletClientCert].Text
	const setting = "client-certificate: " + facts.KubeletClientCert
	s.Put("/etc/pki/kubelet.pem", pair)
	s.Put("/var/lib/kubelet/pki/kubelet-client-2020.pem", pair)
	for replacement, isFixed := range map[string]bool{
		"client-certificate-data: " + base64.StdEncoding.EncodeToString([]byte(pair)): true,
		"client-certificate: /var/lib/kubelet/pki/kubelet-client-2020.pem":            true,
		"client-certificate: /etc/pki/kubelet.pem":                                    false,
	} {
		s.Put(facts.KubeletConf, rotating)
		s.Edit(facts.KubeletConf, setting, replacement)
		if isFixed {
			outcome := s.changes(renewDue)
			assert.Contains(t, s.Files[outcome.Backup+"/kubelet.conf"].Text, replacement)
			assert.Contains(t, s.Files[facts.KubeletConf].Text, setting)
		}
		s.holds(renewDue)
	}
}
