package document

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// Stored stands in a config file for a value that the cluster stores, and that is not to be shown.
const Stored = "<stored>"

// WithoutSecrets returns a stored document with mask.Hidden in place of the value of each variable and HTTP header,
// and of each secret that shows by its shape. A text that has none stays the same.
func WithoutSecrets(text string) string {
	d, err := Parse(text)
	if err != nil {
		return text
	}
	before := d.String()
	hide(map[string]any(d), false, func(masked string) string { return masked })
	if d.String() == before {
		return text
	}
	return d.String()
}

// HideSecrets puts Stored in place of each value that WithoutSecrets would change.
func (d Document) HideSecrets() {
	hide(map[string]any(d), false, func(string) string { return Stored })
}

func hide(value any, isSecret bool, standIn func(masked string) string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = hide(inner, isSecret || key == "staticPodURLHeader", standIn)
		}
		variables, _ := value["extraEnvs"].([]any)
		for _, item := range variables {
			if variable, _ := item.(map[string]any); variable["value"] != nil {
				variable["value"] = standIn(mask.Hidden)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = hide(item, isSecret, standIn)
		}
	case string:
		if isSecret {
			return standIn(mask.Hidden)
		}
		if masked := (mask.Masker{}).Text(value); masked != value {
			return standIn(masked)
		}
	}
	return value
}

// FillFrom replaces each Stored by the value that another document has in that place. It fails for the first that has none.
func (d Document) FillFrom(stored Document) error {
	var missing error
	var fill func(value, other any, place string) any
	fill = func(value, other any, place string) any {
		switch value := value.(type) {
		case map[string]any:
			others, _ := other.(map[string]any)
			for key, inner := range value {
				value[key] = fill(inner, others[key], place+"."+key)
			}
		case []any:
			others, _ := other.([]any)
			for i, item := range slices.Clone(value) {
				value[i] = fill(item, counterpart(value, i, others), place+"["+nameOfItem(item)+"]")
			}
		case string:
			if _, isText := other.(string); value == Stored && isText {
				return other
			} else if value == Stored {
				missing = errors.New(place + " is " + Stored + ", and the cluster stores no such value")
			}
		}
		return value
	}
	fill(map[string]any(d), map[string]any(stored), d.Text("kind"))
	return missing
}

// counterpart returns the item of another list that has the same name, and as many of that name before it. Plain values go by their place.
func counterpart(list []any, i int, others []any) any {
	name := func(item any) string {
		mapping, _ := item.(map[string]any)
		return fmt.Sprint(mapping["name"])
	}
	namesakes := func(items []any) []any {
		return slices.DeleteFunc(slices.Clone(items), func(item any) bool { return name(item) != name(list[i]) })
	}
	if place, found := len(namesakes(list[:i])), namesakes(others); place < len(found) {
		return found[place]
	}
	return nil
}
