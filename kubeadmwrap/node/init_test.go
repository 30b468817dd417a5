package node

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// bare returns a machine on which kubeadm has never run, with nothing at the endpoint.
func bare(t *testing.T) *subject {
	s := load(t, release, nodetest.Fresh)
	s.Unplug(nodetest.Endpoint)
	return s
}

func TestInit(t *testing.T) {
	s := bare(t)
	s.Put("/etc/site/patches/etcd.yaml", "{}")
	call := initWith("--patches=/etc/site/patches", "--token="+nodetest.Token)
	outcome := s.changes(call)
	assert.Equal(t, []string{"run kubeadm init"}, outcome.Actions)
	assert.Equal(t, "Initialised the control plane at "+nodetest.Endpoint, outcome.Comment)
	assert.Equal(t, StateComplete, outcome.State)
	assert.Equal(t, RoleControlPlane, outcome.Role)
	assert.Equal(t, "/etc/site/patches", s.journal().Patches)
	assert.True(t, s.journal().SawBuildFinish())
	assert.NotContains(t, fmt.Sprint(s.Effects, s.Files[journal.File]), nodetest.Token)
	assert.Empty(t, s.holds(call).Differences)
}

func TestInitRefusesWhileAnotherClusterAnswers(t *testing.T) {
	onEachRelease(t, nodetest.Fresh, func(t *testing.T, s *subject) {
		assert.Contains(t, s.refuses(initWith(), ErrOtherCluster).Hint, "ensure join --control-plane")

		s.node.Client.ControlPlaneEndpoint = "cluster.lab"
		s.refuses(func(s *subject) (*Outcome, error) { return s.node.EnsureInit(t.Context(), kubeadmwrap.InitOptions{}) }, ErrOtherCluster)
	})

	s := bare(t)
	s.Served[nodetest.Endpoint] = load(t, release, nodetest.Single).Files[pki+"/etcd/server.crt"].Text // A load balancer's own.
	s.Pages["https://"+nodetest.Endpoint+"/version"] = nodetest.Answer{Code: http.StatusUnauthorized, Body: `{"kind": "Status"}`}
	s.refuses(initWith(), ErrOtherCluster)
	s.Pages["https://"+nodetest.Endpoint+"/version"] = nodetest.Answer{Code: http.StatusServiceUnavailable, Body: "no healthy upstream"}
	s.changes(initWith())
}

func TestDryRunDoesNotAct(t *testing.T) {
	const header = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: "
	s := bare(t)
	s.Put("/etc/site/dry.yaml", header+"InitConfiguration\ndryRun: true\n")
	s.Put("/etc/site/other.yaml", header+"ClusterConfiguration\n---\n"+header+"ResetConfiguration\ndryRun: true\n")
	for _, flag := range []string{"--dry-run", "--config=/etc/site/dry.yaml"} {
		before := s.fingerprint()
		outcome, err := initWith(flag)(s)
		require.NoError(t, err)
		assert.Equal(t, "Would initialise the control plane", outcome.Comment)
		assert.Equal(t, before, s.fingerprint(), flag)
	}
	s.changes(initWith("--config=/etc/site/other.yaml")) // init ignores that document.

	for recording, call := range map[string]goalCall{
		nodetest.Single:        resetWithArgs("--dry-run"),
		nodetest.WorkerStarted: joinAs(RoleWorker, "--dry-run"), // It is finished without kubeadm.
		nodetest.SecondOfThree: upgradeWith("--config=/etc/site/upgrade.yaml"),
	} {
		s = load(t, release, recording)
		s.Put("/etc/site/upgrade.yaml", header+"UpgradeConfiguration\nnode: {dryRun: true}\n")
		s.clusterGoesTo(nextRelease[release])
		before := s.fingerprint()
		outcome, err := call(s)
		require.NoError(t, err)
		assert.True(t, outcome.Changed)
		assert.Equal(t, before, s.fingerprint(), recording)
	}
}

func TestTestFailsWhereInitIsSureTo(t *testing.T) {
	s := bare(t)
	s.testFails(initWith("--bogus-flag"), kubeadmwrap.ErrKubeadmFailed)
	s.testFails(initWith("--patches=/nowhere"), ErrPatchesMissing)
	s.testFails(initWith("--config=/nowhere"), kubeadmwrap.ErrUsage)
	s.testFails(initWith("--rootfs=/mnt"), kubeadmwrap.ErrUsage)

	rehearsal := func(stdout, stderr string) {
		s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
			fmt.Fprint(cmd.Stdout, stdout)
			fmt.Fprint(cmd.Stderr, stderr)
			return 1, true
		}
	}
	rehearsal("", "error: networking.podSubnet: Invalid value")
	assert.Contains(t, s.testFails(initWith(), kubeadmwrap.ErrKubeadmFailed).Message, "podSubnet")
	rehearsal("[preflight] Running pre-flight checks\n", "\t[ERROR Swap]: it is on\n")
	s.testFails(initWith(), kubeadmwrap.ErrPreflight)
	rehearsal("[preflight] Running pre-flight checks\n", "\t[WARNING Swap]: it is on\nfailed to print join command: no admin.conf")
	outcome, err := s.test(initWith())
	require.NoError(t, err)
	assert.Equal(t, []string{"kubeadm: [WARNING Swap]: it is on"}, outcome.Warnings)
}

func TestInitThatKubeadmRefusesLeavesNoJournal(t *testing.T) {
	s := bare(t)
	s.failKubeadm("init", "[preflight] Running pre-flight checks", "W1226 08:00:00.000000 7 checks.go:1] old image\n\t[ERROR Swap]: it is on")
	outcome, err := initWith()(s)
	requireCode(t, err, kubeadmwrap.ErrPreflight)
	assert.False(t, outcome.Changed)
	assert.Equal(t, StateAbsent, outcome.State)
	assert.Equal(t, []string{"kubeadm: old image"}, outcome.Warnings)
	assert.Zero(t, s.journal())
}

func TestInterruptedInitIsFinished(t *testing.T) {
	for recording, action := range map[string]string{nodetest.InitCerts: "run kubeadm init", nodetest.InitStarted: "finish kubeadm init"} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			assert.Equal(t, StatePartial, s.status().State)
			s.refuses(certsWith(CertsOptions{}), ErrOperationOpen)
			assert.Equal(t, []string{action}, s.changes(withResetPartial(initWith())).Actions)
			s.holds(initWith())
		})
	}
}

func TestPartialNodeIsResetOnlyIfAsked(t *testing.T) {
	onEachRelease(t, nodetest.InitStarted, func(t *testing.T, s *subject) {
		other := initWith("--service-cidr=10.1.0.0/16")
		assert.Contains(t, s.refuses(other, ErrPartial).Message, "other settings")
		s.refuses(joinAs(RoleWorker), ErrPartial)
		s.ForgetJournal()
		assert.Contains(t, s.refuses(initWith(), ErrPartial).Hint, "--reset-partial")

		s.refuses(withResetPartial(initWith("--bogus-flag")), kubeadmwrap.ErrKubeadmFailed)
		outcome := s.changes(withResetPartial(other))
		assert.Contains(t, outcome.Actions, "run kubeadm reset")
		assert.Contains(t, s.Files, outcome.Backup+"/pki/ca.key")
		assert.Equal(t, StateComplete, outcome.State)
	})
}

func TestResumeThatFailsFallsBackToAReset(t *testing.T) {
	s := load(t, release, nodetest.InitStarted)
	s.failKubeadm("init --kubernetes-version=v1.34.3 --control-plane-endpoint=cluster.lab:6443 --upload-certs --skip-phases", "[certs] Using", "error: a key is broken")
	_, err := initWith()(s)
	assert.Contains(t, requireCode(t, err, ErrPartial).Message, "a key is broken")
	assert.False(t, s.Did("kubeadm reset"))

	outcome, err := withResetPartial(initWith())(s)
	require.NoError(t, err)
	assert.Equal(t, "finish kubeadm init", outcome.Actions[0])
	assert.Contains(t, outcome.Actions, "run kubeadm reset")
}

func TestResetPartialKeepsTheOperatorsCA(t *testing.T) {
	s := bare(t)
	s.Put(pki+"/ca.crt", load(t, "1.23.5", nodetest.Single).Files[pki+"/ca.crt"].Text)
	s.Put(pki+"/ca.key", "the operator's")
	cutAt(t, s, initWith(), "become "+nodetest.InitStarted)
	require.Equal(t, StatePartial, s.status().State)
	s.Put(pki+"/ca.key", "the operator's")

	var found []string
	s.OnKubeadm = func(cmd kubeadmwrap.Command) (int, bool) {
		if cmd.Args[0] == "init" && s.Did("kubeadm reset") {
			found, _ = s.List(pki)
			assert.Equal(t, "the operator's", s.Files[pki+"/ca.key"].Text)
		}
		return 0, false
	}
	s.changes(withResetPartial(initWith("--service-cidr=10.1.0.0/16")))
	assert.Equal(t, []string{"ca.crt", "ca.key"}, found)
}

func TestResetPartialSparesData(t *testing.T) {
	for name, damage := range map[string]func(*subject){
		"somebody's data": func(s *subject) {
			s.EditEtcd(`"kvs":[`, `"kvs":[{"key":"L3JlZ2lzdHJ5L2NvbmZpZ21hcHMvZGVmYXVsdC9taW5l"},`)
		},
		"too many keys":     func(s *subject) { s.EditEtcd(`"kvs":[`, `"more":true,"kvs":[`) },
		"etcd is stopped":   func(s *subject) { s.Stop(facts.Etcd) },
		"etcd's CA is gone": func(s *subject) { s.Delete(pki + "/etcd/ca.crt") },
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, release, nodetest.InitStarted)
			damage(s)
			assert.Contains(t, s.refuses(withResetPartial(initWith("--node-name=other")), ErrPartial).Hint, "ensure reset --force")
		})
	}
}

// The list of what an init makes has to cover real ones, or no half-finished node could be reset.
func TestKeysOfRealInitsAreKnown(t *testing.T) {
	for recording, foreign := range map[string]bool{nodetest.InitStarted: false, nodetest.Single: false, nodetest.WithWorker: true} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			f, err := facts.Observe(t.Context(), s.Machine, s.Client(), "")
			require.NoError(t, err)
			contents := f.EtcdContents()
			require.NoError(t, contents.Err())
			assert.Equal(t, foreign, contents.OrZero().Foreign != "", contents.OrZero().Foreign)
			assert.Equal(t, recording != nodetest.InitStarted, contents.OrZero().Finished)
		})
	}
}

func TestWorkingClusterThatLacksSomethingIsComplete(t *testing.T) {
	for warning, damage := range map[string]func(*subject){
		"cluster-info":        func(s *subject) { s.FailObjects("cluster-info", http.StatusNotFound) },
		"kubeadm-config":      func(s *subject) { s.FailObjects("kubeadm-config", http.StatusNotFound) },
		"kube-proxy":          func(s *subject) { s.FailObjects("kube-proxy", http.StatusNotFound) },
		"Node object":         func(s *subject) { s.FailObjects("nodes/cp1", http.StatusNotFound) },
		"control-plane label": func(s *subject) { s.EditObjects("nodes/cp1", "node-role.kubernetes.io/", "gone/") },
		"admin.conf":          func(s *subject) { s.Deny("kubernetes-admin", http.StatusForbidden) },
		"kubelet.conf":        func(s *subject) { s.Delete(facts.KubeletConf) },
	} {
		for _, hasJournal := range []bool{true, false} {
			t.Run(fmt.Sprint(warning, "/journal=", hasJournal), func(t *testing.T) {
				s := load(t, release, nodetest.Single)
				if !hasJournal {
					s.ForgetJournal()
				}
				damage(s)
				outcome := s.holds(withResetPartial(initWith()))
				assert.Equal(t, StateComplete, outcome.State)
				assertWarns(t, outcome.Warnings, warning)
				s.holds(certsWith(CertsOptions{}))
			})
		}
	}
}

func TestAlreadyNeedsTheCluster(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Stop(facts.APIServer)
	s.refuses(withResetPartial(initWith()), kubeadmwrap.ErrClusterUnreachable)
	s.ForgetJournal()
	s.refuses(withResetPartial(initWith()), ErrUnknownState)

	s = load(t, release, nodetest.Single)
	s.Delete(etcdData)
	assert.Contains(t, s.refuses(initWith(), ErrPartial).Message, "data is gone")
	s.refuses(withResetPartial(initWith()), ErrPartial)

	s = load(t, release, nodetest.InitStarted) // The cluster that etcd makes of an emptied directory.
	s.editJournal(func(j *journal.Journal) { j.Close(j.Built) })
	assert.Contains(t, s.refuses(withResetPartial(initWith()), ErrPartial).Message, "none of what it made")

	s = load(t, release, nodetest.Single)
	s.ForgetJournal()
	s.FailObjects("kube-proxy", http.StatusNotFound)
	s.FailObjects("dns", http.StatusNotFound)
	s.refuses(withResetPartial(initWith()), ErrUnknownState)
	s.holds(initWith("--skip-phases=addon"))
}

func TestInitThatOutlivedTheShimIsRecorded(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.asIfShimWasKilled()
	s.holds(initWith())
	assert.True(t, s.journal().SawBuildFinish())
}

func TestInitIsNotRunAgainOverAClusterThatServed(t *testing.T) {
	s := load(t, release, nodetest.WithWorker)
	s.asIfShimWasKilled()
	s.Stop(facts.APIServer)
	s.refuses(withResetPartial(initWith()), ErrUnknownState)

	s = load(t, release, nodetest.InitStarted)
	s.Kubeadm = nextRelease[release]
	assert.Contains(t, s.refuses(initWith(), ErrPartial).Message, "started by kubeadm v"+release)
}

func TestDifferences(t *testing.T) {
	const cluster = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n"
	const kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	for _, c := range []struct{ flag, config, setting string }{
		{flag: "--node-name=other", setting: "node-name"},
		{flag: "--cri-socket=/run/crio/crio.sock", setting: "cri-socket"},
		{flag: "--experimental-patches=/etc/site", setting: "patches"},
		{flag: "--apiserver-advertise-address=fd00:5::12", setting: "apiserver-advertise-address"},
		{flag: "--apiserver-bind-port=8443", setting: "apiserver-bind-port"},
		{flag: "--apiserver-cert-extra-sans=cp1,new.example", setting: "apiserver-cert-extra-sans"},
		{flag: "--kubernetes-version=v1.34.4", setting: "kubernetes-version"},
		{flag: "--cert-dir=/srv/pki", setting: "cert-dir"},
		{config: cluster + "networking: {dnsDomain: corp.local}", setting: "service-dns-domain"},
		{config: cluster + "certificatesDir: /srv/pki", setting: "cert-dir"},
		{config: cluster + "apiServer: {extraArgs: {audit-log-maxage: '7'}}", setting: "apiServer.extraArgs.audit-log-maxage"},
		{config: cluster + "---\n" + kubelet + "maxPods: 50", setting: "KubeletConfiguration.maxPods"},
		{flag: "--apiserver-advertise-address=fd00:5:0::11"},
		{flag: "--cri-socket=/run/containerd/containerd.sock"},
		{config: cluster + "---\n" + kubelet + "rotateCertificates: true\nreadOnlyPort: 0\nsyncFrequency: 0m"},
	} {
		t.Run(c.flag+c.setting, func(t *testing.T) {
			s := load(t, release, nodetest.Single)
			s.Edit(facts.ManifestPath(facts.APIServer), "--advertise-address=192.0.2.11", "--advertise-address=fd00:5::11")
			if c.config != "" {
				s.Put("/etc/site/kubeadm.yaml", c.config)
				c.flag = "--config=/etc/site/kubeadm.yaml"
			}
			outcome := s.holds(initWith(c.flag))
			require.Len(t, outcome.Differences, 1)
			assert.Equal(t, c.setting, strings.TrimPrefix(outcome.Differences[0].Setting, "other settings"))
			assertWarns(t, outcome.Warnings, "`ensure config` changes")
		})
	}
}
