package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const headline = " init --experimental-upload-certs --control-plane-endpoint k8s.example:6443 --dry-run --ignore-preflight-errors all"

// withPackage runs work on a host with a /usr of its own, on which kubeadm is /usr/bin/kubeadm.
func withPackage(t *testing.T, pattern string, work func(h *host, file string, sh func(string) shimtest.Output)) {
	files, _ := filepath.Glob(repo.Path("dist", pattern))
	if files == nil || os.Geteuid() != 0 || runtime.GOARCH != "amd64" {
		shimtest.Lacks(t, "root on amd64, and the packages of `make dist`")
	}
	needProgram(t, oldRelease, "kubeadm")
	onHost(t, newRelease, func(h *host) {
		h.sh(`mkdir /run/upper /run/work; mount -t overlay overlay -o lowerdir=/usr,upperdir=/run/upper,workdir=/run/work /usr
			install $REAL /usr/bin/kubeadm; rm -f /etc/logrotate.d /etc/sudoers /etc/sudoers.d
			mkdir -p /var/lib/dpkg/{info,updates} /var/tmp; touch /var/lib/dpkg/status`).OK()
		work(h, files[0], func(script string) shimtest.Output {
			return h.sh("export PATH=/usr/local/sbin:/usr/local/bin:" + systemPath + "; " + script)
		})
	})
}

func TestDebianPackage(t *testing.T) {
	needTools(t, "dpkg", "sudo")
	withPackage(t, "*_amd64.deb", func(h *host, deb string, sh func(string) shimtest.Output) {
		sudoers := func(path string) {
			h.write("/etc/sudoers", "Defaults secure_path = "+path+"\nroot ALL=(ALL) ALL\n")
			sh("chmod 440 /etc/sudoers").OK()
		}
		sudoers("/usr/local/sbin:/usr/local/bin:" + systemPath)
		assert.Equal(h, "/usr/bin/kubeadm", sh("dpkg -i "+deb+" >&2; command -v kubeadm").OK(), "no link is made unasked")
		sh("kubeadm-shim doctor --json").Reply().Succeeded(false)

		sh("ln -s /usr/bin/kubeadm-shim /usr/local/sbin/kubeadm; dpkg -i " + deb + "; kubeadm" + headline + "; sudo kubeadm" + headline).OK()
		assert.Contains(h, sh("kubeadm-shim doctor").OK(), "last translated")

		sudoers("/sbin:/bin:/usr/sbin:/usr/bin") // As on RHEL.
		sh(sh("kubeadm-shim doctor --json").Reply().Failed("faults").Error.Hint).OK()
		old, _ := kubebin.Kubeadm(oldRelease)
		assert.Contains(h, sh("kubeadm-shim doctor >&2; install "+old+" /usr/bin/kubeadm; kubeadm"+headline+" >&2; sudo kubeadm"+headline).OK(), "version: v"+oldRelease)

		for shell, file := range map[string]string{
			"bash": "bash-completion/completions/kubeadm-shim", "zsh": "zsh/vendor-completions/_kubeadm-shim", "fish": "fish/vendor_completions.d/kubeadm-shim.fish",
		} {
			sh("kubeadm-shim --completion " + shell + " | cmp - /usr/share/" + file).OK()
		}
		sh("cmp <(kubeadm completion bash) <(/usr/bin/kubeadm completion bash); test -s /usr/share/kubeadm-shim/salt/_states/kubeadm.py").OK()

		assert.Equal(h, "/usr/bin/kubeadm\nv"+oldRelease, sh("dpkg -r kubeadm-shim >&2; find /usr/bin /usr/sbin /usr/local/*bin -name 'kubeadm*'; sudo kubeadm version -o short").OK())

		const leftovers = "find /etc /var -maxdepth 2 -name kubeadm-shim | sort | xargs"
		sh("mkdir -p /var/lib/kubeadm-shim/transcripts /var/backups/kubeadm-shim/snapshots").OK()
		assert.Contains(h, sh(leftovers).OK(), "/var/log/kubeadm-shim")
		assert.Equal(h, "/var/backups/kubeadm-shim", sh("dpkg -P kubeadm-shim >&2; "+leftovers).OK(), "a purge leaves only the backups")
	})
}

func TestALaterBuildSortsAboveItsTag(t *testing.T) {
	needTools(t, "dpkg", "make")
	var before string
	for _, described := range []string{"v1.0.0-rc.1", "v1.0.0", "v1.0.0-3-gabc", "v1.0.0-3-gabc-dirty", "v1.0.0-12-g123", "v1.0.1"} {
		ask := exec.Command("make", "-s", "--no-print-directory", "-C", repo.Path(), "VERSION="+described, "--eval", "ask: ; @echo $(PACKAGE_VERSION)", "ask")
		version := strings.TrimPrefix(shimtest.Run(t, ask).OK(), "v")
		version = strings.Replace(version, "-", "~", 1) // As nfpm writes a pre-release.
		assert.NoError(t, exec.Command("dpkg", "--compare-versions", before, "lt", version).Run(), "%s, then %s", before, version)
		before = version
	}
}

func TestRPMPackage(t *testing.T) {
	needTools(t, "rpm")
	withPackage(t, "*.x86_64.rpm", func(h *host, rpm string, sh func(string) shimtest.Output) {
		sh("rpm -i --nodeps " + rpm + "; rpm -V --nodeps kubeadm-shim; ln -s /usr/bin/kubeadm-shim /usr/sbin/kubeadm; kubeadm" + headline).OK()
		assert.Equal(h, "/usr/bin/kubeadm", sh("rpm -e kubeadm-shim; find /usr/bin /usr/sbin /usr/share /etc -maxdepth 3 -name kubeadm -o -name '*kubeadm-shim*'").OK())
	})
}

func TestDoctorNamesEachFaultWithItsFix(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.write(settingsFile, "control_plane_endpoint: k8s.example\n")
		h.sh("kubeadm init phase certs ca; kubeadm init phase kubeconfig admin; cp $REAL fake/").OK()
		faults := func() (all []any) {
			for _, check := range h.shim("doctor --json").Get("result.checks").([]any) {
				if name := shimtest.Dig(check, "name"); shimtest.Dig(check, "status") == "fault" && name != "sudo" && name != "Salt minion" && name != "the shim" {
					all = append(all, check)
				}
			}
			return all
		}
		assert.Empty(h, faults())
		for _, damage := range []string{"chmod 777 fake/kubeadm", "chmod 666 " + settingsFile, "sed -i s/k8s/other/ " + settingsFile, "chmod 777 /var/cache/kubeadm-shim", "echo 'log_file: /var/log/none/calls' >>" + settingsFile} {
			h.sh(damage).OK()
			if found := faults(); assert.Len(h, found, 1, damage) {
				h.sh(shimtest.Dig(found[0], "fix").(string)).OK()
				assert.Empty(h, faults(), damage)
			}
		}
	})
}
