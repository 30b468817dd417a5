package node

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

const clusterConfiguration = "ClusterConfiguration."

// compare reports the settings that the request names and the running node does not have.
func (a *attempt) compare(b *build) {
	differs := func(setting, wanted, actual string) {
		if wanted != "" && wanted != actual {
			hide := mask.Masker{}.Text
			a.Differences = append(a.Differences, Difference{setting, hide(wanted), hide(actual)})
			a.warn(hide(fmt.Sprintf("%s is %q on this node, not %q; ensure does not change a running node", setting, actual, wanted)))
		}
	}
	differs("node-name", strings.ToLower(b.get("node-name", b.kind+"nodeRegistration.name")), a.name())
	if socket := b.get("cri-socket", b.kind+"nodeRegistration.criSocket"); plainSocket(socket) != plainSocket(runtimeSocket()) {
		differs("cri-socket", socket, runtimeSocket())
	}
	if a.journal.Role != "" {
		differs("patches", b.patches(b.kind+"patches.directory"), a.journal.Patches)
	}

	api := a.manifests[apiServer]
	if api != nil {
		local := b.kind + "localAPIEndpoint."
		if b.goal == "join" {
			local = b.kind + "controlPlane.localAPIEndpoint."
		}
		if address := b.get("apiserver-advertise-address", local+"advertiseAddress"); !net.ParseIP(address).IsUnspecified() {
			differs("apiserver-advertise-address", address, api.flag("advertise-address"))
		}
		differs("apiserver-bind-port", b.get("apiserver-bind-port", local+"bindPort"), api.flag("secure-port"))
	}
	if api != nil && b.goal == "init" {
		a.compareCluster(b, differs)
	}
	if len(a.Differences) == 0 && a.journal.Settings != "" && a.journal.Settings != b.digest() && a.journal.Built == b.goal {
		differs("other settings", "as given now", "as given when the node was built")
	}
}

func (a *attempt) compareCluster(b *build, differs func(setting, wanted, actual string)) {
	api := a.manifests[apiServer]
	endpoint := cmp.Or(b.get("control-plane-endpoint", clusterConfiguration+"controlPlaneEndpoint"), a.client.ControlPlaneEndpoint)
	differs("control-plane-endpoint", withPort(endpoint, api.flag("secure-port")), a.endpoint())
	differs("pod-network-cidr", b.get("pod-network-cidr", clusterConfiguration+"networking.podSubnet"), a.manifests[controllerManager].flag("cluster-cidr"))
	differs("service-cidr", b.get("service-cidr", clusterConfiguration+"networking.serviceSubnet"), api.flag("service-cluster-ip-range"))
	differs("image-repository", b.get("image-repository", clusterConfiguration+"imageRepository"), api.Image[:max(0, strings.LastIndexByte(api.Image, '/'))])
	if v, err := flagmap.ParseVersion(b.get("kubernetes-version", clusterConfiguration+"kubernetesVersion")); err == nil {
		differs("kubernetes-version", v.String(), imageVersion(api.Image).String())
	}

	if certs := readCertificates(a.pki + "/apiserver.crt"); certs != nil {
		names := slices.Clone(certs[0].DNSNames)
		for _, ip := range certs[0].IPAddresses {
			names = append(names, ip.String())
		}
		missing := filter(b.list("apiserver-cert-extra-sans", clusterConfiguration+"apiServer.certSANs"), func(name string) bool {
			return !slices.Contains(names, name) && certs[0].VerifyHostname(name) != nil
		})
		differs("apiserver-cert-extra-sans", strings.Join(missing, ","), strings.Join(names, ","))
	}
	for _, c := range [][2]string{{"apiServer", apiServer}, {"controllerManager", controllerManager}, {"scheduler", scheduler}, {"etcd.local", etcd}} {
		args, _ := b.field(clusterConfiguration + c[0] + ".extraArgs").([]any)
		for _, item := range args {
			arg, _ := item.(map[string]any)
			name, value := fmt.Sprint(arg["name"]), fmt.Sprint(arg["value"])
			// A flag that the node lacks altogether may have been renamed or dropped for its release.
			if pod := a.manifests[c[1]]; pod.flag(name) != "" && !slices.Contains(pod.Command, "--"+name+"="+value) && name != "feature-gates" {
				differs(c[0]+".extraArgs."+name, value, pod.flag(name))
			} else if pod.flag(name) == "" && a.journal.Settings != b.digest() {
				differs(c[0]+".extraArgs."+name, value, "")
			}
		}
	}
}

func plainSocket(socket string) string {
	return strings.TrimPrefix(strings.TrimPrefix(socket, "unix://"), "/var")
}
