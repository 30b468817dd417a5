// Package calllog writes and reads the call log: a line of JSON for each call that was translated or
// refused, with who made it. Start at [Append].
package calllog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const (
	format      = 1
	longestLine = 16 << 20
)

// An Entry is one line of the log.
type Entry struct {
	Schema       int               `json:"schema"`
	Time         time.Time         `json:"time"`
	User         string            `json:"user"`
	SudoUser     string            `json:"sudo_user,omitempty"`
	Caller       Process           `json:"caller"`
	Parent       Process           `json:"parent"`
	Kubeadm      string            `json:"kubeadm"`
	Mode         kubeadmwrap.Mode  `json:"mode"`
	Outcome      string            `json:"outcome"` // translated or refused; in observe mode, what it would have been.
	Args         []string          `json:"args"`
	Translations []flagmap.Change  `json:"translations"`
	Problems     []flagmap.Problem `json:"problems,omitempty"`
}

// A Process names a caller. Its arguments are left out, since they may hold anybody's secrets.
type Process struct {
	PID     int    `json:"pid"`
	Program string `json:"program"`
	Script  string `json:"script,omitempty"` // What an interpreter runs.
}

// Append logs a plan that is translated or refused, unless the path is empty. Its error is only a warning.
func Append(path string, mode kubeadmwrap.Mode, p *kubeadmwrap.Plan) error {
	if path == "" || (p.Changes == nil && p.Problems == nil) {
		return nil
	}
	f, err := private.Append(path)
	if err == nil {
		_, err = f.Write(printable.JSON(entryOf(p, mode), "")) // One write in append mode, so lines never interleave.
		err = errors.Join(err, f.Close())
	}
	isRootsLog := errors.Is(err, os.ErrPermission) && os.Geteuid() != 0 // Other users are not expected in it.
	if err == nil || isRootsLog {
		return nil
	}
	return fmt.Errorf("the call is not logged: %w", err)
}

func entryOf(p *kubeadmwrap.Plan, mode kubeadmwrap.Mode) Entry {
	entry := Entry{
		Schema:       format,
		Time:         time.Now().UTC().Truncate(time.Second),
		User:         strconv.Itoa(os.Getuid()),
		SudoUser:     os.Getenv("SUDO_USER"),
		Kubeadm:      p.Kubeadm.Version.String(),
		Mode:         mode,
		Outcome:      "translated",
		Args:         p.Given,
		Translations: append([]flagmap.Change{}, p.Changes...),
		Problems:     p.Problems,
	}
	if p.Problems != nil {
		entry.Outcome = "refused"
	}
	if u, err := user.LookupId(entry.User); err == nil {
		entry.User = u.Username
	}
	var parent int
	entry.Caller, parent = describeProcess(os.Getppid())
	entry.Parent, _ = describeProcess(parent)
	return entry
}

func describeProcess(pid int) (p Process, parent int) {
	dir := "/proc/" + strconv.Itoa(pid)
	p = Process{PID: pid, Script: scriptOf(dir)}
	if content, err := os.ReadFile(dir + "/stat"); err == nil {
		stat := string(content) // PID (NAME) STATE PARENT ...
		nameEnd := strings.LastIndexByte(stat, ')')
		p.Program = stat[strings.IndexByte(stat, '(')+1 : nameEnd]
		parent, _ = strconv.Atoi(strings.Fields(stat[nameEnd+1:])[1])
	}
	return p, parent
}

// scriptOf returns the first operand of the process that has a directory in /proc, if that is a file.
func scriptOf(procDir string) string {
	line, _ := os.ReadFile(procDir + "/cmdline")
	args := strings.Split(string(line), "\x00")
	for _, arg := range args[1:min(len(args), 4)] {
		if strings.HasPrefix(arg, "-") {
			continue
		}
		if !filepath.IsAbs(arg) {
			cwd, _ := os.Readlink(procDir + "/cwd")
			arg = filepath.Join(cwd, arg)
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			return arg
		}
		break
	}
	return ""
}

// Read visits the entries of a log in order. It skips a line that is damaged.
func Read(path string, visit func(Entry)) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		var entry Entry
		if json.Unmarshal(lines.Bytes(), &entry) == nil {
			visit(entry)
		}
	}
	return lines.Err()
}
