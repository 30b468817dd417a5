// Package mask hides bootstrap tokens, certificate keys, private keys and the passwords of URLs in text.
//
// It finds them by their shape, by the name of their field, and by value when it has been told one;
// in each case also under base64. A token keeps its id, which is public. Start at [Masker].
package mask

import (
	"maps"
	"slices"
	"strings"
)

// Hidden stands in place of a secret.
const Hidden = "********"

// minSecret is the length below which a given value is too likely to be an ordinary word.
const minSecret = 8

// A Masker knows the secrets of one call. The zero value finds secrets by shape and name alone.
type Masker struct {
	secrets map[string]bool

	// lengths maps the first minSecret bytes of the secrets to their lengths, so that one pass
	// over a text finds them all, however many there are.
	lengths map[string][]int
}

// With returns a Masker that also hides these values, however malformed they are.
func (m Masker) With(values ...string) Masker {
	secrets := make([]string, len(values))
	for i, value := range values {
		secrets[i] = withoutID(value)
	}
	return m.with(secrets)
}

// withoutID returns the secret half of a token, and any other value as it is.
func withoutID(value string) string {
	if _, secret, ok := strings.Cut(value, "."); ok && len(secret) >= minSecret {
		return secret
	}
	return value
}

func (m Masker) with(secrets []string) Masker {
	if len(secrets) == 0 {
		return m
	}
	next := Masker{secrets: map[string]bool{}, lengths: map[string][]int{}}
	for _, secret := range slices.Concat(slices.Collect(maps.Keys(m.secrets)), secrets) {
		if len(secret) < minSecret {
			continue
		}
		next.secrets[secret] = true
		start := secret[:minSecret]
		if !slices.Contains(next.lengths[start], len(secret)) {
			next.lengths[start] = append(next.lengths[start], len(secret))
		}
	}
	return next
}

// WithArgs returns a Masker that also hides the secrets of a command line.
func (m Masker) WithArgs(args []string) Masker {
	var secrets []string
	for i, at := range secretStarts(args) {
		if at >= 0 {
			secrets = append(secrets, withoutID(args[i][at:]))
		}
		// In running text a blank or a quote ends a URL, so such a password is found only by value.
		for _, url := range strings.Split(args[i], "://")[1:] {
			if from, to := passwordIn(url); strings.ContainsAny(url[from:to], endsURL) {
				secrets = append(secrets, url[from:to])
			}
		}
	}
	return m.with(secrets)
}

// secretStarts returns, for each argument, where in it a secret starts, or -1.
func secretStarts(args []string) []int {
	starts := make([]int, len(args))
	inTokenCommand := false
	for i, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		id, secret, _ := strings.Cut(arg, ".")
		switch {
		case value != "" && isSecretName(name):
			starts[i] = len(name) + 1
		case arg != "" && i > 0 && strings.HasPrefix(args[i-1], "-") && isSecretName(args[i-1]):
			starts[i] = 0
		case inTokenCommand && isAlphanumeric(id) && isAlphanumeric(secret) && len(secret) >= minSecret:
			starts[i] = 0 // The operand of `token create` and `token delete`.
		default:
			starts[i] = -1
		}
		inTokenCommand = inTokenCommand || arg == "token"
	}
	return starts
}

func isSecretName(flag string) bool {
	switch strings.ReplaceAll(strings.TrimLeft(flag, "-"), "_", "-") {
	case "token", "discovery-token", "tls-bootstrap-token", "certificate-key":
		return true
	}
	return false
}

// Args returns a masked copy of a command line.
func (m Masker) Args(args []string) []string {
	masked := make([]string, len(args))
	for i, at := range secretStarts(args) {
		masked[i] = m.Text(args[i])
		if at >= 0 && !strings.Contains(masked[i], Hidden) {
			masked[i] = args[i][:at] + Hidden
		}
	}
	return masked
}

// Text returns text with its secrets hidden.
func (m Masker) Text(text string) string {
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
		return s.hide(content[:begin]) + Hidden + end
	case isHexDump(content): // At high verbosity kubeadm dumps each request, secrets included.
		first := !s.inDump
		s.inDump = true
		if first {
			return Hidden + end
		}
		return ""
	}
	s.inDump = false
	return s.hide(content) + end
}

func isHexDump(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return len(line) > 60 && line[len(line)-1] == '|' && line[8:10] == "  " && isHex(line[:8])
}
