package etcdapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Snapshot writes a member's database in the form that `etcdctl snapshot save` gives it.
// It fails unless the whole of it has arrived.
func (c Client) Snapshot(ctx context.Context, url string, to io.Writer) error {
	body, err := c.post(ctx, url, "maintenance/snapshot", struct{}{})
	if err != nil {
		return err
	}
	defer body.Close()

	// The answer is a run of blobs. The last one is the SHA-256 of all the others.
	hash := sha256.New()
	var last []byte
	for decoder := json.NewDecoder(body); ; {
		var message struct {
			Result struct{ Blob []byte }
			Error  *refusalFields
		}
		err := decoder.Decode(&message)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("the snapshot from %s: %w", url, cmp.Or(ctx.Err(), err))
		}
		if message.Error != nil {
			return fmt.Errorf("the snapshot from %s: %w", url, message.Error.asError())
		}
		hash.Write(last)
		last = message.Result.Blob
		if _, err := to.Write(last); err != nil {
			return err
		}
	}
	if !bytes.Equal(last, hash.Sum(nil)) {
		return fmt.Errorf("the snapshot from %s does not end in its hash, so it is cut off or damaged", url)
	}
	return nil
}
