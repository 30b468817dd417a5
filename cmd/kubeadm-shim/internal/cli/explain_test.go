package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReleasePastTheTableGivesAWarning(t *testing.T) {
	for release, warnings := range map[string]int{"1.37.9": 0, "1.38": 1} {
		a := &app{reply: newReply()}
		_, err := a.table(t.Context(), release)
		require.NoError(t, err)
		assert.Len(t, a.reply.Warnings, warnings, release)
	}
}
