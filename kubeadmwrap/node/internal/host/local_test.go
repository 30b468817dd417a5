package host

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

func TestWriteRemovesTheDraftOfAWriteThatWasKilled(t *testing.T) {
	var h Local
	dir := t.TempDir()
	file := filepath.Join(dir, "pod.yaml")
	require.NoError(t, WriteFile(h, filepath.Join(dir, ".pod.yaml.2026"), []byte("the operator's copy")))
	require.Panics(t, func() { _ = h.Write(file, 0o600, func(io.Writer) error { panic("killed") }) })
	names, _ := h.List(dir)
	require.Len(t, names, 2)

	require.NoError(t, WriteFile(h, file, []byte("whole")))
	names, _ = h.List(dir)
	assert.ElementsMatch(t, []string{".pod.yaml.2026", "pod.yaml"}, names)
}

func TestDisk(t *testing.T) {
	var h Local
	first, err := h.Disk(t.TempDir())
	require.NoError(t, err)
	assert.Positive(t, first.Free)
	second, _ := h.Disk(t.TempDir())
	assert.Equal(t, first.ID, second.ID)
	devices, _ := h.Disk("/dev")
	assert.NotEqual(t, first.ID, devices.ID)

	_, err = h.Disk(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestWriteIsWholeOrNothing(t *testing.T) {
	var h Local
	dir := filepath.Join(t.TempDir(), "new")
	file := filepath.Join(dir, "file")
	require.NoError(t, WriteFile(h, file, []byte("whole")))

	errFull := errors.New("the disk is full")
	require.ErrorIs(t, h.Write(file, 0o600, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return errFull
	}), errFull)

	text, err := h.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "whole", string(text))
	info, err := h.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	require.NoError(t, h.Rename(file, file+"2"))
	names, err := h.List(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{"file2"}, names)
	require.NoError(t, h.Remove(dir))
	assert.NoDirExists(t, dir)
}

func TestLockIsTakenInTurn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lock")
	_, unlock, err := Local{}.TryLock(file)
	require.NoError(t, err)
	_, _, err = Local{}.TryLock(file)
	require.ErrorIs(t, err, ErrLocked)
	unlock()
	_, unlock, err = Local{}.TryLock(file)
	require.NoError(t, err)
	unlock()
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	began := Local{}.Now()
	Local{}.Sleep(ended, time.Hour)
	assert.Less(t, time.Since(began), time.Hour)
}

func TestProbesOfAServer(t *testing.T) {
	var h Local
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, "ok")
	}))
	address := server.Listener.Addr().String()

	page, err := h.Fetch(t.Context(), server.URL+"/healthz")
	require.NoError(t, err)
	assert.Equal(t, "ok", page)
	_, err = h.Fetch(t.Context(), server.URL+"/other")
	assert.Equal(t, http.StatusForbidden, kubeapi.Status(err))
	served, err := h.ServedCertificate(t.Context(), address, "")
	require.NoError(t, err)
	assert.True(t, served.Equal(server.Certificate()))
	own, err := h.Addresses()
	require.NoError(t, err)
	assert.Contains(t, own, netip.MustParseAddrPort(address).Addr())

	server.Close()
	_, err = h.Fetch(t.Context(), server.URL)
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
	_, err = h.ServedCertificate(t.Context(), address, "")
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)
}

func TestDialSocket(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Error(t, Local{}.DialSocket(t.Context(), "runtime.sock"))
	listener, err := net.Listen("unix", "runtime.sock")
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, Local{}.DialSocket(t.Context(), "runtime.sock"))
}

func TestProcessesAreFoundAndSignalled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /proc")
	}
	var h Local
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	assert.Equal(t, os.Getpid(), h.Listener(netip.MustParseAddrPort(listener.Addr().String()), "").PID)

	child := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, child.Start())
	running := h.Processes("sleep")
	i := slices.IndexFunc(running, func(p Process) bool { return p.PID == child.Process.Pid })
	require.GreaterOrEqual(t, i, 0)
	h.Signal(running[i], syscall.SIGTERM)
	assert.ErrorContains(t, child.Wait(), "terminated")
}

func TestUnitIsReadFromItsProperties(t *testing.T) {
	assert.Equal(t, Unit{}, parseUnit("NRestarts=0\nSubState=running\nUnitFileState=enabled\n"))
	assert.Equal(t, Unit{}, parseUnit("NRestarts=0\nSubState=dead\nUnitFileState=\n"), "there is no such unit")
	assert.Equal(t, Unit{IsDisabled: true, Exits: 2}, parseUnit("NRestarts=1\nSubState=auto-restart\nUnitFileState=disabled\n"))
}
