package journal

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// readRecordsOfFormat1 makes operations of the five records in which that format says what is under way.
func (j *Journal) readRecordsOfFormat1(h host.Reader, text []byte) error {
	var old struct {
		Pending, Change, Restore, Reset *Operation
		Steps                           []string
	}
	if err := json.Unmarshal(text, &old); err != nil {
		return err
	}
	open := func(op *Operation, goal, stage string) {
		if op != nil {
			op.Goal = goal
			op.Stage = stage
			j.Open(*op)
		}
	}
	if old.Pending != nil {
		goal, _, _ := strings.Cut(old.Pending.Goal, " ")
		if goal == Upgrade {
			old.Pending.Command = old.Pending.Goal
		}
		open(old.Pending, goal, "kubeadm")
	}
	if component := unrestarted(old.Steps); component != "" && old.Change == nil && old.Restore == nil {
		info, err := h.Stat(File)
		if err != nil {
			return err
		}
		open(&Operation{Started: info.ModTime().UTC()}, Certs, component)
	}
	open(old.Change, Config, "try")
	open(old.Restore, Restore, "replace")
	open(old.Reset, Reset, "erase")
	return nil
}

// unrestarted returns the component that a renewal was restarting, or "". Format 1 has only the actions of the last run.
func unrestarted(actions []string) string {
	if len(actions) == 0 {
		return ""
	}
	if component, isRestart := strings.CutPrefix(actions[len(actions)-1], "restart "); isRestart && !strings.Contains(component, " ") {
		return component
	}
	if slices.Contains(actions, "renew kubelet.conf") || slices.Contains(actions, "point kubelet.conf at the certificate that the kubelet rotates") {
		return "kubelet"
	}
	return ""
}
