package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// DefaultFile is where the settings are, unless KUBEADM_SHIM_CONFIG names another file.
const DefaultFile = "/etc/kubeadm-shim/config.yaml"

const largestFile = 1 << 20

// File returns the path of the settings file, which need not exist.
func File() string { return cmp.Or(os.Getenv(EnvPrefix+"CONFIG"), DefaultFile) }

func brokenFile(cause error, hint string) error {
	return &kubeadmwrap.Error{Code: ErrInvalid, Message: "settings file " + File() + ": " + cause.Error(), Hint: hint + "; " + offHint, Err: cause}
}

// readTrusted reads a file. As root it first makes sure that no other user could have written it.
func readTrusted(path string) ([]byte, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err := private.Check(path); err != nil {
			return nil, err
		}
	}
	return private.ReadAtMost(path, largestFile)
}

func (s *Settings) readFile() (warnings []string, _ error) {
	data, err := readTrusted(File())
	var untrusted *private.Error
	switch {
	case err == nil:
		return s.parse(data)
	case errors.Is(err, fs.ErrNotExist) && File() == DefaultFile:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0:
		return []string{"settings are not read: " + err.Error()}, nil
	case errors.As(err, &untrusted):
		return nil, brokenFile(fmt.Errorf("root does not trust it, since %w", err), "run `"+untrusted.Remedy()+"`")
	}
	return nil, brokenFile(err, "fix or remove it")
}

func (s *Settings) parse(data []byte) (warnings []string, _ error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return nil, brokenFile(err, "fix its syntax")
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		return nil, nil
	}
	if doc.Content[0].Kind != yaml.MappingNode {
		return nil, brokenFile(errors.New("it is not a mapping"), "write one `name: value` a line")
	}
	for pair := range slices.Chunk(doc.Content[0].Content, 2) {
		key, value := pair[0], cmp.Or(pair[1].Alias, pair[1])
		source := File() + ":" + strconv.Itoa(key.Line)
		i := slices.IndexFunc(s.All(), func(setting *Setting) bool { return setting.Name == key.Value })
		if i < 0 {
			warnings = append(warnings, source+": unknown setting "+strconv.Quote(key.Value)+" is ignored")
		} else if err := s.setFromFile(s.All()[i], value, source); err != nil {
			return nil, err
		}
	}
	return warnings, nil
}

func (s *Settings) setFromFile(setting *Setting, value *yaml.Node, source string) error {
	isPath := setting == &s.LogFile || setting == &s.Kubeadm
	switch {
	case value.Tag == "!!null":
		return nil
	case value.Kind != yaml.ScalarNode:
		return brokenFile(errors.New(setting.Name+" is not a single value"), "put the value in quotes")
	case isPath && value.Value != "" && !filepath.IsAbs(value.Value):
		return brokenFile(errors.New(setting.Name+" is a relative path"), "give the whole path")
	}
	setting.Value = value.Value
	setting.Source = source
	if setting == &s.Mode && value.Value == "false" { // A YAML 1.1 tool has read and written `off`.
		setting.Value = string(kubeadmwrap.ModeOff)
	}
	return nil
}
