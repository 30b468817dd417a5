package kubeadmwrap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// Output is the typed result of a command whose stdout is its product.
type Output struct {
	Output string `json:"output"`
}

// RunParsed is Run that also returns the command's typed result, which has the same shape on every
// release: the value that the method for that command returns, an *Output, or nil.
// To get it, RunParsed asks for JSON where the release has that and the call names no format.
func (c *Client) RunParsed(ctx context.Context, args ...string) (*Result, any, error) {
	r, err := c.run(ctx, args, planOptions{structured: true})
	if err != nil || r.NoOp {
		return r, nil, err
	}
	out := output{text: r.Output, call: cmdline.Parse(r.args), plan: r.Plan, real: c.Runner == nil}
	value, err := out.parse()
	if err != nil {
		return r, nil, &Error{Code: ErrUnreadableOutput, Result: r.withoutOutput(), Hint: "see stdout, and check that this is a real kubeadm",
			Message: r.masker.Text(fmt.Sprintf("kubeadm %s succeeded, but its output cannot be read: %v", out.call.Command.Path, err))}
	}
	return r, value, nil
}

// typed runs a command whose typed result is a T.
func typed[T any](ctx context.Context, c *Client, args []string) (*T, error) {
	_, value, err := c.RunParsed(ctx, args...)
	if err != nil {
		return nil, err
	}
	result, ok := value.(*T)
	if !ok { // There was nothing to do, or extra arguments asked for another format.
		result = new(T)
	}
	return result, nil
}

// withStructuredOutput returns the translation with -o json added, if that is possible and of use.
func withStructuredOutput(table flagmap.Table, args []string, opts configfile.Options, plain configfile.Result) configfile.Result {
	call := cmdline.Parse(args)
	if call.Has("o", "output", "experimental-output", "help") || !cmdline.Parse(plain.Args).Command.Is("version", "token list", "certs check-expiration", "upgrade plan") {
		return plain
	}
	call.Set("o", "json")
	if structured, err := configfile.Translate(table, call.Words(), opts); err == nil {
		return structured
	}
	return plain
}

// output is what a successful run printed.
type output struct {
	text string
	call *cmdline.Call
	plan *Plan
	real bool // A real kubeadm ran, so its files are on this machine.
}

func (o output) parse() (any, error) {
	format := cmp.Or(o.call.Get("o"), o.call.Get("output"), o.call.Get("experimental-output"))
	if o.call.On("help", "print-manifest") || !slices.Contains([]string{"", "text", "short", "json", "yaml"}, format) {
		return &Output{o.text}, nil
	}
	switch path := strings.TrimPrefix(o.call.Command.Path, "alpha "); path {
	case "init":
		return o.initResult()
	case "init phase show-join-command":
		return joinCommand(o.text), nil
	case "init phase upload-certs", "certs certificate-key":
		return o.certificateKey()
	case "join":
		return o.joinResult(), nil
	case "reset", "reset phase cleanup-node":
		return o.resetResult(), nil
	case "token create", "token generate":
		return o.newToken()
	case "token list":
		return o.tokenList()
	case "token delete":
		return o.deletedTokens(), nil
	case "certs check-expiration":
		return o.expiration()
	case "config images list", "config images pull":
		return o.images()
	case "upgrade plan":
		return o.upgradePlan()
	case "upgrade apply", "upgrade node":
		return o.upgradeResult(), nil
	case "version":
		return o.versionInfo()
	default:
		if strings.HasPrefix(path, "certs renew ") {
			return o.renewal(), nil
		}
	}
	if onlyReads(o.call) {
		return &Output{o.text}, nil
	}
	return nil, nil //nolint:nilnil // The command has no result but its effect.
}

// objects decodes the stream of JSON or YAML objects in the output. It reports false for prose.
func objects[T any](text string) (all []T, structured bool, err error) {
	var next func(*T) error
	lines := "\n" + text
	if i := strings.Index(lines, "\n{"); i >= 0 {
		decoder := json.NewDecoder(strings.NewReader(lines[i:]))
		next = func(v *T) error { return decoder.Decode(v) }
	} else if strings.Contains(lines, "\napiVersion: ") || strings.Contains(lines, "\nclientVersion:") {
		decoder := yaml.NewDecoder(strings.NewReader(text))
		next = func(v *T) error {
			var generic any
			if err := decoder.Decode(&generic); err != nil {
				return err
			}
			data, err := json.Marshal(generic)
			return errors.Join(err, json.Unmarshal(data, v))
		}
	} else {
		return nil, false, nil
	}
	for {
		var v T
		if err := next(&v); errors.Is(err, io.EOF) {
			return all, true, nil
		} else if err != nil {
			return nil, true, err
		}
		all = append(all, v)
	}
}

// between returns the text between the first start and the next end, or "".
func between(text, start, end string) string {
	_, rest, _ := strings.Cut(text, start)
	inner, _, found := strings.Cut(rest, end)
	if !found {
		return ""
	}
	return inner
}

// orEmpty keeps a list from becoming null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
