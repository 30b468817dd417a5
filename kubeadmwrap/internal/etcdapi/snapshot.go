package etcdapi

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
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
	var blob []byte
	messages := bufio.NewScanner(body)
	messages.Split(splitObjects)
	messages.Buffer(make([]byte, 256<<10), longestMessage)
	for messages.Scan() {
		hash.Write(blob)
		if blob, err = appendBlob(blob[:0], messages.Bytes()); err != nil {
			return fmt.Errorf("the snapshot from %s: %w", url, cmp.Or(ctx.Err(), messages.Err(), err))
		}
		if _, err := to.Write(blob); err != nil {
			return err
		}
	}
	if messages.Err() != nil {
		return fmt.Errorf("the snapshot from %s: %w", url, cmp.Or(ctx.Err(), messages.Err()))
	}
	if !bytes.Equal(blob, hash.Sum(nil)) {
		return fmt.Errorf("the snapshot from %s does not end in its hash, so it is cut off or damaged", url)
	}
	return nil
}

const longestMessage = 16 << 20

// splitObjects yields each JSON object of a stream. Before 3.4, nothing stands between them.
func splitObjects(data []byte, atEOF bool) (advance int, object []byte, _ error) {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = endOfString(data, i)
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1, data[:i+1], nil
			}
		}
	}
	switch rest := bytes.TrimSpace(data); {
	case !atEOF || len(rest) == 0:
		return 0, nil, nil
	case rest[0] == '{':
		return 0, nil, io.ErrUnexpectedEOF
	}
	return len(data), data, nil // It is no JSON, as its reader will say.
}

// endOfString returns where the closing quote is of the string that opens at i, or the length of the data.
func endOfString(data []byte, i int) int {
	for {
		length := bytes.IndexByte(data[i+1:], '"')
		if length < 0 {
			return len(data)
		}
		i += 1 + length
		if backslashes := i - len(bytes.TrimRight(data[:i], `\`)); backslashes%2 == 0 {
			return i
		}
	}
}

// appendBlob decodes one message. encoding/json would take longer for a blob than etcd takes to send it,
// so it gets only the messages in which none is found.
func appendBlob(to, message []byte) ([]byte, error) {
	_, rest, _ := bytes.Cut(message, []byte(`"blob":"`))
	if encoded, _, isClosed := bytes.Cut(rest, []byte(`"`)); isClosed {
		if blob, err := base64.StdEncoding.AppendDecode(to, encoded); err == nil {
			return blob, nil
		}
	}
	var parsed struct {
		Result struct{ Blob []byte }
		Error  *refusalFields
	}
	if err := json.Unmarshal(message, &parsed); err != nil {
		return nil, err
	}
	if parsed.Error != nil {
		return nil, parsed.Error.asError()
	}
	return append(to, parsed.Result.Blob...), nil
}
