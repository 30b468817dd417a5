package facts

import (
	"path"
	"regexp"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/kubeapi"
)

// A DeprecatedAPI is one that a client has called since an API server started.
type DeprecatedAPI struct {
	Name      string // Such as "batch/v1beta1 cronjobs".
	RemovedIn string // A minor release, or "" if none is planned.
}

// DeprecatedAPIs asks each API server, since each counts only its own callers. They are listed by their nodes.
func (f *Facts) DeprecatedAPIs() map[string]Fact[[]DeprecatedAPI] {
	return once(f, "deprecated APIs", func() map[string]Fact[[]DeprecatedAPI] {
		byNode := map[string]Fact[[]DeprecatedAPI]{}
		for _, pod := range f.MirrorPods(APIServer).OrZero() {
			login := f.loginHere()
			if pod.Spec.NodeName != f.Name().OrZero() {
				login = f.loginAt(addressOf(pod))
			}
			byNode[pod.Spec.NodeName] = fact.Derive(get[kubeapi.Text](f, login, "/metrics"), deprecatedAPIsIn)
		}
		return byNode
	})
}

func deprecatedAPIsIn(metrics kubeapi.Text) (apis []DeprecatedAPI, _ error) {
	label := regexp.MustCompile(`(\w+)="([^"]*)"`)
	for line := range strings.Lines(string(metrics)) {
		if !strings.HasPrefix(line, DeprecatedAPIsMetric+"{") {
			continue
		}
		labels := map[string]string{}
		for _, match := range label.FindAllStringSubmatch(line, -1) {
			labels[match[1]] = match[2]
		}
		apis = append(apis, DeprecatedAPI{path.Join(labels["group"], labels["version"]) + " " + labels["resource"], labels["removed_release"]})
	}
	return apis, nil
}

// DeprecatedAPIsMetric has a series for each such API.
const DeprecatedAPIsMetric = "apiserver_requested_deprecated_apis"
