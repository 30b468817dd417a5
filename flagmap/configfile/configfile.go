// Package configfile translates kubeadm's --config documents for a release, and moves settings
// between them and the command line as that release demands. It does no I/O.
//
// It converts between v1beta1, v1beta2, v1beta3 and v1beta4 one step at a time, on YAML nodes, so
// comments, order and quoting survive and no default is written in. A document that needs nothing
// keeps its bytes. What the release cannot express is refused with a *flagmap.Refusal.
//
// Start at [Translate] for a call, at [Convert] for a file by itself, and at [ReadSettings] for what a call asks for.
package configfile

import (
	"cmp"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// MaxSize is the size in bytes of the largest config file. A reader need not read more than one byte beyond it.
const MaxSize = 4 << 20

// Options hold what a translation may use beside its input.
type Options struct {
	// ReadFile returns the config file that a call names. Convert does not use it.
	ReadFile func(path string) ([]byte, error)

	// ReadReferenced returns a file that the call leads to: a patch, or one that a component is told
	// to read. Without it, such files are not checked.
	ReadReferenced func(path string) ([]byte, error)

	// ListDir is as in flagmap.Options.
	ListDir func(dir string) ([]string, error)

	// SocketWorks is as in flagmap.Options.
	SocketWorks func(path string) bool

	// WorkDir returns where kubeadm will run, for a path that has to be absolute in a config file.
	WorkDir func() string

	// ControlPlaneEndpoint is added to init, and to its phases that use the address, unless the
	// arguments or the file set one.
	ControlPlaneEndpoint string

	// SecretsInConfig keeps tokens and certificate keys off the command line, by adding a config
	// file if need be. Only 1.14 has a key that no file can hold.
	SecretsInConfig bool

	// Upgrading checks the components for the table's release, whatever kubernetesVersion says.
	// The file is then taken to be meant for them, even if the command only reads it.
	Upgrading bool
}

// A Result is a call or a file, translated.
type Result struct {
	// Translation has no Folds, since they are in Config. When Config is set, Args name
	// Placeholder where the path of a file with that content belongs.
	flagmap.Translation

	Config  []byte   // What kubeadm is to read; nil if the caller's own file will do.
	Secrets []string // The tokens and keys in the caller's file.
	DryRun  bool     // A flag or the file asks for a dry run.

	// Cautions are those of the Warnings that concern a component's settings, with their places and causes.
	Cautions []flagmap.Problem `json:"-"`

	// Unchecked is set if the caller's file could not be read or parsed, and is left for kubeadm to check.
	Unchecked bool
}

// Placeholder stands in Result.Args for the path of Result.Config.
const Placeholder = "/dev/fd/N"

// Convert rewrites a config file in the newest API version that the table's release accepts.
// Result.Config is always set, to data itself if nothing had to change. The name is for messages.
//
// With a refusal, the Result still lists the changes that the rest of the file would need.
func Convert(table flagmap.Table, name string, data []byte, opts Options) (Result, error) {
	e := &editor{table: table, opts: opts, name: name}
	return e.convertFile(data, true)
}

func (e *editor) convertFile(data []byte, withComponents bool) (Result, error) {
	if problem := e.read(data); problem != nil {
		return e.result(problem.Problem)
	}
	if !slices.ContainsFunc(e.docs, (*document).isConfig) {
		return e.result(flagmap.Problem{File: e.name, Word: "apiVersion", Reason: "no document is a kubeadm, kubelet or kube-proxy configuration",
			Hint: "start the file with `apiVersion: " + e.newestAPI().String() + "` and a kind such as ClusterConfiguration"})
	}
	e.convert(true)
	e.checkFields()
	if withComponents {
		e.checkComponents()
	}
	e.out.Config = e.render()
	if e.out.Config == nil {
		e.out.Config = data
	}
	return e.result()
}

// An editor holds one translation while it is being made.
type editor struct {
	table flagmap.Table
	opts  Options
	call  *cmdline.Call // nil when a file is converted by itself.

	name     string
	docs     []*document
	readable bool // The release takes the documents in their own API versions.
	reshaped bool // Documents were added, removed or need new separators.
	token    int  // The entry of bootstrapTokens that the token flags are about.

	out      Result
	problems []flagmap.Problem
	tally    tally
}

func (e *editor) result(more ...flagmap.Problem) (Result, error) {
	if e.tally.unlisted > 0 {
		e.out.Warnings = append(e.out.Warnings, fmt.Sprintf("%s: %d more changes, problems or warnings like these are not listed", e.name, e.tally.unlisted))
	}
	if problems := slices.Concat(e.problems, more); problems != nil {
		slices.SortStableFunc(problems, func(a, b flagmap.Problem) int { return cmp.Compare(a.Line, b.Line) })
		e.out.Args = nil
		e.out.Config = nil
		return e.out, &flagmap.Refusal{Version: e.table.Version(), Problems: problems}
	}
	return e.out, nil
}

func (e *editor) in(r flagmap.Releases) bool { return r.Contains(e.table.Version()) }

// A reason is why a field has to go, for a person and for a program.
type reason struct {
	text  string
	cause flagmap.Cause
}

// outside returns the reason why a release is not among those that have a field.
func outside(in flagmap.Releases, v flagmap.Version) reason {
	return reason{text: in.Why(v), cause: in.Cause(v)}
}

// change records an edit of the document at a node.
func (e *editor) change(d *document, at *yaml.Node, action flagmap.Action, from, to, reason string) {
	e.changeFor(flagmap.Cause{}, d, at, action, from, to, reason)
}

// changeFor is change with a cause that a program may decide on.
func (e *editor) changeFor(cause flagmap.Cause, d *document, at *yaml.Node, action flagmap.Action, from, to, reason string) {
	d.edited = true
	e.addChange(flagmap.Change{Action: action, From: from, To: to, Reason: reason, File: e.name, Line: at.Line, Cause: cause})
}

func (e *editor) refuse(at *yaml.Node, word, reason, hint string) {
	e.refuseFor(flagmap.Cause{}, at, word, reason, hint)
}

func (e *editor) refuseFor(cause flagmap.Cause, at *yaml.Node, word, reason, hint string) {
	e.addProblem(flagmap.Problem{Word: word, Reason: reason, Hint: hint, File: e.name, Line: at.Line, Cause: cause})
}

func (e *editor) warn(at *yaml.Node, word, reason string) {
	e.addWarning(flagmap.Problem{Word: word, Reason: reason, File: e.name, Line: at.Line}.String())
}

// doc returns the document of a kind, or nil.
func (e *editor) doc(kind string) *document {
	for _, d := range e.docs {
		if d.kind == kind {
			return d
		}
	}
	return nil
}

// ensure returns the document of a kind, which it adds in the given API version if there is none.
func (e *editor) ensure(kind string, version api) *document {
	if d := e.doc(kind); d != nil {
		return d
	}
	root := mapping(str("apiVersion"), str(version.String()), str("kind"), str(kind))
	d := &document{kind: kind, api: version, root: root, edited: true}
	e.docs = append(e.docs, d)
	return d
}

func (e *editor) discard(d *document) {
	e.docs = slices.DeleteFunc(slices.Clone(e.docs), func(other *document) bool { return other == d })
	e.reshaped = true
}

// uses reports whether the call reads documents of the kind.
func (e *editor) uses(kind string) bool {
	switch {
	case e.call == nil || e.call.Command.Is("config migrate", "config validate"):
		return true
	case e.call.Command.Is("join *", "alpha preflight *", "alpha phase preflight node"):
		return kind == joinKind
	case e.call.Command.Is("reset *"):
		return kind == resetKind
	case kind == upgradeKind:
		return e.call.Command.Is("upgrade *")
	}
	return kind != joinKind && kind != resetKind
}
