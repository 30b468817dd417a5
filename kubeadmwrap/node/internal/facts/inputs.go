package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// inputSuffixes end the names of the flags that name a file which a component reads as it starts.
var inputSuffixes = []string{"-file", "-cafile", "-certfile", "-keyfile", "-certificate", "-key", "config"}

// inputs returns the files that a flag names.
func (given flag) inputs() []string {
	isInput := slices.ContainsFunc(inputSuffixes, func(suffix string) bool { return strings.HasSuffix(given.name, suffix) })
	switch {
	case given.name == "tls-sni-cert-key": // CERT,KEY or CERT,KEY:NAME,NAME
		pair, _, _ := strings.Cut(given.value, ":")
		cert, key, _ := strings.Cut(pair, ",")
		return []string{strings.TrimSpace(cert), strings.TrimSpace(key)}
	case isInput && given.name != "log-file":
		return []string{given.value}
	}
	return nil
}

// InputFiles returns the host's files without which the component cannot start.
func (m Manifest) InputFiles() (files []string) {
	for _, given := range m.flags() {
		for _, inContainer := range given.inputs() {
			if file := m.hostPath(inContainer); file != "" && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// MissingInput returns why a component would not start with the files as they are now, or nil.
func (f *Facts) MissingInput(component string) error {
	return f.Lacks(component, f.Manifest(component).OrZero().InputFiles()...)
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

// AddedToCertDir returns the operator's own files among the certificates, which `kubeadm reset` deletes with them.
func (f *Facts) AddedToCertDir() []string {
	found := map[string]bool{}
	_ = f.findFiles(f.CertDir(), found) // The backup fails on a file that cannot be read.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(file string) bool { return IsKubeadms(f.CertDir(), file) })
}
