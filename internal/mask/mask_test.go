package mask

import (
	"encoding/base64"
	"strings"
	"testing"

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

func TestArgs(t *testing.T) {
	args := strings.Fields("token create BAD.Malformed1 --token x --certificate-key=short --discovery_token typo --node-name x")
	assert.Equal(t, "token create BAD.******** --token ******** --certificate-key=******** --discovery_token ******** --node-name x",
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
		masked := Masker{}.Text(before + " qqqqqq.zzzzzzzzzzzzzzz9 " + after)
		require.NotContains(t, masked, " qqqqqq.zzzzzzzzzzzzzzz9 ")
	})
}
