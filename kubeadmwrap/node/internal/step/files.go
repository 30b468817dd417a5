package step

import (
	"bytes"
	"errors"
	"path"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// KeepWorkingFiles copies each named file that a healthy component runs with, so that a later edit can be seen and undone.
type KeepWorkingFiles struct{ alwaysDue }

func (KeepWorkingFiles) Describe() Description { return Description{} }

func (KeepWorkingFiles) Do(env Env) error {
	f, h := env.Facts(), env.Host()
	if f.Journal.Operation != nil {
		return nil
	}
	var err error
	var named []string
	for _, file := range f.AllOperatorFiles() {
		named = append(named, path.Base(file.KeptPath()))
		content := f.Content(file.Path).OrZero()
		isKept := f.IsKeptFromThisProcess(file) && bytes.Equal(f.Kept(file).OrZero(), content)
		if !isKept && len(content) > 0 && f.Loaded(file).OrZero() && f.Component(file.Component).Fault() == nil {
			err = errors.Join(err, h.MakePrivateDir(facts.KeptDir), host.WriteFile(h, file.KeptPath(), content))
		}
	}
	for _, name := range f.Names(facts.KeptDir).OrZero() {
		if !slices.Contains(named, name) && f.ComponentFaults() == nil { // It may have a key that is no longer in use.
			err = errors.Join(err, h.Remove(path.Join(facts.KeptDir, name)))
		}
	}
	if err != nil {
		env.Warn("no copy is kept of the files that flags name, so an edit of one could not be undone: " + err.Error())
	}
	return nil
}

// ReturnEdit puts an edit back in its file, where an undo has found it. The component runs on with the earlier content.
type ReturnEdit struct {
	alwaysDue
	Path, Text string
}

func (s ReturnEdit) Describe() Description {
	return Description{Action: "return the edit to " + s.Path}
}
func (s ReturnEdit) Do(env Env) error { return rewrite(env.Host(), s.Path, s.Text) }
