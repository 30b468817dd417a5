package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/calllog"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
)

// diagnoseLog lists the callers that the log shows to be out of date.
func diagnoseLog(path string) (all []Diagnosis) {
	const name = "call log"
	if path == "" {
		return nil
	}
	path, _ = filepath.Abs(path)
	if err := private.CheckLog(path); err != nil && os.Geteuid() == 0 {
		return []Diagnosis{untrusted(name, err, "mkdir -p -m 700 "+filepath.Dir(path))}
	}

	last, counts := map[string]calllog.Entry{}, map[string]int{}
	err := calllog.Read(path, func(e calllog.Entry) {
		if isOutOfDate(e) {
			caller := cmp.Or(e.Caller.Script, e.Caller.Program) + ", run by " + cmp.Or(e.Parent.Script, e.Parent.Program, "nothing")
			last[caller] = e
			counts[caller]++
		}
	})
	if errors.Is(err, fs.ErrPermission) {
		return []Diagnosis{{name, Note, "only root can read " + path, ""}}
	}
	for _, caller := range slices.Sorted(maps.Keys(last)) {
		all = append(all, diagnoseCaller(caller, counts[caller], last[caller]))
	}
	if all == nil {
		return []Diagnosis{{name, Fine, "no caller in " + path + " needs translation", ""}}
	}
	return all
}

// isOutOfDate is false for a call to which only the control_plane_endpoint setting has added something.
func isOutOfDate(e calllog.Entry) bool {
	isOwnWord := func(c flagmap.Change) bool { return !strings.Contains(c.From+c.To, "--control-plane-endpoint") }
	return len(e.Problems) > 0 || slices.ContainsFunc(e.Translations, isOwnWord)
}

func diagnoseCaller(caller string, calls int, last calllog.Entry) Diagnosis {
	detail := fmt.Sprintf("%s: %s, last %s on %s: kubeadm %s",
		caller, words.Plural(calls, "call"), last.Outcome, last.Time.Format(time.DateOnly), strings.Join(last.Args, " "))
	d := Diagnosis{"caller", Note, detail, ""}
	if last.Caller.Script != "" {
		d.Fix = cmdline.ShellLine("kubeadm-shim", "check", "--to", last.Kubeadm, last.Caller.Script)
	}
	return d
}
