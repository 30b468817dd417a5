package flagmap

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// words splits a call at blanks; "·" is a blank inside a word.
func words(call string) []string {
	args := strings.Fields(call)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "·", " ")
	}
	return args
}

func listDir(dir string) ([]string, error) {
	names, ok := map[string][]string{"plain": {"etcd.yaml", "kubeletconfiguration.txt"}, "kubelet": {"kubeletconfiguration0+merge.yaml"}, "dns": {"corednsdeployment.yaml"}}[dir]
	if !ok {
		return nil, os.ErrNotExist
	}
	return names, nil
}

// outcome puts a translation in one line: the arguments, "same", "no-op" or the refused words.
func outcome(target Table, args []string) string {
	out, err := target.Translate(args, Options{ListDir: listDir, Fold: true})
	var parts []string
	switch {
	case err != nil:
		for _, p := range err.(*Refusal).Problems { //nolint:errorlint // That it is not wrapped is part of the test.
			parts = append(parts, "refused "+p.Word)
		}
		return strings.Join(parts, ", ")
	case out.NoOp:
		return "no-op"
	case out.Emulate != "":
		return "emulated"
	case out.Changes == nil && !out.NeedsConfig:
		parts = []string{"same"}
	default:
		parts = out.Args
	}
	for _, f := range out.Folds {
		parts = append(parts, fmt.Sprintf("[%s=%s]", f.Flag, f.Value))
	}
	if out.Warnings != nil {
		parts = append(parts, "(warns)")
	}
	return strings.Join(parts, " ")
}

func TestTranslate(t *testing.T) {
	for _, c := range []struct{ release, call, want string }{
		// The headline, both ways.
		{"1.23.5", "init --experimental-upload-certs --token a", "init --upload-certs --token a"},
		{"1.15.3", "init --experimental-upload-certs", "same"},
		{"1.14.0", "init --upload-certs", "init --experimental-upload-certs"},
		{"1.13.0", "init --upload-certs --certificate-key k", "refused --upload-certs, refused --certificate-key"},
		{"1.13.0", "init --upload-certs=false", "init"},
		{"1.34.3", "join a:1 --experimental-control-plane=false", "join a:1 --control-plane=false"},
		{"1.14.0", "join phase control-plane-prepare all --control-plane", "join phase control-plane-prepare all --experimental-control-plane"},
		{"1.15.0", "init --control-plane-endpoint e --pod-network-cidr c --node-name n", "init --node-name n [control-plane-endpoint=e] [pod-network-cidr=c]"},
		{"v1.21.5-eks-1-21-8", "alpha certs renew all", "certs renew all"},
		{"v1.16.0-alpha.1", "init --experimental-upload-certs", "init --upload-certs"},
		{"v1.26.5+vmware.2", "init phase certs ca --dry-run", "same"},
		{"1.99.0", "init --experimental-upload-certs --brand-new x", "init --upload-certs --brand-new x"},

		// Parsing as kubeadm does.
		{"1.34.3", "token create --description --experimental-upload-certs", "same"},
		{"1.34.3", "init --node-name --experimental-upload-certs", "same"},
		{"1.34.3", "init -- --experimental-upload-certs", "same"},
		{"1.34.3", "init --experimental-upload-certs -- x", "init --upload-certs -- x"},
		{"1.34.3", "init --experimental-upload-certs --token", "init --upload-certs --token"},
		{"1.34.3", "init --experimental_upload_certs --experimental-upload", "same"},
		{"1.34.3", "-v 5 alpha --rootfs /r certificates renew all", "certs renew all -v 5 --rootfs /r"},
		{"1.34.3", "--dry-run alpha certs renew all", "same"},
		{"1.34.3", "init --experimental-patches p phase etcd local", "init phase etcd local --patches p"},
		{"1.34.3", "upgrade apply -yfv5 --image-pull-timeout 5m v1.34.3", "upgrade apply -y -f -v5 v1.34.3"},
		{"1.34.3", "init -kdir", "refused -k"},
		{"1.34.3", "token list --experimental-upload-certs", "same"},
		{"1.16.0", "token list -otext", "token list"},
		{"1.34.3", "token generate --kubeconfig --help", "same"},

		// Output.
		{"1.34.3", "token list --experimental-output=json", "token list -o json"},
		{"1.30.3", "upgrade plan --output yaml", "upgrade plan -o yaml"},
		{"1.29.4", "upgrade plan --output yaml", "same"},
		{"1.17.5", "config images list -o json", "refused -o"},
		{"1.18.8", "certs check-expiration --output text --show-managed-fields", "alpha certs check-expiration"},

		// Guards.
		{"1.22.4", "join a --dry-run", "refused --dry-run"},
		{"1.22.4", "join a --dry-run=false", "join a"},
		{"1.22.4", "join a --dry-run=yes", "refused --dry-run"},
		{"1.23.5", "alpha certs renew all --csr-only --use-api --csr-dir d", "refused --csr-only, refused --use-api, refused --csr-dir"},
		{"1.14.0", "reset phase preflight", "refused reset phase preflight"},
		{"1.14.0", "reset phase bogus", "refused reset phase"},
		{"1.13.0", "join phase kubelet-start --config f", "refused join phase kubelet-start"},
		{"1.31.4", "upgrade apply phase preflight", "refused upgrade apply phase preflight"},
		{"1.18.8", "init phase upload-certs --kubeconfig /etc/kubernetes//admin.conf", "init phase upload-certs"},
		{"1.18.8", "init phase upload-certs --kubeconfig other", "refused --kubeconfig"},
		{"1.34.3", "init --ignore-preflight-errors True", "same (warns)"},

		// Removed and added flags.
		{"1.34.3", "init --skip-preflight-checks --ignore-preflight-errors Swap", "init --ignore-preflight-errors=all"},
		{"1.34.3", "init --skip-preflight-checks=false", "init"},
		{"1.31.4", "upgrade apply --feature-gates A=true", "refused --feature-gates"},
		{"1.34.3", "upgrade plan --feature-gates=", "upgrade plan"},
		{"1.23.5", "upgrade node --kubelet-version v1.23.1", "upgrade node"},
		{"1.23.5", "upgrade node config --kubelet-version v1.22.1", "refused --kubelet-version"},
		{"1.34.3", "upgrade diff --scheduler-manifest /etc/kubernetes/manifests/kube-scheduler.yaml", "upgrade diff"},
		{"1.14.0", "upgrade apply v1.14.0 --certificate-renewal=false", "upgrade apply v1.14.0"},
		{"1.15.0", "upgrade node --etcd-upgrade=false", "refused --etcd-upgrade"},
		{"1.34.3", "version --log-file f --skip-headers", "version"},
		{"1.34.3", "version --log-file f --logtostderr=false", "refused --log-file"},
		{"1.32.3", "version --vmodule a=1", "version"},
		{"1.13.0", "init phase bootstrap-token --kubeconfig /d/admin.conf", "init phase bootstrap-token --kubeconfig-dir /d"},
		{"1.13.0", "init phase bootstrap-token --kubeconfig /d/other", "refused --kubeconfig"},
		{"1.20.3", "init phase bootstrap-token --kubeconfig-dir=/d", "init phase bootstrap-token --kubeconfig=/d/admin.conf"},
		{"1.21.2", "kubeconfig user --config f --validity-period 24h", "refused --validity-period"},

		// Patches.
		{"1.19.3", "init phase control-plane all --patches plain", "refused --patches"},
		{"1.19.4", "init phase control-plane all --patches plain", "init phase control-plane all --experimental-patches plain"},
		{"1.22.4", "init phase etcd local --experimental-patches plain", "init phase etcd local --patches plain"},
		{"1.24.3", "init phase kubelet-start --patches plain", "init phase kubelet-start"},
		{"1.24.3", "init phase kubelet-start --patches kubelet", "refused --patches"},
		{"1.24.3", "init phase kubelet-start --patches unreadable", "refused --patches"},
		{"1.24.3", "init --patches kubelet", "refused kubelet/kubeletconfiguration*"},
		{"1.24.3", "init phase etcd local --patches kubelet", "same"},
		{"1.30.3", "init --patches dns", "refused dns/corednsdeployment*"},
		{"1.30.3", "init --patches dns --skip-phases addon/coredns", "same"},
		{"1.30.3", "init phase kubelet-start --patches dns", "same"},
		{"1.30.3", "join a --patches dns", "same"},

		// Commands.
		{"1.34.3", "alpha certs renew", "refused alpha certs renew"},
		{"1.34.3", "alpha certs renew --help", "certs renew --help"},
		{"1.34.3", "alpha certs renew bogus", "certs renew bogus"},
		{"1.34.3", "alpha certs renew super-admin.conf", "certs renew super-admin.conf"},
		{"1.23.5", "alpha certs renew super-admin.conf", "no-op"},
		{"1.14.0", "certs renew all", "alpha certs renew all (warns)"},
		{"1.14.0", "certs check-expiration", "refused certs check-expiration"},
		{"1.34.3", "alpha phase controlplane all --pod-network-cidr c", "init phase control-plane all --pod-network-cidr c"},
		{"1.34.3", "alpha phase certs renew all", "certs renew all"},
		{"1.34.3", "alpha phase mark-master --node-name n", "init phase mark-control-plane --node-name n"},
		{"1.34.3", "alpha phase bootstrap-token cluster-info", "refused alpha phase bootstrap-token"},
		{"1.34.3", "alpha phase certs apiserver --csr-only", "refused --csr-only"},
		{"1.34.3", "alpha phase preflight node", "join phase preflight"},
		{"1.13.0", "join phase preflight --token t", "refused --token"},
		{"1.34.3", "alpha kubelet config download", "upgrade node phase kubelet-config"},
		{"1.34.3", "alpha selfhosted from-staticpods", "refused alpha selfhosting pivot"},
		{"1.23.5", "config upload from-flags --service-cidr c --kubeconfig k", "init phase upload-config kubeadm --kubeconfig k [service-cidr=c]"},
		{"1.25.3", "alpha kubeconfig user --client-name a --cert-dir /d", "kubeconfig user --client-name a [cert-dir=/d]"},
		{"1.23.5", "config view", "emulated"},
		{"1.14.0", "upgrade node", "refused upgrade node"},
		{"1.14.0", "upgrade node phase kubelet-config", "refused upgrade node phase kubelet-config"},
		{"1.23.5", "upgrade node experimental-control-plane", "upgrade node phase control-plane (warns)"},
		{"1.23.5", "reset phase update-cluster-status", "no-op"},
		{"1.14.0", "reset phase update-cluster-status", "refused reset phase update-cluster-status"},
		{"1.33.4", "join phase control-plane-join etcd", "refused join phase control-plane-join etcd"},
		{"1.34.3", "join phase control-plane-join etcd --control-plane", "join phase etcd-join --control-plane"},
		{"1.33.4", "join phase control-plane-join etcd --help", "same"},
		{"1.18.8", "alpha phase --help", "same"},
		{"1.33.7", "join phase control-plane-join etcd --control-plane", "join phase etcd-join --control-plane"},
		{"1.32.3", "join phase etcd-join", "join phase control-plane-join etcd"},
		{"1.34.3", "init phase bogus", "same"},

		// Phases to skip.
		{"1.23.5", "init --skip-phases preflight --skip-phases kubeconfig/super-admin,bogus", "init --skip-phases preflight,bogus"},
		{"1.23.5", "init --skip-phases show-join-command", "refused show-join-command"},
		{"1.31.4", "init --skip-phases=kubelet-finalize/experimental-cert-rotation", "init --skip-phases=kubelet-finalize/experimental-cert-rotation,kubelet-finalize/enable-client-cert-rotation"},
		{"1.33.4", "join --skip-phases=control-plane-join/etcd", "join --skip-phases=control-plane-join/etcd,etcd-join"},
		{"1.35.4", "join --skip-phases=control-plane-join/etcd", "join --skip-phases=control-plane-join/etcd,etcd-join"},
		{"1.36.3", "join --skip-phases=control-plane-join/etcd", "join --skip-phases=etcd-join"},
		{"1.30.3", "join --skip-phases=kubelet-wait-bootstrap", "refused kubelet-wait-bootstrap"},
		{"1.30.3", "join --skip-phases=kubelet-wait-bootstrap,kubelet-start", "join --skip-phases=kubelet-start"},
		{"1.25.3", "upgrade node --skip-phases addon", "upgrade node"},
		{"1.29.4", "upgrade node --skip-phases addon", "refused addon"},

		// Gates and values.
		{"1.24.3", "init --feature-gates A=true --feature-gates IPv6DualStack=true,B=false", "init --feature-gates B=false"},
		{"1.24.3", "init --feature-gates A=true --feature-gates IPv6DualStack=true", "init"},
		{"1.24.3", "init --feature-gates IPv6DualStack=false,CoreDNS=false --service-cidr a,b", "refused IPv6DualStack, refused CoreDNS"},
		{"1.24.3", "init --feature-gates IPv6DualStack=false --pod-network-cidr ['a',·'b']", "refused IPv6DualStack"},
		{"1.24.3", "init --feature-gates IPv6DualStack=false --service-cidr a", "init --service-cidr a"},
		{"1.24.3", "init --feature-gates IPv6DualStack=false --config f", "init --config f [feature-gates=IPv6DualStack=false]"},
		{"1.24.3", "upgrade apply --feature-gates IPv6DualStack=false", "refused IPv6DualStack"},
		{"1.23.5", "init --feature-gates UpgradeAddonsBeforeControlPlane=true,EtcdLearnerMode=false", "init"},
		{"1.37.0", "init --feature-gates PublicKeysECDSA=true", "init [feature-gates=PublicKeysECDSA=true]"},
		{"1.23.5", "init --cri-socket unix:///var/run/dockershim.sock", "init --cri-socket /var/run/dockershim.sock"},
		{"1.23.5", "init --cri-socket /var/run/dockershim.sock", "same"},
		{"1.25.3", "init --cri-socket /var/run/dockershim.sock", "refused /var/run/dockershim.sock"},
		{"1.25.3", "join phase kubelet-start --cri-socket /var/run/dockershim.sock", "refused /var/run/dockershim.sock"},
		{"1.25.3", "reset --cri-socket /var/run/dockershim.sock", "same (warns)"},
		{"1.25.3", "config images pull --cri-socket /var/run/dockershim.sock", "same (warns)"},

		// Help looks at no value.
		{"1.34.3", "init --kubernetes-version 1.30 --feature-gates CoreDNS=false --cri-socket /var/run/dockershim.sock --help", "same"},
		{"1.24.3", "init --skip-phases show-join-command --patches kubelet -h", "same"},
		{"1.34.3", "token create 123456.1 --usages signing --help", "same"},
		{"1.31.4", "upgrade apply --feature-gates A=true --help", "same"},
		{"1.34.3", "init --experimental-upload-certs --token-ttl 5 --help", "init --upload-certs --token-ttl 5s --help"},
		{"1.34.3", "init --kubernetes-version 1.30 --help=false", "refused --kubernetes-version=1.30"},

		// Only the last value counts.
		{"1.34.3", "init --kubernetes-version 1.30 --kubernetes-version v1.34.3", "init --kubernetes-version v1.34.3"},
		{"1.34.3", "init --kubernetes-version v1.34.3 --kubernetes-version 1.30", "refused --kubernetes-version=1.30"},
		{"1.34.3", "init --cri-socket /var/run/dockershim.sock --cri-socket s", "init --cri-socket s"},
		{"1.34.3", "init --node-name a --node-name b", "same"},
		{"1.34.3", "init --skip-preflight-checks --skip-preflight-checks=false", "init"},
		{"1.34.3", "init --feature-gates EtcdLearnerMode=false,EtcdLearnerMode=true", "init"},
		{"1.34.3", "init --feature-gates EtcdLearnerMode=true,EtcdLearnerMode=false", "refused EtcdLearnerMode"},
		{"1.24.3", "init --patches kubelet --patches plain", "init --patches plain"},
		{"1.22.4", "join a --dry-run --dry-run=false", "join a"},
		{"1.22.4", "join a --dry-run=false --dry-run", "refused --dry-run"},
		{"1.23.5", "init --skip-phases show-join-command --skip-phases addon", "refused show-join-command"},

		// Beside --config.
		{"1.21.2", "init --config f --cri-socket s --skip-token-print", "same"},
		{"1.22.4", "init --config f --cri-socket s --add-dir-header", "init --config f [cri-socket=s]"},
		{"1.31.4", "init --config f --feature-gates A=true", "init --config f [feature-gates=A=true]"},
		{"1.15.0", "init --config f --experimental-upload-certs", "init --config f --upload-certs"},
		{"1.29.4", "upgrade apply --config f --force", "same"},
		{"1.34.3", "config images list --config f --image-repository r", "same"},
		{"1.14.0", "config images list --image-repository r --kubernetes-version v1.14.0", "config images list [image-repository=r] [kubernetes-version=v1.14.0]"},

		// What Salt sends.
		{"1.34.3", "init --apiserver-cert-extra-sans ['a',·'b']", "init --apiserver-cert-extra-sans a,b"},
		{"1.24.3", "init --feature-gates OrderedDict([('IPv6DualStack',·True),·('A',·False)])", "init --feature-gates A=false"},
		{"1.34.3", "join [2001:db8::10]:6443 --node-name ['a']", "same"},
		{"1.34.3", `token create --usages "signing,authentication" --ttl 600`, "token create --usages signing,authentication --ttl 600s"},
		{"1.34.3", `token create --usages ["signing"] --ttl 0`, "refused --usages=signing"},
		{"1.34.3", "token delete 12345 ['abcdef',·7]", "token delete 012345 abcdef 000007"},
		{"1.34.3", "token create 123456.123456789", "refused the token"},
		{"1.34.3", "init --kubernetes-version 1.3", "refused --kubernetes-version=1.3"},
		{"1.34.3", "version --kubeconfig k --output json", "version --output json"},
	} {
		assert.Equal(t, c.want, outcome(table(t, c.release), words(c.call)), "%s on %s", c.call, c.release)
	}
}

func TestAFoldIsRefusedUnlessTheCallerWillDoIt(t *testing.T) {
	_, err := table(t, "1.15").Translate(words("init --control-plane-endpoint e"), Options{})
	require.EqualError(t, err, "cannot be translated for kubeadm v1.15: --control-plane-endpoint: added in 1.16")
}

func TestDeprecatedWordsAreReportedAndKept(t *testing.T) {
	out, err := table(t, "1.20.3").Translate(words("alpha certs renew all"), Options{})
	require.NoError(t, err)
	assert.Empty(t, out.Changes)
	assert.Equal(t, []Change{{Action: ActionRename, From: "alpha certs", To: "certs", Reason: "deprecated in 1.20, removed in 1.21", Cause: Cause{CauseDeprecated, "1.20"}}}, out.Deprecated)
}

func TestVersions(t *testing.T) {
	for _, bad := range []string{"", "1", "v", "1.", "1.x", "1.23.", "1.23.5.1", "1.23.5 x", "1.23.5-a b", "-1.2", "1.99999999999999999999"} {
		_, err := ParseVersion(bad)
		assert.Error(t, err, bad)
	}
	old, err := ParseVersion("1.12.10")
	require.NoError(t, err)
	_, err = For(old)
	require.ErrorContains(t, err, "older than 1.13")

	const r Releases = "1.19.4-1.22,1.25+"
	for release, want := range map[string]string{"1.19.3": "added in 1.19.4", "1.19": "", "1.22.99": "", "1.23.0": "removed in 1.23 and back in 1.25", "2.0.0": ""} {
		v := table(t, release).Version()
		assert.Equal(t, want == "", r.Contains(v), release)
		if want != "" {
			assert.Equal(t, want, r.Why(v))
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add(uint8(10), "init --experimental-upload-certs -yfv5 --skip-phases \"a,b\" -- x")
	f.Add(uint8(0), "token delete ['a',·7] --feature-gates OrderedDict([('A',·True)])")
	f.Add(uint8(21), "alpha phase certs renew all -o=x --config")
	f.Fuzz(func(t *testing.T, minor uint8, call string) {
		args := words(call)
		out, err := table(t, fmt.Sprintf("1.%d.3", 13+minor%26)).Translate(args, Options{})
		if err == nil && out.Changes == nil {
			require.Equal(t, args, out.Args)
		} else {
			require.False(t, Unaffected(args))
		}
	})
}

func BenchmarkTranslateHeadline(b *testing.B) {
	target := table(b, "1.23.5")
	args := words("init --experimental-upload-certs --control-plane-endpoint k8s.example:6443 --apiserver-cert-extra-sans lb.example --token abcdef.0123456789abcdef")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := target.Translate(args, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
