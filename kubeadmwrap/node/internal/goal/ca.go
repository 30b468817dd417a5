package goal

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// CA extends each CA that ends within MinValid, with its own key, and has this node use the latest certificate of each.
// The old and the new one work together, so the nodes go in any order, and nothing has to be undone.
type CA struct {
	MinValid, Valid time.Duration

	// What join-info has given.
	Certificates string
	Token        string
	CAHashes     []string
}

func (CA) Name() string   { return "ca" }
func (CA) Args() []string { return nil }

func (g CA) Check(Request) error {
	switch {
	case g.MinValid <= 0 || g.Valid <= g.MinValid:
		return failure.Usage("a new certificate would be due at once, since --valid is not above --min-valid", "raise --valid")
	case g.Certificates != "" && kubeapi.Certificates([]byte(g.Certificates)) == nil:
		return failure.Usage("ca_certificates holds no certificate", "pass the output of `kubeadm-shim join-info --ca` as it is")
	}
	return nil
}

// An authority is one of this node's CAs.
type authority struct {
	facts.CertificateFile
	own, latest *x509.Certificate
}

func (g CA) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(checkIsInCluster(f, out)) {
		return nil
	}
	if g.CAHashes != nil && !facts.SharesHash(g.CAHashes, f.CAHashes()) {
		out.refuse(failure.New(failure.OtherCluster, "the join data is of another cluster than this node's", "take it from a control plane of this node's cluster"))
	}
	all, err := g.authorities(f)
	if out.refuse(err) || out.Blockers != nil {
		return nil
	}
	backup := Stage{Name: "back up", Steps: []step.Step{step.BackupBeforeRenewal(f.Now)}}
	if steps := g.extensions(f, all, out); steps != nil {
		out.refuse(checkMayRestart(f))
		return out.round("Would extend the CA to "+f.Now.Add(g.Valid).Format(time.DateOnly)+", and restart what reads it", backup, Stage{Name: "extend", Steps: steps})
	}
	if files := filesWithLatest(f, all); files != nil {
		out.refuse(checkMayRestart(f))
		if !slices.ContainsFunc(all, func(a authority) bool { return !a.own.Equal(a.latest) }) { // The round before has made one.
			backup.Steps = nil
		}
		return out.round("Would give this node the CA's latest certificate, and restart what reads it",
			backup, Stage{Name: "install", Steps: []step.Step{step.Rewrite{Action: "put the CA's latest certificate in this node's files", Files: files}}})
	}
	out.holds("This node has and uses its CA, which lasts until " + all[0].latest.NotAfter.Format(time.DateOnly))
	return append(g.using(f, r, all, out), Stage{Name: "publish", Late: func(f *facts.Facts, _ *Report) []step.Step { return publishCAs(f, all) }})
}

// authorities begins with the cluster's own.
func (g CA) authorities(f *facts.Facts) (all []authority, _ error) {
	offered := append(kubeapi.Certificates([]byte(g.Certificates)), f.PublishedCAs()...)
	for i, file := range slices.DeleteFunc(f.CertificateFiles(), func(c facts.CertificateFile) bool { return !c.IsCA() }) {
		switch own := f.Certificate(file.Path); {
		case own.Known():
			all = append(all, authority{file, own.OrZero(), facts.Latest(own.OrZero(), offered)})
		case own.Unreadable() || i == 0:
			return nil, checkCertificatesAreWhole(f, own.Err())
		}
	}
	return all, nil
}

// checkMayRestart keeps a node from getting files that it could not bring into effect. After an expiry this is the only way out.
func checkMayRestart(f *facts.Facts) error {
	if expiredCertificates(f) != nil {
		return nil
	}
	return checkNoEditWaits(f, f.ComponentNames()...)
}

// extensions returns the steps for the CAs that are due, and reports those that this node cannot extend.
func (g CA) extensions(f *facts.Facts, all []authority, out *Report) (steps []step.Step) {
	for _, a := range all {
		ends := fmt.Sprintf("the CA %s ends on %s", a.Name, a.latest.NotAfter.Format(time.DateOnly))
		switch {
		case a.latest.NotAfter.After(f.Now.Add(g.MinValid)):
		case f.Role() != facts.ControlPlane:
			out.WaitingFor = []string{"a control plane"}
			out.Failure = failure.New(failure.Waiting, ends+", and only a control plane can extend it",
				"run `kubeadm-shim ensure ca` there, and then here again; if this node cannot reach the cluster, pipe `kubeadm-shim join-info --ca` to it with --stdin")
		case !f.Exists(a.Key()) || !facts.IsSelfSigned(a.own):
			out.Failure = failure.New(failure.CAExpiring, ends+", and is external: its key is not on this node, or another CA has signed it",
				"have a certificate with the same key and subject issued, put it in "+a.Path+" on each node, and run this again")
		default:
			extend := step.Extend{CA: a.CertificateFile, Life: g.Valid}
			if expiredCertificates(f) == nil { // So the restarts pass their guards first, and one control plane at a time makes a certificate.
				extend.Risk = step.Risk{Etcd: step.EtcdRestarts, Restarts: []string{facts.APIServer}}
			}
			steps = append(steps, extend)
		}
	}
	return steps
}

// filesWithLatest returns those that have another certificate of a CA. The CA's own file comes last, so that its time is that of them all.
func filesWithLatest(f *facts.Facts, all []authority) (files []step.File) {
	for _, a := range all {
		before := len(files)
		for _, c := range f.CertificateFiles() {
			old := string(f.Content(c.Path).OrZero())
			if text := facts.KubeconfigWithCA(old, a.latest); text != old {
				files = append(files, step.File{Path: c.Path, Text: text})
			}
		}
		if len(files) > before || !a.own.Equal(a.latest) {
			files = append(files, step.File{Path: a.Path, Text: facts.WithCA(string(f.Content(a.Path).OrZero()), a.latest)})
		}
	}
	return files
}

// using returns the stages after which each process has the CAs as they are in their files. They also renew what has expired.
func (g CA) using(f *facts.Facts, r Request, all []authority, out *Report) []Stage {
	certs, found := Certs{Token: g.Token, CAHashes: g.CAHashes}, Report{}
	if all[0].latest.NotAfter.Before(f.Now) { // Nothing would work with it.
		return nil
	}
	due := certs.findDue(f, &found)
	kubelet := certs.kubeletSteps(f, &found)
	revivesKubelet := slices.ContainsFunc(kubelet, func(s step.Step) bool { return s.Describe().Risk.Repairs })
	out.refuse(found.Blockers...)
	out.Failure = cmp.Or(out.Failure, found.Failure)

	op := &journal.Operation{Goal: journal.Certs}
	stages := []Stage{{Name: "renew", Operation: op, Steps: certs.renewals(f, r.with(certs.Args()), due)}, {Name: facts.Kubelet, Operation: op, Steps: kubelet}}
	restarts := restartsFor(f, all, due)
	if isOlder(f, facts.Kubelet, writtenFor(f, facts.Kubelet, all)) && !revivesKubelet && found.Failure == nil {
		restarts = append(restarts, restartKubelet)
	}
	for _, s := range restarts {
		stages = append(stages, Stage{Name: s.Component, Operation: op, Steps: []step.Step{s}})
	}
	if restarts != nil || kubelet != nil {
		out.refuse(checkMayRestart(f))
		out.Would = "Would restart what has an earlier certificate of the CA"
		out.NextSteps = append(out.NextSteps, "before the CA's old end: run this on every other node, replace your copies of kubeconfigs and of ca.crt, and restart the pods that talk to the API")
		noteOtherPods(f, []string{facts.AdminConf, facts.SuperAdminConf, all[0].Path}, out)
	}
	if due != nil {
		out.Done += "; it has renewed " + words.Plural(len(due), "certificate")
	}
	return stages
}

// restartsFor restarts each static pod that is behind a CA or a certificate of its own, or will be after the renewals.
func restartsFor(f *facts.Facts, all []authority, renewed []facts.NodeCertificate) (restarts []step.Restart) {
	for _, component := range facts.StaticPods {
		s := step.Restart{Component: component, Since: writtenFor(f, component, all), IsDown: f.Process(component).Absent()}
		s.LocksOut = component == facts.Etcd && f.Etcd().Unreadable()
		followsEtcd := component == facts.APIServer && restarts != nil
		if followsEtcd || slices.ContainsFunc(renewed, func(c facts.NodeCertificate) bool { return c.User == component }) {
			s.Since = f.Now
		}
		switch {
		case !f.Manifest(component).Known():
		case followsEtcd:
			restarts[0].Client = &s
		case isOlder(f, component, s.Since) || f.StaleCertificate(component) != nil || (s.IsDown && isExtended(all)):
			restarts = append(restarts, s)
		}
	}
	return restarts
}

func isExtended(all []authority) bool {
	return slices.ContainsFunc(all, func(a authority) bool { return facts.IsExtension(a.own) })
}

func isOlder(f *facts.Facts, component string, t time.Time) bool {
	return f.Process(component).Known() && !f.StartedAfter(component, t)
}

// writtenFor returns when the last of the CAs that a component reads was written.
func writtenFor(f *facts.Facts, component string, all []authority) (last time.Time) {
	for _, a := range all {
		isRead := component == facts.APIServer || a.IsEtcds() == (component == facts.Etcd)
		if written := f.Written(a.Path); isRead && written.After(last) && !written.After(f.Now) {
			last = written
		}
	}
	return last
}

// publishCAs returns the steps after which the cluster offers this control plane's certificates to the other nodes, and to those that join.
func publishCAs(f *facts.Facts, all []authority) []step.Step {
	if f.Role() != facts.ControlPlane {
		return nil
	}
	var extended []*x509.Certificate
	for _, a := range all {
		if facts.IsExtension(a.latest) {
			extended = append(extended, a.latest)
		}
	}
	text := string(facts.EncodeCertificates(extended...))
	info := step.Publish{Action: "publish the CA in cluster-info", Path: facts.ClusterInfoPath, Key: "kubeconfig", Edit: func(kubeconfig string) string {
		published := casIn([]byte(kubeconfig))
		return facts.KubeconfigWithCA(kubeconfig, facts.Latest(all[0].latest, published))
	}}
	isShared := strings.Contains(string(f.Shared(facts.ExtendedCAs)), text)
	return slices.Concat(when(!isShared, step.KeepHistory{Shared: facts.ExtendedCAs, Text: text}), when(!info.Done(f), info))
}
