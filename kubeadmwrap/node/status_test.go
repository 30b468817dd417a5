package node

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

func TestStatusOfEachRecording(t *testing.T) {
	for recording, want := range map[string]struct {
		role    Role
		state   State
		canLose int
	}{
		nodetest.Fresh:         {RoleNone, StateAbsent, 0},
		nodetest.InitCerts:     {RoleControlPlane, StatePartial, 0},
		nodetest.InitStarted:   {RoleControlPlane, StatePartial, 0},
		nodetest.JoinStarted:   {RoleControlPlane, StatePartial, 0},
		nodetest.WorkerStarted: {RoleWorker, StatePartial, 0},
		nodetest.Single:        {RoleControlPlane, StateComplete, 0},
		nodetest.Worker:        {RoleWorker, StateComplete, 0},
		nodetest.FirstOfThree:  {RoleControlPlane, StateComplete, 1},
		nodetest.SecondOfThree: {RoleControlPlane, StateComplete, 1},
	} {
		onEachRelease(t, recording, func(t *testing.T, s *subject) {
			for _, builder := range []string{"the shim", "plain kubeadm"} {
				status := s.status()
				assert.Equal(t, want.role, status.Role, builder)
				assert.Equal(t, want.state, status.State, "%s: %v", builder, status.Evidence)
				assert.Equal(t, want.state == StateComplete, status.Healthy, status.Fault)
				assert.Equal(t, "v"+s.release, status.Versions.Kubelet)
				if status.Healthy {
					assert.Empty(t, status.Warnings)
				}
				if status.Healthy && want.role == RoleControlPlane {
					assert.Equal(t, want.canLose, status.Etcd.CanLose)
				}
				s.ForgetJournal()
				if recording == nodetest.WorkerStarted && s.release >= "1.34" { // All that it lacks is a tidy-up.
					break
				}
			}
		})
	}
}

func TestStatusNamesADeadPeer(t *testing.T) {
	onEachRelease(t, nodetest.OneDead, func(t *testing.T, s *subject) {
		status := s.status()
		assert.True(t, status.Healthy)
		assertWarns(t, status.Warnings, "the etcd member cp3")
		assert.Zero(t, status.Etcd.CanLose)
		dead := status.Etcd.Members[2]
		assert.Equal(t, EtcdMember{Name: "cp3", ID: dead.ID, PeerURLs: []string{"https://192.0.2.13:2380"}}, dead)
		assert.NotEqual(t, status.Etcd.Members[0].Leader, status.Etcd.Members[1].Leader)
		assert.Equal(t, map[string]string{"1.23.5": "3.5", "1.34.3": "3.6", nodetest.Newest: "3.7"}[s.release], status.Etcd.Members[0].Version[:3])
	})
}

func TestMemberThatFailsAQuorumReadIsNotHealthy(t *testing.T) {
	s := load(t, release, nodetest.FirstOfThree)
	for call := range s.EtcdCalls {
		if strings.HasPrefix(call, "https://192.0.2.13:2379/v3/kv/range") {
			s.EtcdCalls[call] = nodetest.Answer{Code: http.StatusServiceUnavailable}
		}
	}
	assert.False(t, s.member("cp3").Healthy)
	s.refuses(renewAll, ErrQuorum)
}

func TestInheritedClusterIsTakenAsItIs(t *testing.T) {
	for recording, role := range map[string]Role{nodetest.Inherited: RoleControlPlane, nodetest.InheritedWorker: RoleWorker} {
		s := load(t, nodetest.Newest, recording)
		status := s.status()
		assert.Equal(t, role, status.Role)
		assert.Equal(t, StateComplete, status.State)
		assert.Empty(t, status.Fault)
		assert.Empty(t, status.Warnings)
		assert.Contains(t, status.Name, ".site.example")
		s.holds(configWith())
		s.holds(renewDue)
	}
}

func TestStatusFaults(t *testing.T) {
	for fault, damage := range map[string]func(*subject){
		"apiserver.crt, which is missing": func(s *subject) { s.Delete(pki + "/apiserver.crt") },
		"kubelet.conf":                    func(s *subject) { s.Delete(facts.KubeletConf) },
		"kube-scheduler.yaml is missing":  func(s *subject) { s.Delete(facts.ManifestPath(facts.Scheduler)) },
		"kube-apiserver.yaml is missing":  func(s *subject) { s.Delete(facts.ManifestPath(facts.APIServer)) },
		"is not the manifest of a pod":    func(s *subject) { s.Put(facts.ManifestPath(facts.Scheduler), "[") },
		"admin.conf has expired":          func(s *subject) { s.Expire(facts.AdminConf, -time.Hour) },
		"the Node cannot be read":         func(s *subject) { s.FailObjects("nodes/cp1", http.StatusNotFound) },
		"only root can tell":              func(s *subject) { s.NotRoot = true },
		"(etcd failed)": func(s *subject) {
			s.Servers["127.0.0.1:6443"] = nodetest.Answer{Code: http.StatusInternalServerError, Body: "[+]ping ok\n[-]etcd failed: reason withheld"}
		},
		"port 6443 is held by socat": func(s *subject) {
			s.Stop(facts.APIServer)
			s.Running = append(s.Running, nodetest.Process{PID: 7, Name: "socat", Ports: []uint16{6443}})
		},
	} {
		s := load(t, release, nodetest.Single)
		damage(s)
		status := s.status()
		assert.False(t, status.Healthy, fault)
		assert.Contains(t, status.Fault, fault)
	}
}

func TestAPIServerThatTellsOnlyItsUsersIsHealthy(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		s := load(t, release, nodetest.Single)
		s.Objects[nodetest.Anonymous]["/readyz"] = nodetest.Answer{Code: code}
		assert.True(t, s.status().Healthy, code)
		s.Servers["127.0.0.1:6443"] = nodetest.Answer{Code: http.StatusInternalServerError, Body: "[-]etcd failed: reason withheld"}
		assert.Contains(t, s.status().Fault, "(etcd failed)", code)
	}
}

func TestStatusWarnings(t *testing.T) {
	scheduler := facts.ManifestPath(facts.Scheduler)
	for warning, damage := range map[string]func(*subject){
		"stores kubernetesVersion v1.33.4": func(s *subject) { s.clusterGoesTo("1.33.4") },
		scheduler + ".bak":                 func(s *subject) { s.Put(scheduler+".bak", s.Files[scheduler].Text) },
		"/copy.yaml":                       func(s *subject) { s.Put(facts.ManifestDir+"/copy.yaml", s.Files[scheduler].Text) },
		"serving certificate":              func(s *subject) { s.Expire(facts.KubeletServingCert, -time.Hour) },
		"members cannot be listed":         func(s *subject) { s.Unplug(":2379") },
	} {
		s := load(t, release, nodetest.Single)
		s.Put(facts.ManifestDir+"/kube-vip.yaml", "metadata: {name: kube-vip}\nspec: {containers: [{image: kube-vip}]}")
		damage(s)
		status := s.status()
		assert.True(t, status.Healthy, status.Fault)
		require.Len(t, status.Warnings, 1, warning)
		assert.Contains(t, status.Warnings[0], warning)
	}
}

func TestWaitReady(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	status, err := s.node.WaitReady(t.Context(), time.Minute)
	require.NoError(t, err)
	assert.True(t, *status.Ready)

	s.EditObjects("nodes/worker", `"status":"True"`, `"status":"False"`)
	status, err = s.node.WaitReady(t.Context(), time.Minute)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Message, "not Ready")
	assert.True(t, status.Healthy)

	_, err = load(t, release, nodetest.Fresh).node.WaitReady(t.Context(), time.Minute)
	requireCode(t, err, ErrNotInCluster)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = s.node.WaitReady(ended, time.Minute)
	requireCode(t, err, kubeadmwrap.ErrInterrupted)
}

func TestWaitReadyWaitsForARestartedKubelet(t *testing.T) {
	s := load(t, release, nodetest.Worker)
	s.Tick = time.Second
	s.Time = s.Time.Add(time.Hour)
	require.NoError(t, s.Systemctl(t.Context(), "restart", "kubelet"))
	_, err := s.node.WaitReady(t.Context(), 10*time.Second)
	assert.Contains(t, requireCode(t, err, ErrUnhealthy).Message, "yet to report")

	s.EditObjects("nodes/worker", `"lastHeartbeatTime":`, `"lastHeartbeatTime":"`+s.Time.Format(time.RFC3339)+`","earlier":`)
	_, err = s.node.WaitReady(t.Context(), 10*time.Second)
	assert.NoError(t, err)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":             func(text string) string { return "\uFEFF" + text },
		"no last newline": strings.TrimSpace,
		"a comment above": func(text string) string { return "# edited\n---\n" + text },
	} {
		s := load(t, release, nodetest.SecondOfThree)
		clean := s.status()
		for path, file := range s.Files {
			if strings.HasSuffix(path, ".yaml") || strings.HasSuffix(path, ".conf") {
				file.Text = save(file.Text)
				s.Files[path] = file
			}
		}
		assert.Equal(t, clean, s.status(), name)
	}
}
