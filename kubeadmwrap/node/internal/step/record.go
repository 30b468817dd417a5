package step

import (
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// Record changes the journal.
type Record struct {
	alwaysDue
	Change func(*journal.Journal)
}

func (Record) Describe() Description { return Description{} }
func (s Record) Do(env Env) error    { return journal.Update(env.Host(), s.Change) }

// RecordFinish records that the pending init, join or upgrade has finished.
func RecordFinish() Step { return Record{Change: (*journal.Journal).Finish} }

// RestoreJournal takes back the record of a run that kubeadm refused before it changed anything.
type RestoreJournal struct {
	alwaysDue
	Before journal.Journal
}

func (RestoreJournal) Describe() Description { return Description{} }

func (s RestoreJournal) Do(env Env) error {
	if s.Before.Life == "" {
		return journal.Forget(env.Host())
	}
	if err := host.WriteFile(env.Host(), journal.LifeFile, []byte(s.Before.Life)); err != nil {
		return err
	}
	return journal.Write(env.Host(), s.Before)
}

// KeepCertificateKey keeps the key of the uploaded certificates for root, until the next boot.
type KeepCertificateKey struct{ Key string }

func (KeepCertificateKey) Describe() Description { return Description{} }

func (s KeepCertificateKey) Done(f *facts.Facts) bool {
	return string(f.Content(facts.CertificateKeyFile).Value) == s.Key
}

func (s KeepCertificateKey) Do(env Env) error {
	if err := host.WriteFile(env.Host(), facts.CertificateKeyFile, []byte(s.Key)); err != nil {
		env.Warn("the certificate key is not kept, so the next join-info will void it: " + err.Error())
	}
	return nil
}

// Await waits until Pending returns nil.
type Await struct {
	What    string
	Limit   time.Duration
	Pending func(*facts.Facts) error
}

func (Await) Describe() Description      { return Description{} }
func (s Await) Done(f *facts.Facts) bool { return s.Pending(f) == nil }
func (s Await) Do(env Env) error         { return env.Await(s.What, s.Limit, s.Pending) }
