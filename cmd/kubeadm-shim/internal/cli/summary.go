package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// This file has the text for the commands whose default is JSON: what changed, and what to type next.
// What is wrong goes to stderr.

// goalText is for a goal of `ensure`. next is what to do after a change.
func goalText(o *node.Outcome, next string, err error) string {
	if err != nil && !o.Changed {
		return ""
	}
	var b strings.Builder
	switch {
	case len(o.WaitingFor) > 0:
		b.WriteString("waiting for other nodes, after these steps:\n")
	case err != nil:
		b.WriteString("failed, after these steps were begun:\n")
	case !o.Changed:
		b.WriteString("unchanged: " + o.Comment + "\n")
	case o.Tested:
		b.WriteString("test: " + o.Comment + "\n")
	default:
		b.WriteString("changed: " + o.Comment + "\n")
	}
	for _, action := range joinedActions(o.Actions) {
		b.WriteString("  - " + action + "\n")
	}
	if err != nil {
		return b.String()
	}
	if o.Config != nil {
		for _, c := range o.Config.Changes {
			fmt.Fprintf(&b, "  %s %s: %s -> %s\n", c.Component, c.Setting, cmp.Or(c.From, "(none)"), cmp.Or(c.To, "(none)"))
		}
	}
	for _, step := range nextSteps(o, next) {
		b.WriteString("next: " + step + "\n")
	}
	return b.String()
}

func nextSteps(o *node.Outcome, usual string) []string {
	switch {
	case o.Changed && o.Tested:
		return []string{"to make the change, run it again without --test"}
	case o.Changed && usual != "":
		return append(slices.Clip(o.NextSteps), usual)
	}
	return o.NextSteps
}

// joinedActions makes one line of a run such as "renew apiserver", "renew admin.conf".
func joinedActions(actions []string) (lines []string) {
	lastVerb := ""
	for _, action := range actions {
		verb, object, _ := strings.Cut(action, " ")
		switch {
		case strings.Contains(object, " "):
			lines = append(lines, action)
			verb = ""
		case verb == lastVerb:
			lines[len(lines)-1] += ", " + object
		default:
			lines = append(lines, action)
		}
		lastVerb = verb
	}
	return lines
}

// joinText gives the command for the other node. It has secrets, as the JSON does.
func joinText(info *node.JoinInfo, comment string) string {
	if info.CACertificates != "" {
		return info.CACertificates
	}
	args := []string{"ensure", "join", info.Endpoint, "--token", info.Token, "--discovery-token-ca-cert-hash", info.CACertHash}
	if info.CertificateKey != "" {
		args = append(args, "--control-plane", "--certificate-key", info.CertificateKey)
	}
	return comment + "\nnext: on the other node, run\n  " + cmdline.ShellLine("kubeadm-shim", args...) + "\n"
}

// resultText is for any other result. One that is text already stands alone.
func resultText(result any, comment string, err error) string {
	switch result := result.(type) {
	case *node.Outcome:
		return goalText(result, "", err)
	case *node.Status:
		return statusText(result) + comment + "\n"
	case *node.JoinInfo:
		return joinText(result, comment)
	case *kubeadmwrap.Output:
		return result.Output
	case string:
		return result + "\n"
	}
	if err != nil {
		return ""
	}
	if result == nil {
		return comment + "\n"
	}
	return comment + "\n" + asYAML(result)
}

// reportText is for a row of the table of goals.
func reportText(goal goals.Goal, report goals.Report, err error) string {
	if outcome, ok := report.Result.(*node.Outcome); ok {
		return goalText(outcome, goal.Next, err)
	}
	return resultText(report.Result, report.Outcome.Comment, err)
}

// asYAML writes a result with the names and the order that it has in JSON.
func asYAML(result any) string {
	var tree yaml.Node
	_ = yaml.Unmarshal(printable.JSON(result, ""), &tree) // JSON is YAML.
	dropJSONStyle(&tree)
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	_ = encoder.Encode(&tree) // It has just been read.
	return b.String()
}

func dropJSONStyle(n *yaml.Node) {
	n.Style = 0
	for _, child := range n.Content {
		dropJSONStyle(child)
	}
}
