package step

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// What a trial leaves on the node while it runs.
const (
	TrialManifest = facts.ManifestDir + "/" + trialName + ".yaml"
	trialDir      = facts.RunDir + "/trial" // It has the files that are not in place yet.
)

// trialName is also the pod's namespace. The cluster has no such namespace, so it gets no mirror pod and no event.
const trialName = "kubeadm-shim-trial"

// trialVariable marks the processes of a trial.
const trialVariable = "KUBEADM_SHIM_TRIAL"

// scratchDir is for what the pod writes.
const scratchDir = "/kubeadm-shim-scratch"

// A trialPod has an API server as a manifest describes it, and an etcd of its own with no data. Both listen only on the loopback address,
// and take the same certificates as the real ones. All that they mount of the node is read-only.
type trialPod struct {
	node  *facts.Facts      // As it is.
	files map[string]string // The texts that differ from the node's, by their paths.

	serverPort, etcdPort, peerPort int

	volumes []any
	staged  map[string]string // The texts that belong in trialDir, by their paths there.
}

// leftOutOfTrial begin the names of the flags that say where a component listens, or what it writes to.
var leftOutOfTrial = map[string][]string{
	facts.APIServer: {"bind-address", "secure-port", "insecure-", "etcd-servers", "audit-log-path", "audit-webhook-", "tracing-", "log-file", "log-dir", "logtostderr", "debug-socket-path"},
	facts.Etcd:      {"name", "data-dir", "wal-dir", "listen-", "advertise-", "initial-", "discovery", "log-outputs", "force-new-cluster", "config-file"},
}

func (p *trialPod) ownFlags(component string, m facts.Manifest) []string {
	client, peer := fmt.Sprint("https://127.0.0.1:", p.etcdPort), fmt.Sprint("https://127.0.0.1:", p.peerPort)
	if component == facts.Etcd {
		return []string{
			"--name=" + trialName, "--data-dir=" + scratchDir + "/etcd", "--listen-client-urls=" + client, "--advertise-client-urls=" + client,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=" + trialName + "=" + peer,
		}
	}
	flags := []string{"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", p.serverPort), "--etcd-servers=" + client}
	switch log := m.Flag("audit-log-path"); {
	case log == "-" || m.CanWriteToHost("audit-log-path") || (log == "" && m.Flag("audit-webhook-config-file") != ""): // Without a log, the policy may not be read.
		flags = append(flags, "--audit-log-path="+scratchDir+"/audit.log")
	case log != "": // It is in the container, or it fails as the real one would.
		flags = append(flags, "--audit-log-path="+log)
	}
	return flags
}

func (p *trialPod) manifest() (string, error) {
	p.staged = map[string]string{}
	p.volumes = []any{object{"name": "scratch", "emptyDir": object{}}}
	etcd, etcdErr := p.container(facts.Etcd)
	server, serverErr := p.container(facts.APIServer)
	return document.JSON(object{
		"apiVersion": "v1",
		"kind":       "Pod",
		// The kubelet would not start a pod again that it has seen end, so no two are alike.
		"metadata": object{"name": trialName, "namespace": trialName, "annotations": object{"kubeadm-shim/time": p.node.Now}},
		"spec": object{
			"hostNetwork":                   true,
			"restartPolicy":                 "Never",
			"activeDeadlineSeconds":         int(2 * trialLimit.Seconds()), // So it ends by itself if the shim is killed.
			"terminationGracePeriodSeconds": 1,
			"securityContext":               object{"seLinuxOptions": object{"type": "spc_t"}},
			"containers":                    []any{etcd, server},
			"volumes":                       p.volumes,
		},
	}), errors.Join(etcdErr, serverErr)
}

func (p *trialPod) container(component string) (object, error) {
	after := p.node.With(p.files)
	m, err := after.Manifest(component).Get()
	if err != nil {
		return nil, err
	}
	pod, _ := document.Parse(string(after.Content(facts.ManifestPath(component)).OrZero())) // It has just been read.
	containers, _ := pod.Get("spec.containers").([]any)
	if len(containers) != 1 || pod.Get("spec.initContainers") != nil || m.RunsAsUser != 0 {
		return nil, errors.New("the pod of " + component + " has other containers, or does not run as root")
	}
	command := slices.Concat(m.Without(leftOutOfTrial[component]), p.ownFlags(component, m))
	mounts := p.mountsOf(component, m)

	// A file that is not there yet cannot be mounted over, so its flag names the copy.
	for _, file := range after.NamedFiles(component) {
		text, isGiven := p.files[file.Path]
		if !isGiven {
			continue
		}
		copied := path.Join(trialDir, fmt.Sprint(len(p.staged)))
		p.staged[copied] = text
		inContainer := file.InContainer
		if !p.node.Exists(file.Path) {
			inContainer = copied
			before := slices.Clone(command)
			for i := range command {
				command[i] = strings.ReplaceAll(command[i], file.InContainer, copied)
			}
			if slices.Equal(before, command) {
				return nil, errors.New(file.Path + " is new, and only another file names it")
			}
		}
		mounts[inContainer] = copied
	}

	volumeMounts := []any{object{"name": "scratch", "mountPath": scratchDir}}
	for _, inContainer := range slices.Sorted(maps.Keys(mounts)) {
		name := fmt.Sprint("host-", len(p.volumes))
		p.volumes = append(p.volumes, object{"name": name, "hostPath": object{"path": mounts[inContainer]}})
		volumeMounts = append(volumeMounts, object{"name": name, "mountPath": inContainer, "readOnly": true})
	}
	first, _ := containers[0].(map[string]any)
	variables, _ := first["env"].([]any)
	variables = append(variables, object{"name": trialVariable, "value": "1"})
	return object{"name": component, "image": m.Image, "imagePullPolicy": "IfNotPresent", "command": command, "env": variables, "volumeMounts": volumeMounts}, nil
}

// mountsOf returns the host's paths by the container's. It leaves out etcd's data, and what the real pod would have to make first.
func (p *trialPod) mountsOf(component string, m facts.Manifest) map[string]string {
	mounts := m.Mounts()
	maps.DeleteFunc(mounts, func(_, onHost string) bool {
		return !p.node.Exists(onHost) || (component == facts.Etcd && onHost == m.HostPathOf("data-dir"))
	})
	return mounts
}
