// Package mask hides bootstrap tokens, certificate keys and private keys in text.
//
// It finds them by their shape, by the name of their field, and by value when it has been told one;
// in each case also under base64. A token keeps its id, which is public.
package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

// Hidden stands in place of a secret.
const Hidden = "********"

// minSecret is the length below which a given value is too likely to be an ordinary word.
const minSecret = 8

// A Masker knows the secrets of one call. The zero value finds secrets by shape and name alone.
type Masker struct{ secrets []string }

// With returns a Masker that also hides these values, however malformed they are.
func (m Masker) With(values ...string) Masker {
	m.secrets = slices.Clip(m.secrets)
	for _, value := range values {
		if _, secret, ok := strings.Cut(value, "."); ok && len(secret) >= minSecret {
			value = secret
		}
		if len(value) >= minSecret {
			m.secrets = append(m.secrets, value)
		}
	}
	return m
}

// WithArgs returns a Masker that also hides the secrets of a command line.
func (m Masker) WithArgs(args []string) Masker {
	for i := range args {
		if at := secretAt(args, i); at >= 0 {
			m = m.With(args[i][at:])
		}
	}
	return m
}

// secretAt returns where in args[i] a secret starts, or -1.
func secretAt(args []string, i int) int {
	if name, value, ok := strings.Cut(args[i], "="); ok && value != "" && isSecretName(name) {
		return len(name) + 1
	}
	if i > 0 && strings.HasPrefix(args[i-1], "--") && isSecretName(args[i-1]) && args[i] != "" {
		return 0
	}
	// The operand of `token create` and `token delete`.
	if id, secret, ok := strings.Cut(args[i], "."); ok && slices.Contains(args[:i], "token") && isAlphanumeric(id) && isAlphanumeric(secret) && len(secret) >= minSecret {
		return 0
	}
	return -1
}

func isSecretName(flag string) bool {
	switch strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "_", "-") {
	case "token", "discovery-token", "tls-bootstrap-token", "certificate-key":
		return true
	}
	return false
}

// Args returns a masked copy of a command line.
func (m Masker) Args(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		masked[i] = m.Text(arg)
		if at := secretAt(args, i); at >= 0 && !strings.Contains(masked[i], Hidden) {
			masked[i] = arg[:at] + Hidden
		}
	}
	return masked
}

// Text returns text with its secrets hidden.
func (m Masker) Text(text string) string {
	if len(text) < minSecret {
		return text
	}
	var b strings.Builder
	s := stream{Masker: m}
	for line := range strings.Lines(text) {
		b.WriteString(s.line(line))
	}
	return b.String()
}

// A stream masks one line after another, since a private key spans many.
type stream struct {
	Masker
	inKey  bool
	inDump bool
}

func (s *stream) line(line string) string {
	content := strings.TrimRight(line, "\r\n")
	end := line[len(content):]
	switch begin := strings.Index(content, "-----BEGIN"); {
	case s.inKey:
		s.inKey = !strings.Contains(content, "-----END")
		return ""
	case begin >= 0 && strings.Contains(content[begin:], "PRIVATE KEY"):
		s.inKey = !strings.Contains(content[begin:], "-----END")
		return s.words(content[:begin]) + Hidden + end
	case isHexDump(content): // At high verbosity kubeadm dumps each request, secrets included.
		first := !s.inDump
		if s.inDump = true; first {
			return Hidden + end
		}
		return ""
	}
	s.inDump = false
	for _, secret := range s.secrets {
		content = strings.ReplaceAll(content, secret, Hidden)
	}
	return s.words(content) + end
}

func isHexDump(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return len(line) > 60 && line[len(line)-1] == '|' && line[8:10] == "  " && isHex(line[:8])
}

// words masks each run of base64 characters that is a secret or holds one.
func (m Masker) words(line string) string {
	var b strings.Builder
	for at := 0; at < len(line); {
		end := runEnd(line, at, isBase64)
		if end == at {
			b.WriteByte(line[at])
			at++
			continue
		}
		word := line[at:end]
		end = runEnd(line, end, func(c byte) bool { return c == '=' })
		if len(word) >= minSecret && (isSecretField(line[:at]) || m.encodesSecret(word)) {
			b.WriteString(Hidden)
			at = end
			continue
		}
		b.WriteString(shapes(line, at, at+len(word)))
		at += len(word)
	}
	return b.String()
}

// shapes returns line[from:to] less the secret half of each token, and less each certificate key.
func shapes(line string, from, to int) string {
	if to-from < 16 {
		return line[from:to]
	}
	var b strings.Builder
	for at := from; at < to; {
		end := max(at+1, runEnd(line[:to], at, isLetterOrDigit))
		word, before := line[at:end], line[:at]
		isToken := len(word) == 16 && word == strings.ToLower(word) && at >= 7 && line[at-1] == '.' && isAlphanumeric(line[at-7:at-1]) &&
			(at == 7 || !isLetterOrDigit(line[at-8]) || strings.HasSuffix(line[:at-7], `\n`))
		if isToken || len(word) == 64 && isHex(word) && !strings.HasSuffix(before, "sha256:") {
			word = Hidden
		}
		b.WriteString(word)
		at = end
	}
	return b.String()
}

// isSecretField reports whether the text ends with the name of a field that holds a secret.
func isSecretField(before string) bool {
	name, ok := strings.CutSuffix(strings.TrimRight(before, ` "\`), ":")
	name = strings.TrimRight(name, `"\`)
	return ok && slices.ContainsFunc([]string{"token-secret", "client-key-data", "ca.key", "sa.key", "etcd.key", "certificateKey"},
		func(field string) bool { return strings.HasSuffix(name, field) })
}

func (m Masker) encodesSecret(word string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(word)
	if err != nil || slices.ContainsFunc(decoded, func(c byte) bool { return c > '~' }) {
		return false
	}
	return m.Text(string(decoded)) != string(decoded)
}

func runEnd(s string, at int, in func(byte) bool) int {
	for at < len(s) && in(s[at]) {
		at++
	}
	return at
}

func isLetterOrDigit(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
func isBase64(c byte) bool        { return isLetterOrDigit(c) || c == '+' || c == '/' }
func isAlphanumeric(s string) bool {
	return s != "" && runEnd(s, 0, isLetterOrDigit) == len(s)
}
func isHex(s string) bool { return strings.Trim(s, "0123456789abcdefABCDEF") == "" }
