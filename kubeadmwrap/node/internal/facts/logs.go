package facts

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	podLogDir    = "/var/log/pods"
	kubeletLog   = "/var/log/kubelet.log" // Where there is no journal.
	logLinesKept = 10
)

// PodLogs returns the log of each container of a component of kube-system that was written to after a time,
// the oldest first. Each start of the container has a log of its own.
func (f *Facts) PodLogs(component string, after time.Time) (logs []string) {
	for _, pod := range f.Names(podLogDir).Value {
		if !strings.HasPrefix(pod, "kube-system_"+component+"-") {
			continue
		}
		dir := path.Join(podLogDir, pod, component)
		for _, name := range f.Names(dir).Value {
			if file := f.File(dir + "/" + name); path.Ext(name) == ".log" && file.Known() && file.Value.ModTime().After(after) {
				logs = append(logs, dir+"/"+name)
			}
		}
	}
	slices.SortFunc(logs, func(a, b string) int { return f.File(a).Value.ModTime().Compare(f.File(b).Value.ModTime()) })
	return logs
}

// LastLogLines returns the end of what a component has logged after a time, or nil.
func (f *Facts) LastLogLines(component string, after time.Time) []string {
	if component == Kubelet {
		if journal, _ := f.host.KubeletJournal(f.ctx); journal != "" {
			return lastLines(journal)
		}
		return lastLines(string(f.Content(kubeletLog).Value))
	}
	runtimePrefix := regexp.MustCompile(`(?m)^\S+ std(out|err) [FP] ?`)
	for _, log := range slices.Backward(f.PodLogs(component, after)) {
		if lines := lastLines(runtimePrefix.ReplaceAllString(string(f.Content(log).Value), "")); lines != nil {
			return lines
		}
	}
	return nil
}

// lastLines returns the end of a log. A program that prints its help or its stacks has said why before that.
func lastLines(log string) []string {
	const longestLine = 400
	isCause := regexp.MustCompile(`^(Error:|F\d{4} |panic:|flag provided|invalid (\w+ )?value)`).MatchString
	var lines []string
	cause := -1
	for line := range strings.Lines(log) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, strings.ToValidUTF8(line[:min(len(line), longestLine)], ""))
		}
		if isCause(line) {
			cause = len(lines) - 1
		}
	}
	if start := len(lines) - logLinesKept; cause >= 0 && cause < start {
		return append([]string{lines[cause], "..."}, lines[start:]...)
	}
	return lines[max(0, len(lines)-logLinesKept):]
}
