// Package kubeadmwrap runs the installed kubeadm with calls written for any release from 1.13 to 1.37.
//
// It finds the real kubeadm, detects its version, translates the call and its config file into a
// Plan, and runs that. A call with no faithful translation is refused before anything runs.
//
// Start at [Client]: [Client.Run] takes any call, and methods such as [Client.Init] have typed options
// and results. Package node has the goals that are safe to repeat.
package kubeadmwrap

import (
	"context"
	"io"
	"os"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A Client runs kubeadm. The zero value uses the first kubeadm on PATH that is not a shim.
// A Client holds no state, so it can be copied and used from many goroutines.
type Client struct {
	// Path is the real kubeadm.
	Path string

	// ControlPlaneEndpoint is added to init, and to its phases that use the address, unless the
	// arguments or the config file set one.
	ControlPlaneEndpoint string

	// Mode says what to do with a call that needs translation. The default is ModeTranslate.
	Mode Mode

	// SecretsInConfig hands init and join their tokens and keys in a config file, so that they do
	// not show in the process list.
	SecretsInConfig bool

	// CacheDir holds detected versions. The default is /var/cache/kubeadm-shim for root, and
	// otherwise a directory in the user's cache.
	CacheDir string

	// Env has variables, as NAME=VALUE, that kubeadm gets beside those of this process, or in their place.
	Env []string

	// Stdin is read when a call names it as a file, or when kubeadm prompts and Progress is set.
	Stdin io.Reader

	// Progress gets kubeadm's output while it runs, with secrets masked.
	Progress io.Writer

	// OnPlan is called with each plan before it is carried out, and with each that is refused.
	OnPlan func(*Plan)

	// ReadConfig, if set, reads --config files in place of the file system. kubeadm then always gets a copy.
	ReadConfig func(path string) ([]byte, error)

	// Lock is an open file that kubeadm inherits. With it, kubeadm runs to its end and keeps the
	// lock even if this process is killed; without it, kubeadm dies with this process.
	Lock *os.File

	// Runner, if set, stands in for kubeadm in tests. Nothing is then looked up, cached or run.
	Runner Runner
}

// A Mode says what to do with a call that needs translation.
type Mode string

// The modes.
const (
	ModeTranslate Mode = "translate" // Translate it.
	ModeObserve   Mode = "observe"   // Pass it on unchanged, and report what would be translated.
	ModeStrict    Mode = "strict"    // Refuse it.
	ModeOff       Mode = "off"       // Pass it on unchanged.
)

// A Runner carries out a Command and returns its exit code. Before each call it is asked for
// `version -o short`.
type Runner func(ctx context.Context, cmd Command) (exitCode int, err error)

// A Command is one run of kubeadm.
type Command struct {
	Args           []string
	Config         []byte    // If set, the content of the config file that Args name.
	Stdin          io.Reader // May be nil.
	Stdout, Stderr io.Writer
}

// Kubeadm says which program a plan is for.
type Kubeadm struct {
	Path    string // Empty for a plan that is made for a named version.
	Version flagmap.Version
}
