package scan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A fragment is a part of a config that another program completes: a field of Cluster API's, a
// patch of kind's, or a component's own file. Only its components' settings are checked.

const kindGroup = "kind.x-k8s.io/"

// componentAPIs has the one API version in which each component reads its document.
var componentAPIs = map[string]string{
	"KubeletConfiguration":   "kubelet.config.k8s.io/v1beta1",
	"KubeProxyConfiguration": "kubeproxy.config.k8s.io/v1alpha1",
}

// headerFor returns the start of a document of a kind, in an API version that has the fragment's shape.
func (c *config) headerFor(kind string) string {
	version := "v1beta3"
	for i, line := range c.lines[:len(c.lines)-1] {
		if key, _ := field(line); strings.HasSuffix(key, "xtraArgs") && strings.HasPrefix(strings.TrimSpace(c.lines[i+1]), "- ") {
			version = "v1beta4"
		}
	}
	header := "apiVersion: " + apiGroup + version + "\nkind: "
	if api := componentAPIs[kind]; api != "" {
		return header + "ClusterConfiguration\n---\napiVersion: " + api + "\nkind: " + kind + "\n"
	}
	return header + kind + "\n"
}

func (c *config) checkFragment(header string) {
	c.report.Configs++
	c.header = header
	c.noteTemplates()
	findings, _, isReadable := c.translate(c.source())
	if !isReadable {
		c.gap(c.page.offsetOf(c.first), "these settings do not parse as they stand")
	}
	c.record(c.oldVersion(), fix{whyNot: versionIsYourChoice})
	c.record(findings, fix{whyNot: "it is only a part of a config, which another program completes"})
}

// concernsFragment leaves out what the header brings about, and fields that only the other program has.
func (c *config) concernsFragment(p flagmap.Problem) bool {
	isOfRelease := slices.Contains([]flagmap.CauseKind{flagmap.CauseRemoved, flagmap.CauseAdded, flagmap.CauseConflict, flagmap.CauseDeprecated}, p.Cause.Kind)
	return isOfRelease && p.Line > strings.Count(c.header, "\n")
}

// checkDocument is for one that has a kind, and no API version of kubeadm's own.
func (c *config) checkDocument() {
	kind, kindAt := c.valueOf("kind")
	apiVersion, versionAt := c.valueOf("apiVersion")
	if strings.HasPrefix(c.lines[0], "{") { // JSON is whole.
		c.checkFragment(c.headerFor("ClusterConfiguration") + "---\n")
		return
	}
	if hasHoles(apiVersion) && oneOf(kind, "MasterConfiguration NodeConfiguration") {
		p := flagmap.Problem{Word: kind, Reason: "only the alpha API versions have this kind", Hint: "rewrite the config in a current API version"}
		c.record([]Finding{c.finding(c.page.offsetOf(c.first+kindAt), Removed, p, false)}, fix{whyNot: isRefused})
		return
	}
	if hasHoles(apiVersion) {
		c.gap(c.page.offsetOf(c.first+versionAt), "the API version comes from a template")
	}
	for i, line := range c.lines {
		if i == kindAt || strings.HasPrefix(line, "apiVersion") {
			c.lines[i] = ""
		}
	}
	c.checkFragment(c.headerFor(kind))
}

// below returns the lines of a key's value, or nil.
func (f *file) below(p *page, n int) *config {
	depth, last := indentOf(p.line(n)), n
	for ; last < len(p.starts); last++ {
		next := p.line(last + 1)
		isItem := indentOf(next) == depth && strings.HasPrefix(next.s[depth:], "- ")
		if (!isBlankOrComment(next) && indentOf(next) <= depth && !isItem) || !f.spend(len(next.s)) {
			break
		}
	}
	f.noteTabAfter(p, last)
	for i := n; i <= last; i++ {
		f.settle(p.line(i))
	}
	c := (&config{file: f, page: p}).part(min(n+1, last), last)
	if c.first == n || !isContent(c.lines[0]) {
		return nil
	}
	c.indent = c.lines[0][:indentOf(text{s: c.lines[0]})]
	return c.part(c.first, last)
}

// checkField is for a mapping that has the fields of one kind, such as Cluster API's clusterConfiguration.
func (f *file) checkField(p *page, n int, kind string) {
	if c := f.below(p, n); c != nil {
		c.checkFragment(c.headerFor(kind))
	}
}

// extraArgLine writes a flag that stands at an offset as an item of extraArgs.
func extraArgLine(name, value string, offset int) text {
	value = strings.NewReplacer("'", "", "\n", " ").Replace(value)
	return standingAt(fmt.Sprintf("  - {name: %s, value: '%s'}\n", name, value), offset)
}

// checkExtraArgs checks such lines, below a header that says whose they are.
func (f *file) checkExtraArgs(header string, lines text) {
	p := newPage(lines, false)
	(&config{file: f, page: p}).part(1, len(p.starts)).checkFragment(header)
}

func kubeletArgsHeader(version string) string {
	return "apiVersion: " + apiGroup + version + "\nkind: JoinConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n"
}

func (f *file) checkKubeletExtraArgs(p *page, n int) {
	if _, value := field(p.line(n).s); value != "" && value != "{}" && value != "[]" {
		return
	}
	c := f.below(p, n)
	if c == nil {
		return
	}
	version := "v1beta3"
	if strings.HasPrefix(c.lines[0], "- ") {
		version = "v1beta4"
	}
	c.checkIndented(kubeletArgsHeader(version))
}

func (c *config) checkIndented(header string) {
	for i := range c.lines {
		c.lines[i] = "    " + c.lines[i]
	}
	c.checkFragment(header)
}

// checkKindsGates is for a Cluster of kind's, which gives its featureGates to every component.
func (c *config) checkKindsGates() {
	for _, d := range c.documents() {
		apiVersion, versionAt := d.valueOf("apiVersion")
		if !strings.HasPrefix(apiVersion, kindGroup) {
			continue
		}
		d.settleLine(versionAt)
		if value, at := d.valueOf("featureGates"); at >= 0 && value != "" {
			d.part(d.first+at, d.first+at).checkFragment(d.headerFor("KubeletConfiguration"))
		} else if at >= 0 {
			if gates := c.below(c.page, d.first+at); gates != nil {
				gates.checkIndented(d.headerFor("KubeletConfiguration") + "featureGates:\n")
			}
		}
	}
}
