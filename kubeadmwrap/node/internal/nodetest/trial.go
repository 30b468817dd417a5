package nodetest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Values that a trial finds out. Fatal by itself passes one, as a value does that only fails on the real data.
const (
	FatalInTrial   = Fatal + "-in-a-trial-too"
	UnreadyInTrial = "never-ready-value"
	SlowInTrial    = "slow-machine-value" // The API server never finishes making its roles.
)

// runTrialPod starts each container whose command and files are sound.
func (m *Machine) runTrialPod() {
	m.Tried = m.Files[step.TrialManifest].Text
	if m.LacksImage {
		return
	}
	pod := m.parse(m.Tried)
	onHost := map[string]string{}
	volumes, _ := pod.Get("spec.volumes").([]any)
	for _, volume := range volumes {
		onHost[textIn(volume, "name")] = textIn(volume, "hostPath.path")
	}
	containers, _ := pod.Get("spec.containers").([]any)
	for i, container := range containers {
		name, input := textIn(container, "name"), fmt.Sprint(container)
		for _, volume := range regexp.MustCompile(`host-\d+`).FindAllString(input, -1) {
			input += m.Files[onHost[volume]].Text
		}
		log := fmt.Sprintf("/var/log/pods/%s_%[1]s-node_%d/%s/0.log", pod.Text("metadata.name"), len(m.Effects), name)
		if strings.Contains(input, FatalInTrial) {
			m.Put(log, "TIME stderr F Error: cannot use "+FatalInTrial+"\n")
			continue
		}
		m.Put(log, "TIME stderr F Serving\n")
		process := Process{PID: 9000 + i, Name: name, Started: m.Time}
		m.Put(fmt.Sprintf("/proc/%d/environ", process.PID), "KUBEADM_SHIM_TRIAL=1\x00")
		m.inTrial = append(m.inTrial, process)
		if name == facts.APIServer {
			answer := Answer{Code: http.StatusOK}
			if strings.Contains(input, UnreadyInTrial) {
				answer.Code = http.StatusInternalServerError
			}
			if strings.Contains(input, SlowInTrial) {
				answer = Answer{Code: http.StatusInternalServerError, Body: "[-]poststarthook/rbac/bootstrap-roles failed: reason withheld"}
			}
			m.Servers["127.0.0.1:"+regexp.MustCompile(`--secure-port=(\d+)`).FindStringSubmatch(input)[1]] = answer
		}
	}
}

func textIn(object any, path string) string {
	fields, _ := object.(map[string]any)
	return document.Document(fields).Text(path)
}

// endTrialProcess reports whether the process was one of a trial.
func (m *Machine) endTrialProcess(pid int) bool {
	before := len(m.inTrial)
	m.inTrial = slices.DeleteFunc(m.inTrial, func(p Process) bool { return p.PID == pid })
	m.Delete(fmt.Sprint("/proc/", pid))
	return len(m.inTrial) < before
}
