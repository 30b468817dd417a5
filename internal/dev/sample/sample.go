// Package sample writes a kubeadm config that sets every field of an API version, for tests.
// Only a token's expires is left out, which kubeadm rejects beside the ttl that it defaults.
package sample

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"
)

//go:embed config.yaml.tmpl
var source string

// A Config is one cluster's configuration. Its numbers are API versions: 3 is v1beta3.
type Config struct {
	Fields   int // It sets every field of this version,
	Target   int // to values that this version can express.
	Version  string
	External bool // Use external etcd and a discovery file, which exclude the other choices.
}

// In returns the configuration as somebody would write it in an API version.
func (c Config) In(api int) string {
	t := template.New("").Funcs(template.FuncMap{
		// has reports whether a field that came with a version is set, and can be written.
		"has": func(since int) bool { return since <= min(c.Fields, api) },
		// pick chooses a value that matters if the target has the field, and otherwise its default.
		"pick": func(since int, value, otherwise string) string {
			if since <= c.Target {
				return value
			}
			return otherwise
		},
		"args": func(indent int, pairs ...string) (text string) {
			for i := 0; i < len(pairs); i += 2 {
				format := "\n%[1]s%[2]s: %[3]q"
				if api == 4 {
					format = "\n%[1]s- name: %[2]s\n%[1]s  value: %[3]q"
				}
				text += fmt.Sprintf(format, strings.Repeat(" ", indent), pairs[i], pairs[i+1])
			}
			return text
		},
	})
	var b strings.Builder
	if err := template.Must(t.Parse(source)).Execute(&b, struct {
		Config
		API int
	}{c, api}); err != nil {
		panic(err)
	}
	return b.String()
}
