package goal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// Fault returns why a node that is not absent is not healthy, or nil. It is the node's own
// health: what is wrong elsewhere in the cluster is among the Warnings.
func Fault(f *facts.Facts, a Assessment) error {
	if expired := expiredCertificates(f); expired != nil {
		return errors.New("the certificate " + expired[0] + " has expired")
	}
	switch {
	case a.State == Partial:
		return errors.New("the node is half-finished: " + a.Why())
	case f.Hidden() != nil:
		return f.Hidden()
	case lostAddress(f) != nil:
		return lostAddress(f)
	case alarmFault(f) != nil:
		return alarmFault(f)
	case f.ComponentFaults() != nil:
		return f.ComponentFaults()
	case a.State == Unknown:
		return errors.New(a.Why())
	}

	_, broken := f.Certificates()
	fault := cmp.Or(broken, f.Certificate(facts.KubeletConf).Err())
	for _, component := range f.ComponentNames() {
		fault = cmp.Or(fault, f.MissingInput(component))
	}
	asKubelet := f.ObjectAs(f.Kubeconfig(facts.KubeletConf), facts.NodePath(f.Name().OrZero()))
	switch {
	case fault != nil:
		return fault
	case kubeapi.IsForbidden(asKubelet.Err()):
		return errors.New("the kubelet is forbidden to read its own Node; the API server's authorization has to include Node")
	case kubeapi.IsUnauthorized(asKubelet.Err()):
		return errors.New("the API server does not take the kubelet's certificate; its client-ca-file has to have the cluster's CA")
	case !f.Node().Known():
		return fmt.Errorf("the Node cannot be read from the cluster: %w", f.Node().Err())
	case f.Journal.Operation != nil:
		return errors.New(unfinished(f) + "; run " + commandToFinish(f))
	}
	return nil
}

// lostAddress names one that etcd or the kubelet needs, and that the machine no longer has. An API server may advertise one that is shared.
func lostAddress(f *facts.Facts) error {
	etcd := f.Manifest(facts.Etcd).OrZero()
	for _, user := range [][2]string{{facts.Etcd, etcd.Flag("listen-peer-urls")}, {facts.Etcd, etcd.Flag("listen-client-urls")}, {"the kubelet", f.KubeletFlag("node-ip")}} {
		for address := range strings.SplitSeq(user[1], ",") {
			if f.LacksAddress(address) {
				return fmt.Errorf("%s is set to use %s, and this machine no longer has that address; give it back, or reset the node and join it again", user[0], address)
			}
		}
	}
	return nil
}

// Warnings returns what an operator should know of a node, healthy or not.
func Warnings(f *facts.Facts, a Assessment) []string {
	warnings := slices.Clone(a.Warnings)
	if f.Hidden() != nil {
		return warnings
	}
	warnings = append(warnings, etcdWarnings(f)...)

	stored := f.StoredConfig().OrZero().Release()
	running := facts.ImageVersion(f.Manifest(facts.APIServer).OrZero().Image)
	if stored.String() != "" && running.String() != "" && stored.Compare(running) != 0 {
		warnings = append(warnings, fmt.Sprintf("the cluster stores kubernetesVersion %v, and this control plane runs %v; "+
			"finish the upgrade, or correct it with `kubectl -n kube-system edit configmap kubeadm-config`", stored, running))
	}
	if all := f.KnownSnapshots(); all != nil && !all[len(all)-1].IsGood() {
		warnings = append(warnings, "the newest snapshot is not a good one: "+all[len(all)-1].FlawText())
	}
	if f.KubeletUnit().IsDisabled {
		warnings = append(warnings, "the kubelet is not enabled, so this node stays down after a reboot; run `systemctl enable kubelet`")
	}
	for _, file := range f.StrayManifests() {
		warnings = append(warnings, "the kubelet reads "+file+" as a static pod too; move it out of that directory")
	}
	certificates, _ := f.Certificates() // Fault reports one that is broken.
	for _, c := range certificates {
		if c.Path == facts.KubeletServingCert && c.Expires.Before(f.Now.Add(DefaultMinValid)) {
			warnings = append(warnings, kubeletCertificateWarning(c))
		}
		if c.IsCA() && c.Expires.Before(f.Now.Add(year)) {
			warnings = append(warnings, "the CA "+c.Name+" expires on "+c.Expires.Format(time.DateOnly)+", and with it all that it has signed; run `kubeadm-shim ensure ca` on each node")
		}
	}
	if address := f.Manifest(facts.APIServer).OrZero().Flag("advertise-address"); f.LacksAddress(address) && lostAddress(f) == nil {
		warnings = append(warnings, "the API server advertises "+address+", which is no address of this machine")
	}
	if approval := awaitedApproval(f); approval != "" {
		warnings = append(warnings, approval)
	}
	return append(warnings, fileWarnings(f)...)
}

func fileWarnings(f *facts.Facts) (warnings []string) {
	for _, file := range f.AllOperatorFiles() {
		isLoaded, err := f.Loaded(file).Get()
		kept := f.Kept(file)
		switch {
		case err == nil && !isLoaded:
			warnings = append(warnings, file.Path+" has been changed, and "+file.Component+" does not run with that yet; run `kubeadm-shim ensure config`")
		case f.Process(file.Component).Absent() && kept.Known() && !bytes.Equal(kept.OrZero(), f.Content(file.Path).OrZero()):
			warnings = append(warnings, file.Path+" has been changed since "+file.Component+" last worked; the earlier content is in "+file.KeptPath())
		}
	}
	return warnings
}

// etcdWarnings name the other members that are down.
func etcdWarnings(f *facts.Facts) (warnings []string) {
	cluster := f.Etcd()
	if cluster.Unreadable() && f.Manifest(facts.Etcd).Known() {
		return []string{"etcd's members cannot be listed: " + cluster.Err().Error()}
	}
	for _, member := range cluster.OrZero().Others().Down() {
		warnings = append(warnings, fmt.Sprintf("the etcd member %v is down (%v), so no control plane can join; %s",
			member, member.Fault, WayOutFor(member, cluster.OrZero())))
	}
	return warnings
}
