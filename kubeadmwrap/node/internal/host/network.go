package host

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

const (
	probeTimeout = 3 * time.Second
	maxPage      = 4 << 20
)

func (Local) API(k *kubeapi.Kubeconfig, address string) (API, error) { return k.Client(address) }

func (Local) Etcd(credentials etcdapi.Credentials) (http.RoundTripper, error) {
	return credentials.Transport()
}

func (Local) Addresses() ([]netip.Addr, error) {
	found, err := net.InterfaceAddrs()
	var addresses []netip.Addr
	for _, address := range found {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses, err
}

func (Local) DialSocket(ctx context.Context, path string) error {
	conn, err := (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, "unix", path)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (Local) Fetch(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} // The components sign their own.
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return "", fmt.Errorf("%s: %w", url, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxPage))
	if resp.StatusCode != http.StatusOK {
		return "", &kubeapi.StatusError{Code: resp.StatusCode, Path: url, Body: string(body)}
	}
	return string(body), err
}

func (Local) ServedCertificate(ctx context.Context, address, name string) (*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var served *x509.Certificate
	config := &tls.Config{InsecureSkipVerify: true, ServerName: name}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		served = state.PeerCertificates[0]
		return errors.New("the rest of the handshake is not needed")
	}
	_, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if served == nil {
		return nil, err
	}
	return served, nil
}
