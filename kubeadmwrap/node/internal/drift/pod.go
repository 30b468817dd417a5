package drift

import (
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
)

// Image is the name of the setting that holds a static pod's image.
const Image = "image"

// itemKeys name the field that tells the items of a pod's list apart.
var itemKeys = map[string]string{
	"env": "name", "ports": "containerPort", "volumeMounts": "mountPath",
	"volumes": "name", "initContainers": "name", "hostAliases": "ip",
}

var containerPath = []string{"spec", "containers", "0"}

// OfPod flattens a static pod. The fields of its first container and of its spec go by their own names.
func OfPod(text string) (Settings, error) {
	pod, err := document.Parse(text)
	if err != nil {
		return Settings{}, err
	}
	container, _ := valueAt(map[string]any(pod), containerPath).(map[string]any)
	if container == nil {
		return Settings{}, errors.New("it has no container")
	}

	s := newSettings(pod)
	eachLeaf(nil, pod, func(path []string, value any) {
		name := strings.Join(path, ".")
		if list, _ := value.([]any); name == "spec.containers" {
			s.addItems("containers", path, "name", list, 1)
		} else {
			s.addPodField(name, path, value)
		}
	})
	s.addWords(container, "command")
	s.addWords(container, "args")
	eachLeaf(containerPath, container, func(path []string, value any) {
		switch name := strings.Join(path[len(containerPath):], "."); {
		case name == "command" || name == "args":
		case name == "name":
			s.add("container.name", valueText(value), place{path: path}) // etcd has a flag of that name.
		case strings.HasPrefix(name, "resources."):
			s.add(name, plainQuantity(valueText(value)), place{path: path})
		case strings.HasSuffix(name, ".httpGet.port"):
			s.add(name, portNumber(container, value), place{path: path})
		default:
			s.addPodField(name, path, value)
		}
	})
	return s, nil
}

func (s Settings) addPodField(name string, path []string, value any) {
	list, isList := value.([]any)
	if field := path[len(path)-1]; isList && itemKeys[field] != "" {
		s.addItems(field, path, itemKeys[field], list, 0)
	} else if value != "" {
		s.add(name, valueText(value), place{path: path})
	}
}

// addWords makes a setting of each flag. The other words, such as the program, are one setting.
func (s Settings) addWords(container map[string]any, field string) {
	words, _ := container[field].([]any)
	for i, word := range words {
		at := place{path: append(slices.Clone(containerPath), field), isItem: true, index: i}
		flag, isFlag := strings.CutPrefix(valueText(word), "--")
		name, value, hasValue := strings.Cut(flag, "=")
		switch {
		case !isFlag:
			s.add("command", flag, at)
		case hasValue:
			s.add(name, value, at)
		default:
			s.add(name, "true", at)
		}
	}
}

// portNumber resolves a probe's port, which newer releases of kubeadm give by its name.
func portNumber(container map[string]any, port any) string {
	ports, _ := container["ports"].([]any)
	for _, item := range ports {
		if declared, _ := item.(map[string]any); valueText(declared["name"]) == valueText(port) {
			return valueText(declared["containerPort"])
		}
	}
	return valueText(port)
}

// units are the suffixes of a quantity, the largest first.
var units = []struct {
	suffix string
	size   *big.Rat
}{
	{"Ti", big.NewRat(1<<40, 1)}, {"Gi", big.NewRat(1<<30, 1)}, {"Mi", big.NewRat(1<<20, 1)},
	{"G", big.NewRat(1e9, 1)}, {"M", big.NewRat(1e6, 1)}, {"Ki", big.NewRat(1<<10, 1)}, {"k", big.NewRat(1e3, 1)},
	{"", big.NewRat(1, 1)}, {"m", big.NewRat(1, 1e3)},
}

// plainQuantity gives one spelling to 0.5 and 500m, as kubeadm does when it applies a patch.
func plainQuantity(text string) string {
	for _, given := range units {
		number, found := strings.CutSuffix(text, given.suffix)
		amount, isNumber := new(big.Rat).SetString(number)
		if !found || !isNumber {
			continue
		}
		amount.Mul(amount, given.size)
		for _, unit := range units {
			if count := new(big.Rat).Quo(amount, unit.size); count.IsInt() {
				return count.RatString() + unit.suffix
			}
		}
	}
	return text
}

// WithoutVersion returns a copy whose image has no tag, and one name for Kubernetes' two registries.
func (s Settings) WithoutVersion() Settings {
	repository, _ := SplitImage(s.Values[Image])
	return s.With(Image, strings.Replace(repository, "k8s.gcr.io/", "registry.k8s.io/", 1))
}

// SplitImage returns an image's repository and its tag. A digest counts as part of the tag.
func SplitImage(image string) (repository, tag string) {
	name, _, _ := strings.Cut(image, "@")
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, '/') {
		return image[:i], image[i+1:]
	}
	return name, ""
}
