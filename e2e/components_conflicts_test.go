package e2e

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// A conflict is a setup of known names, which some releases do not take together or with these values.
type conflict struct {
	setup
	blames  string // A pattern for the log of the component that exits.
	noInput bool   // It names a file that is not there, so no release starts with it.
}

func gives(component string, pairs ...string) setup {
	s := setup{component: component}
	for pair := range slices.Chunk(pairs, 2) {
		s = s.with(given{pair[0], pair[1]})
	}
	return s
}

const (
	apiServer  = accepted.APIServer
	kubelet    = accepted.Kubelet
	structured = "StructuredAuthenticationConfiguration=true,StructuredAuthorizationConfiguration=true"
)

var conflicts = []conflict{
	{gives(apiServer, "audit-dynamic-configuration", "true"), "DynamicAuditing", false},
	{gives(apiServer, "authentication-config", "/none"), "StructuredAuthenticationConfiguration", true},
	{gives(apiServer, "authentication-config", "/none", "oidc-issuer-url", "https://issuer.invalid", "oidc-client-id", "a", "feature-gates", structured), "mutually exclusive", true},
	{gives(apiServer, "authorization-config", "/none", "feature-gates", structured), "authorization-mode", true},
	{gives(apiServer, "peer-advertise-port", "6443"), "UnknownVersionInteroperabilityProxy", true},
	{gives(apiServer, "service-account-jwks-uri", "https://keys.invalid"), "ServiceAccountIssuerDiscovery", false},
	{gives(apiServer, "service-account-signing-endpoint", "/none"), "ExternalServiceAccountTokenSigner|mutually exclusive", true},
	{gives(apiServer, "admission-control", "LimitRanger"), "mutually exclusive", false},
	{gives(apiServer, "disable-admission-plugins", "NodeRestriction"), "overlapped", false},
	{gives(apiServer, "insecure-port", "8080"), "invalid port value", false},
	{gives(apiServer, "emulated-version", "1.30"), "emulation version", false},
	{gives(accepted.ControllerManager, "cluster-signing-kubelet-serving-cert-file", "/none", "cluster-signing-kubelet-serving-key-file", "/none"), "cannot specify --cluster-signing", true},
	{gives(accepted.ControllerManager, "emulated-version", "1.30"), "emulation version", false},
	{gives(accepted.Scheduler, "emulated-version", "1.30"), "emulation version", false},
	{gives(accepted.Scheduler, "log-json-split-stream", "true"), "LoggingAlphaOptions", false},
	{gives(accepted.Scheduler, "feature-gates", "CSIMigration=false"), "locked", false},
	{gives(accepted.Scheduler, "feature-gates", "AllAlpha=true"), "depends on features", true},
	{gives(accepted.Etcd, "discovery-srv", "cluster.invalid"), "multiple discovery", false},

	{gives(kubelet, "node-labels", "node-role.kubernetes.io/worker="), "node-labels", false},
	{gives(kubelet, "node-labels", "kubernetes.io/instance-type=a"), "node-labels", false},
	{gives(kubelet, "node-labels", "node.kubernetes.io/pool=a,topology.kubernetes.io/zone=a,example.org/k8s.io=a"), "node-labels", false},
	{gives(kubelet, ".cpuCFSQuotaPeriod", "50ms"), "CustomCPUCFSQuotaPeriod", false},
	{gives(kubelet, ".crashLoopBackOff.maxContainerRestartPeriod", "30s"), "KubeletCrashLoopBackOffMax", false},
	{gives(kubelet, ".enableSystemLogQuery", "true"), "NodeLogQuery", false},
	{gives(kubelet, ".imageMaximumGCAge", "12h"), "ImageMaximumGCAge", false},
	{gives(kubelet, ".imagePullCredentialsVerificationPolicy", "AlwaysVerify"), "KubeletEnsureSecretPulledImages", false},
	{gives(kubelet, ".memorySwap.swapBehavior", "LimitedSwap"), "NodeSwap", false},
	{gives(kubelet, ".shutdownGracePeriod", "30s"), "GracefulNodeShutdown", false},
	{gives(kubelet, ".topologyManagerPolicy", "best-effort"), "TopologyManager", false},
	{gives(kubelet, ".tracing.samplingRatePerMillion", "10"), "KubeletTracing", false},
	{gives(accepted.Proxy, ".mode", "nftables"), "ProxyMode", false},
}

// TestConflictsMatchTheComponents holds the rules that no recording covers to the real components.
// Where the drop-in sees a conflict, the component has to exit and name it. The rest has to start.
func TestConflictsMatchTheComponents(t *testing.T) {
	onEveryRelease(t, func(h *host) {
		needProgram(h.T, h.release, apiServer)
		h.prepareComponents()
		h.installEtcd()
		refused, allowed := 0, map[string]setup{}
		for _, c := range conflicts {
			if h.minor() >= 36 { // Those gates are on for good, and begin to go.
				c.given = slices.DeleteFunc(slices.Clone(c.given), func(g given) bool { return g.value == structured })
			}
			_, err := c.translate(h)
			switch {
			case isConflict(err):
				refused++
				plain := c.start(h, "$REAL")
				assert.NotZero(h, plain.Code, "%v starts, and is refused: %v", c.setup, err)
				assert.Regexp(h, c.blames, plain.Stdout, "%v", c.setup)
			case err == nil && !c.noInput:
				allowed[c.component] = c.with(allowed[c.component].given...)
			}
		}
		for _, s := range allowed {
			translated := s.start(h, "kubeadm")
			assert.Zero(h, translated.Code, "%v does not start:\n%s", s, translated.Stdout)
		}
		assert.GreaterOrEqual(h, refused, 5)
	})
}

// isConflict reports whether a setup is refused for conflicts alone, and not for a name that the release lacks.
func isConflict(err error) bool {
	var refusal *flagmap.Refusal
	isOther := func(p flagmap.Problem) bool { return p.Cause.Kind != flagmap.CauseConflict }
	return errors.As(err, &refusal) && !slices.ContainsFunc(refusal.Problems, isOther)
}
