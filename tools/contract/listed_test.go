package main

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyABreakThatIsListedWholeIsAccepted(t *testing.T) {
	const changelog = "Pass `--keep` in place of `--keep-last`.\n<!-- command line: --keep-last is gone -->\n"
	assert.True(t, printBreaks(io.Discard, changelog, []string{"command line: --keep-last is gone"}))
	for _, unlisted := range []string{"command line: --keep is gone", "command line: --keep-last", "--keep"} {
		assert.False(t, printBreaks(io.Discard, changelog, []string{"command line: --keep-last is gone", unlisted}), unlisted)
	}
}
