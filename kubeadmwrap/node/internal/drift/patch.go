package drift

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
)

// An operation is one of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Patch returns a JSON patch that gives a rendered file the edits which the actual one has.
//
// JSON patches find an item of a list by its position. So an item is tested before it is taken out,
// and the patch fails, and does no harm, once kubeadm puts another there.
func Patch(rendered, actual Settings, edits []Change) string {
	var removals []place
	var operations []operation
	add := func(op operation) {
		if !slices.ContainsFunc(operations, func(o operation) bool { return o.Path == op.Path && !strings.HasSuffix(o.Path, "/-") }) {
			operations = append(operations, op)
		}
	}
	for _, edit := range edits {
		for _, at := range rendered.places[edit.Setting] {
			if at.isItem {
				removals = append(removals, at)
			} else if edit.To == "" {
				add(operation{Op: "remove", Path: pointer(firstMissing(actual.tree, at.path))})
			}
		}
		for _, at := range actual.places[edit.Setting] {
			path := firstMissing(rendered.tree, at.path)
			if !at.isItem {
				add(operation{"add", pointer(path), valueAt(actual.tree, path)})
				continue
			}
			if valueAt(rendered.tree, path) == nil {
				add(operation{"add", pointer(path), []any{}})
			}
			add(operation{"add", pointer(path) + "/-", valueAt(actual.tree, at.itemPath())})
		}
	}
	return document.JSON(append(removing(rendered, removals), operations...))
}

// removing takes items out from the last to the first, so that none moves before its turn.
func removing(rendered Settings, items []place) (operations []operation) {
	slices.SortStableFunc(items, func(a, b place) int { return cmp.Compare(b.index, a.index) })
	for _, at := range items {
		tested := at.itemPath()
		if at.key != "" {
			tested = append(tested, at.key)
		}
		operations = append(operations,
			operation{"test", pointer(tested), valueAt(rendered.tree, tested)},
			operation{Op: "remove", Path: pointer(at.itemPath())})
	}
	return operations
}

func (p place) itemPath() []string { return append(slices.Clone(p.path), strconv.Itoa(p.index)) }

// firstMissing cuts a path off after the first key that the tree lacks.
func firstMissing(tree map[string]any, path []string) []string {
	for i := range path {
		if valueAt(tree, path[:i+1]) == nil {
			return path[:i+1]
		}
	}
	return path
}

// valueAt follows keys and positions. It returns nil if there is no such value.
func valueAt(value any, path []string) any {
	for _, step := range path {
		mapping, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = mapping[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		}
	}
	return value
}

func pointer(path []string) (text string) {
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for _, key := range path {
		text += "/" + escape.Replace(key)
	}
	return text
}
