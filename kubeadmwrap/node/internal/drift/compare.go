package drift

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
)

// A Change is one setting that differs. An empty value says that the setting is not there.
type Change struct{ Component, Setting, From, To string }

// String shows no secret.
func (c Change) String() string {
	c = c.Masked()
	switch {
	case c.From == "":
		return c.Component + " has " + c.Setting + "=" + c.To
	case c.To == "":
		return c.Component + " lacks " + c.Setting + "=" + c.From
	}
	return c.Component + " has " + c.Setting + "=" + c.To + " in place of " + c.From
}

// Masked hides the value of a variable or an HTTP header, which may be anything, and each secret that shows by its shape.
func (c Change) Masked() Change {
	isSecret := strings.HasPrefix(c.Setting, "env[") || strings.Contains(c.Setting, ".extraEnvs[") || strings.HasPrefix(c.Setting, "staticPodURLHeader")
	hide := func(value string) string {
		if value != "" && (isSecret || strings.Contains(value, `"env":`)) { // Another container is one value.
			return mask.Hidden
		}
		return mask.Masker{}.Text(value)
	}
	c.From = hide(c.From)
	c.To = hide(c.To)
	return c
}

// Reversed returns the change that undoes this one.
func (c Change) Reversed() Change { return Change{c.Component, c.Setting, c.To, c.From} }

// IsOfSameSetting reports whether two changes are about one thing. Each name of a certificate is a thing of its own.
func (c Change) IsOfSameSetting(other Change) bool {
	isName := strings.HasSuffix(c.Setting, "SANs")
	return c.Component == other.Component && c.Setting == other.Setting && (!isName || c == other)
}

// Compare returns what turns one set of a component's settings into another, sorted by name.
func Compare(component string, from, to Settings) (changes []Change) {
	for name, value := range from.Values {
		if to.Values[name] != value {
			changes = append(changes, Change{component, name, value, to.Values[name]})
		}
	}
	for name, value := range to.Values {
		if from.Values[name] == "" {
			changes = append(changes, Change{component, name, "", value})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Setting, b.Setting) })
	return changes
}

// BetweenDocuments is Compare for two stored documents of a kind. One that cannot be read differs in everything.
func BetweenDocuments(name, kind, from, to string) []Change {
	flatten := OfKubelet
	if kind == document.ClusterKind {
		flatten = OfCluster
	}
	before, _ := flatten(from)
	after, _ := flatten(to)
	return Compare(name, before, after)
}

// Keeps reports whether the settings have what an edit made. A flag that a patch repeats keeps it
// with its last value.
func (s Settings) Keeps(edit Change) bool {
	value := s.Values[edit.Setting]
	return value == edit.To || (edit.To != "" && strings.HasSuffix(value, repeated+edit.To))
}
