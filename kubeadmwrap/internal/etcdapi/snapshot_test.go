package etcdapi

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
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
		stream.WriteString(`{"result":{"blob":"` + base64.StdEncoding.EncodeToString([]byte(blob)) + `"}}` + "\n")
	}
	return stream.String()
}

func TestSnapshot(t *testing.T) {
	whole := blobs("one", "two", hashOf("onetwo"))
	for name, stream := range map[string]string{
		"a message a line":         whole,
		"no line ends, as on 3.3":  strings.ReplaceAll(whole, "\n", ""),
		"with the remaining bytes": strings.Replace(whole, `"blob"`, `"remaining_bytes":"3","blob"`, 1),
	} {
		g := startGateway(t, answer(http.StatusOK, stream))
		var file strings.Builder
		require.NoError(t, g.client.Snapshot(t.Context(), g.url, &file), name)
		assert.Equal(t, "onetwo"+hashOf("onetwo"), file.String(), name)
		assert.Equal(t, []string{"POST /v3/maintenance/snapshot {}"}, g.seen())
	}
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
		"closed between messages": {hangUpAfter(blobs("one")), "unexpected EOF"},
		"not base64":              {answer(http.StatusOK, `{"result":{"blob":"!"}}`), "base64"},
		"not JSON":                {answer(http.StatusOK, blobs("one")+"<html>"), "invalid character"},
	} {
		g := startGateway(t, c.handler)
		err := g.client.Snapshot(t.Context(), g.url, io.Discard)
		assert.ErrorContains(t, err, c.want, name)
		assert.ErrorContains(t, err, g.url, name)
	}
}

func TestSnapshotReportsAnErrorInTheStream(t *testing.T) {
	for release, message := range map[string]string{
		"3.4": `{"error":{"grpc_code":14,"http_code":503,"message":"etcdserver: server stopped","http_status":"Service Unavailable"}}`,
		"3.6": `{"error":{"code":14,"message":"etcdserver: server stopped"}}`,
	} {
		for place, handler := range map[string]http.HandlerFunc{
			"at the start":  answer(http.StatusServiceUnavailable, message),
			"in the middle": answer(http.StatusOK, blobs("one")+message),
			"before a hash": answer(http.StatusOK, blobs("one")+message+blobs(hashOf("one"))),
		} {
			t.Run(release+" "+place, func(t *testing.T) {
				g := startGateway(t, handler)
				err := g.client.Snapshot(t.Context(), g.url, io.Discard)
				requireRefusal(t, err, Error{14, "etcdserver: server stopped"})
				assert.ErrorContains(t, err, g.url)
			})
		}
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
