package e2e

import (
	"os"
	"path/filepath"
	"runtime"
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
	needTools(t, "dpkg", "sudo", "zsh", "fish")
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

		assert.Equal(h, "check-expiration", sh(`. /usr/share/bash-completion/completions/kubeadm-shim; COMP_WORDS=(kubeadm-shim certs ch) COMP_CWORD=2; _kubeadm_shim; echo $COMPREPLY`).OK())
		assert.Contains(h, sh(`fish -c 'complete -C "kubeadm-shim ensure --min"; complete -C "kubeadm-shim certs ch"' | xargs`).OK(), "--min-valid check-expiration")
		assert.Contains(h, sh(`zsh -c 'compadd() { echo $@ }; words=(kubeadm-shim ensure ""); CURRENT=3; f() { . /usr/share/zsh/vendor-completions/_kubeadm-shim }; f'`).OK(), "upgrade certs")
		sh("cmp <(kubeadm completion bash) <(/usr/bin/kubeadm completion bash); test -s /usr/share/kubeadm-shim/salt/_states/kubeadm.py").OK()

		assert.Equal(h, "/usr/bin/kubeadm\nv"+oldRelease, sh("dpkg -r kubeadm-shim >&2; find /usr/bin /usr/sbin /usr/local/*bin -name 'kubeadm*'; sudo kubeadm version -o short").OK())
	})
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
