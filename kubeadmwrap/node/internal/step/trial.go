package step

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

const (
	trialStartLimit = 45 * time.Second
	trialLimit      = 2 * time.Minute
	// unreadyLimit is several times what an API server with no data takes from its first answer to being ready.
	unreadyLimit = 30 * time.Second
)

// A Trial starts the API server and etcd with their new files beside the running ones, and sees them get ready. Nothing is down meanwhile.
type Trial struct {
	alwaysDue
	Files    map[string]string // The manifests and the named files that are to change, by their paths.
	Changing []string          // The components that they are of.

	// IfSkipped is the refusal of a change that must not go on without a trial, or nil.
	IfSkipped error
	// Working has the content that an edited file gets back if the trial fails, by its path. Backup has the edits.
	Working map[string]string
	Backup  string
}

func (Trial) Describe() Description {
	return Description{Action: "try the new settings beside the running " + facts.APIServer, Change: ChangesNothing}
}

// Obstacle returns why the node can have no trial, or nil.
func (s Trial) Obstacle(f *facts.Facts) error {
	switch {
	case f.Manifest(facts.Etcd).Absent():
		return errors.New("this node has no etcd of kubeadm's, whose image the trial needs")
	case f.IsFullOfPods():
		return errors.New("the kubelet would evict a pod to make room")
	}
	_, err := (&trialPod{node: f, files: s.Files}).manifest()
	return err
}

func (s Trial) Do(env Env) error {
	f, h := env.Facts(), env.Host()
	ports := f.FreePorts(3)
	pod := &trialPod{node: f, files: s.Files, serverPort: ports[0], etcdPort: ports[1], peerPort: ports[2]}
	manifest, err := pod.manifest()
	for file, text := range pod.staged {
		err = errors.Join(err, host.WriteFile(h, file, []byte(text)))
	}
	earlier := slices.Concat(f.ContainerLogs(trialName, trialName, facts.Etcd), f.ContainerLogs(trialName, trialName, facts.APIServer))
	if err == nil {
		err = host.WriteFile(h, TrialManifest, []byte(manifest))
	}
	if err == nil {
		err = s.await(env, fmt.Sprint("127.0.0.1:", pod.serverPort), earlier)
	}
	if err := (DiscardTrial{}).Do(env); err != nil {
		return err
	}
	switch {
	case errors.Is(err, failure.TrialFailed):
		return cmp.Or(s.putBackEdits(env), err)
	case err == nil || failure.WasStopped(err):
		return err
	case s.IfSkipped != nil:
		return failure.WithHint(s.IfSkipped, "it could not be tried either: "+err.Error())
	}
	env.Warn("the change is not tried beforehand: " + err.Error())
	return nil
}

// await fails as TrialFailed if the new settings are at fault, and otherwise if it cannot tell.
func (s Trial) await(env Env, address string, earlierLogs []string) error {
	logOf := func(f *facts.Facts, component string) string {
		return cmp.Or(slices.DeleteFunc(f.ContainerLogs(trialName, trialName, component), func(log string) bool { return slices.Contains(earlierLogs, log) })...)
	}
	failed := func(f *facts.Facts, component string, cause string) error {
		return failure.New(failure.TrialFailed, fmt.Sprintf("nothing was changed, since in a trial %s %s; its last log lines:\n%s",
			component, cause, strings.Join(f.LastLinesOf(logOf(f, component)), "\n")), "fix the setting or the file, and run this again")
	}
	var verdict error
	var answers time.Time
	began := env.Host().Now()
	err := env.Await("the trial", trialLimit, func(f *facts.Facts) error {
		for _, component := range []string{facts.Etcd, facts.APIServer} {
			switch log := logOf(f, component); {
			case log == "" && f.Now.Sub(began) > trialStartLimit:
				verdict = errors.New("the kubelet has not started its pod: " + strings.Join(f.KubeletOn(trialName), "; "))
				return nil
			case len(f.Content(log).OrZero()) == 0:
				return errors.New("it is starting")
			case len(trialProcesses(f, component)) > 0:
			case component == facts.Etcd && !slices.Contains(s.Changing, facts.Etcd):
				verdict = errors.New("its etcd has ended: " + strings.Join(f.LastLinesOf(log), "; "))
				return nil
			default:
				verdict = failed(f, component, "ended as soon as it was started")
				return nil
			}
		}
		fault := f.APIServerFault(address)
		if kubeapi.Status(fault) != 0 && (answers.IsZero() || isMakingRoles(fault)) {
			answers = f.Now
		}
		switch {
		case fault != nil && !answers.IsZero() && f.Now.Sub(answers) > unreadyLimit:
			verdict = failed(f, facts.APIServer, "did not get ready ("+fault.Error()+")")
		case fault != nil:
			return errors.New("it is not ready yet")
		default:
			if fault := f.With(s.Files).ProbeFaultAt(facts.APIServer, address); kubeapi.IsWithheld(fault) {
				verdict = failed(f, facts.APIServer, "would be ended by the kubelet ("+fault.Error()+")")
			}
		}
		return nil
	})
	return cmp.Or(verdict, err)
}

// isMakingRoles reports whether an API server is still filling its empty store. That takes a busy machine long, and says nothing of the settings.
func isMakingRoles(fault error) bool {
	var unready *facts.UnreadyError
	return errors.As(fault, &unready) && unready.Check == "poststarthook/rbac/bootstrap-roles"
}

// putBackEdits keeps an edit that has failed from meeting the component's next start.
func (s Trial) putBackEdits(env Env) error {
	for _, file := range slices.Sorted(maps.Keys(s.Working)) {
		if err := rewrite(env.Host(), file, s.Working[file]); err != nil {
			return &kubeadmwrap.Error{Code: kubeadmwrap.ErrSystem, Message: "the trial has failed, and " + file + " cannot be put back: " + err.Error(), Hint: "undo the edit", Err: err}
		}
		env.Warn(file + " gets back the content that last worked; the edit is in " + PlaceInBackup(s.Backup, env.Facts().CertDir(), file))
	}
	return nil
}

// trialProcesses tells those of a trial from the real ones.
func trialProcesses(f *facts.Facts, component string) []host.Process {
	return slices.DeleteFunc(slices.Clone(f.Running(component)), func(p host.Process) bool {
		return !slices.Contains(f.EnvironmentOf(p), trialVariable+"=1")
	})
}

// HasTrialLeft reports whether a run was killed during its trial.
func HasTrialLeft(h host.Reader) bool {
	_, manifestErr := h.Stat(TrialManifest)
	_, dirErr := h.Stat(trialDir)
	return manifestErr == nil || dirErr == nil
}

// DiscardTrial removes what any trial has left.
type DiscardTrial struct{ alwaysDue }

func (DiscardTrial) Describe() Description { return Description{} }

func (DiscardTrial) Do(env Env) error {
	h := env.Host()
	err := errors.Join(h.Remove(trialDir), h.Remove(TrialManifest))
	if f, err := env.ReadFacts(); err == nil { // Otherwise the kubelet ends them.
		for _, process := range slices.Concat(trialProcesses(f, facts.APIServer), trialProcesses(f, facts.Etcd)) {
			h.Signal(process, syscall.SIGKILL)
		}
	}
	return err
}
