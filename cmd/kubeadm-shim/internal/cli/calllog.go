package cli

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A logEntry is one line of the call log.
type logEntry struct {
	Schema       int               `json:"schema"`
	Time         time.Time         `json:"time"`
	User         string            `json:"user"`
	SudoUser     string            `json:"sudo_user,omitempty"`
	Caller       process           `json:"caller"`
	Parent       process           `json:"parent"`
	Kubeadm      string            `json:"kubeadm"`
	Mode         kubeadmwrap.Mode  `json:"mode"`
	Outcome      string            `json:"outcome"` // translated or refused; in observe mode, what it would have been.
	Args         []string          `json:"args"`
	Translations []flagmap.Change  `json:"translations"`
	Problems     []flagmap.Problem `json:"problems,omitempty"`
}

// A process names a caller. Its arguments are left out, since they may hold anybody's secrets.
type process struct {
	PID     int    `json:"pid"`
	Program string `json:"program"`
	Script  string `json:"script,omitempty"` // What an interpreter runs.
}

// logCall appends a line for a plan that is translated or refused. Its error is only a warning.
func logCall(s settings, p *kubeadmwrap.Plan) error {
	path := s[logFileSetting].value
	if path == "" || (p.Changes == nil && p.Problems == nil) {
		return nil
	}
	entry := logEntry{
		Schema: schemaVersion, Time: time.Now().UTC().Truncate(time.Second), User: strconv.Itoa(os.Getuid()), SudoUser: os.Getenv("SUDO_USER"),
		Kubeadm: p.Kubeadm.Version.String(), Mode: s.mode(), Outcome: "translated",
		Args: p.Given, Translations: append([]flagmap.Change{}, p.Changes...), Problems: p.Problems,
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

	f, err := private.Append(path)
	if err == nil {
		_, err = f.Write(encodeJSON(entry, "")) // One write in append mode, so lines never interleave.
		err = errors.Join(err, f.Close())
	}
	if err != nil && !(errors.Is(err, os.ErrPermission) && os.Geteuid() != 0) { //nolint:staticcheck // The log is root's; others are not expected in it.
		return fmt.Errorf("the call is not logged: %w", err)
	}
	return nil
}

func describeProcess(pid int) (p process, parent int) {
	p.PID = pid
	dir := "/proc/" + strconv.Itoa(pid)
	if stat, err := os.ReadFile(dir + "/stat"); err == nil { // PID (NAME) STATE PARENT ...
		open := strings.IndexByte(string(stat), '(')
		end := strings.LastIndexByte(string(stat), ')')
		p.Program = string(stat[open+1 : end])
		parent, _ = strconv.Atoi(strings.Fields(string(stat[end+1:]))[1])
	}
	line, _ := os.ReadFile(dir + "/cmdline")
	args := strings.Split(string(line), "\x00")
	for _, arg := range args[1:min(len(args), 4)] {
		if strings.HasPrefix(arg, "-") {
			continue
		}
		if cwd, _ := os.Readlink(dir + "/cwd"); !filepath.IsAbs(arg) {
			arg = filepath.Join(cwd, arg)
		}
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
			p.Script = arg
		}
		break
	}
	return p, parent
}
