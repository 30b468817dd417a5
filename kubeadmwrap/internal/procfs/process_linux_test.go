package procfs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// startProgram starts a process of that name, which runs until the test ends.
func startProgram(t *testing.T, name string) *os.Process {
	t.Helper()
	link := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.Symlink("/bin/sh", link))
	cmd := exec.Command(link, "-c", "echo started; read line")
	cmd.Args[0] = "sh"
	_, err := cmd.StdinPipe() // Nothing is written to it, so the shell waits.
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	// The process has its new name once it has printed something.
	_, err = stdout.Read(make([]byte, 1))
	require.NoError(t, err)
	return cmd.Process
}

// uniqueName returns a program name that no other test run uses. The kernel cuts it short.
func uniqueName() string { return fmt.Sprintf("%d-controller-manager", os.Getpid()) }

func TestRunningFindsEveryProcessOfAProgram(t *testing.T) {
	assert.Empty(t, Running(uniqueName()))
	first := startProgram(t, uniqueName())
	second := startProgram(t, uniqueName())
	startProgram(t, "another-program")

	var pids []int
	for _, p := range Running(uniqueName()) {
		pids = append(pids, p.PID)
	}
	assert.ElementsMatch(t, []int{first.Pid, second.Pid}, pids)
}

func TestZombieIsNotAlive(t *testing.T) {
	child := startProgram(t, uniqueName())
	found := Running(uniqueName())
	require.Len(t, found, 1)
	require.True(t, found[0].Alive())

	require.NoError(t, child.Kill())
	// WNOWAIT waits for the end and leaves the zombie in place.
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, child.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil)
	}
	require.NoError(t, err)
	require.DirExists(t, fmt.Sprintf("/proc/%d", child.Pid))

	assert.False(t, found[0].Alive())
	assert.Empty(t, Running(uniqueName()))
}

func TestProcessLivesUntilItsLastThreadEnds(t *testing.T) {
	const stat = "7 (a) b) Z 1 7 7 0 -1 4228 0 0 0 0 0 0 0 0 20 0 %d 0 250 0 0"
	want := &Process{PID: 7, Name: "a) b", sinceBoot: 2500 * time.Millisecond}
	assert.Equal(t, want, parseStat(7, fmt.Sprintf(stat, 2)))
	assert.Nil(t, parseStat(7, fmt.Sprintf(stat, 1)))
}

// Under lxcfs, /proc/uptime counts from the container's start, and a process's start from the host's.
func TestStartedIgnoresProcUptime(t *testing.T) {
	if !sandbox.Enter(t) {
		return
	}
	uptime := filepath.Join(t.TempDir(), "uptime")
	require.NoError(t, os.WriteFile(uptime, []byte("0.50 0.50\n"), 0o600))
	require.NoError(t, unix.Mount(uptime, "/proc/uptime", "", unix.MS_BIND, ""))

	before := time.Now()
	startProgram(t, uniqueName())
	found := Running(uniqueName())
	require.Len(t, found, 1)
	started := found[0].Started
	const rounding = 50 * time.Millisecond // The kernel gives the start in ticks of 10 ms.
	assert.WithinRange(t, started, before.Add(-rounding), time.Now().Add(rounding))
}
