package goal

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// A fileChange brings the content of a named file into effect: one that the caller gives, or an edit that was made in place.
type fileChange struct {
	facts.NamedFile
	text string

	present, working string // The file as it is, and as it last worked. Each may be empty.
	isInUse          bool   // The running component names it.
}

type fileChanges []fileChange

// checkGivenFiles refuses a file that no component could use.
func (g Config) checkGivenFiles() error {
	for _, file := range slices.Sorted(maps.Keys(g.Files)) {
		switch {
		case !path.IsAbs(file) || path.Clean(file) != file:
			return failure.Usage("the place of a file has to be a plain, absolute path, and is "+file, "give its path on this node, as `kubeadm-shim status` lists it")
		case g.Files[file] == "":
			return failure.Usage("the content for "+file+" is empty", "check the source; to do without the file, take out the flag that names it")
		}
	}
	return nil
}

// checkAreNamed refuses a file that nothing would read, since no proof could cover it.
func (g Config) checkAreNamed(after *facts.Facts) error {
	named := facts.PathsOf(after.AllOperatorFiles())
	switch file := cmp.Or(without(slices.Collect(maps.Keys(g.Files)), named)...); {
	case file == "":
		return nil
	case facts.IsKubeadms(after.CertDir(), file):
		return failure.Usage(file+" is one of kubeadm's own files", "`kubeadm-shim ensure certs` renews those, and restarts what has an earlier one")
	default:
		return failure.Usage("no setting of this node names "+file+", or its component does not mount it",
			"give the path on the host, and in the same call the flag and the volume; the settings name ["+strings.Join(without(named, nil), ", ")+"]")
	}
}

// findFileChanges compares the files that the node's settings will name with what its processes have.
// It also returns the files of which nothing shows that, and for which there would be no way back.
func (g Config) findFileChanges(f, after *facts.Facts) (changes fileChanges, unsure []facts.NamedFile) {
	for _, file := range after.AllOperatorFiles() {
		loaded, kept := f.Loaded(file), f.Kept(file)
		c := fileChange{
			NamedFile: file, text: string(after.Content(file.Path).OrZero()), present: string(f.Content(file.Path).OrZero()), working: string(kept.OrZero()),
			isInUse: slices.Contains(facts.PathsOf(f.OperatorFiles(file.Component)), file.Path),
		}
		if loaded.OrZero() || !c.isInUse {
			c.working = c.present
		}
		switch isDown := f.Process(file.Component).Absent(); {
		case c.text != c.present:
			changes = append(changes, c)
		case loaded.OrZero() || !c.isInUse || c.text == "":
		case isDown && (!kept.Known() || c.text == c.working): // The file is not known to be the cause.
		case loaded.Known() || kept.Known() || g.Force:
			changes = append(changes, c)
		default:
			unsure = append(unsure, file)
		}
	}
	return changes, unsure
}

func (all fileChanges) of(component string) fileChanges {
	return slices.DeleteFunc(slices.Clone(all), func(c fileChange) bool { return c.Component != component })
}

// apartFrom returns those that are of none of the components.
func (all fileChanges) apartFrom(components []string) fileChanges {
	return slices.DeleteFunc(slices.Clone(all), func(c fileChange) bool { return slices.Contains(components, c.Component) })
}

// checkWayBack refuses to restart a component onto a content that could not be undone.
func (all fileChanges) checkWayBack(f *facts.Facts) error {
	for _, c := range all {
		if c.isInUse && c.working == "" && !f.Process(c.Component).Absent() {
			return failure.New(kubeadmwrap.ErrNeedsConfirmation,
				c.Path+" has been changed since "+c.Component+" started, and no earlier content is known to go back to if it does not start with it",
				"check the file, and pass --force; from then on each edit has an undo")
		}
	}
	return nil
}

// describe shows nothing of a content, not even a digest.
func (all fileChanges) describe() (changes []drift.Change) {
	for _, c := range all {
		change := drift.Change{Component: c.Component, Setting: c.Path, From: "the earlier content", To: "the new content"}
		if c.present == "" {
			change.From = ""
		}
		changes = append(changes, change)
	}
	return changes
}

// backup keeps each file as it is, and as it last worked.
func (all fileChanges) backup(f *facts.Facts, documents []facts.StoredDocument) step.Backup {
	files, working := []string{facts.KubeletConfig}, map[string]string{}
	for _, c := range all {
		files = append(files, c.Path)
		if c.present == "" || (c.working != "" && c.working != c.present) {
			working[c.Path] = c.working
		}
	}
	backup := step.BackupBeforeChange(f.Now, files, documents)
	backup.Working = working
	return backup
}

// reconfigure returns the step that restarts a component with its files.
func (all fileChanges) reconfigure(component string) step.Reconfigure {
	s := step.Reconfigure{Component: component, Files: map[string]string{}, Risk: step.RiskOfRestart(component)}
	for _, c := range all.of(component) {
		s.Files[c.Path] = c.text
	}
	s.Risk.Files = maps.Clone(s.Files)
	return s
}

// unprovedEdit returns a named file of one of the components that its process is known not to have, or nil.
// The encryption file has a guard of its own, which tries it on etcd's data.
func unprovedEdit(f *facts.Facts, components ...string) *facts.NamedFile {
	for _, component := range components {
		for _, file := range f.OperatorFiles(component) {
			isLoaded, err := f.Loaded(file).Get()
			isAsKept := bytes.Equal(f.Kept(file).OrZero(), f.Content(file.Path).OrZero())
			if err == nil && !isLoaded && !isAsKept && file.Path != f.Manifest(component).OrZero().EncryptionFile() {
				return &file
			}
		}
	}
	return nil
}

// checkNoEditWaits keeps a goal that has no undo from being the first to start a component on an edit.
func checkNoEditWaits(f *facts.Facts, components ...string) error {
	if file := unprovedEdit(f, components...); file != nil {
		return failure.New(failure.Drift, file.Path+" has been changed since "+file.Component+" started, which may not start with it",
			"run `kubeadm-shim ensure config` first, which brings the edit into effect and can undo it")
	}
	return nil
}
