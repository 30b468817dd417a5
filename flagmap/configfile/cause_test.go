package configfile

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func TestEachFindingInAFileHasItsCause(t *testing.T) {
	for _, c := range []struct {
		release, call, file, word string
		kind                      flagmap.CauseKind
		since                     string
	}{
		{"1.34.3", "init", "2 Cluster", "kubeadm.k8s.io/v1beta2", flagmap.CauseRemoved, "1.27"},
		{"1.34.3", "init", "3 Cluster", "kubeadm.k8s.io/v1beta3", flagmap.CauseDeprecated, "1.31"},
		{"1.34.3", "init", "2 Cluster | 3 Init", "kubeadm.k8s.io/v1beta3", flagmap.CauseConversion, ""},
		{"1.32.3", "init", "3 Cluster apiServer: {timeoutForControlPlane: 9m}", "kubeadm.k8s.io/v1beta3", flagmap.CauseIgnored, ""},
		{"1.34.3", "init", "2 Cluster useHyperKubeImage: false", "useHyperKubeImage: false", flagmap.CauseConversion, ""},
		{"1.34.3", "init", "3 Cluster featureGates: {IPv6DualStack: true}", "IPv6DualStack", flagmap.CauseRemoved, "1.24"},
		{"1.34.3", "init", "2 Cluster apiServer: {extraArgs: text}", "apiServer.extraArgs", flagmap.CauseMalformed, ""},
		{"1.25.3", "init", "3 Cluster | 4 Reset", "ResetConfiguration", flagmap.CauseUnused, ""},
	} {
		out, err := translate(t, c.release, c.call+" --config F", c.file, Options{})
		causes := map[string]flagmap.Cause{}
		for _, change := range append(out.Deprecated, out.Changes...) {
			causes[change.From] = change.Cause
		}
		if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
			causes[refusal.Problems[0].Word] = refusal.Problems[0].Cause
		}
		assert.Equal(t, flagmap.Cause{Kind: c.kind, Release: c.since}, causes[c.word], "%s: %v", c.file, causes)
	}
}

func TestAFileThatDoesNotParseIsUnchecked(t *testing.T) {
	for text, want := range map[string]bool{"4 Cluster a: [": true, "4 Cluster a: []": false} {
		out, err := translate(t, "1.34.3", "init --config F", text, Options{})
		require.NoError(t, err)
		assert.Equal(t, want, out.Unchecked, text)
	}
}
