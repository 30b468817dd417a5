package etcdapi

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hashOf(data string) string {
	sum := sha256.Sum256([]byte(data))
	return string(sum[:])
}

// blobs returns a stream with one message for each blob.
func blobs(all ...string) string {
	var stream strings.Builder
	for _, blob := range all {
		message := append(binary.AppendUvarint([]byte("\x10\x03\x1a"), uint64(len(blob))), blob...) // remaining_bytes, then blob.
		stream.Write(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))))
		stream.Write(message)
	}
	return stream.String()
}

func TestSnapshot(t *testing.T) {
	g := startGateway(t, answer(http.StatusOK, blobs("one", "two", hashOf("onetwo"))))
	var file strings.Builder
	require.NoError(t, g.client.Snapshot(t.Context(), g.url, &file))
	assert.Equal(t, "onetwo"+hashOf("onetwo"), file.String())
	assert.Equal(t, []string{"POST /etcdserverpb.Maintenance/Snapshot \x00\x00\x00\x00\x00"}, g.seen())
}

func TestSnapshotMayBeLargerThanOtherAnswers(t *testing.T) {
	blob := strings.Repeat("x", 32<<10)
	count := maxBody / len(blob)
	database := strings.Repeat(blob, count)
	g := startGateway(t, answer(http.StatusOK, strings.Repeat(blobs(blob), count)+blobs(hashOf(database))))
	assert.NoError(t, g.client.Snapshot(t.Context(), g.url, io.Discard))
}

func TestIncompleteSnapshots(t *testing.T) {
	const noHash = "does not end in its hash"
	hash := hashOf("onetwo")
	whole := blobs("one", "two", hash)
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"empty":                   {answer(http.StatusOK, ""), noHash},
		"no hash":                 {answer(http.StatusOK, blobs("one", "two")), noHash},
		"a blob is missing":       {answer(http.StatusOK, blobs("one", hash)), noHash},
		"a blob is damaged":       {answer(http.StatusOK, blobs("one", "twx", hash)), noHash},
		"data after the hash":     {answer(http.StatusOK, whole+blobs("three")), noHash},
		"ends within a message":   {answer(http.StatusOK, whole[:len(whole)-10]), "unexpected EOF"},
		"ends after a prefix":     {answer(http.StatusOK, whole[:prefixSize]), "unexpected EOF"},
		"closed between messages": {hangUpAfter(blobs("one")), "stream error"},
		"not gRPC":                {answer(http.StatusOK, blobs("one")+"<html>"), "not gRPC"},
		"not etcd":                {answer(http.StatusNotFound, "no such page"), "404 Not Found: no such page"},
	} {
		g := startGateway(t, c.handler)
		err := g.client.Snapshot(t.Context(), g.url, io.Discard)
		assert.ErrorContains(t, err, c.want, name)
		assert.ErrorContains(t, err, g.url, name)
	}
}

func TestSnapshotReportsAnErrorInTheStream(t *testing.T) {
	for place, c := range map[string]struct{ prefix, stream string }{
		"at the start":  {"", ""},
		"in the middle": {http.TrailerPrefix, blobs("one")},
		"after a hash":  {http.TrailerPrefix, blobs("one", hashOf("one"))},
	} {
		t.Run(place, func(t *testing.T) {
			g := startGateway(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set(c.prefix+"Grpc-Status", "14")
				w.Header().Set(c.prefix+"Grpc-Message", "etcdserver: 100%25 stopped")
				_, _ = io.WriteString(w, c.stream)
			})
			err := g.client.Snapshot(t.Context(), g.url, io.Discard)
			requireRefusal(t, err, Error{14, "etcdserver: 100% stopped"})
			assert.ErrorContains(t, err, g.url)
		})
	}
}

func TestSnapshotEndsWithItsContext(t *testing.T) {
	g := startGateway(t, stallAfter(blobs("one")))
	assert.ErrorIs(t, g.client.Snapshot(soon(t), g.url, io.Discard), context.DeadlineExceeded)
}

func TestSnapshotStopsWhenItCannotWrite(t *testing.T) {
	full := errors.New("no space left on device")
	reader, writer := io.Pipe()
	reader.CloseWithError(full)
	g := startGateway(t, stallAfter(blobs("one")))
	assert.ErrorIs(t, g.client.Snapshot(t.Context(), g.url, writer), full)
}
