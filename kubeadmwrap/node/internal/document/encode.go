package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// String writes the document in kubeadm's layout, so that a diff of the two shows only what was
// edited. yaml.v3 would indent every list.
func (d Document) String() string { return strings.Join(lines(map[string]any(d)), "\n") + "\n" }

// Join writes several documents as one file. It leaves out a nil.
func Join(all ...Document) string {
	var texts []string
	for _, d := range all {
		if d != nil {
			texts = append(texts, d.String())
		}
	}
	return strings.Join(texts, "---\n")
}

func lines(value any) (all []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range sortedKeys(value) {
			all = append(all, entryLines(scalar(key), value[key])...)
		}
	case []any:
		for _, item := range value {
			all = append(all, indented("- ", lines(item))...)
		}
	}
	if all == nil {
		return []string{scalar(value)}
	}
	return all
}

func entryLines(key string, value any) []string {
	if mapping, _ := value.(map[string]any); len(mapping) > 0 {
		return append([]string{key + ":"}, indented("  ", lines(value))...)
	}
	if list, _ := value.([]any); len(list) > 0 {
		return append([]string{key + ":"}, lines(value)...)
	}
	return []string{key + ": " + scalar(value)}
}

// indented moves lines in by two columns, which on the first line hold the lead.
func indented(lead string, all []string) []string {
	for i := range all {
		all[i] = lead + all[i]
		lead = "  "
	}
	return all
}

// scalar writes a value on one line.
func scalar(value any) string {
	switch value := value.(type) {
	case bool, int:
		return fmt.Sprint(value)
	case string:
		if isPlainWord(value) {
			return value
		}
	}
	text, _ := yaml.Marshal(value) // It was read from YAML.
	if line := strings.TrimSuffix(string(text), "\n"); !strings.Contains(line, "\n") {
		return line
	}
	return JSON(value)
}

// isPlainWord reports whether YAML is sure to need no quotes for a string. Most are such words, and
// asking yaml.v3 about each is slow.
func isPlainWord(s string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	isKeyword := slices.Contains([]string{"", "true", "false", "null"}, strings.ToLower(s)) || oldBooleans[strings.ToLower(s)] != ""
	return !isKeyword && strings.IndexByte(letters+"/", s[0]) >= 0 && strings.Trim(s, letters+"0123456789./_-") == ""
}

// JSON writes a value of a document on one line, with its keys sorted.
func JSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was read from YAML, with text for keys.
	return strings.TrimSuffix(text.String(), "\n")
}

func sortedKeys(mapping map[string]any) []string { return slices.Sorted(maps.Keys(mapping)) }
