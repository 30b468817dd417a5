package mask

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	key = strings.Repeat("0a", 32)
	pem = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nIBAAKC\n-----END RSA PRIVATE KEY-----\n"
)

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"--token=abcdef.0123456789abcdef \\\n":         "--token=abcdef.******** \\\n",
		`"a\nabcdef.0123456789abcdef"`:                 `"a\nabcdef.********"`,
		"key:\n" + key + "\n":                          "key:\n********\n",
		"sha256:" + key:                                "sha256:" + key,
		"before\n" + pem + "after":                     "before\n********\nafter",
		"  token-secret: " + b64("0123456789abcdef"):   "  token-secret: ********",
		`{"ca.key":"` + b64("sealed bytes") + `"}`:     `{"ca.key":"********"}`,
		"anything: " + b64(pem):                        "anything: ********",
		"x " + b64("token: abcdef.0123456789abcdef\n"): "x ********",
		"known: told-secret and " + b64("told-secret"): "known: ******** and ********",
		"kubernetes.default.svc.cluster.local v1.34.3": "kubernetes.default.svc.cluster.local v1.34.3",
		"certificate-authority-data: " + b64("a CA\n"): "certificate-authority-data: " + b64("a CA\n"),
		strings.Repeat("00000010  30 31 32 33 34 35 36 37  38 39 61 62 63 64 65 66  |0123456789abcdef|\n", 2): "********\n",
	} {
		assert.Equal(t, want, Masker{}.With("told-secret").Text(text))
	}
}

func TestSecretsThatTouchOtherText(t *testing.T) {
	const token, letters = "abcdef.0123456789uvwxyz", "ghijkl.qrstuvwxyzqrstuv"
	for text, want := range map[string]string{
		"-t" + token:                      "-tabcdef.********",
		"-t" + letters:                    "-tghijkl.********",
		token + letters + letters + token: "abcdef.********ghijkl.********ghijkl.********abcdef.********",
		"23h" + token + "2026-01-01":      "23habcdef.********2026-01-01",
		letters + "signing":               "ghijkl.********signing",
		token + "worker.example":          "abcdef.********worker.example",
		"abcdef.uvwxyz0123456789" + key:   "abcdef.********",
		"-k" + key:                        "-k********",
		key + key:                         "********",
		"sha256:" + key + key:             "sha256:" + key + "********",
		"sha512:" + key + key:             "sha512:" + key + key,
		b64(token + token):                "********",
		"objects.githubusercontent.com":   "objects.githubusercontent.com",
	} {
		assert.Equal(t, want, Masker{}.Text(text))
	}
}

func TestPasswordsInURLs(t *testing.T) {
	for _, password := range []string{"x", "1234", "hunter2pass", "p%40ss", "p@ss", "a/b#c?d", "p@s/s", "a:b", "it's", "12#4"} {
		for _, form := range []string{
			"--discovery-file=https://user:%s@files.example/c",
			`Get "http://me@corp.example:%s@[fd00::1]:3128": mail root@example`,
			"https://a:%[1]s@one:2379,socks5://:%[1]s@two:2379",
		} {
			assert.Equal(t, fmt.Sprintf(form, Hidden), Masker{}.Text(fmt.Sprintf(form, password)))
		}
	}
	for _, text := range []string{
		"https://user@host:6443/", "https://host:6443/a@b", "https://[fd00::1]:6443/a@b", "unix:///run/a:b@c",
		"docker://pause:3.10@sha256:" + key, "https://host:6443 as admin@kubernetes", "a:b@c", "://",
	} {
		assert.Equal(t, text, Masker{}.WithArgs([]string{text}).Text(text))
	}
	withBlank := []string{`https://user:two "words"@host`}
	assert.Equal(t, []string{"https://user:********@host"}, Masker{}.WithArgs(withBlank).Args(withBlank))
}

func TestWithLeavesTheFirstMaskerAlone(t *testing.T) {
	first := Masker{}.With("the-first")
	second := first.With("the-first-and-longer")
	assert.Equal(t, "********-and-longer", first.Text("the-first-and-longer"))
	assert.Equal(t, "******** ********", second.Text("the-first the-first-and-longer"))
}

func TestArgs(t *testing.T) {
	args := strings.Fields("token create BAD.Malformed1 --token x --certificate-key=short --discovery_token typo -token y --node-name x")
	assert.Equal(t, "token create BAD.******** --token ******** --certificate-key=******** --discovery_token ******** -token ******** --node-name x",
		strings.Join(Masker{}.WithArgs(args).Args(args), " "))
}

func TestAWriterHidesASecretThatComesInPieces(t *testing.T) {
	var shown strings.Builder
	w := Masker{}.Writer(&shown)
	for _, c := range "abcdef.0123456789abcdef\n" + pem + "Go on? [y/N]: " {
		_, _ = w.Write([]byte{byte(c)})
	}
	assert.Equal(t, "abcdef.********\n********\nGo on? [y/N]: ", shown.String())
}

func FuzzText(f *testing.F) {
	f.Add("kubeadm join --token", "\\\n"+pem)
	f.Fuzz(func(t *testing.T, before, after string) {
		masked := Masker{}.Text(before + "qqqqqq.zzzzzzzzzzzzzzz9" + after)
		require.NotContains(t, masked, "qqqqqq.zzzzzzzzzzzzzzz9")
	})
}

// BenchmarkManyTokens reports as "ratio" how much longer ten times the tokens take. Linear is 10.
func BenchmarkManyTokens(b *testing.B) {
	for name, maskAll := range map[string]func(tokens []string){
		"lines":  func(tokens []string) { Masker{}.With(tokens...).Text(strings.Join(tokens, "\n")) },
		"joined": func(tokens []string) { Masker{}.With(tokens...).Text(strings.Join(tokens, "")) },
		"urls":   func(tokens []string) { Masker{}.Text(strings.Join(tokens, "@host,https://user:")) },
		"args": func(tokens []string) {
			args := append([]string{"token", "delete"}, tokens...)
			Masker{}.WithArgs(args).Args(args)
		},
	} {
		b.Run(name, func(b *testing.B) {
			tokens := make([]string, 20000)
			for i := range tokens {
				tokens[i] = fmt.Sprintf("%06d.%016d", i, i)
			}
			var small, large time.Duration
			for b.Loop() {
				start := time.Now()
				maskAll(tokens[:len(tokens)/10])
				small += time.Since(start)
				start = time.Now()
				maskAll(tokens)
				large += time.Since(start)
			}
			b.ReportMetric(float64(large)/float64(small), "ratio")
		})
	}
}
