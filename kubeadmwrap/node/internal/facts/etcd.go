package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// EtcdData returns the directory in which kubeadm's etcd has its data. It is absent if there is none.
// Without a manifest that is kubeadm's default, which `kubeadm reset` may empty on any node.
func (f *Facts) EtcdData() Fact[string] {
	if reset := f.Journal.Find(journal.Reset); f.UsesExternalEtcd() || (reset != nil && reset.ExternalEtcd) {
		return fact.Absent[string](errors.New("etcd is external"))
	}
	pod, dir := f.Manifest(Etcd), f.EtcdDir()
	member := f.Names(path.Join(dir, "member"))
	if member.Absent() && pod.Unreadable() { // It may name another directory.
		return fact.Unreadable[string](pod.Err())
	}
	return fact.Derive(member, func([]string) (string, error) { return dir, nil })
}

// EtcdDir returns where kubeadm's etcd has its data, or would have.
func (f *Facts) EtcdDir() string {
	pod := f.Manifest(Etcd)
	if reset := f.Journal.Find(journal.Reset); pod.Absent() && reset != nil && reset.EtcdDir != "" {
		return reset.EtcdDir
	}
	return cmp.Or(pod.OrZero().HostPathOf("data-dir"), pod.OrZero().Flag("data-dir"), DefaultEtcdDir)
}

// UsesExternalEtcd reports whether the API server is known to keep its data in an etcd that is not
// kubeadm's. Such an etcd may run on this machine too.
func (f *Facts) UsesExternalEtcd() bool {
	servers := f.Manifest(APIServer).OrZero().Flag("etcd-servers")
	if !f.Manifest(Etcd).Absent() || servers == "" {
		return false
	}
	mayBeKubeadms := slices.Contains([]string{"https://127.0.0.1:2379", "https://[::1]:2379"}, servers)
	return !mayBeKubeadms || f.StoredConfig().OrZero().Etcd.External != nil
}

// MayHaveEtcdMember is false only if this node is known to have no etcd member of kubeadm's.
func (f *Facts) MayHaveEtcdMember() bool {
	return !f.Manifest(Etcd).Absent() || (f.MayBeControlPlane() && !f.UsesExternalEtcd())
}

// EtcdIsStopped reports whether this node is known to run no etcd.
func (f *Facts) EtcdIsStopped() bool { return f.Process(Etcd).Absent() && len(f.Running(Etcd)) == 0 }

// EtcdLacksLeader reports whether this node's member says so in its metrics. One that has started without a quorum answers nothing else.
func (f *Facts) EtcdLacksLeader() bool {
	page, _ := f.host.Fetch(f.ctx, "http://"+f.Manifest(Etcd).OrZero().healthAddress(Etcd).String()+"/metrics") // Without one, nothing shows.
	return strings.Contains(page, "\netcd_server_has_leader 0\n")
}

// OthersKeepTheData reports whether the other etcd members are known to have a quorum without this node.
func (f *Facts) OthersKeepTheData() bool {
	cluster := f.Etcd().OrZero()
	_, listed := cluster.Own()
	// A running member that is not found on the list may be there under another address.
	return (listed || f.EtcdIsStopped()) && cluster.SurvivesLeave()
}

// etcdClientCerts are the certificates that etcd accepts from a client, below CertDir.
var etcdClientCerts = []string{"etcd/healthcheck-client", "apiserver-etcd-client", "etcd/peer", "etcd/server"}

// EtcdClient returns a client with the first of this node's certificates for etcd that is whole and valid.
func (f *Facts) EtcdClient() Fact[etcdapi.Client] {
	return once(f, "etcd client", func() Fact[etcdapi.Client] {
		var first Fact[etcdapi.Client]
		for i, name := range etcdClientCerts {
			client := f.etcdClientWith(path.Join(f.CertDir(), name))
			if client.Known() {
				return client
			}
			if i == 0 {
				first = client
			}
		}
		return first
	})
}

func (f *Facts) etcdClientWith(pair string) Fact[etcdapi.Client] {
	ca := f.Content(f.CertDir() + "/etcd/ca.crt")
	cert := f.Certificate(pair + ".crt")
	key := f.Content(pair + ".key")
	for _, err := range []error{ca.Err(), cert.Err(), key.Err()} {
		if err != nil {
			return fact.Unreadable[etcdapi.Client](err)
		}
	}
	if cert.OrZero().NotAfter.Before(f.Now) {
		return fact.Unreadable[etcdapi.Client](errors.New(pair + ".crt has expired"))
	}
	return f.connectEtcd(etcdapi.Credentials{CA: ca.OrZero(), Cert: f.Content(pair + ".crt").OrZero(), Key: key.OrZero()})
}

func (f *Facts) connectEtcd(credentials etcdapi.Credentials) Fact[etcdapi.Client] {
	transport, err := f.host.Etcd(credentials)
	if err != nil {
		return fact.Unreadable[etcdapi.Client](err)
	}
	client := etcdapi.Client{Transport: transport}
	f.closers = append(f.closers, client.Close)
	return fact.Known(client)
}

// An EtcdAccess is a way to the etcd of an API server, be it stacked or external.
type EtcdAccess struct {
	Client etcdapi.Client
	URLs   []string
}

// Try makes a call at one URL after another, until it succeeds.
func (a EtcdAccess) Try(call func(url string) error) error {
	err := errors.New("no member's address is known")
	for _, url := range a.URLs {
		if err = call(url); err == nil {
			break
		}
	}
	return err
}

// EtcdOf returns a way to the etcd that an API server with that manifest would use on this node.
func (f *Facts) EtcdOf(server Manifest) Fact[EtcdAccess] {
	urls := strings.Split(cmp.Or(server.Flag("etcd-servers"), f.OwnEtcdURL()), ",")
	client := f.EtcdClient()
	if f.UsesExternalEtcd() || slices.ContainsFunc(urls, func(url string) bool { return !f.IsOwnAddress(url) }) {
		client = f.connectEtcd(f.etcdCredentialsOf(server))
	}
	return fact.Derive(client, func(client etcdapi.Client) (EtcdAccess, error) { return EtcdAccess{client, urls}, nil })
}

func (f *Facts) etcdCredentialsOf(server Manifest) etcdapi.Credentials {
	read := func(flag string) []byte { return f.Content(server.HostPathOf(flag)).OrZero() }
	return etcdapi.Credentials{CA: read("etcd-cafile"), Cert: read("etcd-certfile"), Key: read("etcd-keyfile")}
}

// MembersAt returns the IDs of the members of the etcd at a URL.
func (f *Facts) MembersAt(client etcdapi.Client, url string) Fact[[]etcdapi.ID] {
	members, err := client.Members(f.ctx, url)
	if err != nil {
		return fact.Unreadable[[]etcdapi.ID](err)
	}
	var ids []etcdapi.ID
	for _, member := range members {
		ids = append(ids, member.ID)
	}
	return fact.Known(ids)
}

// EtcdProcesses returns those of this node's member, also one that has closed its ports or not yet opened them.
// A pod may run another etcd, which has another name.
func (f *Facts) EtcdProcesses() []host.Process {
	own := f.Manifest(Etcd).OrZero().Flag("name")
	return slices.DeleteFunc(slices.Clone(f.Running(Etcd)), func(p host.Process) bool {
		words := f.Content(fmt.Sprintf("/proc/%d/cmdline", p.PID)).OrZero()
		return len(words) > 0 && Manifest{Command: strings.Split(string(words), "\x00")}.Flag("name") != own
	})
}

// OwnEtcdURL returns where this node's member answers.
func (f *Facts) OwnEtcdURL() string {
	return "https://" + f.Manifest(Etcd).OrZero().servingAddress(Etcd).String()
}

// Etcd returns the members of the stacked etcd, each with its health. It asks this node's own
// member, and else the others that it can learn of. It is absent if the node has no member.
func (f *Facts) Etcd() Fact[EtcdCluster] {
	return once(f, "etcd", func() Fact[EtcdCluster] {
		if !f.MayHaveEtcdMember() {
			return fact.Absent[EtcdCluster](errors.New("this node has no etcd member"))
		}
		client, err := f.EtcdClient().Get()
		if err != nil {
			return fact.Unreadable[EtcdCluster](err)
		}
		own := f.readEtcd(client, []string{f.OwnEtcdURL()})
		if own.Known() {
			return own
		}
		urls := append(etcdURLsOf(f.MirrorPods(Etcd).OrZero()), f.initialEtcdURLs()...)
		if others := f.readEtcd(client, urls); others.Known() {
			return others
		}
		return own
	})
}

func etcdURLsOf(pods []kubeapi.Pod) (urls []string) {
	for _, pod := range pods {
		if advertised := pod.Metadata.Annotations["kubeadm.kubernetes.io/etcd.advertise-client-urls"]; advertised != "" {
			urls = append(urls, strings.Split(advertised, ",")...)
		} else if pod.Status.PodIP != "" {
			urls = append(urls, "https://"+net.JoinHostPort(pod.Status.PodIP, "2379"))
		}
	}
	return urls
}

// initialEtcdURLs returns the client URLs of the members that there were when this node joined.
func (f *Facts) initialEtcdURLs() (urls []string) {
	for member := range strings.SplitSeq(f.Manifest(Etcd).OrZero().Flag("initial-cluster"), ",") {
		_, peerURL, _ := strings.Cut(member, "=")
		if host, ok := strings.CutSuffix(peerURL, ":2380"); ok {
			urls = append(urls, host+":2379")
		}
	}
	return urls
}

// readEtcd takes the member list from the first URL that gives one, and probes each member.
func (f *Facts) readEtcd(client etcdapi.Client, urls []string) Fact[EtcdCluster] {
	err := errors.New("no member's address is known")
	for i, url := range urls {
		if slices.Contains(urls[:i], url) {
			continue
		}
		var listed []etcdapi.Member
		listed, err = client.Members(f.ctx, url)
		if err == nil {
			return fact.Known(f.probeMembers(client, listed))
		}
	}
	return fact.Unreadable[EtcdCluster](fmt.Errorf("etcd does not answer: %w", err))
}

func (f *Facts) probeMembers(client etcdapi.Client, listed []etcdapi.Member) EtcdCluster {
	ownPeerURLs := strings.Split(f.Manifest(Etcd).OrZero().Flag("initial-advertise-peer-urls"), ",")
	isOwn := func(url string) bool { return slices.Contains(ownPeerURLs, url) || f.IsOwnAddress(url) }
	members := make([]EtcdMember, len(listed))
	caught := make([]*panics.Panic, len(listed))
	var probes sync.WaitGroup
	for i, member := range listed {
		members[i] = EtcdMember{Member: member, Own: slices.ContainsFunc(member.PeerURLs, isOwn)}
		probe := func() { members[i].probe(f.ctx, client) }
		probes.Go(func() { caught[i] = panics.Catch(probe) })
	}
	probes.Wait()
	cmp.Or(caught...).Resume()
	slices.SortFunc(members, func(a, b EtcdMember) int { return strings.Compare(a.String(), b.String()) })
	return members
}

func (m *EtcdMember) probe(ctx context.Context, client etcdapi.Client) {
	if len(m.ClientURLs) == 0 {
		m.Fault = errors.New("it has never started")
		return
	}
	status, err := client.Status(ctx, m.URL())
	switch {
	case err != nil:
		m.Fault = err
		return
	case status.Header.ID != m.ID:
		m.Fault = errors.New("another member answers at " + m.URL())
		return
	}
	m.Version = status.Version
	m.Revision = status.Header.Revision
	m.Size, m.InUse, m.quota, m.Alarms = status.Size, cmp.Or(status.InUse, status.Size), status.Quota, status.Alarms()
	m.Leader = status.Leader == m.ID
	switch {
	case status.Leader == 0:
		m.Fault = errors.New("it has no leader")
	case !m.IsLearner: // A learner refuses this read.
		m.Fault = client.ConfirmQuorum(ctx, m.URL())
	}
}
