package flagmap

import (
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/pyliteral"
)

// Salt reads each argument as YAML and hands kubeadm the text that Python prints for the result.
// No release accepts such text, so fixing it takes nothing from a call that works.

const tokenIDLength = 6

func (t *translator) translateSaltValues() {
	for i, arg := range t.call.Args {
		if arg.Flag == "" || (!t.call.Command.Knows(arg.Flag) && !t.written.Knows(arg.Flag)) {
			continue
		}
		if value, reason := t.saltValue(arg); reason != "" {
			t.change(ActionValue, arg.Name()+"="+arg.Value, arg.Name()+"="+value, reason)
			t.call.Args[i] = arg.As(arg.Flag, value)
		}
	}
	if t.call.On("help") {
		return
	}
	switch t.call.Command.Path {
	case "token create":
		t.checkNewToken()
	case "token delete":
		t.translateTokenIDs()
	}
}

// saltValue returns the value that kubeadm wants and why, or no reason if arg has it already.
func (t *translator) saltValue(arg cmdline.Arg) (value, reason string) {
	if items, ok := pyliteral.Items(arg.Value); ok && cmdline.IsList(arg.Flag) {
		return cmdline.JoinList(items), "kubeadm does not read Python's notation"
	}
	switch arg.Flag {
	case "groups", "usages":
		if items := cmdline.SplitList(arg.Value); len(items) == 1 && items[0] != arg.Value && strings.Contains(items[0], ",") {
			return items[0], "in quotes, the list would be one item"
		}
	case "ttl", "token-ttl":
		if isNumber(arg.Value) && strings.Trim(arg.Value, "0") != "" {
			return arg.Value + "s", "a duration needs a unit"
		}
	case "kubernetes-version":
		if major, minor, _ := strings.Cut(arg.Value, "."); isNumber(major) && isNumber(minor) && !t.call.On("help") {
			t.refuse(arg.Name()+"="+arg.Value, "it has no patch number, and YAML reads 1.30 as 1.3", "give the whole version, such as v1.30.3")
		}
	}
	return "", ""
}

func (t *translator) checkNewToken() {
	for _, token := range t.call.Operands() {
		if id, secret, _ := strings.Cut(token, "."); isNumber(id) && isNumber(secret) && len(token) < tokenIDLength+1+16 {
			t.refuse("the token", "it is all digits and too short, as when YAML has rounded it", "put the token in quotes")
		}
	}
	if usages := t.call.List("usages"); len(usages) == 1 && usages[0] == "signing" {
		t.refuse("--usages=signing", "kubeadm gives every token a group, and a group needs the usage authentication", "use signing,authentication")
	}
}

func (t *translator) translateTokenIDs() {
	var args []cmdline.Arg
	for _, arg := range t.call.Args {
		ids, isList := pyliteral.Items(arg.Value)
		switch {
		case arg.Flag != "":
			args = append(args, arg)
			continue
		case isList:
			t.change(ActionValue, arg.Value, strings.Join(ids, " "), "kubeadm does not read Python's notation")
		default:
			ids = []string{arg.Value}
		}
		for _, id := range ids {
			if isNumber(id) && len(id) < tokenIDLength {
				padded := strings.Repeat("0", tokenIDLength-len(id)) + id
				t.change(ActionValue, id, padded, "YAML drops the leading zeros of a token id")
				id = padded
			}
			if strings.HasPrefix(id, "-") && isList {
				t.refuse(id, "it is not a token", "list only tokens or their ids")
			}
			args = append(args, cmdline.Operand(id))
		}
	}
	t.call.Args = args
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
