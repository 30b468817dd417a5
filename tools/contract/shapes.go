package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// A shape is a JSON object that the program can write: a struct, or a map literal with constant keys.
type shape struct {
	name   string
	public bool // Other modules can name it, so it has to keep that name.
	fields map[string]field
}

type field struct {
	kind     string // As jsonKind gives it; empty in a map.
	optional bool
}

type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
	Module                  struct{ Main bool }
}

// programShapes returns the shapes in all of the module's packages that the program is built from.
func programShapes(tree string) ([]shape, error) {
	text, err := output(goCommand(tree, "list", "-trimpath", "-buildvcs=false", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles,Module", "./cmd/kubeadm-shim"))
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	fset := token.NewFileSet()
	imports := importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	var shapes []shape
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); { // A package comes after its imports.
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		exports[p.ImportPath] = p.Export
		if !p.Module.Main {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, 0)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		own, err := packageShapes(p.ImportPath, fset, files, imports)
		if err != nil {
			return nil, err
		}
		shapes = append(shapes, own...)
	}
	return shapes, nil
}

func packageShapes(path string, fset *token.FileSet, files []*ast.File, imports types.Importer) (shapes []shape, err error) {
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}}
	pkg, err := (&types.Config{Importer: imports}).Check(path, fset, files, info)
	if err != nil {
		return nil, err
	}
	importable := pkg.Name() != "main" && !slices.Contains(strings.Split(path, "/"), "internal")
	for _, file := range files {
		for node := range ast.Preorder(file) {
			var s shape
			switch node := node.(type) {
			case *ast.TypeSpec:
				object := info.Defs[node.Name]
				s.name = pkg.Name() + "." + object.Name()
				s.public = importable && object.Exported() && object.Parent() == pkg.Scope()
				s.fields = structFields(object.Type())
			case *ast.CompositeLit:
				s.name = fmt.Sprintf("a literal in %s", filepath.Base(fset.Position(node.Pos()).Filename))
				s.fields = literalFields(node, info)
			}
			if len(s.fields) > 0 {
				shapes = append(shapes, s)
			}
		}
	}
	return shapes, nil
}

// structFields returns the fields that encoding/json writes for a struct, and nil for another type.
func structFields(t types.Type) map[string]field {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	promoted := map[string]field{}
	own := map[string]field{}
	for i := range s.NumFields() {
		f := s.Field(i)
		tag := reflect.StructTag(s.Tag(i)).Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case f.Embedded() && name == "":
			maps.Copy(promoted, structFields(f.Type()))
		case !f.Exported():
		case name == "":
			own[f.Name()] = field{jsonKind(f.Type()), strings.Contains(options, "omit")}
		default:
			own[name] = field{jsonKind(f.Type()), strings.Contains(options, "omit")}
		}
	}
	maps.Copy(promoted, own)
	return promoted
}

// literalFields returns the keys of a map literal, or the fields of a struct that has no name.
func literalFields(literal *ast.CompositeLit, info *types.Info) map[string]field {
	if anonymous, ok := info.TypeOf(literal).(*types.Struct); ok {
		return structFields(anonymous)
	}
	fields := map[string]field{}
	for _, element := range literal.Elts {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok {
			continue
		}
		key := info.Types[pair.Key].Value
		if key != nil && key.Kind() == constant.String {
			fields[constant.StringVal(key)] = field{}
		}
	}
	return fields
}

func jsonKind(t types.Type) string {
	methods := types.NewMethodSet(t)
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return jsonKind(pointer.Elem()) + " or null"
	}
	if methods.Lookup(nil, "MarshalText") != nil {
		return "string"
	}
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return "list of " + jsonKind(t.Elem())
	case *types.Struct, *types.Map:
		return "object"
	case *types.Basic:
		if t.Info()&types.IsInteger != 0 {
			return "integer"
		}
		return t.Name()
	}
	return "anything"
}
