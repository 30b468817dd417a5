package saltcall

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// functions returns those of Salt's own module, and then one for each row of the table of goals.
func functions() []function {
	force := []string{"--force"}
	all := []function{
		{name: "alpha_certs_renew", command: "alpha certs renew", also: "certs renew all", own: []argument{{"certificate", single}}, run: (*call).renew},
		{name: "alpha_kubeconfig_user", command: "alpha kubeconfig user", also: "kubeconfig user", required: []string{"client_name"}, run: (*call).userKubeconfig},
		{name: "alpha_kubelet_config_download", command: "alpha kubelet config download", also: "upgrade node phase kubelet-config"},
		{name: "alpha_kubelet_config_enable_dynamic", command: "alpha kubelet config enable-dynamic", required: []string{"node_name"}},
		{name: "alpha_selfhosting_pivot", command: "alpha selfhosting pivot", fixed: force},
		{name: "config_images_list", command: "config images list", run: (*call).images},
		{name: "config_images_pull", command: "config images pull", run: (*call).images},
		{name: "config_migrate", command: "config migrate", required: []string{"old_config"}},
		{name: "config_print_init_defaults", command: "config print init-defaults"},
		{name: "config_print_join_defaults", command: "config print join-defaults"},
		{name: "config_upload_from_file", command: "config upload from-file", also: "init phase upload-config kubeadm", required: []string{"config"}},
		{name: "config_upload_from_flags", command: "config upload from-flags"},
		{name: "config_view", command: "config view"},
		{name: "init", command: "init"},
		{name: "join", command: "join", operand: "api_server_endpoint"},
		{name: "join_params", command: "token list", own: []argument{{"create_if_needed", onOff}, {"control_plane", onOff}}, run: (*call).joinParams},
		{name: "reset", command: "reset", fixed: force},
		{name: "token_create", command: "token create", operand: "token"},
		{name: "token_delete", command: "token delete", operand: "token", required: []string{"token"}, run: (*call).deleteTokens},
		{name: "token_generate", command: "token generate"},
		{name: "token_list", command: "token list", run: (*call).listTokens},
		{name: "version", command: "version", fixed: []string{"--output=json"}, run: (*call).version},
	}
	for _, goal := range goals.Table() {
		all = append(all, goalFunction(goal))
	}
	return all
}

// parsed runs a command whose typed result is a T.
func parsed[T any](c *call, args []string) (*T, error) {
	_, value, err := c.kubeadm(args)
	if result, ok := value.(*T); ok || err != nil {
		return result, err
	}
	return new(T), nil
}

func (c *call) version() (any, error) {
	run, _, err := c.kubeadm(c.line())
	if err != nil {
		return nil, err
	}
	_, object, _ := strings.Cut(run.Output, "{") // Warnings may come before it.
	var info map[string]any
	err = json.NewDecoder(strings.NewReader("{" + object)).Decode(&info)
	return info, err
}

func (c *call) images() (any, error) {
	images, err := parsed[kubeadmwrap.Images](c, c.line())
	if err != nil {
		return nil, err
	}
	return images.Images, nil
}

func (c *call) renew() (any, error) {
	name := c.own["certificate"]
	if name == "" {
		name = "all"
	}
	c.command = []string{"certs", "renew", name}
	run, value, err := c.kubeadm(c.line())
	if err != nil {
		return nil, err
	}
	if renewal, ok := value.(*kubeadmwrap.Renewal); ok && len(renewal.Renewed) == 0 && len(renewal.Skipped) > 0 {
		c.outcome.Changed = false
		return nil, &kubeadmwrap.Error{Code: kubeadmwrap.ErrKubeadmFailed, Hint: "run it on a control plane that has its CA's key",
			Message: "nothing was renewed; missing or externally managed: " + strings.Join(renewal.Skipped, ", ")}
	}
	return strings.TrimSpace(run.Output), nil
}

// deleteTokens returns true for a token that is already gone too, since false fails Salt's module.run.
func (c *call) deleteTokens() (any, error) {
	for _, token := range c.operands {
		id, _, _ := strings.Cut(token, ".") // The secret half need not show in the process list.
		run, _, err := c.kubeadm(slices.Concat(c.command, []string{id}, c.flags))
		if errors.Is(err, kubeadmwrap.ErrKubeadmFailed) && strings.Contains(run.Stderr, `secrets "bootstrap-token-`) && strings.Contains(run.Stderr, "not found") {
			c.outcome.Comment = "The token " + id + " is gone already"
		} else if err != nil {
			return nil, err
		}
	}
	return true, nil
}

func (c *call) listTokens() (any, error) {
	tokens, err := parsed[kubeadmwrap.TokenList](c, c.line())
	if err != nil {
		return nil, err
	}
	cell := func(items ...string) string {
		if text := strings.Join(items, ","); text != "" {
			return text
		}
		return "<none>"
	}
	rows := []map[string]string{}
	for _, t := range tokens.Tokens {
		ttl, expires := "<forever>", "<never>"
		if t.Expires != nil {
			ttl = shortDuration(time.Until(*t.Expires))
			expires = t.Expires.Format(time.RFC3339)
		}
		rows = append(rows, map[string]string{
			"token": t.Token, "ttl": ttl, "expires": expires, "usages": cell(t.Usages...), "description": cell(t.Description), "extra groups": cell(t.Groups...),
		})
	}
	return rows, nil
}

// shortDuration writes a token's remaining life as kubeadm's table does.
func shortDuration(d time.Duration) string {
	const day = 24 * time.Hour
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{365 * day, "y"}, {day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if d >= unit.size {
			return fmt.Sprint(int64(d/unit.size), unit.name)
		}
	}
	return "<invalid>"
}

func (c *call) joinParams() (any, error) {
	flags := cmdline.Parse(c.line())
	info, err := kubeadmwrap.ReadJoinInfo(flags.Get("rootfs"), flags.Get("kubeconfig"))
	if err != nil {
		return nil, err
	}
	params := map[string]any{"api-server-endpoint": info.Endpoint, "token": nil, "discovery-token-ca-cert-hash": info.CACertHash}
	if c.on("control_plane") {
		n := node.Node{Client: c.client}
		whole, outcome, err := n.JoinInfo(c.ctx, node.JoinInfoOptions{ControlPlane: true})
		c.outcome = outcome
		if err != nil {
			return nil, err
		}
		params["token"] = whole.Token
		params["certificate-key"] = whole.CertificateKey
		return params, nil
	}

	tokens, err := parsed[kubeadmwrap.TokenList](c, c.line())
	if err != nil {
		return nil, err
	}
	switch t := tokens.Longest(kubeadmwrap.Token.CanJoin); {
	case c.on("create_if_needed") && (t == nil || (t.Expires != nil && time.Until(*t.Expires) < 10*time.Minute)):
		created, err := parsed[kubeadmwrap.JoinInfo](c, kubeadmwrap.TokenOptions{Description: "Made by kubeadm.join_params", ExtraArgs: c.flags}.Args())
		if err != nil {
			return nil, err
		}
		params["token"] = created.Token
	case t != nil:
		params["token"] = t.Token
	default:
		c.outcome.Warnings = append(c.outcome.Warnings, "the cluster has no token that a node could join with; pass create_if_needed=True")
	}
	return params, nil
}

// userKubeconfig names the cluster's endpoint. Unless it is told an address, kubeadm names this node's own.
func (c *call) userKubeconfig() (any, error) {
	text, err := c.stdout()
	if err != nil || cmdline.Parse(c.line()).Has("config", "apiserver-advertise-address", "apiserver-bind-port", "cert-dir", "rootfs") {
		return text, err
	}
	status, err := (&node.Node{Client: c.client}).Status(c.ctx)
	if err != nil || status.Endpoint == "" {
		return text, err
	}
	return regexp.MustCompile(`(?m)^    server: .*`).ReplaceAllLiteralString(fmt.Sprint(text), "    server: https://"+status.Endpoint), nil
}
