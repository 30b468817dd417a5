package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

func TestVocabularyIsCurrent(t *testing.T) {
	want, err := generate()
	require.NoError(t, err)
	got, err := os.ReadFile(repo.Path("internal", "cmdline", "vocabulary_gen.go"))
	require.NoError(t, err)
	require.Equal(t, string(want), string(got), "run `make generate`")
}
