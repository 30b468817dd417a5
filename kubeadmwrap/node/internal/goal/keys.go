package goal

import (
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// RefusalOfKeys refuses an API server with that manifest, unless no object is known to be unreadable for it.
func RefusalOfKeys(unreadable facts.Fact[encryption.Object], server facts.Manifest) error {
	switch {
	case unreadable.Known():
		return failure.New(failure.Immutable, "the API server would start unable to read objects in etcd, such as "+unreadable.OrZero().String(),
			wayToRead(unreadable.OrZero(), server))
	case unreadable.Unreadable():
		return failure.New(failure.Immutable, "nothing shows that the API server would start able to read what etcd holds: "+unreadable.Err().Error(),
			"fix that, and run this again; `kubeadm-shim status` shows what is wrong with etcd")
	}
	return nil
}

func wayToRead(o encryption.Object, server facts.Manifest) string {
	const byGoal = "use `kubeadm-shim ensure encryption`, which rewrites the objects first"
	switch file := server.EncryptionFile(); {
	case file == "":
		return "keep encryption-provider-config in the stored apiServer.extraArgs, with its volume; to switch encryption off, " + byGoal
	case o.Provider == encryption.Identity:
		return "add `identity: {}` as the last provider for " + o.Resource + " in " + file + "; to do without it, " + byGoal
	default:
		return "have " + file + " list " + o.Resource + " with the " + o.Provider + " key " + o.KeyName + " as it was, which another control plane " +
			"or a snapshot's files may still have; to drop that key, " + byGoal
	}
}
