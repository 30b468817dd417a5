package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sample"
)

// releaseOf names a release whose newest API version is the index.
var releaseOf = []string{1: "1.14.0", 2: "1.21.2", 3: "1.29.4", 4: "1.34.3"}

func table(t testing.TB, release string) flagmap.Table {
	t.Helper()
	v, err := flagmap.ParseVersion(release)
	require.NoError(t, err)
	table, err := flagmap.For(v)
	require.NoError(t, err)
	return table
}

func convert(t testing.TB, release, text string) string {
	t.Helper()
	out, err := Convert(table(t, release), "f", []byte(text), Options{})
	require.NoError(t, err, text)
	return string(out.Config)
}

// meaning returns the documents by kind, without their looks.
func meaning(t testing.TB, text string) map[any]any {
	t.Helper()
	docs := map[any]any{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc map[string]any
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return docs
		}
		require.NoError(t, err, text)
		docs[doc["kind"]] = doc
	}
}

func TestAnyVersionConvertsToWhatOneWouldWriteNatively(t *testing.T) {
	for from := 1; from <= 4; from++ {
		for to := 1; to <= 4; to++ {
			if to == 1 && from > 1 {
				continue // ignorePreflightErrors has to become a flag; see TestTranslate.
			}
			for _, external := range []bool{false, true} {
				c := sample.Config{Fields: from, Target: to, Version: "stable", External: external}
				got := convert(t, releaseOf[to], c.In(from))
				assert.Equal(t, meaning(t, c.In(to)), meaning(t, got), "v1beta%d to v1beta%d", from, to)
				for _, kept := range []string{"# The first control plane.\napiVersion", "6444 # 6443 is", "# Hardening.\n  extraArgs", "'for nodes'", `"k8s.example:6443"`, `"0600"`, "readOnly: yes", "taints: []", "maxPods:    220   # kept"} {
					assert.Contains(t, got, kept)
				}
			}
		}
	}
}

// thinned returns the config less some of its fields, and with other values for its extra flags.
func thinned(t *testing.T, random *rand.Rand, text string) string {
	odd := []string{"", "yes", "0600", "1.30", "null", "a: b", "x #y", "two\nlines\n", " padded ", "ü", "'\"", "1e3", "~"}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if decoder.Decode(&doc) != nil {
			return out.String()
		}
		walk(&doc, func(n *yaml.Node) {
			for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
				switch name := n.Content[i].Value; {
				case name == "profiling" || name == "node-ip":
					setString(n.Content[i+1], odd[random.IntN(len(odd))])
				case name != "apiVersion" && name != "kind" && len(n.Content) > 6 && random.IntN(3) == 0:
					n.Content = slices.Delete(n.Content, i, i+2)
					i -= 2
				}
			}
		})
		require.NoError(t, encoder.Encode(&doc))
	}
}

func TestUpAndDownAgainKeepsTheMeaning(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		from := 1 + random.IntN(3)
		to := from + 1 + random.IntN(4-from)
		text := thinned(t, random, sample.Config{Fields: from, Target: from, Version: "stable", External: random.IntN(2) == 0}.In(from))
		require.Equal(t, text, convert(t, releaseOf[from], text), "its own version changes nothing")

		up := convert(t, releaseOf[to], text)
		require.Equal(t, up, convert(t, releaseOf[to], up))
		want, got := meaning(t, text), meaning(t, convert(t, releaseOf[from], up))
		for _, docs := range []map[any]any{want, got} { // The two defaults that v1beta3 has no field for.
			cluster := docs[clusterKind].(map[string]any)
			delete(cluster, "useHyperKubeImage")
			if dns, ok := cluster["dns"].(map[string]any); ok {
				delete(dns, "type")
			}
		}
		require.Equal(t, want, got, "v1beta%d by way of v1beta%d", from, to)
	}
}

const clean = `apiVersion: kubeadm.k8s.io/v1beta2
kind: ClusterConfiguration
scheduler:
  extraArgs:
    profiling: "yes"
    v: "0600"
controllerManager:
  extraArgs:
    profiling: "yes"
    v: "0600"
    x: "1.30"
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := meaning(t, convert(t, "1.34.3", clean))
	head := "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n"
	for name, text := range map[string]string{
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll("---\n"+clean+"---\n", "\n", "\r"),
		"BOM":           "\uFEFF---\n" + clean,
		"no last break": strings.TrimSpace(clean),
		"separators":    "---\n---\n" + clean + "---\n\n",
		"comments only": "# header\n--- # first\n" + clean + "---\n  # footer",
		"end marker":    clean + "...\n",
		"unquoted":      strings.ReplaceAll(clean, `"`, ""),
		"repeated key":  clean + "    v: \"1\"\n    v: \"0600\"\n",
		"anchors":       head + "scheduler:\n  extraArgs: &a {profiling: \"yes\", v: \"0600\"}\ncontrollerManager:\n  extraArgs:\n    profiling: loses\n    <<: *a\n    x: \"1.30\"\n",
		"JSON": `{"apiVersion":"kubeadm.k8s.io\/v1beta2",` + "\n\t" + `"kind":"ClusterConfiguration","scheduler":{"extraArgs":{"profiling":"yes","v":"0600"}},
			"controllerManager":{"extraArgs":{"profiling":"yes","v":"0600","x":"1.30"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			got := convert(t, "1.34.3", text)
			assert.Equal(t, want, meaning(t, got))
			assert.Contains(t, got, `"yes"`)
			assert.NotContains(t, "\n"+got, "\n---", "kubeadm rejects an empty document")
			for _, comment := range []string{"# header", "# first", "# footer"} {
				assert.Equal(t, strings.Contains(text, comment), strings.Contains(got, comment), comment)
			}
		})
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for want, text := range map[string]string{
		"f: encoding: the file is UTF-16": "\xff\xfea\x00",
		"f:2: encoding":                   "a: b\nc: \xe9\n",
		"f:14: YAML: syntax error":        clean + "---\na:\n\tb: c\n",
		"unknown anchor":                  "a: &x b\n---\nc: *x\n",
		"not a mapping":                   "apiVersion:kubeadm.k8s.io/v1beta2",
		"no document is a kubeadm":        "apiVersion: v1\nkind: Pod\n",
		"alpha API versions":              "apiVersion: kubeadm.k8s.io/v1alpha3\nkind: InitConfiguration\n",
		"no release up to 1.37":           "apiVersion: kubeadm.k8s.io/v1\nkind: InitConfiguration\n",
		"limit of 4 MiB":                  clean + strings.Repeat("#\n", MaxSize/2),
		"limit of 64 documents":           strings.Repeat("a: b\n---\n", 65),
		"limit of 100 levels":             "a: " + strings.Repeat("[", 101) + strings.Repeat("]", 101),
		"than the limit of 100":           "a: " + strings.Repeat("[", 20_000),
		"aliases expand past":             bomb,
		"its aliases expand":              "a: &a [*a]",
		"50,000 values or 4 MiB":          "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a, *a]",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Convert(table(t, "1.34.3"), "f", []byte(text), Options{})
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, want)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(50<<20), want)
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(uint8(21), []byte(clean))
	f.Add(uint8(8), []byte("# a\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\ntimeouts: &t {discovery: 1m}\nnodeRegistration: {<<: *t, kubeletExtraArgs: [{name: a, value: b}]}\n"))
	for api := 1; api <= 4; api++ {
		f.Add(uint8(6*api), []byte(sample.Config{Fields: api, Target: 1, Version: "v1.23.5"}.In(api)))
	}
	f.Fuzz(func(t *testing.T, minor uint8, data []byte) {
		target := table(t, fmt.Sprintf("1.%d.0", 13+minor%25))
		for _, call := range []string{"init --token a --feature-gates A=true --apiserver-cert-extra-sans x", "join a --control-plane --token t", "reset -f", "upgrade apply -f"} {
			_, _ = Translate(target, append(strings.Fields(call), "--config=f"), Options{ReadFile: func(string) ([]byte, error) { return data, nil }})
		}
		once, err := Convert(target, "f", data, Options{})
		if err != nil || len(once.Config) == 0 {
			return
		}
		e := &editor{table: target}
		require.Nil(t, e.read(once.Config), "the output cannot be read:\n%s", once.Config)
	})
}

// A large real config has a few hundred lines; the sample has about 150.
func BenchmarkConvert(b *testing.B) {
	target := table(b, "1.34.3")
	full := sample.Config{Fields: 2, Target: 4, Version: "v1.34.3"}.In(2)
	grown := func(flags int) []byte {
		var more strings.Builder
		for i := range flags {
			fmt.Fprintf(&more, "\n    flag-%d: value # why", i)
		}
		return []byte(strings.Replace(full, `profiling: "false"`, `profiling: "false"`+more.String(), 1))
	}
	for _, c := range []struct {
		name string
		data []byte
	}{{"every-field", []byte(full)}, {"large", grown(1000)}, {"large-x10", grown(11_350)}} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.data)))
			for b.Loop() {
				if _, err := Convert(target, "f", c.data, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
