package goal

import (
	"path"
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// renderJoin returns the manifests that a join would write for a stored configuration. Who the node is makes no difference to their files.
func renderJoin(f *facts.Facts, r Request, stored facts.StoredConfig) facts.Fact[render.Rendering] {
	const kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	c := render.Configuration{Cluster: stored.Text, Kubelet: kubelet, Patches: f.Patches(r.path("patches")).OrZero()}
	id := render.Identity{Name: "joining", Address: stored.UnusedAddress(), Socket: "unix:///unused.sock", Version: stored.Release().String(), ControlPlane: true}
	return f.Render(c, id)
}

// checkHasFiles refuses a control plane that lacks a file which the stored flags name, and which the join does not bring.
func checkHasFiles(f *facts.Facts, manifests render.Rendering) error {
	cluster, _ := document.Parse(manifests.Complete.Cluster) // kubeadm wrote it.
	certDir := path.Clean(cluster.Text("certificatesDir"))
	for _, component := range facts.StaticPods {
		pod := manifestIn(manifests, component)
		isBrought := func(file string) bool {
			return facts.IsKubeadms(certDir, file) || slices.Contains([]string{pod.HostPathOf("etcd-cafile"), pod.HostPathOf("etcd-certfile"), pod.HostPathOf("etcd-keyfile")}, file)
		}
		if err := f.Lacks(component, slices.DeleteFunc(facts.PathsOf(f.NamedBy(component, *pod)), isBrought)...); err != nil {
			return failure.New(failure.Unhealthy, "this control plane would not start: "+err.Error(), "copy it from another control plane; kubeadm does not")
		}
	}
	return nil
}

// checkCouldServe keeps a control plane from joining with an API server that could not start, or not read the cluster's data.
func checkCouldServe(f *facts.Facts, r Request, out *Report) error {
	target := f.Target(invitationOf(r)).OrZero()
	stored, err := target.Config.Get()
	if err != nil { // kubeadm says why, or waits for the cluster.
		return nil
	}
	manifests, err := renderJoin(f, r, stored).Get()
	if err != nil {
		out.warn("the files that the control plane needs are not checked: " + err.Error())
		return nil
	}
	if err := checkHasFiles(f, manifests); err != nil {
		return err
	}
	server := *manifestIn(manifests, facts.APIServer)
	unreadable := f.UnreadableInTarget(target, server)
	if unreadable.Unreadable() { // Under an external CA, nothing can ask etcd yet.
		out.warn("whether this node's keys read what etcd holds is not checked: " + unreadable.Err().Error())
		return nil
	}
	return RefusalOfKeys(unreadable, server)
}
