package etcdapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	neturl "net/url"
	"strconv"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/protobuf"
)

// In gRPC each message follows a prefix: a byte that says whether it is compressed, and its length.
const prefixSize = 5

// Snapshot writes a member's database in the form that `etcdctl snapshot save` gives it.
// It fails unless the whole of it has arrived.
//
// This one call speaks gRPC, since etcd takes three times as long to put a database into JSON.
func (c Client) Snapshot(ctx context.Context, url string, to io.Writer) error {
	c.Transport = withHTTP2(c.Transport)
	defer c.Close()
	failed := func(err error) error { return fmt.Errorf("the snapshot from %s: %w", url, cmp.Or(ctx.Err(), err)) }
	resp, err := c.openStream(ctx, url+"/etcdserverpb.Maintenance/Snapshot")
	if err != nil {
		return failed(err)
	}
	defer resp.Body.Close()

	// The answer is a run of blobs. The last one is the SHA-256 of all the others.
	const blobField = 3
	hash := sha256.New()
	var last []byte
	for {
		message, err := readMessage(resp.Body)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return failed(err)
		}
		hash.Write(last)
		last = protobuf.Bytes(message, blobField)
		if _, err := to.Write(last); err != nil {
			return err
		}
	}
	if err := refusalOfStream(resp); err != nil {
		return failed(err)
	}
	if !bytes.Equal(last, hash.Sum(nil)) {
		return failed(errors.New("it does not end in its hash, so it is cut off or damaged"))
	}
	return nil
}

// withHTTP2 returns a transport that gRPC can use. The gateway's calls stay on HTTP/1.1, where one
// that times out takes its dead connection with it.
func withHTTP2(transport http.RoundTripper) http.RoundTripper {
	network, ok := transport.(*http.Transport)
	if !ok {
		return transport
	}
	network = network.Clone()
	network.Protocols = new(http.Protocols)
	network.Protocols.SetHTTP2(true)
	return network
}

// openStream makes a gRPC call whose request is empty.
func (c Client) openStream(ctx context.Context, url string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(make([]byte, prefixSize)))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/grpc")
	req.Header.Set("Te", "trailers")
	resp, err := c.Transport.RoundTrip(req)
	if err == nil && resp.StatusCode != http.StatusOK {
		return nil, readRefusal(resp)
	}
	return resp, err
}

// readMessage returns io.EOF only between two messages.
func readMessage(stream io.Reader) ([]byte, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(stream, prefix[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(prefix[1:])
	if prefix[0] != 0 || length > maxBody {
		return nil, errors.New("the answer is not gRPC")
	}
	message := make([]byte, length)
	_, err := io.ReadFull(stream, message)
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	return message, err
}

// refusalOfStream reads the status of a stream that has ended. One with no message has it in the header.
func refusalOfStream(resp *http.Response) error {
	field := func(name string) string { return cmp.Or(resp.Trailer.Get(name), resp.Header.Get(name)) }
	code, _ := strconv.Atoi(field("Grpc-Status")) // Without one, the hash decides.
	if code == 0 {
		return nil
	}
	message, _ := neturl.PathUnescape(field("Grpc-Message"))
	return &Error{Code: code, Message: cmp.Or(message, "gRPC status "+strconv.Itoa(code))}
}
