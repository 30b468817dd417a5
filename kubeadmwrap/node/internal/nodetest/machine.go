package nodetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// A Machine is a host.Host in memory. Its clock moves only when it sleeps.
type Machine struct {
	Recording
	Kubeadm    string // The installed release, such as "1.34.3".
	Kubelet    string // The installed one, if that is not the recorded one.
	Name       string // Its hostname, if that is not cp1.
	NotRoot    bool
	Exposed    string // Other users can change what is below it.
	Locked     bool   // Another run has the lock.
	LockedFile string // A process that cannot be seen has it open.
	FullDir    string // Nothing can be written below it.

	// SmallDisk, if set, is a directory on a disk of its own, which has FreeBytes left.
	SmallDisk string
	FreeBytes int64
	// EtcdValues are what a scan of etcd finds, by key. No value is recorded.
	EtcdValues map[string]string
	// Turn is the node that has the lock in etcd.
	Turn string
	// EtcdIsFull makes etcd grant no lease.
	EtcdIsFull bool
	// EtcdLingers makes etcd close its client port when its manifest goes, and run on until it gets a signal.
	EtcdLingers bool
	// IgnoresSIGTERM makes a process end only by SIGKILL.
	IgnoresSIGTERM bool
	// ServerLingers makes the API server close its port when its manifest changes, and run on until it is killed, or for 30 seconds.
	ServerLingers bool
	// Drains makes the API server show that it has only watches left.
	Drains bool
	// KeepsCertificates makes etcd and the API server take new ones only as they start.
	KeepsCertificates bool
	// KeepsPods makes the kubelet keep a static pod whose manifest has gone or changed, until it restarts.
	KeepsPods bool
	// LacksImage makes the kubelet start no pod of a trial, and none that unpacks a snapshot.
	LacksImage bool
	// OnKubeadm, if set, is asked before each call of kubeadm is played. If it handles the call, that is all.
	OnKubeadm func(kubeadmwrap.Command) (exitCode int, handled bool)
	// OnSleep, if set, is what happens while the shim waits.
	OnSleep func()
	// OnEffect, if set, is called before each change.
	OnEffect func()
	// OnPatch, if set, is called when the API server has taken one.
	OnPatch func(path string)
	// OnStart, if set, is called when a component has a new process.
	OnStart func(component string)
	// OnScratch, if set, sees each file that is written where kubeadm renders.
	OnScratch func(name, text string)
	// Tick is how long each sleep takes, if not a minute.
	Tick time.Duration
	// OnUnpack, if set, is what happens when a snapshot has been unpacked.
	OnUnpack func()
	// Effects are the changes so far, such as "kubeadm reset", "signal etcd" or "write PATH".
	Effects []string
	// Unpacked is the manifest of the last pod that unpacked a snapshot.
	Unpacked string
	// Tried is the manifest of the last trial.
	Tried string

	t            testing.TB
	pristine     Recording // As it was loaded.
	release      string
	cutAfter     int
	cluster      []*Machine
	lingersUntil time.Time
	inTrial      []Process
	keptPods     []string // Those that the kubelet runs by a manifest that is no longer there.
}

// Load returns a machine as it was recorded.
func Load(t testing.TB, release, name string) *Machine {
	t.Helper()
	return &Machine{Recording: read(t, release, name), pristine: read(t, release, name), Kubeadm: release, t: t, release: release, cutAfter: -1}
}

// Did reports whether one of the effects begins with that text.
func (m *Machine) Did(effect string) bool {
	return slices.ContainsFunc(m.Effects, func(e string) bool { return strings.HasPrefix(e, effect) })
}

type powerCut struct{}

// CutOff runs work, and ends it as a SIGKILL would after so many effects. It reports whether that came to pass.
func (m *Machine) CutOff(effects int, work func()) (wasCut bool) {
	m.cutAfter = effects
	defer func() {
		m.cutAfter = -1
		cause := recover()
		_, wasCut = cause.(powerCut)
		if cause != nil && !wasCut {
			panic(cause)
		}
	}()
	work()
	return false
}

// effect is called before each change.
func (m *Machine) effect(name string) {
	if strings.Contains(name, " "+render.Dir) { // It is no part of the node.
		return
	}
	if m.cutAfter == 0 {
		panic(powerCut{})
	}
	m.cutAfter--
	if m.OnEffect != nil {
		m.OnEffect()
	}
	m.Effects = append(m.Effects, name)
}

func (m *Machine) IsRoot() bool                     { return !m.NotRoot }
func (m *Machine) Now() time.Time                   { return m.Time }
func (m *Machine) Addresses() ([]netip.Addr, error) { return m.IPs, nil }

func (m *Machine) KubeletVersion(context.Context) (string, error) {
	return "Kubernetes v" + cmp.Or(m.Kubelet, m.release) + "\n", nil
}

func (m *Machine) CheckPrivate(name string) error {
	if m.Exposed != "" && isWithin(name, m.Exposed) {
		return errors.New("others can write to " + m.Exposed)
	}
	return nil
}

// Sleep oversleeps, so that a wait which cannot end takes few tries.
func (m *Machine) Sleep(context.Context, time.Duration) {
	m.Time = m.Time.Add(cmp.Or(m.Tick, time.Minute))
	m.retryDeadPods()
	if !m.lingersUntil.IsZero() && m.Time.After(m.lingersUntil) {
		m.endLingering()
	}
	for _, component := range []string{facts.Etcd, facts.APIServer} {
		if m.runs(component) && !m.KeepsCertificates {
			m.serveCertificates(component)
		}
	}
	if m.OnSleep != nil {
		m.OnSleep()
	}
}

// CheckKey takes each recorded key for the right one.
func (m *Machine) CheckKey(cert, key []byte) error {
	if bytes.Contains(key, []byte(leftOut)) {
		return nil
	}
	return host.Local{}.CheckKey(cert, key)
}

func (m *Machine) file(op, name string) (File, error) {
	file, found := m.Files[name]
	if !found {
		file.Err = fs.ErrNotExist
	}
	if file.Err != nil {
		return file, &fs.PathError{Op: op, Path: name, Err: file.Err}
	}
	return file, nil
}

func (m *Machine) ReadFile(name string) ([]byte, error) {
	file, err := m.file("open", name)
	if err == nil && m.NotRoot && strings.HasSuffix(name, ".conf") {
		err = &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	if err != nil {
		return nil, err
	}
	return []byte(file.Text), nil
}

func (m *Machine) Open(name string) (io.ReadCloser, error) {
	text, err := m.ReadFile(name)
	return io.NopCloser(bytes.NewReader(text)), err
}

func (m *Machine) Stat(name string) (fs.FileInfo, error) {
	file, err := m.file("stat", name)
	if err != nil {
		return nil, err
	}
	entry := &fstest.MapFile{Data: []byte(file.Text), Mode: 0o600, ModTime: file.ModTime}
	if file.Dir {
		entry.Mode |= fs.ModeDir
	}
	return fstest.MapFS{"file": entry}.Stat("file")
}

func (m *Machine) Changed(name string) time.Time {
	return cmp.Or(m.Files[name].Changed, m.Files[name].ModTime)
}

func (m *Machine) List(dir string) (names []string, err error) {
	if _, err := m.file("open", dir); err != nil {
		return nil, err
	}
	for name := range m.Files {
		if path.Dir(name) == dir {
			names = append(names, path.Base(name))
		}
	}
	slices.Sort(names)
	return names, nil
}

// Put sets the text of a file, and makes its directories.
func (m *Machine) Put(name, text string) {
	m.makeDirs(path.Dir(name))
	m.Files[name] = File{Text: text, ModTime: m.Time}
}

// Delete removes files, and directories with all that is in them.
func (m *Machine) Delete(names ...string) {
	for _, name := range names {
		maps.DeleteFunc(m.Files, func(other string, _ File) bool { return isWithin(other, name) })
	}
}

func isWithin(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func (m *Machine) makeDirs(dir string) {
	for ; len(dir) > 1; dir = path.Dir(dir) {
		if _, found := m.Files[dir]; !found {
			m.Files[dir] = File{Dir: true, ModTime: m.Time}
		}
	}
}

func (m *Machine) MakePrivateDir(dir string) error {
	m.makeDirs(dir)
	return nil
}

func (m *Machine) Write(name string, _ fs.FileMode, fill func(io.Writer) error) error {
	if m.FullDir != "" && isWithin(name, m.FullDir) {
		return &fs.PathError{Op: "write", Path: name, Err: syscall.ENOSPC}
	}
	var text strings.Builder
	if err := fill(&text); err != nil {
		return err
	}
	if m.OnScratch != nil && isWithin(name, render.Dir) {
		m.OnScratch(name, text.String())
	}
	m.effect("write " + name)
	m.Put(name, text.String())
	m.noticeManifest(name)
	return nil
}

func (m *Machine) Disk(dir string) (host.Disk, error) {
	if m.SmallDisk != "" && isWithin(dir, m.SmallDisk) {
		return host.Disk{ID: 2, Free: m.FreeBytes}, nil
	}
	return host.Disk{ID: 1, Free: 1 << 40}, nil
}

func (m *Machine) Append(name string) (io.WriteCloser, error) {
	return appender{m, name}, m.Write(name, 0, func(io.Writer) error { return nil })
}

type appender struct {
	machine *Machine
	name    string
}

func (appender) Close() error { return nil }

func (a appender) Write(p []byte) (int, error) {
	a.machine.Put(a.name, a.machine.Files[a.name].Text+string(p))
	return len(p), nil
}

func (m *Machine) Rename(from, to string) error {
	m.effect("rename " + from)
	for name, file := range maps.Clone(m.Files) {
		if isWithin(name, from) {
			m.Files[to+strings.TrimPrefix(name, from)] = file
		}
	}
	m.Delete(from)
	m.noticeManifest(from)
	m.noticeManifest(to)
	return nil
}

// Link makes a copy, since the machine has no links.
func (m *Machine) Link(target, link string) error {
	m.effect("link " + link)
	m.Put(link, m.Files[target].Text)
	return nil
}

func (m *Machine) Remove(name string) error {
	m.effect("remove " + name)
	m.Delete(name)
	return nil
}

func (m *Machine) TryLock(file string) (*os.File, func(), error) {
	if m.Locked || file == m.LockedFile {
		return nil, nil, host.ErrLocked
	}
	return nil, func() {}, nil
}

func (m *Machine) DialSocket(_ context.Context, path string) error {
	if !slices.Contains(m.Sockets, path) {
		return errRefused
	}
	return nil
}

var errRefused = errors.New("connection refused")

func (p Process) seen() host.Process {
	if p.Hidden {
		return host.Process{}
	}
	return host.Process{PID: p.PID, Name: p.Name, Started: p.Started}
}

func (m *Machine) Listener(address netip.AddrPort, _ string) *host.Process {
	for _, p := range m.Running {
		if slices.Contains(p.Ports, address.Port()) {
			seen := p.seen()
			return &seen
		}
	}
	return nil
}

func (m *Machine) Processes(program string) (running []host.Process) {
	for _, p := range slices.Concat(m.Running, m.inTrial) {
		if !p.Hidden && p.seen().Is(program) {
			running = append(running, p.seen())
		}
	}
	return running
}
