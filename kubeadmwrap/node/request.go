package node

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A request is the kubeadm call behind a goal, read for what it asks of the node.
type request struct {
	args []string
	call *cmdline.Call  // Translated, so that each flag has one spelling.
	docs map[string]any // The config file's documents, by kind.
}

// request reads the caller's arguments, and sets the client up for them.
func (a *attempt) request(args []string) (*request, error) {
	r := &request{args: args, call: cmdline.Parse(args), docs: map[string]any{}}
	strict := a.client.Mode == kubeadmwrap.ModeStrict
	a.client.Mode, a.client.SecretsInConfig = kubeadmwrap.ModeTranslate, true
	switch {
	case args == nil:
		return r, nil
	case r.call.Has("rootfs", "help"), strings.Contains(r.call.Command.Path, " phase"):
		return nil, fail(kubeadmwrap.ErrUsage, "ensure takes no phase, --rootfs or --help of kubeadm's", "run that as `kubeadm-shim "+args[0]+" ...`")
	}

	// The file may be a pipe, and is needed more than once.
	path, stdin, own := r.call.Get("config"), a.client.Stdin, a.client.ReadConfig
	read := sync.OnceValues(func() ([]byte, error) {
		if own != nil {
			return own(path)
		}
		if path != "/dev/stdin" || stdin == nil {
			f, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer f.Close()
			stdin = f
		}
		return io.ReadAll(io.LimitReader(stdin, configfile.MaxSize+1))
	})
	a.client.ReadConfig = func(string) ([]byte, error) { return read() }
	a.client.Stdin = nil // No goal prompts.
	if strict {
		judge := a.client
		judge.Mode, judge.OnPlan = kubeadmwrap.ModeStrict, nil
		if _, err := judge.Plan(a.ctx, args...); err != nil {
			return nil, err
		}
	}

	// One fixed release gives every spelling of a call the same reading, whatever is installed.
	v, _ := flagmap.ParseVersion("1.34")
	table, _ := flagmap.For(v)
	if out, err := table.Translate(args, flagmap.Options{}); err == nil && out.Args != nil {
		r.call = cmdline.Parse(out.Args)
	}
	if path != "" {
		text, err := read()
		if err != nil {
			return nil, fail(kubeadmwrap.ErrUsage, "--config: "+err.Error(), "check the path")
		}
		if out, err := configfile.Convert(table, path, text, configfile.Options{}); err == nil {
			text = out.Config
		}
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var doc map[string]any
			if decoder.Decode(&doc) != nil { // What is malformed is refused when the call is planned.
				break
			}
			r.docs[fmt.Sprint(doc["kind"])] = doc
		}
	}
	a.test = a.test || r.on("dry-run", "InitConfiguration.dryRun", "JoinConfiguration.dryRun", "ResetConfiguration.dryRun",
		"UpgradeConfiguration.apply.dryRun", "UpgradeConfiguration.node.dryRun")
	return r, nil
}

// field returns the value at a path such as "InitConfiguration.skipPhases", or nil.
func (r *request) field(path string) any {
	var value any = r.docs
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	return value
}

// list returns the items of a flag, or else of the first of the fields that has any.
func (r *request) list(flag string, fields ...string) []string {
	items := r.call.List(flag)
	for _, path := range fields {
		if list, _ := r.field(path).([]any); items == nil {
			for _, item := range list {
				items = append(items, fmt.Sprint(item))
			}
		}
	}
	return items
}

// get returns the value of a flag, or else of the first of the fields that is set.
func (r *request) get(flag string, fields ...string) string {
	value := r.call.Get(flag)
	for _, path := range fields {
		if field := r.field(path); value == "" && field != nil {
			value = fmt.Sprint(field)
		}
	}
	return value
}

func (r *request) on(flag string, fields ...string) bool {
	if r.call.Has(flag) {
		return r.call.On(flag)
	}
	return slices.ContainsFunc(fields, func(path string) bool {
		return slices.Contains([]string{"true", "yes", "on", "y"}, strings.ToLower(fmt.Sprint(r.field(path))))
	})
}

// patches returns the absolute path of the patches folder, or "".
func (r *request) patches(fields ...string) string {
	dir := r.get("patches", fields...)
	if dir != "" {
		dir, _ = filepath.Abs(dir)
	}
	return dir
}

// oneOff lists the flags and fields that say how to get in or what to print, and not what the node is to be.
var oneOff = []string{
	"", "config", "v", "dry-run", "ignore-preflight-errors", "upload-certs", "skip-token-print", "skip-certificate-key-print",
	"token", "token-ttl", "certificate-key", "tls-bootstrap-token", "discovery-token", "discovery-file",
	"discovery-token-ca-cert-hash", "discovery-token-unsafe-skip-ca-verification",
	"bootstrapTokens", "certificateKey", "discovery", "ignorePreflightErrors", "dryRun", "timeouts",
}

// digest sums up the settings that shape the node. No secret goes into it.
func (r *request) digest() string {
	var flags []string
	for _, arg := range r.call.Args {
		if !slices.Contains(oneOff, arg.Flag) {
			flags = append(flags, arg.Flag+"="+arg.Value)
		}
	}
	slices.Sort(flags)
	text, _ := json.Marshal([]any{flags, lasting(r.docs)})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func lasting(value any) any {
	fields, ok := value.(map[string]any)
	if !ok {
		return value
	}
	kept := map[string]any{}
	for name, field := range fields {
		if !slices.Contains(oneOff, name) {
			kept[name] = lasting(field)
		}
	}
	return kept
}

// withSkipped returns the caller's arguments with more phases to skip.
func (r *request) withSkipped(own []string, more ...string) []string {
	call := cmdline.Parse(r.args)
	call.Set("skip-phases", cmdline.JoinList(slices.Concat(own, more)))
	return call.Words()
}
