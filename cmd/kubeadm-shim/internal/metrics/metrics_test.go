package metrics

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func controlPlane() *node.Status {
	ready := true
	return &node.Status{
		Role: node.RoleControlPlane, State: node.StateComplete, Name: "a\"b\\\n", Ready: &ready,
		Components:   []node.Component{{Name: "etcd", Health: node.Unhealthy}, {Name: "kubelet", Health: node.Healthy}, {Name: "kube-scheduler", Health: node.Skipped}},
		Certificates: []node.Certificate{{Name: "ca", Expires: time.Unix(2000000000, 0)}, {Name: "apiserver", Expires: time.Unix(1800000000, 0)}},
		Drift:        []node.Drift{{}},
		Etcd:         &node.Etcd{Members: []node.EtcdMember{{Name: "cp1", ID: "1", Healthy: true, DBSize: 30, DBSizeInUse: 20, Quota: 40}, {ID: "2"}}, Alarms: []string{"NOSPACE"}},
		Snapshot:     &node.NewestSnapshot{Snapshot: node.Snapshot{Taken: time.Unix(1700000000, 0)}},
	}
}

func samples(s *node.Status) string {
	return regexp.MustCompile(`(?m)^#.*\n|^kubeadm_shim_`).ReplaceAllString(Text(s), "")
}

func TestText(t *testing.T) {
	assert.Equal(t, `node_info{node="a\"b\\\n",role="control-plane",state="complete",kubeadm_version="",kubelet_version="",control_plane_version=""} 1
healthy 0
upgrading 0
ready 1
component_healthy{name="etcd"} 0
component_healthy{name="kubelet"} 1
drifted_settings 1
behind_settings 0
etcd_can_lose 0
etcd_member_healthy{name="cp1",id="1"} 1
etcd_member_healthy{name="",id="2"} 0
etcd_db_size_bytes{name="cp1",id="1"} 30
etcd_db_size_in_use_bytes{name="cp1",id="1"} 20
etcd_quota_bytes{name="cp1",id="1"} 40
etcd_alarm{alarm="NOSPACE"} 1
etcd_alarm{alarm="CORRUPT"} 0
certificate_expiry_timestamp_seconds{name="ca"} 2000000000
certificate_expiry_timestamp_seconds{name="apiserver"} 1800000000
snapshot_timestamp_seconds 1700000000
`, samples(controlPlane()))
}

func TestWhatIsNotKnownHasNoSample(t *testing.T) {
	assert.Regexp(t, `^node_info.* 1\nhealthy 0\nupgrading 0\n$`, samples(&node.Status{State: node.StateUnknown}))
	assert.Regexp(t, `^node_info.* 1\n$`, samples(&node.Status{State: node.StateAbsent}))
}

var alerts = repo.Path("packaging", "alerts.yaml")

func TestAlertsNameRealMetrics(t *testing.T) {
	rules, err := os.ReadFile(alerts)
	require.NoError(t, err)
	names := regexp.MustCompile(`kubeadm_shim_\w+`).FindAllString(string(rules), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		assert.Contains(t, Text(controlPlane()), "# TYPE "+name+" ")
	}
}

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		require.Empty(t, os.Getenv("CI"), "CI lacks promtool")
		t.Skip("needs promtool on PATH")
	}
	for _, args := range [][]string{{"check", "metrics"}, {"check", "rules", alerts}} {
		cmd := exec.Command("promtool", args...)
		cmd.Stdin = strings.NewReader(Text(controlPlane()))
		out, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s", out)
	}
}
