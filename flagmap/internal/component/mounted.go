package component

import (
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// NamesFile reports whether a flag's value is the path of a file with an apiVersion.
func NamesFile(of Set, flag string) bool {
	return slices.ContainsFunc(fileFlags, func(r fileFlagRule) bool { return r.of == of && r.flag == flag })
}

// FileAPIReleases returns the releases that read a kind in an API version, or false if it has no rule.
func FileAPIReleases(apiVersion, kind string) (flagmap.Releases, bool) {
	for _, r := range fileAPIs {
		if r.apiVersion == apiVersion && (r.kind == "" || r.kind == kind) {
			return r.in, true
		}
	}
	return "", false
}

type fileFlagRule struct {
	of   Set
	flag string
}

var fileFlags = []fileFlagRule{
	{APIServer, "admission-control-config-file"},
	{APIServer, "audit-policy-file"},
	{APIServer, "authentication-config"},
	{APIServer, "authorization-config"},
	{APIServer, "egress-selector-config-file"},
	{APIServer, "encryption-provider-config"},
	{APIServer, "tracing-config-file"},
	{ControllerManager, "leader-migration-config"},
	{Scheduler, "config"},
	{Kubelet, "image-credential-provider-config"},
}

// fileAPIs are the API versions of those files that not every release reads. They rest on upstream's source.
var fileAPIs = []struct {
	apiVersion, kind string // An empty kind is any.
	in               flagmap.Releases
}{
	{"audit.k8s.io/v1alpha1", "", "1.13-1.23"},
	{"audit.k8s.io/v1beta1", "", "1.13-1.23"},

	{"kubescheduler.config.k8s.io/v1alpha1", "", "1.13-1.18"},
	{"kubescheduler.config.k8s.io/v1alpha2", "", "1.18"},
	{"kubescheduler.config.k8s.io/v1beta1", "", "1.19-1.22"},
	{"kubescheduler.config.k8s.io/v1beta2", "", "1.22-1.27"},
	{"kubescheduler.config.k8s.io/v1beta3", "", "1.23-1.28"},
	{"kubescheduler.config.k8s.io/v1", "", "1.25+"},

	{"apiserver.config.k8s.io/v1", "AdmissionConfiguration", "1.17+"},
	{"apiserver.config.k8s.io/v1beta1", "AuthenticationConfiguration", "1.30+"},
	{"apiserver.config.k8s.io/v1", "AuthenticationConfiguration", "1.34+"},
	{"apiserver.config.k8s.io/v1beta1", "AuthorizationConfiguration", "1.30+"},
	{"apiserver.config.k8s.io/v1", "AuthorizationConfiguration", "1.32+"},
	{"apiserver.config.k8s.io/v1beta1", "TracingConfiguration", "1.27+"},
	{"apiserver.config.k8s.io/v1", "TracingConfiguration", "1.34+"},
	{"apiserver.k8s.io/v1beta1", "EgressSelectorConfiguration", "1.18+"},
	{"pod-security.admission.config.k8s.io/v1beta1", "", "1.23+"},
	{"pod-security.admission.config.k8s.io/v1", "", "1.25+"},

	{"controllermanager.config.k8s.io/v1beta1", "LeaderMigrationConfiguration", "1.22+"},
	{"controllermanager.config.k8s.io/v1", "LeaderMigrationConfiguration", "1.24+"},

	{"kubelet.config.k8s.io/v1beta1", "CredentialProviderConfig", "1.24+"},
	{"kubelet.config.k8s.io/v1", "CredentialProviderConfig", "1.26+"},
}
