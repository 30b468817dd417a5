package step

import (
	"io"
	"io/fs"
	"maps"
	"slices"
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
}

func (s Reconfigure) Describe() Description {
	if s.Risk.Undoes {
		return Description{Action: "put back the files of " + s.Component, Risk: s.Risk}
	}
	return Description{Action: "reconfigure " + s.Component, Risk: s.Risk}
}

func (s Reconfigure) Do(env Env) error {
	s.Files = maps.Clone(s.Files)
	for _, file := range s.Certificates {
		pair, err := env.Facts().Issue(s.Configuration, s.Identity, file)
		if err != nil {
			return err
		}
		maps.Copy(s.Files, pair)
	}
	written, err := s.write(env)
	if err != nil {
		return err
	}
	restart := Restart{Component: s.Component, Since: written, proof: survivesTrial, hasManifest: s.hasManifest()}
	if s.Risk.Undoes {
		restart.proof = survivesUndo
	}
	return restart.Do(env)
}

// write returns the time before which no process can have had the files. A manifest comes last, since the kubelet acts on it at once.
func (s Reconfigure) write(env Env) (newest time.Time, _ error) {
	f, manifest := env.Facts(), facts.ManifestPath(s.Component)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files)), func(path string) bool { return path == manifest })
	if s.hasManifest() {
		paths = append(paths, manifest)
	}
	for _, path := range paths {
		isInPlace := string(f.Content(path).OrZero()) == s.Files[path]
		if isInPlace && s.Risk.Undoes {
			newest = later(newest, f.Written(path))
			continue
		}
		err := env.Replacing(s.Component, path, s.Files[path])
		switch {
		case err != nil || isInPlace:
		case s.Files[path] == "":
			err = env.Host().Remove(path)
		default:
			err = rewrite(env.Host(), path, s.Files[path])
		}
		if err != nil {
			return newest, err
		}
		newest = env.Host().Now()
	}
	return newest, nil
}

func (s Reconfigure) hasManifest() bool { return s.Files[facts.ManifestPath(s.Component)] != "" }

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
