package step

import (
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A meddler changes a file as it is given that file's content.
type meddler string

func (file meddler) Write(p []byte) (int, error) {
	return len(p), os.WriteFile(string(file), []byte("else"), 0o600)
}

func TestCopyOfADatabaseIsOfOneMoment(t *testing.T) {
	file := filepath.Join(t.TempDir(), "db")
	require.NoError(t, os.WriteFile(file, []byte("data"), 0o600))
	var copied strings.Builder
	require.NoError(t, copyDatabase(host.Local{}, file, &copied))
	sum := sha256.Sum256([]byte("data"))
	assert.Equal(t, "data"+string(sum[:]), copied.String())

	assert.ErrorContains(t, copyDatabase(host.Local{}, file, meddler(file)), "changed while it was copied")
	assert.ErrorIs(t, copyDatabase(host.Local{}, file+"2", io.Discard), os.ErrNotExist)
}
