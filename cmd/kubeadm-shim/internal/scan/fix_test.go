package scan

import (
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
			report, fixed := File(table("1.34"), "kubeadm.yaml", []byte(head+body))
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
	} {
		report, fixed := File(table("1.34"), "a.sh", []byte(line+"\n"))
		require.NotEmpty(t, report.Findings, line)
		assert.Empty(t, string(fixed), line)
	}
}
