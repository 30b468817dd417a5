package doctor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/locate"
)

const (
	systemdPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	bestLink    = "/usr/local/sbin/kubeadm"
)

// diagnoseLaunchers says which kubeadm a shell, sudo and a Salt minion would each run. That none
// has the drop-in is a choice; that only some have it is a fault.
func diagnoseLaunchers() (all []Diagnosis) {
	self, _ := os.Executable()
	type launcher struct {
		name, path, unknown string
		installed           bool
	}
	sudoPath, sudoUnknown := securePath()
	minion, running := minionPath()
	launchers := []launcher{{"shell", os.Getenv("PATH"), "", true}, {"sudo", sudoPath, sudoUnknown, isOnPath("sudo")}, {"Salt minion", minion, "", running || isOnPath("salt-minion")}}
	enabled := slices.ContainsFunc(launchers, func(l launcher) bool { return l.unknown == "" && locate.IsShim(firstKubeadm(l.path)) })

	for _, l := range launchers {
		found := firstKubeadm(l.path)
		d := Diagnosis{l.name, Fine, found + ", the drop-in", ""}
		switch {
		case l.unknown != "":
			d.Status = Note
			d.Detail = l.unknown
		case locate.IsShim(found):
		case !enabled:
			d.Status = Note
			d.Detail = plainKubeadm(found)
			d.Fix = cmdline.ShellLine("ln", "-s", self, bestLink)
		default:
			d.Status = Fault
			d.Detail = plainKubeadm(found) + ", since its PATH is " + l.path
			d.Fix = linkCommand(self, l.path, found)
			if !l.installed {
				d.Status = Note
				d.Detail = "not installed; it would run " + d.Detail
			}
		}
		all = append(all, d)
	}
	for dir := range strings.SplitSeq(systemdPath, ":") {
		link := filepath.Join(dir, "kubeadm")
		if _, err := os.Stat(link); err != nil {
			if target, err := os.Readlink(link); err == nil {
				all = append(all, Diagnosis{"link", Fault, link + " leads to " + target + ", which is not there", "rm " + link})
			}
		}
	}
	return all
}

func plainKubeadm(path string) string {
	if path == "" {
		return "no kubeadm"
	}
	return path + ", not the drop-in"
}

// linkCommand puts the drop-in in a system directory that comes before the real kubeadm's.
func linkCommand(self, pathList, real string) string {
	realDir, _ := filepath.EvalSymlinks(filepath.Dir(real))
	for dir := range strings.SplitSeq(pathList, ":") {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved == realDir {
			break
		}
		if slices.Contains(strings.Split(systemdPath, ":"), dir) {
			return cmdline.ShellLine("ln", "-s", self, filepath.Join(dir, "kubeadm"))
		}
	}
	return cmdline.ShellLine("ln", "-sf", self, bestLink) + "  # and put " + filepath.Dir(bestLink) + " first in that PATH"
}

func isOnPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func firstKubeadm(pathList string) string {
	for dir := range strings.SplitSeq(pathList, ":") {
		if path, err := exec.LookPath(filepath.Join(dir, "kubeadm")); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

// securePath returns the PATH that sudo gives a command, or why that is not known.
func securePath() (path, unknown string) {
	path = os.Getenv("PATH")
	more, _ := filepath.Glob("/etc/sudoers.d/*")
	more = slices.DeleteFunc(more, func(file string) bool { return strings.ContainsAny(filepath.Base(file), ".~") }) // sudo skips those.
	for _, file := range append([]string{"/etc/sudoers"}, more...) {
		text, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrPermission) {
			return "", "only root can read " + file
		}
		for line := range strings.Lines(string(text)) {
			if words := strings.Fields(line); len(words) < 2 || words[0] != "Defaults" {
				continue
			}
			if before, value, ok := strings.Cut(line, "secure_path"); ok && strings.HasSuffix(before, "!") {
				path = os.Getenv("PATH")
			} else if ok {
				path, _, _ = strings.Cut(strings.Trim(value, "= \t\r\n\""), `"`)
			}
		}
	}
	return path, ""
}

// minionPath returns the PATH of a running Salt minion, or else the one that systemd would give it.
func minionPath() (path string, running bool) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range lines {
		line, _ := os.ReadFile(file)
		args := bytes.SplitN(line, []byte{0}, 3)
		if !slices.ContainsFunc(args[:min(2, len(args))], func(arg []byte) bool { return bytes.Contains(arg, []byte("/salt-minion")) }) {
			continue
		}
		env, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "environ"))
		for variable := range strings.SplitSeq(string(env), "\x00") {
			if path, ok := strings.CutPrefix(variable, "PATH="); ok {
				return path, true
			}
		}
	}
	return systemdPath, false
}
