package node

import (
	"cmp"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// Where kubeadm keeps a node.
const (
	kubernetesDir = "/etc/kubernetes"
	adminConf     = kubernetesDir + "/admin.conf"
	kubeletConf   = kubernetesDir + "/kubelet.conf"
	bootstrapConf = kubernetesDir + "/bootstrap-kubelet.conf"
	managerConf   = kubernetesDir + "/controller-manager.conf"
	schedulerConf = kubernetesDir + "/scheduler.conf"

	kubeletDir      = "/var/lib/kubelet"
	kubeletConfig   = kubeletDir + "/config.yaml"
	kubeletEnv      = kubeletDir + "/kubeadm-flags.env"
	kubeletInstance = kubeletDir + "/instance-config.yaml"
)

// A machine is what this node's files say, read at one moment.
type machine struct {
	manifests      map[string]*manifest // By component.
	admin, kubelet *kubeapi.Kubeconfig  // nil if missing or unreadable.
	pki            string
	journal        *journal
	denied         error // Set if files are there that this user may not read.
}

func readMachine() (*machine, error) {
	m := &machine{manifests: map[string]*manifest{}, pki: kubernetesDir + "/pki"}
	note := func(err error) {
		if errors.Is(err, fs.ErrPermission) {
			m.denied = err
		}
	}
	for _, name := range staticPods {
		pod, err := readManifest(name)
		if note(err); pod != nil {
			m.manifests[name] = pod
		}
	}
	if ca := m.manifests[apiServer].flag("kubelet-client-certificate"); ca != "" {
		m.pki = filepath.Dir(ca)
	}
	var err error
	m.admin, err = kubeapi.Load("", adminConf)
	note(err)
	m.kubelet, err = kubeapi.Load("", kubeletConf)
	note(err)
	if m.journal, err = readJournal(); errors.Is(err, fs.ErrPermission) {
		m.journal, err = &journal{}, nil
	}
	return m, err
}

func exists(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	})
}

// role goes by what only kubeadm writes. People copy admin.conf to workers, and CAs to new hosts.
func (m *machine) role() Role {
	switch {
	case m.manifests[apiServer] != nil, m.manifests[controllerManager] != nil, m.manifests[scheduler] != nil,
		exists(managerConf, schedulerConf, m.pki+"/apiserver.crt"):
		return RoleControlPlane
	case m.journal.pendingGoal() == "join" && exists(m.pki+"/ca.crt"):
		return m.journal.Role
	case exists(kubeletConf, bootstrapConf):
		return RoleWorker
	}
	return RoleNone
}

// started reports whether kubeadm came so far that its preflight checks would now fail.
func (m *machine) started() bool {
	return len(m.manifests) > 0 || m.role() != RoleNone && exists(kubeletConfig, bootstrapConf) || m.role() == RoleWorker
}

// credentials returns the kubeconfig with the most rights that belongs to this node.
func (m *machine) credentials() *kubeapi.Kubeconfig {
	if m.role() == RoleControlPlane {
		return cmp.Or(m.admin, m.kubelet)
	}
	return m.kubelet
}

func (m *machine) endpoint() string {
	if k := m.credentials(); k != nil {
		return k.Endpoint()
	}
	return ""
}

func (m *machine) caHashes() []string {
	if k := m.credentials(); k != nil && k.CAs != nil {
		return kubeapi.Hashes(k.CAs)
	}
	return kubeapi.Hashes(readCertificates(m.pki + "/ca.crt"))
}

func readCertificates(path string) []*x509.Certificate {
	text, _ := os.ReadFile(path)
	return kubeapi.Certificates(text)
}

// name returns the name of the Node object, or "" before the kubelet has a certificate.
func (m *machine) name() string {
	if m.kubelet == nil {
		return ""
	}
	cert, err := m.kubelet.ClientCertificate()
	if err != nil {
		return ""
	}
	return strings.TrimPrefix(cert.Subject.CommonName, "system:node:")
}

type kubeletSettings struct {
	HealthzBindAddress       string `yaml:"healthzBindAddress"`
	HealthzPort              *int   `yaml:"healthzPort"`
	ContainerRuntimeEndpoint string `yaml:"containerRuntimeEndpoint"`
}

func readKubeletSettings() (s kubeletSettings) {
	for _, path := range []string{kubeletConfig, kubeletInstance} {
		text, _ := os.ReadFile(path)
		_ = yaml.Unmarshal(text, &s)
	}
	return s
}

// kubeletFlags returns the flags in one of the kubelet's environment files, in order, with their lines.
func kubeletFlags(path string) (flags []envFlag) {
	text, _ := os.ReadFile(path)
	for i, line := range strings.Split(string(text), "\n") {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if !strings.HasPrefix(name, "KUBELET_") {
			continue
		}
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(value))
		for j, word := range words {
			if word, isFlag := strings.CutPrefix(word, "--"); isFlag {
				name, value, inline := strings.Cut(word, "=")
				if !inline {
					if value = "true"; j+1 < len(words) && !strings.HasPrefix(words[j+1], "-") {
						value = words[j+1]
					}
				}
				flags = append(flags, envFlag{name, value, i + 1})
			}
		}
	}
	return flags
}

type envFlag struct {
	name, value string
	line        int
}

// kubeletEnvFiles are read by the packaged unit; a later one beats an earlier one.
var kubeletEnvFiles = []string{kubeletEnv, "/etc/default/kubelet", "/etc/sysconfig/kubelet"}

func kubeletFlag(name string) (value string) {
	for _, path := range kubeletEnvFiles {
		for _, f := range kubeletFlags(path) {
			if f.name == name {
				value = f.value
			}
		}
	}
	return value
}

// runtimeSocket returns the kubelet's CRI socket. A kubelet that is told none uses its own dockershim.
func runtimeSocket() string {
	return cmp.Or(kubeletFlag("container-runtime-endpoint"), readKubeletSettings().ContainerRuntimeEndpoint, "/var/run/dockershim.sock")
}
