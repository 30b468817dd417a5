package node

import (
	"context"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/goal"
)

// ConfigOutcome is what EnsureConfig adds to an Outcome, and EnsureRestore for the stored settings that go back.
type ConfigOutcome struct {
	Changes []Change `json:"changes"`
}

// A Change is one setting that gets another value. An empty value says that the setting is not there.
type Change struct {
	Component string `json:"component"` // Such as "etcd" or "kubelet"; "configmap/NAME" for what the cluster stores.
	Setting   string `json:"setting"`   // A flag without its dashes, or the path of a field or of a named file.
	From      string `json:"from"`
	To        string `json:"to"`
}

// A Drift is a setting of one of this node's components that is not as kubeadm would write it.
// An empty value says that the setting is not there.
type Drift struct {
	Component string `json:"component"`
	Setting   string `json:"setting"`
	Wanted    string `json:"wanted"`
	Actual    string `json:"actual"`
}

func driftOf(changes []drift.Change) (all []Drift) {
	for _, c := range changes {
		c = c.Masked()
		all = append(all, Drift{c.Component, c.Setting, c.From, c.To})
	}
	return all
}

func configOutcomeOf(changes []drift.Change) *ConfigOutcome {
	config := &ConfigOutcome{Changes: []Change{}}
	for _, c := range changes {
		config.Changes = append(config.Changes, Change(c.Masked()))
	}
	return config
}

// EnsureConfig makes this node run a configuration, one component at a time, and then has the
// cluster store it. If a component does not come back healthy, everything is put back.
//
// A document of the config file replaces the stored one of its kind, and a flag its own field.
// If that leaves out a stored setting, it takes [Node.Merge] or [Node.Prune]. With no settings, the
// node is brought to what the cluster stores. The node stays who it is, and the options
// that matter only to a first init are ignored.
//
// The files that the settings name are part of them: those in [Node.Files], and any that was edited in place.
func (n *Node) EnsureConfig(ctx context.Context, opts kubeadmwrap.InitOptions) (*Outcome, error) {
	g := goal.Config{Options: opts, DiscardDrift: n.DiscardDrift, Merge: n.Merge, Prune: n.Prune, Files: map[string]string{}, Force: n.ForceRestart}
	for path, content := range n.Files {
		g.Files[path] = string(content)
	}
	result, err := n.ensure(ctx, g)
	outcome := outcomeOf(result)
	if detail, ok := result.Detail.(goal.ConfigDetail); ok {
		outcome.Config = configOutcomeOf(detail.Changes)
	}
	return outcome, err
}
