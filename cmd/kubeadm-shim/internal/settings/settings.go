// Package settings reads the program's settings from their file, the environment and the flags.
// Start at [Load].
package settings

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const (
	// EnvPrefix begins the name of each environment variable.
	EnvPrefix = "KUBEADM_SHIM_"

	// ErrInvalid is the code for a setting, or a settings file, that cannot be used.
	ErrInvalid kubeadmwrap.Code = "settings"

	offHint = EnvPrefix + "MODE=off passes calls on meanwhile"
)

// A Setting is a value with where it came from.
type Setting struct {
	Name   string // As in the file.
	Value  string
	Source string // A flag, a variable, or the file and a line.
}

// Variable returns the setting's name in the environment.
func (s Setting) Variable() string { return EnvPrefix + strings.ToUpper(s.Name) }

func (s Setting) flag() string { return strings.ReplaceAll(s.Name, "_", "-") }

// Settings are all that there are.
type Settings struct{ Kubeadm, Endpoint, Mode, Quiet, LogFile Setting }

func unset() Settings {
	return Settings{
		Kubeadm:  Setting{Name: "kubeadm"},
		Endpoint: Setting{Name: "control_plane_endpoint"},
		Mode:     Setting{Name: "mode"},
		Quiet:    Setting{Name: "quiet"},
		LogFile:  Setting{Name: "log_file"},
	}
}

// All returns each setting, in the order of the manual.
func (s *Settings) All() []*Setting {
	return []*Setting{&s.Kubeadm, &s.Endpoint, &s.Mode, &s.Quiet, &s.LogFile}
}

// DeclareFlags adds a flag for each setting.
func DeclareFlags(flags *pflag.FlagSet) {
	s := unset()
	flags.String(s.Kubeadm.flag(), "", "`path` of the real kubeadm (default: the first on PATH that is not a shim)")
	flags.String(s.Endpoint.flag(), "", "`host:port` for init, unless its arguments or its config file set one")
	flags.String(s.Mode.flag(), "", "`mode`: translate (default), observe, strict or off")
	flags.Bool(s.Quiet.flag(), false, "print no line for each translation")
	flags.String(s.LogFile.flag(), "", "append a JSON line to this `file` for each translated or refused call")
}

// Load reads the file, then the environment, then the flags; each beats those before it.
func Load(flagSets ...*pflag.FlagSet) (s Settings, warnings []string, _ error) {
	s = unset()
	warnings, fileErr := s.readFile()
	for _, setting := range s.All() {
		setting.override(flagSets)
	}
	valueErr := s.validate()
	if s.ClientMode() == kubeadmwrap.ModeOff { // The way out has to work whatever is broken.
		return s, nil, nil
	}
	return s, warnings, cmp.Or(fileErr, valueErr)
}

func (s *Setting) override(flagSets []*pflag.FlagSet) {
	if value := os.Getenv(s.Variable()); value != "" {
		s.Value = value
		s.Source = s.Variable()
	}
	for _, flags := range flagSets {
		if flags.Changed(s.flag()) {
			s.Value = flags.Lookup(s.flag()).Value.String()
			s.Source = "--" + s.flag()
		}
	}
}

// validate also gives each spelling of a true Quiet the value "true".
func (s *Settings) validate() error {
	switch strings.ToLower(s.Quiet.Value) {
	case "true", "yes", "on", "1":
		s.Quiet.Value = "true"
	case "", "false", "no", "off", "0":
	default:
		return s.Quiet.invalid("true or false")
	}
	switch s.ClientMode() {
	case kubeadmwrap.ModeTranslate, kubeadmwrap.ModeObserve, kubeadmwrap.ModeStrict, kubeadmwrap.ModeOff:
	default:
		return s.Mode.invalid("translate, observe, strict or off")
	}
	if strings.ContainsAny(s.Endpoint.Value, "/ \t\n") {
		return s.Endpoint.invalid("a host with an optional port, and no scheme")
	}
	return nil
}

func (s Setting) invalid(want string) error {
	code := ErrInvalid
	if strings.HasPrefix(s.Source, "--") {
		code = kubeadmwrap.ErrUsage
	}
	return &kubeadmwrap.Error{
		Code:    code,
		Message: fmt.Sprintf("%s: %s is %q, and has to be %s", s.Source, s.Name, s.Value, want),
		Hint:    "fix the value; " + offHint,
	}
}

// ClientMode returns the mode, or its default.
func (s *Settings) ClientMode() kubeadmwrap.Mode {
	return cmp.Or(kubeadmwrap.Mode(s.Mode.Value), kubeadmwrap.ModeTranslate)
}

// IsQuiet reports whether translations are to go unmentioned.
func (s *Settings) IsQuiet() bool { return s.Quiet.Value == "true" }

// Client returns the client that the settings describe.
func (s *Settings) Client() *kubeadmwrap.Client {
	return &kubeadmwrap.Client{Path: s.Kubeadm.Value, ControlPlaneEndpoint: s.Endpoint.Value, Mode: s.ClientMode()}
}
