package goal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// A Review judges for a release what an upgrade of this node reads.
type Review struct {
	Blockers   []flagmap.Problem // They would stop kubeadm or a component.
	Deprecated []flagmap.Problem // They still work.

	table flagmap.Table
}

// ReviewFor reviews the cluster's stored configurations, the kubelet's flags and the runtime socket.
// It fails if one of them cannot be read.
func ReviewFor(f *facts.Facts, table flagmap.Table) (*Review, error) {
	if f.Role() == facts.NoRole {
		return nil, failure.New(failure.NotInCluster, "this node is in no cluster", "run it on a node of the cluster")
	}
	config := f.StoredConfig()
	if !config.Known() {
		return nil, failure.Unreachable(config.Err)
	}
	r := &Review{table: table}
	command := "init"
	if f.Role() == facts.Worker { // Its upgrade reads the configuration too, and sets up no component from it.
		command = "init phase certs all"
	}
	r.addConfigMap(command, "kubeadm-config", config.Value.Text)
	if err := r.addKubeletConfig(f, config.Value.Release()); err != nil {
		return nil, err
	}
	if err := r.addProxyConfig(f); err != nil {
		return nil, err
	}
	for _, path := range facts.KubeletEnvFiles {
		if err := r.addEnvFile(f, path); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// translate judges a document. No shim stands between an upgrade and what it reads, so a setting
// that would have to be translated blocks as much as one that is refused.
func (r *Review) translate(command, text string) (blockers []flagmap.Problem, out configfile.Result) {
	read := func(string) ([]byte, error) { return []byte(text), nil }
	out, err := configfile.Translate(r.table, append(strings.Fields(command), "--config=stored"), configfile.Options{ReadFile: read, Upgrading: true})
	var refusal *flagmap.Refusal
	if errors.As(err, &refusal) {
		blockers = refusal.Problems
	}
	for _, change := range out.Changes {
		if blocks(change) {
			blockers = append(blockers, change.Problem())
		}
	}
	for i := range blockers {
		blockers[i].Word = mask.Masker{}.Text(blockers[i].Word)
	}
	return blockers, out
}

// blocks reports whether a change is of a setting that the release does not take as it is stored.
// A value that merely gets another spelling does not block.
func blocks(change flagmap.Change) bool {
	if change.Action == flagmap.ActionValue {
		kind := change.Cause.Kind
		return kind == flagmap.CauseRemoved || kind == flagmap.CauseAdded || kind == flagmap.CauseConflict
	}
	return change.Action == flagmap.ActionDrop || change.Action == flagmap.ActionRename
}

// addKubeletConfig reviews the first of the two ConfigMaps that there is. A kubelet may read only
// the one that its cluster has, so one of them being forbidden is no failure.
func (r *Review) addKubeletConfig(f *facts.Facts, cluster flagmap.Version) error {
	var unreadable error
	for _, name := range []string{"kubelet-config", fmt.Sprint("kubelet-config-1.", cluster.Minor())} {
		data := f.ConfigMap(name)
		if data.Known() {
			r.addConfigMap("init", name, data.Value["kubelet"])
			return nil
		}
		if data.Unreadable() {
			unreadable = failure.Unreachable(data.Err)
		}
	}
	return unreadable
}

// addProxyConfig reviews kube-proxy's configuration, which a control plane's upgrade carries over.
// A cluster may do without kube-proxy.
func (r *Review) addProxyConfig(f *facts.Facts) error {
	if f.Role() == facts.Worker {
		return nil
	}
	data := f.ConfigMap("kube-proxy")
	if data.Unreadable() {
		return failure.Unreachable(data.Err)
	}
	if data.Known() {
		r.addConfigMap("init", "kube-proxy", data.Value["config.conf"])
	}
	return nil
}

func (r *Review) addConfigMap(command, name, text string) {
	place := func(p flagmap.Problem) flagmap.Problem {
		p.File = "configmap/" + name
		p.Hint += " (kubectl -n kube-system edit configmap " + name + ")"
		return p
	}
	blockers, out := r.translate(command, text)
	for _, change := range out.Changes {
		isOldAPIVersion := strings.HasPrefix(change.From, "kubeadm.k8s.io/") && change.Cause.Kind != flagmap.CauseIgnored
		if isOldAPIVersion || strings.HasPrefix(change.From, "featureGates.") {
			blockers = append(blockers, change.Problem())
		}
	}
	for _, p := range blockers {
		r.Blockers = append(r.Blockers, place(p))
	}
	for _, change := range out.Deprecated {
		r.Deprecated = append(r.Deprecated, place(change.Problem()))
	}
}

// removedByUpgrade are flags in kubeadm-flags.env that kubeadm takes out itself on its way to a release.
var removedByUpgrade = []struct {
	flag string
	on   flagmap.Releases
}{{"pod-infra-container-image", "1.35+"}}

// addEnvFile judges the kubelet's flags as the kubeletExtraArgs of a document that has one on each line.
func (r *Review) addEnvFile(f *facts.Facts, path string) error {
	read := f.KubeletFlags(path)
	if read.Unreadable() {
		return failure.System(read.Err)
	}
	flags, socket := read.Value, ""
	if path == facts.KubeletEnv {
		socket = f.RuntimeSocket() // It is judged once.
		for _, removed := range removedByUpgrade {
			flags = slices.DeleteFunc(flags, func(flag facts.KubeletFlag) bool {
				return flag.Name == removed.flag && removed.on.Contains(r.table.Version())
			})
		}
	}

	text := fmt.Sprintf("apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  criSocket: %q\n  kubeletExtraArgs:\n", socket)
	linesAbove := strings.Count(text, "\n")
	for _, flag := range flags {
		text += fmt.Sprintf("    %q: %q\n", flag.Name, flag.Value)
	}
	blockers, _ := r.translate("join", text)
	for _, p := range blockers {
		i := p.Line - linesAbove - 1
		p.File = path
		p.Line = 1
		if i >= 0 {
			p.Line = flags[i].Line
		}
		r.Blockers = append(r.Blockers, p)
	}
	return nil
}
