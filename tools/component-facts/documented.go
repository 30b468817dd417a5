package main

import (
	"slices"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// documented holds the ranges that release notes give, for names that the reading of the source
// cannot place. They fill only the minors with no recording, and may not contradict one.
var documented = []struct {
	kind  accepted.Kind
	of    []string
	in    flagmap.Releases
	names []string
}{
	{accepted.Flag, accepted.Kubernetes, "1.13-1.25", []string{
		"add-dir-header", "alsologtostderr", "log-backtrace-at", "log-dir", "log-file", "log-file-max-size", "logtostderr",
		"skip-headers", "skip-log-headers", "stderrthreshold",
	}},
	{accepted.Flag, accepted.Kubernetes, "1.19-1.25", []string{"one-output"}},

	{accepted.FlagValue, accepted.Kubernetes, "1.13-1.27", []string{"leader-elect-resource-lock=configmapsleases", "leader-elect-resource-lock=endpointsleases"}},
	{accepted.FieldValue, accepted.Kubernetes, "1.13-1.25", []string{"mode=userspace"}},
	{accepted.FieldValue, accepted.Kubernetes, "1.29+", []string{"mode=nftables"}},
}

func documentedFor(component string, key accepted.Key) (flagmap.Releases, bool) {
	for _, d := range documented {
		if d.kind == key.Kind && slices.Contains(d.of, component) && slices.Contains(d.names, key.Name) {
			return d.in, true
		}
	}
	return "", false
}
