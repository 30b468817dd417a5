package goal

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// DefaultMinValid is how long a certificate has to last, unless the caller says otherwise.
const DefaultMinValid = 720 * time.Hour

const year = 365 * 24 * time.Hour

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

// CertsDetail names certificates.
type CertsDetail struct {
	External []string // They are due, and only an external CA can renew them.
	Expired  []string
}

func (Certs) Name() string     { return journal.Certs }
func (g Certs) Args() []string { return append([]string{"certs", "renew", "all"}, g.ExtraArgs...) }

func (Certs) Check(r Request) error {
	if r.operands() != nil {
		return failure.Usage("ensure certs takes no certificate name", "it renews those that are due; `kubeadm certs renew NAME` renews one")
	}
	return nil
}

func (g Certs) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(checkIsInCluster(f, out)) {
		return nil
	}
	if f.Journal.Find(journal.Config, journal.Upgrade) != nil { // It may run only since something has expired.
		g.MinValid = 0
	}
	due := g.findDue(f, out)
	kubelet := g.kubeletSteps(f, out)
	revivesKubelet := slices.ContainsFunc(kubelet, func(s step.Step) bool { return s.Describe().Risk.Repairs })
	restarts := g.restartsAfter(f, due, revivesKubelet, out)
	g.comment(len(due), restarts, revivesKubelet, out)
	noteOtherPods(f, pathsOf(due), out)
	for _, restart := range restarts {
		if expiredCertificates(f) == nil && f.Journal.Find(journal.Certs) == nil { // Otherwise this may be the only way out.
			out.refuse(checkNoEditWaits(f, restart.Component))
		}
	}

	op := &journal.Operation{Goal: journal.Certs}
	stages := []Stage{
		{Name: "back up", Steps: when(due != nil || (revivesKubelet && !wasRestarting(f, facts.Kubelet)), step.BackupBeforeRenewal(f.Now))},
		{Name: "renew", Operation: op, Steps: g.renewals(f, r, due)},
		{Name: facts.Kubelet, Operation: op, Steps: kubelet},
	}
	for _, component := range facts.StaticPods {
		stages = append(stages, takeCertificates(f, component, due, restarts, op)...)
	}
	return stages
}

// takeCertificates returns the stages after which a component has its new certificates. One that may take them as it runs is restarted only if it has not.
func takeCertificates(f *facts.Facts, component string, renewed []facts.NodeCertificate, restarts []step.Restart, op *journal.Operation) []Stage {
	if i := slices.IndexFunc(restarts, func(s step.Restart) bool { return s.Component == component }); i >= 0 {
		return []Stage{{Name: component, Operation: op, Steps: []step.Step{restarts[i]}}}
	}
	if !slices.ContainsFunc(renewed, func(c facts.NodeCertificate) bool { return c.User == component }) || f.Manifest(component).Absent() || isLeftToUndo(f, component) {
		return nil
	}
	return []Stage{
		{Name: component, Operation: op, Steps: []step.Step{step.AwaitReload{Component: component}}},
		{Name: component, Operation: op, Late: func(f *facts.Facts, _ *Report) []step.Step {
			return when(f.StaleCertificate(component) != nil, step.Restart{Component: component})
		}},
	}
}

func isLeftToUndo(f *facts.Facts, component string) bool {
	change := f.Journal.Find(journal.Config)
	return change != nil && slices.ContainsFunc(change.Files, func(file journal.ChangedFile) bool { return file.Component == component })
}

func pathsOf(certificates []facts.NodeCertificate) (paths []string) {
	for _, c := range certificates {
		paths = append(paths, c.Path)
	}
	return paths
}

// noteOtherPods names the static pods that hold on to a file which is replaced. To end one, such as kube-vip, may take the endpoint away.
func noteOtherPods(f *facts.Facts, replaced []string, out *Report) {
	files := map[string][]string{} // By pod.
	for _, file := range replaced {
		for _, pod := range f.OtherPodsWith(file) {
			files[pod] = append(files[pod], path.Base(file))
		}
	}
	for _, pod := range slices.Sorted(maps.Keys(files)) {
		label := cmdline.ShellQuoted("io.kubernetes.pod.name=" + pod + "-" + f.Name().OrZero())
		next := "the static pod " + pod + " keeps the earlier " + words.List(files[pod], "and") + " until it restarts: run `crictl stop $(crictl ps -q --label " + label + ")`"
		out.NextSteps = append(out.NextSteps, next)
		out.warn(next)
	}
}

// wasRestarting reports whether a renewal was cut off in the stage of a component.
func wasRestarting(f *facts.Facts, component string) bool {
	op := f.Journal.Find(journal.Certs)
	return op != nil && op.Stage == component
}

// hasRestartedAll reports whether a renewal that was cut off has left no process to restart or to wait for.
func hasRestartedAll(f *facts.Facts, op *journal.Operation) bool {
	return op.Stage != facts.Kubelet && !slices.ContainsFunc(facts.StaticPods, func(component string) bool {
		return f.StaleCertificate(component) != nil || (op.Stage == component && f.Component(component).Fault() != nil)
	})
}

func (g Certs) comment(renewals int, restarts []step.Restart, revivesKubelet bool, out *Report) {
	running := slices.DeleteFunc(slices.Clone(restarts), func(s step.Restart) bool { return s.IsDown })
	if renewals == 0 && len(running) == 0 && !revivesKubelet {
		out.holds("No certificate that kubeadm can renew expires within " + words.Duration(g.MinValid))
		return
	}
	certificates := words.Plural(renewals, "certificate")
	pods := words.Plural(len(running), "static pod")
	out.comment(fmt.Sprintf("Renewed %s and restarted %s", certificates, pods), fmt.Sprintf("Would renew %s and restart %s", certificates, pods))
	if revivesKubelet {
		out.Done += "; the kubelet runs with a valid certificate, which it rotates"
		out.Would += "; the kubelet would get a valid certificate, which it rotates"
	}
}

// expiredCertificates names those that keep the node from working. Nothing verifies the kubelet's
// own serving certificate, unless the operator has set that up.
func expiredCertificates(f *facts.Facts) (names []string) {
	all, _ := f.Certificates() // One that is broken is another fault.
	for _, c := range all {
		if c.Expires.Before(f.Now) && c.Path != facts.KubeletServingCert {
			names = append(names, c.Name)
		}
	}
	return names
}

// findDue returns the certificates to renew, and reports on the others.
func (g Certs) findDue(f *facts.Facts, out *Report) (due []facts.NodeCertificate) {
	all, broken := f.Certificates()
	out.Failure = checkCertificatesAreWhole(f, broken)
	limit := f.Now.Add(g.MinValid)
	if i := slices.IndexFunc(all, func(c facts.NodeCertificate) bool { return c.IsCA() && c.Expires.Before(limit) }); i >= 0 {
		out.Failure = failure.New(failure.CAExpiring, "the CA "+all[i].Name+" expires on "+all[i].Expires.Format(time.DateOnly)+", and kubeadm cannot renew a CA",
			"run `kubeadm-shim ensure ca` on each node, which extends it with its key; or lower --min-valid")
		if g.MinValid > year { // No new certificate would last that long either, so only what is urgent is renewed.
			limit = f.Now.Add(DefaultMinValid)
		}
	}

	detail := CertsDetail{Expired: expiredCertificates(f)}
	for _, c := range all {
		switch {
		case c.IsCA() || !c.Expires.Before(limit):
		case c.IsKubelets() && c.Path != facts.KubeletServingCert && c.Expires.Before(f.Now): // See kubeletSteps.
		case c.IsKubelets():
			out.warn(kubeletCertificateWarning(c))
		case c.External || (c.IsEtcds() && f.UsesExternalEtcd()): // kubeadm knows none of an external etcd's.
			detail.External = append(detail.External, c.Name)
			out.warn(c.Name + " expires on " + c.Expires.Format(time.DateOnly) + " and has to be renewed by its external CA")
		default:
			due = append(due, c)
		}
	}
	out.Detail = detail
	return due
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
		fault = cmp.Or(fault, ca.Err())
	}
	if fault == nil {
		return nil
	}
	return failure.New(failure.Unhealthy, fault.Error(),
		"put the file back from /var/backups/kubeadm-shim, or make it anew with `kubeadm init phase certs` or `kubeadm init phase kubeconfig`")
}

func (g Certs) renewals(f *facts.Facts, r Request, due []facts.NodeCertificate) (steps []step.Step) {
	for _, c := range due {
		steps = append(steps, step.Renew{Certificate: c, Call: g.renewal(f, r, c.Name), MinValid: g.MinValid, IsExpired: c.Expires.Before(f.Now)})
	}
	return steps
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

// restartsAfter restarts each static pod that is behind its certificates, or will be after the renewals. A client's certificate
// cannot be seen to be taken, and one that has expired has broken connections.
func (g Certs) restartsAfter(f *facts.Facts, renewed []facts.NodeCertificate, revivesKubelet bool, out *Report) (restarts []step.Restart) {
	for _, component := range facts.StaticPods {
		affected := slices.ContainsFunc(renewed, func(c facts.NodeCertificate) bool { return c.User == component })
		needsRestart := slices.ContainsFunc(renewed, func(c facts.NodeCertificate) bool {
			return c.User == component && (!f.ServedAt(c.CertificateFile).IsValid() || c.Expires.Before(f.Now))
		})
		isExpected := revivesKubelet || ((affected || wasRestarting(f, component)) && f.StartFault(component) == nil)
		switch process := f.Process(component); {
		case f.Manifest(component).Absent():
		case isLeftToUndo(f, component):
			out.warn(component + " is left to `kubeadm-shim ensure config`, whose undo restarts it")
		case process.Known() && (needsRestart || (component == facts.APIServer && g.isLoopbackDue(f))):
			restarts = append(restarts, step.Restart{Component: component, Since: f.Now})
		case process.Known() && f.StaleCertificate(component) != nil:
			restarts = append(restarts, step.Restart{Component: component})
		case process.Unreadable() && affected:
			out.refuse(failure.New(kubeadmwrap.ErrSystem, component+" cannot be restarted: "+process.Err().Error(), "run this in the node's own process namespace"))
		case isExpected && (process.Absent() || wasRestarting(f, component)):
			restarts = append(restarts, step.Restart{Component: component, IsDown: true})
		case process.Absent():
			out.warn(component + " is not running: " + process.Err().Error())
		}
	}
	return restarts
}

// isLoopbackDue reports whether the API server has run for so long that the certificate with which it talks to itself is about to expire.
// A new one may last only a year, so a longer MinValid does not count.
func (g Certs) isLoopbackDue(f *facts.Facts) bool {
	cert, err := f.LoopbackCertificate().Get()
	return err == nil && strings.Contains(cert.Subject.CommonName, "loopback") && cert.NotAfter.Before(f.Now.Add(min(g.MinValid, year/2)))
}
