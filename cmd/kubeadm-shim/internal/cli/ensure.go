package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

const maxStdin = 16 << 20 // A result object with both its streams.

func ensureCommand() command {
	return command{
		name: "ensure", usage: "[--test] [--stdin] init|join|upgrade|certs|reset [OPTIONS] [KUBEADM-ARGS...]", takesKubeadmArgs: true,
		summary: "Bring this node to a goal, unless it is there\nEach goal also takes the arguments of the kubeadm command behind it.",
		example: "kubeadm-shim ensure init --control-plane-endpoint k8s.example:6443 --upload-certs",
		ownArgs: ensureArgs,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			e := &ensure{app: a, flags: flags}
			flags.BoolVar(&e.node.Test, "test", false, "say what would change, and change nothing")
			flags.BoolVar(&e.stdin, "stdin", false, "init, join: read the secrets as JSON from stdin, as join-info prints them")
			flags.BoolVar(&e.node.ResetPartial, "reset-partial", false, "init, join: reset a half-finished node that cannot be finished")
			flags.StringVar(&e.to, "to", "", "upgrade: the `version` to go to")
			flags.DurationVar(&e.minValid, "min-valid", 720*time.Hour, "certs: renew what expires sooner")
			flags.BoolVar(&e.last, "last-control-plane", false, "reset: even the last control plane of a cluster that has other nodes")
			return e.run
		},
	}
}

// goalFlags says which goals take which of ensure's own flags.
var goalFlags = []struct {
	name   string
	valued bool
	goals  []string // nil for all.
}{
	{name: "test"}, {name: "help"}, {name: "timeout", valued: true},
	{name: "stdin", goals: []string{"init", "join"}},
	{name: "reset-partial", goals: []string{"init", "join"}},
	{name: "to", valued: true, goals: []string{"upgrade"}},
	{name: "min-valid", valued: true, goals: []string{"certs"}},
	{name: "last-control-plane", goals: []string{"reset"}},
}

// ensureArgs moves ensure's own flags from among kubeadm's to the front. The value of one of
// kubeadm's flags stays where it is, whatever it looks like.
func ensureArgs(args []string) []string {
	var own, rest []string
	for len(args) > 0 && args[0] != "--" {
		name, _, inline := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		to, words := &rest, 1
		if !strings.HasPrefix(args[0], "--") {
			name = ""
		} else if !inline && cmdline.TakesValue(name) {
			words = 2
		}
		for _, f := range goalFlags {
			if f.name == name {
				if to = &own; f.valued && !inline {
					words = 2
				}
			}
		}
		words = min(words, len(args))
		*to, args = append(*to, args[:words]...), args[words:]
	}
	return slices.Concat(own, rest, args)
}

type ensure struct {
	*app
	flags    *pflag.FlagSet
	node     node.Node
	stdin    bool
	to       string
	minValid time.Duration
	last     bool
}

func (e *ensure) run(ctx context.Context, args []string) error {
	const goals = "name one of init, join, upgrade, certs and reset"
	if len(args) == 0 {
		return usageError("ensure needs a goal", goals)
	}
	goal, args := args[0], args[1:]
	for _, f := range goalFlags {
		if f.goals != nil && e.flags.Changed(f.name) && !slices.Contains(f.goals, goal) {
			return usageError("--"+f.name+" is not an option of ensure "+goal, "it is for "+strings.Join(f.goals, " and "))
		}
	}
	var given joinData
	var err error
	if e.stdin {
		if given, err = e.readJoinData(ctx); err != nil {
			return err
		}
	}

	e.node.Client = *e.client()
	var outcome *node.Outcome
	switch goal {
	case "init":
		outcome, err = e.node.EnsureInit(ctx, kubeadmwrap.InitOptions{Token: given.Token, CertificateKey: given.CertificateKey, ControlPlaneEndpoint: given.Endpoint, ExtraArgs: args})
	case "join":
		outcome, err = e.node.EnsureJoin(ctx, e.joinOptions(given, args))
	case "upgrade":
		to, invalid := flagmap.ParseVersion(e.to)
		if invalid != nil {
			return usageError("--to: "+invalid.Error(), "for example: ensure upgrade --to v1.34.3")
		}
		outcome, err = e.node.EnsureUpgrade(ctx, to, kubeadmwrap.UpgradeOptions{ExtraArgs: args})
	case "certs":
		if e.minValid <= 0 {
			return usageError("--min-valid is not positive", "give a duration such as 720h")
		}
		outcome, err = e.node.EnsureCerts(ctx, node.CertsOptions{MinValid: e.minValid, ExtraArgs: args})
	case "reset":
		outcome, err = e.node.EnsureReset(ctx, node.ResetOptions{ResetOptions: kubeadmwrap.ResetOptions{ExtraArgs: args}, LastControlPlane: e.last})
	default:
		return usageError("ensure has no goal "+goal, goals)
	}
	e.addOutcome(outcome)
	e.reply.Result = outcome
	return err
}

// joinOptions puts stdin and the arguments together. An address or a hash among the arguments wins.
func (e *ensure) joinOptions(given joinData, args []string) kubeadmwrap.JoinOptions {
	call := cmdline.Parse(append([]string{"join"}, args...))
	opts := kubeadmwrap.JoinOptions{JoinInfo: given.JoinInfo, ExtraArgs: args}
	if call.Operands() != nil {
		opts.Endpoint = ""
	}
	if call.Has("discovery-token-ca-cert-hash") {
		opts.CACertHash = ""
	}
	for _, secret := range [][2]string{{"discovery-token", given.DiscoveryToken}, {"tls-bootstrap-token", given.TLSBootstrapToken}, {"certificate-key", given.CertificateKey}} {
		if secret[1] != "" {
			opts.ExtraArgs = append([]string{"--" + secret[0] + "=" + secret[1]}, opts.ExtraArgs...)
		}
	}
	if given.CertificateKey != "" && !call.On("control-plane", "experimental-control-plane") && !call.Has("config") {
		e.reply.warn("stdin has a certificate key and --control-plane is not given, so this is a worker's join")
	}
	return opts
}

func (a *app) addOutcome(o *node.Outcome) {
	a.reply.setKubeadm(o.Kubeadm)
	for _, run := range o.Runs {
		a.reply.addRun(run, kubeadmwrap.ModeTranslate)
	}
	a.reply.warn(o.Warnings...)
	a.reply.Changed, a.reply.Comment = o.Changed, o.Comment
}

// joinData is what --stdin takes.
type joinData struct {
	kubeadmwrap.JoinInfo
	DiscoveryToken    string `json:"discovery_token"`
	TLSBootstrapToken string `json:"tls_bootstrap_token"`

	TokenExpires          json.RawMessage `json:"token_expires"`
	CertificateKeyExpires json.RawMessage `json:"certificate_key_expires"`
}

// readJoinData reads the result object of join-info or init, or only its result.
func (a *app) readJoinData(ctx context.Context) (given joinData, err error) {
	text, err := a.readJSON(ctx)
	if err != nil {
		return given, err
	}
	var whole struct {
		Schema int
		Result json.RawMessage
		Error  *errorReply
	}
	if json.Unmarshal(text, &whole) == nil && whole.Schema != 0 {
		if whole.Error != nil {
			return given, usageError("stdin holds the result of a call that failed: "+whole.Error.Message, cmp.Or(whole.Error.Hint, "mend that first"))
		}
		// A newer shim on the other node may say more than this one knows.
		if json.Unmarshal(whole.Result, &given) != nil || given.JoinInfo == (kubeadmwrap.JoinInfo{}) {
			return given, usageError("the result on stdin is not that of join-info", "pipe in the output of `kubeadm-shim join-info`")
		}
		return given, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return given, usageError("stdin: "+strings.TrimPrefix(err.Error(), "json: "), "its fields are strings named endpoint, token, ca_cert_hash and certificate_key")
	}
	return given, nil
}

// readJSON reads one JSON object from stdin. Its errors quote nothing, since it holds secrets.
func (a *app) readJSON(ctx context.Context) ([]byte, error) {
	text, err := a.read(ctx, "-", maxStdin)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	var object map[string]json.RawMessage
	if err := json.Unmarshal(text, &object); err != nil || object == nil {
		where := ""
		if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
			where = " (at byte " + strconv.FormatInt(syntax.Offset, 10) + ")"
		}
		return nil, usageError("--stdin needs one JSON object on stdin"+where, `in Salt's stdin, write a newline inside a string as \u000a`)
	}
	return text, nil
}
