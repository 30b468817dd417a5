package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeepFrom(t *testing.T) {
	const v4 = "apiVersion: kubeadm.k8s.io/v1beta4\n"
	for _, c := range []struct{ given, earlier, want string }{
		{"a: {b: 1}", "a: {b: 2, c: 3}\nd: 4", "a: {b: 1, c: 3}\nd: 4"},
		{"a: false\nb:", "a: true\nb: {c: 1}", "a: false\nb: {c: 1}"},
		{"evictionHard: {memory.available: 1Gi}", "evictionHard: {nodefs.available: 5%}", "evictionHard: {memory.available: 1Gi, nodefs.available: 5%}"},
		{"clusterDNS: [a]", "clusterDNS: [b]", "clusterDNS: [a]"},
		{"certSANs: [new, b]", "certSANs: [a, b, c]", "certSANs: [a, b, c, new]"},
		{"certSANs: [b, a]", "certSANs: [a, b]", "certSANs: [b, a]"},
		{"certSANs: []", "certSANs: [a]", "certSANs: [a]"},
		{"extraVolumes: [{name: b, hostPath: /new}]", "extraVolumes: [{name: a}, {name: b, readOnly: true}]", "extraVolumes: [{name: a}, {name: b, hostPath: /new}]"},
		{
			v4 + "s: {extraArgs: [{name: v, value: '3'}]}",
			v4 + "s: {extraArgs: [{name: v, value: '1'}, {name: i, value: a}, {name: i, value: b}, {name: v, value: '2'}]}",
			v4 + "s: {extraArgs: [{name: v, value: '3'}, {name: i, value: a}, {name: i, value: b}]}",
		},
		{v4, "apiVersion: kubeadm.k8s.io/v1beta3\ns: {extraArgs: {v: '1'}}", v4 + "s: {extraArgs: [{name: v, value: '1'}]}"},
		{"etcd: {external: {}}", "etcd: {local: {dataDir: /a}}", "etcd: {external: {}}"},
	} {
		parse := func(text string) Document {
			d, err := Parse(text)
			require.NoError(t, err)
			return d
		}
		merged := parse(c.given)
		merged.KeepFrom(parse(c.earlier))
		assert.Equal(t, parse(c.want), merged)

		again := parse(c.given)
		again.KeepFrom(merged)
		assert.Equal(t, merged, again, "a second merge changes nothing")
	}
}

func TestWithoutSecrets(t *testing.T) {
	const clean = "# As it was written.\nmaxPods: 7\n"
	assert.Equal(t, clean, WithoutSecrets(clean))
	hidden := WithoutSecrets("a: {extraEnvs: [{name: PW, value: hunter2}], url: 'https://u:hunter2@h'}\nstaticPodURLHeader: {Authorization: [hunter2]}")
	assert.NotContains(t, hidden, "hunter2")
	assert.Contains(t, hidden, "PW")
	assert.Equal(t, hidden, WithoutSecrets(hidden))
}
