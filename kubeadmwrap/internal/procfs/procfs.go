// Package procfs finds the process that listens on a TCP port.
package procfs

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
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
	socket := listeningSocket(address)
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

// A Finder remembers the list of processes, so that several look-ups at one moment read it once.
// The zero value is ready to use.
type Finder struct{ all []*Process }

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

func listeningSocket(address netip.AddrPort) (socket string) {
	const listening = "0A"
	port := fmt.Sprintf(":%04X", address.Port())
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if !strings.Contains(line, port) {
				continue
			}
			f := strings.Fields(line)
			host, onPort := strings.CutSuffix(f[1], port)
			if len(f) < 10 || !onPort || f[3] != listening {
				continue
			}
			if bound := parseAddress(host); bound == address.Addr() {
				return "socket:[" + f[9] + "]"
			} else if bound.IsUnspecified() {
				socket = "socket:[" + f[9] + "]"
			}
		}
	}
	return socket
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

func (p *Process) holds(socket string) bool {
	dir := "/proc/" + strconv.Itoa(p.PID) + "/fd/"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if target, _ := os.Readlink(dir + entry.Name()); target == socket {
			return true
		}
	}
	return false
}
