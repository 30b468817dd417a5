// Package procfs finds the process that listens on a TCP port.
package procfs

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Process is a running process. Its PID is 0 if it is there and cannot be seen, as without root.
type Process struct {
	PID  int
	Name string // At most 15 characters, as the kernel keeps it.

	sinceBoot time.Duration
}

func (p *Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID) }

// Is reports whether the process runs the program of that name.
func (p *Process) Is(program string) bool { return p.Name == program[:min(len(program), 15)] }

// Listener returns the process that a connection to the address would reach, or nil if there is none.
// It looks first among the processes of the expected program, since a search of all is slow.
func (f *Finder) Listener(address netip.AddrPort, expected string) *Process {
	socket := f.listeningSocket(address)
	if socket == "" {
		return nil
	}
	for _, likely := range []bool{true, false} {
		for _, p := range f.processes() {
			if p.Is(expected) == likely && p.holds(socket) {
				return p
			}
		}
	}
	return &Process{}
}

// A Finder remembers the lists of processes and sockets, so that several look-ups at one moment
// read them once. The zero value is ready to use.
type Finder struct {
	all       []*Process
	listeners []listener
}

func (f *Finder) processes() []*Process {
	if f.all == nil {
		dirs, _ := filepath.Glob("/proc/[0-9]*")
		for _, dir := range dirs {
			if p := read(dir); p != nil {
				f.all = append(f.all, p)
			}
		}
	}
	return f.all
}

func (f *Finder) listeningSocket(address netip.AddrPort) (socket string) {
	if f.listeners == nil {
		f.listeners = append(listeners("/proc/net/tcp"), listeners("/proc/net/tcp6")...)
	}
	for _, l := range f.listeners {
		if l.address == address {
			return l.socket
		} else if l.address.Port() == address.Port() && l.address.Addr().IsUnspecified() {
			socket = l.socket
		}
	}
	return socket
}

type listener struct {
	address netip.AddrPort
	socket  string // As a descriptor's link names it.
}

// listeners reads a table up to its first connection. The kernel lists the listeners first, and
// the rest is slow to produce on a busy node.
func listeners(path string) (found []listener) {
	const listening, established = "0A", "01"
	table, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer table.Close()
	for lines := bufio.NewScanner(table); lines.Scan(); {
		switch fields := strings.Fields(lines.Text()); {
		case len(fields) < 10:
		case fields[3] == established:
			return found
		case fields[3] == listening:
			host, hexPort, _ := strings.Cut(fields[1], ":")
			port, _ := strconv.ParseUint(hexPort, 16, 16)
			found = append(found, listener{netip.AddrPortFrom(parseAddress(host), uint16(port)), "socket:[" + fields[9] + "]"})
		}
	}
	return found
}

// parseAddress reads an address that is printed as 32-bit words in the machine's byte order.
func parseAddress(text string) netip.Addr {
	raw, _ := hex.DecodeString(text)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	addr, _ := netip.AddrFromSlice(raw)
	return addr.Unmap()
}

func read(dir string) *Process {
	stat, err := os.ReadFile(dir + "/stat") // PID (NAME) STATE ..., with the start in ticks as field 22.
	if err != nil {
		return nil
	}
	text := string(stat)
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if open < 0 || len(fields) < 20 {
		return nil
	}
	pid, _ := strconv.Atoi(filepath.Base(dir))
	ticks, _ := strconv.ParseInt(fields[19], 10, 64)
	return &Process{PID: pid, Name: text[open+1 : end], sinceBoot: time.Duration(ticks) * 10 * time.Millisecond}
}

// Started returns when the process started.
func (p *Process) Started() time.Time {
	text, _ := os.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(text), " ")
	uptime, _ := time.ParseDuration(seconds + "s")
	return time.Now().Add(p.sinceBoot - uptime)
}

// Alive reports whether this very process is still there.
func (p *Process) Alive() bool {
	now := read("/proc/" + strconv.Itoa(p.PID))
	return now != nil && *now == *p
}

// holds looks at the descriptors in the kernel's order, in which a server's listener is among the first.
func (p *Process) holds(socket string) bool {
	dir, err := os.Open("/proc/" + strconv.Itoa(p.PID) + "/fd")
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return slices.ContainsFunc(names, func(name string) bool {
		target, _ := os.Readlink(dir.Name() + "/" + name)
		return target == socket
	})
}
