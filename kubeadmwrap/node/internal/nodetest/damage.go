package nodetest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// ForgetJournal makes it a node that plain kubeadm built.
func (m *Machine) ForgetJournal() { m.Delete(journal.Dir, journal.LifeFile) }

// Edit replaces text in a file.
func (m *Machine) Edit(name, old, replacement string) {
	m.t.Helper()
	file := m.Files[name]
	if !strings.Contains(file.Text, old) {
		m.t.Fatalf("%s has no %q", name, old)
	}
	file.Text = strings.ReplaceAll(file.Text, old, replacement)
	m.Files[name] = file
}

// EditObjects replaces text in each object whose path contains part.
func (m *Machine) EditObjects(part, old, replacement string) {
	m.changeObjects(part, func(a Answer) Answer {
		a.Body = strings.ReplaceAll(a.Body, old, replacement)
		return a
	})
}

// FailObjects makes the API server answer with a code for each path that contains part.
func (m *Machine) FailObjects(part string, code int) {
	m.changeObjects(part, func(Answer) Answer { return Answer{Code: code} })
}

func (m *Machine) changeObjects(part string, change func(Answer) Answer) {
	for _, answers := range m.Objects {
		for path, answer := range answers {
			if strings.Contains(path, part) {
				answers[path] = change(answer)
			}
		}
	}
}

// Deny makes the API server answer a user with a code.
func (m *Machine) Deny(user string, code int) {
	m.Objects[user] = map[string]Answer{anyOtherPath: {Code: code}}
}

// EditEtcd replaces text in each of etcd's answers.
func (m *Machine) EditEtcd(old, replacement string) {
	for key, answer := range m.EtcdCalls {
		answer.Body = strings.ReplaceAll(answer.Body, old, replacement)
		m.EtcdCalls[key] = answer
	}
}

// Unplug makes all that is at an address fall silent. It is a host, a port after its colon, or both.
func (m *Machine) Unplug(address string) {
	for _, answers := range []map[string]Answer{m.Pages, m.Servers, m.EtcdCalls} {
		maps.DeleteFunc(answers, func(key string, _ Answer) bool { return strings.Contains(key, address) })
	}
	maps.DeleteFunc(m.Served, func(key, _ string) bool { return strings.Contains(key, address) })
}

// Stop ends a program for good.
func (m *Machine) Stop(program string) {
	isIt := func(p Process) bool { return (host.Process{Name: p.Name}).Is(program) }
	for _, p := range m.Running {
		for _, port := range p.Ports {
			if isIt(p) {
				m.unplugOwn(port)
			}
		}
	}
	m.Running = slices.DeleteFunc(m.Running, isIt)
	if program == facts.APIServer && m.IsFirstNode() {
		m.Unplug(Endpoint)
	}
}

func (m *Machine) unplugOwn(port uint16) {
	for _, ip := range m.IPs {
		m.Unplug(fmt.Sprintf("%v:%d", ip, port))
	}
}

// IsFirstNode reports whether Endpoint is this machine.
func (m *Machine) IsFirstNode() bool { return strings.Contains(fmt.Sprint(m.IPs), "192.0.2.11") }

// Damage removes one fact, or makes it unreadable, and says which. It takes nothing from the
// cluster but what this node can see of it, and it stops no process.
func (m *Machine) Damage(random *rand.Rand) string {
	pick := func(keys []string) string {
		if len(keys) == 0 {
			return "nothing"
		}
		slices.Sort(keys)
		return keys[random.IntN(len(keys))]
	}
	var paths []string
	for _, answers := range m.Objects {
		paths = slices.AppendSeq(paths, maps.Keys(answers))
	}
	file := pick(slices.DeleteFunc(slices.Collect(maps.Keys(m.Files)), func(name string) bool { return strings.HasPrefix(name, "/var/lib/etcd") }))

	switch random.IntN(12) {
	case 0, 1, 2:
		m.Delete(file)
		return "delete " + file
	case 3:
		file = pick([]string{file, file, file, "/var/lib/etcd/member"})
		m.Files[file] = File{Err: syscall.EIO}
		return "make unreadable " + file
	case 4:
		m.Files[file] = File{Dir: m.Files[file].Dir, ModTime: m.Time}
		return "empty " + file
	case 5, 6:
		path := pick(paths)
		code := []int{http.StatusNotFound, http.StatusNotFound, http.StatusForbidden, http.StatusInternalServerError}[random.IntN(4)]
		m.FailObjects(path, code)
		return fmt.Sprint(code, " for ", path)
	case 7:
		user := pick(slices.Collect(maps.Keys(m.Objects)))
		m.Deny(user, http.StatusUnauthorized+2*random.IntN(2))
		return "deny " + user
	case 8:
		address := pick([]string{":6443", ":2379", ":10248", ownEtcd, ownAPIServer, Endpoint, "192.0.2.11", "192.0.2.12"})
		m.Unplug(address)
		return "unplug " + address
	case 9:
		call := pick(slices.Collect(maps.Keys(m.EtcdCalls)))
		m.EtcdCalls[call] = Answer{Err: errors.New("timeout")}
		return "no answer to " + call
	case 10:
		for i := range m.Running {
			m.Running[i].Hidden = true
		}
		return "hide the processes"
	}
	m.ForgetJournal()
	return "forget the journal"
}

// JoinAsRecordedOn lets the machine see what a token shows to the machine of another recording.
func (m *Machine) JoinAsRecordedOn(recording string) {
	other := read(m.t, m.release, recording)
	for user, answers := range other.Objects {
		if m.Objects[user] == nil {
			m.Objects[user] = answers
		}
	}
	maps.Copy(m.Pages, other.Pages)
}
