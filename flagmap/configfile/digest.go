package configfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// A digest sums up the settings that shape a node, without any secret. Two calls ask for the same node
// if either of their two digests is equal. Journals hold them, so the way they are made must not change.

// WrittenDigest is the digest of the call as it was written, which no new rule can change.
func (s *Settings) WrittenDigest() string {
	docs, complete := decodeDocuments(s.file)
	if !complete { // A digest without the file would be the same for any settings in it.
		return s.TranslatedDigest()
	}
	// A component's flag may have the name of a one-off, such as v or config.
	return digest(s.args, withoutOneOffs(docs, holdsExtraArgs))
}

// TranslatedDigest is the digest of the call in today's spelling, so rewriting the call does not change it.
// A call that today's kubeadm refuses as it stands, as with --patches beside --config, keeps its spelling.
func (s *Settings) TranslatedDigest() string {
	return firstDigest(s.spellings()[0], s.conversions()[0])
}

// WasTranslatedTo reports whether some release of the shim may have given the call this TranslatedDigest.
// A release with other rules left more of the call as it was written, so each such form is tried.
func (s *Settings) WasTranslatedTo(digest string) bool {
	files := s.conversions()
	for _, args := range s.spellings() {
		if slices.ContainsFunc(files, func(file []byte) bool { return firstDigest(args, file) == digest }) {
			return true
		}
	}
	return false
}

// spellings returns the command line in today's spelling, if it has one, and then as it was written.
func (s *Settings) spellings() [][]string {
	if line, err := s.editor.table.Translate(s.args, flagmap.Options{}); err == nil && line.Args != nil {
		return [][]string{line.Args, s.args}
	}
	return [][]string{s.args}
}

// conversions returns the file converted whole, converted but for the components' settings, and as
// it was written. If the whole conversion is refused, the file as it was written comes first.
func (s *Settings) conversions() [][]byte {
	files := [][]byte{s.file, s.file, s.file}
	for i, withComponents := range []bool{true, false} {
		converter := &editor{table: s.editor.table}
		if converted, err := converter.convertFile(s.file, withComponents); err == nil {
			files[i] = converted.Config
		}
	}
	return files
}

// firstDigest sums up a call as the first release did.
func firstDigest(args []string, file []byte) string {
	docs, _ := decodeDocuments(file)
	return digest(args, withoutOneOffs(docs, func(string) bool { return false }))
}

// oneOff lists the flags and fields that say how to get in or what to print, and not what the node is to be.
var oneOff = []string{
	"", "config", "v", "dry-run", "ignore-preflight-errors", "upload-certs", "skip-token-print", "skip-certificate-key-print",
	"token", "token-ttl", "certificate-key", "tls-bootstrap-token", "discovery-token", "discovery-file",
	"discovery-token-ca-cert-hash", "discovery-token-unsafe-skip-ca-verification",
	"bootstrapTokens", "certificateKey", "discovery", "ignorePreflightErrors", "dryRun", "timeouts",
}

func digest(args []string, docs any) string {
	var flags []string
	for _, arg := range cmdline.Parse(args).Args {
		if !slices.Contains(oneOff, arg.Flag) {
			flags = append(flags, arg.Flag+"="+arg.Value)
		}
	}
	slices.Sort(flags)

	text, err := json.Marshal([]any{flags, docs})
	if err != nil { // A key that is no string. JSON cannot hold it, and fmt sorts the keys too.
		text = fmt.Append(nil, flags, docs)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// decodeDocuments returns a file's documents by kind, up to the first that cannot be decoded.
func decodeDocuments(file []byte) (docs map[string]any, complete bool) {
	docs = map[string]any{}
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	for {
		var doc map[string]any
		if err := decoder.Decode(&doc); err != nil {
			return docs, errors.Is(err, io.EOF)
		}
		docs[fmt.Sprint(doc["kind"])] = doc
	}
}

// withoutOneOffs takes the one-offs out of nested mappings, except from the fields to keep whole.
func withoutOneOffs(value any, keepWhole func(name string) bool) any {
	fields, ok := value.(map[string]any)
	if !ok {
		return value
	}
	kept := map[string]any{}
	for name, field := range fields {
		switch {
		case keepWhole(name):
			kept[name] = field
		case !slices.Contains(oneOff, name):
			kept[name] = withoutOneOffs(field, keepWhole)
		}
	}
	return kept
}
