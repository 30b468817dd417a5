package goal

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"

	"github.com/Masterminds/semver/v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// checkCanBeRestored refuses a node that no snapshot suits.
func checkCanBeRestored(f *facts.Facts) error {
	if err := f.Hidden(); err != nil {
		return failure.New(failure.UnknownState, "the node's files cannot be read: "+err.Error(), "fix that first")
	}
	if f.Journal.Find(journal.Restore) != nil { // With half of its files in place, the node may look like anything.
		return nil
	}
	return checkHasOwnEtcd(f, "restore")
}

// checkSuitsNode reports all that speaks against restoring a snapshot of this cluster here.
func (s restoration) checkSuitsNode(acceptsUnreadable bool, out *Report) {
	out.refuse(s.checkMachine(), s.checkEtcd(), s.checkKubernetes(out))
	if !acceptsUnreadable {
		out.refuse(s.checkEncryption(out))
	}
	if !s.snapshot.IsGood() {
		out.warn("the snapshot was not a good one when it was taken: " + s.snapshot.FlawText())
	}
}

func (s restoration) checkHasFiles() error {
	err := missingForRestore(s.node)
	switch {
	case err == nil:
		return nil
	case s.snapshot.Plain:
		return failure.New(failure.BadSnapshot, "a file of etcdctl's has only etcd's data, and this node lacks more: "+err.Error(),
			"use a snapshot of `kubeadm-shim ensure snapshot`, or put back /etc/kubernetes and the kubelet's files first")
	}
	return failure.New(failure.BadSnapshot, "neither this node nor the snapshot has a file that the control plane needs: "+err.Error(), "put it back, or use another snapshot")
}

// identityKeys returns the objects that show of which cluster a database is: cluster-info, and this node's Node.
func identityKeys(f *facts.Facts) []string {
	prefix := f.Manifest(facts.APIServer).OrZero().EtcdPrefix()
	return []string{prefix + "/configmaps/kube-public/cluster-info", prefix + "/minions/" + f.Name().OrZero()}
}

func (s restoration) checkCluster(out *Report) error {
	own := s.unheld
	ours, theirs := own.CAHashes(), s.snapshot.CAHashes
	if s.snapshot.Plain {
		theirs = kubeapi.Hashes(casIn(s.snapshot.Database.Values[identityKeys(own)[0]]))
	}
	const hint = "use a snapshot of this cluster; to give this cluster up for that one, with all its data and its keys, reset the node first"
	switch {
	case facts.SharesHash(ours, theirs):
		return nil
	case ours == nil && s.copies != nil && own.File(own.CertDir()+"/ca.crt").Absent():
		return nil // The machine is of no cluster.
	case ours == nil:
		return failure.New(failure.UnknownState, "this node's CA cannot be read, so nothing shows that the snapshot is of its cluster", "put "+own.CertDir()+"/ca.crt back")
	case theirs != nil:
		return failure.New(failure.OtherCluster, "the snapshot is of another cluster: its CA is "+theirs[0]+", and this node's is "+ours[0], hint)
	}

	_, hasNode := s.snapshot.Database.Values[identityKeys(own)[1]]
	if !hasNode || !slices.ContainsFunc(s.snapshot.Database.PeerURLs, own.IsOwnAddress) {
		return failure.New(failure.OtherCluster, "nothing shows that the snapshot is of this cluster: it has no cluster-info that can be read, and lacks this node or its etcd member", hint)
	}
	out.warn("the snapshot's cluster-info is encrypted or missing, so its CA was not compared; it has this node's name and address")
	return nil
}

// casIn finds those of a kubeconfig, also in the stored form of cluster-info, which has it as plain text.
func casIn(stored []byte) []*x509.Certificate {
	match := regexp.MustCompile(`certificate-authority-data: "?([A-Za-z0-9+/=]+)`).FindSubmatch(stored)
	if match == nil {
		return nil
	}
	ca, _ := base64.StdEncoding.DecodeString(string(match[1])) // What is malformed has no certificate.
	return kubeapi.Certificates(ca)
}

// checkMachine makes sure that the node's certificates and manifests hold for this machine.
func (s restoration) checkMachine() error {
	peerURL, _, _ := strings.Cut(s.node.Manifest(facts.Etcd).OrZero().Flag("initial-advertise-peer-urls"), ",")
	if !s.node.IsOwnAddress(peerURL) {
		return failure.Usage("this machine does not have the address of the node's etcd, "+peerURL,
			"give it that address; the certificates and the other nodes name it")
	}
	if s.copies == nil {
		return nil
	}
	name := cmp.Or(strings.ToLower(s.node.KubeletFlag("hostname-override")), s.machine.Hostname().OrZero())
	if name != s.snapshot.Node && s.node.KubeletFlag("cloud-provider") == "" {
		return failure.Usage("the snapshot is of the node "+s.snapshot.Node+", and this machine's kubelet would call itself "+name,
			"run `hostnamectl set-hostname "+s.snapshot.Node+"` first")
	}

	hint := "install the kubelet " + cmp.Or(s.snapshot.KubeletVersion, s.snapshot.KubernetesVersion)
	installed, err := s.machine.InstalledKubelet().Get()
	if err != nil {
		return failure.New(failure.Unhealthy, "this machine has no kubelet: "+err.Error(), hint)
	}
	if minorOf(installed) != minorOf(s.snapshot.KubeletVersion) && s.snapshot.KubeletVersion != "" {
		return failure.New(failure.VersionSkew, "the snapshot has the files of a kubelet "+s.snapshot.KubeletVersion+", and this machine has "+installed, hint)
	}
	return nil
}

// minorOf returns the minor of a release of Kubernetes, or 0.
func minorOf(version string) int {
	v, _ := flagmap.ParseVersion(version)
	return v.Minor()
}

// etcdVersion returns that of the node's etcd, which is zero if nothing tells it.
func (s restoration) etcdVersion() semver.Version {
	own, _ := s.node.Etcd().OrZero().Own()
	image, _, _ := strings.Cut(s.node.Manifest(facts.Etcd).OrZero().Image, "@")
	sources := []string{own.Version, image[strings.LastIndexByte(image, ':')+1:]}
	if _, isFromSnapshot := s.copies[facts.ManifestPath(facts.Etcd)]; isFromSnapshot || s.release != nil {
		sources = []string{s.snapshot.EtcdVersion}
	}
	for _, text := range sources {
		if v, err := semver.NewVersion(text); err == nil && v.Major() == 3 {
			return *v
		}
	}
	return semver.Version{}
}

func canBumpRevision(etcd semver.Version) bool {
	switch etcd.Minor() {
	case 4:
		return etcd.Patch() >= 27
	case 5:
		return etcd.Patch() >= 10
	}
	return etcd.Minor() >= 6
}

const withItsRelease = "if this is one of the shim's that was taken on this node: install the kubeadm and the kubelet of its release, and pass --with-version"

func (s restoration) checkEtcd() error {
	etcd := s.node.Manifest(facts.Etcd).OrZero()
	ours := s.etcdVersion()
	theirs, err := semver.NewVersion(cmp.Or(s.snapshot.Database.Version, s.snapshot.EtcdVersion))
	switch {
	case etcd.Flag("wal-dir") != "" || etcd.RunsAsUser != 0:
		return failure.Usage("this node's etcd has a --wal-dir, or does not run as root, and `ensure restore` makes its data for neither",
			"restore "+s.snapshot.DatabaseFile+" with etcd's own tools")
	case ours.Major() == 0:
		return failure.New(failure.UnknownState, "the version of this node's etcd is not known: it does not answer, and its image is "+etcd.Image,
			"name the image in "+facts.ManifestPath(facts.Etcd)+" by a tag that is its version")
	case err != nil:
		return failure.New(failure.BadSnapshot, "the snapshot does not say which etcd wrote it", "use another snapshot")
	case theirs.Major() != 3 || theirs.Minor() > ours.Minor():
		return failure.New(failure.BadSnapshot, fmt.Sprintf("the snapshot is of etcd %d.%d, which is too new for this node's %v", theirs.Major(), theirs.Minor(), ours),
			"use an older snapshot, or "+withItsRelease)
	case theirs.Minor()+1 < ours.Minor():
		return failure.New(failure.BadSnapshot, fmt.Sprintf("the snapshot is of etcd 3.%d, which is too old for this node's %v", theirs.Minor(), ours),
			"use a newer snapshot, or "+withItsRelease)
	}
	return nil
}

// initialCluster returns etcd's list of first members, for one that is alone.
func initialCluster(name, peerURLs string) string {
	return name + "=" + strings.ReplaceAll(peerURLs, ",", ","+name+"=")
}

func (s restoration) checkKubernetes(out *Report) error {
	ours := facts.ImageVersion(s.node.Manifest(facts.APIServer).OrZero().Image)
	theirs := s.snapshot.KubernetesVersion
	switch {
	case ours.Minor() == 0 || minorOf(theirs) == 0:
	case minorOf(theirs) > ours.Minor():
		return failure.New(failure.BadSnapshot, fmt.Sprintf("the snapshot is of Kubernetes %s, whose objects this node's %v may not be able to read", theirs, ours),
			"use an older snapshot, or "+withItsRelease)
	case minorOf(theirs) < ours.Minor():
		out.warn(fmt.Sprintf("the snapshot is of Kubernetes %s, and this node stays at %v; `kubeadm-shim ensure upgrade` brings the stored configuration and the addons up again, and --with-version takes the node back instead", theirs, ours))
	}
	return nil
}

// checkEncryption refuses objects that the node's keys cannot read, unless they are known to be lost already.
func (s restoration) checkEncryption(out *Report) error {
	server := s.node.Manifest(facts.APIServer).OrZero()
	then := s.machine.Filled(s.snapshot.Files)
	serverThen := then.Manifest(facts.APIServer).OrZero()
	sealed := s.node.SealedIn(s.snapshot.DatabaseFile, then.Encryption(serverThen).OrZero())
	if err := cmp.Or(s.node.Encryption(server).Err(), sealed.Err()); err != nil {
		return failure.New(failure.Unhealthy, "nothing shows that the API server could read the snapshot: "+err.Error(), "fix that first")
	}
	for _, o := range sealed.OrZero() {
		served := s.machine.Serves(o.Object)
		// A file of etcdctl's has no keys to show what could be read when it was taken.
		isLostAlready := served.Absent() || (!served.Known() && !s.snapshot.Plain)
		if !o.OpensWithOther && isLostAlready {
			continue
		}
		hint := wayToRead(o.Object, server)
		if file := s.snapshot.Files[serverThen.EncryptionFile()]; o.OpensWithOther && file != "" {
			hint = "give this node's API server the keys in " + file + " too, for the same resources"
		}
		if server.EncryptionFile() == "" {
			hint += "; " + facts.ManifestPath(facts.APIServer) + " has no --encryption-provider-config"
		}
		return failure.New(failure.BadSnapshot, "this node's API server could not read objects in the snapshot, such as "+o.String(),
			hint+"; to restore it all the same, with those objects unreadable, pass --accept-unreadable")
	}
	if len(sealed.OrZero()) > 0 {
		out.warn("the snapshot has " + words.Plural(len(sealed.OrZero()), "object") + " that could not be read before either, such as " + sealed.OrZero()[0].String())
	}
	return nil
}

// checkCanRepair refuses a machine on which the repairs could not be made, or would start nothing.
func (s restoration) checkCanRepair(r Request, repairs []step.Step) error {
	if err := s.node.RuntimeFault(); err != nil && repairs != nil {
		return failure.New(failure.Unhealthy, "nothing would start etcd: "+err.Error(), "fix that first")
	}
	if slices.ContainsFunc(repairs, func(s step.Step) bool { return s.Describe().Call != nil }) {
		return r.KubeadmErr
	}
	return nil
}
