package scan

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func table(release string) flagmap.Table {
	v, _ := flagmap.ParseVersion(release)
	t, _ := flagmap.For(v)
	return t
}

// alone checks a file that no other names.
func alone(table flagmap.Table, name string, data []byte) (Report, []byte) {
	return checkFile(table, name, data, func(string) string { return "" })
}

// samples returns the files of testdata/repo. A comment marks each line that is to be reported:
// ? for a gap, and for a finding !refused, !covered, !deprecated, or how --fix fixes it.
func samples(t testing.TB) map[string][]byte {
	files := map[string][]byte{}
	require.NoError(t, filepath.WalkDir("testdata/repo", func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

func marks(report Report) map[int]string {
	got := map[int]string{}
	for _, f := range report.Findings {
		switch {
		case f.Severity == Deprecated:
			got[f.Line] = "deprecated"
		case f.Fixable:
			got[f.Line] = "fixable"
		case f.Covered:
			got[f.Line] = "covered"
		default:
			got[f.Line] = "refused"
		}
	}
	for _, gap := range report.NotChecked {
		got[gap.Line] += "?"
	}
	return got
}

func TestSamples(t *testing.T) {
	mark := regexp.MustCompile(`(?:#|<!--|//) ?(?:!([a-z]+)|(\?))`)
	for name, data := range samples(t) {
		want := map[int]string{}
		for i, line := range strings.Split(string(data), "\n") {
			if m := mark.FindStringSubmatch(line); m != nil {
				want[i+1] = regexp.MustCompile(`rename|move|drop|convert`).ReplaceAllString(m[1], "fixable") + m[2]
			}
		}
		report, fixed := alone(table("1.34"), name, data)
		assert.Equal(t, want, marks(report), name)

		for variant, change := range map[string]func([]byte) []byte{
			"CRLF": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
			"BOM":  func(b []byte) []byte { return append([]byte(byteOrderMark), b...) },
			"CR":   func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r")) },
			"nbsp": func(b []byte) []byte {
				return bytes.ReplaceAll(b, []byte("kubeadm join "), []byte("kubeadm\u00a0join "))
			},
			"odd":  func(b []byte) []byte { return bytes.Replace(b, []byte("#!"), []byte("#\xe9\x00\u2028!"), 2) },
			"tabs": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("kubeadm init "), []byte("kubeadm\tinit\t")) },
		} {
			again, fixedAgain := alone(table("1.34"), name, change(data))
			if variant == "odd" { // A line with such characters is not rewritten.
				assert.Len(t, again.Findings, len(report.Findings), name)
				continue
			}
			assert.Equal(t, want, marks(again), "%s as %s", name, variant)
			if fixed != nil && variant != "tabs" {
				assert.Equal(t, string(change(fixed)), string(fixedAgain), "%s as %s", name, variant)
			}
		}
		if fixed != nil {
			_, more := alone(table("1.34"), name, fixed)
			assert.Nil(t, more, name)
		}
	}
}

func TestAFindingSaysWhereAndWhat(t *testing.T) {
	report, _ := alone(table("1.34"), "a.sh", []byte("\uFEFFé=1; kubeadm init \\\r\n\t--token abcdef.0123456789abcdef --experimental-upload-certs\r\n"))
	require.Len(t, report.Findings, 1)
	got := report.Findings[0]
	got.offset = 0
	assert.Equal(t, Finding{File: "a.sh", Line: 2, Column: 34, Severity: Removed, Found: "--experimental-upload-certs", Fix: "use --upload-certs",
		Reason: "removed in 1.16", Release: "1.16", Covered: true, Fixable: true}, got)
}

func TestFixKeepsEveryOtherByte(t *testing.T) {
	_, fixed := alone(table("1.34"), "setup.sh", samples(t)["testdata/repo/setup.sh"])
	for _, want := range []string{
		`HA_FLAGS="--upload-certs --v 5"`, `--node-name --experimental-control-plane`, `kubeadm upgrade apply "$v" --yes #`, "\nkubeadm init #!drop", "renew all # kubeadm-shim: ignore",
		`apiVersion: kubeadm.k8s.io/v1beta4 #!convert
kind: ClusterConfiguration
controlPlaneEndpoint: "${endpoint}:6443"
apiServer:
    certSANs: [api.example]
    extraArgs:
      - name: profiling
        value: "false" # CIS

networking: {podSubnet:   $cidr}
EOF`} {
		assert.Contains(t, string(fixed), want)
	}
}

func TestATabDoesNotEndSettingsInSilence(t *testing.T) {
	report, _ := alone(table("1.34"), "a.yml", []byte("a: {{ b }}\nspec:\n  clusterConfiguration:\n    apiServer:\n\tcertSANs: [a]\n"))
	assert.Equal(t, map[int]string{5: "?"}, marks(report))
}

func TestFilesOfOneNameAreCheckedApart(t *testing.T) {
	const config = "cat <<EOF >%s/kubeadm.yaml\napiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\nEOF\n"
	report, _ := alone(table("1.34"), "a.sh", fmt.Appendf(nil, config+config+config, "a", "b", "b"))
	assert.Equal(t, map[int]string{2: "covered", 6: "covered", 10: "covered"}, marks(report))
}

func TestAJoinThatTrustsNoCAIsFound(t *testing.T) {
	report, _ := alone(table("1.34"), "a.sh", []byte("kubeadm join $a --token=$t\nkubeadm join $a --token=$t --discovery-token-ca-cert-hash=$h\n"))
	assert.Equal(t, map[int]string{1: "refused"}, marks(report))
}

func TestFlagsAfterASavedJoinAreChecked(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       map[int]string
	}{
		{"a.yml", `- shell: "{{ hostvars[first].kubeadm_init.stdout_lines[-1] }} --v=2 --experimental-control-plane"`, map[int]string{1: "refused"}},
		{"a.yml", "- command: >-\n    {{ join_command }}\n    --experimental-control-plane\n", map[int]string{3: "refused"}},
		{"a.yml", `- shell: "{{ join_command }} --control-plane --advertise-addr eth0"`, map[int]string{}},
		{"a.yml", `- shell: "{{ line }} --experimental-control-plane"`, map[int]string{1: "?"}},
		{"a.sh", "J=$(kubeadm token create --print-join-command)\nsudo $J --skip-preflight-checks\n", map[int]string{2: "refused"}},
		{"a.sh", `ssh "$host" "sudo $JOIN --experimental-patches=/p"`, map[int]string{1: "refused"}},
		{"a.sh", `gcloud compute ssh $JOIN_HOST --command="sudo kubeadm config view"`, map[int]string{1: "covered"}},
		{"a.sh", "echo $JOIN --experimental-control-plane\n# $JOIN --experimental-control-plane\n", map[int]string{}},
	} {
		report, fixed := alone(table("1.34"), c.name, []byte(c.text))
		assert.Equal(t, c.want, marks(report), "%s: %+v", c.text, report)
		assert.Nil(t, fixed, c.text)
	}
}

func TestSettingsOfComponents(t *testing.T) {
	const proxy = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n"
	const cluster = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
	const node = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n"
	for _, c := range []struct {
		name, text string
		want       map[int]string
	}{
		{"lost.yaml", proxy + "udpIdleTimeout: 5s\n", map[int]string{3: "refused"}},
		{"default.yaml", proxy + "udpIdleTimeout: 250ms\n", map[int]string{}},
		{"early.yaml", "apiVersion: componentconfig/v1alpha1\nkind: KubeProxyConfiguration\nmode: ipvs\n", map[int]string{1: "refused"}},
		{"newer.yaml", cluster + "---\nkind: KubeletConfiguration\napiVersion: 'kubelet.config.k8s.io/v1'\n", map[int]string{5: "refused"}},
		{"open.yaml.j2", "apiVersion: kubelet.config.k8s.io/{{ v }}\nkind: KubeletConfiguration\n", map[int]string{1: "?"}},
		{"group.yaml", "apiVersion: kubeadm.io/v1beta4\nkind: ClusterConfiguration\n", map[int]string{1: "?"}},
		{"other.yaml", "apiVersion: installer.example.com/v1\nkind: ClusterConfiguration\n", map[int]string{}},
		{"early.service", "ExecStart=/usr/bin/kubelet \\\n --require-kubeconfig \\\n --cadvisor-port=0\n", map[int]string{2: "refused", 3: "refused"}},
		{"typo.yaml", cluster + "scheduler:\n  extraArgs:\n  - {name: profilling, value: 'false'}\n", map[int]string{5: "?"}},
		{"value.yaml.j2", node + "  - name: cloud-provider\n    value: {{ cloud }}\n---\n" + cluster + "featureGates:\n  {{ gate }}: true\n", map[int]string{5: "?"}},
		{"service.pp", `$kubelet_extra_args = "--cloud-provider=${name} --cloud-config=${file}"`, map[int]string{1: "refused?"}},
		{"vars.yml", "kubernetes_kubelet_extra_args: '--network-plugin=cni'\nkubelet_flags:\n  - --network-plugin=cni\nkubelet_args: ''\n", map[int]string{1: "refused", 2: "?"}},
		{"kubelet.service", "ExecStart=/usr/bin/kubelet $KUBE_LOGTOSTDERR\nExecStart=/usr/bin/kubelet $KUBELET_ARGS\n", map[int]string{1: "?"}},
		{"unit.sh", "cat <<EOF >unit\nExecStart=\nExecStart=/usr/bin/kubelet --v=2\nEOF\n", map[int]string{}},
	} {
		report, _ := alone(table("1.34"), c.name, []byte(c.text))
		assert.Equal(t, c.want, marks(report), "%s: %+v", c.name, report)
	}
}

func TestFlagsInOtherBranchesDoNotClash(t *testing.T) {
	const program = "package p\nfunc f() {\nargs := []string{\"init\"}\nif a {\nargs = append(args, \"--config=c\")\n} %s {\n" +
		"args = append(args, \"--pod-network-cidr=10.0.0.0/8\")\n}\nexec.Command(\"kubeadm\", args...)\n}\n"
	for _, c := range []struct {
		name, text string
		want       map[int]string
	}{
		{"a.go", fmt.Sprintf(program, "else"), map[int]string{7: "?"}},
		{"a.go", fmt.Sprintf(program, "; if b"), map[int]string{7: "covered"}},
		{"a.sh.j2", "kubeadm init {% if a %}--config c{% else %}--pod-network-cidr 10.0.0.0/8{% endif %}", map[int]string{1: "?"}},
		{"a.sh", "kubeadm init --api-advertise-addresses 192.0.2.1\nkubeadm init $phase --api-advertise-addresses 192.0.2.1", map[int]string{1: "refused", 2: "?"}},
		{"a.sh", "kubeadm init --config /etc/default/c --pod-network-cidr 10.0.0.0/8", map[int]string{1: "covered"}},
	} {
		report, _ := alone(table("1.34"), c.name, []byte(c.text))
		assert.Equal(t, c.want, marks(report), c.text)
	}
}

func TestBranchesOfCodeAndOfGoTemplates(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       map[int]string
	}{
		{"a.py", "if version < (1, 16):\n    run('kubeadm init --experimental-upload-certs')\nrun('kubeadm alpha certs renew all')\n", map[int]string{2: "?", 3: "fixable"}},
		{"a.py", "cmd = ['kubeadm', 'init']\nif ha:\n    cmd.append('--experimental-upload-certs')\nrun(cmd)\n", map[int]string{3: "fixable"}},
		{"a.py", "cmd = ['kubeadm']\ncmd.extend(['join', '--x={}'.format(f(a))])\n", map[int]string{2: "refused"}},
		{"a.py", "cmd = ['kubeadm', 'join', '--config=%s' % path]\ncmd += [f'--node-name={n}', '--experimental-control-plane']\n", map[int]string{2: "covered"}},
		{"a.rb", "args = ['kubeadm', 'init']\nargs << '--skip-preflight-checks'\nargs.push('--dry-run')\n", map[int]string{2: "covered"}},
		{"a.py", "cmd = ['kubeadm', 'init']\ncmd = ['ls']\ncmd.append('--all')\n", map[int]string{}},
		{"a.py", "cmd = ['kubeadm', 'init']\ndef other(cmd):\n    cmd.append('--all')\nmore.append('--all')\n", map[int]string{}},
		{"a.sh.j2", "{% if minor < 16 %}\necho {{ range(3) }}\n{% endif %}\nkubeadm alpha certs renew all\n", map[int]string{4: "fixable"}},
		{"a.sh", "kubeadm upgrade node -y\nkubeadm upgrade apply -yv5 v1.34.3\nkubeadm reset -force\nkubeadm version -o short\n", map[int]string{1: "refused", 3: "refused"}},
		{"a.sh", "kubeadm join --token $T $IP:6443\nkubeadm join --token $T $IP:6443 $FLAGS\nJ=\"kubeadm join --token $T a:1\"\n", map[int]string{1: "refused", 2: "??", 3: "?"}},
		{"a.yaml", "config: |\n  clusterConfiguration:\n    kubernetesVersion: v1.30.11\n", map[int]string{3: "refused"}},
		{"a.ansible", "# Tasks\n- name: kubeadm init\n  shell: kubeadm alpha certs renew all\n", map[int]string{3: "fixable"}},
		{"kubelet.conf", "KUBELET_EXTRA_ARGS=--v=2 \\\n  --network-plugin=cni\n  --logtostderr=false\n", map[int]string{2: "refused", 3: "?"}},
		{"a.conf.tmpl", "KUBELET_EXTRA_ARGS={{ if .CNI -}}--network-plugin=cni{{- end }}\n", map[int]string{1: "refused"}},
		{"a.sh.tmpl", "{{ if lt .Minor 16 }}\n{{ range .A }}a{{ end }}\nkubeadm alpha certs renew all\n{{ end }}\nkubeadm alpha certs renew all\n", map[int]string{3: "?", 5: "fixable"}},
		{"a.yaml.tmpl", "apiVersion: kubeadm.k8s.io/{{ .API }}\nkind: MasterConfiguration\n", map[int]string{2: "refused"}},
	} {
		report, _ := alone(table("1.34"), c.name, []byte(c.text))
		assert.Equal(t, c.want, marks(report), "%s: %+v", c.name, report)
	}
}

func TestFlagsOfComponentsInGoCode(t *testing.T) {
	for code, want := range map[string]map[int]string{
		`c.NodeRegistration.KubeletExtraArgs["cni-bin-dir"] = dir`:                            {3: "refused"},
		`c.NodeRegistration.KubeletExtraArgs["node-ip"] = ip`:                                 {},
		`c.ClusterConfiguration.APIServer.ExtraArgs["insecure-port"] = "8080"`:                {3: "refused"},
		`c.ClusterConfiguration.APIServer.ExtraArgs["profiling"] = "false"`:                   {},
		`c.Scheduler = Component{ExtraArgs: []Arg{{Name: "port", Value: "10251"}}}`:           {3: "refused"},
		`c := T{Etcd: E{Local: &L{ExtraArgs: map[string]string{"enable-v2": "true"}}}}`:       {3: "refused"},
		`var DefKubeletSettings = map[string]string{"network-plugin": "cni"}`:                 {3: "refused"},
		`labels := map[string]string{"network-plugin": "cni"}; proxy.ExtraArgs["port"] = "1"`: {},
		"if version < 124 {\n\tc.KubeletExtraArgs[\"network-plugin\"] = \"cni\"\n}":           {4: "?"},
	} {
		report, _ := alone(table("1.34"), "a.go", []byte("package p\nfunc f() {\n"+code+"\n}\n// All of it is for kubeadm\n"))
		assert.Equal(t, want, marks(report), code)
	}
}

func TestAPatchIsCheckedForWhatItLeaves(t *testing.T) {
	const patch = "--- a/kubeadm init\n+++ b/x\n@@ -1,2 +1,3 @@\n-kubeadm alpha certs renew all\n+kubeadm init --experimental-upload-certs\n" +
		"+Environment=\"KUBELET_EXTRA_ARGS=--network-plugin=cni\"\n kubeadm version\n"
	report, fixed := alone(table("1.34"), "unit.patch", []byte(patch))
	assert.Equal(t, map[int]string{5: "covered", 6: "refused"}, marks(report))
	assert.Nil(t, fixed)
}

func TestWhatIsNotUnderstoodIsListedAndWhatIsNoCallIsNot(t *testing.T) {
	const head = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer:\n  extraArgs:\n"
	for _, c := range []struct {
		name, text string
		want       map[int]string
	}{
		{"a.py", "if (ha and\n    is_new(kube_version)):\n  pass\nelse:\n  run('kubeadm alpha certs renew all')\nrun('kubeadm alpha certs renew all')", map[int]string{5: "?", 6: "fixable"}},
		{"a.py", `a = site["tools"]["kubeadm"]["name"] + get()["kubeadm"]`, map[int]string{}},
		{"a.py", `doc["apiServer"]["extraArgs"]["a"] = "b"` + "\n" + `chart["ingress"]["extraArgs"]["a"] = "b"`, map[int]string{1: "?"}},
		{"a.yml", "- tasks:\n\t- name: {{ a }}\n    command: kubeadm alpha certs renew all\n", map[int]string{3: "?"}},
		{"a.yml", "a:\n  apiVersion: '{% if b %}kubeadm.k8s.io/v1beta2{% else %}kubeadm.k8s.io/v1beta3{% endif %}'\n  kind: ClusterConfiguration\n", map[int]string{2: "?"}},
		{"a.tmpl", head + "  {{ if .A }}- {name: v, value: '2'}{{ end }}\n  - {name: insecure-port, value: '1'}\n", map[int]string{6: "refused"}},
	} {
		report, _ := alone(table("1.34"), c.name, []byte(c.text))
		assert.Equal(t, c.want, marks(report), c.text)
	}
}
