package node

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

const (
	kubeletUser = "system:node:cp1"
	leasePath   = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/cp1?dryRun=All"
)

// whileFlagIsSet has the cluster show a symptom for as long as the API server has that flag.
func (s *subject) whileFlagIsSet(flag string, symptom func(*subject)) {
	whole := s.Clone()
	s.OnSleep = func() {
		s.Objects = whole.Clone().Objects
		if strings.Contains(s.manifest(facts.APIServer), flag) {
			symptom(s)
		}
	}
}

func TestChangeThatLocksSomeoneOutIsUndone(t *testing.T) {
	for want, symptom := range map[string]func(*subject){
		"read its Node.*Node and RBAC":       func(s *subject) { s.Deny(kubeletUser, http.StatusForbidden) },
		"renews its lease.*403.*admission":   func(s *subject) { s.Objects[kubeletUser][leasePath] = nodetest.Answer{Code: http.StatusForbidden} },
		"renews its lease.*since it started": func(s *subject) { s.AddObject(leasePath, `{"spec":{"renewTime":"2020-01-01T00:00:00Z"}}`) },
		"administrator":                      func(s *subject) { s.Deny("kubernetes-admin", http.StatusForbidden) },
		"controller manager":                 func(s *subject) { s.Deny("system:kube-controller-manager", http.StatusForbidden) },
		"scheduler":                          func(s *subject) { s.Deny("system:kube-scheduler", http.StatusUnauthorized) },
		"token from before.*beside the old":  func(s *subject) { s.Deny(nodetest.TokenUser, http.StatusUnauthorized) },
		"Secrets.*each earlier key": func(s *subject) {
			s.Objects["kubernetes-admin"]["/api/v1/secrets?limit=10"] = nodetest.Answer{Code: http.StatusInternalServerError}
		},
	} {
		t.Run(want, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			s.whileFlagIsSet("event-ttl", symptom)
			refusal := s.isRolledBack(configWith("--apiserver-extra-args=event-ttl=2h"))
			assert.Regexp(t, want, refusal.Message+" "+refusal.Hint)
		})
	}
}

func TestWhatDidNotWorkBeforeIsNotAskedFor(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Deny(kubeletUser, http.StatusForbidden)
	assert.Contains(t, s.status().Fault, "the kubelet is forbidden")
	s.changes(configWith("--scheduler-extra-args=v=2"))
	s.Deny(kubeletUser, http.StatusUnauthorized)
	assert.Contains(t, s.status().Fault, "does not take the kubelet's certificate")
}

func TestNewIssuerComesBesideTheOld(t *testing.T) {
	s := load(t, release, nodetest.Single)
	assert.Contains(t, s.refuses(configWith("--apiserver-extra-args=service-account-issuer=https://new.example"), ErrImmutable).Hint, "beside the old one")
	s.Put(patchDir+"/kube-apiserver+json.json", `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--service-account-issuer=https://new.example"}]`)
	s.changes(configWith("--patches=" + patchDir))
}

func TestWhatIsNotAppliedIsNotCalledApplied(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Put(patchDir+"/corednsdeployment.yaml", "spec: {replicas: 3}")
	s.Put(patchDir+"/apiserver.yaml", "metadata: {annotations: {a: b}}")
	for _, call := range []goalCall{configWith("--patches=" + patchDir), configWith(), upgradeTo(release, "--patches="+patchDir)} {
		outcome := s.holds(call)
		assert.Contains(t, outcome.Comment, "not in effect: the patch apiserver.yaml, the patch corednsdeployment.yaml")
		assert.Len(t, outcome.NextSteps, 2)
	}
	s.Delete(patchDir + "/apiserver.yaml")
	s.changes(upgradeWith("--patches=" + patchDir))
	assert.Empty(t, s.holds(configWith()).NextSteps)

	s = load(t, release, nodetest.Single)
	assertWarns(t, s.changes(configOf(clusterDoc+"dns: {imageTag: v1.12.9}")).NextSteps, "dns.imageTag is not in effect: run `kubeadm init phase addon coredns")
}

func TestEndpointThatWasStoredByHandGetsItsName(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.EditStored(document.ClusterKind, func(d document.Document) {
		d.Set("controlPlaneEndpoint", "new.example:6443")
		d.SetList("apiServer.certSANs", []string{"cluster.lab"})
	})
	_, _, err := s.node.JoinInfo(t.Context(), JoinInfoOptions{})
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Message, "lacks the name new.example")
	assert.Equal(t, []string{"kube-apiserver certSANs: >new.example"}, changesToNode(s.changes(configWith())))
	info, _, err := s.node.JoinInfo(t.Context(), JoinInfoOptions{})
	require.NoError(t, err)
	assert.Equal(t, "new.example:6443", info.Endpoint)
}

func TestServingCertificateWaitsForItsApproval(t *testing.T) {
	s := load(t, release, nodetest.Single)
	request := func(name, user, time, conditions string) string {
		return `{"metadata":{"name":"` + name + `","creationTimestamp":"` + time + `-01-01T00:00:00Z"},"spec":{"username":"` + user + `"},"status":{` + conditions + `}}`
	}
	assertWarns(t, s.changes(configOf(kubeletDoc+"serverTLSBootstrap: true")).NextSteps, "kubectl get csr")

	older := request("csr-old", kubeletUser, "2020", "") + "," + request("csr-other", "system:node:cp2", "2023", "")
	s.AddObject(facts.ServingRequestsPath, `{"items":[`+older+","+request("csr-new", kubeletUser, "2021", "")+`]}`)
	assertWarns(t, s.holds(configWith()).NextSteps, "kubectl certificate approve csr-new")
	assertWarns(t, s.status().Warnings, "kubectl certificate approve csr-new")

	s.AddObject(facts.ServingRequestsPath, `{"items":[`+older+","+request("csr-new", kubeletUser, "2021", `"conditions":[{}]`)+`]}`)
	s.Put(facts.KubeletDir+"/pki/kubelet-server-current.pem", s.Files[facts.KubeletServingCert].Text)
	assert.Empty(t, s.holds(configWith()).NextSteps)
	assert.Empty(t, s.status().Warnings)
}

func TestStatusNamesAnAddressThatIsGone(t *testing.T) {
	for recording, address := range map[string]string{nodetest.Inherited: "192.0.2.11", nodetest.InheritedWorker: "192.0.2.14"} {
		s := load(t, nodetest.Newest, recording)
		s.IPs = slices.DeleteFunc(slices.Clone(s.IPs), func(ip netip.Addr) bool { return ip.String() == address })
		assert.Regexp(t, address+".*no longer has that address", s.status().Fault)
	}
}

func TestCANearItsEndHoldsNoRenewalBack(t *testing.T) {
	const day = 24 * time.Hour
	s := load(t, release, nodetest.Single)
	s.Expire(pki+"/ca.crt", 60*day)
	s.Expire(pki+"/apiserver.crt", 41*day)
	assertWarns(t, s.status().Warnings, "the CA ca expires on")
	outcome, err := certsWith(CertsOptions{MinValid: 90 * day})(s)
	requireCode(t, err, ErrCAExpiring)
	assert.Equal(t, []string{"apiserver"}, outcome.Certs.Renewed)
}

func TestControlPlaneWithoutANodeHasNotFinishedItsJoin(t *testing.T) {
	s := load(t, release, nodetest.SecondOfThree)
	s.asIfShimWasKilled()
	s.FailObjects(facts.NodePath("cp2"), http.StatusNotFound)
	assert.Equal(t, StatePartial, s.status().State)
	s.ForgetJournal()
	s.Delete(facts.KubeletConf)
	assert.Equal(t, StateUnknown, s.status().State)
}

func TestUnknownFlagIsNamedAsItWasGiven(t *testing.T) {
	assert.Regexp(t, "^--restart is no flag", load(t, release, nodetest.Single).refuses(configWith("--restart"), kubeadmwrap.ErrUsage).Message)
}
