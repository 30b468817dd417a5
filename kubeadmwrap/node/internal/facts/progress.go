package facts

import (
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// SocketAnnotation is where kubeadm records a node's runtime socket, before it had KubeletInstance.
const SocketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"

// HasSocketOnRecord reports whether kubeadm has recorded the runtime socket, as it does once the Node is registered.
func (f *Facts) HasSocketOnRecord() bool {
	return f.Exists(KubeletInstance) || f.Node().OrZero().Metadata.Annotations[SocketAnnotation] != ""
}

// KubeletHasCertificate reports whether the kubelet is known to have a kubeconfig with a certificate.
func (f *Facts) KubeletHasCertificate() bool { return f.Certificate(KubeletConf).Known() }

// KubeletConfIsInitial reports whether kubelet.conf is known to be as init first writes it, with
// the certificate inside. One of init's last phases points it at the file that the kubelet rotates.
func (f *Facts) KubeletConfIsInitial() bool {
	return f.KubeletHasCertificate() && f.Kubeconfig(KubeletConf).OrZero().ClientCertificateFile() == ""
}

// HasJoined reports whether there is a sign that the node came to its cluster by a join, and not by init.
func (f *Facts) HasJoined() bool {
	return f.Journal.Built == journal.Join || f.Exists(BootstrapConf) || f.Manifest(Etcd).OrZero().Flag("initial-cluster-state") == "existing"
}

// resetSpan is longer than etcd goes on writing after a reset has begun.
const resetSpan = 10 * time.Minute

// ResetUnderWay reports whether a reset has begun and not ended. The record of one is void if the
// node is whole, or has served since: that reset was killed before it did harm.
func (f *Facts) ResetUnderWay() bool {
	reset := f.Journal.Find(journal.Reset)
	if reset == nil {
		return false
	}
	data := f.EtcdData()
	if !data.Absent() {
		database := f.File(data.OrZero() + "/member/snap/db")
		if !data.Known() || !database.Known() || database.OrZero().ModTime().After(reset.Started.Add(resetSpan)) {
			return false
		}
	}
	lostData := data.Absent() && f.Manifest(Etcd).Known()
	return lostData || !f.KubeletHasCertificate() || f.ComponentFaults() != nil
}

// Irreplaceable returns the files that kubeadm would not make the same again: each whole CA, the
// service-account keys, and what a CA has signed whose key is not on this node.
func (f *Facts) Irreplaceable() []string {
	files := []string{}
	isFilled := func(path string) bool { return len(f.Content(path).OrZero()) > 0 }
	certificates, _ := f.Certificates() // One that is broken is of no use.
	for _, c := range certificates {
		key := c.Key()
		switch {
		case c.CA == "" || !f.Certificate(c.CA+".crt").Known() || (!c.IsCA() && !c.External):
		case isFilled(key):
			files = append(files, c.Path, key)
		case f.File(key).Absent():
			files = append(files, c.Path)
		}
	}
	if private, public := f.CertDir()+"/sa.key", f.CertDir()+"/sa.pub"; isFilled(private) && isFilled(public) {
		files = append(files, private, public)
	}
	return files
}
