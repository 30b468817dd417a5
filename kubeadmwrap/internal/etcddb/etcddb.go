// Package etcddb reads a snapshot of etcd: its database, followed by the SHA-256 of that.
package etcddb

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/protobuf"
)

// ErrDamaged is in the error for a file that can be read, and is no whole snapshot.
var ErrDamaged = errors.New("is not a whole snapshot of etcd")

// A Summary is what a snapshot says of itself.
type Summary struct {
	Digest   string // The SHA-256 of the whole file, in hexadecimal.
	Revision int64
	Version  string   // That of the cluster, which has no patch number: "3.5.0".
	PeerURLs []string // Of all members.

	Values map[string][]byte // Of the keys that were asked for, and are there.
}

// Inspect verifies a snapshot, and looks some keys up in it.
func Inspect(path string, keys ...string) (Summary, error) {
	digest, err := verify(path)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Digest: digest}
	err = view(path, func(tx *bbolt.Tx, revisions *bbolt.Bucket) {
		last, _ := revisions.Cursor().Last()
		s.Revision = max(revisionOf(last), revisionOf(get(tx, "meta", "finishedCompactRev")))
		s.Version = string(get(tx, "cluster", "clusterVersion"))
		s.PeerURLs = peerURLs(tx)
		s.Values = lookUp(revisions, keys)
	})
	return s, err
}

// Replay visits each write that a verified snapshot has kept, the oldest first. The value of a
// deletion is nil, and any other is valid only during the visit.
func Replay(path string, visit func(key string, value []byte)) error {
	// The file is mapped anew after so many bytes, since the pages that were read count as this program's memory.
	const stretch = 4 << 20
	next := []byte{}
	for next != nil {
		err := view(path, func(_ *bbolt.Tx, revisions *bbolt.Bucket) {
			cursor := revisions.Cursor()
			revision, record := cursor.Seek(next)
			for read := 0; revision != nil && read < stretch; revision, record = cursor.Next() {
				visit(string(protobuf.Bytes(record, keyField)), protobuf.Bytes(record, valueField))
				read += len(record)
			}
			next = bytes.Clone(revision)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// The fields of etcd's message KeyValue.
const keyField, valueField = 1, 5

func view(path string, read func(tx *bbolt.Tx, revisions *bbolt.Bucket)) error {
	db, err := bbolt.Open(path, 0o400, &bbolt.Options{ReadOnly: true, Timeout: 5 * time.Second})
	if err != nil {
		return damaged(path, err.Error())
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		revisions := tx.Bucket([]byte("key"))
		if revisions == nil {
			return damaged(path, "it is the database of another program")
		}
		read(tx, revisions)
		return nil
	})
}

func damaged(path, why string) error { return fmt.Errorf("%s %w: %s", path, ErrDamaged, why) }

// sector divides the size of every database.
const sector = 512

// HasSizeOfSnapshot reports whether a file is as long as a database of at least four pages, and a hash.
func HasSizeOfSnapshot(size int64) bool { return size >= 4*4096 && size%sector == sha256.Size }

// verify checks the hash at the end of the file, and returns that of the whole.
func verify(path string) (digest string, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return "", err
	case info.Size() < sector || info.Size()%sector != sha256.Size:
		return "", damaged(path, "it does not end in a hash, so it is cut off, compressed, or a copy of member/snap/db")
	}

	hash := sha256.New()
	if _, err := io.CopyN(hash, file, info.Size()-sha256.Size); err != nil {
		return "", err
	}
	actual := hash.Sum(nil)
	stated, err := io.ReadAll(io.TeeReader(file, hash))
	switch {
	case err != nil:
		return "", err
	case !bytes.Equal(stated, actual):
		return "", damaged(path, "its content does not have the hash at its end")
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func get(tx *bbolt.Tx, bucket, key string) []byte {
	if b := tx.Bucket([]byte(bucket)); b != nil {
		return b.Get([]byte(key))
	}
	return nil
}

// A revision is stored as two numbers of 8 bytes with a "_" between. That of a deletion has one byte more.
const revisionSize = 17

func revisionOf(stored []byte) int64 {
	if len(stored) < revisionSize {
		return 0
	}
	return int64(binary.BigEndian.Uint64(stored))
}

func peerURLs(tx *bbolt.Tx) (urls []string) {
	members := tx.Bucket([]byte("members"))
	if members == nil {
		return nil
	}
	cursor := members.Cursor()
	for id, text := cursor.First(); id != nil; id, text = cursor.Next() {
		var member struct{ PeerURLs []string }
		if json.Unmarshal(text, &member) == nil {
			urls = append(urls, member.PeerURLs...)
		}
	}
	return urls
}

// lookUp reads the history from its end, since the database has no index by key.
func lookUp(revisions *bbolt.Bucket, keys []string) map[string][]byte {
	wanted := map[string]bool{}
	for _, key := range keys {
		wanted[key] = true
	}
	values := map[string][]byte{}
	cursor := revisions.Cursor()
	for revision, record := cursor.Last(); revision != nil && len(wanted) > 0; revision, record = cursor.Prev() {
		key := protobuf.Bytes(record, keyField)
		value := protobuf.Bytes(record, valueField)
		if wanted[string(key)] && len(revision) == revisionSize {
			values[string(key)] = bytes.Clone(value)
		}
		delete(wanted, string(key))
	}
	return values
}
