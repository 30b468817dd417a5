package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A tree is the source of one release. It reads a package when that is first asked for.
type tree struct {
	modules  map[string]string // The directory of each module, by import path.
	fset     *token.FileSet
	packages map[string]*sourcePackage
	info     *types.Info
	bodies   map[types.Object]*ast.FuncDecl
	err      error // The first file that could not be read.
}

// A sourcePackage is a package as it is built for Linux.
type sourcePackage struct {
	path    string
	files   []string
	imports []string
	// These are set once the package is type-checked.
	syntax []*ast.File
	types  *types.Package
}

func newTree(modules map[string]string) *tree {
	return &tree{
		modules:  modules,
		fset:     token.NewFileSet(),
		packages: map[string]*sourcePackage{},
		bodies:   map[types.Object]*ast.FuncDecl{},
		info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{},
			Defs:  map[*ast.Ident]types.Object{},
			Uses:  map[*ast.Ident]types.Object{},
		},
	}
}

var linux = build.Context{GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true, ReleaseTags: build.Default.ReleaseTags}

// find returns a package with its files and imports, or nil if it is not in the tree.
func (t *tree) find(path string) *sourcePackage {
	pkg, isKnown := t.packages[path]
	if isKnown {
		return pkg
	}
	pkg, err := t.list(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && t.err == nil {
		t.err = fmt.Errorf("%s: %w", path, err)
	}
	t.packages[path] = pkg
	return pkg
}

func (t *tree) list(path string) (*sourcePackage, error) {
	dir := t.dirOf(path)
	if dir == "" || isGeneratedClient(path) {
		return nil, fs.ErrNotExist
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	context := linux
	context.ReadDir = func(string) ([]fs.FileInfo, error) { return handWritten(entries) }
	built, err := context.ImportDir(dir, 0)
	var noGo *build.NoGoError
	if errors.As(err, &noGo) {
		return nil, fs.ErrNotExist
	}
	if err != nil {
		return nil, err
	}
	pkg := &sourcePackage{path: path, imports: built.Imports}
	for _, name := range slices.Concat(built.GoFiles, built.CgoFiles) {
		pkg.files = append(pkg.files, filepath.Join(dir, name))
	}
	return pkg, nil
}

func (t *tree) dirOf(path string) string {
	for module, dir := range t.modules {
		if rest, isInside := strings.CutPrefix(path+"/", module+"/"); isInside {
			return filepath.Join(dir, rest)
		}
	}
	return ""
}

// isGeneratedClient reports whether a package is one of the hundreds that only call the API.
func isGeneratedClient(path string) bool {
	rest, isClient := strings.CutPrefix(path, "k8s.io/client-go/")
	top, _, _ := strings.Cut(rest, "/")
	return isClient && slices.Contains([]string{"applyconfigurations", "informers", "kubernetes", "listers"}, top)
}

// handWritten leaves out tests, their helpers, and generated files, which are large and define no names.
func handWritten(entries []fs.DirEntry) ([]fs.FileInfo, error) {
	var kept []fs.FileInfo
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "zz_generated") || strings.Contains(name, "_test") || strings.HasSuffix(name, ".pb.go") {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		kept = append(kept, info)
	}
	return kept, nil
}

// linked returns the packages of the tree that a program is built from, sorted by path.
func (t *tree) linked(mainPath string) []*sourcePackage {
	seen := map[string]*sourcePackage{}
	var visit func(path string)
	visit = func(path string) {
		pkg := t.find(path)
		if pkg == nil || seen[path] != nil {
			return
		}
		seen[path] = pkg
		for _, imported := range pkg.imports {
			visit(imported)
		}
	}
	visit(mainPath)
	return slices.SortedFunc(maps.Values(seen), func(a, b *sourcePackage) int { return strings.Compare(a.path, b.path) })
}

// Import type-checks a package that matters, which makes a tree a [types.Importer]. Most imports stay
// unresolved, so there are many type errors. Constants, fields and methods resolve all the same.
func (t *tree) Import(path string) (*types.Package, error) {
	pkg := t.find(path)
	if pkg == nil || !pkg.matters() {
		return nil, fmt.Errorf("%s is not read", path)
	}
	if pkg.types != nil {
		return pkg.types, nil
	}
	for _, name := range pkg.files {
		file, err := parser.ParseFile(t.fset, name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.err = err
			return nil, err
		}
		pkg.syntax = append(pkg.syntax, file)
	}
	config := types.Config{Importer: t, FakeImportC: true, IgnoreFuncBodies: !pkg.registersNames(), Error: func(error) {}}
	pkg.types, _ = config.Check(path, t.fset, pkg.syntax, t.info)
	if pkg.registersNames() {
		t.keepBodies(pkg)
	}
	return pkg.types, nil
}

func (t *tree) keepBodies(pkg *sourcePackage) {
	for _, file := range pkg.syntax {
		for _, decl := range file.Decls {
			if function, isFunction := decl.(*ast.FuncDecl); isFunction && function.Body != nil {
				t.bodies[t.info.Defs[function.Name]] = function
			}
		}
	}
}
