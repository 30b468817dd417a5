package goal

import (
	"cmp"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// A namedCertificate is one to which the configuration may add names.
type namedCertificate struct{ component, name, field string }

var namedCertificates = []namedCertificate{
	{facts.Etcd, "etcd-server", "etcd.local.serverCertSANs"},
	{facts.Etcd, "etcd-peer", "etcd.local.peerCertSANs"},
	apiServerCertificate,
}

var apiServerCertificate = namedCertificate{facts.APIServer, "apiserver", "apiServer.certSANs"}

// setting is the name under which each of its names is reported.
func (c namedCertificate) setting() string { return path.Ext(c.field)[1:] }

func (c namedCertificate) has(change drift.Change) bool {
	return change.Component == c.component && change.Setting == c.setting()
}

func (c namedCertificate) file(f *facts.Facts) facts.CertificateFile {
	all := f.CertificateFiles()
	return all[slices.IndexFunc(all, func(file facts.CertificateFile) bool { return file.Name == c.name })]
}

// isExternal reports whether only someone else can sign it.
func (c namedCertificate) isExternal(f *facts.Facts) bool {
	return f.File(c.file(f).CA + ".key").Absent()
}

// listedIn returns the names that a configuration adds.
func (c namedCertificate) listedIn(cluster document.Document) (names []string) {
	listed, _ := cluster.Get(c.field).([]any)
	for _, name := range listed {
		text, _ := name.(string)
		names = append(names, canonical(text))
	}
	return names
}

// actualNames returns the names in the node's certificate.
func (c namedCertificate) actualNames(f *facts.Facts) (names []string) {
	cert, err := f.Certificate(c.file(f).Path).Get()
	if err != nil {
		return nil
	}
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	return append(names, cert.DNSNames...)
}

// ownNames returns those that kubeadm adds by itself.
func (s survey) ownNames(c namedCertificate, cluster document.Document) []string {
	names := []string{s.id.Name, canonical(s.id.Address)}
	if c.component == facts.Etcd {
		return append(names, "localhost", "127.0.0.1", "::1")
	}
	firstSubnet, _, _ := strings.Cut(cmp.Or(cluster.Text("networking.serviceSubnet"), "10.96.0.0/12"), ",")
	services, _ := netip.ParsePrefix(strings.TrimSpace(firstSubnet))
	return append(names, endpointHost(cluster), services.Masked().Addr().Next().String(), "kubernetes", "kubernetes.default",
		"kubernetes.default.svc", "kubernetes.default.svc."+cmp.Or(cluster.Text("networking.dnsDomain"), "cluster.local"))
}

func endpointHost(cluster document.Document) string {
	host, _, _ := net.SplitHostPort(facts.WithPort(cluster.Text("controlPlaneEndpoint"), ""))
	return canonical(host)
}

// covers is false only if the node's certificate is known not to be valid for a name.
func (c namedCertificate) covers(f *facts.Facts, name string) bool {
	cert, err := f.Certificate(c.file(f).Path).Get()
	return err != nil || cert.VerifyHostname(name) == nil
}

// nameChanges returns what gives a component's certificates the names of a configuration, one change for each name.
func (s survey) nameChanges(component string, cluster document.Document) (changes []drift.Change) {
	for _, c := range namedCertificates {
		if c.component != component || c.isExternal(s.node) {
			continue
		}
		actual := c.actualNames(s.node)
		listed := c.listedIn(cluster)
		missing := without(listed, actual)
		if endpoint := endpointHost(cluster); component == facts.APIServer && endpoint != "" && !c.covers(s.node, endpoint) { // It was stored by hand.
			missing = without(append(missing, endpoint), nil)
		}
		for _, name := range missing {
			changes = append(changes, drift.Change{Component: component, Setting: c.setting(), To: name})
		}
		for _, name := range without(actual, append(s.ownNames(c, cluster), listed...)) {
			changes = append(changes, drift.Change{Component: component, Setting: c.setting(), From: name})
		}
	}
	return changes
}

// without returns the names that are not among the others, sorted and each once.
func without(names, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	slices.Sort(rest)
	return slices.Compact(rest)
}

// erasedNames returns, as edits, the names that the changes take away and that no known configuration has listed.
func (s survey) erasedNames(changes []drift.Change) (edits []drift.Change) {
	for _, c := range namedCertificates {
		for _, change := range changes {
			if c.has(change) && change.From != "" && !s.wasListed(c, change.From) {
				edits = append(edits, change.Reversed())
			}
		}
	}
	return edits
}

func (s survey) wasListed(c namedCertificate, name string) bool {
	// An upgrade leaves the names as they are, so they may be older than the applied configuration.
	for _, source := range slices.Concat(slices.Collect(s.sources()), s.node.History().OrZero()) {
		if cluster, _ := document.Parse(source.Cluster); slices.Contains(c.listedIn(cluster), name) {
			return true
		}
	}
	return false
}
