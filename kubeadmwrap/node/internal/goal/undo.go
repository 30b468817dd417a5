package goal

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// afterTrials undoes a change that has failed. One that the caller has stopped is left for the next run.
func afterTrials(f *facts.Facts, comment string, cause error) Plan {
	if cause == nil || f.Journal.Change == nil || failure.WasStopped(cause) {
		return Plan{Failure: cause}.holds(comment)
	}
	rolledBack := failure.New(failure.RolledBack, "the change is undone, since "+cause.Error(), "fix the setting, and run this again")
	if !errors.Is(cause, failure.Unhealthy) {
		rolledBack = failure.New(failure.RolledBack, "the change is undone, since it could not go on: "+cause.Error(), "see `kubeadm-shim status`, and run this again")
	}
	return undo(f, "", cause, func(*facts.Facts) Plan { return Plan{Failure: rolledBack} })
}

// undoInterrupted undoes the change of a run that was killed, and then decides again.
func undoInterrupted(f *facts.Facts, then func(*facts.Facts) Plan) Plan {
	p := undo(f, "end the change that was interrupted", errors.New("a change was interrupted"), then)
	p.Would = "Would undo a change that was interrupted, and then make what is asked for"
	return p
}

// etcdStopLimit outlasts an etcd that the kubelet is stopping. It takes no client then, and still calls itself healthy.
const etcdStopLimit = 2 * time.Minute

// undo puts back the node's files, then kube-proxy's document, and then drops the journal's record.
func undo(f *facts.Facts, lastAction string, cause error, then func(*facts.Facts) Plan) Plan {
	record := *f.Journal.Change
	p := undoFiles(f, record)
	if p.Steps != nil {
		p.Steps = append(p.Steps, awaitWorkingNode)
	} else {
		p = undoProxy(p, f, record)
	}
	p.GuardPatience = etcdStopLimit
	isLast := p.Steps == nil
	if isLast {
		p.Steps = []step.Step{step.Record{Action: lastAction, Change: func(j *journal.Journal) { j.Change = nil }}}
	}
	p.Next = func(after *facts.Facts, err error) Plan {
		switch {
		case failure.WasStopped(err):
			return Plan{Failure: err}
		case err != nil:
			return Plan{Failure: failure.New(failure.Unhealthy, cause.Error()+"\nPutting things back has failed too: "+err.Error(),
				"the earlier files are in "+record.Backup+"; see `kubeadm-shim status`, and run `kubeadm-shim ensure config` again")}
		case isLast:
			return then(after)
		}
		return undo(after, lastAction, cause, then)
	}
	return p
}

// undoFiles begins with the kubelet, without which no static pod would start.
func undoFiles(f *facts.Facts, record journal.Change) (p Plan) {
	revivesEtcd := false
	for _, component := range slices.Concat([]string{facts.Kubelet}, facts.StaticPods) {
		s, isDue, err := putBack(f, record, component)
		if isDue && err == nil && component == facts.APIServer {
			err = checkOldKeysWillDo(f, s.Files[facts.ManifestPath(component)])
		}
		switch {
		case err != nil:
			p.warn(component + " is left as it is: " + err.Error())
		case isDue:
			p.Steps = append(p.Steps, s)
		}
		if component == facts.Etcd {
			revivesEtcd = isDue && f.Component(facts.Etcd).Health != facts.Healthy
		}
		if component == facts.APIServer && revivesEtcd && !isDue {
			p.Steps = append(p.Steps, step.Reconnect{})
		}
	}
	return p
}

// checkOldKeysWillDo keeps an undo from taking away the key of what the API server has encrypted since.
// An API server that does not run has encrypted nothing, unless etcd shows that it has.
func checkOldKeysWillDo(f *facts.Facts, manifest string) error {
	old, err := facts.ParseManifest("the backup", []byte(manifest))
	if err != nil { // Only certificates were changed.
		old = f.Manifest(facts.APIServer).Value
	}
	if object := f.UnreadableWith(old); object.Known() || (object.Unreadable() && f.Component(facts.APIServer).Fault() == nil) {
		return errors.New("with its earlier files it may be unable to read objects that it has encrypted")
	}
	return nil
}

// putBack returns the step that undoes one component, and whether there is anything left for it to do.
func putBack(f *facts.Facts, record journal.Change, component string) (s step.Reconfigure, isDue bool, _ error) {
	s = step.Reconfigure{Component: component, Files: map[string]string{}, Undoing: true}
	for _, file := range record.Files {
		if file.Component != component {
			continue
		}
		old := f.Content(step.PlaceInBackup(record.Backup, record.CertDir, file.Path))
		present := f.Content(file.Path)
		if err := cmp.Or(old.Err, present.Err); err != nil {
			return s, false, err
		}
		s.Files[file.Path] = string(old.Value)
		switch written := f.File(file.Path).Value.ModTime(); {
		case journal.Digest(string(present.Value)) == file.Digest:
			isDue = true
		case string(present.Value) != string(old.Value):
			return s, false, errors.New("someone else has changed " + file.Path + " since")
		case written.After(record.Started) && !f.StartedAfter(component, written): // An undo was cut off.
			isDue = true
		}
	}
	s.Risk = step.Risk{Restarts: []string{component}, Undoes: true}
	if component == facts.Etcd {
		s.Risk.Etcd = step.EtcdRestarts
	}
	return s, isDue, nil
}

func undoProxy(p Plan, f *facts.Facts, record journal.Change) Plan {
	i := slices.IndexFunc(record.Files, func(file journal.ChangedFile) bool { return file.Component == facts.Proxy })
	if i < 0 {
		return p
	}
	file := record.Files[i]
	present := f.Stored(document.ProxyKind)
	startedFor := f.ProxyDigest()
	old := f.Content(step.PlaceInBackup(record.Backup, record.CertDir, file.Path))
	if present.Unreadable() {
		return p.refuseOrWait(failure.Unreachable(present.Err))
	}
	if startedFor.Unreadable() {
		return p.refuseOrWait(failure.Unreachable(startedFor.Err))
	}
	if !old.Known() {
		p.warn(facts.Proxy + " is left as it is: " + old.Err.Error())
		return p
	}
	if journal.Digest(present.Value.Text) == file.Digest {
		p.Steps = []step.Step{step.Store{Old: present.Value, Text: string(old.Value)}, step.ProveProxy{}}
	}
	if startedFor.Value == file.Digest {
		p.Steps = append(p.Steps, step.RollProxy{Text: string(old.Value)})
	}
	return p
}
