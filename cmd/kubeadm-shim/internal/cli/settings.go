package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const (
	defaultSettingsFile = "/etc/kubeadm-shim/config.yaml"
	envPrefix           = "KUBEADM_SHIM_"
	offHint             = envPrefix + "MODE=off passes calls on meanwhile"

	errSettings kubeadmwrap.Code = "settings"
)

// The settings, as indexes.
const (
	kubeadmSetting = iota
	endpointSetting
	modeSetting
	quietSetting
	logFileSetting
	settingCount
)

type settingRule struct{ name, env, help string }

var settingRules = [settingCount]settingRule{
	kubeadmSetting:  {"kubeadm", envPrefix + "KUBEADM", "`path` of the real kubeadm (default: the first on PATH that is not a shim)"},
	endpointSetting: {"control_plane_endpoint", envPrefix + "CONTROL_PLANE_ENDPOINT", "`host:port` for init, unless its arguments or its config file set one"},
	modeSetting:     {"mode", envPrefix + "MODE", "`mode`: translate (default), observe, strict or off"},
	quietSetting:    {"quiet", envPrefix + "QUIET", "print no line for each translation"},
	logFileSetting:  {"log_file", envPrefix + "LOG_FILE", "append a JSON line to this `file` for each translated or refused call"},
}

func (r settingRule) flag() string { return strings.ReplaceAll(r.name, "_", "-") }

// settings hold each value with where it came from.
type settings [settingCount]struct{ value, source string }

func (s *settings) mode() kubeadmwrap.Mode {
	return cmp.Or(kubeadmwrap.Mode(s[modeSetting].value), kubeadmwrap.ModeTranslate)
}

func (s *settings) quiet() bool { return s[quietSetting].value == "true" }

func (s *settings) client() *kubeadmwrap.Client {
	return &kubeadmwrap.Client{Path: s[kubeadmSetting].value, ControlPlaneEndpoint: s[endpointSetting].value, Mode: s.mode()}
}

func declareSettings(flags *pflag.FlagSet) {
	for i, r := range settingRules {
		if i == quietSetting {
			flags.Bool(r.flag(), false, r.help)
		} else {
			flags.String(r.flag(), "", r.help)
		}
	}
}

// loadSettings reads the file, then the environment, then the flags; each beats those before it.
func loadSettings(flagSets ...*pflag.FlagSet) (s settings, warnings []string, err error) {
	warnings, err = s.readFile()
	for i, r := range settingRules {
		if value := os.Getenv(r.env); value != "" {
			s[i].value = value
			s[i].source = r.env
		}
		for _, flags := range flagSets {
			if f := flags.Lookup(r.flag()); f.Changed {
				s[i].value = f.Value.String()
				s[i].source = "--" + r.flag()
			}
		}
	}
	if err = cmp.Or(err, s.validate()); s.mode() == kubeadmwrap.ModeOff { // The way out has to work whatever is broken.
		return s, nil, nil
	}
	return s, warnings, err
}

func settingsFile() string { return cmp.Or(os.Getenv(envPrefix+"CONFIG"), defaultSettingsFile) }

func (s *settings) readFile() (warnings []string, err error) {
	path := settingsFile()
	broken := func(what any, hint string) error {
		cause, _ := what.(error)
		return &kubeadmwrap.Error{Code: errSettings, Message: fmt.Sprint("settings file ", path, ": ", what), Hint: hint + "; " + offHint, Err: cause}
	}
	var data []byte
	_, err = os.Stat(path)
	if err == nil && os.Geteuid() == 0 {
		err = private.Check(path)
	}
	if err == nil {
		data, err = os.ReadFile(path)
	}
	var untrusted *private.Error
	switch {
	case errors.Is(err, fs.ErrNotExist) && path == defaultSettingsFile:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0:
		return []string{"settings are not read: " + err.Error()}, nil
	case errors.As(err, &untrusted):
		return nil, broken(fmt.Errorf("root does not trust it, since %w", err), "run `"+untrusted.Remedy()+"`")
	case err != nil:
		return nil, broken(err, "fix or remove it")
	}

	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return nil, broken(err, "fix its syntax")
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		return nil, nil
	}
	if doc.Content[0].Kind != yaml.MappingNode {
		return nil, broken("it is not a mapping", "write one `name: value` a line")
	}
	for pair := range slices.Chunk(doc.Content[0].Content, 2) {
		key, value := pair[0], cmp.Or(pair[1].Alias, pair[1])
		source := path + ":" + strconv.Itoa(key.Line)
		switch i := slices.IndexFunc(settingRules[:], func(r settingRule) bool { return r.name == key.Value }); {
		case i < 0:
			warnings = append(warnings, source+": unknown setting "+strconv.Quote(key.Value)+" is ignored")
		case value.Tag == "!!null":
		case value.Kind != yaml.ScalarNode:
			return nil, broken(key.Value+" is not a single value", "put the value in quotes")
		case (i == logFileSetting || i == kubeadmSetting) && value.Value != "" && !filepath.IsAbs(value.Value):
			return nil, broken(key.Value+" is a relative path", "give the whole path")
		case i == modeSetting && value.Value == "false": // A YAML 1.1 tool has read and written `off`.
			s[i].value = string(kubeadmwrap.ModeOff)
			s[i].source = source
		default:
			s[i].value = value.Value
			s[i].source = source
		}
	}
	return warnings, nil
}

func (s *settings) validate() error {
	invalid := func(i int, want string) error {
		code := errSettings
		if strings.HasPrefix(s[i].source, "--") {
			code = kubeadmwrap.ErrUsage
		}
		return &kubeadmwrap.Error{Code: code, Message: fmt.Sprintf("%s: %s is %q, and has to be %s", s[i].source, settingRules[i].name, s[i].value, want), Hint: "fix the value; " + offHint}
	}
	switch strings.ToLower(s[quietSetting].value) {
	case "true", "yes", "on", "1":
		s[quietSetting].value = "true"
	case "", "false", "no", "off", "0":
	default:
		return invalid(quietSetting, "true or false")
	}
	switch s.mode() {
	case kubeadmwrap.ModeTranslate, kubeadmwrap.ModeObserve, kubeadmwrap.ModeStrict, kubeadmwrap.ModeOff:
	default:
		return invalid(modeSetting, "translate, observe, strict or off")
	}
	if strings.ContainsAny(s[endpointSetting].value, "/ \t\n") {
		return invalid(endpointSetting, "a host with an optional port, and no scheme")
	}
	return nil
}
