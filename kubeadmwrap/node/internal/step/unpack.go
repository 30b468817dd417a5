package step

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// UnpackManifest is that of the pod in which a snapshot is unpacked.
const UnpackManifest = facts.ManifestDir + "/kubeadm-shim-restore.yaml"

// The pod has two containers. The kubelet starts the second only if the first has exited with 0,
// so its log is the proof of success.
const (
	unpackContainer = "restore"
	doneContainer   = "done"
)

const (
	unpackedPrefix   = ".restoring-"
	unpackStartLimit = 5 * time.Minute // A bare machine has to pull the image.
)

// A Restoration is one try to give etcd other data.
type Restoration struct {
	EtcdDir string
	Mark    facts.Mark
}

// unpacked is inside etcd's directory, which may be a disk of its own. So a rename moves the data into place.
func (r Restoration) unpacked() string { return path.Join(r.EtcdDir, unpackedPrefix+r.Mark.ID) }

func (r Restoration) pod() string { return "kubeadm-shim-restore-" + r.Mark.ID }

// Unpack has etcd's own program make the data of a member from a snapshot, beside the data in use.
// The program runs as a static pod, which needs no tool and no API server.
type Unpack struct {
	alwaysDue
	Restoration
	Database string
	Image    string
	Program  string
	Flags    []string
}

func (s Unpack) Describe() Description {
	return Description{Action: "unpack the snapshot with " + s.Program + " of " + s.Image, Change: ChangesNothing}
}

func (s Unpack) Do(env Env) error {
	h := env.Host()
	if err := (DiscardUnpacked{EtcdDir: s.EtcdDir}).Do(env); err != nil {
		return err
	}
	env.AtEnd(DiscardUnpacked{EtcdDir: s.EtcdDir})
	f, err := env.ReadFacts()
	if err != nil {
		return err
	}
	if err := s.CheckRoom(f.Filled(nil)); err != nil {
		return err
	}
	if err := host.WriteFile(h, UnpackManifest, s.manifest()); err != nil {
		return err
	}
	if err := errors.Join(s.await(env), h.Remove(UnpackManifest)); err != nil {
		s.awaitLastTry(env)
		return err
	}
	if _, err := h.Stat(s.unpacked() + "/member/snap/db"); err != nil {
		return fmt.Errorf("%s has made no database: %w", s.Program, err)
	}
	mark, _ := json.Marshal(s.Mark) // It holds only plain values.
	return host.WriteFile(h, path.Join(s.unpacked(), "member", facts.MarkFile), mark)
}

// CheckRoom fails if the disk cannot hold the database and its two log files, and leave a running etcd its next one.
func (s Unpack) CheckRoom(f *facts.Facts) error {
	database, free := f.File(s.Database), f.FreeSpace(s.EtcdDir)
	if err := cmp.Or(database.Err(), free.Err()); err != nil {
		return failure.System(err)
	}
	size := database.OrZero().Size() + 2*etcdLogSize
	message := fmt.Sprintf("the snapshot takes %d MiB to unpack: %v but %d MiB", size/mebibyte, errNoRoom, free.OrZero()/mebibyte)
	if !f.EtcdIsStopped() {
		size += etcdLogSize
		message += fmt.Sprintf(", and the running etcd needs %d MiB of that disk", etcdLogSize/mebibyte)
	}
	isLeftOver := func(name string) bool { return strings.HasPrefix(name, unpackedPrefix) }
	if free.OrZero() >= size || slices.ContainsFunc(f.Names(s.EtcdDir).OrZero(), isLeftOver) { // Do removes that, and checks again.
		return nil
	}
	return failure.New(kubeadmwrap.ErrSystem, message, s.roomHint())
}

func (s Unpack) roomHint() string {
	return "etcd's data is as it was; " + s.EtcdDir + " needs room for the snapshot beside it"
}

func (s Unpack) manifest() []byte {
	restore := []string{s.Program, "snapshot", "restore", "/snapshot.db", "--data-dir=/etcd/" + path.Base(s.unpacked())}
	pod := object{
		"apiVersion": "v1",
		"kind":       "Pod",
		"metadata":   object{"name": s.pod(), "namespace": "kube-system"},
		"spec": object{
			"hostNetwork":       true, // There may be no pod network.
			"restartPolicy":     "OnFailure",
			"priorityClassName": "system-node-critical",
			"securityContext":   object{"runAsUser": 0, "seLinuxOptions": object{"type": "spc_t"}},
			"initContainers": []object{{
				"name": unpackContainer, "image": s.Image, "imagePullPolicy": "IfNotPresent",
				"command": append(restore, s.Flags...),
				"env":     []object{{"name": "ETCDCTL_API", "value": "3"}},
				"volumeMounts": []object{
					{"name": "snapshot", "mountPath": "/snapshot.db", "readOnly": true},
					{"name": "etcd", "mountPath": "/etcd"},
				},
			}},
			"containers": []object{{"name": doneContainer, "image": s.Image, "imagePullPolicy": "IfNotPresent", "command": []string{"etcd", "--version"}}},
			"volumes": []object{
				{"name": "snapshot", "hostPath": object{"path": s.Database, "type": "File"}},
				{"name": "etcd", "hostPath": object{"path": s.EtcdDir, "type": "DirectoryOrCreate"}},
			},
		},
	}
	text, _ := json.MarshalIndent(pod, "", "  ") // It holds only plain values.
	return text
}

func (s Unpack) await(env Env) error {
	hasStarted := func(f *facts.Facts) error {
		return errIf(f.ContainerLogs(facts.SystemNamespace, s.pod(), unpackContainer) == nil, "the kubelet has not started it")
	}
	err := env.Await(s.Program+" to start", unpackStartLimit, hasStarted)
	if errors.Is(err, failure.Unhealthy) {
		return failure.New(failure.Unhealthy, err.Error()+"; the kubelet has logged:\n"+strings.Join(env.Facts().KubeletOn(s.pod()), "\n"),
			"etcd's data is as it was; the runtime has to have "+s.Image+", or be able to pull it")
	}
	if err != nil {
		return err
	}

	var failed error
	err = env.Await(s.Program+" to end", snapshotLimit, func(f *facts.Facts) error {
		switch logs := f.ContainerLogs(facts.SystemNamespace, s.pod(), unpackContainer); {
		case len(logs) > 1: // The kubelet tries again.
			message := s.Program + " could not unpack the snapshot; its last log lines:\n" + strings.Join(f.LastLinesOf(logs[0]), "\n")
			failed = failure.New(kubeadmwrap.ErrSystem, message, s.roomHint())
		case f.ContainerLogs(facts.SystemNamespace, s.pod(), doneContainer) == nil:
			return errors.New("it is at work")
		}
		return nil
	})
	return cmp.Or(failed, err)
}

// awaitLastTry outlasts a try that the kubelet has begun meanwhile, which would write again after the clean-up.
func (s Unpack) awaitLastTry(env Env) {
	var quiet streak
	_ = env.Await(s.Program+" to stop", time.Minute, func(f *facts.Facts) error { // The next restore cleans up too.
		return quiet.pending(holdOf(s.Program), s.pod(), f.Now, errIf(f.Running(s.Program) != nil, "it is running"))
	})
}

// DiscardUnpacked removes what any Unpack has left.
type DiscardUnpacked struct {
	alwaysDue
	EtcdDir string
}

func (DiscardUnpacked) Describe() Description { return Description{} }

func (s DiscardUnpacked) Do(env Env) error {
	err := env.Host().Remove(UnpackManifest)
	for _, dir := range entriesOf(env.Host(), s.EtcdDir, unpackedPrefix) {
		err = errors.Join(err, env.Host().Remove(dir))
	}
	return err
}

// entriesOf returns the paths in a directory whose names have a prefix.
func entriesOf(h host.Host, dir, prefix string) (paths []string) {
	names, _ := h.List(dir) // It need not be there.
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}
