package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/procfs"
)

const (
	defaultMinValid = 720 * time.Hour
	backupDir       = "/var/backups/kubeadm-shim"
	backupsKept     = 5
	stopGrace       = 30 * time.Second
	restartLimit    = 6 * time.Minute // The kubelet's longest back-off is five minutes.
)

// CertsOptions say which certificates are due.
type CertsOptions struct {
	MinValid  time.Duration // How long each has to last; 720 hours by default.
	ExtraArgs []string      // For `kubeadm certs renew`.
}

// CertsOutcome is what EnsureCerts adds to an Outcome.
type CertsOutcome struct {
	Renewed   []string `json:"renewed"`
	Restarted []string `json:"restarted"`
	External  []string `json:"external"` // Due, and not touched.
	Backup    string   `json:"backup"`
}

// EnsureCerts renews the certificates that expire too soon, restarts the static pods that hold an
// older certificate than its file, and confirms that they serve the new one.
func (n *Node) EnsureCerts(ctx context.Context, opts CertsOptions) (*Outcome, error) {
	minValid := cmp.Or(opts.MinValid, defaultMinValid)
	return n.attempt(ctx, "certs", append([]string{"certs", "renew", "all"}, opts.ExtraArgs...), func(a *attempt, r *request) error {
		if r.call.Operands() != nil {
			return fail(kubeadmwrap.ErrUsage, "ensure certs takes no certificate name", "it renews those that are due; `kubeadm certs renew NAME` renews one")
		}
		// A node whose certificates have expired cannot ask its cluster, so an unknown state will do.
		if err := a.requireComplete(); err != nil {
			return err
		}
		a.Certs = &CertsOutcome{Renewed: []string{}, Restarted: []string{}, External: []string{}}
		due, caErr := a.dueCertificates(minValid)
		if slices.ContainsFunc(due, func(c Certificate) bool { return c.user == etcd && c.Expires.After(time.Now()) }) {
			if err := a.checkQuorum(ctx); err != nil {
				return err
			}
		}
		if err := a.renew(due, opts.ExtraArgs); err != nil {
			return err
		}
		if due != nil && !a.test {
			if again, _ := a.dueCertificates(minValid); again != nil {
				a.warn(fmt.Sprintf("a new certificate lasts less than %v, so every run will renew again", minValid))
			}
		}
		if err := a.restartStale(due); err != nil {
			return err
		}
		renewed, restarted := len(a.Certs.Renewed), len(a.Certs.Restarted)
		a.say(fmt.Sprintf("Renewed %d certificates and restarted %d static pods", renewed, restarted),
			fmt.Sprintf("Would renew %d certificates and restart %d static pods", renewed, restarted))
		if !a.Changed {
			a.Comment = fmt.Sprintf("No certificate that kubeadm can renew expires within %v", minValid)
		}
		return caErr
	})
}

func (a *attempt) dueCertificates(minValid time.Duration) (due []Certificate, caErr error) {
	a.certs = a.certificates()
	all := filter(a.certs, func(c Certificate) bool { return time.Until(c.Expires) < minValid })
	if cas := filter(all, func(c Certificate) bool { return c.IsCA }); cas != nil {
		caErr = fail(ErrCAExpiring, "the CA "+cas[0].Name+" expires on "+cas[0].Expires.Format(time.DateOnly)+", and kubeadm cannot renew a CA",
			`rotate it as "Manual Rotation of CA Certificates" in the Kubernetes documentation says, or lower --min-valid`)
		minValid = min(minValid, defaultMinValid) // Only what is urgent is renewed meanwhile.
	}
	for _, c := range all {
		switch expires := " expires on " + c.Expires.Format(time.DateOnly); {
		case c.IsCA || time.Until(c.Expires) >= minValid:
		case c.Name == kubeletCertificate:
			a.warn("the kubelet's certificate" + expires + "; the kubelet renews it by itself, if rotation is on")
		case c.External:
			if !slices.Contains(a.Certs.External, c.Name) {
				a.Certs.External = append(a.Certs.External, c.Name)
			}
			a.warn(c.Name + expires + " and has to be renewed by its external CA")
		default:
			due = append(due, c)
		}
	}
	return due, caErr
}

func (a *attempt) renew(due []Certificate, extraArgs []string) error {
	if a.pki != kubernetesDir+"/pki" {
		extraArgs = append([]string{"--cert-dir=" + a.pki}, extraArgs...)
	}
	for _, c := range due {
		args := slices.Concat([]string{"certs", "renew", c.Name}, extraArgs)
		if err := a.plan(args); err != nil {
			return err
		}
		if a.Certs.Backup == "" {
			if err := a.backUp(); err != nil {
				return systemError(err)
			}
		}
		if a.do("renew " + c.Name) {
			if _, err := a.run(args...); err != nil {
				return err
			}
			if slices.ContainsFunc(a.certificates(), func(now Certificate) bool { return now.Name == c.Name && now.Serial == c.Serial }) {
				return fail(kubeadmwrap.ErrKubeadmFailed, "kubeadm exited 0 and did not renew "+c.path, "see stdout; a --config or --cert-dir may name another folder")
			}
		}
		a.Certs.Renewed = append(a.Certs.Renewed, c.Name)
	}
	return nil
}

func (a *attempt) backUp() error {
	dir := filepath.Join(backupDir, time.Now().UTC().Format("20060102T150405.000Z"))
	if a.Certs.Backup = dir; !a.do("back up the certificates to " + dir) {
		return nil
	}
	save := func(from, to string) error {
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return private.WriteFile(filepath.Join(dir, to), data, true)
	}
	kubeconfigs, _ := filepath.Glob(kubernetesDir + "/*.conf")
	for _, path := range kubeconfigs {
		if err := save(path, filepath.Base(path)); err != nil {
			return err
		}
	}
	err := fs.WalkDir(os.DirFS(a.pki), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return save(filepath.Join(a.pki, path), filepath.Join("pki", path))
	})
	if err == nil {
		keepNewest(backupDir, backupsKept)
	}
	return err
}

func (a *attempt) restartStale(renewed []Certificate) error {
	finder := &procfs.Finder{}
	for _, name := range staticPods {
		pod := a.manifests[name]
		if pod == nil {
			continue
		}
		affected := slices.ContainsFunc(renewed, func(c Certificate) bool { return c.user == name })
		address := pod.servingAddress(name)
		p, _ := listener(finder, name, address)
		if p != nil && p.PID == 0 && affected {
			return fail(kubeadmwrap.ErrSystem, "the process of "+name+" cannot be seen from here, so it cannot be restarted", "run this in the node's own process namespace")
		}
		if p != nil && p.PID != 0 && (a.stale(name, p) != nil || a.test && affected) {
			if err := faults([]Component{probeKubelet(a.ctx)}); err != nil {
				return fail(ErrUnhealthy, "nothing would start "+name+" again: "+err.Error(), "start the kubelet first")
			}
			if a.Certs.Restarted = append(a.Certs.Restarted, name); a.do("restart " + name) {
				a.Changed, affected = true, true
				a.stop(p)
			}
		}
		// One that is down after a renewal may be the work of a run that was killed.
		if a.test || !affected && p != nil {
			continue
		}
		err := a.wait(name+" to come back", restartLimit, func() error {
			p, err := listener(&procfs.Finder{}, name, address)
			if err != nil {
				return err
			}
			return cmp.Or(a.stale(name, p), faults([]Component{a.probe(a.ctx, name)}))
		})
		if err != nil {
			return err
		}
		finder = &procfs.Finder{} // The others may have restarted meanwhile.
	}
	return nil
}

// stale says how the component's process is behind its certificate files, or returns nil.
func (a *attempt) stale(component string, p *procfs.Process) error {
	started := p.Started().Add(time.Second / 2)
	for _, c := range filter(a.certs, func(c Certificate) bool { return c.user == component }) {
		if info, err := os.Stat(c.path); err == nil && info.ModTime().After(started) && info.ModTime().Before(time.Now()) {
			return errors.New("it was started before " + c.path + " was written")
		}
		// A patch may have pointed the component at another file.
		if pod := a.manifests[component]; c.path == pod.flag("tls-cert-file") || c.path == pod.flag("cert-file") {
			if served := servedCertificate(a.ctx, pod.servingAddress(component)); served != nil && served.SerialNumber.Text(16) != c.Serial {
				return errors.New("it serves another certificate than " + c.path)
			}
		}
	}
	return nil
}

// stop ends a static pod's process, which the kubelet then starts again. Unlike moving its
// manifest away, this leaves nothing to undo if the shim is killed.
func (a *attempt) stop(p *procfs.Process) {
	process, _ := os.FindProcess(p.PID) // It holds on to this very process, should the pid be used again.
	if !p.Alive() {
		return
	}
	_ = process.Signal(syscall.SIGTERM)
	if a.wait(p.String()+" to stop", stopGrace, func() error {
		if p.Alive() {
			return errors.New("it is shutting down")
		}
		return nil
	}) != nil && a.ctx.Err() == nil {
		_ = process.Kill()
	}
}
