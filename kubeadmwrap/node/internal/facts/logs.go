package facts

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	podLogDir    = "/var/log/pods"
	logLinesKept = 10
)

// SystemNamespace is that of kubeadm's pods.
const SystemNamespace = "kube-system"

// PodLogs returns the log of each container of a component of kube-system that was written to after a time,
// the oldest first. Each start of the container has a log of its own.
func (f *Facts) PodLogs(component string, after time.Time) []string {
	isEarlier := func(log string) bool { return !f.Written(log).After(after) }
	return slices.DeleteFunc(f.ContainerLogs(SystemNamespace, component, component), isEarlier)
}

// ContainerLogs returns the logs of one container of a static pod, the oldest first.
func (f *Facts) ContainerLogs(namespace, pod, container string) (logs []string) {
	root := cmp.Or(f.KubeletField("podLogsDir"), podLogDir)
	for _, podDir := range f.Names(root).OrZero() {
		if !strings.HasPrefix(podDir, namespace+"_"+pod+"-") {
			continue
		}
		dir := path.Join(root, podDir, container)
		for _, name := range f.Names(dir).OrZero() {
			if log := path.Join(dir, name); path.Ext(name) == ".log" && f.File(log).Known() {
				logs = append(logs, log)
			}
		}
	}
	slices.SortFunc(logs, func(a, b string) int { return f.Written(a).Compare(f.Written(b)) })
	return logs
}

// LastLogLines returns the end of what a component has logged after a time, or nil.
func (f *Facts) LastLogLines(component string, after time.Time) []string {
	if component == Kubelet {
		return lastLines(f.kubeletLog())
	}
	for _, log := range slices.Backward(f.PodLogs(component, after)) {
		if lines := f.LastLinesOf(log); lines != nil {
			return lines
		}
	}
	return nil
}

func (f *Facts) kubeletLog() string {
	if journal, _ := f.host.KubeletJournal(f.ctx); journal != "" {
		return journal
	}
	return string(f.Content("/var/log/kubelet.log").OrZero()) // Where there is no journal.
}

// KubeletOn returns the last that the kubelet has logged of a pod, or if that is nothing, the end of its log.
func (f *Facts) KubeletOn(pod string) []string {
	log := f.kubeletLog()
	ofPod := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return !strings.Contains(line, pod) })
	return lastLines(cmp.Or(strings.Join(ofPod, "\n"), log))
}

// LastLinesOf returns the end of a container's log, without what the runtime puts before each line.
func (f *Facts) LastLinesOf(log string) []string {
	runtimePrefix := regexp.MustCompile(`(?m)^\S+ std(out|err) [FP] ?`)
	return lastLines(runtimePrefix.ReplaceAllString(string(f.Content(log).OrZero()), ""))
}

// lastLines returns the end of a log. A program that prints its help or its stacks, or has started again, has said why before that.
func lastLines(log string) []string {
	const longestLine = 400
	isCause := regexp.MustCompile(`^(Error:|F\d{4} |panic:|flag provided|invalid (\w+ )?value|` +
		`E\d{4} .*\] "(command failed|Failed to (run|listen|start|load|validate|construct)))`).MatchString
	var lines []string
	cause := -1
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if line != "" {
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
