package goal

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// reviveStage is the name of the first stage of an undo that finds etcd down.
const reviveStage = "revive etcd"

// UndoStages puts back what a change has replaced. An edit that was made in place has not failed if the change
// was only interrupted, so it is left in its file for the next try.
func UndoStages(f *facts.Facts, change *journal.Operation, wasInterrupted bool, out *Report) []Stage {
	name := "undo"
	files := undoFiles(f, change, out)
	if revivesEtcd(f, change, files) {
		name = reviveStage
	}
	edits := editsInPlace(f, change)
	var returns []step.Step
	for _, file := range slices.Sorted(maps.Keys(edits)) {
		if wasInterrupted {
			returns = append(returns, step.ReturnEdit{Path: file, Text: string(f.Content(edits[file]).OrZero())})
		} else {
			out.warn(file + " gets back the content that last worked; the edit is in " + edits[file])
		}
	}
	return []Stage{
		{Name: name, Operation: change, Steps: when(files != nil, append(files, step.Revive{}, awaitWorkingNode)...)},
		{Name: name, Operation: change, Late: func(f *facts.Facts, _ *Report) []step.Step { return when(!step.Disarm{}.Done(f), step.Disarm{}) }},
		{Name: "undo " + facts.Proxy, Operation: change, Late: func(f *facts.Facts, out *Report) []step.Step { return undoProxy(f, change, out) }},
		{Name: "return the edits", Operation: change, Steps: returns},
		{Name: "record", Closes: true},
	}
}

// editsInPlace returns the copy of each file that had an edit before the change, and that the undo replaces.
func editsInPlace(f *facts.Facts, change *journal.Operation) map[string]string {
	edits := map[string]string{}
	for _, component := range changeOrder {
		for file, earlier := range earlierFiles(f, change, component, &Report{}) {
			if asFound := step.PlaceInBackup(change.Backup, change.CertDir, file); earlier != asFound && f.Exists(asFound) {
				edits[file] = asFound
			}
		}
	}
	return edits
}

func isUndone(f *facts.Facts, change *journal.Operation) bool {
	var found Report
	steps := slices.Concat(undoFiles(f, change, &found), undoProxy(f, change, &found))
	return steps == nil && len(editsInPlace(f, change)) == 0 && found.Blockers == nil && found.Warnings == nil
}

// revivesEtcd reports whether these steps, or those of an undo that was cut off, bring etcd back from a long stop.
func revivesEtcd(f *facts.Facts, change *journal.Operation, steps []step.Step) bool {
	return change.Stage == reviveStage || (putsBackEtcd(steps) && f.Component(facts.Etcd).Health != facts.Healthy)
}

func putsBackEtcd(steps []step.Step) bool {
	return slices.ContainsFunc(steps, func(s step.Step) bool { return s.Describe().Risk.Etcd == step.EtcdRestarts })
}

// undoFiles begins with the kubelet, without which no static pod would start.
func undoFiles(f *facts.Facts, change *journal.Operation, out *Report) (steps []step.Step) {
	for _, component := range slices.Concat([]string{facts.Kubelet}, facts.StaticPods) {
		s, isDue := putBack(f, change, component, out)
		if isDue && component == facts.APIServer {
			if err := checkOldKeysWillDo(f, s.Files); err != nil {
				out.warn(component + " is left as it is: " + err.Error())
				continue
			}
		}
		switch {
		case isDue:
			steps = append(steps, s)
		case component == facts.APIServer && revivesEtcd(f, change, steps):
			steps = append(steps, when(putsBackEtcd(steps) || !step.Reconnect{}.Done(f), step.Reconnect{})...)
		}
	}
	return steps
}

// checkOldKeysWillDo keeps an undo from taking away the key of what the API server has encrypted since.
// An API server that does not run has encrypted nothing, unless etcd shows that it has.
func checkOldKeysWillDo(f *facts.Facts, files map[string]string) error {
	old := f.With(files).Manifest(facts.APIServer).OrZero()
	if object := f.UnreadableWith(old, files); object.Known() || (object.Unreadable() && f.Component(facts.APIServer).Fault() == nil) {
		return errors.New("with its earlier files it may be unable to read objects that it has encrypted")
	}
	return nil
}

// earlierFiles returns, for each file of a component that can be put back, its copy in the backup.
// One that someone else has changed since is left out, and a certificate and its key go together.
func earlierFiles(f *facts.Facts, change *journal.Operation, component string, out *Report) map[string]string {
	copies := map[string]string{}
	var left []string
	for _, file := range change.Files {
		if file.Component != component {
			continue
		}
		copies[file.Path] = step.PlaceInBackup(change.Backup, change.CertDir, file.Path)
		asFound := f.Content(copies[file.Path]).OrZero()
		if working := step.WorkingInBackup(change.Backup, file.Path); f.Exists(working) {
			copies[file.Path] = working
		}
		old, err := f.Content(copies[file.Path]).Get()
		switch present, cert := f.Content(file.Path), f.Certificate(copies[file.Path]); {
		case err != nil || present.Unreadable():
			err = cmp.Or(err, present.Err())
		case !slices.Contains([]string{file.Digest, digestOf(old), digestOf(asFound)}, digestOf(present.OrZero())):
			err = errors.New("someone else has changed it since")
		case facts.IsKubeadms(change.CertDir, file.Path) && cert.Known() && cert.OrZero().NotAfter.Before(f.Now):
			err = errors.New("the earlier one has expired")
		}
		if err != nil {
			out.warn(file.Path + " is left as it is: " + err.Error())
			left = append(left, strings.TrimSuffix(file.Path, path.Ext(file.Path)))
		}
	}
	maps.DeleteFunc(copies, func(file, _ string) bool { return slices.Contains(left, strings.TrimSuffix(file, path.Ext(file))) })
	return copies
}

func digestOf(text []byte) string { return journal.Digest(facts.Unstamped(string(text))) }

// putBack returns the step that undoes one component, and whether there is anything left for it to do.
func putBack(f *facts.Facts, change *journal.Operation, component string, out *Report) (s step.Reconfigure, isDue bool) {
	s = step.Reconfigure{Component: component, Files: map[string]string{}, Risk: step.RiskOfRestart(component)}
	s.Risk.Undoes = true
	for file, earlier := range earlierFiles(f, change, component, out) {
		s.Files[file] = string(f.Content(earlier).OrZero())
		written := f.Written(file)
		wasCutOff := written.After(change.Started) && !f.StartedAfter(component, written)
		if facts.IsKubeadms(change.CertDir, file) && f.ServesItsCertificates(component) {
			wasCutOff = false
		}
		isDue = isDue || wasCutOff || s.Files[file] != string(f.Content(file).OrZero())
	}
	return s, isDue
}

func undoProxy(f *facts.Facts, change *journal.Operation, out *Report) (steps []step.Step) {
	i := slices.IndexFunc(change.Files, func(file journal.ChangedFile) bool { return file.Component == facts.Proxy })
	if i < 0 {
		return nil
	}
	file := change.Files[i]
	present, startedFor := f.Stored(document.ProxyKind), f.ProxyAnnotation(facts.ProxyDigestAnnotation)
	if present.Unreadable() || startedFor.Unreadable() {
		out.refuse(waitingIfUnreachable(failure.Unreachable(cmp.Or(present.Err(), startedFor.Err()))))
		return nil
	}
	old, err := f.Content(step.PlaceInBackup(change.Backup, change.CertDir, file.Path)).Get()
	if err != nil {
		out.warn(facts.Proxy + " is left as it is: " + err.Error())
		return nil
	}
	return slices.Concat(
		when(journal.Digest(present.OrZero().Text) == file.Digest, step.Store{Old: present.OrZero(), Text: string(old)}, step.ProveProxy{}),
		when(startedFor.OrZero() == file.Digest, step.RollProxyFor(string(old))),
	)
}
