package facts

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// KeptDir has the last content of each named file that was seen working. Any `kubeadm reset` empties the directory above it.
const KeptDir = KubeletDir + "/.kubeadm-shim-files"

// KeptPath returns where that content is. The copy's time shows which process had it.
func (n NamedFile) KeptPath() string {
	return path.Join(KeptDir, n.Component+"-"+journal.Digest(n.Path))
}

// Kept returns the last content of a file that was seen working.
func (f *Facts) Kept(file NamedFile) Fact[[]byte] {
	if err := f.Exposure(file.KeptPath()); err != nil {
		return fact.Unreadable[[]byte](err)
	}
	return f.Content(file.KeptPath())
}

// IsKeptFromThisProcess reports whether the kept content is what the running process had.
func (f *Facts) IsKeptFromThisProcess(file NamedFile) bool {
	process := f.Process(file.Component)
	return process.Known() && f.Kept(file).Known() && f.Written(file.KeptPath()).After(process.OrZero().Started)
}

var errNothingShows = errors.New("nothing shows whether the process has it")

// Loaded says whether the component's process has the content that a file has now.
func (f *Facts) Loaded(file NamedFile) Fact[bool] {
	content, info := f.Content(file.Path), f.File(file.Path)
	if err := cmp.Or(f.Process(file.Component).Err(), content.Err(), info.Err()); err != nil {
		return fact.Unreadable[bool](err)
	}
	isAsKept, isCompared := bytes.Equal(f.Kept(file).OrZero(), content.OrZero()), f.IsKeptFromThisProcess(file)
	// A copy or a move may bring an earlier time of writing. The time of the last change cannot be set, but a chmod counts too.
	changed, written := f.host.Changed(file.Path), info.OrZero().ModTime()
	switch {
	case file.Reading == AtEachUse, isCompared && isAsKept, !isCompared && f.StartedAfter(file.Component, changed):
		return fact.Known(true)
	case file.Reading == OnChange:
		return f.hasReloaded(file, content.OrZero())
	case isCompared || (!isAsKept && (f.Kept(file).Known() || !f.StartedAfter(file.Component, written))):
		return fact.Known(false)
	}
	return fact.Unreadable[bool](errNothingShows)
}

// hasReloaded asks an API server. From 1.34 it has a metric with the digest of each configuration.
func (f *Facts) hasReloaded(file NamedFile, content []byte) Fact[bool] {
	if file.Component != APIServer || file.isInner {
		return fact.Unreadable[bool](errNothingShows)
	}
	if file.flag.name == sniFlag {
		return f.servesByName(file.flag)
	}
	subject, _, _ := strings.Cut(file.flag.name, "-")
	metrics := once(f, "metrics", func() Fact[kubeapi.Text] { return get[kubeapi.Text](f, f.loginHere(), "/metrics") })
	series := regexp.MustCompile(`(?m)^apiserver_` + subject + `_config_controller_last_config_info\{.*`).FindString(string(metrics.OrZero()))
	if series == "" {
		return fact.Unreadable[bool](errNothingShows)
	}
	return fact.Known(strings.Contains(series, journal.Digest(string(content))))
}

// servesByName says whether the API server presents the certificate of an SNI flag, and has its key.
func (f *Facts) servesByName(given flag) Fact[bool] {
	server := f.Manifest(APIServer).OrZero()
	certFile, keyFile := server.hostPath(given.inputs()[0]), server.hostPath(given.inputs()[1])
	cert, err := f.Certificate(certFile).Get()
	if err != nil || f.host.CheckKey(f.Content(certFile).OrZero(), f.Content(keyFile).OrZero()) != nil {
		return fact.Known(false)
	}
	_, names, _ := strings.Cut(given.value, ":")
	first, _, _ := strings.Cut(names, ",")
	name := cmp.Or(strings.TrimSpace(first), cmp.Or(cert.DNSNames...), cert.Subject.CommonName)
	served, err := f.ServedHere(strings.Replace(name, "*", "any", 1)).Get()
	if err != nil {
		return fact.Unreadable[bool](err)
	}
	return fact.Known(served.Equal(cert))
}
