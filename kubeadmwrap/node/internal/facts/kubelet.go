package facts

import (
	"cmp"
	"errors"
	"strings"

	"gopkg.in/yaml.v3"
)

// KubeletEnvFiles are read by the packaged unit. A later one beats an earlier one.
var KubeletEnvFiles = []string{KubeletEnv, "/etc/default/kubelet", "/etc/sysconfig/kubelet"}

// A KubeletFlag is one flag in one of the kubelet's environment files.
type KubeletFlag struct {
	Name, Value string
	Line        int
}

// KubeletFlags returns the flags in one of KubeletEnvFiles, in order.
func (f *Facts) KubeletFlags(path string) Fact[[]KubeletFlag] {
	return derive(f.Content(path), func(text []byte) (flags []KubeletFlag, _ error) {
		unquote := strings.NewReplacer(`"`, "", "'", "")
		for i, line := range strings.Split(string(text), "\n") {
			variable, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			if strings.HasPrefix(variable, "KUBELET_") {
				flags = append(flags, parseFlags(strings.Fields(unquote.Replace(value)), i+1)...)
			}
		}
		return flags, nil
	})
}

func parseFlags(words []string, line int) (flags []KubeletFlag) {
	for i, word := range words {
		flag, isFlag := strings.CutPrefix(word, "--")
		if !isFlag {
			continue
		}
		name, value, inline := strings.Cut(flag, "=")
		switch {
		case inline:
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "-"):
			value = words[i+1]
		default:
			value = "true"
		}
		flags = append(flags, KubeletFlag{name, value, line})
	}
	return flags
}

// kubeletSetting returns the kubelet's last flag of that name, or else a field of its config files.
func (f *Facts) kubeletSetting(flag, field string) (value string) {
	for _, path := range []string{KubeletConfig, KubeletInstance} {
		fields := once(f, "fields "+path, func() (fields map[string]yaml.Node) {
			_ = yaml.Unmarshal(f.Content(path).Value, &fields) // The kubelet's health shows a broken file.
			return fields
		})
		value = cmp.Or(fields[field].Value, value)
	}
	for _, path := range KubeletEnvFiles {
		for _, given := range f.KubeletFlags(path).Value {
			if given.Name == flag {
				value = given.Value
			}
		}
	}
	return value
}

// RuntimeSocket returns the kubelet's CRI socket. A kubelet that is told none uses its own dockershim.
func (f *Facts) RuntimeSocket() string {
	return cmp.Or(f.kubeletSetting("container-runtime-endpoint", "containerRuntimeEndpoint"), "/var/run/dockershim.sock")
}

// Pods returns the directories of the pods that the kubelet has started.
func (f *Facts) Pods() Fact[[]string] { return f.Names(KubeletDir + "/pods") }

// InstalledKubelet returns the version of the kubelet on PATH.
func (f *Facts) InstalledKubelet() Fact[string] {
	return derive(fromRead(f.host.KubeletVersion(f.ctx)), func(out string) (string, error) {
		version, ok := strings.CutPrefix(strings.TrimSpace(out), "Kubernetes ")
		if !ok {
			return "", errors.New("kubelet --version printed no version")
		}
		return version, nil
	})
}
