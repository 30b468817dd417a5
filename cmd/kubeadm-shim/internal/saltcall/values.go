package saltcall

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/pyliteral"
)

// ownSwitches are the switches among the arguments that are no flags.
var ownSwitches = []string{"create_if_needed", "last_control_plane", "reset_partial", "test"}

// readValue reads a value by its parameter's type. It returns nil for one that is not given, a
// switch as true or false, and more than one item only for a list. Its errors quote no value.
func readValue(name string, value any, isList bool) ([]string, error) {
	flag := flagOf(name)
	isList = isList || cmdline.IsList(flag)
	text, isScalar := scalar(value)
	switch _, isNumber := value.(json.Number); {
	case value == nil, isScalar && (text == "" || text == "None"):
		return nil, nil
	case cmdline.IsBool(flag) || slices.Contains(ownSwitches, name):
		on, ok := readSwitch(text)
		if !ok {
			return nil, errors.New("is neither True nor False")
		}
		return []string{strconv.FormatBool(on)}, nil
	case value == false, isList && text == "False":
		return nil, nil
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
		list := []any{}
		for _, item := range n.Content {
			list = append(list, fromYAML(item))
		}
		return list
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

// spreadJoinInfo replaces the argument join_info, which is what that function returns, by join's own.
func spreadJoinInfo(f *function, args Args) (Args, error) {
	info, given := args["join_info"]
	if !given || !slices.Contains(f.own, "join_info") {
		return args, nil
	}
	args = maps.Clone(args)
	delete(args, "join_info")
	fields, ok := info.(map[string]any)
	if info != nil && (!ok || len(fields) > 0 && fields["endpoint"] == nil) {
		return nil, usage("join_info is not what the function join_info returns", "check that kubeadm.join_info works on the control plane")
	}
	for field, name := range map[string]string{"endpoint": "api_server_endpoint", "token": "token", "ca_cert_hash": "discovery_token_ca_cert_hash", "certificate_key": "certificate_key"} {
		if args[name] == nil {
			args[name] = fields[field]
		}
	}
	return args, nil
}
