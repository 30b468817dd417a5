package encryption

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A key is one way to store an object: a key of a provider, a KMS plugin, or none.
type key struct {
	kind, name, secret string
	plugin             map[string]any // The settings of a KMS plugin.
}

func (k key) is(other key) bool { return k.kind == other.kind && k.name == other.name }

// Keys has those of an EncryptionConfiguration in their order, by what selects resources: such as secrets, *.apps or *.*.
// The zero value is that of an API server without one.
type Keys map[string][]key

// ParseKeys reads the file, and refuses one that an API server would. Its errors quote no secret.
func ParseKeys(text string) (Keys, error) {
	var file struct {
		Kind      string
		Resources []struct {
			Resources []string
			Providers []map[string]map[string]any
		}
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil { // Its own text may quote a value.
		return nil, errors.New("it is not YAML of the right shape at " + cmp.Or(regexp.MustCompile(`line \d+`).FindString(err.Error()), "its start") +
			"; look for a tab, or a character that came with copying")
	}
	if file.Kind != "EncryptionConfiguration" || len(file.Resources) == 0 {
		return nil, errors.New("it is no EncryptionConfiguration that names resources")
	}
	all := Keys{}
	for _, entry := range file.Resources {
		var keys []key
		for _, provider := range entry.Providers {
			more, err := keysOf(provider)
			if err != nil {
				return nil, err
			}
			keys = append(keys, more...)
		}
		if keys == nil || entry.Resources == nil {
			return nil, errors.New("an entry lacks resources or providers")
		}
		for _, selector := range entry.Resources {
			if !strings.HasPrefix(selector, "*") {
				selector = strings.TrimSuffix(selector, ".")
			}
			all[selector] = append(all[selector], keys...)
		}
	}
	return all, nil
}

func keysOf(provider map[string]map[string]any) (keys []key, _ error) {
	kind := cmp.Or(slices.Collect(maps.Keys(provider))...)
	settings := provider[kind]
	switch {
	case len(provider) != 1 || !slices.Contains([]string{Identity, "kms", "aescbc", "aesgcm", "secretbox"}, kind):
		return nil, errors.New("each provider has to be one of aescbc, aesgcm, secretbox, kms and identity")
	case kind == Identity:
		return []key{{kind: kind}}, nil
	case kind == "kms":
		return []key{{kind: kind, name: fmt.Sprint(settings["name"]), plugin: settings}}, nil
	}
	listed, _ := settings["keys"].([]any)
	for _, item := range listed {
		fields, _ := item.(map[string]any)
		k := key{kind: kind}
		k.name, _ = fields["name"].(string)
		k.secret, _ = fields["secret"].(string)
		if secret, err := base64.StdEncoding.DecodeString(k.secret); k.name == "" || err != nil || !slices.Contains([]int{16, 24, 32}, len(secret)) {
			return nil, fmt.Errorf("a key of %s lacks a name in quotes, or a secret of 32 bytes in base64", kind)
		}
		keys = append(keys, k)
	}
	if keys == nil {
		return nil, errors.New(kind + " has no key")
	}
	return keys, nil
}

// of returns the keys for the resources of a selector.
func (all Keys) of(selector string) []key {
	_, group, _ := strings.Cut(selector, ".")
	for _, wider := range []string{selector, "*." + group, "*.*"} {
		if keys := all[wider]; keys != nil {
			return keys
		}
	}
	return []key{{kind: Identity}}
}

// selectorsWith returns those of both, each before any that covers it.
func (all Keys) selectorsWith(other Keys) []string {
	selectors := slices.AppendSeq(slices.Collect(maps.Keys(all)), maps.Keys(other))
	slices.SortFunc(selectors, func(a, b string) int {
		return cmp.Or(strings.Count(a, "*")-strings.Count(b, "*"), strings.Compare(a, b))
	})
	return slices.Compact(selectors)
}

// Clash returns the name of a key that has another secret in the other, or "".
func (all Keys) Clash(other Keys) string {
	others := slices.Concat(slices.Collect(maps.Values(other))...)
	for _, selector := range all.selectorsWith(nil) {
		for _, k := range all[selector] {
			if slices.ContainsFunc(others, func(o key) bool { return o.is(k) && o.secret != k.secret }) {
				return k.name
			}
		}
	}
	return ""
}

// ReadsAs reports whether these read all that the target's would write.
func (all Keys) ReadsAs(target Keys) bool {
	return !slices.ContainsFunc(all.selectorsWith(target), func(s string) bool { return !slices.ContainsFunc(all.of(s), target.of(s)[0].is) })
}

// WritesAs reports whether these write each resource as the target's would.
func (all Keys) WritesAs(target Keys) bool {
	return !slices.ContainsFunc(all.selectorsWith(target), func(s string) bool { return !all.of(s)[0].is(target.of(s)[0]) })
}

// Then returns keys that write as these do, and that also read what the others do.
func (all Keys) Then(other Keys) Keys {
	both := Keys{}
	for _, selector := range all.selectorsWith(other) {
		for _, k := range slices.Concat(all.of(selector), other.of(selector)) {
			if !slices.ContainsFunc(both[selector], k.is) {
				both[selector] = append(both[selector], k)
			}
		}
	}
	return both
}

// String returns the file. Selectors with the same keys share an entry, since a KMS plugin may be named only once.
func (all Keys) String() string {
	type entry struct {
		Resources []string
		Providers []map[string]map[string]any
	}
	var entries []entry
	for _, selector := range all.selectorsWith(nil) {
		providers := providersOf(all[selector])
		i := slices.IndexFunc(entries, func(e entry) bool {
			return reflect.DeepEqual(e.Providers, providers) && strings.Count(e.Resources[0], "*") == strings.Count(selector, "*")
		})
		if i < 0 {
			i, entries = len(entries), append(entries, entry{Providers: providers})
		}
		entries[i].Resources = append(entries[i].Resources, selector)
	}
	text, _ := yaml.Marshal(map[string]any{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": entries}) // It holds what was read.
	return "# A step on the way of `kubeadm-shim ensure encryption`. Run that again to finish it.\n" + string(text)
}

// providersOf has one of each kind, but for KMS.
func providersOf(keys []key) (providers []map[string]map[string]any) {
	byKind := map[string]map[string]any{}
	for _, k := range keys {
		if k.kind == "kms" {
			providers = append(providers, map[string]map[string]any{k.kind: k.plugin})
			continue
		}
		if byKind[k.kind] == nil {
			byKind[k.kind] = map[string]any{}
			providers = append(providers, map[string]map[string]any{k.kind: byKind[k.kind]})
		}
		if k.kind != Identity {
			listed, _ := byKind[k.kind]["keys"].([]any)
			byKind[k.kind]["keys"] = append(listed, map[string]any{"name": k.name, "secret": k.secret})
		}
	}
	return providers
}

// Digest sums up with which keys these write. Nothing of a secret can be learnt from it.
func (all Keys) Digest() string {
	sum := sha256.New()
	for _, selector := range all.selectorsWith(nil) {
		k := all[selector][0]
		fmt.Fprintf(sum, "%q %q %q %q\n", selector, k.kind, k.name, k.secret)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}
