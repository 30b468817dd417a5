// Command schemadiff lists the changes to a JSON Schema that would break a reader of what it describes.
//
//	go run ./tools/schemadiff OLD NEW
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: schemadiff OLD NEW")
	}
	var schemas [2]any
	for i := range schemas {
		text, err := os.ReadFile(os.Args[i+1])
		if err = cmp.Or(err, json.Unmarshal(text, &schemas[i])); err != nil {
			log.Fatal(err)
		}
	}
	if found := breaks("", schemas[0], schemas[1]); found != nil {
		log.Fatal(strings.Join(found, "\n"))
	}
}

// breaks allows fields, alternatives and enum values to be added, and nothing to go or change its type.
func breaks(path string, old, now any) (found []string) {
	switch old := old.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(old)) {
			if _, isText := old[key].(string); !isText || (key != "description" && key != "title") {
				found = append(found, breaks(path+"/"+key, old[key], now[key])...)
			}
		}
		return found
	case []any:
		if items, ok := now.([]any); ok && !strings.HasSuffix(path, "/type") {
			for _, item := range old {
				if !slices.ContainsFunc(items, func(other any) bool { return reflect.DeepEqual(item, other) }) {
					found = append(found, fmt.Sprintf("%s: lost %v", path, item))
				}
			}
			return found
		}
	}
	if !reflect.DeepEqual(old, now) {
		found = append(found, fmt.Sprintf("%s: was %v, is %v", path, old, now))
	}
	return found
}
