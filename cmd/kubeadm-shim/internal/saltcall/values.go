package saltcall

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/pyliteral"
)

// A shape is what an argument's value has to be.
type shape int

const (
	single shape = iota
	onOff
	list
	pairs    // A mapping, or a list of KEY=VALUE, or one such.
	joinInfo // The mapping that the function join_info returns.
)

// readValue reads a value by its parameter's type. It returns nil for one that is not given, a
// switch as true or false, and more than one item only for a list. Its errors quote no value.
func readValue(value any, want shape) ([]string, error) {
	isList := want == list
	text, isScalar := scalar(value)
	switch _, isNumber := value.(json.Number); {
	case value == nil, isScalar && (text == "" || text == "None"):
		return nil, nil
	case want == onOff:
		on, ok := readSwitch(text)
		if !ok {
			return nil, errors.New("is neither True nor False")
		}
		return []string{strconv.FormatBool(on)}, nil
	case value == false, isList && text == "False":
		return nil, nil
	case want == pairs:
		return readPairs(value)
	case isNumber && strings.ContainsAny(text, ".eE"):
		return nil, errors.New("was read as a number with a fraction, which may have lost digits")
	case !isList && !isScalar:
		return nil, errors.New("takes one value, not a list or a mapping")
	case !isList:
		return []string{text}, nil
	case !isScalar:
		return flatten(value)
	}
	if items, ok := pyliteral.Items(text); ok {
		return nilIfEmpty(items), nil
	}
	var flow yaml.Node // As typed on Salt's command line: [a, b] or {A: true}.
	if strings.ContainsAny(text[:1], "[{") && yaml.Unmarshal([]byte(text), &flow) == nil {
		return flatten(fromYAML(flow.Content[0]))
	}
	return cmdline.SplitList(text), nil
}

// readPairs returns them as one item, in the form that package goals reads. A path may have a comma, so no text is split.
func readPairs(value any) ([]string, error) {
	var items []string
	var flow yaml.Node
	if text, _ := value.(string); strings.IndexAny(text, "[{") == 0 && yaml.Unmarshal([]byte(text), &flow) == nil {
		value = fromYAML(flow.Content[0])
	}
	mapping, isMapping := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		text, _ := scalar(mapping[key])
		items = append(items, key+"="+text)
	}
	var err error
	if !isMapping {
		items, err = flatten(value)
	}
	if items == nil {
		return nil, err
	}
	return []string{strings.Join(items, goals.ItemSeparator)}, err
}

func nilIfEmpty(items []string) []string { return append([]string(nil), items...) }

// scalar returns a value as Python would print it.
func scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		return v.String(), true
	case bool:
		if v {
			return "True", true
		}
		return "False", true
	}
	return "", false
}

func readSwitch(text string) (on, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func flatten(value any) (items []string, err error) {
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			more, err := flatten(element)
			if err != nil {
				return nil, err
			}
			items = append(items, more...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			text, _ := scalar(v[key])
			on, ok := readSwitch(text)
			if !ok {
				return nil, errors.New("is a mapping whose values are not True or False")
			}
			items = append(items, key+"="+strconv.FormatBool(on))
		}
	default:
		text, ok := scalar(value)
		if !ok {
			return nil, errors.New("has an empty item")
		}
		items = []string{text}
	}
	return items, nil
}

// fromYAML keeps every scalar as it was spelled.
func fromYAML(n *yaml.Node) any {
	switch n.Kind {
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range n.Content {
			items = append(items, fromYAML(item))
		}
		return items
	case yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(n.Content, 2) {
			object[pair[0].Value] = fromYAML(pair[1])
		}
		return object
	default:
		return n.Value
	}
}
