package step

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// Record changes the journal.
type Record struct {
	alwaysDue
	Action string // Usually none.
	Change func(*journal.Journal)
}

func (s Record) Describe() Description { return Description{Action: s.Action} }
func (s Record) Do(env Env) error      { return journal.Update(env.Host(), s.Change) }

// RecordFinish records that the pending init, join or upgrade has finished.
func RecordFinish() Step { return Record{Change: (*journal.Journal).Finish} }

// RecordApplied records the configuration from which the node's files were written. Without that
// record a node is still checked correctly or too strictly, so a failure is only a warning.
type RecordApplied struct {
	// Configuration is nil for the one that the cluster stores, with the journal's patches.
	Configuration *render.Configuration
}

func (RecordApplied) Describe() Description { return Description{} }

func (s RecordApplied) Done(f *facts.Facts) bool {
	return s.Configuration != nil && reflect.DeepEqual(f.Applied().Value, *s.Configuration)
}

func (s RecordApplied) Do(env Env) error {
	f, c := env.Facts(), s.Configuration
	if c == nil {
		stored := f.StoredConfiguration()
		patches := f.Patches(f.Journal.Patches)
		if !stored.Known() || !patches.Known() {
			return env.Host().Remove(journal.AppliedFile)
		}
		c = &stored.Value
		c.Patches = patches.Value
	}
	if err := journal.WriteApplied(env.Host(), *c); err != nil {
		env.Warn("this node's configuration is not recorded, so a later change of it may pass for drift: " + err.Error())
	}
	return nil
}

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

// KeepReceipt stores a receipt, so that the next such call is quick.
type KeepReceipt struct {
	alwaysDue
	Receipt facts.Receipt
}

func (KeepReceipt) Describe() Description { return Description{} }

func (s KeepReceipt) Do(env Env) error {
	text, _ := json.Marshal(s.Receipt)                   // It holds only text.
	_ = host.WriteFile(env.Host(), s.Receipt.Path, text) // Without it, the next run only takes longer.
	return nil
}
