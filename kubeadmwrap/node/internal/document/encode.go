package document

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3" // Unlike its predecessor, it can write a list without indenting it.
)

// String writes the document in kubeadm's layout, so that a diff of the two shows only what was edited.
func (d Document) String() string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	_ = encoder.Encode(map[string]any(d)) // It was read from YAML.
	return text.String()
}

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

// JSON writes a value of a document on one line, with its keys sorted.
func JSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was read from YAML, with text for keys.
	return strings.TrimSuffix(text.String(), "\n")
}
