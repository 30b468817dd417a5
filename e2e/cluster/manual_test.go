//go:build cluster

package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

const namedEndpoint = "k8s.example:6443"

// onNewAndLivedIn runs a test of the manual on bare machines, and on a cluster that it is to find there.
func onNewAndLivedIn(t *testing.T, release string, test func(t *testing.T, l *lab, isLivedIn bool)) {
	t.Parallel()
	for _, name := range []string{"new", "lived-in"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newLab(t, release), name == "lived-in")
		})
	}
}

// nameTheEndpoint makes the manual's k8s.example the lab's first node. It comes after the last node is up.
func nameTheEndpoint(nodes ...host) {
	for _, h := range nodes {
		h.sh("echo 192.0.2.11 k8s.example >>/etc/hosts").OK()
	}
}

// withoutWhatVaries hides hashes, times, ids and sizes, and how often kubeadm was tried.
func withoutWhatVaries(text string) string {
	text = regexp.MustCompile(`sha256:\w+|\d{8}T[\d.]+Z|\d{4}-\d\d-\d\d|\bid \w+|\d+\.\d MB, in use [\d.]+ MB`).ReplaceAllString(text, "...")
	return strings.Join(slices.Compact(strings.Split(text, "\n")), "\n")
}

// The README's commands run as text, which testdata/life.txt holds. `make record RUN=README` writes it.
func TestTheLifeInTheREADME(t *testing.T) {
	onNewAndLivedIn(t, previous, func(t *testing.T, l *lab, isLivedIn bool) {
		cp1, worker := l.up("cp1"), l.up("worker1")
		nameTheEndpoint(cp1, worker)
		life := cp1.runbookIn("README.md", "A cluster's life")
		for i, command := range life.commands {
			at := strings.LastIndex(command, "kubeadm-shim ")
			life.commands[i] = command[:at] + strings.Replace(command[at:], " ", " --format text ", 1)
		}
		var transcript strings.Builder
		show := func(place int, on host) string {
			t.Helper()
			text := life.run(place, on).OK()
			transcript.WriteString(on.name + "$ " + life.commands[place] + "\n" + text + "\n\n")
			return text
		}
		reach := func(place int, on host) {
			t.Helper()
			assert.Regexp(t, "^changed: ", show(place, on))
			assert.Regexp(t, "^unchanged: ", show(place, on))
		}

		if isLivedIn {
			cp1.initLivedIn(namedEndpoint)
			assert.Regexp(t, "^unchanged: ", show(0, cp1))
		} else {
			reach(0, cp1)
		}
		reach(1, worker)
		cp1.settled()
		show(2, cp1)
		reach(3, cp1)
		show(4, cp1)
		cp1.sh("echo KUBELET_EXTRA_ARGS=--container-hints=/etc/hints.json >/etc/default/kubelet").OK()
		blocked := life.run(5, cp1)
		assert.Equal(t, 1, blocked.Code)
		transcript.WriteString("cp1$ " + life.commands[5] + "\n" + blocked.Stdout + "\n")
		cp1.sh("rm /etc/default/kubelet").OK()
		show(5, cp1)

		cp1.install(nextRelease[l.release])
		reach(6, cp1)
		cp1.sh("systemctl restart kubelet").OK()
		cp1.keepsAnswering()
		reach(7, cp1)
		life.snapshot = cp1.ready().Str("result.snapshot.path")
		reach(8, cp1)
		reach(9, worker)
		reach(10, cp1)
		life.commands[4] = strings.Replace(life.commands[4], "30d", "400d", 1)
		show(4, cp1)
		if isLivedIn {
			cp1.hasLostNothing()
		} else {
			golden.Check(t, "e2e/cluster/testdata/life.txt", withoutWhatVaries(transcript.String()))
		}
	})
}

func TestAnsibleAndCloudInitRecipes(t *testing.T) {
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		shimtest.LeaveOut(t, "real Ansible (ansible-playbook on PATH)")
	}
	recipes := shimtest.CodeBlocks(t, "docs/recipes.md", "yaml")
	onNewest(t, func(t *testing.T, l *lab) {
		cp1, worker, booted := l.up("cp1"), l.up("worker1"), l.up("booted")
		nameTheEndpoint(cp1, worker, booted)

		play := l.ansible(l.onCgroupV1(recipes[0]), "cp1\n[workers]\nworker1\n")
		assert.Equal(t, "cp1 1 worker1 1", play("--check"))
		assert.Equal(t, "absent", cp1.shim("status --json").Str("result.state"))
		assert.Equal(t, "cp1 1 worker1 3", play())
		assert.Equal(t, "worker", worker.ready().Str("result.role"))
		assert.Equal(t, "cp1 0 worker1 0", play())
		assert.Equal(t, "cp1 0 worker1 0", play("--check"))

		// cloud-init itself does not run: the test writes its file and runs its command.
		var userData struct {
			Files    []struct{ Path, Content string } `yaml:"write_files"`
			Commands []string                         `yaml:"runcmd"`
		}
		info := cp1.shim("join-info --ttl 2h")
		filled := strings.NewReplacer("TOKEN", info.Str("result.token"), "HASH", info.Str("result.ca_cert_hash")).Replace(recipes[1])
		require.NoError(t, yaml.Unmarshal([]byte(filled), &userData))
		booted.write(userData.Files[0].Path, userData.Files[0].Content)
		joined := booted.sh(userData.Commands[0])
		assert.Regexp(t, "^changed: ", joined.OK())
		assert.NotContains(t, joined.Stdout+joined.Stderr, info.Str("result.token"))
		assert.Regexp(t, "^unchanged: ", booted.sh(userData.Commands[0]).OK())
	})
}

// ansible returns a function that runs a playbook on the lab's nodes, and gives each node's count of changed tasks.
func (l *lab) ansible(playbook, inventory string) func(flags ...string) string {
	dir := l.t.TempDir()
	ssh := "#!/bin/bash\nexec " + repo.Path("e2e", "lab", "lab") + ` exec "${@: -2:1}" sh -c "${@: -1}"` + "\n" // The lab has none.
	for name, text := range map[string]string{"site.yaml": playbook, "hosts": inventory, "ssh": ssh} {
		require.NoError(l.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	return func(flags ...string) string {
		l.t.Helper()
		cmd := exec.Command("ansible-playbook", append(flags, "-i", "hosts", "-u", "root", "site.yaml")...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "LAB_DIR="+l.dir, "LC_ALL=C.UTF-8", "ANSIBLE_HOME="+dir,
			"ANSIBLE_SSH_EXECUTABLE="+dir+"/ssh", "ANSIBLE_PIPELINING=true", "ANSIBLE_REMOTE_TMP=/run/ansible")
		var counts []string
		for _, recap := range regexp.MustCompile(`(?m)^(\w+) +: ok=\d+ +changed=(\d+)`).FindAllStringSubmatch(shimtest.Run(l.t, cmd).OK(), -1) {
			counts = append(counts, recap[1:]...)
		}
		return strings.Join(counts, " ")
	}
}
