// Package procfs finds live processes, by their name or by the TCP port that they listen on. Start at [Finder].
package procfs

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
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
			if p.Is(expected) != likely || !p.holds(socket) {
				continue
			}
			if live := read(p.PID); live != nil {
				return live
			}
		}
	}
	return &Process{}
}

// Running returns the live processes of the program of that name.
func (f *Finder) Running(program string) []*Process {
	var found []*Process
	for _, p := range f.processes() {
		if !p.Is(program) {
			continue
		}
		if live := read(p.PID); live != nil {
			found = append(found, live)
		}
	}
	return found
}

// A Finder remembers the lists of processes and sockets, so that several look-ups at one moment
// read them once. The zero value is ready to use.
type Finder struct {
	all       []*Process
	listeners []listener
}

// processes returns only the PID and the name of each, which cost the kernel far less than the rest.
func (f *Finder) processes() []*Process {
	if f.all != nil {
		return f.all
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			f.all = append(f.all, &Process{PID: pid, Name: strings.TrimSuffix(readFile(pid, "comm"), "\n")})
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
	lines := bufio.NewScanner(table)
	lines.Buffer(make([]byte, 256), bufio.MaxScanTokenSize) // The kernel produces as much as is asked for.
	for lines.Scan() {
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

// read returns a process, or nil if it has ended.
func read(pid int) *Process { return parseStat(pid, readFile(pid, "stat")) }

// readFile returns a file of a process, or "" if that has ended.
func readFile(pid int, name string) string {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return string(text)
}

// parseStat reads "PID (NAME) STATE ...". It returns nil for a process that has ended.
func parseStat(pid int, text string) *Process {
	const state, threads, startTicks = 0, 17, 19 // Positions among the fields after the name.
	open := strings.IndexByte(text, '(')
	end := strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if open < 0 || len(fields) <= startTicks {
		return nil
	}
	// The state is that of the main thread. Other threads may outlive it, and keep the process's
	// ports and files open.
	mainThreadEnded := fields[state] == "Z" || fields[state] == "X"
	threadCount, _ := strconv.Atoi(fields[threads])
	if mainThreadEnded && threadCount <= 1 {
		return nil
	}
	ticks, _ := strconv.ParseInt(fields[startTicks], 10, 64)
	return &Process{PID: pid, Name: text[open+1 : end], sinceBoot: time.Duration(ticks) * 10 * time.Millisecond}
}

// Started returns when the process started, or the zero time if the kernel's clock cannot be read.
func (p *Process) Started() time.Time {
	uptime, err := kernelUptime()
	if err != nil {
		return time.Time{}
	}
	return time.Now().Add(p.sinceBoot - uptime)
}

// Alive reports whether this very process is still running. A zombie is not.
func (p *Process) Alive() bool {
	now := read(p.PID)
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
