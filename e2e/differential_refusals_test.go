package e2e

import (
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A justRefusal describes calls on which plain kubeadm exits 0, and that the drop-in is right to refuse.
type justRefusal struct {
	with    string   // A part of the call's line.
	on      []string // Patterns for commands; see cmdline.Command.Is.
	in      flagmap.Releases
	because string
}

var justRefusals = []justRefusal{
	{"pod-security-policy", []string{"init", "init phase control-plane all", "init phase control-plane apiserver"}, "1.25+", "the API server would exit on an unknown admission plugin"},
	{"patches/basic-auth", writeTheAPIServer, "1.19+", "the API server would exit on an unknown flag"},
	{"scheduler-policy", []string{"init", "init phase control-plane all", "init phase control-plane scheduler"}, "1.23+", "the scheduler would exit on its policy file"},
	{"etcd-v2", []string{"init", "init phase etcd local"}, "1.34+", "etcd 3.6 would exit on enable-v2"},
	{"first-kubenet", []string{"init", "init phase kubelet-start"}, "1.24+", "the kubelet would exit on network-plugin"},
	{"dockershim.sock", []string{"init", "init phase kubelet-start"}, "1.24+", "the kubelet would exit for lack of a runtime"},
	{"joining-role", []string{"join", "join phase kubelet-start"}, "1.16+", "the kubelet would exit on a label that it may not set"},
	{"pod-logs-dir", []string{"init", "init phase kubelet-start"}, "1.13-1.29", "podLogsDir would be lost in silence, and the logs would fill another disk"},
	{"userspace-proxy", []string{"init", "init phase addon all", "init phase addon kube-proxy"}, "1.26+", "kube-proxy would exit on its mode"},
	{"patches/max-pods", []string{"upgrade apply *", "upgrade node *"}, "1.19-1.24", "the patch of the kubelet would be lost in silence"},
	{"patches/dns-replicas", []string{"upgrade apply *", "upgrade node *"}, "1.19-1.30", "the patch of CoreDNS would be lost in silence"},
	{"--feature-gates", []string{"upgrade apply", "upgrade plan"}, "1.31", "kubeadm would ignore the gate in silence"},
	{"every-field.v1beta4", []string{"config migrate"}, "1.31-1.36", "kubeadm would write timeouts of 0s, with which init and join give up at once"},
	{"", []string{"alpha phase"}, "1.13-1.18", "kubeadm would exit 0 without running any phase"},
	{"", []string{"join phase control-plane-join etcd"}, "1.33-1.34", "kubeadm would exit 0 without adding the member"},
}

var writeTheAPIServer = []string{
	"init", "init phase control-plane all", "init phase control-plane apiserver", "join phase control-plane-prepare control-plane",
	"upgrade apply", "upgrade apply phase control-plane", "upgrade node", "upgrade node phase control-plane",
}

func (o outcome) isExcusedBy(r justRefusal) bool {
	return o.DropInCode == exitRefused && !o.Help &&
		strings.Contains(o.Line, r.with) && commandIs(o.Command, r.on...) && among(o.Release, r.in)
}
