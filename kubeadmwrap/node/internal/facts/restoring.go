package facts

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
)

// HeldPath returns where a manifest waits during a restore. The kubelet skips a name with a leading dot.
func HeldPath(component string) string { return ManifestDir + "/." + component + ".yaml.held" }

// IsHeld reports whether a restore has taken a component's manifest away, and not yet put it back.
func (f *Facts) IsHeld(component string) bool {
	return f.File(ManifestPath(component)).Absent() && f.Exists(HeldPath(component))
}

// MarkFile is the file, in the directory of a member, that has its [Mark].
const MarkFile = "kubeadm-shim-restored.json"

// A Mark says from which snapshot a member's data came. It moves with the data.
type Mark struct {
	Digest   string `json:"sha256"`   // Of the snapshot's database.
	ID       string `json:"id"`       // Of the try that unpacked it, in lower-case letters and digits.
	Revision int64  `json:"revision"` // From which etcd went on.
}

// MarkID returns the ID of a try that begins at that time.
func MarkID(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 36) }

// Time returns when the try began.
func (m Mark) Time() time.Time {
	millis, _ := strconv.ParseInt(m.ID, 36, 64) // A damaged ID is long ago.
	return time.UnixMilli(millis)
}

// Restored returns the mark in etcd's present data.
func (f *Facts) Restored() Fact[Mark] {
	file := path.Join(f.EtcdDir(), "member", MarkFile)
	return fact.Derive(f.Content(file), func(text []byte) (mark Mark, err error) {
		if err := json.Unmarshal(text, &mark); err != nil {
			return Mark{}, fmt.Errorf("%s is damaged, so remove it: %w", file, err)
		}
		return mark, nil
	})
}

// OtherServers returns where another control plane of this cluster has etcd or an API server running.
// It tries each address that the node knows of, and the hosts of some more URLs. Those that do not answer are left out.
func (f *Facts) OtherServers(more []string) (addresses []string) {
	urls := slices.Concat(more, f.initialEtcdURLs(), etcdURLsOf(f.MirrorPods(Etcd).OrZero()))
	for _, member := range f.Etcd().OrZero() {
		urls = append(urls, member.PeerURLs...)
		if u, err := url.Parse(member.URL()); err == nil && !member.Own && member.Version != "" { // It has answered, on whatever port.
			addresses = append(addresses, u.Host)
		}
	}
	_, apiPort := f.Manifest(APIServer).OrZero().advertised()
	candidates := map[string]string{} // The CA of each address.
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil && u.Host != "" && !f.IsOwnAddress(u.Host) {
			candidates[net.JoinHostPort(u.Hostname(), "2379")] = "/etcd/ca.crt"
			candidates[net.JoinHostPort(u.Hostname(), apiPort)] = "/ca.crt"
		}
	}
	for _, address := range slices.Sorted(maps.Keys(candidates)) {
		// The address may have gone to a machine of another cluster since.
		served := f.ServedCertificate(address)
		ca := f.Certificate(f.CertDir() + candidates[address])
		if served.Known() && (!ca.Known() || served.OrZero().CheckSignatureFrom(ca.OrZero()) == nil) {
			addresses = append(addresses, address)
		}
	}
	if endpoint := f.Endpoint(); addresses == nil && endpoint != "" && f.ForeignAPIServer(endpoint) != nil {
		return []string{endpoint}
	}
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

// Hostname returns the name that a kubelet takes for its own, unless it is told another.
func (f *Facts) Hostname() Fact[string] {
	return fact.Derive(fromRead(f.host.Hostname()), func(name string) (string, error) { return strings.ToLower(name), nil })
}
