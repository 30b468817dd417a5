package step

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// Reconfigure gives the kubelet or a static pod other files, and proves that it works with them.
type Reconfigure struct {
	alwaysDue
	Component string
	Files     map[string]string // By path.
	Risk      Risk

	// Undoing says that the files are the old ones. Some may be in place already.
	Undoing bool
}

func (s Reconfigure) Describe() Description {
	if s.Undoing {
		return Description{Action: "put back the files of " + s.Component, Risk: s.Risk}
	}
	return Description{Action: "reconfigure " + s.Component, Risk: s.Risk}
}

func (s Reconfigure) Do(env Env) error {
	oldLogs := env.Facts().PodLogs(s.Component, time.Time{})
	written, err := s.write(env)
	if err != nil {
		return err
	}
	if err := s.restart(env, written); err != nil {
		return err
	}
	return s.prove(env, written, oldLogs)
}

// write returns when the newest of the files was written. A manifest comes last, since the kubelet acts on it at once.
func (s Reconfigure) write(env Env) (newest time.Time, _ error) {
	f, manifest := env.Facts(), facts.ManifestPath(s.Component)
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Files)), func(path string) bool { return path == manifest })
	if s.hasManifest() {
		paths = append(paths, manifest)
	}
	for _, path := range paths {
		if string(f.Content(path).Value) == s.Files[path] && f.Exists(path) {
			newest = later(newest, f.File(path).Value.ModTime())
			continue
		}
		if err := rewrite(env.Host(), path, s.Files[path]); err != nil {
			return newest, err
		}
		newest = env.Host().Now()
	}
	return newest, nil
}

func (s Reconfigure) hasManifest() bool { return s.Files[facts.ManifestPath(s.Component)] != "" }

func later(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare)
}

// rewrite replaces a file, and keeps its mode.
func rewrite(h host.Host, path, text string) error {
	mode := fs.FileMode(0o600)
	if info, err := h.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return h.Write(path, mode, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// restart replaces the process that has the earlier files, unless the kubelet does.
func (s Reconfigure) restart(env Env, written time.Time) error {
	switch {
	case s.Component == facts.Kubelet:
		return env.Host().Systemctl(env.Context(), "restart", "kubelet")
	case s.hasManifest() && s.Undoing:
		return s.ensureNewPod(env, written)
	case s.hasManifest():
		return nil
	}
	return s.stopOldProcess(env, written)
}

// ensureNewPod is for a manifest that was put back. The kubelet may never have seen the other one.
func (s Reconfigure) ensureNewPod(env Env, written time.Time) error {
	replaced := Await{What: "the kubelet to replace " + s.Component, Limit: podStopLimit, Pending: func(f *facts.Facts) error {
		return errIf(!f.StartedAfter(s.Component, written), "it has not started with these files")
	}}
	return helpKubelet(env, replaced, func() error { return s.stopOldProcess(env, written) })
}

func (s Reconfigure) stopOldProcess(env Env, written time.Time) error {
	f := env.Facts()
	process := f.Process(s.Component)
	if !process.Known() || f.StartedAfter(s.Component, written) {
		return nil
	}
	return stop(env, s.Component, process.Value)
}

// The limits of a proof.
const (
	podProofLimit       = 4 * time.Minute // As long as kubeadm gives a component.
	kubeletProofLimit   = 90 * time.Second
	startsAllowed       = 3
	kubeletExitsAllowed = 2 // The packaged unit waits ten seconds after each.
)

// holdOf returns for how long one process has to stay healthy. The controller manager starts its
// controllers only once the lease of the last process has run out.
func holdOf(component string) time.Duration {
	switch component {
	case facts.ControllerManager:
		return 20 * time.Second
	case facts.Kubelet, facts.Proxy:
		return 10 * time.Second
	}
	return 5 * time.Second
}

// A streak is the time for which one process or pod has been seen to be healthy.
type streak struct {
	of    string
	since time.Time
}

// pending takes one more look into account. It returns nil once the streak is long enough.
func (s *streak) pending(component, instance string, now time.Time, fault error) error {
	if fault != nil {
		*s = streak{}
		return fault
	}
	if s.of != instance {
		*s = streak{instance, now}
	}
	if now.Sub(s.since) < holdOf(component) {
		return fmt.Errorf("it has to stay healthy for %v", holdOf(component))
	}
	return nil
}

func (s Reconfigure) prove(env Env, written time.Time, oldLogs []string) error {
	limit := podProofLimit
	switch {
	case s.Undoing:
		limit = restartLimit
	case s.Component == facts.Kubelet:
		limit = kubeletProofLimit
	}
	var healthy streak
	var hopeless error
	starts := map[string]bool{}
	err := env.Await(s.Component+" to come back", limit, func(f *facts.Facts) error {
		for _, log := range f.PodLogs(s.Component, written) {
			if !slices.Contains(oldLogs, log) {
				starts[log] = true
			}
		}
		keepsEnding := len(starts) >= startsAllowed && f.Running(s.Component) == nil
		if s.Component == facts.Kubelet {
			keepsEnding = f.KubeletUnit().Exits >= kubeletExitsAllowed
		}
		if !s.Undoing && keepsEnding {
			hopeless = fmt.Errorf("%s ended each time that it was started", s.Component)
			return nil
		}
		return healthy.pending(s.Component, f.Process(s.Component).Value.String(), f.Now, s.fault(f, written))
	})
	return withLog(env.Facts(), s.Component, written, cmp.Or(hopeless, err))
}

func (s Reconfigure) fault(f *facts.Facts, written time.Time) error {
	if err := f.Process(s.Component).Err; err != nil {
		return err
	}
	if !f.StartedAfter(s.Component, written) {
		return errors.New("the process with the earlier files is still there")
	}
	return cmp.Or(f.Component(s.Component).Fault(), f.StaleCertificate(s.Component), f.ProbeFault(s.Component))
}

// withLog adds a component's last words to the failure of its proof.
func withLog(f *facts.Facts, component string, since time.Time, err error) error {
	if err == nil || failure.WasStopped(err) {
		return err
	}
	message := err.Error() + "; it has logged nothing"
	if lines := f.LastLogLines(component, since); lines != nil {
		message = err.Error() + "; its last log lines:\n" + strings.Join(lines, "\n")
	}
	return failure.New(failure.Unhealthy, message, "see `kubeadm-shim status` and the kubelet's log")
}

// Reconnect restarts an API server that has outlived a long stop of etcd. It has one connection to etcd for
// each kind of object. Each would wait up to two minutes for its next try, while /readyz already says yes.
type Reconnect struct{}

func (Reconnect) Describe() Description { return Description{Action: RestartAction(facts.APIServer)} }

// Done also holds if nothing would start the API server again, or it would come back without a key. It then reconnects in its own time.
func (Reconnect) Done(f *facts.Facts) bool {
	server := f.Process(facts.APIServer)
	if !server.Known() || server.Value.Started.After(f.Process(facts.Etcd).Value.Started) {
		return true
	}
	return f.StartFault(facts.APIServer) != nil || !f.UnreadableWith(f.Manifest(facts.APIServer).Value).Absent()
}

func (Reconnect) Do(env Env) error {
	if err := stop(env, facts.APIServer, env.Facts().Process(facts.APIServer).Value); err != nil {
		return err
	}
	return AwaitRestart(facts.APIServer).Do(env)
}

// RewriteFlags replaces a file with flags of the kubelet, which reads them when it next starts.
type RewriteFlags struct{ Path, Text string }

func (s RewriteFlags) Describe() Description { return Description{Action: "fix " + s.Path} }

func (s RewriteFlags) Done(f *facts.Facts) bool { return string(f.Content(s.Path).Value) == s.Text }

func (s RewriteFlags) Do(env Env) error {
	if err := rewrite(env.Host(), s.Path, s.Text); err != nil || !facts.IsUnitFile(s.Path) {
		return err
	}
	return env.Host().Systemctl(env.Context(), "daemon-reload")
}
