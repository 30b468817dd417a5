package scan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// --fix edits a config line by line. In these files the edited lines would say something else than
// the converted config, so each has to be reported and left as it is.
func TestFixLeavesAConfigWhoseMeaningItWouldChange(t *testing.T) {
	const head = "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n"
	for name, body := range map[string]string{
		"the second line of a value would be repeated": `apiServer:
  extraArgs:
    oidc-required-claim: team=platform
      engineering
`,
		"a setting would be added in the middle of a block of text": `apiServer:
  timeoutForControlPlane: 9m
---
apiVersion: kubeadm.k8s.io/v1beta2
kind: InitConfiguration
bootstrapTokens:
- token: abcdef.0123456789abcdef
  description: |
    for the workers
`,
	} {
		t.Run(name, func(t *testing.T) {
			report, fixed := alone(table("1.34"), "kubeadm.yaml", []byte(head+body))
			require.NotEmpty(t, report.Findings)
			assert.Empty(t, string(fixed))
			for _, found := range report.Findings {
				assert.True(t, found.Covered, "the drop-in can translate it: %v", found)
				assert.False(t, found.Fixable, found)
			}
		})
	}
}

// In these calls the edit would land on another word than the one that the release lacks.
func TestFixLeavesACallThatItWouldGetWrong(t *testing.T) {
	for _, line := range []string{
		"kubeadm reset --cert-dir=/update-cluster-status --skip-phases update-cluster-status",
		"kubeadm init --experimental-patches a --experimental-patches b",
		"kubeadm init --patches a --experimental-patches b",
		"kubeadm init --feature-gates=RootlessControlPlane=true --feature-gates IPv6DualStack=true",
		"F=--experimental-upload-certs; kubeadm init $F; other $F",
		"kubeadm alpha certs renew all || kubeadm certs renew all",
		`if [ -n "$DOCKER_VERSION" ]; then kubeadm alpha certs renew all; fi`,
		"kubeadm alpha certs renew all\nif then",
	} {
		report, fixed := alone(table("1.34"), "a.sh", []byte(line+"\n"))
		require.NotEmpty(t, report.Findings, line)
		assert.Empty(t, string(fixed), line)
		assert.NotEmpty(t, report.Findings[0].NotFixed, line)
	}
}

func TestFixLeavesWhatMayBeOnlyAPartOfAConfig(t *testing.T) {
	const config = "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n    a: b\n"
	const written = "cat >k.yaml <<EOF\n" + config + "EOF\n"
	indented := "    " + strings.ReplaceAll(config, "\n", "\n    ")
	for _, c := range []struct{ name, text string }{
		{"a.sh", written + "echo '    c: d' >>k.yaml\n"},
		{"a.sh", written + "echo '    c: d' | sudo tee -a ./k.yaml\n"},
		{"a.sh", written + "more >>$FILE\n"},
		{"a.sh", written + "sed -i '/a: b/a\\    c: d' k.yaml\n"},
		{"a.sh", "{\ncat <<EOF\n" + config + "EOF\nmore\n} >k.yaml\n"},
		{"a.sh", "head() {\ncat <<EOF\n" + config + "EOF\n}\n"},
		{"a.py", "head = '''\n" + config + "'''\n"},
		{"a.yml", "- copy:\n   content: |\n" + indented + "\n- blockinfile: {}\n"},
		{"a.yml", "config:\n" + indented + "\n"},
		{"k.v1beta2.yaml", config},
		{"k.yaml.j2", config + "scheduler: {{ more }}\n"},
		{"k.yaml.j2", config + "{% include 'more' %}\n"},
		{"k.yaml.j2", config + "{% if a %}clusterName: a{% endif %}\n"},
		{"k.yaml", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\napiServer: {timeoutForControlPlane: 9m}\n"},
	} {
		report, fixed := alone(table("1.34"), c.name, []byte(c.text))
		require.NotEmpty(t, report.Findings, c.text)
		assert.NotEmpty(t, report.Findings[0].NotFixed, c.text)
		assert.Empty(t, string(fixed), c.text)
	}
	_, fixed := alone(table("1.34"), "a.sh", []byte(written+"echo a >>/etc/hosts\n"))
	assert.Contains(t, string(fixed), "v1beta4")
	_, fixed = alone(table("1.34"), "k.yaml", []byte(config+"  timeoutForControlPlane: 4m0s\n"))
	assert.Contains(t, string(fixed), "v1beta4", "the default needs no document")
	assert.NotContains(t, string(fixed), "4m")
}
