package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompareSaltFunctions(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	treeWith := func(source string) string {
		dir := filepath.Join(t.TempDir(), "salt", "_states")
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "k.py"), []byte("import salt.version\n"+source), 0o644))
		return filepath.Join(dir, "..", "..")
	}
	r, err := compareSaltFunctions(treeWith(`
def _private(): pass
def gone(name): pass
def ready(name, wait="10m"): pass
`), treeWith(`
def ready(name, wait="10m" if salt.version.__version_info__ >= (3006,) else "5m"): pass
`))
	require.NoError(t, err)
	assert.Equal(t, []string{
		"_states/k.gone on Salt 3004: it is gone",
		"_states/k.gone on Salt 3006: it is gone",
		"_states/k.ready on Salt 3004: the default of wait was '10m' and is '5m'",
	}, r.Broken)
}

func TestSignatureChange(t *testing.T) {
	parse := func(signature string) (parameters []parameter) {
		for word := range strings.FieldsSeq(signature) {
			p := parameter{Kind: "POSITIONAL_OR_KEYWORD"}
			p.Name, p.Default, _ = strings.Cut(word, "=")
			if strings.HasPrefix(word, "**") {
				p.Kind = "VAR_KEYWORD"
			}
			parameters = append(parameters, p)
		}
		return parameters
	}
	for today, want := range map[string]string{
		"a b=1 c=2 **kwargs":     "",
		"a=0 b=1 c=2 d=3 **rest": "",
		"a b=1 **kwargs":         "the parameter c is gone",
		"a b=1 c=2":              "the parameter **kwargs is gone",
		"a c=2 b=1 **kwargs":     "b is no longer parameter 2",
		"a b=9 c=2 **kwargs":     "the default of b was 1 and is 9",
		"a b c=2 **kwargs":       "the default of b was 1 and is gone",
		"a b=1 c=2 d **kwargs":   "the new parameter d has no default",
	} {
		assert.Equal(t, want, signatureChange(parse("a b=1 c=2 **kwargs"), parse(today)), today)
	}
}

func TestCompareFormulas(t *testing.T) {
	read := func(from, to string) formula {
		tree := fstest.MapFS{}
		for name, text := range map[string]string{
			"salt/pillar.example":          "kubeadm_shim: {cluster: {wait: 5m, init: {passed_on: 1}}}",
			formulaDir + "/map.jinja":      `{% set shim = salt["pillar.get"]("kubeadm_shim", {"cluster": {"wait": "10m"}}) %}{{ shim["cluster"] }}`,
			formulaDir + "/orch/certs.sls": "{{ cluster.wait }} {{ cluster.init }}",
			formulaDir + "/node/drain.sls": "",
		} {
			tree[strings.Replace(name, from, to, 1)] = &fstest.MapFile{Data: []byte(strings.Replace(text, from, to, 1))}
		}
		f, err := readFormula(tree)
		require.NoError(t, err)
		return f
	}
	for _, c := range []struct{ from, to, broken string }{
		{"cluster.wait", `cluster.get("wait")`, ""},
		{"drain.sls", "evict.sls", ""},
		{"cluster.wait", "cluster.waiting", "no template reads the pillar key kubeadm_shim:cluster:wait"},
		{"{{ cluster.init }}", "{# cluster.init #}", "no template reads the pillar key kubeadm_shim:cluster:init"},
		{"10m", "20m", `the default of the pillar key kubeadm_shim:cluster:wait is no longer "10m"`},
		{"certs.sls", "renew.sls", "salt/kubeadm_shim/orch/certs.sls is gone"},
	} {
		assert.Equal(t, c.broken, strings.Join(read("", "").compareWith(read(c.from, c.to)).Broken, "\n"), c)
	}
}
