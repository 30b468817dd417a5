package step

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// PlaceFiles gives a node the files with which it is to be restored. A manifest that it lacks is held,
// so that no etcd starts without its data.
type PlaceFiles struct {
	alwaysDue
	Copies  map[string]string // By the path on the node.
	Rotated string            // The one of them that the kubelet wants to be a link.
	DropIns string            // The kubelet's directory of them, or "". It needs that even if it is empty.
	IsBare  bool              // The machine has yet to start the kubelet at each boot.
}

func (s PlaceFiles) Describe() Description {
	return Description{Action: "put " + words.Plural(len(s.Copies), "file") + " of the node in place"}
}

func (s PlaceFiles) Do(env Env) error {
	for _, file := range slices.Sorted(maps.Keys(s.Copies)) {
		content, err := env.Host().ReadFile(s.Copies[file])
		if err != nil {
			return err
		}
		if file == s.Rotated {
			err = giveKubeletCertificate(env, file, content)
		} else {
			err = rewrite(env.Host(), placeFor(env.Facts(), file), string(content))
		}
		if err != nil {
			return err
		}
	}
	if s.DropIns != "" && env.Facts().File(s.DropIns).Absent() {
		if err := env.Host().MakePrivateDir(s.DropIns); err != nil {
			return err
		}
	}
	if s.IsBare {
		if err := env.Host().Systemctl(env.Context(), "enable", "kubelet"); err != nil {
			env.Warn("the kubelet may not start at the next boot: " + err.Error())
		}
	}
	return env.Host().Systemctl(env.Context(), "daemon-reload")
}

// HoldManifests gives a stopped control plane other manifests to start from.
type HoldManifests struct {
	alwaysDue
	Copies  map[string]string // By the component.
	Release string
}

func (s HoldManifests) Describe() Description {
	return Description{Action: "put back the manifests of " + s.Release}
}

func (s HoldManifests) Do(env Env) error {
	for _, component := range slices.Sorted(maps.Keys(s.Copies)) {
		text, err := env.Host().ReadFile(s.Copies[component])
		if err == nil {
			err = rewrite(env.Host(), facts.HeldPath(component), string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func placeFor(f *facts.Facts, file string) string {
	for _, component := range facts.StaticPods {
		if file == facts.ManifestPath(component) && f.File(file).Absent() {
			return facts.HeldPath(component)
		}
	}
	return file
}

// StopControlPlane has the kubelet end the static pods, by hiding their manifests from it.
type StopControlPlane struct {
	alwaysDue
	Risk RestoreRisk
}

func (s StopControlPlane) Describe() Description {
	return Description{Action: "stop the control plane", Risk: Risk{Etcd: EtcdReplaced, Restarts: facts.StaticPods, Restore: &s.Risk}}
}

func (StopControlPlane) Do(env Env) error {
	// The API server goes first, since it is slow to end without its etcd.
	for _, group := range [][]string{{facts.Scheduler, facts.ControllerManager, facts.APIServer}, {facts.Etcd}} {
		for _, component := range group {
			if err := moveIfThere(env, facts.ManifestPath(component), facts.HeldPath(component)); err != nil {
				return err
			}
		}
		err := helpKubelet(env, awaitEnd(group), func() error { return endBySignal(env, group) })
		if err != nil {
			return err
		}
	}
	return nil
}

func endBySignal(env Env, components []string) error {
	for _, component := range components {
		for _, process := range processesOf(env.Facts().Filled(nil), component) {
			if err := (&replacement{component: component, old: process}).stopBySignal(env); err != nil {
				return err
			}
		}
	}
	return awaitEnd(components).Do(env)
}

// processesOf goes by the port, since a pod may run a program of the same name. An etcd that is shutting down
// has closed its port, and still writes.
func processesOf(f *facts.Facts, component string) []host.Process {
	if component == facts.Etcd {
		return f.EtcdProcesses()
	}
	if process, err := f.Process(component).Get(); err == nil {
		return []host.Process{process}
	}
	return nil
}

func moveIfThere(env Env, from, to string) error {
	if _, err := env.Host().Stat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return env.Host().Rename(from, to)
}

func awaitEnd(components []string) Await {
	return Await{What: strings.Join(components, ", ") + " to stop", Limit: podStopLimit, Pending: func(f *facts.Facts) error {
		f = f.Filled(nil)
		for _, component := range components {
			if running := processesOf(f, component); len(running) > 0 {
				return errors.New(running[0].String() + " is running")
			}
			if process := f.Process(component); !process.Absent() {
				return cmp.Or(process.Err(), errors.New(process.OrZero().String()+" is running"))
			}
		}
		return nil
	}}
}

const replacedPrefix = ".replaced-"

// SwapData sets etcd's data aside, and puts what was unpacked in its place.
type SwapData struct {
	alwaysDue
	Restoration
	Risk RestoreRisk
}

func (s SwapData) Describe() Description {
	return Description{Action: "replace etcd's data in " + s.EtcdDir, Risk: Risk{Etcd: EtcdReplaced, Restore: &s.Risk}}
}

func (s SwapData) Do(env Env) error {
	member := path.Join(s.EtcdDir, "member")
	unlock, err := lockDatabase(env, member+"/snap/db")
	if err != nil {
		return err
	}
	defer unlock()
	if err := moveIfThere(env, member, path.Join(s.EtcdDir, replacedPrefix+s.Mark.ID)); err != nil {
		return err
	}
	return env.Host().Rename(path.Join(s.unpacked(), "member"), member)
}

// lockDatabase takes the lock that any etcd holds for as long as it has a database open.
func lockDatabase(env Env, file string) (unlock func(), err error) {
	if env.Facts().File(file).Absent() {
		return func() {}, nil
	}
	_, unlock, err = env.Host().TryLock(file)
	if errors.Is(err, host.ErrLocked) {
		return nil, failure.New(failure.Unhealthy, "a process still has "+file+" open, so etcd's data is left as it is",
			"end the process that `fuser -v "+file+"` shows, and run this again")
	}
	return unlock, err
}

// StartControlPlane gives the kubelet the manifests back, and waits for a new process of each component to be healthy.
type StartControlPlane struct {
	alwaysDue
	Since time.Time // When the restore began.
}

func (StartControlPlane) Describe() Description {
	return Description{Action: "start the control plane", Risk: Risk{Restarts: facts.StaticPods, Restore: &RestoreRisk{}}}
}

func (s StartControlPlane) Do(env Env) error {
	for _, component := range facts.StaticPods {
		if err := moveIfThere(env, facts.HeldPath(component), facts.ManifestPath(component)); err != nil {
			return err
		}
	}
	for _, component := range facts.StaticPods {
		err := Restart{Component: component, Since: s.Since, isStarting: true}.Do(env)
		if err == nil && component == facts.Etcd { // A snapshot has the alarms of its time.
			err = clearAlarm(env)
		}
		if err != nil {
			return failure.WithHint(err, "then run this again, with this snapshot or another")
		}
	}
	return nil
}

// KeepOldData moves the data that was replaced to a backup. Where that fails, it stays where it is.
type KeepOldData struct {
	alwaysDue
	EtcdDir, Backup string
}

func (KeepOldData) Describe() Description { return Description{} }

func (s KeepOldData) Do(env Env) error {
	for _, old := range entriesOf(env.Host(), s.EtcdDir, replacedPrefix) {
		if err := s.move(env, old); err != nil {
			env.Warn("etcd's old data stays in " + old + ", since it cannot be moved to the backup: " + err.Error())
		}
	}
	return nil
}

func (s KeepOldData) move(env Env, old string) error {
	h := env.Host()
	to := path.Join(s.Backup, "etcd", "member")
	if _, err := h.Stat(to); err == nil { // It has that of an earlier try.
		to += strings.TrimPrefix(path.Base(old), ".replaced")
	}
	if err := h.MakePrivateDir(path.Dir(to)); err != nil || h.Rename(old, to) == nil {
		return err
	}

	// The backup is on another disk.
	draft := to + ".unfinished"
	if err := copyTree(h, old, draft); err != nil {
		return errors.Join(err, h.Remove(draft))
	}
	if err := h.Rename(draft, to); err != nil {
		return err
	}
	return h.Remove(old)
}
