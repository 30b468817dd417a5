package configfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyWhatWouldFailIsRefused(t *testing.T) {
	const (
		kubenet    = "3 Init nodeRegistration: {kubeletExtraArgs: {network-plugin: kubenet}}"
		plainHTTP  = "3 Cluster apiServer: {extraArgs: {insecure-port: '8080'}}"
		dockershim = "3 Init nodeRegistration: {criSocket: 'unix:///var/run/dockershim.sock'}"
		noDual     = "3 Cluster featureGates: {IPv6DualStack: false}"
		dualSubnet = "networking: {podSubnet: '10.0.0.0/16,fd00::/48'}"
	)
	emulating := func(version, gates string) string {
		return "3 Cluster apiServer: {extraArgs: {emulated-version: '" + version + "', feature-gates: '" + gates + "'}}"
	}
	listDir := func(dir string) ([]string, error) { return []string{dir + ".yaml"}, nil }

	for _, c := range []struct{ release, call, file, want string }{
		{"1.34.3", "init", kubenet, "refused"},
		{"1.34.3", "init phase kubelet-start", kubenet, "refused"},
		{"1.34.3", "init phase upload-config all", kubenet, "same"},
		{"1.34.3", "init --help", kubenet, "same"},
		{"1.34.3", "config migrate", kubenet, "warns"},
		{"1.34.3", "config validate", plainHTTP, "warns"},
		{"1.29.4", "upgrade plan", plainHTTP, "warns"},
		{"1.29.4", "upgrade apply", plainHTTP, "refused"},
		{"1.34.3", "init phase upload-config all", plainHTTP, "refused"},
		{"1.34.3", "config migrate", "3 Init | - Kubelet memorySwap: {swapBehavior: UnlimitedSwap}", "warns"},
		{"1.25.3", "config migrate", "3 Init nodeRegistration: {ignorePreflightErrors: [all]}", "same"},
		{"1.34.3", "config migrate", "3 Cluster featureGates: {EtcdLearnerMode: false}", "refused"},
		{"1.34.3", "config migrate", "4 Cluster certificateValidityPeriod: 1h", "refused"},
		{"1.34.3", "config migrate", "4 Cluster apiServer: {extraArgs: [{name: a, value: b}, {name: a, value: c}]}", "refused"},
		{"1.32.3", "init", "3 Init dryRun: true | 3 Cluster apiServer: {timeoutForControlPlane: 9m}", "refused"},

		{"1.34.3", "init", dockershim, "refused"},
		{"1.24.3", "init", dockershim, "refused"},
		{"1.34.3", "config migrate", dockershim, "warns"},
		{"1.24.3", "config migrate", dockershim, "warns"},
		{"1.34.3", "reset", "4 Reset criSocket: /var/run/dockershim.sock", "same"},

		{"1.24.3", "init", "3 Init patches: {directory: kubeletconfiguration}", "refused"},
		{"1.24.3", "init phase kubelet-start", "3 Init patches: {directory: kubeletconfiguration}", "refused"},
		{"1.24.3", "init phase control-plane all", "3 Init patches: {directory: kubeletconfiguration}", "same"},
		{"1.30.3", "init", "3 Init patches: {directory: corednsdeployment}", "refused"},
		{"1.30.3", "init", "3 Init patches: {directory: corednsdeployment}; skipPhases: [addon]", "same"},
		{"1.30.3", "init --skip-phases preflight", "3 Init patches: {directory: corednsdeployment}; skipPhases: [addon]", "refused"},
		{"1.30.3", "init phase kubelet-start", "3 Init patches: {directory: corednsdeployment}", "same"},
		{"1.30.3", "join", "3 Join patches: {directory: corednsdeployment}", "same"},

		{"1.34.3", "init", noDual, "translated"},
		{"1.34.3", "init", noDual + "; " + dualSubnet, "refused"},
		{"1.34.3", "init --service-cidr a,b", noDual, "refused"},
		{"1.34.3", "init", noDual + "; controllerManager: {extraArgs: {cluster-cidr: 'a,b'}}", "refused"},
		{"1.34.3", "init --feature-gates IPv6DualStack=false", "3 Cluster", "translated"},
		{"1.34.3", "init --feature-gates IPv6DualStack=false", "3 Cluster " + dualSubnet, "refused"},
		{"1.34.3", "init --feature-gates RootlessControlPlane=true,RootlessControlPlane=false", "3 Cluster", "translated"},

		// A gate with no value is off.
		{"1.34.3", "init", "3 Init | - Kubelet featureGates: {NodeLease: }", "refused"},
		{"1.34.3", "init", "3 Init | - Kubelet featureGates: {NodeSwap: null}", "refused"},
		{"1.34.3", "init", "3 Init | - Kubelet featureGates: {DynamicKubeletConfig: ~}", "translated"},
		{"1.34.3", "init", "3 Init | - Kubelet featureGates: {GracefulNodeShutdown: }", "same"},
		{"1.34.3", "init", "3 Init | - KubeProxy featureGates: {EndpointSliceProxying: }", "refused"},
		{"1.34.3", "init", "3 Cluster featureGates: {IPv6DualStack: }", "translated"},
		{"1.34.3", "init", "3 Cluster featureGates: {EtcdLearnerMode: }", "refused"},

		{"1.34.3", "init", emulating("1.33", "AuthorizeWithSelectors=false"), "same"},
		{"1.34.3", "init", emulating("kube=1.32", "SidecarContainers=false"), "same"},
		{"1.34.3", "init", emulating("1.33", "SidecarContainers=false"), "refused"},
		{"1.34.3", "init", emulating("1.30", "SidecarContainers=false"), "refused"},
		{"1.34.3", "init", emulating("1.32.1", "SidecarContainers=false"), "refused"},
		{"1.31.4", "init", emulating("1.30", "AppArmor=false"), "refused"},
		{"1.34.3", "init", emulating("1.32", "") + "; scheduler: {extraArgs: {feature-gates: SidecarContainers=false}}", "refused"},
		{"1.34.3", "init", emulating("1.34", "SidecarContainers=false,SidecarContainers=true"), "same"},
		{"1.34.3", "init", emulating("1.34", "SidecarContainers=true,SidecarContainers=false"), "refused"},
	} {
		flag := " --config f"
		if c.call == "config migrate" {
			flag = " --old-config f"
		}
		out, err := translate(t, c.release, c.call+flag, c.file, Options{ListDir: listDir})
		assert.Equal(t, c.want, verdict(out, err), "%s on %s with %s: %v", c.call, c.release, c.file, err)
	}
}

func TestARuntimeMayServeTheOldSocket(t *testing.T) {
	const socket = "unix:///var/run/dockershim.sock"
	for _, release := range []string{"1.24.3", "1.34.3"} {
		opts := Options{SocketWorks: func(path string) bool { return "unix://"+path == socket }}
		for _, call := range []string{"init --cri-socket " + socket, "init --config f"} {
			out, err := translate(t, release, call, "3 Init nodeRegistration: {criSocket: '"+socket+"'}", opts)
			require.NoError(t, err)
			assert.Empty(t, out.Changes)
			assert.Empty(t, out.Warnings)
		}
	}
}

// Each field that a rule or a flag touches gets each wrong shape.
func TestNoShapeOfAFieldPanics(t *testing.T) {
	calls := map[string]string{
		clusterKind: "init phase control-plane all --feature-gates=-1=true,0=true,a.0=true,A=true --scheduler-extra-args a=b --service-cidr a",
		initKind:    "init --token t --token-ttl 1h --patches p --apiserver-bind-port 1 --apiserver-cert-extra-sans a --skip-preflight-checks",
		joinKind:    "join a:1 --token t --control-plane --certificate-key k --discovery-token-ca-cert-hash h",
		resetKind:   "reset -f --cert-dir d",
		upgradeKind: "upgrade apply --patches p --force",
	}
	var fields []flagField
	for _, r := range fieldRules {
		fields = append(fields, flagField{kind: r.kinds[0], path: r.path})
	}
	for _, f := range argsFields {
		fields = append(fields, flagField{kind: f.kinds[0], path: f.path})
	}
	for _, f := range append(fields, flagFields...) {
		if f.kind == upgradeKind && !strings.HasPrefix(f.path, "apply.") {
			f.path = "apply." + f.path
		}
		names := strings.Split(f.path, ".")
		for depth := range names {
			for _, shape := range []string{"[a]", "[[], {}]", "{0: a, -1: b}", "a", "~"} {
				field := strings.Join(names[:depth+1], ": {") + ": " + shape + strings.Repeat("}", depth)
				for _, step := range [][2]string{{"2", "1.34.3"}, {"4", "1.21.2"}} {
					short := step[0] + " " + strings.TrimSuffix(f.kind, "Configuration") + " " + field
					assert.NotPanics(t, func() { _, _ = translate(t, step[1], calls[f.kind]+" --config f", short, Options{}) }, short)
				}
			}
		}
	}

	for _, name := range []string{"-1", "0", "a.b", ""} {
		_, err := translate(t, "1.34.3", "init --config f --feature-gates="+name+"=true", "4 Cluster featureGates: [a]", Options{})
		assert.ErrorContains(t, err, "is not the name of a feature gate")
	}
}

func TestStoringAnOlderVersionIsAWarning(t *testing.T) {
	for version, warns := range map[string]bool{"v1.33.4": true, "v1.34.1": true, "v1.34.3": false} {
		out, err := translate(t, "1.34.3", "config upload from-file --config f", "4 Cluster kubernetesVersion: "+version, Options{})
		require.NoError(t, err)
		assert.Equal(t, warns, strings.Contains(fmt.Sprint(out.Warnings), "stored version"), version)
	}
}
