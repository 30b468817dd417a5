package flagmap

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheNumbersOfAVersionCount(t *testing.T) {
	release := versionOf(1, 30, 2)
	for text, want := range map[string]int{
		"1.30.2": 0, "v1.30.2-rc.1": 0, "1.30.2+k3s1": 0, "1.30.2-01_vendor~1": 0, "1.30.2-": 0, "01.030.02": 0,
		"1.30": 1, "1.30-eks": 1, "1.30.10": 1, "2.0.0": 1, "1.30.1": -1, "1.4": -1,
	} {
		v, err := ParseVersion(text)
		require.NoError(t, err)
		assert.Equal(t, want, v.Compare(release), text)
		assert.Equal(t, -want, release.Compare(v), text)

		again, _ := ParseVersion(text)
		assert.True(t, v == again, text)
	}
	for _, text := range []string{"", "1", "1.", "1.30.", "1..2", "1.30.2.1", "vv1.30.2", "1.30.x", "1.30.2-a b", "1.1234567", "-1.30"} {
		_, err := ParseVersion(text)
		assert.Error(t, err, text)
	}
}

func TestAVersionMarshalsAsItsText(t *testing.T) {
	var versions []Version
	require.NoError(t, json.Unmarshal([]byte(`["v1.21.5-eks-1", "1.30", ""]`), &versions))
	assert.Equal(t, 21, versions[0].Minor())
	assert.Zero(t, versions[2])

	text, err := json.Marshal(versions)
	require.NoError(t, err)
	assert.JSONEq(t, `["v1.21.5-eks-1", "v1.30", ""]`, string(text))
	assert.Error(t, json.Unmarshal([]byte(`["latest"]`), &versions))
}

func TestCauseAndWhyAgree(t *testing.T) {
	v := versionOf(1, 24, 3)
	for in, want := range map[Releases]struct {
		cause Cause
		why   string
	}{
		"1.13-1.15":       {Cause{CauseRemoved, "1.16"}, "removed in 1.16"},
		"1.13-1.24.1":     {Cause{CauseRemoved, "1.24.2"}, "removed in 1.24.2"},
		"1.26-1.27,1.30+": {Cause{CauseAdded, "1.26"}, "added in 1.26"},
		"1.13-1.22,1.30+": {Cause{CauseRemoved, "1.23"}, "removed in 1.23 and back in 1.30"},
		"":                {Cause{CauseRemoved, "1.13"}, "removed before 1.13"},
	} {
		assert.Equal(t, want.cause, in.Cause(v), in)
		assert.Equal(t, want.why, in.Why(v), in)
	}
}
