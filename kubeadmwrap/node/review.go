package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
)

// Review judges for a release what an upgrade of this node reads: the cluster's stored
// configuration, the kubelet's flags and the runtime socket. Blockers would stop kubeadm or a
// component there; deprecated settings still work. EnsureUpgrade refuses any blocker.
func (n *Node) Review(ctx context.Context, table flagmap.Table) (blockers, deprecated []flagmap.Problem, err error) {
	m, err := readMachine()
	switch {
	case err != nil:
		return nil, nil, err
	case m.role() == RoleNone:
		return nil, nil, fail(ErrNotInCluster, "this node is in no cluster", "run it on a node of the cluster")
	}
	c, err := m.connect(ctx)
	if err != nil {
		return nil, nil, unreachable(err)
	}
	defer c.Close()
	blockers, deprecated = m.review(ctx, c, table)
	return blockers, deprecated, nil
}

// removedByUpgrade are flags in kubeadm-flags.env that kubeadm takes out itself on its way to a release.
var removedByUpgrade = []struct {
	flag string
	on   flagmap.Releases
}{{"pod-infra-container-image", "1.35+"}}

type review struct {
	table                flagmap.Table
	blockers, deprecated []flagmap.Problem
}

func (m *machine) review(ctx context.Context, c *cluster, table flagmap.Table) (blockers, deprecated []flagmap.Problem) {
	r := &review{table: table}
	command := "init"
	if m.role() == RoleWorker { // Its upgrade reads the configuration too, and sets up no component from it.
		command = "init phase certs all"
	}
	r.configMap(command, "kubeadm-config", c.text)
	for _, name := range []string{"kubelet-config", fmt.Sprint("kubelet-config-1.", c.version().Minor())} {
		if data, err := c.ConfigMap(ctx, "kube-system", name); err == nil {
			r.configMap("init", name, data["kubelet"])
			break
		}
	}
	for _, path := range kubeletEnvFiles {
		r.envFile(path)
	}
	return r.blockers, r.deprecated
}

// judge translates a document. No shim stands between an upgrade and what it reads, so a setting
// that would have to be translated blocks as much as one that is refused.
func (r *review) judge(command, text string) (blockers []flagmap.Problem, out configfile.Result) {
	read := func(string) ([]byte, error) { return []byte(text), nil }
	out, err := configfile.Translate(r.table, append(strings.Fields(command), "--config=stored"), configfile.Options{ReadFile: read, Upgrading: true})
	if refusal := (*flagmap.Refusal)(nil); errors.As(err, &refusal) {
		blockers = refusal.Problems
	}
	for _, change := range out.Changes {
		if change.Action == flagmap.ActionDrop || change.Action == flagmap.ActionRename {
			blockers = append(blockers, change.Problem())
		}
	}
	for i := range blockers {
		blockers[i].Word = mask.Masker{}.Text(blockers[i].Word)
	}
	return blockers, out
}

func (r *review) configMap(command, name, text string) {
	place := func(p flagmap.Problem) flagmap.Problem {
		p.File, p.Hint = "configmap/"+name, p.Hint+" (kubectl -n kube-system edit configmap "+name+")"
		return p
	}
	blockers, out := r.judge(command, text)
	for _, change := range out.Changes {
		if strings.HasPrefix(change.From, "kubeadm.k8s.io/") && !strings.Contains(change.Reason, "ignores") || strings.HasPrefix(change.From, "featureGates.") {
			blockers = append(blockers, change.Problem())
		}
	}
	for _, p := range blockers {
		r.blockers = append(r.blockers, place(p))
	}
	for _, change := range out.Deprecated {
		r.deprecated = append(r.deprecated, place(change.Problem()))
	}
}

// envFile judges the kubelet's flags as the kubeletExtraArgs of a document that has one on each line.
func (r *review) envFile(path string) {
	flags, socket := kubeletFlags(path), runtimeSocket()
	for _, removed := range removedByUpgrade {
		flags = slices.DeleteFunc(flags, func(f envFlag) bool {
			return path == kubeletEnv && f.name == removed.flag && removed.on.Contains(r.table.Version())
		})
	}
	if path != kubeletEnv {
		socket = "" // It is judged once.
	}
	text := fmt.Sprintf("apiVersion: kubeadm.k8s.io/v1beta3\nkind: JoinConfiguration\nnodeRegistration:\n  criSocket: %q\n  kubeletExtraArgs:\n", socket)
	above := strings.Count(text, "\n")
	for _, f := range flags {
		text += fmt.Sprintf("    %q: %q\n", f.name, f.value)
	}
	blockers, _ := r.judge("join", text)
	for _, p := range blockers {
		i := p.Line - above - 1
		if p.File, p.Line = path, 1; i >= 0 {
			p.Line = flags[i].line
		}
		r.blockers = append(r.blockers, p)
	}
}
