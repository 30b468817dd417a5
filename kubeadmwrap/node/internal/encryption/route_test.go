package encryption

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func keysIn(t *testing.T, resources string) Keys {
	keys, err := ParseKeys("kind: EncryptionConfiguration\nresources: " + strings.ReplaceAll(resources, "SECRET", strings.Repeat("A", 43)+"="))
	require.NoError(t, err)
	return keys
}

func TestStepsBetweenTwoFiles(t *testing.T) {
	files := []Keys{
		nil,
		keysIn(t, "[{resources: [secrets], providers: [{aescbc: {keys: [{name: a, secret: SECRET}, {name: b, secret: SECRET}]}}]}]"),
		keysIn(t, "[{resources: [secrets, configmaps], providers: [{secretbox: {keys: [{name: a, secret: SECRET}]}}, {identity: {}}]}]"),
		keysIn(t, "[{resources: [events], providers: [{identity: {}}]}, {resources: ['*.apps', '*.'], providers: [{aescbc: {keys: [{name: b, secret: SECRET}]}}]}]"),
		keysIn(t, "[{resources: ['*.*'], providers: [{kms: {apiVersion: v2, name: vault, endpoint: 'unix:///run/kms.sock'}}]}]"),
	}
	for i, from := range files {
		for j, to := range files[1:] {
			assert.Equal(t, i == j+1, from.WritesAs(to))
			reads, err := ParseKeys(from.Then(to).String())
			require.NoError(t, err)
			assert.True(t, reads.WritesAs(from) && reads.ReadsAs(to), "%d to %d", i, j+1)
			writes, err := ParseKeys(to.Then(reads).String())
			require.NoError(t, err)
			assert.True(t, writes.WritesAs(to) && writes.ReadsAs(from), "%d to %d", i, j+1)
		}
	}

	text := files[1].Then(files[4]).Then(files[3]).String()
	assert.Regexp(t, `(?s)- secrets.*- '\*\.'.*- '\*\.\*'`, text, "no rule may mask a later one")
	assert.Contains(t, text, "endpoint: unix:///run/kms.sock")
}

func TestDigestTellsSecretsApart(t *testing.T) {
	const file = "[{resources: [secrets], providers: [{aescbc: {keys: [{name: a, secret: SECRET}]}}]}]"
	one, other := keysIn(t, file), keysIn(t, strings.Replace(file, "SECRET", strings.Repeat("B", 42)+"A=", 1))
	assert.NotEqual(t, one.Digest(), other.Digest())
	assert.Equal(t, "a", one.Clash(other))
	assert.Empty(t, one.Clash(one))
}

func TestBrokenFileIsNamedByItsLineAndNotQuoted(t *testing.T) {
	for _, line := range []string{"\tresources: []", "resources: hush"} {
		_, err := ParseKeys("kind: EncryptionConfiguration\n" + line)
		require.ErrorContains(t, err, "at line 2")
		assert.NotContains(t, err.Error(), "hush")
	}
}
