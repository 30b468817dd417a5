package kubeadmwrap_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

type panickingWriter struct{}

func (panickingWriter) Write([]byte) (int, error) { panic("broken") }

func TestAPanicOverOutputReachesTheCallerAfterKubeadmEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeadm")
	script := "#!/bin/sh\necho v1.34.3\n[ $1 = version ] || { seq 50000; touch \"$0.ended\"; }\n"
	require.NoError(t, os.WriteFile(path, []byte(script), 0o700))

	client := kubeadmwrap.Client{Path: path, CacheDir: t.TempDir(), Progress: panickingWriter{}}
	assert.Panics(t, func() { _, _ = client.Run(t.Context(), "token", "create") })
	assert.FileExists(t, path+".ended")
}
