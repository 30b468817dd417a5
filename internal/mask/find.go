package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

const (
	tokenIDLength     = 6
	tokenSecretLength = 16
	keyLength         = 64 // Hex digits in a certificate key.

	endsURL = " \t\""
)

// hide masks one line. Every search reads the line as it was given, so that hiding one secret
// cannot spoil the shape of another that touches it.
func (m Masker) hide(line string) string {
	var secret []bool // For each byte; nil until something is found.
	mark := func(from, to int) {
		if secret == nil {
			secret = make([]bool, len(line))
		}
		for i := from; i < to; i++ {
			secret[i] = true
		}
	}
	m.findKnown(line, mark)
	m.findEncoded(line, mark)
	findTokens(line, mark)
	findKeys(line, mark)
	findPasswords(line, mark)
	if secret == nil {
		return line
	}

	var b strings.Builder
	for i := range len(line) {
		switch {
		case !secret[i]:
			b.WriteByte(line[i])
		case i == 0 || !secret[i-1]:
			b.WriteString(Hidden)
		}
	}
	return b.String()
}

// findKnown finds the values that the Masker was told.
func (m Masker) findKnown(line string, mark func(from, to int)) {
	if len(m.secrets) == 0 {
		return
	}
	for at := 0; at+minSecret <= len(line); at++ {
		for _, length := range m.lengths[line[at:at+minSecret]] {
			if end := at + length; end <= len(line) && m.secrets[line[at:end]] {
				mark(at, end)
			}
		}
	}
}

// findEncoded finds each run of base64 that holds a secret, or is the value of a secret field.
func (m Masker) findEncoded(line string, mark func(from, to int)) {
	for at := 0; at < len(line); {
		end := runEnd(line, at, isBase64)
		if end-at >= minSecret && (isSecretField(line[:at]) || m.encodesSecret(line[at:end])) {
			mark(at, runEnd(line, end, func(c byte) bool { return c == '=' }))
		}
		at = end + 1
	}
}

// findTokens finds the secret half of each token, whatever stands before and after it.
func findTokens(line string, mark func(from, to int)) {
	for dot := tokenIDLength; dot < len(line); dot++ {
		if line[dot] != '.' || !isAlphanumeric(line[dot-tokenIDLength:dot]) {
			continue
		}
		from := dot + 1
		end := runEnd(line, from, isTokenChar)
		if end-from >= tokenSecretLength && !isHostLabel(line, from, end) {
			mark(from, from+tokenSecretLength)
		}
	}
}

// isHostLabel reports whether line[from:to] is a long word inside a host name, as in
// objects.githubusercontent.com: only letters, too many for a token, and then a short label.
func isHostLabel(line string, from, to int) bool {
	if to-from == tokenSecretLength || strings.ContainsAny(line[from:to], "0123456789") {
		return false
	}
	rest, hasDot := strings.CutPrefix(line[to:], ".")
	next := runEnd(rest, 0, isTokenChar)
	return hasDot && next > 0 && next < tokenSecretLength
}

// findKeys finds each run of hex digits that is long enough for a certificate key and is no digest.
func findKeys(line string, mark func(from, to int)) {
	for at := 0; at < len(line); {
		end := runEnd(line, at, isHexDigit)
		from := at
		if strings.HasSuffix(line[:at], "sha256:") {
			from += 64
		} else if strings.HasSuffix(line[:at], "sha512:") {
			from += 128
		}
		if end-from >= keyLength {
			mark(from, end)
		}
		at = end + 1
	}
}

// findPasswords finds the password of each URL.
func findPasswords(line string, mark func(from, to int)) {
	at := 0
	for url := range strings.SplitSeq(line, "://") {
		next := at + len(url) + len("://")
		if end := strings.IndexAny(url, endsURL); end >= 0 {
			url = url[:end]
		}
		if from, to := passwordIn(url); at > 0 && from < to {
			mark(at+from, at+to)
		}
		at = next
	}
}

// passwordIn returns where the password is in what follows a URL's "://", or 0 and 0. It does not
// parse the URL, since people leave characters such as / # and @ unescaped in a password.
func passwordIn(url string) (from, to int) {
	url, _, _ = strings.Cut(url, "@sha256:") // An image's digest.
	colon := strings.IndexByte(url, ':')
	at := strings.LastIndexByte(url, '@')
	if colon < 0 || at < colon || strings.ContainsAny(url[:colon], "/[") {
		return 0, 0
	}
	afterDigits := runEnd(url, colon+1, isDigit)
	if isPort := afterDigits > colon+1 && strings.ContainsAny(url[afterDigits:afterDigits+1], "/ "); isPort {
		return 0, 0
	}
	return colon + 1, at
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

func isLetterOrDigit(c byte) bool { return ('0' <= c && c <= '9') || ('a' <= c|0x20 && c|0x20 <= 'z') }
func isDigit(c byte) bool         { return '0' <= c && c <= '9' }
func isHexDigit(c byte) bool      { return isDigit(c) || ('a' <= c|0x20 && c|0x20 <= 'f') }
func isTokenChar(c byte) bool     { return isDigit(c) || ('a' <= c && c <= 'z') }
func isBase64(c byte) bool        { return isLetterOrDigit(c) || c == '+' || c == '/' }
func isAlphanumeric(s string) bool {
	return s != "" && runEnd(s, 0, isLetterOrDigit) == len(s)
}
func isHex(s string) bool { return runEnd(s, 0, isHexDigit) == len(s) }
