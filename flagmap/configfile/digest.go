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
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/pyliteral"
)

// Digests sum up the settings that shape a node, without any secret. Two calls ask for the same
// node if either digest is equal. The first is of the call as it was written, so no new rule can
// change it. The second is of the call in today's spelling, so rewriting the call does not change it.
// The exception is a call that today's kubeadm refuses as it stands, as with --patches beside
// --config: its flags keep their spelling in the second digest too.
//
// Journals hold these digests, so the way they are made must not change.
func (s *Settings) Digests() (written, translated string) {
	translated = s.translatedDigest()
	docs, complete := decodeDocuments(s.file)
	if !complete { // A digest without the file would be the same for any settings in it.
		return translated, translated
	}
	// A component's flag may have the name of a one-off, such as v or config.
	return digest(s.args, withoutOneOffs(docs, holdsExtraArgs)), translated
}

// translatedDigest is the digest that the first release wrote.
func (s *Settings) translatedDigest() string {
	args, file := s.args, s.file
	table := s.editor.table
	if line, err := table.Translate(args, flagmap.Options{}); err == nil && line.Args != nil && !s.lineWasRefused() {
		args = line.Args
	}
	converter := &editor{table: table, forDigest: true}
	if converted, err := converter.convertFile(file); err == nil && !s.fileWasRefused() {
		file = converted.Config
	}
	docs, _ := decodeDocuments(file)
	return digest(args, withoutOneOffs(docs, func(string) bool { return false }))
}

// The first release refused more than today's rules do, and what it refused went into the digest as
// it was written: a flag or a gate that a later one overrides, and this gate when it is off.
const dualStackGate = "IPv6DualStack"

func (s *Settings) lineWasRefused() bool {
	call := cmdline.Parse(s.args)
	refusedAlone := func(arg cmdline.Arg) bool {
		alone := cmdline.Call{Command: call.Command, Args: []cmdline.Arg{arg}}
		_, err := s.editor.table.Translate(alone.Words(), flagmap.Options{})
		return err != nil
	}
	for _, arg := range call.Args {
		if arg.Flag != "" && arg.Flag != "feature-gates" && refusedAlone(arg) {
			return true
		}
	}
	gates, isPython := pyliteral.Items(call.Get("feature-gates"))
	if !isPython {
		gates = strings.Split(call.Get("feature-gates"), ",")
	}
	return call.Command.Knows("feature-gates") && slices.ContainsFunc(gates, func(item string) bool {
		name, on, ok := cutGate(item)
		return (ok && name == dualStackGate && !on) || refusedAlone(cmdline.Flag("feature-gates", item))
	})
}

func (s *Settings) fileWasRefused() bool {
	d := s.editor.doc(clusterKind)
	if d == nil {
		return false
	}
	on, ok := truth(get(d.root, "featureGates."+dualStackGate))
	return ok && !on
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
