package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/panics"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const maxStdin = 16 << 20 // A result object with both its streams.

// readJoinData reads the result object of join-info or init, or only its result.
func (a *app) readJoinData(ctx context.Context) (goals.JoinData, error) {
	var given struct {
		goals.JoinData

		// join-info prints these too. They are allowed, and not used.
		TokenExpires          json.RawMessage `json:"token_expires"`
		CertificateKeyExpires json.RawMessage `json:"certificate_key_expires"`
	}
	text, err := a.readJSON(ctx)
	if err != nil {
		return goals.JoinData{}, err
	}
	var whole struct {
		Schema int
		Result json.RawMessage
		Error  *errorReply
	}
	if json.Unmarshal(text, &whole) == nil && whole.Schema != 0 {
		if whole.Error != nil {
			return goals.JoinData{}, usageError("stdin holds the result of a call that failed: "+whole.Error.Message, cmp.Or(whole.Error.Hint, "fix that first"))
		}
		// A newer shim on the other node may say more than this one knows.
		if json.Unmarshal(whole.Result, &given) != nil || given.JoinInfo == (kubeadmwrap.JoinInfo{}) {
			return goals.JoinData{}, usageError("the result on stdin is not that of join-info", "pipe in the output of `kubeadm-shim join-info`")
		}
		return given.JoinData, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return goals.JoinData{}, usageError("stdin: "+strings.TrimPrefix(err.Error(), "json: "), "its fields are strings named endpoint, token, ca_cert_hash and certificate_key")
	}
	return given.JoinData, nil
}

// readJSON reads one JSON object from stdin. Its errors quote nothing, since it holds secrets.
func (a *app) readJSON(ctx context.Context) ([]byte, error) {
	text, err := a.read(ctx, "-", maxStdin+1)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch {
	case len(text) > maxStdin:
		return nil, usageError("stdin has more than 16 MiB", "pipe in only the one JSON object")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, usageError("stdin is empty, and --stdin needs one JSON object", "see whether the command before the pipe has failed")
	case bytes.IndexByte(text, 0) >= 0:
		return nil, usageError("stdin is not UTF-8; it may be UTF-16, as PowerShell writes it", "save it as UTF-8")
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(text, &object); err != nil || object == nil {
		where, hint := "", "pipe in the output of `kubeadm-shim join-info` or an object of your own, and nothing else"
		if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
			where = " (at byte " + strconv.FormatInt(syntax.Offset, 10) + ")"
			if strings.HasSuffix(syntax.Error(), "in string literal") {
				hint = `in Salt's stdin, write a newline inside a string as \u000a`
			}
		}
		return nil, usageError("--stdin needs one JSON object on stdin"+where, hint)
	}
	return text, nil
}

// read returns at most limit bytes of a file, or of stdin for "-".
// It reads in a goroutine, so that cancelling ends the wait for a pipe.
func (a *app) read(ctx context.Context, name string, limit int64) ([]byte, error) {
	var data []byte
	var err error
	select {
	case caught := <-panics.Go(func() { data, err = a.readNow(name, limit) }):
		caught.Resume()
		return data, err
	case <-ctx.Done():
		return nil, kubeadmwrap.Stopped(ctx, "reading "+name)
	}
}

func (a *app) readNow(name string, limit int64) ([]byte, error) {
	from := a.stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, usageError(err.Error(), "check the path")
		}
		defer f.Close()
		from = f
	}
	data, err := io.ReadAll(io.LimitReader(from, limit))
	if err != nil {
		return nil, usageError(err.Error(), "name a file")
	}
	return data, nil
}
