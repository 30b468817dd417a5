package configfile

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// file writes documents from a short form: "3 Init a: b | 4 Cluster c: {d: e}".
func file(short string) string {
	var docs []string
	for doc := range strings.SplitSeq(short, " | ") {
		parts := append(strings.SplitN(doc, " ", 3), "")
		apiVersion := apiGroup + "v1beta" + parts[0]
		if parts[1] == "Kubelet" {
			apiVersion = "kubelet.config.k8s.io/v1beta1"
		}
		if parts[1] == "KubeProxy" {
			apiVersion = "kubeproxy.config.k8s.io/v1alpha1"
		}
		docs = append(docs, "apiVersion: "+apiVersion+"\nkind: "+parts[1]+"Configuration\n"+strings.ReplaceAll(parts[2], "; ", "\n")+"\n")
	}
	return strings.Join(docs, "---\n")
}

func translate(t *testing.T, release, call, short string, opts Options) (Result, error) {
	opts.WorkDir = func() string { return "/cwd" }
	opts.ReadFile = func(string) ([]byte, error) {
		if short == "" {
			return nil, os.ErrNotExist
		}
		return []byte(file(short)), nil
	}
	return Translate(table(t, release), strings.Fields(call), opts)
}

func TestTranslate(t *testing.T) {
	for _, c := range []struct{ release, call, file, wantCall, wantFile string }{
		// What the release reads is left alone, even if deprecated.
		{"1.34.3", "init --config f", "3 Cluster unknownField: 1", "init --config f", ""},
		{"1.34.3", "init --config f", "3 Init | 4 Cluster", "init --config f", ""},
		{"1.34.3", "init --config f", "", "init --config f", ""},
		{"1.25.3", "certs renew all --config f", "3 Cluster apiServer: {extraArgs: {insecure-port: '8080'}}", "certs renew all --config f", ""},
		{"1.34.3", "join a:1 --config f", "4 Join discovery: {bootstrapToken: {apiServerEndpoint: 'b:1'}}", "join a:1 --config f", ""},

		// Steps.
		{"1.34.3", "init --config f", "2 Cluster apiServer: {timeoutForControlPlane: 9m}; featureGates: {PublicKeysECDSA: true}", "init --config N",
			"4 Cluster encryptionAlgorithm: ECDSA-P256 | 4 Init timeouts: {controlPlaneComponentHealthCheck: 9m}"},
		{"1.34.3", "init --config f", "4 Cluster apiServer: {timeoutForControlPlane: 9m, extraArgs: {a: }}", "init --config N",
			"4 Cluster apiServer: {extraArgs: [{name: a, value: ''}]} | 4 Init timeouts: {controlPlaneComponentHealthCheck: 9m}"},
		{"1.29.4", "init --config f", "4 Cluster encryptionAlgorithm: ECDSA-P256; proxy: {disabled: true}", "init --config N",
			"3 Cluster featureGates: {PublicKeysECDSA: true} | 3 Init skipPhases: [addon/kube-proxy]"},
		{"1.29.4", "init --config f --skip-phases preflight", "4 Cluster dns: {disabled: on}", "init --config N --skip-phases preflight --skip-phases=addon/coredns", "3 Cluster"},
		{"1.37.0", "init --config f", "4 Cluster featureGates: {PublicKeysECDSA: true}; encryptionAlgorithm: RSA-2048", "init --config N", "4 Cluster encryptionAlgorithm: ECDSA-P256"},
		{"1.37.0", "init --config f", "4 Cluster featureGates: {PublicKeysECDSA: }; encryptionAlgorithm: ECDSA-P256", "init --config N", "4 Cluster encryptionAlgorithm: RSA-2048"},
		{"1.37.0", "init --feature-gates PublicKeysECDSA=true", "", "init --config=N", "4 Cluster encryptionAlgorithm: ECDSA-P256"},
		{"1.29.4", "init --config f", "4 Init | 4 Reset force: true | 4 Join dryRun: true", "init --config N", "3 Init | 3 Join"},
		{"1.34.3", "config migrate --old-config f", "1 Init", "config migrate --old-config N", "3 Init"},
		{"1.37.0", "config migrate --old-config f", "1 Init", "config migrate --old-config N", "4 Init"},
		{"1.32.3", "config migrate --old-config f", "3 Cluster apiServer: {timeoutForControlPlane: 9m}", "config migrate --old-config f", ""},
		{"1.32.3", "config migrate --old-config f", "4 Init timeouts: {controlPlaneComponentHealthCheck: 9m, etcdAPICall: 2m}", "config migrate --old-config N",
			"3 Init | 3 Cluster apiServer: {timeoutForControlPlane: 9m}"},
		{"1.32.3", "init --config f", "3 Cluster apiServer: {timeoutForControlPlane: 9m}; certificateValidityPeriod: 1h", "init --config N",
			"4 Cluster | 4 Init timeouts: {controlPlaneComponentHealthCheck: 9m}"},

		// Fields become flags.
		{"1.29.4", "init --config f", "4 Init dryRun: true", "init --config N --dry-run", "3 Init"},
		{"1.21.2", "init --config f", "3 Init skipPhases: [addon, kubeconfig/super-admin]; patches: {directory: p}", "init --config N --skip-phases=addon --experimental-patches=p", "2 Init"},
		{"1.21.2", "init phase certs all --config f", "3 Init skipPhases: [addon]", "init phase certs all --config N", "2 Init"},
		{"1.14.0", "join --config f --ignore-preflight-errors A", "2 Join controlPlane: {certificateKey: k}; nodeRegistration: {ignorePreflightErrors: [B]}",
			"join --config N --ignore-preflight-errors A,B --certificate-key=k", "1 Join controlPlane: {}"},
		{"1.25.3", "init --config f", "3 Init nodeRegistration: {ignorePreflightErrors: [all]}", "init --config N --ignore-preflight-errors=all", "3 Init"},
		{"1.25.3", "reset --config f", "4 Reset force: true; criSocket: s; cleanupTmpDir: false; timeouts: {etcdAPICall: 2m0s}", "reset --cri-socket=s --force", ""},
		{"1.29.4", "upgrade apply --config f", "4 Upgrade apply: {kubernetesVersion: v1.29.4, etcdUpgrade: false, imagePullSerial: true}; node: {dryRun: true}", "upgrade apply v1.29.4 --etcd-upgrade=false", ""},
		{"1.29.4", "init phase certs sa --config f", "3 Cluster certificatesDir: /d", "init phase certs sa --cert-dir=/d", ""},
		{"1.18.8", "kubeconfig user --config f", "3 Init localAPIEndpoint: {bindPort: 1}", "alpha kubeconfig user --apiserver-bind-port=1", ""},

		// Flags become fields.
		{"1.15.0", "init --control-plane-endpoint e --token t --token-ttl 0 --apiserver-bind-port 1 --dry-run", "", "init --dry-run --config=N",
			"2 Cluster controlPlaneEndpoint: e | 2 Init localAPIEndpoint: {bindPort: 1}; bootstrapTokens: [{token: t, ttl: '0'}]"},
		{"1.34.3", "init --config f --kubernetes-version 1.34.3 --apiserver-cert-extra-sans b,c --feature-gates RootlessControlPlane=true,IPv6DualStack=true",
			"4 Cluster kubernetesVersion: v1.34.3; apiServer: {certSANs: [a, b]}", "init --config N",
			"4 Cluster kubernetesVersion: v1.34.3; apiServer: {certSANs: [a, b, c]}; featureGates: {RootlessControlPlane: true}"},
		{"1.34.3", "init --config f --token b --token-ttl 1h", "4 Init bootstrapTokens: [{token: a}, {token: b}]", "init --config N", "4 Init bootstrapTokens: [{token: a}, {token: b, ttl: 1h}]"},
		{"1.23.5", "init --config f --patches p", "2 Cluster", "init --config N", "3 Cluster | 3 Init patches: {directory: p}"},
		{"1.34.3", "init phase control-plane all --config f --scheduler-extra-args v=2", "4 Cluster", "init phase control-plane all --config N", "4 Cluster scheduler: {extraArgs: [{name: v, value: '2'}]}"},
		{"1.34.3", "join a:1 --config f --token t --certificate-key k --apiserver-bind-port 1", "4 Join", "join --config N",
			"4 Join discovery: {tlsBootstrapToken: t, bootstrapToken: {token: t, apiServerEndpoint: 'a:1'}}"},
		{"1.34.3", "join --config f --experimental-control-plane --certificate-key k --token t", "4 Join discovery: {file: {kubeConfigPath: p}}", "join --config N",
			"4 Join discovery: {file: {kubeConfigPath: p}, tlsBootstrapToken: t}; controlPlane: {certificateKey: k}"},
		{"1.34.3", "reset --config f -f", "4 Reset", "reset --config N", "4 Reset force: true"},
		{"1.34.3", "upgrade apply --config f -y --patches p --etcd-upgrade=false", "4 Upgrade", "upgrade apply --config N -y", "4 Upgrade apply: {patches: {directory: /cwd/p}, etcdUpgrade: false}"},
		{"1.25.3", "kubeconfig user --client-name a", "", "kubeconfig user --client-name a --config=N", "3 Cluster kubernetesVersion: v1.25.3"},
		{"1.34.3", "init --config f --skip-preflight-checks", "4 Init nodeRegistration: {ignorePreflightErrors: [Swap]}", "init --config N --ignore-preflight-errors=all", "4 Init"},
		{"1.23.5", "init --config f --skip-phases kubeconfig/super-admin", "3 Init skipPhases: [addon]", "init --config N", "3 Init"},

		// Words inside fields.
		{"1.32.3", "init --config f", "4 Init skipPhases: [kubelet-finalize/experimental-cert-rotation] | 4 Cluster featureGates: {IPv6DualStack: yes}", "init --config N",
			"4 Init skipPhases: [kubelet-finalize/enable-client-cert-rotation] | 4 Cluster"},
		{"1.24.3", "init --config f", "3 Cluster kubernetesVersion: v1.23.5; apiServer: {extraArgs: {insecure-port: '0'}}", "init --config f", ""},
		{"1.18.8", "init --config f", "2 Cluster controllerManager: {extraArgs: {cluster-signing-duration: 1h}}", "init --config N", "2 Cluster controllerManager: {extraArgs: {experimental-cluster-signing-duration: 1h}}"},
		{"1.34.3", "init --config f", "4 Cluster apiServer: {extraArgs: [{name: feature-gates, value: 'TTLAfterFinished=true'}, {name: log-dir, value: d}, {name: disable-admission-plugins, value: 'A,PodSecurityPolicy'}]}",
			"init --config N", "4 Cluster apiServer: {extraArgs: [{name: disable-admission-plugins, value: A}]}"},
		{"1.27.0", "init --config f", "- Kubelet featureGates: {EphemeralContainers: true, Unknown: true}", "init --config N", "- Kubelet featureGates: {Unknown: true}"},
	} {
		t.Run(c.release+" "+c.call, func(t *testing.T) {
			out, err := translate(t, c.release, c.call, c.file, Options{})
			require.NoError(t, err)
			assert.Equal(t, c.wantCall, strings.ReplaceAll(strings.Join(out.Args, " "), Placeholder, "N"))
			if c.wantFile == "" {
				assert.Nil(t, out.Config, "%s", out.Config)
				return
			}
			assert.Equal(t, meaning(t, file(c.wantFile)), meaning(t, string(out.Config)))
			assert.NotEmpty(t, out.Changes)

			again, err := Translate(table(t, c.release), out.Args, Options{ReadFile: func(string) ([]byte, error) { return out.Config, nil }})
			require.NoError(t, err)
			assert.Empty(t, again.Changes)
		})
	}
}

func TestRefusalsNameEveryProblemWithItsLine(t *testing.T) {
	for _, c := range []struct {
		release, call, file string
		want                []string
	}{
		{"1.29.4", "init --config f --experimental-kustomize k", "4 Cluster encryptionAlgorithm: RSA-4096; scheduler: {extraEnvs: [{name: a}]} | 4 Init timeouts: {etcdAPICall: 9m}",
			[]string{"--experimental-kustomize: removed", "f:3: encryptionAlgorithm: RSA-4096", "f:4: scheduler.extraEnvs", "f:8: timeouts.etcdAPICall: 9m"}},
		{"1.22.4", "join --config f", "4 Join dryRun: true", []string{"--dry-run: added in 1.23"}},
		{"1.23.5", "reset --config f", "4 Reset dryRun: true; unmountFlags: [MNT_FORCE]", []string{"--dry-run: added in 1.24", "f:4: unmountFlags"}},
		{"1.29.4", "init --config f", "2 Init skipPhases: [addon]", []string{"f:3: skipPhases: it is not a field of kubeadm.k8s.io/v1beta2"}},
		{"1.29.4", "join --config f", "4 Join timeouts: {controlPlaneComponentHealthCheck: 9m}", []string{"f:3: timeouts.controlPlaneComponentHealthCheck"}},
		{"1.21.2", "init --config f", "2 Cluster dns: {type: kube-dns}", []string{"f:3: dns.type: kube-dns"}},
		{"1.33.4", "init --config f", "4 Cluster encryptionAlgorithm: ECDSA-P384", []string{"f:3: encryptionAlgorithm: ECDSA-P384: added in 1.34"}},
		{"1.34.3", "init --config f", "2 Cluster apiServer: {extraArgs: [--a=b]}", []string{"f:3: apiServer.extraArgs: it is neither"}},
		{"1.34.3", "init --config f --service-cidr a --control-plane-endpoint b", "4 Cluster networking: {serviceSubnet: x}; controlPlaneEndpoint: y2",
			[]string{"f:3: --service-cidr: it says a, and networking.serviceSubnet says x", "f:4: --control-plane-endpoint: it says b, and controlPlaneEndpoint says y2"}},
		{"1.34.3", "join a --config f --control-plane=false --discovery-token-ca-cert-hash h", "4 Join controlPlane: {}; discovery: {bootstrapToken: {caCertHashes: [g], apiServerEndpoint: b}}",
			[]string{"f:3: --control-plane", "f:4: --discovery-token-ca-cert-hash: it says h", "f:4: the address: it says a"}},
		{"1.34.3", "token create --config f --certificate-key k", "4 Init", []string{"--certificate-key: not allowed beside --config, and no field"}},
		{"1.30.3", "upgrade apply --config f --yes", "4 Upgrade", []string{"--yes: not allowed"}},
		{"1.30.3", "upgrade plan --config f", "3 Cluster", []string{"f:1: --config: from 1.30"}},
		{"1.34.3", "init --config f --service-cidr a", "", []string{"f: --config: cannot be read"}},
		{"1.18.8", "kubeconfig user --config f", "2 Cluster controlPlaneEndpoint: e", []string{"f:3: controlPlaneEndpoint"}},
		{"1.24.3", "join --config f", "3 Join nodeRegistration:;   criSocket: /var/run/dockershim.sock;   kubeletExtraArgs:;     network-plugin: kubenet;     node-labels: a=b,node-role.kubernetes.io/x=",
			[]string{"f:4: /var/run/dockershim.sock", "f:6: network-plugin: kubenet", "f:7: node-labels: node-role"}},
		{"1.34.3", "init --config f", "4 Cluster featureGates: {EtcdLearnerMode: false} | - Kubelet featureGates:;   SidecarContainers: false;   DynamicKubeletConfig: true",
			[]string{"f:3: EtcdLearnerMode", "f:8: SidecarContainers=false: the feature gate is locked", "f:9: DynamicKubeletConfig=true"}},
		{"1.23.5", "init --config f", "3 Cluster apiServer: {extraArgs: {authorization-config: c}}", []string{"f:3: authorization-config: c: added in"}},
	} {
		t.Run(c.release+" "+c.call, func(t *testing.T) {
			out, err := translate(t, c.release, c.call, c.file, Options{})
			var refusal *flagmap.Refusal
			require.ErrorAs(t, err, &refusal)
			require.Len(t, refusal.Problems, len(c.want), err.Error())
			for i, p := range refusal.Problems {
				assert.Contains(t, p.String(), c.want[i])
				assert.NotEmpty(t, p.Hint)
			}
			assert.Nil(t, out.Args)
		})
	}
}

func TestControlPlaneEndpoint(t *testing.T) {
	for _, c := range []struct{ release, call, file, want string }{
		{"1.34.3", "init", "", "--control-plane-endpoint=setting"},
		{"1.13.0", "init", "", "controlPlaneEndpoint: setting"},
		{"1.34.3", "init --config f", "4 Init", "controlPlaneEndpoint: setting"},
		{"1.34.3", "alpha phase certs apiserver", "", "--control-plane-endpoint=setting"},
		{"1.34.3", "init phase upload-config all --cri-socket s", "", "controlPlaneEndpoint: setting"},
		{"1.34.3", "init --config f", "4 Cluster controlPlaneEndpoint: own", ""},
		{"1.34.3", "init --control-plane-endpoint own", "", ""},
		{"1.34.3", "init phase certs ca", "", ""},
		{"1.34.3", "join a", "", ""},
	} {
		out, err := translate(t, c.release, c.call, c.file, Options{ControlPlaneEndpoint: "setting"})
		require.NoError(t, err)
		if all := strings.Join(out.Args, " ") + string(out.Config); c.want == "" {
			assert.NotContains(t, all, "setting", c.call)
		} else {
			assert.Contains(t, all, c.want, c.call)
		}
	}
	for short, warns := range map[string]bool{"4 Init": true, "4 Cluster controlPlaneEndpoint: e": false} {
		out, err := translate(t, "1.34.3", "init --upload-certs --config f", short, Options{})
		require.NoError(t, err)
		assert.Equal(t, warns, len(out.Warnings) == 1)
	}
}
