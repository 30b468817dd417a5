package configfile

import (
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// A road is a way by which settings reach a component.
type road uint8

const (
	byExtraArgs road = 1 << iota // In the config file, or in --*-extra-args.
	byDocument                   // KubeletConfiguration and KubeProxyConfiguration.
	byPatches

	byFile = byExtraArgs | byDocument
)

// A writerRule says that some commands set components up, or store their settings for other nodes.
// Any other call works whatever those settings are, and is not held up by them.
type writerRule struct {
	on    []string
	phase string // As --skip-phases names it.
	of    component.Set
	roads road
}

const clusterComponents = component.ControlPlane | component.Etcd

var writerRules = []writerRule{
	{[]string{"init", "init phase control-plane all", "init phase control-plane apiserver"}, "control-plane/apiserver", component.APIServer, byExtraArgs | byPatches},
	{[]string{"init", "init phase control-plane all", "init phase control-plane controller-manager"}, "control-plane/controller-manager", component.ControllerManager, byExtraArgs | byPatches},
	{[]string{"init", "init phase control-plane all", "init phase control-plane scheduler"}, "control-plane/scheduler", component.Scheduler, byExtraArgs | byPatches},
	{[]string{"init", "init phase etcd local"}, "etcd/local", component.Etcd, byExtraArgs | byPatches},
	{[]string{"init", "init phase kubelet-start"}, "kubelet-start", component.Kubelet, byFile | byPatches},
	{[]string{"init", "init phase upload-config all", "init phase upload-config kubeadm", "config upload *"}, "upload-config/kubeadm", clusterComponents, byExtraArgs},
	{[]string{"init", "init phase upload-config all", "init phase upload-config kubelet", "config upload *"}, "upload-config/kubelet", component.Kubelet, byDocument},
	{[]string{"init", "init phase addon all", "init phase addon kube-proxy"}, "addon/kube-proxy", component.Proxy, byDocument},

	{[]string{"join", "join phase kubelet-start"}, "kubelet-start", component.Kubelet, byExtraArgs | byPatches},
	{[]string{"join", "join phase control-plane-prepare all", "join phase control-plane-prepare control-plane"}, "control-plane-prepare/control-plane", component.ControlPlane, byPatches},
	{[]string{"join", "join phase control-plane-join all", "join phase control-plane-join etcd", "join phase etcd-join"}, "control-plane-join/etcd", component.Etcd, byPatches},

	{[]string{"upgrade *"}, "", clusterComponents, byExtraArgs},
	{[]string{"upgrade *"}, "", component.Kubelet | component.Proxy, byDocument},
	{[]string{"upgrade apply", "upgrade node", "upgrade apply phase control-plane", "upgrade node phase control-plane"}, "control-plane", clusterComponents, byPatches},
	{[]string{"upgrade apply", "upgrade node", "upgrade apply phase kubelet-config", "upgrade node phase kubelet-config"}, "kubelet-config", component.Kubelet, byPatches},

	{[]string{"config validate", "config migrate"}, "", component.All, byFile},
}

// readers are the commands among those that only read the settings. They warn where the others refuse.
var readers = []string{"config validate", "config migrate", "upgrade plan", "upgrade diff"}

// extraArgsFlags are the flags that do the job of a component's extraArgs.
var extraArgsFlags = [...]string{
	component.APIServer:         "apiserver-extra-args",
	component.ControllerManager: "controller-manager-extra-args",
	component.Scheduler:         "scheduler-extra-args",
	component.Etcd:              "",
}

// documentKinds are the components' own configurations.
var documentKinds = [...]string{component.Kubelet: kubeletKind, component.Proxy: proxyKind, component.Etcd: ""}

// kubeletPatchesIn are the releases that apply a patch of the KubeletConfiguration.
const kubeletPatchesIn flagmap.Releases = "1.25+"

// dockershimJustGone is the release whose kubeadm still takes the socket that its kubelet no longer serves.
const dockershimJustGone flagmap.Releases = "1.24"
