package goal

import (
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// A Request is the call behind a goal, read once.
type Request struct {
	Args     []string
	Settings *configfile.Settings
	Config   []byte // The file that the call names.

	Kubeadm    flagmap.Version // The installed one.
	KubeadmErr error           // Why that is not known.
	Endpoint   string          // The control-plane endpoint of a call that sets none.
	WorkDir    string
	Environ    []string // That of kubeadm, as NAME=VALUE.

	Failure error // That of a stage of this run whose policy is GiveUp.

	edit func(cluster document.Document) // What another goal wants of the stored ClusterConfiguration. It may be nil.
}

// with returns the request for another call that names the same config file.
func (r Request) with(args []string) Request {
	readFile := func(string) ([]byte, error) { return r.Config, nil }
	r.Args = args
	r.Settings, _ = configfile.ReadSettings(args, configfile.Options{ReadFile: readFile}) // Only readFile could fail.
	return r
}

// checkHasValues refuses the stand-in for a secret, which kubeadm would take for the secret itself.
func (r Request) checkHasValues() error {
	all, _ := document.ParseAll(string(r.Config)) // The call itself is refused for a file that cannot be read.
	for _, d := range all {
		if err := d.FillFrom(nil); err != nil {
			return failure.Usage("only `ensure config` takes "+document.Stored+" for a value, and the file's "+d.Text("kind")+" has that", "put the value itself there")
		}
	}
	return nil
}

func (r Request) operands() []string { return cmdline.Parse(r.Args).Operands() }

func (r Request) skipped() []string { return r.Settings.List("skip-phases") }

// skipping returns the caller's arguments with more phases to skip.
func (r Request) skipping(phases ...string) []string {
	call := cmdline.Parse(r.Args)
	call.Set("skip-phases", cmdline.JoinList(slices.Concat(r.skipped(), phases)))
	return call.Words()
}

// coversCheck reports whether a list of ignored preflight errors covers a check.
func coversCheck(ignored []string, check string) bool {
	return slices.ContainsFunc(ignored, func(given string) bool { return strings.EqualFold(given, check) || strings.EqualFold(given, "all") })
}

// ignoring returns the preflight errors that the caller ignores, and some more, as the flag's value.
func (r Request) ignoring(checks ...string) string {
	given := r.Settings.List("ignore-preflight-errors")
	if coversCheck(given, "all") { // kubeadm takes no other beside it.
		return "all"
	}
	return cmdline.JoinList(slices.Concat(given, checks))
}

// canSkip reports whether the installed kubeadm can skip a phase of the call's command.
func (r Request) canSkip(phase string) bool {
	table, err := flagmap.For(r.Kubeadm)
	if err == nil {
		_, err = table.Translate([]string{r.Args[0], "--skip-phases=" + phase}, flagmap.Options{})
	}
	return err == nil
}

// CertDir returns where the caller says that the certificates are, or "".
func (r Request) CertDir() string { return r.path("cert-dir") }

// path returns a setting that names a file as an absolute path, or "".
func (r Request) path(setting string) string { return r.absolute(r.Settings.Value(setting)) }

// absolute returns the path of a file that the caller has named, or "" for none.
func (r Request) absolute(file string) string {
	switch {
	case file == "":
		return ""
	case path.IsAbs(file):
		return path.Clean(file)
	}
	return path.Join(r.WorkDir, file)
}
