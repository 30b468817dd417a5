package step

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

// TakeSnapshot saves this node's etcd and its files.
type TakeSnapshot struct {
	alwaysDue
	Dir   string
	Index snapshot.Index
	Files []string
}

func (s TakeSnapshot) Describe() Description {
	return Description{Action: "take the snapshot " + s.Index.PathIn(s.Dir), Change: ChangesIfItSucceeds}
}

func (s TakeSnapshot) Do(env Env) error {
	draft, err := snapshot.Begin(sparingEtcd(env), s.Dir, s.Index)
	if err != nil {
		return s.failure(env, err)
	}
	if err := s.fill(env, draft); err != nil {
		draft.Discard()
		return s.failure(env, err)
	}
	return nil
}

func (s TakeSnapshot) fill(env Env, draft *snapshot.Draft) error {
	f := env.Facts()
	if err := draft.AddDatabase(func(w io.Writer) error { return s.writeDatabase(env, w) }); err != nil {
		return err
	}
	sealed := f.SealedIn(draft.DatabaseFile(), encryption.Config{})
	if !sealed.Known() {
		return sealed.Err()
	}
	if len(sealed.OrZero()) > 0 {
		draft.AddFlaw(FlawOf(sealed.OrZero()[0].Object))
	}
	for _, file := range s.Files {
		content := f.Content(file)
		if !content.Known() {
			return content.Err()
		}
		if err := draft.AddFile(file, content.OrZero()); err != nil {
			return err
		}
	}
	for _, kind := range []string{document.ClusterKind, document.KubeletKind, document.ProxyKind} {
		// The database has them too. These copies are for people, so a silent API server is no failure.
		if stored := f.Stored(kind); stored.Known() {
			if err := draft.Add(stored.OrZero().Path(), []byte(stored.OrZero().Text)); err != nil {
				return err
			}
		}
	}
	return draft.Finish()
}

// FlawOf returns the flaw of a snapshot that has an object which its encryption file cannot read.
func FlawOf(o encryption.Object) snapshot.Flaw {
	return snapshot.Flaw{Kind: snapshot.Undecryptable, Text: "the node's encryption file cannot read " + o.String() + "; fix the file, or delete what can never be read"}
}

// writeDatabase falls back on the member's file. Without a quorum, a member answers no client once it has restarted,
// and the liveness probe of an older kubeadm restarts it after 80 seconds.
func (s TakeSnapshot) writeDatabase(env Env, w io.Writer) error {
	if !s.Index.Quorum && askOwnMember(env) != nil {
		return copyDatabase(env.Host(), env.Facts().EtcdDir()+"/member/snap/db", w)
	}
	return streamSnapshot(env, w)
}

// askOwnMember finds out in seconds that etcd hangs.
func askOwnMember(env Env) error {
	client, err := env.Facts().EtcdClient().Get()
	if err == nil {
		_, err = client.Status(env.Context(), env.Facts().OwnEtcdURL())
	}
	return err
}

// copyDatabase makes a snapshot of etcd's own file, by adding its hash. A second reading shows that nothing wrote to it meanwhile.
func copyDatabase(h host.Host, file string, w io.Writer) error {
	read := func(to io.Writer) (sum []byte, _ error) {
		source, err := h.Open(file)
		if err != nil {
			return nil, err
		}
		defer source.Close()
		hash := sha256.New()
		_, err = io.Copy(io.MultiWriter(to, hash), source)
		return hash.Sum(nil), err
	}
	sum, err := read(w)
	if err != nil {
		return err
	}
	if again, err := read(io.Discard); err != nil || !bytes.Equal(sum, again) {
		return cmp.Or(err, errors.New(file+" changed while it was copied"))
	}
	_, err = w.Write(sum)
	return err
}

// streamSnapshot writes the database of this node's own member.
func streamSnapshot(env Env, w io.Writer) error {
	client, err := env.Facts().EtcdClient().Get()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(env.Context(), snapshotLimit)
	defer cancel()
	return client.Snapshot(ctx, env.Facts().OwnEtcdURL(), w)
}

func (s TakeSnapshot) failure(env Env, err error) error {
	message := "no snapshot was taken: " + err.Error()
	switch {
	case env.Context().Err() != nil:
		return kubeadmwrap.Stopped(env.Context(), "taking a snapshot")
	case isOfAFile(err):
		return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: message, Hint: "make room in " + s.Dir + ", or name another directory", Err: err}
	}
	return failure.New(failure.Unhealthy, message, "`kubeadm-shim status` shows what is wrong with etcd; then run this again")
}

func isOfAFile(err error) bool {
	return errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError))
}

// DeleteSnapshot removes an older snapshot.
type DeleteSnapshot struct {
	alwaysDue
	Entry snapshot.Entry
}

func (s DeleteSnapshot) Describe() Description {
	return Description{Action: "delete the snapshot " + s.Entry.Path}
}

func (s DeleteSnapshot) Do(env Env) error { return snapshot.Delete(env.Host(), s.Entry) }
