package words

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMeant(t *testing.T) {
	known := []string{"status", "snapshot", "test", "init"}
	for word, want := range map[string]string{
		"stauts": "status", "statsu": "status", "tset": "test", "ini": "init", "snap": "snapshot", "dance": "", "st": "", "": "",
	} {
		assert.Equal(t, want, Meant(word, known), word)
	}
	assert.Empty(t, Meant("status", nil))
}

func TestADurationIsReadAsItIsWritten(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "1h": time.Hour, "1h30m": 90 * time.Minute, "10m": 10 * time.Minute,
		"1m30s": 90 * time.Second, "10s": 10 * time.Second, "0s": 0, "2d10s": 48*time.Hour + 10*time.Second,
	} {
		got, err := ParseDuration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, text, Duration(want))
	}
	for _, text := range []string{"", "d", "30", "1.5d", "-1d", "1d-1h", "1day", "99999d"} {
		_, err := ParseDuration(text)
		assert.Error(t, err, text)
	}
}

func TestList(t *testing.T) {
	assert.Equal(t, "a", List([]string{"a"}, "or"))
	assert.Equal(t, "a, b or c", List([]string{"a", "b", "c"}, "or"))
}
