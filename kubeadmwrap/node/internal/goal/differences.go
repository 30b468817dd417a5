package goal

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
)

// A Difference is a setting that was asked for and that the running node does not have.
type Difference struct{ Setting, Wanted, Actual string }

const otherSettings = "other settings"

func (d Difference) warning() string {
	if d.Setting == otherSettings {
		return "the node was built with other settings than those given now; `ensure config` changes what a running node allows"
	}
	return fmt.Sprintf("%s is %q on this node, not %q; `ensure config` changes what a running node allows", d.Setting, d.Actual, d.Wanted)
}

// A comparison collects the differences between a request and a node.
type comparison struct {
	node        *facts.Facts
	request     Request
	sameAsBuilt bool // The journal has the request's digest.
	found       []Difference
}

func (b build) differences(f *facts.Facts) []Difference {
	c := &comparison{node: f, request: b.request, sameAsBuilt: f.Journal.Built != "" && b.hasSameSettings(f.Journal)}
	c.compareNode()
	if f.Manifest(facts.APIServer).Known() {
		c.compareAPIServer()
	}
	if f.Manifest(facts.APIServer).Known() && b.kind.Name() == journal.Init {
		c.compareCluster()
		c.compareNames()
		c.compareExtraArgs()
		c.compareKubelet()
	}
	if c.found == nil && f.Journal.Built == b.kind.Name() && !c.sameAsBuilt {
		c.compare(otherSettings, "as given now", "as given when the node was built")
	}
	return c.found
}

// compare records a difference, unless nothing is wanted.
func (c *comparison) compare(setting, wanted, actual string) {
	if wanted != "" && wanted != document.Stored && canonical(wanted) != canonical(actual) {
		hide := mask.Masker{}.Text
		c.found = append(c.found, Difference{setting, hide(wanted), hide(actual)})
	}
}

func (c *comparison) compareFlag(flag, actual string) {
	c.compare(flag, c.request.Settings.Value(flag), actual)
}

// canonical gives one spelling to each address, network and endpoint in a comma-separated list.
func canonical(value string) string {
	items := strings.Split(value, ",")
	for i, item := range items {
		item = strings.TrimSpace(item)
		if addr, err := netip.ParseAddr(item); err == nil {
			items[i] = addr.String()
		} else if prefix, err := netip.ParsePrefix(item); err == nil {
			items[i] = prefix.String()
		} else if endpoint, err := netip.ParseAddrPort(item); err == nil {
			items[i] = endpoint.String()
		}
	}
	return strings.Join(items, ",")
}

// isSameDuration reports whether two values are one duration, such as 90s and 1m30s.
func isSameDuration(a, b string) bool {
	first, firstErr := time.ParseDuration(a)
	second, secondErr := time.ParseDuration(b)
	return firstErr == nil && secondErr == nil && first == second
}

func (c *comparison) compareNode() {
	f, settings := c.node, c.request.Settings
	if name, err := f.Name().Get(); err == nil {
		c.compare("node-name", strings.ToLower(settings.Value("node-name")), name)
	}
	if plainSocket(settings.Value("cri-socket")) != plainSocket(f.RuntimeSocket()) {
		c.compareFlag("cri-socket", f.RuntimeSocket())
	}
	if f.Journal.Role != "" && (f.Journal.Patches != "" || !c.sameAsBuilt) {
		c.compare("patches", c.request.path("patches"), f.Journal.Patches)
	}
}

func plainSocket(socket string) string {
	return strings.TrimPrefix(strings.TrimPrefix(socket, "unix://"), "/var")
}

func (c *comparison) compareAPIServer() {
	api := c.node.Manifest(facts.APIServer).OrZero()
	if address, _ := netip.ParseAddr(c.request.Settings.Value("apiserver-advertise-address")); !address.IsUnspecified() {
		c.compareFlag("apiserver-advertise-address", api.Flag("advertise-address"))
	}
	if c.request.Settings.Value("apiserver-bind-port") != "0" {
		c.compareFlag("apiserver-bind-port", api.Flag("secure-port"))
	}
}

func (c *comparison) compareCluster() {
	f := c.node
	api := f.Manifest(facts.APIServer).OrZero()
	c.compare("control-plane-endpoint", endpointOf(c.request, api.Flag("secure-port")), f.Endpoint())
	c.compareFlag("pod-network-cidr", f.Manifest(facts.ControllerManager).OrZero().Flag("cluster-cidr"))
	c.compareFlag("service-cidr", api.Flag("service-cluster-ip-range"))
	c.compareFlag("image-repository", api.Image[:max(0, strings.LastIndexByte(api.Image, '/'))])
	c.compare("cert-dir", c.request.path("cert-dir"), f.CertDir())
	if config, err := f.StoredConfig().Get(); err == nil {
		c.compareFlag("service-dns-domain", config.Networking.DNSDomain)
	}
	if v, err := flagmap.ParseVersion(c.request.Settings.Value("kubernetes-version")); err == nil {
		c.compare("kubernetes-version", v.String(), facts.ImageVersion(api.Image).String())
	}
}

func (c *comparison) compareNames() {
	cert, err := c.node.Certificate(c.node.CertDir() + "/apiserver.crt").Get()
	if err != nil {
		return
	}
	names := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	missing := slices.DeleteFunc(c.request.Settings.List("apiserver-cert-extra-sans"), func(name string) bool {
		return slices.Contains(names, name) || cert.VerifyHostname(name) == nil
	})
	c.compare("apiserver-cert-extra-sans", strings.Join(missing, ","), strings.Join(names, ","))
}

var extraArgsOf = []struct{ prefix, component string }{
	{"apiServer.extraArgs.", facts.APIServer},
	{"controllerManager.extraArgs.", facts.ControllerManager},
	{"scheduler.extraArgs.", facts.Scheduler},
	{"etcd.local.extraArgs.", facts.Etcd},
}

func (c *comparison) compareExtraArgs() {
	fields := c.request.Settings.Fields("ClusterConfiguration")
	for _, source := range extraArgsOf {
		pod := c.node.Manifest(source.component).OrZero()
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			flag, isExtraArg := strings.CutPrefix(field, source.prefix)
			// A flag that the node lacks may have been renamed or dropped for its release, and so may a gate.
			mayBeTranslated := (pod.Flag(flag) == "" && c.sameAsBuilt) || (pod.Flag(flag) != "" && flag == "feature-gates")
			if isExtraArg && !mayBeTranslated && !slices.Contains(pod.Command, "--"+flag+"="+fields[field]) {
				c.compare(field, fields[field], pod.Flag(flag))
			}
		}
	}
}

func (c *comparison) compareKubelet() {
	const kind = "KubeletConfiguration"
	wanted := c.request.Settings.Fields(kind)
	file := c.node.Content(facts.KubeletConfig)
	if len(wanted) == 0 || !file.Known() {
		return
	}
	readFile := func(string) ([]byte, error) { return file.OrZero(), nil }
	running, _ := configfile.ReadSettings([]string{"init", "--config=" + facts.KubeletConfig}, configfile.Options{ReadFile: readFile})
	actual := running.Fields(kind)
	for _, field := range slices.Sorted(maps.Keys(wanted)) {
		value, isSet := actual[field]
		// kubeadm leaves out a field that is off or zero, and the shim one that the release does not have.
		isLeftOut := !isSet && (c.sameAsBuilt || slices.Contains([]string{"false", "0", "0s"}, wanted[field]))
		if !isLeftOut && !isSameDuration(wanted[field], value) {
			c.compare(kind+"."+field, wanted[field], value)
		}
	}
}
