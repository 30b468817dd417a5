package node

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// JoinInfoOptions say what the joining node needs.
type JoinInfoOptions struct {
	ControlPlane bool

	// TTL is the life of a new token, 24 hours by default. If it is set, no token that lasts
	// longer is handed out. It may be kubeadmwrap.Forever.
	TTL time.Duration

	// CertificateKey is the key to use. By default it is the last one, or else a random one.
	CertificateKey string

	// CA asks only for the certificates of the CAs, for EnsureCA on another node. That needs no API server, and makes no token.
	CA bool
}

// JoinInfo is all that another node needs to join.
type JoinInfo struct {
	kubeadmwrap.JoinInfo
	TokenExpires          *time.Time `json:"token_expires"` // nil if it never does.
	CertificateKeyExpires *time.Time `json:"certificate_key_expires"`
	CACertificates        string     `json:"ca_certificates,omitempty"` // In PEM, with JoinInfoOptions.CA.
}

// JoinInfo returns what another node needs to join this control plane's cluster. It makes a token
// only if no good one exists, and uploads the certificates only if the key does not open those that
// are there, since that voids the key of every join under way.
func (n *Node) JoinInfo(ctx context.Context, opts JoinInfoOptions) (*JoinInfo, *Outcome, error) {
	random := make([]byte, 32)
	_, _ = rand.Read(random) // It never fails.
	result, err := n.ensure(ctx, goal.JoinInfo{
		ControlPlane:   opts.ControlPlane,
		TTL:            opts.TTL,
		CertificateKey: opts.CertificateKey,
		OnlyCAs:        opts.CA,
		RandomKey:      hex.EncodeToString(random),
	})
	if err != nil {
		return nil, outcomeOf(result), err
	}
	info := JoinInfo(result.Detail.(goal.JoinDetail))
	return &info, outcomeOf(result), nil
}
