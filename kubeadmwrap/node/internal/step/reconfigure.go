package step

import (
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// Reconfigure gives the kubelet or a static pod other files, and proves that it works with them.
type Reconfigure struct {
	alwaysDue
	Component string
	Files     map[string]string // By path. Some may be in place already. An empty one is removed.
	Risk      Risk

	// Certificates are signed for the configuration, and become files too.
	Certificates  []facts.CertificateFile
	Configuration render.Configuration
	Identity      render.Identity

	// Client is restarted in the same gap, with files of its own or none. It is set for etcd, and is its API server.
	Client *Reconfigure
}

func (s Reconfigure) Describe() Description {
	switch {
	case s.Risk.Undoes:
		return Description{Action: "put back the files of " + s.Component, Risk: s.Risk}
	case s.Client == nil:
		return Description{Action: "reconfigure " + s.Component, Risk: s.Risk}
	}
	risk := s.Risk
	risk.Restarts = slices.Concat(risk.Restarts, s.Client.Risk.Restarts)
	risk.Files = maps.Clone(risk.Files)
	maps.Copy(risk.Files, s.Client.Risk.Files)
	risk.APIServer = s.Client.Risk.APIServer
	return Description{Action: "reconfigure " + s.Component + ", and " + s.Client.Component + " with it", Risk: risk}
}

func (s Reconfigure) Do(env Env) error {
	restart, err := s.write(env)
	switch {
	case err != nil:
		return err
	case s.Client != nil:
		client, err := s.Client.write(env)
		if err != nil {
			return err
		}
		return restartTogether(env, restart, client)
	case s.HasOnlyCertificates(env.Facts()):
		if err := (AwaitReload{s.Component}).Do(env); err != nil || env.Facts().ServesItsCertificates(s.Component) {
			return err
		}
	}
	return restart.Do(env)
}

// HasOnlyCertificates reports whether each of the files is a certificate of kubeadm's, or its key.
func (s Reconfigure) HasOnlyCertificates(f *facts.Facts) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(s.Files)), func(file string) bool {
		return !facts.IsKubeadms(f.CertDir(), file) || strings.HasSuffix(file, ".conf")
	})
}

// write puts all files in place but a manifest, on which the kubelet would act at once. It returns the restart that brings them into effect.
func (s Reconfigure) write(env Env) (Restart, error) {
	f, files := env.Facts(), maps.Clone(s.Files)
	restart := Restart{Component: s.Component, Since: env.Host().Now(), proof: survivesTrial}
	if s.Risk.Undoes {
		restart = Restart{Component: s.Component, proof: survivesUndo}
	}
	for _, file := range s.Certificates {
		pair, err := f.Issue(s.Configuration, s.Identity, file)
		if err != nil {
			return restart, err
		}
		maps.Copy(files, pair)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		isInPlace := string(f.Content(path).OrZero()) == files[path]
		if isInPlace && s.Risk.Undoes {
			restart.Since = later(restart.Since, f.Written(path))
			continue
		}
		err := env.Replacing(s.Component, path, files[path])
		switch {
		case err != nil || isInPlace:
		case path == facts.ManifestPath(s.Component):
			restart.manifest = files[path]
		case files[path] == "":
			err = env.Host().Remove(path)
		default:
			err = rewrite(env.Host(), path, files[path])
		}
		if err != nil {
			return restart, err
		}
		restart.Since = env.Host().Now()
	}
	return restart, nil
}

func later(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare)
}

// rewrite replaces a file, and keeps its mode.
func rewrite(h host.Host, path, text string) error {
	mode := fs.FileMode(0o600)
	if info, err := h.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return h.Write(path, mode, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// Rewrite replaces files of which the old and the new content both work, in order. It restarts nothing.
type Rewrite struct {
	alwaysDue
	Action string
	Files  []File
}

// A File is a path with its next text.
type File struct{ Path, Text string }

func (s Rewrite) Describe() Description { return Description{Action: s.Action} }

func (s Rewrite) Do(env Env) error {
	for _, file := range s.Files {
		if err := rewrite(env.Host(), file.Path, file.Text); err != nil {
			return err
		}
	}
	return nil
}

// RewriteFlags replaces a file with flags of the kubelet, which reads them when it next starts.
type RewriteFlags struct{ Path, Text string }

func (s RewriteFlags) Describe() Description { return Description{Action: "fix " + s.Path} }

func (s RewriteFlags) Done(f *facts.Facts) bool { return string(f.Content(s.Path).OrZero()) == s.Text }

func (s RewriteFlags) Do(env Env) error {
	if err := rewrite(env.Host(), s.Path, s.Text); err != nil || !facts.IsUnitFile(s.Path) {
		return err
	}
	return env.Host().Systemctl(env.Context(), "daemon-reload")
}
