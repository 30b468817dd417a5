package facts

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
)

// A NamedFile is one that a component's settings name, and that it needs in order to start.
type NamedFile struct {
	Component   string
	Path        string // On the host.
	InContainer string // Empty for the kubelet.
	Reading     Reading

	flag    flag // That names it, or the file which names it.
	isInner bool // Another file names it, perhaps in a part that is not used.
}

// Flag returns the name of the static pod's flag that names the file itself, or "".
func (file NamedFile) Flag() string {
	if file.isInner {
		return ""
	}
	return file.flag.name
}

// A Reading says when a component reads a file.
type Reading int

// The readings.
const (
	AtStart   Reading = iota
	OnChange          // It keeps the earlier content if it cannot use the new one.
	AtEachUse         // No process has a copy.
)

// inputSuffixes end the names of the flags that name a file which a component reads.
var inputSuffixes = []string{"-file", "-cafile", "-certfile", "-keyfile", "-certificate", "-certificate-authority", "-key", "config", "-filepath-nfs", "-filepath-hostpath"}

const sniFlag = "tls-sni-cert-key" // CERT,KEY or CERT,KEY:NAME,NAME

// inputs returns the files that a flag names.
func (given flag) inputs() []string {
	isInput := slices.ContainsFunc(inputSuffixes, func(suffix string) bool { return strings.HasSuffix(given.name, suffix) })
	switch {
	case given.name == sniFlag:
		pair, _, _ := strings.Cut(given.value, ":")
		cert, key, _ := strings.Cut(pair, ",")
		return []string{strings.TrimSpace(cert), strings.TrimSpace(key)}
	case isInput && given.name != "log-file":
		return []string{given.value}
	}
	return nil
}

func (m Manifest) reading(flag string) Reading {
	switch flag {
	case "cert-file", "key-file", "peer-cert-file", "peer-key-file":
		return AtEachUse
	case "tls-cert-file", "tls-private-key-file", sniFlag, "client-ca-file", "requestheader-client-ca-file", "authentication-config", "authorization-config":
		return OnChange
	case "encryption-provider-config":
		if isOn := m.Flags("encryption-provider-config-automatic-reload"); isOn != nil && isOn[len(isOn)-1] != "false" {
			return OnChange
		}
	}
	return AtStart
}

// kubeletInputs are the kubelet's flags that name a file, each with the field that may stand for it.
var kubeletInputs = []struct {
	flag, field string
	reading     Reading
}{
	{"client-ca-file", "authentication.x509.clientCAFile", OnChange},
	{"tls-cert-file", "tlsCertFile", AtStart}, // Only the newest releases read it again.
	{"tls-private-key-file", "tlsPrivateKeyFile", AtStart},
	{"resolv-conf", "resolvConf", AtEachUse},
	{"image-credential-provider-config", "", AtStart},
	{"cloud-config", "", AtStart},
}

// NamedFiles returns those of the kubelet or of a static pod, each once. A file that is not mounted from the host is left out.
func (f *Facts) NamedFiles(component string) []NamedFile {
	return once(f, "named by "+component, func() []NamedFile {
		if component == Kubelet {
			return f.namedByKubelet()
		}
		return f.NamedBy(component, f.Manifest(component).OrZero())
	})
}

// NamedBy is NamedFiles for any manifest.
func (f *Facts) NamedBy(component string, m Manifest) (files []NamedFile) {
	var add func(inContainer string, file NamedFile)
	add = func(inContainer string, file NamedFile) {
		file.Path = m.hostPath(inContainer)
		file.InContainer = inContainer
		if file.Path == "" || slices.ContainsFunc(files, func(other NamedFile) bool { return other.Path == file.Path }) {
			return
		}
		if _, isMountedAlone := m.mounts[path.Clean(inContainer)]; isMountedAlone { // The container does not see a file that is put in its place.
			file.Reading = AtStart
		}
		files = append(files, file)
		if !strings.Contains(file.flag.name, "config") || IsKubeadms(f.CertDir(), file.Path) {
			return
		}
		for _, inner := range pathsIn(string(f.Content(file.Path).OrZero())) {
			if !path.IsAbs(inner) {
				inner = path.Join(path.Dir(inContainer), inner)
			}
			add(inner, NamedFile{Component: component, flag: file.flag, isInner: true})
		}
	}
	for _, given := range m.flags() {
		for _, inContainer := range given.inputs() {
			add(inContainer, NamedFile{Component: component, Reading: m.reading(given.name), flag: given})
		}
	}
	return files
}

// pathFields name a file in a kubeconfig, and in the configurations of admission, authorization, egress and the scheduler.
var pathFields = []string{
	"certificate-authority", "client-certificate", "client-key", "tokenFile", "path", "kubeConfigFile", "kubeconfig", "caBundle", "clientCert", "clientKey",
}

func pathsIn(text string) (paths []string) {
	d, _ := document.Parse(text) // What is no YAML names nothing.
	d.Walk(func(key string, value any) {
		if name, _ := value.(string); name != "" && slices.Contains(pathFields, key) {
			paths = append(paths, name)
		}
	})
	return paths
}

func (f *Facts) namedByKubelet() (files []NamedFile) {
	for _, input := range kubeletInputs {
		file := f.kubeletSetting(input.flag, input.field)
		isMachines := file == "/etc/resolv.conf" || strings.HasPrefix(file, "/run/") || strings.HasPrefix(file, "/dev/")
		if path.IsAbs(file) && !isMachines && (!f.Exists(file) || !f.File(file).OrZero().IsDir()) {
			files = append(files, NamedFile{Component: Kubelet, Path: path.Clean(file), Reading: input.reading})
		}
	}
	for _, file := range f.KubeletDropIns().OrZero() {
		files = append(files, NamedFile{Component: Kubelet, Path: file})
	}
	return files
}

// OperatorFiles returns a component's named files, less the certificates, keys and kubeconfigs that kubeadm makes.
func (f *Facts) OperatorFiles(component string) []NamedFile {
	return slices.DeleteFunc(slices.Clone(f.NamedFiles(component)), func(file NamedFile) bool { return IsKubeadms(f.CertDir(), file.Path) })
}

// AllOperatorFiles returns those of each component of this node.
func (f *Facts) AllOperatorFiles() (files []NamedFile) {
	for _, component := range f.ComponentNames() {
		files = append(files, f.OperatorFiles(component)...)
	}
	return files
}

// PathsOf returns the paths of some files.
func PathsOf(files []NamedFile) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}

// MissingInput returns why a component would not start with the files as they are now, or nil.
func (f *Facts) MissingInput(component string) (err error) {
	for _, file := range f.NamedFiles(component) {
		if !file.isInner || f.Kept(file).Known() {
			err = cmp.Or(err, f.Lacks(component, file.Path))
		}
	}
	return err
}

// Lacks names the first of the files that a component needs and could not use, or returns nil.
func (f *Facts) Lacks(component string, paths ...string) error {
	for _, path := range paths {
		switch file := f.File(path); {
		case file.Absent():
			return fmt.Errorf("%s needs %s, which is missing", component, path)
		case file.Unreadable():
			return fmt.Errorf("%s needs %s: %w", component, path, file.Err())
		case file.OrZero().Size() == 0:
			return fmt.Errorf("%s needs %s, which is empty", component, path)
		}
	}
	return nil
}

// IsKubeadms reports whether a path is that of a certificate, a key or a kubeconfig that kubeadm makes.
func IsKubeadms(certDir, path string) bool {
	isServiceAccounts := path == certDir+"/sa.key" || path == certDir+"/sa.pub"
	return isServiceAccounts || slices.ContainsFunc(certificatesIn(certDir), func(c CertificateFile) bool { return path == c.Path || path == c.Key() })
}

// OwnFilesInResetsWay returns the operator's own files among the certificates and the manifests, which `kubeadm reset` deletes with them.
func (f *Facts) OwnFilesInResetsWay() []string {
	found := map[string]bool{}
	_ = f.findFiles(f.CertDir(), found) // The backup fails on a file that cannot be read.
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(file string) bool { return IsKubeadms(f.CertDir(), file) })
	return append(added, f.OtherManifests()...)
}
