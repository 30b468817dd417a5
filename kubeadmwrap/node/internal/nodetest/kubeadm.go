package nodetest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// Client returns a client whose kubeadm is played on this machine. An init or a join takes it from
// one recording to the next; the other commands edit it as the real ones were seen to.
func (m *Machine) Client() kubeadmwrap.Client { return kubeadmwrap.Client{Runner: m.runKubeadm} }

func (m *Machine) runKubeadm(_ context.Context, cmd kubeadmwrap.Command) (int, error) {
	call := cmdline.Parse(cmd.Args)
	if call.Command.Is("version") {
		fmt.Fprintln(cmd.Stdout, "v"+m.Kubeadm)
		return 0, nil
	}
	for _, arg := range call.Args {
		if arg.Flag != "" && arg.Flag != "rootfs" && !call.Command.Knows(arg.Flag) {
			fmt.Fprintln(cmd.Stderr, "error: unknown flag: --"+arg.Flag)
			return 1, nil
		}
	}
	if call.On("help") {
		return 0, nil
	}
	if call.Has("rootfs") {
		return m.renderIn(call.Get("rootfs"), cmd, call), nil
	}
	if m.OnKubeadm != nil {
		if code, handled := m.OnKubeadm(cmd); handled {
			return code, nil
		}
	}
	if call.On("dry-run") || call.Command.Is("join phase preflight") {
		m.makeDirs(facts.KubernetesDir + "/tmp/kubeadm-init-dryrun1")
		return 0, nil
	}

	m.effect("kubeadm " + strings.Join(cmd.Args, " "))
	switch command := call.Command; {
	case command.Is("init"):
		return m.build(cmd, call, InitCerts, InitStarted, Single), nil
	case command.Is("join") && (call.On("control-plane") || strings.Contains(string(cmd.Config), "controlPlane:")):
		return m.build(cmd, call, JoinStarted, SecondOfThree), nil
	case command.Is("join"):
		return m.build(cmd, call, WorkerStarted, Worker), nil
	case command.Is("reset"):
		m.reset(call)
	case command.Under("certs renew"):
		m.renew(command.Path[len("certs renew "):])
	case command.Is("upgrade apply", "upgrade node"):
		m.upgrade(cmd)
	case command.Is("upgrade apply phase preflight", "upgrade node phase preflight"):
	case command.Is("token create"):
		m.createToken(cmd, call)
	case command.Is("init phase upload-certs"):
		m.uploadCerts(cmd, call)
	default:
		m.t.Fatalf("kubeadm %s is not played", command.Path)
	}
	return 0, nil
}

func (m *Machine) build(cmd kubeadmwrap.Command, call *cmdline.Call, stages ...string) int {
	_, started := m.Files[facts.KubeletConfig]
	if started && !slices.Contains(call.List("skip-phases"), "preflight") {
		fmt.Fprintln(cmd.Stderr, "\t[ERROR Port-10250]: Port 10250 is in use")
		return 1
	}
	if started {
		stages = stages[len(stages)-1:]
	}
	for _, stage := range stages {
		m.effect("become " + stage)
		m.become(stage)
	}
	fmt.Fprintln(cmd.Stdout, "[kubelet-start] Starting the kubelet")
	return 0
}

// become replaces all but the shim's own files by another recording.
func (m *Machine) become(name string) {
	isShims := func(path string, _ File) bool {
		return strings.Contains(path, "kubeadm-shim") || strings.HasPrefix(path, "/etc/site")
	}
	next := read(m.t, m.release, name)
	maps.DeleteFunc(next.Files, isShims)
	for path, file := range m.Files {
		if isShims(path, file) {
			next.Files[path] = file
		}
	}
	if next.Time.Before(m.Time) {
		next.Time = m.Time
	}
	m.Recording = next
	m.pristine = read(m.t, m.release, name)
}

func (m *Machine) reset(call *cmdline.Call) {
	if !slices.Contains(call.List("skip-phases"), "remove-etcd-member") {
		m.Delete(facts.DefaultEtcdDir)
		m.makeDirs(facts.DefaultEtcdDir)
	}
	m.effect("stop the kubelet")
	m.Stop(facts.Kubelet)
	m.effect("remove the containers")
	for _, component := range facts.StaticPods {
		m.Stop(component)
	}
	for _, dir := range []string{facts.ManifestDir, facts.KubeletDir, facts.DefaultCertDir} {
		m.effect("empty " + dir)
		m.Delete(dir)
	}
	m.effect("delete the kubeconfigs")
	m.Delete(facts.AdminConf, facts.SuperAdminConf, facts.KubeletConf, facts.BootstrapConf, facts.ManagerConf, facts.SchedulerConf, journal.LifeFile)
}

// upgrade replaces the version in one manifest after another, and then in the cluster's configuration.
func (m *Machine) upgrade(cmd kubeadmwrap.Command) {
	fmt.Fprintln(cmd.Stdout, "[upgrade/staticpods] Writing new Static Pod manifests")
	from, to := "v"+m.release, "v"+m.Kubeadm
	for _, component := range facts.StaticPods {
		if manifest, found := m.Files[facts.ManifestPath(component)]; found {
			m.effect("upgrade " + component)
			m.Put(facts.ManifestPath(component), strings.ReplaceAll(manifest.Text, from, to))
			m.EditObjects("/pods/"+component, from, to)
		}
	}
	m.effect("store the version")
	m.EditObjects("kubeadm-config", from, to)
}
