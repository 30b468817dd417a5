package configfile

import (
	"errors"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// Translate translates a command line together with the config file that it names. Flags become
// fields and fields become flags, as the release demands.
//
// A file that cannot be read or parsed is left for kubeadm to check, with a warning, unless flags
// have to go into it. With a refusal, the Result still lists the changes that the rest would need.
func Translate(table flagmap.Table, args []string, opts Options) (Result, error) {
	e := &editor{table: table, opts: opts, call: cmdline.Parse(args)}
	flag := "config"
	if e.call.Command.Is("config migrate") {
		flag = "old-config"
	}
	unread := e.load(flag)
	if unread != nil && unread.limit {
		return e.result(unread.Problem)
	}
	if e.docs != nil && !e.replaceByFlags() {
		e.convert(false)
	}
	hiding := opts.SecretsInConfig && e.name == "" && e.call.Has("token", "discovery-token", "tls-bootstrap-token", "certificate-key") &&
		e.call.Command.Is("init *", "join *") && table.Accepts(e.call.Command.Path, "config")
	if hiding {
		e.call.Set("config", Placeholder)
	}
	if hiding || len(e.out.Changes) > 0 {
		args = e.call.Words()
	}

	line, problems := e.translateLine(args)
	if e.addEndpoint(line, unread != nil) {
		line, problems = e.translateLine(e.call.Words())
	}
	e.problems = append(e.problems, problems...)
	if line.NoOp || line.Emulate != "" {
		return Result{Translation: line}, nil
	}
	e.out.Changes = slices.Concat(line.Changes, e.out.Changes)
	e.out.Warnings = slices.Concat(line.Warnings, e.out.Warnings)
	e.out.Deprecated = slices.Concat(line.Deprecated, e.out.Deprecated)
	if unread != nil {
		if line.NeedsConfig || problems != nil {
			return e.result(unread.Problem)
		}
		e.out.Warnings = append(e.out.Warnings, unread.String()+"; the file is passed on unchecked")
		e.out.Unchecked = true
		e.out.Args = line.Args
		e.out.DryRun = e.isDryRun()
		return e.result()
	}

	written := e.call
	e.out.Args = line.Args
	if problems == nil {
		e.call = cmdline.Parse(line.Args)
	}
	e.fold(line)
	e.dropOverridden(written)
	e.checkFields()
	if !e.call.On("help") {
		e.checkComponents()
		e.warnOfRegistry()
	}
	e.warnOfNoEndpoint()
	e.out.DryRun = e.isDryRun()
	e.out.Config = e.render()
	if e.out.Config != nil {
		e.call.Set(flag, Placeholder)
		e.out.Args = e.call.Words()
	}
	return e.result()
}

// load reads the file that the flag names, if the call has one.
func (e *editor) load(flag string) *readProblem {
	e.name = e.call.Get(flag)
	if e.name == "" || e.call.On("help") || (!e.call.Command.Knows(flag) && !e.call.Command.Under("alpha phase")) {
		e.name = ""
		return nil
	}
	data, err := []byte(nil), errors.ErrUnsupported
	if e.opts.ReadFile != nil {
		data, err = e.opts.ReadFile(e.name)
	}
	if err != nil {
		return e.malformed(0, cmdline.Spell(flag), "cannot be read: "+err.Error(), "check the path")
	}
	problem := e.read(data)
	if problem == nil && e.docs == nil {
		problem = e.malformed(0, "YAML", "the file holds no document", "check the path")
	}
	if problem != nil {
		e.docs = nil
		e.reshaped = false
		e.out.Changes = nil
	}
	return problem
}

func (e *editor) translateLine(args []string) (flagmap.Translation, []flagmap.Problem) {
	line, err := e.table.Translate(args, flagmap.Options{ListDir: e.opts.ListDir, SocketWorks: e.opts.SocketWorks, Fold: true})
	if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
		return line, refusal.Problems
	}
	return line, nil
}

const endpointFlag = "control-plane-endpoint"

// addEndpoint applies Options.ControlPlaneEndpoint, and reports whether that changed the call.
func (e *editor) addEndpoint(line flagmap.Translation, unread bool) bool {
	endpoint := e.opts.ControlPlaneEndpoint
	if endpoint == "" || line.Args == nil || e.call.Get(endpointFlag) != "" || e.call.On("help") || e.hasEndpoint() {
		return false
	}
	switch command := cmdline.Parse(line.Args).Command; {
	case command.Is("init *") && command.Knows(endpointFlag):
		e.call.Set(endpointFlag, endpoint)
	case command.Is("init phase upload-config all", "init phase upload-config kubeadm") && !unread:
		// These store the address and have no flag for it.
		d := e.ensure(clusterKind, e.fileAPI())
		put(d.root, "controlPlaneEndpoint", str(endpoint))
		d.edited = true
		if e.name == "" {
			e.call.Set("config", Placeholder)
		}
	default:
		return false
	}
	e.out.Changes = append(e.out.Changes, flagmap.Change{Action: flagmap.ActionAdd, To: "--" + endpointFlag + "=" + endpoint, Reason: "the control_plane_endpoint setting"})
	return true
}

func (e *editor) hasEndpoint() bool { return e.field(clusterKind, "controlPlaneEndpoint") != "" }

func (e *editor) field(kind, path string) string {
	if d := e.doc(kind); d != nil {
		return text(d.root, path)
	}
	return ""
}

func (e *editor) isDryRun() bool {
	if e.call.Has("dry-run") {
		return e.call.On("dry-run")
	}
	return e.call.Command.Is("init *", "join *", "reset", "upgrade *") && slices.ContainsFunc(e.docs, func(d *document) bool {
		path := "dryRun"
		if d.kind == upgradeKind {
			path = e.section() + "." + path
		}
		on, _ := truth(get(d.root, path))
		return on && d.api == v1beta4 && e.uses(d.kind)
	})
}

func (e *editor) warnOfNoEndpoint() {
	if e.call.Command.Path == "init" && e.call.On("upload-certs", "experimental-upload-certs") && !e.call.On("help") &&
		e.call.Get(endpointFlag) == "" && !e.hasEndpoint() {
		e.out.Warnings = append(e.out.Warnings, "this cluster will have no control-plane endpoint, so no second control plane can join; "+
			"pass --control-plane-endpoint, or use the control_plane_endpoint setting")
	}
}

// dropOverridden keeps a field from coming to life, or clashing, because a flag was translated.
func (e *editor) dropOverridden(written *cmdline.Call) {
	drop := func(kind, path, why string) {
		if d := e.doc(kind); d != nil && e.uses(kind) && get(d.root, path) != nil {
			key, _ := entry(d.root, path)
			e.change(d, key, flagmap.ActionDrop, path, "", why)
			remove(d.root, path)
		}
	}
	for _, kind := range ofNode {
		if written.On("skip-preflight-checks") {
			drop(kind, ignoredChecks, "kubeadm rejects a name beside all")
		}
		if written.Get("skip-phases") != "" && !e.call.Has("skip-phases") {
			drop(kind, "skipPhases", "--skip-phases replaced it")
		}
	}
}
