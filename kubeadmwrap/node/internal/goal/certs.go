package goal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// DefaultMinValid is how long a certificate has to last, unless the caller says otherwise.
const DefaultMinValid = 720 * time.Hour

// Certs renews the certificates that expire within MinValid, and restarts the static pods that
// hold an older certificate than its file. It also brings back a kubelet whose certificate has
// expired. Its Detail is a CertsDetail.
type Certs struct {
	MinValid  time.Duration
	ExtraArgs []string

	// Token lets a kubelet ask the cluster for a certificate. CAHashes are those that came with it.
	Token    string
	CAHashes []string
}

// CertsDetail lists the certificates that are due, and that only an external CA can renew.
type CertsDetail struct{ External []string }

func (Certs) Name() string     { return "certs" }
func (g Certs) Args() []string { return append([]string{"certs", "renew", "all"}, g.ExtraArgs...) }

func (g Certs) Decide(f *facts.Facts, r Request) Plan {
	if r.operands() != nil {
		return Plan{}.refuse(failure.Usage("ensure certs takes no certificate name", "it renews those that are due; `kubeadm certs renew NAME` renews one"))
	}
	p := planFor(f)
	if p.Refusal != nil {
		return p
	}
	p, due := g.findDue(p, f)
	for _, c := range due {
		p.Steps = append(p.Steps, step.Renew{Certificate: c, Call: g.renewal(f, r, c.Name)})
	}
	p = g.addKubelet(p, f)
	if p.Refusal != nil {
		return p
	}
	revivesKubelet := slices.ContainsFunc(p.Steps, startsKubelet)
	if due != nil || (revivesKubelet && !wasLeftUnrestarted(f)) {
		p.Steps = slices.Insert(p.Steps, 0, step.Step(step.BackupBeforeRenewal(f.Now)))
	}

	// The guards cannot ask etcd with expired certificates, and allow no restart without a kubelet.
	locksOutOfEtcd := func(c facts.NodeCertificate) bool { return c.IsEtcds() && c.Expires.Before(f.Now) }
	restartsLater := revivesKubelet || slices.ContainsFunc(due, locksOutOfEtcd)
	if !restartsLater {
		p = addRestarts(p, f, due)
	}
	p = g.withComments(p, len(due), revivesKubelet)
	if due == nil && !revivesKubelet {
		return p
	}

	p.Next = func(after *facts.Facts, err error) Plan {
		next := Plan{Failure: cmp.Or(err, p.Failure)}.holds(p.Done)
		if err != nil {
			return next
		}
		if _, stillDue := g.findDue(Plan{}, after); stillDue != nil {
			next.warn("a new certificate lasts less than " + words.Duration(g.MinValid) + ", so every run will renew again")
		}
		if restartsLater {
			next = g.withComments(addRestarts(next, after, due), len(due), revivesKubelet)
			next.Next = next.blameQuorum
		}
		return next
	}
	return p
}

// blameQuorum ends a plan. Where all control planes have expired, the first cannot come back alone.
func (p Plan) blameQuorum(f *facts.Facts, err error) Plan {
	if cluster := f.Etcd().Value; errors.Is(err, failure.Unhealthy) && cluster.Others() != nil && !cluster.HasQuorum() {
		err = failure.New(failure.Quorum, "this node's certificates are renewed, and its etcd waits for "+cluster.Others().Down().String(),
			"run `kubeadm-shim ensure certs` on the other control planes, and then here again")
	}
	return Plan{Failure: cmp.Or(err, p.Failure)}.holds(p.Done)
}

func startsKubelet(s step.Step) bool {
	switch s.(type) {
	case step.RestartKubelet, step.BootstrapKubelet:
		return true
	}
	return false
}

func (g Certs) withComments(p Plan, renewals int, revivesKubelet bool) Plan {
	restarts := 0
	for _, s := range p.Steps {
		if _, isRestart := s.(step.Restart); isRestart {
			restarts++
		}
	}
	if renewals == 0 && restarts == 0 && !revivesKubelet {
		return p.holds("No certificate that kubeadm can renew expires within " + words.Duration(g.MinValid))
	}
	certificates := words.Plural(renewals, "certificate")
	pods := words.Plural(restarts, "static pod")
	p.Done = fmt.Sprintf("Renewed %s and restarted %s", certificates, pods)
	p.Would = fmt.Sprintf("Would renew %s and restart %s", certificates, pods)
	if revivesKubelet {
		p.Done += "; the kubelet runs with a valid certificate, which it rotates"
		p.Would += "; the kubelet would get a valid certificate, which it rotates"
	}
	return p
}

// findDue returns the certificates to renew, and adds to the plan what is said of the others.
func (g Certs) findDue(p Plan, f *facts.Facts) (_ Plan, due []facts.NodeCertificate) {
	all, broken := f.Certificates()
	p.Failure = checkCertificatesAreWhole(f, broken)
	limit := f.Now.Add(g.MinValid)
	if i := slices.IndexFunc(all, func(c facts.NodeCertificate) bool { return c.IsCA() && c.Expires.Before(limit) }); i >= 0 {
		p.Failure = failure.New(failure.CAExpiring, "the CA "+all[i].Name+" expires on "+all[i].Expires.Format(time.DateOnly)+", and kubeadm cannot renew a CA",
			`rotate it as "Manual Rotation of CA Certificates" in the Kubernetes documentation says, or lower --min-valid`)
		limit = f.Now.Add(min(g.MinValid, DefaultMinValid)) // Only what is urgent is renewed meanwhile.
	}

	var detail CertsDetail
	for _, c := range all {
		switch {
		case c.IsCA() || !c.Expires.Before(limit):
		case c.IsKubelets() && c.Path != facts.KubeletServingCert && c.Expires.Before(f.Now): // See addKubelet.
		case c.IsKubelets():
			p.warn(kubeletCertificateWarning(c))
		case c.External || (c.IsEtcds() && f.UsesExternalEtcd()): // kubeadm knows none of an external etcd's.
			detail.External = append(detail.External, c.Name)
			p.warn(c.Name + " expires on " + c.Expires.Format(time.DateOnly) + " and has to be renewed by its external CA")
		default:
			due = append(due, c)
		}
	}
	p.Detail = detail
	return p, due
}

func kubeletCertificateWarning(c facts.NodeCertificate) string {
	expires := " expires on " + c.Expires.Format(time.DateOnly)
	if c.Path == facts.KubeletServingCert {
		return "the kubelet's serving certificate" + expires + "; if it is self-signed, delete " + c.Path + " and its key, and restart the kubelet"
	}
	return "the kubelet's certificate" + expires + "; the kubelet renews it by itself, if rotation is on"
}

// checkCertificatesAreWhole keeps a certificate that cannot be read from passing as one that is not due.
func checkCertificatesAreWhole(f *facts.Facts, broken error) error {
	fault := broken
	for _, component := range facts.StaticPods {
		fault = cmp.Or(fault, f.MissingInput(component))
	}
	if ca := f.Certificate(f.CertDir() + "/ca.crt"); f.Role() == facts.ControlPlane && !ca.Known() {
		fault = cmp.Or(fault, ca.Err)
	}
	if fault == nil {
		return nil
	}
	return failure.New(failure.Unhealthy, fault.Error(),
		"put the file back from /var/backups/kubeadm-shim, or make it anew with `kubeadm init phase certs` or `kubeadm init phase kubeconfig`")
}

// renewal returns the call for one certificate. kubeadm takes the node's address from the API
// server's mirror pod, and waits a minute for one that is not there; a config file spares it that.
func (g Certs) renewal(f *facts.Facts, r Request, name string) step.Call {
	call := step.Call{Args: []string{"certs", "renew", name}}
	switch {
	case r.Config != nil:
	case f.StoredConfig().Known() && !f.MirrorPod(facts.APIServer).Known() && !r.Settings.Has("cert-dir"):
		call.Args = append(call.Args, "--config=kubeadm-config")
		call.Config = configOfNode(f)
	case f.CertDir() != facts.DefaultCertDir:
		call.Args = append(call.Args, "--cert-dir="+f.CertDir())
	}
	call.Args = append(call.Args, g.ExtraArgs...)
	return call
}

// addRestarts restarts each static pod that is behind its certificates, or will be after the renewals.
func addRestarts(p Plan, f *facts.Facts, renewed []facts.NodeCertificate) Plan {
	for _, component := range facts.StaticPods {
		affected := slices.ContainsFunc(renewed, func(c facts.NodeCertificate) bool { return c.User == component })
		interrupted := slices.Contains(f.Journal.Steps, step.RestartAction(component))
		switch process := f.Process(component); {
		case f.Manifest(component).Absent():
		case process.Known() && (affected || f.StaleCertificate(component) != nil):
			p.Steps = append(p.Steps, step.Restart{Component: component})
		case process.Unreadable() && affected:
			return p.refuse(failure.New(kubeadmwrap.ErrSystem, component+" cannot be restarted: "+process.Err.Error(), "run this in the node's own process namespace"))
		case !process.Absent():
		case (affected || interrupted) && f.StartFault(component) == nil:
			p.Steps = append(p.Steps, step.AwaitRestart(component))
		default:
			p.warn(component + " is not running: " + process.Err.Error())
		}
	}
	return p
}
