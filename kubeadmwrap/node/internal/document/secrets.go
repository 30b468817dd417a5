package document

import "github.com/kubeadmshim/kubeadm-shim/internal/mask"

// WithoutSecrets returns a stored document with mask.Hidden in place of the value of each variable and HTTP header,
// and of each secret that shows by its shape. A text that has none stays the same.
func WithoutSecrets(text string) string {
	d, err := Parse(text)
	if err != nil {
		return text
	}
	before := d.String()
	hide(map[string]any(d), false)
	if d.String() == before {
		return text
	}
	return d.String()
}

func hide(value any, isSecret bool) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = hide(inner, isSecret || key == "staticPodURLHeader")
		}
		variables, _ := value["extraEnvs"].([]any)
		for _, item := range variables {
			if variable, _ := item.(map[string]any); variable["value"] != nil {
				variable["value"] = mask.Hidden
			}
		}
	case []any:
		for i, item := range value {
			value[i] = hide(item, isSecret)
		}
	case string:
		if isSecret {
			return mask.Hidden
		}
		return mask.Masker{}.Text(value)
	}
	return value
}
