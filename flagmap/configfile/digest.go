package configfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// Digests sum up the settings that shape a node, without any secret. Two calls ask for the same
// node if either digest is equal. The first is of the call as it was written, so no new rule can
// change it. The second is of the call in today's spelling, so rewriting the call does not change it.
//
// Journals hold these digests, so the way they are made must not change.
func (s *Settings) Digests() (written, translated string) {
	args, file := s.args, s.file
	written = digest(args, file)

	table := s.editor.table
	if line, err := table.Translate(args, flagmap.Options{}); err == nil && line.Args != nil {
		args = line.Args
	}
	if converted, err := Convert(table, "", file, Options{}); err == nil {
		file = converted.Config
	}
	return written, digest(args, file)
}

// oneOff lists the flags and fields that say how to get in or what to print, and not what the node is to be.
var oneOff = []string{
	"", "config", "v", "dry-run", "ignore-preflight-errors", "upload-certs", "skip-token-print", "skip-certificate-key-print",
	"token", "token-ttl", "certificate-key", "tls-bootstrap-token", "discovery-token", "discovery-file",
	"discovery-token-ca-cert-hash", "discovery-token-unsafe-skip-ca-verification",
	"bootstrapTokens", "certificateKey", "discovery", "ignorePreflightErrors", "dryRun", "timeouts",
}

func digest(args []string, file []byte) string {
	var flags []string
	for _, arg := range cmdline.Parse(args).Args {
		if !slices.Contains(oneOff, arg.Flag) {
			flags = append(flags, arg.Flag+"="+arg.Value)
		}
	}
	slices.Sort(flags)

	docs := map[string]any{}
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	for {
		var doc map[string]any
		if decoder.Decode(&doc) != nil {
			break
		}
		docs[fmt.Sprint(doc["kind"])] = doc
	}

	text, err := json.Marshal([]any{flags, withoutOneOffs(docs)})
	if err != nil { // A key that is no string. JSON cannot hold it, and fmt sorts the keys too.
		text = fmt.Append(nil, flags, withoutOneOffs(docs))
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func withoutOneOffs(value any) any {
	fields, ok := value.(map[string]any)
	if !ok {
		return value
	}
	kept := map[string]any{}
	for name, field := range fields {
		if !slices.Contains(oneOff, name) {
			kept[name] = withoutOneOffs(field)
		}
	}
	return kept
}
