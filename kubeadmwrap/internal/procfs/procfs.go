// Package procfs finds live processes, by their name or by the TCP port that they listen on. Start at [Running] and [Listener].
package procfs

import (
	"bufio"
	"cmp"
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
	PID     int
	Name    string    // At most 15 characters, as the kernel keeps it.
	Started time.Time // Zero if the kernel's clock cannot be read.

	sinceBoot time.Duration
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID) }

// Is reports whether the process runs the program of that name.
func (p Process) Is(program string) bool { return p.Name == program[:min(len(program), 15)] }

// Running returns the live processes of a program, or with "" those of all.
func Running(program string) (found []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p := read(pid); p != nil && (program == "" || p.Is(program)) {
			found = append(found, *p)
		}
	}
	return found
}

// Listener returns the process that a connection to the address would reach, or nil if there is none.
// It looks first among those of the expected program, since a busy node has millions of descriptors.
func Listener(address netip.AddrPort, expected string) *Process {
	socket := listeningSocket("/proc/net/tcp6", address)
	if address.Addr().Is4() {
		socket = cmp.Or(listeningSocket("/proc/net/tcp", address), socket)
	}
	if socket == "" {
		return nil
	}
	for _, program := range []string{expected, ""} {
		for _, p := range Running(program) {
			if p.holds(socket) {
				return &p
			}
		}
	}
	return &Process{}
}

// listeningSocket returns the socket for an address as a descriptor's link names it, or "".
// The kernel lists the listeners first, and takes seconds for the connections of a busy node.
func listeningSocket(table string, address netip.AddrPort) (socket string) {
	const listening, established = "0A", "01"
	file, err := os.Open(table)
	if err != nil {
		return ""
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 || fields[3] == established {
			break
		}
		host, hasPort := strings.CutSuffix(fields[1], fmt.Sprintf(":%04X", address.Port()))
		switch bound := parseAddress(host); {
		case !hasPort || fields[3] != listening:
		case bound == address.Addr(), bound.IsUnspecified() && socket == "":
			socket = "socket:[" + fields[9] + "]"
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

// read returns a process, or nil if it has ended.
func read(pid int) *Process {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	p := parseStat(pid, string(text))
	if uptime, err := kernelUptime(); p != nil && err == nil {
		p.Started = time.Now().Add(p.sinceBoot - uptime)
	}
	return p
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

// Alive reports whether this very process is still running. A zombie is not.
func (p Process) Alive() bool {
	now := read(p.PID)
	return now != nil && now.sinceBoot == p.sinceBoot
}

func (p Process) holds(socket string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID))
	return slices.ContainsFunc(descriptors, func(link string) bool {
		target, _ := os.Readlink(link)
		return target == socket
	})
}
