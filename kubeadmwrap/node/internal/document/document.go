// Package document reads and edits one YAML document as kubeadm sees it: plain maps, lists and
// values, with no comments and no order. Start at [Parse].
package document

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A Document is a mapping at the top of a YAML document. A path is its keys, joined by dots.
type Document map[string]any

// The kinds of document that a cluster stores.
const (
	ClusterKind = "ClusterConfiguration"
	KubeletKind = "KubeletConfiguration"
	ProxyKind   = "KubeProxyConfiguration"
)

// Parse reads the first document of a text.
func Parse(text string) (Document, error) {
	all, err := ParseAll(text)
	if err != nil {
		return nil, err
	}
	if all == nil {
		return nil, errors.New("it is empty")
	}
	return all[0], nil
}

// ParseAll reads the documents of a text that are not empty.
func ParseAll(text string) (all []Document, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var node yaml.Node
		switch err := decoder.Decode(&node); {
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, err
		}
		retag(&node)
		var mapping map[string]any
		if err := node.Decode(&mapping); err != nil {
			return nil, err
		}
		if mapping != nil {
			all = append(all, mapping)
		}
	}
}

// OfKind returns the document of a kind, or nil.
func OfKind(all []Document, kind string) Document {
	for _, d := range all {
		if d.Text("kind") == kind {
			return d
		}
	}
	return nil
}

// oldBooleans are those of YAML 1.1, which Kubernetes reads.
var oldBooleans = map[string]string{"y": "true", "yes": "true", "on": "true", "n": "false", "no": "false", "off": "false"}

// retag gives each value the type that it has for Kubernetes.
func retag(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		boolean := oldBooleans[strings.ToLower(child.Value)]
		switch {
		case child.Kind != yaml.ScalarNode:
			retag(child)
		case child.Tag == "!!merge":
		case isKey || child.Tag == "!!timestamp":
			child.Tag = "!!str"
		case boolean != "" && child.Style == 0:
			child.Tag = "!!bool"
			child.Value = boolean
		}
	}
}

// Get returns the value at a path, or nil.
func (d Document) Get(path string) any {
	var value any = map[string]any(d)
	for key := range strings.SplitSeq(path, ".") {
		mapping, _ := value.(map[string]any)
		value = mapping[key]
	}
	return value
}

// Text returns the value at a path as text, or "".
func (d Document) Text(path string) string {
	if value := d.Get(path); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// Walk visits each field at any depth, in lists too.
func (d Document) Walk(visit func(key string, value any)) {
	var into func(value any)
	into = func(value any) {
		list, _ := value.([]any)
		for _, item := range list {
			into(item)
		}
		mapping, _ := value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			visit(key, mapping[key])
			into(mapping[key])
		}
	}
	into(map[string]any(d))
}

// Set puts a value at a path. Setting nil takes the value away.
func (d Document) Set(path string, value any) {
	key, rest, goesOn := strings.Cut(path, ".")
	inner, isMapping := d[key].(map[string]any)
	switch {
	case !goesOn && value == nil:
		delete(d, key)
	case !goesOn:
		d[key] = value
	case isMapping:
		Document(inner).Set(rest, value)
	case value != nil:
		d[key] = map[string]any{}
		d.Set(path, value)
	}
}

// SetList puts a list of texts at a path. An empty one takes the value away.
func (d Document) SetList(path string, texts []string) {
	d.Set(path, nil)
	var list []any
	for _, text := range texts {
		list = append(list, text)
		d.Set(path, list)
	}
}

// Overlay sets each value of another document, mapping by mapping.
func (d Document) Overlay(other Document) {
	for key, value := range other {
		own, ownIsMapping := d[key].(map[string]any)
		inner, isMapping := value.(map[string]any)
		switch {
		case ownIsMapping && isMapping:
			Document(own).Overlay(inner)
		case value != nil:
			d[key] = value
		}
	}
}

// A Flag is one of a component's extraArgs.
type Flag struct{ Name, Value string }

// Flags returns the extraArgs at a path, whether they are a mapping or a list.
func (d Document) Flags(path string) (flags []Flag) {
	switch args := d.Get(path).(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(args)) {
			flags = append(flags, Flag{name, fmt.Sprint(args[name])})
		}
	case []any:
		for _, item := range args {
			arg, _ := item.(map[string]any)
			flags = append(flags, Flag{Document(arg).Text("name"), Document(arg).Text("value")})
		}
	}
	return flags
}

// mappedFlagsIn are the API versions in which extraArgs are a mapping. Later ones have a list.
var mappedFlagsIn = []string{"kubeadm.k8s.io/v1beta1", "kubeadm.k8s.io/v1beta2", "kubeadm.k8s.io/v1beta3"}

// IsBeforeV1beta4 reports whether one of kubeadm's documents has such an API version.
func (d Document) IsBeforeV1beta4() bool { return slices.Contains(mappedFlagsIn, d.Text("apiVersion")) }

// SetFlags replaces the extraArgs at a path, in the shape of the document's API version.
func (d Document) SetFlags(path string, flags []Flag) {
	mapping, list := map[string]any{}, []any{}
	for _, flag := range flags {
		mapping[flag.Name] = flag.Value
		list = append(list, map[string]any{"name": flag.Name, "value": flag.Value})
	}
	switch {
	case len(flags) == 0:
		d.Set(path, nil)
	case d.IsBeforeV1beta4():
		d.Set(path, mapping)
	default:
		d.Set(path, list)
	}
}

// DefaultFlag adds to the extraArgs at a path, unless they have the flag.
func (d Document) DefaultFlag(path, name, value string) {
	flags := d.Flags(path)
	if !slices.ContainsFunc(flags, func(flag Flag) bool { return flag.Name == name }) {
		d.SetFlags(path, append(flags, Flag{name, value}))
	}
}
