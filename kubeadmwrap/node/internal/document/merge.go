package document

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// KeepFrom adds what an earlier document has and this one leaves out: fields, flags, volumes, variables and
// the names of certificates. Any other list is one value. A nil document stays nil.
func (d Document) KeepFrom(earlier Document) {
	if d != nil {
		d.keep(d, earlier, earlier, "")
	}
}

// keep works on two mappings at the same path of their documents. A key may have a dot, so it does not go by paths.
func (d Document) keep(own, earlier, earlierDocument Document, path string) {
	for key, value := range earlier {
		inner, isMapping := value.(map[string]any)
		list, _ := value.([]any)
		ownList, _ := own[key].([]any)
		switch {
		case key == "extraArgs":
			d.keepFlags(path+key, earlierDocument.Flags(path+key))
		case key == "local" && own["external"] != nil, key == "external" && own["local"] != nil:
		case isMapping:
			if own[key] == nil {
				own[key] = map[string]any{}
			}
			if ownInner, isMapping := own[key].(map[string]any); isMapping {
				d.keep(ownInner, inner, earlierDocument, path+key+".")
			}
		case own[key] == nil:
			own[key] = value
		case key == "extraVolumes" || key == "extraEnvs" || strings.HasSuffix(key, "SANs"):
			own[key] = withItemsOf(ownList, list, nameOfItem)
		}
	}
}

func (d Document) keepFlags(path string, earlier []Flag) {
	d.SetFlags(path, withItemsOf(d.Flags(path), earlier, func(flag Flag) string { return flag.Name }))
}

func nameOfItem(item any) string {
	if mapping, isMapping := item.(map[string]any); isMapping {
		return fmt.Sprint(mapping["name"])
	}
	return fmt.Sprint(item)
}

// withItemsOf adds the earlier items whose names a list lacks. With none to add, the list stays as it is.
// Otherwise the earlier order holds, so that a second merge gives the same list.
func withItemsOf[T any](own, earlier []T, nameOf func(T) string) []T {
	placeIn := func(list []T, item T) int {
		return slices.IndexFunc(list, func(other T) bool { return nameOf(other) == nameOf(item) })
	}
	kept := slices.DeleteFunc(slices.Clone(earlier), func(item T) bool { return placeIn(own, item) >= 0 })
	if len(kept) == 0 {
		return own
	}
	all := slices.Concat(kept, own)
	order := slices.Concat(earlier, own)
	slices.SortStableFunc(all, func(a, b T) int { return placeIn(order, a) - placeIn(order, b) })
	return all
}

// Without returns the fields of the document that differ from another's, mapping by mapping.
func (d Document) Without(defaults Document) Document {
	rest := Document{}
	for key, value := range d {
		inner, isMapping := value.(map[string]any)
		innerDefaults, hasDefaults := defaults[key].(map[string]any)
		switch {
		case reflect.DeepEqual(value, defaults[key]):
		case !isMapping || !hasDefaults:
			rest[key] = value
		default:
			if differing := Document(inner).Without(innerDefaults); len(differing) > 0 {
				rest[key] = map[string]any(differing)
			}
		}
	}
	return rest
}
