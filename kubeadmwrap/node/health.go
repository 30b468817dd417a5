package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/procfs"
)

// Health is the condition of one component.
type Health string

// The conditions.
const (
	Healthy       Health = "healthy"
	Unhealthy     Health = "unhealthy"
	Skipped       Health = "skipped" // It is off on purpose, and was not polled.
	HealthUnknown Health = "unknown"
)

// A Component is one of the programs on this node.
type Component struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
}

const probeTimeout = 3 * time.Second

func condition(name string, err error) Component {
	if err != nil {
		return Component{name, Unhealthy, err.Error()}
	}
	return Component{Name: name, Health: Healthy}
}

// components probes each component of this node once.
func (m *machine) components(ctx context.Context) []Component {
	all := []Component{probeKubelet(ctx)}
	if m.role() == RoleControlPlane {
		for _, name := range staticPods {
			all = append(all, m.probe(ctx, name))
		}
	}
	return all
}

// faults returns what is wrong with the unhealthy components, or nil.
func faults(components []Component) error {
	var all []string
	for _, c := range components {
		if c.Health == Unhealthy {
			all = append(all, c.Name+": "+c.Detail)
		}
	}
	if all == nil {
		return nil
	}
	return errors.New(strings.Join(all, "; "))
}

func probeKubelet(ctx context.Context) Component {
	s, port := readKubeletSettings(), "10248"
	if s.HealthzPort != nil {
		port = strconv.Itoa(*s.HealthzPort)
	}
	if port = cmp.Or(kubeletFlag("healthz-port"), port); port == "0" {
		return Component{"kubelet", Skipped, "its health port is switched off"}
	}
	_, err := fetch(ctx, "http://"+localAddress(cmp.Or(kubeletFlag("healthz-bind-address"), s.HealthzBindAddress), port).String()+"/healthz")
	return condition("kubelet", err)
}

func (m *machine) probe(ctx context.Context, name string) Component {
	pod := m.manifests[name]
	switch {
	case pod == nil && skips(m.journal.Skipped, phaseOf(name)):
		return Component{name, Skipped, "the phase " + phaseOf(name) + " was skipped"}
	case name == apiServer:
		return condition(name, m.probeAPIServer(ctx))
	case pod == nil && name == etcd && m.usesExternalEtcd():
		return Component{name, Skipped, "etcd is external"}
	case pod == nil && name != etcd && m.journal.Role == "":
		return Component{name, HealthUnknown, manifestPath(name) + " is missing, perhaps on purpose"}
	case pod == nil:
		return Component{name, Unhealthy, manifestPath(name) + " is missing"}
	case !pod.address(name).IsValid():
		return Component{name, HealthUnknown, "its manifest has no HTTP probe"}
	}
	path := pod.Probe.HTTP.Path
	if name == etcd {
		path = "/health" // Unlike the pod's own probe, this needs a quorum.
	}
	_, err := listener(&procfs.Finder{}, name, pod.address(name))
	if err == nil {
		_, err = fetch(ctx, strings.ToLower(cmp.Or(pod.Probe.HTTP.Scheme, "http"))+"://"+pod.address(name).String()+path)
	}
	return condition(name, err)
}

func (m *machine) usesExternalEtcd() bool {
	return m.manifests[apiServer].flag("etcd-servers") != "" && !exists(m.pki+"/etcd/server.crt")
}

// listener returns the component's process, or an error that names whatever else holds its port.
func listener(finder *procfs.Finder, component string, address netip.AddrPort) (*procfs.Process, error) {
	switch p := finder.Listener(address, component); {
	case p == nil:
		return nil, fmt.Errorf("nothing listens on %v", address)
	case p.PID != 0 && !p.Is(component):
		return nil, fmt.Errorf("port %d is held by %v", address.Port(), p)
	default:
		return p, nil
	}
}

// probeAPIServer asks this node's own API server, never the shared endpoint.
func (m *machine) probeAPIServer(ctx context.Context) error {
	address := m.manifests[apiServer].address(apiServer)
	p, err := listener(&procfs.Finder{}, apiServer, address)
	switch {
	case m.manifests[apiServer] == nil:
		return fmt.Errorf("%s is missing, and %w", manifestPath(apiServer), cmp.Or(err, errors.New("the process is about to end")))
	case err != nil:
		return err
	case m.credentials() == nil:
		return errors.New("no kubeconfig has the cluster's CA")
	case p.PID == 0: // The holder is out of sight, so the certificate has to show whose answer it is.
		served, own := servedCertificate(ctx, address), readCertificates(m.pki+"/apiserver.crt")
		if served == nil || own == nil || !slices.Equal(served.DNSNames, own[0].DNSNames) {
			return fmt.Errorf("what answers on %v does not have this node's certificate", address)
		}
	}
	if err = isReady(ctx, m.credentials(), address.String()); kubeapi.Status(err) == http.StatusUnauthorized {
		return isReady(ctx, m.credentials().Anonymous(), address.String())
	}
	return err
}

// isReady asks the API server at an address, which has to prove itself against the kubeconfig's CA.
func isReady(ctx context.Context, k *kubeapi.Kubeconfig, address string) error {
	client, err := k.Client(address)
	if err != nil {
		return err
	}
	defer client.Close()
	if err = client.Get(ctx, "/readyz", nil); kubeapi.Status(err) == http.StatusNotFound {
		err = client.Get(ctx, "/healthz", nil)
	}
	if status := (*kubeapi.StatusError)(nil); errors.As(err, &status) {
		if _, failed, ok := strings.Cut(status.Body, "[-]"); ok {
			failed, _, _ = strings.Cut(failed, ":")
			return fmt.Errorf("%w (%s)", err, failed)
		}
	}
	return err
}

// fetch reads a health page on this machine. Those that use TLS sign their own certificates.
func fetch(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return "", fmt.Errorf("%s: %w", url, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, 4<<20))
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", url, resp.Status)
	}
	return string(body), err
}

// servedCertificate returns the certificate that a server presents, valid or not, or nil.
func servedCertificate(ctx context.Context, address netip.AddrPort) (served *x509.Certificate) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	enough := errors.New("the certificate is all that was wanted")
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(s tls.ConnectionState) error {
		served = s.PeerCertificates[0]
		return enough
	}}}
	_, _ = dialer.DialContext(ctx, "tcp", address.String())
	return served
}
