// Package drift compares what a component has with what it should have, setting by setting. It
// knows what kubeadm itself changes between releases, and writes the patch that keeps an edit.
//
// Start at [Settings] and [Compare]. Nothing here reads or writes a file.
package drift

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
)

// Settings are a manifest or a configuration, flattened so that order and spelling do not count.
//
// A flag is named without its dashes, a field by its path, and an item of a list by its key, as in
// "volumes[audit]". No value is empty.
type Settings struct {
	Values map[string]string

	places map[string][]place
	tree   map[string]any
}

// A place is where a setting stands in its document.
type place struct {
	path []string // Of the value, or of the list that has the item.

	isItem bool
	index  int
	key    string // The field that names the item, or "" if the item is a word.
}

func newSettings(tree map[string]any) Settings {
	return Settings{Values: map[string]string{}, places: map[string][]place{}, tree: tree}
}

// repeated stands between the values of a flag that is given more than once.
const repeated = " and "

func (s Settings) add(name, value string, at place) {
	if value == "" {
		value = `""`
	}
	if earlier := s.Values[name]; earlier != "" {
		value = earlier + repeated + value
	}
	s.Values[name] = value
	s.places[name] = append(s.places[name], at)
}

// With returns a copy in which a setting has the value. An empty value takes the setting away.
func (s Settings) With(name, value string) Settings {
	s.Values = maps.Clone(s.Values)
	s.Values[name] = value
	if value == "" {
		delete(s.Values, name)
	}
	return s
}

// IsFlag reports whether a setting is a word of the command line.
func (s Settings) IsFlag(name string) bool {
	at := s.places[name]
	return at != nil && at[0].isItem && at[0].key == ""
}

// OfCluster flattens a ClusterConfiguration.
func OfCluster(text string) (Settings, error) {
	s, err := ofDocument(text, func(string, string) bool { return false })
	const mode = "apiServer.extraArgs.authorization-mode" // Some releases store their default as if it had been given.
	if s.Values[mode] == "Node,RBAC" {
		s = s.With(mode, "")
	}
	return s, err
}

// OfKubelet flattens a KubeletConfiguration, or kube-proxy's.
func OfKubelet(text string) (Settings, error) { return ofDocument(text, isKubeletFiller) }

// isKubeletFiller reports whether a value is what kubeadm writes for a field that is not set.
func isKubeletFiller(name, value string) bool {
	return value == "" || value == "0s" || (value == "0" && strings.HasPrefix(name, "logging."))
}

func ofDocument(text string, isFiller func(name, value string) bool) (Settings, error) {
	d, err := document.Parse(text)
	if err != nil {
		return Settings{}, err
	}
	s := newSettings(d)
	eachLeaf(nil, d, func(path []string, value any) {
		name := strings.Join(path, ".")
		list, _ := value.([]any)
		switch {
		case strings.Contains(name, ".extraArgs."):
			s.add(name, valueText(value), place{path: path})
		case strings.HasSuffix(name, ".extraArgs"):
			for _, flag := range d.Flags(name) {
				s.add(name+"."+flag.Name, flag.Value, place{path: path})
			}
		case strings.HasSuffix(name, ".extraVolumes") || strings.HasSuffix(name, ".extraEnvs"):
			s.addItems(name, path, "name", list, 0)
		case !isFiller(name, withPlainDuration(valueText(value))):
			s.add(name, withPlainDuration(valueText(value)), place{path: path})
		}
	})
	return s, nil
}

// eachLeaf visits each value that is not a mapping, and leaves out those that hold nothing.
func eachLeaf(path []string, mapping map[string]any, visit func(path []string, value any)) {
	for key, value := range mapping {
		here := append(slices.Clone(path), key)
		list, isList := value.([]any)
		if inner, isMapping := value.(map[string]any); isMapping {
			eachLeaf(here, inner, visit)
		} else if value != nil && (!isList || len(list) > 0) {
			visit(here, value)
		}
	}
}

// addItems makes a setting of each item of a list, from the first that it is told.
func (s Settings) addItems(name string, path []string, key string, list []any, first int) {
	for i := first; i < len(list); i++ {
		item, _ := list[i].(map[string]any)
		rest := maps.Clone(item)
		maps.DeleteFunc(rest, func(field string, value any) bool { return field == key || value == nil || value == false })
		s.add(fmt.Sprintf("%s[%v]", name, item[key]), document.JSON(rest), place{path: path, isItem: true, index: i, key: key})
	}
}

func valueText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	return document.JSON(value)
}

// withPlainDuration gives one spelling to 90s and 1m30s.
func withPlainDuration(value string) string {
	if d, err := time.ParseDuration(value); err == nil && value != "0" {
		return d.String()
	}
	return value
}
