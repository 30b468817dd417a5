package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// programOf loads cmd/demo from a module k8s.io/kubernetes that has these files.
func programOf(t *testing.T, version string, files map[string]string) *program {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	p, err := loadProgram(newTree(map[string]string{"k8s.io/kubernetes": dir}), "k8s.io/kubernetes/cmd/demo", version)
	require.NoError(t, err)
	return p
}

// mainImporting returns a main file that links one package of the module.
func mainImporting(path, body string) string {
	return `package main; import x "k8s.io/kubernetes/` + path + `"; func main() {` + body + `}`
}

func TestReadGates(t *testing.T) {
	files := map[string]string{
		"cmd/demo/main.go": mainImporting("pkg/features", ""),
		"pkg/features/gates.go": `package features
			const (Old = "OldGate"; Growing = "Growing"; Twice = "Twice"; isOn = true)
			var plain = map[Feature]FeatureSpec{
				Old:   {Default: isOn, PreRelease: gate.GA, LockToDefault: true},
				Twice: {Default: true, PreRelease: gate.Beta},
			}
			var versioned = map[Feature]gate.VersionedSpecs{
				Twice: {{Version: version.MustParse("1.30"), Default: false, PreRelease: gate.Beta}},
				Growing: {
					{Version: version.MustParse("1.30"), Default: false, PreRelease: gate.Alpha},
					{Version: version.MajorMinor(1, 32), Default: false, PreRelease: gate.Beta},
					{Version: version.MustParse("1.32"), Default: true, PreRelease: gate.Beta, MinCompatibilityVersion: version.MustParse("1.32")},
				},
			}`,
		"pkg/features/gates_windows.go":  `package features; var windows = map[Feature]FeatureSpec{"Windows": {Default: true}}`,
		"pkg/unlinked/features/gates.go": `package features; var other = map[Feature]FeatureSpec{"Unlinked": {Default: true}}`,
	}
	for version, growing := range map[string]accepted.Answer{
		"1.31.0": {Verdict: accepted.Accepted, Stage: "alpha", Default: "false"},
		"1.32.0": {Verdict: accepted.Accepted, Stage: "beta", Default: "false"},
		"1.33.0": {Verdict: accepted.Accepted, Stage: "beta", Default: "true"},
	} {
		want := names{
			"OldGate": {Verdict: accepted.Accepted, Stage: "ga", Default: "true", Locked: true},
			"Growing": growing,
			"Twice":   unsure,
		}
		assert.Equal(t, want, readGates(programOf(t, version, files)), version)
	}
}

func TestGateWithUnknownNameIsAnError(t *testing.T) {
	p := programOf(t, "1.30.0", map[string]string{
		"cmd/demo/main.go": `package main; var gates = map[Feature]FeatureSpec{elsewhere.Gate: {Default: true}}; func main() {}`,
	})
	_, err := readProgram(p, accepted.Scheduler)
	assert.ErrorContains(t, err, "the name of one gate")
}

func TestReadFlags(t *testing.T) {
	p := programOf(t, "1.30.0", map[string]string{
		"cmd/demo/main.go": mainImporting("pkg/serving", "var o x.Used; o.AddFlags(nil); o.Gates.AddFlag(nil)"),
		"pkg/serving/flags.go": `package serving
			import "github.com/spf13/pflag"
			const portFlag = "secure-" + "port"
			type Gates interface{ AddFlag(*pflag.FlagSet) }
			type gates struct{}
			func (g *gates) AddFlag(fs *pflag.FlagSet) { fs.Var(g, "feature-gates", "Usage.") }
			type Used struct{ Gates Gates }
			func (o *Used) AddFlags(fs *pflag.FlagSet) {
				fs.IntVar(nil, portFlag, 0, "Usage.")
				fs.BoolP("help", "H", false, "Usage.")
				register(global, fs, "boot_id_file")
			}
			type Unused struct{}
			func (o *Unused) AddFlags(fs *pflag.FlagSet) { fs.StringVar(nil, "etcd-prefix", "", "Usage.") }`,
	})
	found := readFlags(p)
	for _, name := range []string{"secure-port", "help", "boot-id-file", "feature-gates"} {
		assert.Equal(t, present, found[name], name)
	}
	assert.Contains(t, found, "etcd-prefix")
	assert.Equal(t, unsure, found["etcd-prefix"])
}

func TestReadFields(t *testing.T) {
	p := programOf(t, "1.30.0", map[string]string{
		"cmd/demo/main.go": mainImporting("pkg/config", ""),
		"pkg/config/types.go": `package config
			type Config struct {
				Shared "json:\",inline\""
				Swap *Swap "json:\"swap,omitempty\""
				List []Swap "json:\"list\""
				Time Time "json:\"time\""
				Skipped int "json:\"-\""
			}
			type Shared struct{ Port int "json:\"port\"" }
			type Swap struct{ Behavior string "json:\"behavior\"" }
			type Time struct{ Inner int "json:\"inner\"" }
			func (*Time) UnmarshalJSON([]byte) error { return nil }`,
	})
	want := names{"port": present, "swap": present, "swap.behavior": present, "list": present, "time": present}
	assert.Equal(t, want, fieldsOfType("k8s.io/kubernetes/pkg/config", "Config")(p))
}

func TestReadPlugins(t *testing.T) {
	p := programOf(t, "1.30.0", map[string]string{
		"cmd/demo/main.go": mainImporting("plugin/pkg/admission/deny", "x.Register(nil)"),
		"plugin/pkg/admission/deny/deny.go": `package deny
			const PluginName = "Deny"
			func Register(plugins *Plugins) { plugins.Register(PluginName, nil) }
			func unused(plugins *Plugins) { plugins.Register("Unused", nil) }`,
	})
	assert.Equal(t, names{"Deny": present}, readPlugins(p))
}

func TestReadControllers(t *testing.T) {
	p := programOf(t, "1.30.0", map[string]string{
		"cmd/demo/main.go": mainImporting("cmd/controller-manager/app", "x.NewControllerInitializers(); x.Describe()"),
		"cmd/controller-manager/app/app.go": `package app
			func NewControllerInitializers() {
				controllers["job"] = startJob
				if gates.Enabled(Claims) { register("claim", startClaim) }
			}
			func Describe() any { return &ControllerDescriptor{name: "ttl-controller", aliases: []string{"ttl"}, other: "word"} }`,
	})
	assert.Equal(t, names{"job": present, "claim": unsure, "ttl-controller": present, "ttl": present}, readControllers(p))
}

func TestReadAPIs(t *testing.T) {
	p := programOf(t, "1.30.0", map[string]string{
		"cmd/demo/main.go":                 mainImporting("pkg/apis/node/install", ""),
		"pkg/apis/node/register.go":        `package node; const GroupName = "node.k8s.io"`,
		"pkg/apis/node/v1alpha1/unused.go": `package v1alpha1`,
		"pkg/apis/node/install/install.go": `package install; import ("k8s.io/kubernetes/pkg/apis/node"; "k8s.io/kubernetes/pkg/apis/node/v1")`,
	})
	assert.Equal(t, names{"node.k8s.io/v1": present}, readAPIs(p))
}
