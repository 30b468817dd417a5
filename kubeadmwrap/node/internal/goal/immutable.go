package goal

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Why something cannot change in place.
const (
	podsHaveAddresses     = "nodes and pods have their addresses from it"
	servicesHaveAddresses = "services, certificates and kubelets have addresses from it"
	isWhereTheDataIs      = "the cluster's data is there"
	isWhoTheNodeIs        = "the cluster knows this node by it"
)

// fixedFields are those of the ClusterConfiguration that cannot change in place.
var fixedFields = []struct{ field, why string }{
	{"networking.podSubnet", podsHaveAddresses},
	{"networking.serviceSubnet", servicesHaveAddresses},
	{"networking.dnsDomain", "every pod, and the cluster's DNS, was set up with it"},
	{endpointField, "every node's kubeconfigs and certificates have it"},
	{"clusterName", "the kubeconfigs have it"},
	{"certificatesDir", "the certificates are there"},
	{dataDirField, isWhereTheDataIs},
	{"featureGates.RootlessControlPlane", "it decides who owns the keys and etcd's data"},
	{"featureGates.UnversionedKubeletConfigMap", "it decides where the kubelets' configuration is stored"},
}

// fixedSettings are those of a component that cannot change in place, whichever field or patch would do it.
var fixedSettings = []struct{ component, setting, why string }{
	{facts.APIServer, "advertise-address", isWhoTheNodeIs},
	{facts.APIServer, "secure-port", isWhoTheNodeIs},
	{facts.APIServer, "service-cluster-ip-range", servicesHaveAddresses},
	{facts.APIServer, "etcd-prefix", isWhereTheDataIs},
	{facts.ControllerManager, "cluster-cidr", podsHaveAddresses},
	{facts.ControllerManager, "service-cluster-ip-range", servicesHaveAddresses},
	{facts.Etcd, "name", isWhoTheNodeIs},
	{facts.Etcd, "initial-advertise-peer-urls", isWhoTheNodeIs},
	{facts.Kubelet, "staticPodPath", "kubeadm keeps the control plane there"},
}

func immutable(setting, from, to, why string) error {
	return failure.New(failure.Immutable, fmt.Sprintf("%s cannot change in place from %q to %q: %s", setting, from, to, why),
		"leave it as it is, in the stored configuration too; another value needs a new cluster, or for a setting of one node, a new node in its place")
}

// keepFixedFields gives the fixed fields their stored values, and refuses one that says otherwise.
func keepFixedFields(f *facts.Facts, cluster, stored document.Document) error {
	if err := keepKindOfEtcd(cluster, stored); err != nil {
		return err
	}
	for _, row := range fixedFields {
		given := cluster.Text(row.field)
		kept := stored.Text(row.field)
		if row.field == dataDirField && path.Clean(given) == f.EtcdData().OrZero() { // It follows the data, as after a restore by hand.
			continue
		}
		switch {
		case given == "" || plainField(row.field, given) == plainField(row.field, kept):
		case row.field == endpointField:
			return failure.New(failure.Immutable, fmt.Sprintf("this does not change %s from %q to %q: %s", row.field, kept, given, row.why),
				"leave it out, or first run `"+endpointCommand(given)+"` on each node")
		default:
			return immutable(row.field, kept, given, row.why)
		}
		cluster.Set(row.field, stored.Get(row.field))
	}
	return nil
}

// plainField gives one spelling to the values of a field that mean the same.
func plainField(field, value string) string {
	switch {
	case field == endpointField:
		return canonical(facts.WithPort(value, ""))
	case strings.HasSuffix(field, "Dir"):
		return path.Clean(value)
	}
	return canonical(value)
}

func keepKindOfEtcd(cluster, stored document.Document) error {
	const why = "kubeadm does not move the cluster's data"
	switch wasExternal := stored.Get("etcd.external") != nil; {
	case wasExternal && cluster.Get("etcd.local") != nil:
		return immutable("etcd", "external", "local", why)
	case !wasExternal && cluster.Get("etcd.external") != nil:
		return immutable("etcd", "local", "external", why)
	case cluster.Get("etcd.external") == nil:
		cluster.Set("etcd.external", stored.Get("etcd.external"))
	}
	return nil
}

// checkNodeFlags refuses a flag that would make this another node. A file may be another node's, and so is not asked.
func checkNodeFlags(s survey, r Request) error {
	own := [][2]string{{"node-name", s.id.Name}, {"cri-socket", s.id.Socket}}
	if s.id.ControlPlane {
		own = append(own, [2]string{"apiserver-advertise-address", s.id.Address}, [2]string{"apiserver-bind-port", s.id.Port})
	}
	plain := func(value string) string { return canonical(plainSocket(strings.ToLower(value))) }
	for _, row := range own {
		given := cmdline.Parse(r.Args).Get(row[0])
		if !slices.Contains([]string{"", "0", "0.0.0.0", "::", plain(row[1])}, plain(given)) {
			return immutable("--"+row[0], row[1], given, isWhoTheNodeIs)
		}
	}
	return nil
}

// checkExternalNames refuses a new name for a certificate that this node cannot sign.
func checkExternalNames(f *facts.Facts, cluster, stored document.Document) error {
	for _, c := range namedCertificates {
		added := without(c.listedIn(cluster), c.listedIn(stored))
		if len(added) == 0 || f.Role() != facts.ControlPlane || !c.isExternal(f) {
			continue
		}
		if missing := without(added, c.actualNames(f)); len(missing) > 0 {
			return failure.New(failure.Immutable, c.file(f).Path+" cannot get the name "+missing[0]+": the key of its CA is not on this node",
				"have the external CA sign a certificate with that name, put it in place, and run this again")
		}
	}
	return nil
}

// checkFixedSettings refuses the first change that a component cannot take in place.
func checkFixedSettings(changes []drift.Change) error {
	for _, change := range changes {
		for _, row := range fixedSettings {
			if change.Component == row.component && change.Setting == row.setting {
				return immutable(change.Component+"'s "+change.Setting, change.From, change.To, row.why)
			}
		}
		if change.Component == facts.Etcd && change.Setting == "force-new-cluster" && change.To != "" && change.To != "false" {
			return immutable("etcd's "+change.Setting, change.From, change.To, "it would drop the other members at each start")
		}
	}
	return nil
}

// checkEtcdMinor leaves a new minor release of etcd to an upgrade.
func checkEtcdMinor(changes []drift.Change) error {
	for _, change := range changes {
		isEtcdImage := change.Component == facts.Etcd && change.Setting == drift.Image
		if isEtcdImage && facts.ImageVersion(change.From).Minor() != facts.ImageVersion(change.To).Minor() {
			return failure.New(failure.Immutable, "etcd cannot go from "+change.From+" to "+change.To+" in place: there may be no way back from another minor release",
				"keep etcd.local.imageTag within its minor release, and leave the rest to `ensure upgrade`")
		}
	}
	return nil
}

// checkKeepsTokens refuses an API server that would no longer know the issuer of the tokens which the pods have.
func checkKeepsTokens(f, after *facts.Facts) error {
	const flag = "service-account-issuer"
	issuer, next := cmp.Or(f.Manifest(facts.APIServer).OrZero().Flags(flag)...), after.Manifest(facts.APIServer).OrZero().Flags(flag)
	if issuer == "" || slices.Contains(next, issuer) || f.Component(facts.APIServer).Fault() != nil {
		return nil
	}
	return failure.New(failure.Immutable, fmt.Sprintf("the API server would refuse the token of every pod, since its %s would no longer be %q", flag, issuer), step.IssuerHint)
}
