//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
)

const (
	sniName = "sni.example"
	dropIns = "/etc/kubelet.conf.d"
)

// inherited has plain kubeadm build a cluster as others would have left it, and returns its nodes, the control planes first.
// It has all of livedInConfig, with the audit policy mounted as a file, and what prepareInherited adds; and no kube-proxy.
func (l *lab) inherited(controlPlanes, workers int) (nodes []host) {
	l.t.Helper()
	l.domain = ".site.example"
	for i := range controlPlanes + workers {
		name := fmt.Sprint("cp", i+1)
		if i >= controlPlanes {
			name = fmt.Sprint("worker", i+1-controlPlanes)
		}
		h := l.up(name)
		nodes = append(nodes, h)
		h.prepareInherited(i < controlPlanes)
		if i == 0 {
			h.write(configPath, l.inheritedConfig())
			h.sh("kubeadm init --upload-certs --config " + configPath).OK()
		} else {
			h.joinInherited(nodes[0], i < controlPlanes)
		}
		if i < controlPlanes {
			h.write("/etc/kubernetes/manifests/kube-vip.yaml", fmt.Sprintf(virtualIP, h.idleImage()))
			h.settled()
		}
	}
	cp1 := nodes[0]
	cp1.kubectl("create secret generic lived-in --from-literal a=b").OK()
	cp1.pipe(fmt.Sprintf(workload, cp1.idleImage()), "kubectl --kubeconfig /etc/kubernetes/admin.conf apply -f -").OK()
	return nodes
}

func (h host) idleImage() string {
	return h.sh(`sed -n 's/^sandbox_image = "\(.*\)"/\1/p' /etc/containerd/config.toml`).OK()
}

// prepareInherited gives a node a drop-in for its kubelet, and a control plane the site's files and a disk for etcd.
func (h host) prepareInherited(isControlPlane bool) {
	h.write(dropIns+"/10-site.conf", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nfailCgroupV1: false\ncontainerLogMaxFiles: 7\n")
	h.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--config-dir="+dropIns+"\n")
	if !isControlPlane {
		return
	}
	h.placeSiteFiles()
	h.write("/etc/systemd/system/var-lib-etcd.mount",
		"[Unit]\nDefaultDependencies=no\nBefore=kubelet.service\n[Mount]\nWhat=/run/lab/etcd-disk\nWhere=/var/lib/etcd\nOptions=bind\n[Install]\nWantedBy=multi-user.target\n")
	h.sh(`mv ` + siteDir + `/audit.yaml /etc/audit-policy.yaml
		openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=` + sniName + ` -keyout ` + siteDir + `/sni.key -out ` + siteDir + `/sni.crt
		install -dm 700 /run/lab/etcd-disk; systemctl enable --now var-lib-etcd.mount`).OK()
}

func (h host) registration() string {
	return fmt.Sprintf("nodeRegistration: {name: %s, kubeletExtraArgs: [{name: node-ip, value: %s}]}\n", h.nodeName(), h.run("", "addr", h.name).OK())
}

func (l *lab) inheritedConfig() string {
	cluster := strings.NewReplacer(
		siteDir+"/audit.yaml}\n", "/etc/audit-policy.yaml}\n  - {name: tls-sni-cert-key, value: '"+siteDir+"/sni.crt,"+siteDir+"/sni.key:"+sniName+"'}\n",
		"  extraVolumes:\n", "  extraVolumes:\n  - {name: policy, hostPath: /etc/audit-policy.yaml, mountPath: /etc/audit-policy.yaml, pathType: File, readOnly: true}\n",
	).Replace(l.livedInConfig(endpoint))
	return cluster + "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nskipPhases: [addon/kube-proxy]\n" +
		"certificateKey: " + shimtest.Key + "\nbootstrapTokens: [{token: " + shimtest.Token + "}]\n" + host{l, "cp1"}.registration()
}

func (h host) joinInherited(first host, isControlPlane bool) {
	config := fmt.Sprintf("apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n%sdiscovery: {bootstrapToken: {apiServerEndpoint: %q, token: %s, caCertHashes: [%q]}}\n",
		h.registration(), endpoint, shimtest.Token, first.ready().Str("result.ca_cert_hash"))
	if isControlPlane {
		config += "controlPlane: {certificateKey: " + shimtest.Key + "}\n"
	}
	h.write(configPath, config)
	h.sh("kubeadm join --config " + configPath).OK()
}

// virtualIP stands for kube-vip.
const virtualIP = `apiVersion: v1
kind: Pod
metadata: {name: kube-vip, namespace: kube-system}
spec:
  hostNetwork: true
  containers: [{name: kube-vip, image: %s, volumeMounts: [{name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}]}]
  volumes: [{name: kubeconfig, hostPath: {path: /etc/kubernetes/admin.conf}}]
`

const workload = `apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      containers: [{name: shop, image: %s}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: shop}}}
`

// isAsInherited requires that each special setting of a control plane is in effect.
func (h host) isAsInherited() {
	h.t.Helper()
	const admin = "kubectl --kubeconfig /etc/kubernetes/admin.conf "
	h.hasLostNothing()
	assert.Contains(h.t, h.sh("openssl s_client -connect 127.0.0.1:6443 -servername "+sniName+" </dev/null | openssl x509 -noout -subject").OK(), sniName)
	assert.Contains(h.t, h.commandOf("/usr/bin/kubelet"), "--node-ip="+h.run("", "addr", h.name).OK())
	assert.Contains(h.t, h.kubectl("get --raw /api/v1/nodes/"+h.nodeName()+"/proxy/configz").OK(), `"containerLogMaxFiles":7`)
	assert.Empty(h.t, h.kubectl("-n kube-system get daemonset kube-proxy --ignore-not-found").OK())
	h.sh("mountpoint /var/lib/etcd; test -e /run/lab/etcd-disk/member/snap/db").OK()
	h.eventually(admin + "-n kube-system wait --for condition=Ready --timeout 10s pod/kube-vip-" + h.nodeName())
	h.eventually(admin + "wait --for jsonpath={.status.disruptionsAllowed}=1 --timeout 10s pdb/shop")
}

func TestInheritedClusterGoesToTheNewestRelease(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(3, 1)
		cp1 := nodes[0]
		for _, next := range []string{"1.35.4", previous, newest} {
			began := time.Now()
			for _, h := range nodes {
				h.install(next)
			}
			for _, h := range nodes {
				done := h.shim("ensure upgrade v" + next).Succeeded(true)
				assert.NotContains(t, strings.Join(done.Warnings, "\n"), "differences")
				h.sh("systemctl restart kubelet").OK()
				h.eventually("kubeadm-shim status --json | jq -e '.ok and .result.versions.kubelet == \"v" + next + "\"'")
				cp1.keepsAnswering() // A new kubelet restarts the static pods, a while after it has started.
			}
			for _, h := range nodes {
				status := h.ready()
				assert.Equal(t, []any{}, status.Get("result.drift"), h.name)
				assert.Equal(t, []any{}, status.Get("result.behind"), h.name)
			}
			t.Log("the step to", next, "took", time.Since(began).Round(time.Second))
		}
		for _, h := range nodes[:3] {
			h.kubectl("config set-cluster kubernetes --server https://" + h.run("", "addr", h.name).OK() + ":6443").OK() // Each API server answers for itself.
			h.isAsInherited()
		}
	}, "1.34.3")
}
