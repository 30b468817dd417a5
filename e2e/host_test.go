// Package e2e tests the built shim in front of real kubeadm, each test on a throwaway host.
package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/etcdbin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

func TestMain(m *testing.M) {
	etcdbin.ExportCache()
	shimtest.Main(m)
}

// The releases that `make test` always gets.
const (
	oldRelease = "1.23.5"
	newRelease = "1.34.3"
	noKubeadm  = ""

	systemPath = "/usr/sbin:/usr/bin:/sbin:/bin"
)

// A host is a throwaway host, seen from inside. On its PATH are the drop-in, then the directory
// "fake" for stand-ins, then the programs of one real release.
type host struct {
	*testing.T
	release, dir, bins string
}

// onHost runs the test again, in a process on a throwaway host, and there calls work.
// Outside that host it returns what the process printed.
func onHost(t *testing.T, release string, work func(*host)) string {
	t.Helper()
	if sandbox.Inside() {
		h := &host{T: t, release: release, dir: t.TempDir(), bins: "/nonexistent"}
		if release != noKubeadm {
			h.bins = kubebin.Dir(release)
		}
		h.sh("mkdir shim fake work; ln -s " + shimtest.Binary() + " shim/kubeadm; ln -s " + shimtest.Binary() + " shim/").OK()
		work(h)
		return ""
	}
	if err := sandbox.Check(); err != nil {
		shimtest.Lacks(t, "a throwaway host: "+err.Error())
	}
	if release != noKubeadm {
		needProgram(t, release, "kubeadm")
	}
	t.Parallel()
	name := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	out, err := sandbox.Command("/proc/1/exe", "-test.v", "-test.run="+name).CombinedOutput()
	require.NoError(t, err, "%s", out)
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("%s", out)
	}
	require.Contains(t, string(out), "--- PASS: "+t.Name()+" ")
	return string(out)
}

func needProgram(t *testing.T, release, program string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(kubebin.Dir(release), program)); err != nil {
		shimtest.Lacks(t, program+" "+release+" (make test RELEASES=all)")
	}
}

// needEtcd returns the directory of a real etcd, given as "3.6" or "3.6.5".
func needEtcd(t *testing.T, version string) string {
	t.Helper()
	path, found := etcdbin.Find(version)
	if !found {
		shimtest.Lacks(t, "etcd "+version+" (make test RELEASES=all)")
	}
	return filepath.Dir(path)
}

func needTools(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if exec.Command("env", "PATH="+systemPath, "sh", "-c", "command -v "+tool).Run() != nil {
			shimtest.Lacks(t, tool)
		}
	}
}

func onEveryRelease(t *testing.T, work func(*host)) {
	if !sandbox.Inside() {
		t.Parallel()
	}
	for _, release := range surface.Releases() {
		t.Run(release, func(t *testing.T) { onHost(t, release, work) })
	}
}

func (h *host) minor() int {
	return int(h.release[2]-'0')*10 + int(h.release[3]-'0')
}

func (h *host) command(script string) *exec.Cmd {
	cmd := exec.Command("/bin/bash", "-ec", script)
	cmd.Dir = h.dir
	cmd.Env = []string{"PATH=" + h.dir + "/shim:" + h.dir + "/fake:" + h.bins + ":" + systemPath, "REAL=" + h.bins + "/kubeadm", "HOME=/var/root", "LC_ALL=C"}
	return cmd
}

// sh runs a script, in which $REAL is the real kubeadm.
func (h *host) sh(script string) shimtest.Output {
	h.Helper()
	return shimtest.Run(h, h.command(script))
}

func (h *host) shim(args string) *shimtest.Reply {
	h.Helper()
	return h.sh("kubeadm-shim " + args).Reply()
}

func (h *host) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.dir, name)
}

func (h *host) write(name, text string) {
	h.Helper()
	require.NoError(h, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	require.NoError(h, os.WriteFile(h.path(name), []byte(text), 0o755))
}

// standIn puts a script on PATH as kubeadm. It reports the version, and otherwise runs body.
func (h *host) standIn(version, body string) {
	h.write("fake/kubeadm", "#!/bin/bash\n[ \"$*\" != 'version -o short' ] || exec echo "+version+"\n"+body+"\n")
}
