package configfile

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// checkFields looks at the words inside fields that are bound to a release: kubeadm's gates, phases and sockets.
func (e *editor) checkFields() {
	for _, d := range e.docs {
		if (!d.isConfig() && d.api == 0) || !e.uses(d.kind) {
			continue
		}
		switch d.kind {
		case clusterKind:
			e.checkCluster(d)
		case initKind, joinKind:
			command := strings.ToLower(strings.TrimSuffix(d.kind, "Configuration"))
			e.checkNode(d, command)
			e.checkPhases(d, "skipPhases", command)
		case resetKind:
			e.checkPhases(d, "skipPhases", "reset")
		case upgradeKind:
			e.checkPhases(d, "apply.skipPhases", "upgrade apply")
			e.checkPhases(d, "node.skipPhases", "upgrade node")
		}
	}
}

// asFlag checks a field's value with the rules for the flag that does the same, and returns the
// value that the release wants. The flags beside it are those that the outcome depends on.
func (e *editor) asFlag(table flagmap.Table, d *document, at *yaml.Node, command, flag, value string, beside ...string) (translated string, changed bool) {
	args := slices.Concat(strings.Fields(command), beside, []string{"--" + flag + "=" + value})
	line, err := table.Translate(args, flagmap.Options{ListDir: e.opts.ListDir, SocketWorks: e.opts.SocketWorks})
	if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
		refuse := e.refuseFor
		if flag == "cri-socket" { // It is the kubelet that would fail, and not kubeadm.
			refuse = e.refuseSetting
		}
		for _, p := range refusal.Problems {
			refuse(p.Cause, nodeOf(at, p.Word), p.Word, p.Reason, p.Hint)
		}
		return value, false
	}
	for _, c := range line.Changes {
		e.changeFor(c.Cause, d, nodeOf(at, c.From), c.Action, c.From, strings.TrimPrefix(c.To, "--"+flag+"="), c.Reason)
	}
	return cmdline.Parse(line.Args).Get(flag), line.Changes != nil
}

// nodeOf returns the item of a list that is the word, or else the list.
func nodeOf(list *yaml.Node, word string) *yaml.Node {
	isWord := func(item *yaml.Node) bool { return item.Value == word }
	if i := slices.IndexFunc(list.Content, isWord); i >= 0 && list.Kind == yaml.SequenceNode {
		return list.Content[i]
	}
	return list
}

func (e *editor) checkPhases(d *document, path, command string) {
	n := get(d.root, path)
	isUnused := e.call != nil && (e.call.Command.Path != command || e.call.Has("skip-phases"))
	if texts(n) == nil || isUnused || !e.table.Accepts(command, "skip-phases") {
		return
	}
	value, changed := e.asFlag(e.table, d, n, command, "skip-phases", cmdline.JoinList(texts(n)))
	if !changed {
		return
	}
	written := map[string]*yaml.Node{} // A phase that stays keeps its comments and quotes.
	for _, item := range slices.Backward(n.Content) {
		written[item.Value] = item
	}
	n.Content = nil
	for _, phase := range cmdline.SplitList(value) {
		n.Content = append(n.Content, cmp.Or(written[phase], str(phase)))
	}
}

func (e *editor) checkNode(d *document, command string) {
	if socket := get(d.root, "nodeRegistration.criSocket"); socket != nil && e.writes(component.Kubelet) {
		table, err := flagmap.For(e.componentVersion())
		if err != nil {
			table = e.table
		}
		if value, changed := e.asFlag(table, d, socket, command, "cri-socket", socket.Value); changed {
			setString(socket, value)
		} else if dockershimJustGone.Contains(table.Version()) && e.needsDockershim(value) {
			e.refuseSetting(flagmap.Cause{Kind: flagmap.CauseRemoved, Release: "1.24"}, socket, value, "dockershim was removed in 1.24", "name the socket of containerd, CRI-O or cri-dockerd instead")
		}
	}
	if dir := get(d.root, "patches.directory"); dir != nil && d.api >= v1beta3 {
		e.checkPatches(d, dir, command)
	}
	if checks := get(d.root, ignoredChecks); slices.ContainsFunc(texts(checks), isAll) && d.api >= v1beta2 && !e.in(ignoreAllInConfig) && !e.migrates() {
		e.dropField(d, &fieldRule{path: ignoredChecks, flag: "ignore-preflight-errors"}, checks, reason{text: "all is not allowed in a file before 1.28"})
	}
}

// checkPatches checks the patches that the call would apply. Only those of the kubelet and of the
// addons are bound to a release.
func (e *editor) checkPatches(d *document, dir *yaml.Node, command string) {
	skipped := texts(get(d.root, "skipPhases"))
	switch {
	case e.call == nil:
	case e.call.Command.Is(command + " phase kubelet-start"):
		command = "join"
		skipped = nil // Like this phase, join applies the kubelet's and no addon's.
	case !e.call.Command.Is(command, "upgrade apply", "upgrade node"):
		return
	case e.call.Command.Path != command:
		skipped = nil
	case e.call.Has("skip-phases"):
		skipped = e.call.List("skip-phases")
	}
	var beside []string
	for _, phase := range skipped {
		if phase == "kubelet-start" || strings.HasPrefix(phase, "addon") {
			beside = append(beside, "--skip-phases="+phase)
		}
	}
	e.asFlag(e.table, d, dir, command, "patches", dir.Value, beside...)
}

// needsDockershim reports whether the socket is dockershim's, with no other runtime answering there.
func (e *editor) needsDockershim(socket string) bool {
	path := strings.TrimPrefix(socket, "unix://")
	if path != "/var/run/dockershim.sock" {
		return false
	}
	return e.opts.SocketWorks == nil || !e.opts.SocketWorks(path)
}

// dualSubnet returns a pair of subnets that the cluster's configuration names, or "".
func dualSubnet(d *document) string {
	subnets := []string{text(d.root, "networking.podSubnet"), text(d.root, "networking.serviceSubnet")}
	for _, f := range argsFields {
		args, _ := readArgs(cmp.Or(get(d.root, f.path), mapping()))
		for _, a := range args {
			if a.name.Value == "cluster-cidr" || a.name.Value == "service-cluster-ip-range" {
				subnets = append(subnets, a.value.Value)
			}
		}
	}
	for _, subnet := range subnets {
		if strings.Contains(subnet, ",") {
			return subnet
		}
	}
	return ""
}

func (e *editor) checkCluster(d *document) {
	if gate, _ := entry(d.root, ecdsaGate); gate != nil && d.api == v1beta4 && !e.in(ecdsaGateIn) {
		e.gateToAlgorithm(d)
	}
	var dropped []string
	subnets := "--service-cidr=" + dualSubnet(d)
	for name, value := range pairs(get(d.root, "featureGates")) {
		if on, ok := gateValue(value); ok {
			if _, changed := e.asFlag(e.table, d, name, "init", "feature-gates", name.Value+"="+strconv.FormatBool(on), subnets); changed {
				dropped = append(dropped, name.Value)
			}
		}
	}
	for _, name := range dropped {
		remove(d.root, "featureGates."+name)
	}

	if n := get(d.root, "imageRepository"); n != nil && e.registryWarning(n.Value) != "" {
		e.warn(n, "imageRepository: "+n.Value, e.registryWarning(n.Value))
	}
	if n := get(d.root, "kubernetesVersion"); n != nil && !e.opts.Upgrading {
		switch v, err := flagmap.ParseVersion(n.Value); {
		case err != nil:
		case !v.HasPatch():
			e.warn(n, "kubernetesVersion: "+n.Value, "kubeadm wants a whole version, such as v"+strings.TrimPrefix(n.Value, "v")+".0")
		case v.Compare(e.table.Version()) < 0 && e.table.Version().HasPatch() && e.storesCluster():
			e.warn(n, "kubernetesVersion: "+n.Value, "this becomes the cluster's stored version, although kubeadm is "+e.table.Version().String()+
				"; if the cluster has been upgraded since the file was written, use `kubeadm-shim ensure config`, which keeps the version")
		case v.Minor() < e.table.Version().Minor()-1 && e.writes(component.ControlPlane):
			e.warn(n, "kubernetesVersion: "+n.Value, "kubeadm "+e.table.Version().String()+" deploys only its own minor release and the one before")
		}
	}
}

// warnOfRegistry is for --image-repository what checkCluster is for the field.
func (e *editor) warnOfRegistry() {
	registry := e.call.Get("image-repository")
	if warning := e.registryWarning(registry); warning != "" {
		e.out.Warnings = append(e.out.Warnings, "--image-repository "+registry+": "+warning)
	}
}

// registryWarning returns a warning if naming the registry misplaces the image of CoreDNS, or "".
func (e *editor) registryWarning(registry string) string {
	usesImage := e.writes(component.ControlPlane) || e.call.Command.Is("config images *", "init phase addon all", "init phase addon coredns")
	for _, r := range registryRules {
		if usesImage && registry == r.name && e.in(r.elseIn) && e.field(clusterKind, "dns.imageRepository") == "" {
			return r.warning
		}
	}
	return ""
}

// storesCluster reports whether the call replaces the ClusterConfiguration of a cluster that is there.
func (e *editor) storesCluster() bool {
	return e.call != nil && e.call.Command.Is("config upload from-file", "init phase upload-config kubeadm", "init phase upload-config all")
}
