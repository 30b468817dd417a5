package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A jsonSide is what one tree says that it writes, and what its program can write. The schema
// alone would not do: a struct can lose a field while the schema stays as it is.
type jsonSide struct {
	objects map[string]schemaObject // By their path in the schema.
	shapes  []shape
}

type schemaObject struct{ required, properties []string }

// passedOn is the one object that kubeadm writes, and the program only hands on.
const passedOn = "#/$defs/salt_version"

func compareJSON(released, today string) (report, error) {
	before, err := readJSONSide(released)
	if err != nil {
		return report{}, err
	}
	after, err := readJSONSide(today)
	if err != nil {
		return report{}, err
	}
	return compareJSONSides(before, after), nil
}

func readJSONSide(tree string) (side jsonSide, err error) {
	text, err := os.ReadFile(filepath.Join(tree, "docs", "result.schema.json"))
	if err != nil {
		return side, err
	}
	side.objects, err = schemaObjects(text)
	if err != nil {
		return side, err
	}
	side.shapes, err = programShapes(tree)
	return side, err
}

func schemaObjects(text []byte) (map[string]schemaObject, error) {
	var schema any
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	objects := map[string]schemaObject{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		node, _ := value.(map[string]any)
		for key, child := range node {
			walk(path+"/"+key, child)
		}
		properties, ok := node["properties"].(map[string]any)
		if !ok {
			return
		}
		object := schemaObject{properties: slices.Sorted(maps.Keys(properties))}
		required, _ := node["required"].([]any)
		for _, name := range required {
			object.required = append(object.required, fmt.Sprint(name))
		}
		objects[path] = object
	}
	walk("#", schema)
	return objects, nil
}

// writersOf returns the shapes that have every required field of an object in the schema, and no field that it lacks.
func (side jsonSide) writersOf(path string) (writers []shape) {
	object := side.objects[path]
	for _, s := range side.shapes {
		names := slices.Collect(maps.Keys(s.fields))
		if isSubset(object.required, names) && isSubset(names, object.properties) {
			writers = append(writers, s)
		}
	}
	return writers
}

func isSubset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(item string) bool { return !slices.Contains(whole, item) })
}

// compareJSONSides finds shapes by their fields, so that an internal one may move and change its name.
func compareJSONSides(released, today jsonSide) (r report) {
	for _, path := range slices.Sorted(maps.Keys(released.objects)) {
		successors := today.writersOf(path)
		writers := released.writersOf(path)
		if writers == nil && path != passedOn {
			r.hold(false, "found nothing that writes %s in the released program; teach tools/contract to find it", path)
		}
		for _, old := range writers {
			kept := slices.ContainsFunc(successors, old.isKeptBy)
			r.hold(kept, "nothing writes %s as %s did: %s", path, old.name, old.explainLoss(today.shapes))
		}
	}
	return r
}

func (old shape) isKeptBy(now shape) bool {
	renamed := old.public && now.name != old.name
	return !renamed && old.changesIn(now) == nil
}

func (old shape) changesIn(now shape) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(old.fields)) {
		before := old.fields[name]
		after, present := now.fields[name]
		kindsAreKnown := before.kind != "" && after.kind != ""
		switch {
		case !present:
			changes = append(changes, fmt.Sprintf("%q is gone", name))
		case kindsAreKnown && before.kind != after.kind:
			changes = append(changes, fmt.Sprintf("%q was %s and is %s", name, before.kind, after.kind))
		case after.optional && !before.optional:
			changes = append(changes, fmt.Sprintf("%q may now be omitted", name))
		}
	}
	return changes
}

// explainLoss says what changed, if a type of the same name is still there.
func (old shape) explainLoss(shapes []shape) string {
	var fewest []string
	for _, now := range shapes {
		if now.name != old.name {
			continue
		}
		changes := old.changesIn(now)
		if changes == nil {
			return "its fields are not those of today's schema"
		}
		if fewest == nil || len(changes) < len(fewest) {
			fewest = changes
		}
	}
	if fewest == nil {
		return fmt.Sprint("it had the fields ", slices.Sorted(maps.Keys(old.fields)))
	}
	return strings.Join(fewest, ", ")
}
