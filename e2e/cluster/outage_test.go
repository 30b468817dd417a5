//go:build cluster

package cluster

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A measurement is what e2e/testdata/outage prints.
type measurement struct {
	code, lost int
	took, down float64 // In seconds.
}

// installProbe gives a control plane that program, and an administrator's certificate for it.
func (h host) installProbe() {
	probe := filepath.Join(h.t.TempDir(), "outage")
	shimtest.Run(h.t, exec.Command("go", "build", "-C", repo.Path(), "-o", probe, "./e2e/testdata/outage")).OK()
	h.sh("install " + probe + ` /usr/local/bin
		for field in certificate key; do sed -n "s/.*client-$field-data: //p" /etc/kubernetes/admin.conf | base64 -d; done >/run/outage.pem`).OK()
}

// measure runs a script while a client writes through the servers.
func (h host) measure(servers, script string) (m measurement) {
	h.t.Helper()
	h.write("/run/job", h.onCgroupV1(script))
	out := h.sh("outage " + servers + " bash -e /run/job")
	_, err := fmt.Sscan(out.OK(), &m.code, &m.took, &m.down, &m.lost)
	require.NoError(h.t, err)
	require.Zero(h.t, m.lost, "acknowledged writes were lost")
	if testing.Verbose() {
		fmt.Printf("%+v: %s\n%s\n", m, script, h.pipe(out.Stderr, `grep -E 'no write for|"(code|message)"' || true`).OK())
	}
	return m
}

// awaitNew is the end of a manual procedure: it waits for a new process of a component, and for the API server to be ready.
const awaitNew = `
until pgrep -x %[1]s >/dev/null && [ "$(pgrep -x %[1]s)" != "$old" ] && curl -sfk -m 1 https://127.0.0.1:6443/readyz >/dev/null; do sleep 0.5; done`

// editByHand adds a flag to a manifest. The edit is then taken for drift, which the shim's next turn discards.
func editByHand(component, flag string) string {
	return fmt.Sprintf(`old=$(pgrep -x %[1]s); manifest=/etc/kubernetes/manifests/%[1]s.yaml
		sed '/--%[2]s=/d; s/^    - %[1]s$/&\n    - --%[3]s/' $manifest >/etc/kubernetes/new.yaml; mv /etc/kubernetes/new.yaml $manifest`+awaitNew,
		component, strings.Split(flag, "=")[0], flag)
}

// A job is done by the shim and by kubeadm's documented procedure. N stands for a number that is new each time.
type job struct {
	name, byShim, byHand string
	isRefused            bool
}

var jobs = []job{
	{name: "name", byShim: "kubeadm-shim ensure config --merge --apiserver-cert-extra-sans hostN.example"},
	{
		name: "server-flag", byHand: editByHand("kube-apiserver", "event-ttl=Nh"),
		byShim: "kubeadm-shim ensure config --merge --discard-drift --apiserver-extra-args event-ttl=Nh",
	},
	{
		name: "etcd-flag", byHand: editByHand("etcd", "max-wals=N"),
		byShim: `echo '{apiVersion: kubeadm.k8s.io/v1beta3, kind: ClusterConfiguration, etcd: {local: {extraArgs: {max-wals: "N"}}}}' >/run/job.yaml
			kubeadm-shim ensure config --merge --discard-drift --config /run/job.yaml`,
	},
	{
		name: "certs", byShim: "kubeadm-shim ensure certs --min-valid 9000h",
		byHand: `old=$(pgrep -x kube-apiserver); kubeadm certs renew all; mkdir -p /etc/kubernetes/away
			mv /etc/kubernetes/manifests/*.yaml /etc/kubernetes/away; sleep 20; mv /etc/kubernetes/away/* /etc/kubernetes/manifests` + fmt.Sprintf(awaitNew, "kube-apiserver"),
	},
	{name: "bad-flag", isRefused: true, byShim: "kubeadm-shim ensure config --merge --apiserver-extra-args enable-admission-plugins=NoSuchN"},
}

func withNumber(script string, n int) string {
	return strings.NewReplacer("hostN", fmt.Sprint("host", n), "=N", fmt.Sprint("=", n), `"N"`, fmt.Sprintf(`"%d"`, n), "SuchN", fmt.Sprint("Such", n)).Replace(script)
}

const ownServer = "127.0.0.1:6443"

func median(all []measurement, of func(measurement) float64) float64 {
	var values []float64
	for _, m := range all {
		values = append(values, of(m))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func report(b *testing.B, way string, all []measurement) {
	b.ReportMetric(0, "ns/op")
	if all != nil {
		b.ReportMetric(median(all, func(m measurement) float64 { return m.down }), way+"-s-without-write")
		b.ReportMetric(median(all, func(m measurement) float64 { return m.took }), way+"-s")
	}
}

// fillEtcd writes so many megabytes beside the cluster's objects.
func (h host) fillEtcd(megabytes int) {
	h.sh(fmt.Sprintf(`cp $(find /var/lib/containerd -type f -name etcdctl | head -1) /usr/local/bin; head -c 750000 /dev/urandom | base64 -w0 >/run/filler; cd /etc/kubernetes/pki/etcd
		for i in $(seq %d); do etcdctl --cacert ca.crt --cert server.crt --key server.key put /filler/$i </run/filler >/dev/null; done`, megabytes)).OK()
}

// The two ways take turns on one control plane.
func BenchmarkOutage(b *testing.B) {
	for _, c := range []struct {
		release   string
		megabytes int
	}{{newest, 0}, {oldest, 0}, {newest, 1000}} {
		b.Run(fmt.Sprintf("%s-%dMB", c.release, c.megabytes), func(b *testing.B) {
			l := newLab(b, c.release)
			cp := l.plainInit(l.configFile("", "", ""))
			cp.installProbe()
			cp.fillEtcd(c.megabytes)
			n := 10
			for _, j := range jobs {
				b.Run(j.name, func(b *testing.B) {
					defer func(outer testing.TB) { l.t = outer }(l.t)
					l.t = b
					var byHand, byShim []measurement
					for b.Loop() {
						if n += 2; j.byHand != "" {
							byHand = append(byHand, cp.measure(ownServer, withNumber(j.byHand, n)))
							cp.sh("systemctl restart kubelet").OK() // So the next turn meets no back-off.
							cp.settled()
						}
						m := cp.measure(ownServer, withNumber(j.byShim, n+1))
						require.Equal(b, j.isRefused, m.code != 0)
						byShim = append(byShim, m)
						cp.settled()
					}
					report(b, "manual", byHand)
					report(b, "shim", byShim)
				})
			}
		})
	}
}

// An upgrade cannot be repeated, so each has a new cluster.
func BenchmarkOutageOfAnUpgrade(b *testing.B) {
	for _, step := range [][2]string{{previous, newest}, {oldest, "1.24.3"}} {
		for _, way := range [][2]string{{"manual", "kubeadm upgrade apply --yes v"}, {"shim", "kubeadm-shim ensure upgrade v"}} {
			b.Run(step[0]+"/"+way[0], func(b *testing.B) {
				var all []measurement
				for b.Loop() {
					l := newLab(b, step[0])
					cp := l.plainInit(l.configFile("", "", ""))
					cp.installProbe()
					cp.install(step[1])
					script := way[1] + step[1]
					if way[0] == "manual" && cp.needsCgroupV2 {
						script += " --ignore-preflight-errors=" + cgroupCheck
					}
					all = append(all, cp.measure(ownServer, script))
					require.Zero(b, all[len(all)-1].code)
					l.run("", "down").OK()
				}
				report(b, way[0], all)
			})
		}
	}
}

func TestThreeControlPlanesHaveNoOutage(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		nodes := l.inherited(3, 0)
		for _, h := range nodes {
			h.installProbe()
		}
		onEachNode := func(script string, isRefused bool) {
			for _, h := range nodes {
				m := h.measure(serversOf(nodes), script)
				assert.Equal(t, isRefused, m.code != 0, script)
				assert.Zero(t, m.down, script)
			}
		}
		for i, j := range jobs {
			onEachNode(withNumber(j.byShim, 10+i), j.isRefused)
		}
		for _, h := range nodes {
			h.install(newest)
		}
		onEachNode("kubeadm-shim ensure upgrade v"+newest, false)
	}, previous)
}

func TestSlowRequestGetsItsAnswer(t *testing.T) {
	onBoth(t, func(t *testing.T, l *lab) {
		cp := l.plainInit(l.configFile("", "", ""))
		cp.installProbe()
		for i, args := range []string{"config --merge --apiserver-extra-args event-ttl=2h", "certs --min-valid 9000h"} {
			// The request's body ends five seconds after the port has closed.
			assert.Equal(t, "201", cp.sh(fmt.Sprintf(`curl -sk --cert /run/outage.pem 'https://127.0.0.1:6443/api/v1/namespaces?watch=true' >/dev/null 2>&1 &
				kubeadm-shim ensure %s >/run/reply & shim=$!
				{ printf '{"metadata": '; while curl -sk https://127.0.0.1:6443 >/dev/null; do sleep 0.1; done; sleep 5; echo '{"name": "slow-%d"}}'; } |
					curl -sk --http1.1 --cert /run/outage.pem -X POST -T - -o /dev/null -w '%%{http_code}' https://127.0.0.1:6443/apis/rbac.authorization.k8s.io/v1/clusterroles
				wait $shim`, args, i)).OK())
		}
	})
}
