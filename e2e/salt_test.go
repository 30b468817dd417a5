package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// testdata/salt-calls.json has the command lines that real Salt 3004 and 3006 sent. Each is accepted,
// or is in the list of refusals for its release.
func TestRecordedSaltCalls(t *testing.T) {
	text, err := os.ReadFile("testdata/salt-calls.json")
	require.NoError(t, err)
	var recorded struct {
		Calls []struct {
			ID    int
			Argv  []string
			Argvs [][]string
		}
	}
	require.NoError(t, json.Unmarshal(text, &recorded))
	for _, release := range []string{"1.17.5", oldRelease, "1.29.4", newRelease} {
		t.Run(release, func(t *testing.T) {
			onHost(t, release, func(h *host) {
				h.write("/etc/kubernetes/kubeadm.yaml", "apiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration\n")
				h.sh("mount -t tmpfs tmpfs /mnt; mkdir -p /mnt/host/etc; cp -r /etc/kubernetes /mnt/host/etc").OK() // The calls' --rootfs.
				var refusals strings.Builder
				for _, call := range recorded.Calls {
					for _, argv := range slices.DeleteFunc(append(call.Argvs, call.Argv), func(argv []string) bool { return argv == nil }) {
						explain := h.command(`kubeadm-shim explain --json -- "$@"`)
						explain.Args = append(append(explain.Args, "sh"), argv...)
						r := shimtest.Run(h, explain).Reply()
						if !r.OK {
							fmt.Fprintf(&refusals, "%d: %s\n", call.ID, strings.TrimPrefix(r.Failed("untranslatable").Error.Message, "the call cannot be translated for kubeadm v"+release+": "))
							continue
						}
						// With --help, kubeadm parses every flag and its value, and does nothing.
						shimtest.Run(h, exec.Command(h.bins+"/kubeadm", append(r.Argv, "--help")...)).OK()
						assert.NotRegexp(h, `\['|\["|\{'|OrderedDict`, strings.Join(r.Argv, " "), "call %d", call.ID)
					}
				}
				golden.Check(h.T, "e2e/testdata/salt-refusals-"+release+".txt", refusals.String())
			})
		})
	}
}

func TestSaltFilesWithoutSalt(t *testing.T) {
	needTools(t, "python3")
	onHost(t, newRelease, func(h *host) {
		h.sh("python3 " + repo.Path("e2e/testdata/without_salt.py") + " " + repo.Path("salt") + " " + repo.Path("e2e/testdata/salt-functions.json")).OK()
	})
}

func TestDecisionsOfTheOrchestrations(t *testing.T) {
	if exec.Command("python3", "-c", "import yaml").Run() != nil {
		shimtest.Lacks(t, "python3 with PyYAML")
	}
	shimtest.Run(t, exec.Command("python3", "-B", "-m", "unittest", "discover", "-s", repo.Path("salt", "tests"))).OK()
}

func TestTheWheelLoadsInRealSalt(t *testing.T) {
	salt := shimtest.SaltDir(t) + "/salt-call --local --retcode-passthrough"
	wheels, _ := filepath.Glob(repo.Path("dist", "saltext*.whl"))
	if wheels == nil {
		shimtest.LeaveOut(t, "the Salt extension (make wheel)")
	}
	onHost(t, newRelease, func(h *host) {
		h.sh("mkdir /etc/salt; python3 -m zipfile -e " + wheels[0] + " /run/site").OK()
		assert.Contains(h, h.sh("PYTHONPATH=/run/site "+salt+" state.single kubeadm.reset name=x force=True aggregate=True").OK(), "in no cluster")
		assert.Contains(h, h.sh("PYTHONPATH=/run/site "+salt+" kubeadm.status").OK(), "absent")
	})
}

func TestSaltFilesLoadInRealSalt(t *testing.T) {
	salt := shimtest.SaltDir(t) + "/salt-call --local --retcode-passthrough --file-root " + repo.Path("salt")
	onHost(t, newRelease, func(h *host) {
		h.sh("mkdir /etc/salt; " + salt + " saltutil.sync_all").OK()
		assert.Contains(h, h.sh(salt+" kubeadm.config_images_list image_repository=m.example kubernetes_version=v"+newRelease).OK(), "- m.example/kube-proxy:v"+newRelease)
		assert.Contains(h, h.sh(salt+" kubeadm.init upload_certs=True control_plane_endpoint=e dry_run=True ignore_preflight_errors=all").OK(), "--certificate-key")
		assert.Contains(h, h.sh(salt+" state.single kubeadm.initialized name=x ignore_preflight_errors=all test=True").OK(), "Would initialise")
	})
}

func TestCallReadsValuesByTheirType(t *testing.T) {
	onHost(t, noKubeadm, func(h *host) {
		h.standIn("v1.34.3", "echo "+shimtest.Token)
		for args, want := range map[string]string{
			`token_create ttl=0 usages="['signing', 'authentication']" description='a=b # c'`: "token create --description=a=b # c --ttl=0 --usages=signing,authentication",
			`token_create ttl=3600 groups=None`:                                               "token create --ttl=3600s",
			`token_delete token=012345`:                                                       "token delete 012345",
			`init node_name=007 skip_token_print=False experimental_upload_certs=True`:        "init --upload-certs --node-name=007",
			`init feature_gates='{RootlessControlPlane: true}' skip_phases=[addon]`:           "init --feature-gates=RootlessControlPlane=true --skip-phases=addon",
			`kubeadm.join api_server_endpoint=[::1]:6443 control_plane=1`:                     "join [::1]:6443 --control-plane",
			`reset --stdin <<<'{"ignore_preflight_errors": true, "cert_dir": false}'`:         "reset --force --ignore-preflight-errors=True",
			`join --stdin <<<'{"api_server_endpoint": "a:1", "token": "t"}'`:                  "join --config=",
		} {
			argv := strings.Join(h.shim("call "+args).Succeeded(true).Argv, " ")
			assert.Equal(h, want, strings.Split(argv, "/run/")[0], args)
		}
		for args, want := range map[string]string{
			"token_lst": "nearest is token_list", "join control_plane_endpoint=e": "nearest is api_server_endpoint", "init upload_certs=maybe": "neither True nor False",
			`init --stdin <<<'{"kubernetes_version": 1.30}'`: "fraction", "token_create token=--dry-run": "dash",
		} {
			assert.Contains(h, h.shim("call "+args).Failed("usage").Error.Message, want)
		}
	})
}
