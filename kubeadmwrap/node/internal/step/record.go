package step

import (
	"reflect"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// RecordApplied records the configuration from which the node's files were written. Without that
// record a node is still checked correctly or too strictly, so a failure is only a warning.
type RecordApplied struct {
	// Configuration is nil for the one that the cluster stores, with the journal's patches.
	Configuration *render.Configuration
}

func (RecordApplied) Describe() Description { return Description{} }

func (s RecordApplied) Done(f *facts.Facts) bool {
	return s.Configuration != nil && reflect.DeepEqual(f.Applied().OrZero(), *s.Configuration)
}

func (s RecordApplied) Do(env Env) error {
	f, c := env.Facts(), s.Configuration
	if c == nil {
		stored, storedErr := f.StoredConfiguration().Get()
		patches, patchesErr := f.Patches(f.Journal.Patches).Get()
		if storedErr != nil || patchesErr != nil {
			return env.Host().Remove(journal.AppliedFile)
		}
		stored.Patches = patches
		c = &stored
	}
	if err := journal.WriteApplied(env.Host(), *c); err != nil {
		env.Warn("this node's configuration is not recorded, so a later change of it may pass for drift: " + err.Error())
	}
	return nil
}

// KeepCertificateKey keeps the key of the uploaded certificates for root, until the next boot.
type KeepCertificateKey struct{ Key string }

func (KeepCertificateKey) Describe() Description { return Description{} }

func (s KeepCertificateKey) Done(f *facts.Facts) bool {
	return string(f.Content(facts.CertificateKeyFile).OrZero()) == s.Key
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
