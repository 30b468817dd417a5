//go:build cluster

package cluster

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
)

// What the operator of a cluster that has been lived in has added to it.
const (
	siteDir        = "/etc/kubernetes/site"
	encryptionPath = siteDir + "/encryption.yaml"
	auditLog       = "/var/log/audit/api.log"
	ownName        = "old.example"
)

// encryptionWith returns an EncryptionConfiguration for Secrets. Each key's secret follows from its name of four letters.
func encryptionWith(keys ...string) string {
	var entries []string
	for _, name := range keys {
		entries = append(entries, fmt.Sprintf("{name: %s, secret: %sAAA=}", name, strings.Repeat(name, 10)))
	}
	return "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n" +
		"resources: [{resources: [secrets], providers: [{aescbc: {keys: [" + strings.Join(entries, ", ") + "]}}]}]\n"
}

// placeSiteFiles gives a control plane the files that the flags of livedInConfig name.
func (h host) placeSiteFiles() {
	h.write(encryptionPath, encryptionWith("key1"))
	h.write(siteDir+"/audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, resources: [{resources: [secrets]}]}]\n")
}

func (l *lab) livedInConfig(endpoint string) string {
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v%s
controlPlaneEndpoint: %s
apiServer:
  certSANs: [%s]
  extraArgs:
  - {name: encryption-provider-config, value: %s}
  - {name: audit-policy-file, value: %s/audit.yaml}
  - {name: audit-log-path, value: %s}
  extraVolumes:
  - {name: site, hostPath: %[5]s, mountPath: %[5]s, pathType: Directory}
  - {name: audit, hostPath: /var/log/audit, mountPath: /var/log/audit, pathType: DirectoryOrCreate}
  extraEnvs:
  - {name: SITE_PASSWORD, value: an-open-secret}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 77
`, l.release, endpoint, ownName, encryptionPath, siteDir, auditLog)
}

// initLivedIn has plain kubeadm build a cluster with an audit policy, encryption at rest, a name of its own and a Secret.
func (h host) initLivedIn(endpoint string) {
	h.t.Helper()
	h.placeSiteFiles()
	h.write(configPath, h.livedInConfig(endpoint))
	h.sh("/usr/bin/kubeadm init --config " + configPath).OK()
	h.kubectl("create secret generic lived-in --from-literal a=b").OK()
}

// hasLostNothing requires that all of initLivedIn is still in effect.
func (h host) hasLostNothing() {
	h.t.Helper()
	h.sh(": >" + auditLog).OK()
	assert.Equal(h.t, "Yg==", h.kubectl("get secret lived-in -o jsonpath={.data.a}").OK())
	h.eventually("grep -q secrets/lived-in " + auditLog)
	h.kubectl("create secret generic written-last --from-literal a=b").OK()
	assert.Contains(h.t, h.sh(etcdctl+"get /registry/secrets/default/written-last").OK(), "k8s:enc:aescbc:v1:key")
	h.kubectl("delete secret written-last").OK()
	assert.Contains(h.t, h.servedNames(), ownName)
	h.hasCapacity(h.nodeName(), "77")
}
