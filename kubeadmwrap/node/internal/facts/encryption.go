package facts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
)

// EncryptionFile returns the host's file with an API server's keys for encryption at rest, or "".
func (m Manifest) EncryptionFile() string {
	inContainer := cmp.Or(m.Flag("encryption-provider-config"), m.Flag("experimental-encryption-provider-config"))
	if inContainer == "" {
		return ""
	}
	return cmp.Or(m.hostPath(inContainer), inContainer)
}

// EtcdPrefix returns what begins the keys of an API server's objects.
func (m Manifest) EtcdPrefix() string {
	return path.Join("/", cmp.Or(m.Flag("etcd-prefix"), "/registry"))
}

// Encryption returns what an API server with that manifest would load. If its file is missing, that has no keys.
func (f *Facts) Encryption(m Manifest) Fact[encryption.Config] {
	file := m.EncryptionFile()
	if file == "" || f.Content(file).Absent() {
		return fact.Known(encryption.Config{})
	}
	return fact.Derive(f.Content(file), func(text []byte) (encryption.Config, error) {
		config, err := encryption.Parse(text)
		if err != nil {
			return config, fmt.Errorf("%s: %w", file, err)
		}
		return config, nil
	})
}

var errAllIsRead = errors.New("no object would become unreadable")

// UnreadableWith returns an object that this node's API server can read, and could not once it is
// started with that manifest, and some files have those texts. It is absent if there is none. It may read all of etcd.
func (f *Facts) UnreadableWith(next Manifest, texts map[string]string) Fact[encryption.Object] {
	present := f.Manifest(APIServer).OrZero()
	if present.EncryptionFile() == "" && next.EncryptionFile() == "" {
		return fact.Absent[encryption.Object](errAllIsRead)
	}
	after := f.With(texts)
	if err := after.Encryption(next).Err(); err != nil {
		return fact.Unreadable[encryption.Object](err)
	}
	// The file may have been edited since the process read it, so the process has the last word.
	written := f.File(present.EncryptionFile())
	runsItsFile := f.Process(APIServer).Absent() || (written.Known() && f.StartedAfter(APIServer, written.OrZero().ModTime()))
	isLostAlready := func(o encryption.Object) bool {
		if f.Encryption(present).OrZero().Reads(o) {
			return false
		}
		served := f.Serves(o)
		return served.Absent() || (served.Unreadable() && runsItsFile)
	}
	found := after.firstUnreadable(f.EtcdOf(present), next, isLostAlready)
	_, isReplaced := texts[next.EncryptionFile()]
	if found.Unreadable() && runsItsFile && next.EncryptionFile() == present.EncryptionFile() && !isReplaced {
		return fact.Absent[encryption.Object](errAllIsRead)
	}
	return found
}

// Undecryptable returns an object in etcd that this node's encryption file cannot read. It is absent if there is none.
func (f *Facts) Undecryptable() Fact[encryption.Object] {
	pod := f.Manifest(APIServer).OrZero()
	return f.firstUnreadable(f.EtcdOf(pod), pod, func(encryption.Object) bool { return false })
}

func (f *Facts) firstUnreadable(etcd Fact[EtcdAccess], server Manifest, isExcused func(encryption.Object) bool) Fact[encryption.Object] {
	config := f.Encryption(server).OrZero()
	return f.findObject(etcd, server, func(o encryption.Object) bool { return !config.Reads(o) && !isExcused(o) })
}

// FindObject returns the first one in this node's etcd that matches. It is absent if there is none.
func (f *Facts) FindObject(matches func(encryption.Object) bool) Fact[encryption.Object] {
	server := f.Manifest(APIServer).OrZero()
	return f.findObject(f.EtcdOf(server), server, matches)
}

func (f *Facts) findObject(etcd Fact[EtcdAccess], server Manifest, matches func(encryption.Object) bool) Fact[encryption.Object] {
	if !etcd.Known() {
		return fact.Unreadable[encryption.Object](etcd.Err())
	}
	prefix := server.EtcdPrefix()
	found := fact.Absent[encryption.Object](errAllIsRead)
	err := etcd.OrZero().Try(func(url string) error {
		return etcd.OrZero().Client.Scan(f.ctx, url, func(key string, value []byte) bool {
			if o, isObject := encryption.ObjectAt(prefix, key, value); isObject && matches(o) {
				found = fact.Known(o)
			}
			return !found.Known()
		})
	})
	if err != nil {
		return fact.Unreadable[encryption.Object](err)
	}
	return found
}

// A SealedObject is one in a snapshot that an API server could not read.
type SealedObject struct {
	encryption.Object
	OpensWithOther bool
}

// SealedIn returns the objects in a snapshot's database that this node's API server could not read, in
// the order of their keys. Each says whether another configuration could.
func (f *Facts) SealedIn(database string, other encryption.Config) Fact[[]SealedObject] {
	server := f.Manifest(APIServer).OrZero()
	config, prefix := f.Encryption(server).OrZero(), server.EtcdPrefix()
	byKey := map[string]SealedObject{}
	err := f.host.ReplaySnapshot(database, func(key string, value []byte) {
		delete(byKey, key)
		if o, isObject := encryption.ObjectAt(prefix, key, value); isObject && value != nil && !config.Reads(o) {
			byKey[key] = SealedObject{o.WithoutValue(), other.Reads(o)}
		}
	})
	if err != nil {
		return fact.Unreadable[[]SealedObject](err)
	}
	return fact.Known(slices.SortedFunc(maps.Values(byKey), func(a, b SealedObject) int { return strings.Compare(a.Key, b.Key) }))
}

// Serves is known if this node's running API server can read an object, and absent if it fails at that.
func (f *Facts) Serves(o encryption.Object) Fact[struct{}] {
	return f.servesTo(f.loginHere(), o)
}

func (f *Facts) servesTo(login Fact[Login], o encryption.Object) Fact[struct{}] {
	err := errors.New("the API server has no path for " + o.Key)
	for _, path := range f.pathsOf(login, o) {
		answer := get[struct{}](f, login, path)
		switch {
		case answer.Known():
			return answer
		case kubeapi.Status(answer.Err()) == http.StatusInternalServerError:
			return fact.Absent[struct{}](answer.Err())
		}
		err = answer.Err()
	}
	return fact.Unreadable[struct{}](err)
}

// PathsOf returns where this node's API server may have an object.
func (f *Facts) PathsOf(o encryption.Object) []string { return f.pathsOf(f.loginHere(), o) }

func (f *Facts) pathsOf(login Fact[Login], o encryption.Object) (paths []string) {
	for _, root := range f.apiRoots(login, o.Group) {
		if o.Namespace != "" {
			root += "/namespaces/" + url.PathEscape(o.Namespace)
		}
		paths = append(paths, root+"/"+o.Resource+"/"+url.PathEscape(o.Name))
	}
	return paths
}

// apiRoots returns the path of each version of a group, or of all groups for one that is not known.
func (f *Facts) apiRoots(login Fact[Login], group string) []string {
	if group == "" {
		return []string{"/api/v1"}
	}
	return once(f, "versions "+group, func() (roots []string) {
		type discovery struct {
			Versions []struct{ GroupVersion string }
		}
		var groups []discovery
		if group == encryption.UnknownGroup {
			groups = get[struct{ Groups []discovery }](f, login, "/apis").OrZero().Groups
		} else {
			groups = append(groups, get[discovery](f, login, "/apis/"+url.PathEscape(group)).OrZero())
		}
		for _, found := range groups {
			for _, version := range found.Versions {
				roots = append(roots, "/apis/"+version.GroupVersion)
			}
		}
		return roots
	})
}
