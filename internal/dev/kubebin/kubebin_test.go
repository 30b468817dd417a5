package kubebin

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDownloadVerifiesTheChecksum(t *testing.T) {
	files := map[string]string{
		"/good": "program", "/good.sha256": fmt.Sprintf("%x\n", sha256.Sum256([]byte("program"))),
		"/bad": "tampered", "/bad.sha256": fmt.Sprintf("%x  kubeadm\n", sha256.Sum256([]byte("program"))),
		"/unsigned": "program",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if files[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, files[r.URL.Path])
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "bin", "kubeadm")

	require.ErrorContains(t, download(server.URL+"/bad", path), "not the published")
	require.ErrorContains(t, download(server.URL+"/unsigned", path), "404")
	require.NoFileExists(t, path)

	require.NoError(t, download(server.URL+"/good", path))
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "program", string(saved))
}

func TestAReleaseThatCondaLacksIsDownloaded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if filepath.Ext(r.URL.Path) == ".sha256" {
			fmt.Fprintf(w, "%x", sha256.Sum256([]byte("program")))
		} else {
			fmt.Fprint(w, "program")
		}
	}))
	defer server.Close()
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "micromamba"), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	t.Setenv("PATH", bin)
	t.Setenv("KUBE_BINS", t.TempDir())

	require.NoError(t, get("1.99.0", programs, server.URL))
	require.Empty(t, missing("1.99.0", append(programs, "kubectl")))
}

func TestOnlyADownloadThatCannotBeHadIsBuilt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "v1.98.0") {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, "no checksum")
	}))
	defer server.Close()
	t.Setenv("PATH", t.TempDir())
	t.Setenv("KUBE_BINS", t.TempDir())

	require.ErrorContains(t, get("1.98.0", programs, server.URL), `"go": executable file not found`)
	err := get("1.99.0", programs, server.URL)
	require.ErrorIs(t, err, errChecksum)
	require.NotContains(t, err.Error(), `"go"`)
}
