package step

import (
	"errors"
	"path"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// Reset is kubeadm's reset.
type Reset struct {
	alwaysDue
	Call Call
	Risk Risk
}

func (s Reset) Describe() Description {
	return Description{Action: "run kubeadm reset", Call: &s.Call, Risk: s.Risk}
}

func (s Reset) Do(env Env) error {
	if _, err := env.Kubeadm(s.Call); err != nil {
		return err
	}
	f, err := env.ReadFacts()
	if err != nil {
		return err
	}
	for _, file := range []string{facts.KubeletConf, facts.ManagerConf, facts.ManifestPath(facts.APIServer), facts.ManifestPath(facts.Etcd)} {
		if !f.File(file).Absent() {
			return failure.New(failure.Partial, "kubeadm reset succeeded and left "+file, "see the warnings for why, remove it, and run this again")
		}
	}
	return nil
}

// EraseEtcdData deletes the data of a member that has ended, if kubeadm's reset has left it.
type EraseEtcdData struct{ Dir string }

func (EraseEtcdData) Describe() Description { return Description{} } // It is part of the reset.

func (s EraseEtcdData) Done(f *facts.Facts) bool { return f.File(s.member()).Absent() }
func (s EraseEtcdData) Do(env Env) error         { return env.Host().Remove(s.member()) }
func (s EraseEtcdData) member() string           { return path.Join(s.Dir, "member") }

// PutBack returns to the node the keys that the operator had put there, from the reset's backup.
type PutBack struct {
	alwaysDue
	Files []string
}

func (s PutBack) Describe() Description {
	return Description{Action: "put back " + words.Plural(len(s.Files), "file") + " of your own, such as " + s.Files[0]}
}

func (s PutBack) Do(env Env) error {
	reset := env.Facts().Journal.Find(journal.Reset)
	if reset == nil || reset.Backup == "" {
		return errors.New("the journal does not say where the backup is")
	}
	for _, file := range s.Files {
		if err := copyFile(env.Host(), PlaceInBackup(reset.Backup, reset.CertDir, file), file, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// EndReset forgets all that the shim knew of the node.
type EndReset struct{ alwaysDue }

func (EndReset) Describe() Description { return Description{} }

func (EndReset) Do(env Env) error {
	return errors.Join(env.Host().Remove(facts.CertificateKeyFile), journal.Forget(env.Host()))
}
