// Package layout has only tests: that the imports of this module follow its layers, and that no
// decision reads the words of a message.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const module = "github.com/kubeadmshim/kubeadm-shim/"

// layers lists the packages of the product. A package imports only those above it. A row that
// ends in "/..." is a directory with all below it, whose packages may also import each other.
var layers = []string{
	"internal/...",
	"flagmap",
	"flagmap/internal/component",
	"flagmap/configfile",
	"kubeadmwrap/internal/...",
	"kubeadmwrap",
	"kubeadmwrap/node/internal/failure",
	"kubeadmwrap/node/internal/host",
	"kubeadmwrap/node/internal/document",
	"kubeadmwrap/node/internal/drift",
	"kubeadmwrap/node/internal/encryption",
	"kubeadmwrap/node/internal/render",
	"kubeadmwrap/node/internal/journal",
	"kubeadmwrap/node/internal/snapshot",
	"kubeadmwrap/node/internal/fact",
	"kubeadmwrap/node/internal/facts",
	"kubeadmwrap/node/internal/step",
	"kubeadmwrap/node/internal/goal",
	"kubeadmwrap/node/internal/engine",
	"kubeadmwrap/node",
	"cmd/kubeadm-shim/internal/printable",
	"cmd/kubeadm-shim/internal/settings",
	"cmd/kubeadm-shim/internal/calllog",
	"cmd/kubeadm-shim/internal/goals",
	"cmd/kubeadm-shim/internal/saltcall",
	"cmd/kubeadm-shim/internal/metrics",
	"cmd/kubeadm-shim/internal/scan",
	"cmd/kubeadm-shim/internal/sarif",
	"cmd/kubeadm-shim/internal/doctor",
	"cmd/kubeadm-shim/internal/cli",
	"cmd/kubeadm-shim/internal/manpages",
	"cmd/kubeadm-shim",
}

var (
	// development is not part of the product. It may import any layer, and no layer imports it.
	development = []string{"internal/dev/...", "tools/...", "e2e/..."}

	// These modules tie a program to a few Kubernetes releases, and slow its start.
	bannedModules = []string{"k8s.io/...", "sigs.k8s.io/...", "go.etcd.io/etcd/...", "github.com/coreos/etcd/...", "github.com/etcd-io/etcd/..."}

	withoutIO = []string{
		"flagmap", "flagmap/internal/component", "flagmap/configfile",
		"kubeadmwrap/node/internal/document", "kubeadmwrap/node/internal/drift", "kubeadmwrap/node/internal/encryption", "kubeadmwrap/node/internal/goal",
	}
	ioPackages = []string{"os", "os/exec", "net/http", "io/fs", "syscall"}
)

// indexOf returns the first pattern that matches a package, or -1.
func indexOf(patterns []string, pkg string) int {
	return slices.IndexFunc(patterns, func(pattern string) bool {
		dir, isTree := strings.CutSuffix(pattern, "/...")
		return pkg == dir || (isTree && strings.HasPrefix(pkg, dir+"/"))
	})
}

func matches(patterns []string, pkg string) bool { return indexOf(patterns, pkg) >= 0 }

// isTestSupport reports whether a package is named as net/http/httptest is.
func isTestSupport(pkg string) bool { return strings.HasSuffix(pkg, "test") }

func isForTests(file string) bool {
	return strings.HasSuffix(file, "_test.go") || isTestSupport(path.Dir(file))
}

func isProduct(file string) bool { return !isForTests(file) && !matches(development, path.Dir(file)) }

// faultsOf returns the rules that a file breaks with these imports.
func faultsOf(file string, imports ...string) (faults []string) {
	if isProduct(file) && !matches(layers, path.Dir(file)) {
		faults = append(faults, "its package is in no layer")
	}
	for _, imported := range imports {
		if fault := importFault(file, imported); fault != "" {
			faults = append(faults, "imports "+strings.TrimPrefix(imported, module)+", "+fault)
		}
	}
	return faults
}

func importFault(file, imported string) string {
	pkg := path.Dir(file)
	target, isOurs := strings.CutPrefix(imported, module)
	switch {
	case matches(bannedModules, imported):
		return "a Kubernetes or etcd module"
	case isOurs && isTestSupport(target) && !isForTests(file):
		return "which is for tests alone"
	case !isProduct(file):
		return ""
	case matches(withoutIO, pkg) && matches(ioPackages, imported):
		return "and has to do no I/O"
	case isOurs && matches(development, target):
		return "which is not part of the product"
	case isOurs && indexOf(layers, target) > indexOf(layers, pkg):
		return "which is in a later layer"
	}
	return ""
}

// readImports returns the imports of every Go file of the module, whatever its build constraints.
func readImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(repo.Path()), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := file != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" {
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), repo.Path(file), nil, parser.ImportsOnly)
		require.NoError(t, err)
		imports[file] = nil
		for _, spec := range parsed.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			imports[file] = append(imports[file], imported)
		}
		return nil
	})
	require.NoError(t, err)
	return imports
}

func TestImportsFollowTheLayers(t *testing.T) {
	files := readImports(t)
	require.Contains(t, files["cmd/kubeadm-shim/main.go"], module+"cmd/kubeadm-shim/internal/cli", "the source was not read")
	for file, imports := range files {
		for _, fault := range faultsOf(file, imports...) {
			t.Errorf("%s: %s", file, fault)
		}
	}
}

func TestWrongImportsAreFound(t *testing.T) {
	const nodetest = module + "kubeadmwrap/node/internal/nodetest"
	for _, c := range []struct{ file, imported, fault string }{
		{"internal/mask/a.go", module + "flagmap", "later layer"},
		{"flagmap/a.go", module + "flagmap/configfile", "later layer"},
		{"kubeadmwrap/node/internal/facts/a.go", module + "kubeadmwrap/node/internal/step", "later layer"},
		{"cmd/kubeadm-shim/internal/goals/a.go", module + "cmd/kubeadm-shim/internal/saltcall", "later layer"},
		{"kubeadmwrap/other/a.go", "fmt", "no layer"},
		{"kubeadmwrap/a.go", module + "internal/dev/repo", "not part of the product"},
		{"kubeadmwrap/node/a.go", nodetest, "tests alone"},
		{"tools/demo/a.go", nodetest, "tests alone"},
		{"kubeadmwrap/node/internal/goal/a.go", "os", "no I/O"},
		{"e2e/a_test.go", "k8s.io/client-go/rest", "Kubernetes or etcd"},
		{"kubeadmwrap/a.go", "go.etcd.io/etcd/client/v3", "Kubernetes or etcd"},
	} {
		assert.Contains(t, strings.Join(faultsOf(c.file, c.imported), "\n"), c.fault, c.file)
	}
	assert.Empty(t, faultsOf("internal/locate/a.go", module+"internal/private", "os"))
	assert.Empty(t, faultsOf("kubeadmwrap/node/internal/goal/a_test.go", nodetest, module+"kubeadmwrap/node", "os"))
	assert.Empty(t, faultsOf("kubeadmwrap/node/internal/nodetest/a.go", module+"kubeadmwrap/node", module+"internal/dev/repo"))
}
