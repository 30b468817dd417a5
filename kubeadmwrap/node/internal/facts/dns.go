package facts

import (
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
)

// CoreDNS is what kubeadm's upgrade takes for that addon.
type CoreDNS struct {
	Versions []string // The image's tag in each Deployment that has the addon's label.
	Corefile string
}

// CoreDNS is absent if the cluster lacks its ConfigMap.
func (f *Facts) CoreDNS() Fact[CoreDNS] {
	type deployment struct {
		Spec struct{ Template kubeapi.Pod }
	}
	return fact.Derive(f.ConfigMap("coredns"), func(data map[string]string) (CoreDNS, error) {
		dns := CoreDNS{Corefile: data["Corefile"]}
		deployments := getOwn[list[deployment]](f, "/apis/apps/v1/namespaces/kube-system/deployments?labelSelector=k8s-app%3Dkube-dns")
		for _, d := range deployments.OrZero().Items {
			_, tag := drift.SplitImage(d.Spec.Template.Image())
			tag, _, _ = strings.Cut(tag, "@")
			dns.Versions = append(dns.Versions, strings.TrimLeft(tag, "v"))
		}
		return dns, deployments.Err()
	})
}
