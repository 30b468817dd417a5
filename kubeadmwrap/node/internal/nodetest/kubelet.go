package nodetest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Fatal is a value with which no component starts. The component logs it.
const Fatal = "fatal-value"

// Signal ends a process. The kubelet, if it runs and knows of the pod, starts it again.
func (m *Machine) Signal(p host.Process, signal syscall.Signal) {
	if m.endTrialProcess(p.PID) {
		return
	}
	m.effect("signal " + p.Name)
	if signal == syscall.SIGTERM && m.IgnoresSIGTERM {
		return
	}
	if !m.lingersUntil.IsZero() && p.Is(facts.APIServer) {
		m.endLingering()
		return
	}
	component := facts.StaticPods[slices.IndexFunc(facts.StaticPods, p.Is)]
	_, hasManifest := m.Files[facts.ManifestPath(component)]
	isKnown := hasManifest || slices.Contains(m.keptPods, component)
	if !m.runs(facts.Kubelet) || !isKnown {
		m.Stop(component)
		return
	}
	m.start(component, facts.ManifestPath(component))
}

func (m *Machine) Systemctl(_ context.Context, args ...string) error {
	m.effect("systemctl " + strings.Join(args, " "))
	if args[0] == "restart" {
		m.restartKubelet()
	}
	return nil
}

func (m *Machine) KubeletJournal(context.Context) (string, error) {
	if m.runs(facts.Kubelet) {
		return "", nil
	}
	return "Error: the kubelet cannot use " + Fatal, nil
}

func (m *Machine) KubeletUnit(context.Context) host.Unit { return m.Unit }

func (m *Machine) runs(program string) bool { return m.Processes(program) != nil }

// noticeManifest is the kubelet's answer to a file that was written or moved.
func (m *Machine) noticeManifest(file string) {
	_, isThere := m.Files[file]
	if !m.runs(facts.Kubelet) {
		return
	}
	if file == step.UnpackManifest && isThere {
		m.runUnpackPod()
	}
	if file == step.TrialManifest && isThere {
		m.runTrialPod()
	}
	for _, component := range facts.StaticPods {
		switch {
		case file != facts.ManifestPath(component):
		case m.KeepsPods && (m.runs(component) || m.wasFatal(component)):
			m.keptPods = append(m.keptPods, component)
		case m.ServerLingers && component == facts.APIServer && m.runs(component):
			m.closePort(6443)
			m.lingersUntil = m.Time.Add(30 * time.Second)
		case isThere:
			m.start(component, file)
		case m.EtcdLingers && component == facts.Etcd:
			m.closePort(2379)
		default:
			m.Stop(component)
		}
	}
}

func (m *Machine) endLingering() {
	m.lingersUntil = time.Time{}
	m.Stop(facts.APIServer)
}

func (m *Machine) closePort(port uint16) {
	m.unplugOwn(port)
	for i, p := range m.Running {
		m.Running[i].Ports = slices.DeleteFunc(slices.Clone(p.Ports), func(other uint16) bool { return other == port })
	}
}

// restartKubelet asks for a certificate if there is a token, and starts the static pods that are not running.
func (m *Machine) restartKubelet() {
	m.keptPods = nil
	if strings.Contains(m.Files[facts.BootstrapConf].Text, Token) {
		m.Expire(facts.KubeletClientCert, year)
	}
	if m.look().KubeletHasExpired() {
		m.Stop(facts.Kubelet)
		return
	}
	m.start(facts.Kubelet, facts.KubeletConfig)
	for _, component := range facts.StaticPods {
		if _, isThere := m.Files[facts.ManifestPath(component)]; isThere && !m.runs(component) {
			m.start(component, facts.ManifestPath(component))
		}
	}
}

// wasFatal reports whether a component has logged that it cannot start.
func (m *Machine) wasFatal(component string) bool {
	return m.look().PodLogs(component, m.pristine.Time.Add(time.Second)) != nil
}

// retryDeadPods starts once more each static pod that cannot start.
func (m *Machine) retryDeadPods() {
	for _, component := range facts.StaticPods {
		if file := facts.ManifestPath(component); m.cannotStart(component, file) || m.diedOfNamedFile(component) {
			m.noticeManifest(file)
		}
	}
}

func (m *Machine) cannotStart(component, file string) bool {
	files := append(facts.PathsOf(m.look().OperatorFiles(component)), file)
	return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(m.Files[file].Text, Fatal) })
}

// diedOfNamedFile reports whether the kubelet's next try may succeed although the manifest is the same.
func (m *Machine) diedOfNamedFile(component string) bool {
	return !m.runs(component) && m.wasFatal(component) && len(m.look().OperatorFiles(component)) > 0
}

// start replaces a component's process by one that has read its file and the present certificates.
func (m *Machine) start(component, file string) {
	m.Time = m.Time.Add(time.Second)
	if m.cannotStart(component, file) {
		m.Stop(component)
		m.Put(fmt.Sprintf("/var/log/pods/kube-system_%s-node_uid/%[1]s/%d.log", component, m.Time.Unix()), "TIME stderr F Error: cannot use "+Fatal+"\n")
		return
	}
	isIt := func(p Process) bool { return (host.Process{Name: p.Name}).Is(component) }
	if !slices.ContainsFunc(m.Running, isIt) {
		m.revive(m.pristine.Running[slices.IndexFunc(m.pristine.Running, isIt)])
	}
	process := &m.Running[slices.IndexFunc(m.Running, isIt)]
	process.PID += 10000
	process.Started = m.Time
	m.serveCertificates(component)
	if quota := quotaFlag.FindStringSubmatch(m.Files[file].Text); quota != nil {
		m.editOwnStatus(func(status map[string]any) { status["dbSizeQuota"] = quota[1] })
	}
	if m.OnStart != nil {
		m.OnStart(component)
	}
}

var (
	listensForPeers = regexp.MustCompile(`--listen-peer-urls=https://(\S+)`)
	quotaFlag       = regexp.MustCompile(`--quota-backend-bytes=(\d+)`)
)

// serveCertificates has a component present those that are in its files.
func (m *Machine) serveCertificates(component string) {
	switch component {
	case facts.Etcd:
		m.Served[ownEtcd] = m.Files[facts.DefaultCertDir+"/etcd/server.crt"].Text
		if peer := listensForPeers.FindStringSubmatch(m.Files[facts.ManifestPath(component)].Text); peer != nil {
			m.Served[peer[1]] = m.Files[facts.DefaultCertDir+"/etcd/peer.crt"].Text
		}
	case facts.APIServer:
		m.Served[ownAPIServer] = m.Files[facts.DefaultCertDir+"/apiserver.crt"].Text
		if m.IsFirstNode() {
			m.Served[Endpoint] = m.Served[ownAPIServer]
		}
	}
}

// revive makes a process run again, and answer as it was recorded to.
func (m *Machine) revive(p Process) {
	m.Running = append(m.Running, p)
	for _, port := range p.Ports {
		restore := func(now, recorded map[string]Answer) {
			recorded = maps.Clone(recorded)
			maps.DeleteFunc(recorded, func(key string, _ Answer) bool { return !strings.Contains(key, fmt.Sprint(":", port)) })
			maps.Copy(now, recorded)
		}
		restore(m.Pages, m.pristine.Pages)
		restore(m.Servers, m.pristine.Servers)
		restore(m.EtcdCalls, m.pristine.EtcdCalls)
	}
}
