package main

import (
	"go/types"
	"reflect"
	"strings"
)

// fieldsOfType returns a reader of the dotted paths in a kind of configuration file.
func fieldsOfType(packagePath, typeName string) func(*program) names {
	return func(p *program) names {
		found := names{}
		if pkg, err := p.tree.Import(packagePath); err == nil {
			addFields(pkg.Scope().Lookup(typeName).Type(), "", found)
		}
		return found
	}
}

// addFields adds the paths under a struct. It does not look into lists and maps.
func addFields(t types.Type, prefix string, found names) {
	if pointer, isPointer := t.(*types.Pointer); isPointer {
		t = pointer.Elem()
	}
	structure, isStruct := t.Underlying().(*types.Struct)
	if !isStruct || decodesItself(t) {
		return
	}
	for i := range structure.NumFields() {
		field := structure.Field(i)
		name, _, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
		switch {
		case name == "" && field.Embedded():
			addFields(field.Type(), prefix, found)
		case name != "" && name != "-":
			found[prefix+name] = present
			addFields(field.Type(), prefix+name+".", found)
		}
	}
}

func decodesItself(t types.Type) bool {
	return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, "UnmarshalJSON") != nil
}
