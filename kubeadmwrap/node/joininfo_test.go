package node

import (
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

func joinInfoInto(info *JoinInfo, opts JoinInfoOptions) goalCall {
	return func(s *subject) (*Outcome, error) {
		got, outcome, err := s.node.JoinInfo(s.t.Context(), opts)
		if err == nil {
			*info = *got
		}
		return outcome, err
	}
}

func TestJoinInfoHandsOutWhatIsStillGood(t *testing.T) {
	onEachRelease(t, nodetest.Single, func(t *testing.T, s *subject) {
		var info JoinInfo
		call := joinInfoInto(&info, JoinInfoOptions{ControlPlane: true})
		s.holds(call)
		assert.Equal(t, kubeadmwrap.JoinInfo{
			Endpoint: nodetest.Endpoint, Token: nodetest.Token, CACertHash: caHash(t, s.release), CertificateKey: nodetest.CertificateKey,
		}, info.JoinInfo)

		s.Time = s.Time.Add(100 * time.Minute)
		assert.Equal(t, []string{"upload the certificates"}, s.changes(call).Actions)
		assert.Equal(t, nodetest.CertificateKey, info.CertificateKey, "a key in use stays the same")

		s.Time = s.Time.Add(24 * time.Hour)
		assert.Equal(t, []string{"create a token", "upload the certificates"}, s.changes(call).Actions)
		assert.Equal(t, nodetest.NewToken, info.Token)
		assert.NotEqual(t, nodetest.CertificateKey, info.CertificateKey)
		made := info
		s.holds(call)
		assert.Equal(t, made, info)
	})
}

func TestJoinInfoHonoursItsOptions(t *testing.T) {
	var info JoinInfo
	for _, ttl := range []time.Duration{time.Hour, kubeadmwrap.Forever} {
		s := load(t, release, nodetest.Single)
		s.changes(joinInfoInto(&info, JoinInfoOptions{TTL: ttl}))
		assert.Equal(t, ttl == kubeadmwrap.Forever, info.TokenExpires == nil)
		s.holds(joinInfoInto(&info, JoinInfoOptions{TTL: ttl}))
	}

	s, key := load(t, release, nodetest.OneDead), strings.Repeat("1", 64)
	outcome := s.changes(joinInfoInto(&info, JoinInfoOptions{ControlPlane: true, CertificateKey: key}))
	assert.Equal(t, key, info.CertificateKey)
	assertWarns(t, outcome.Warnings, "another key")
	assertWarns(t, outcome.Warnings, "cp3")
	s.refuses(joinInfoInto(&info, JoinInfoOptions{ControlPlane: true, CertificateKey: "short"}), kubeadmwrap.ErrUsage)
}

func TestJoinInfoRefusesWhereNoNodeCouldJoin(t *testing.T) {
	call := joinInfoInto(new(JoinInfo), JoinInfoOptions{ControlPlane: true})
	for _, c := range []struct {
		damage func(*subject)
		code   kubeadmwrap.Code
		hint   string
	}{
		{func(s *subject) { s.Deny(nodetest.Anonymous, http.StatusUnauthorized) }, kubeadmwrap.ErrClusterUnreachable, "--discovery-file"},
		{func(s *subject) { s.FailObjects("cluster-info", http.StatusNotFound) }, kubeadmwrap.ErrClusterUnreachable, "bootstrap-token"},
		{func(s *subject) { s.FailObjects("kubeadm-config", http.StatusNotFound) }, kubeadmwrap.ErrClusterUnreachable, "upload-config"},
		{func(s *subject) { s.Stop(facts.APIServer) }, kubeadmwrap.ErrClusterUnreachable, "status"},
		{func(s *subject) { s.EditObjects("cluster-info", "jws-", "gone-") }, ErrUnhealthy, "status"},
		{func(s *subject) { s.EditObjects("kubeadm-config", "controlPlaneEndpoint", "gone") }, kubeadmwrap.ErrNoControlPlaneEndpoint, "endpoint"},
	} {
		s := load(t, release, nodetest.Single)
		c.damage(s)
		require.Contains(t, s.refuses(call, c.code).Hint, c.hint)
	}
	load(t, release, nodetest.Worker).refuses(call, ErrRoleMismatch)
}
