package saltcall

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func functions() []function {
	force, building := []string{"--force"}, []string{"test", "reset_partial"}
	return []function{
		{stock: true, name: "alpha_certs_renew", command: "alpha certs renew", also: "certs renew all", own: []string{"certificate"}, run: (*call).renew},
		{stock: true, name: "alpha_kubeconfig_user", command: "alpha kubeconfig user", also: "kubeconfig user", required: []string{"client_name"}},
		{stock: true, name: "alpha_kubelet_config_download", command: "alpha kubelet config download", also: "upgrade node phase kubelet-config"},
		{stock: true, name: "alpha_kubelet_config_enable_dynamic", command: "alpha kubelet config enable-dynamic", required: []string{"node_name"}},
		{stock: true, name: "alpha_selfhosting_pivot", command: "alpha selfhosting pivot", fixed: force},
		{stock: true, name: "config_images_list", command: "config images list", run: (*call).images},
		{stock: true, name: "config_images_pull", command: "config images pull", run: (*call).images},
		{stock: true, name: "config_migrate", command: "config migrate", required: []string{"old_config"}},
		{stock: true, name: "config_print_init_defaults", command: "config print init-defaults"},
		{stock: true, name: "config_print_join_defaults", command: "config print join-defaults"},
		{stock: true, name: "config_upload_from_file", command: "config upload from-file", also: "init phase upload-config kubeadm", required: []string{"config"}},
		{stock: true, name: "config_upload_from_flags", command: "config upload from-flags"},
		{stock: true, name: "config_view", command: "config view"},
		{stock: true, name: "init", command: "init"},
		{stock: true, name: "join", command: "join", operand: "api_server_endpoint"},
		{stock: true, name: "join_params", command: "token list", own: []string{"create_if_needed", "control_plane"}, run: (*call).joinParams},
		{stock: true, name: "reset", command: "reset", fixed: force},
		{stock: true, name: "token_create", command: "token create", operand: "token"},
		{stock: true, name: "token_delete", command: "token delete", operand: "token", required: []string{"token"}, run: (*call).deleteTokens},
		{stock: true, name: "token_generate", command: "token generate"},
		{stock: true, name: "token_list", command: "token list", run: (*call).listTokens},
		{stock: true, name: "version", command: "version", fixed: []string{"--output=json"}, run: (*call).version},

		{name: "status", own: []string{"wait"}, run: (*call).status},
		{name: "join_info", own: []string{"control_plane", "ttl", "certificate_key"}, run: (*call).joinInfo},
		{name: "ensure_init", command: "init", own: building, run: (*call).ensureInit},
		{name: "ensure_join", command: "join", operand: "api_server_endpoint", own: append([]string{"join_info"}, building...), run: (*call).ensureJoin},
		{name: "ensure_upgrade", command: "upgrade apply", own: []string{"test", "version"}, required: []string{"version"}, run: (*call).ensureUpgrade},
		{name: "ensure_certs", command: "certs renew all", own: []string{"test", "min_valid"}, run: (*call).ensureCerts},
		{name: "ensure_reset", command: "reset", own: []string{"test", "last_control_plane"}, run: (*call).ensureReset},
	}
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
	list, err := parsed[kubeadmwrap.TokenList](c, c.line())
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
	for _, t := range list.Tokens {
		ttl, expires := "<forever>", "<never>"
		if t.Expires != nil {
			ttl, expires = shortDuration(time.Until(*t.Expires)), t.Expires.Format(time.RFC3339)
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
		whole, outcome, err := c.node().JoinInfo(c.ctx, node.JoinInfoOptions{ControlPlane: true})
		if c.outcome = outcome; err != nil {
			return nil, err
		}
		params["token"], params["certificate-key"] = whole.Token, whole.CertificateKey
		return params, nil
	}

	list, err := parsed[kubeadmwrap.TokenList](c, c.line())
	if err != nil {
		return nil, err
	}
	switch t := list.Longest(kubeadmwrap.Token.CanJoin); {
	case c.on("create_if_needed") && (t == nil || t.Expires != nil && time.Until(*t.Expires) < 10*time.Minute):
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
