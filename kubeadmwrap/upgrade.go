package kubeadmwrap

import (
	"cmp"
	"context"
	"strings"
)

// UpgradeOptions are the flags of `kubeadm upgrade apply` and `upgrade node`.
type UpgradeOptions struct {
	Config                string
	Patches               string
	IgnorePreflightErrors []string
	DryRun                bool
	ExtraArgs             []string
}

func (o UpgradeOptions) line(verb string) line {
	return command("upgrade "+verb).flag("config", o.Config).flag("patches", o.Patches).
		list("ignore-preflight-errors", o.IgnorePreflightErrors).on("dry-run", o.DryRun)
}

// Args returns the command line of `upgrade apply`, without the version.
func (o UpgradeOptions) Args() []string { return o.line("apply").end(o.ExtraArgs) }

// UpgradeResult is the result of `upgrade apply` and `upgrade node`.
type UpgradeResult struct {
	Version string `json:"version"` // Of the control plane; empty on a worker.
}

// UpgradePlan is the result of `upgrade plan`.
type UpgradePlan struct {
	Upgrades []AvailableUpgrade `json:"upgrades"` // Empty if the cluster is up to date.
}

// An AvailableUpgrade is one version that the cluster can go to.
type AvailableUpgrade struct {
	Version    string             `json:"version"`
	Components []ComponentUpgrade `json:"components"`
}

// A ComponentUpgrade is one component's part in an upgrade.
type ComponentUpgrade struct {
	Name    string `json:"name"`
	Node    string `json:"node"` // Empty before 1.30.
	Current string `json:"current"`
	Target  string `json:"target"`
}

// PlanUpgrade returns the upgrades that are possible, or with a version only that one.
func (c *Client) PlanUpgrade(ctx context.Context, version string, extraArgs ...string) (*UpgradePlan, error) {
	return typed[UpgradePlan](ctx, c, command("upgrade plan").end(extraArgs, version))
}

// ApplyUpgrade upgrades the cluster, on its first control plane, without asking.
func (c *Client) ApplyUpgrade(ctx context.Context, version string, opts UpgradeOptions) (*UpgradeResult, error) {
	return typed[UpgradeResult](ctx, c, opts.line("apply").on("yes", true).end(opts.ExtraArgs, version))
}

// UpgradeNode brings any other node to the cluster's version.
func (c *Client) UpgradeNode(ctx context.Context, opts UpgradeOptions) (*UpgradeResult, error) {
	return typed[UpgradeResult](ctx, c, opts.line("node").end(opts.ExtraArgs))
}

func (o output) upgradeResult() *UpgradeResult {
	return &UpgradeResult{cmp.Or(between(o.text, `was upgraded to "`, `"`), between(o.text, ` to version "`, `"`), between(o.text, `version to "`, `"`))}
}

func (o output) upgradePlan() (*UpgradePlan, error) {
	type upgrade struct {
		Components []struct{ Name, NodeName, CurrentVersion, NewVersion string }
	}
	found, structured, err := objects[struct {
		upgrade           // Up to 1.29 a plan has one upgrade.
		AvailableUpgrades []upgrade
	}](o.text)

	var upgrades [][]ComponentUpgrade
	if !structured {
		upgrades = upgradeTables(o.text)
	}
	for _, plan := range found {
		for _, u := range append(plan.AvailableUpgrades, plan.upgrade) {
			var components []ComponentUpgrade
			for _, c := range u.Components {
				components = append(components, ComponentUpgrade{c.Name, c.NodeName, c.CurrentVersion, c.NewVersion})
			}
			upgrades = append(upgrades, components)
		}
	}

	result := &UpgradePlan{Upgrades: []AvailableUpgrade{}}
	for _, components := range upgrades {
		u := AvailableUpgrade{Components: components}
		for i := range components {
			c := &components[i]
			if _, version, counted := strings.Cut(c.Current, " x "); counted { // "3 x v1.23.5"
				c.Current = version
			}
			c.Name = cmp.Or(oldComponentName(c.Name), c.Name)
			if c.Name == "kube-apiserver" {
				u.Version = c.Target
			}
		}
		if u.Version != "" {
			result.Upgrades = append(result.Upgrades, u)
		}
	}
	return result, err
}

func oldComponentName(name string) string {
	return map[string]string{
		"API Server": "kube-apiserver", "Controller Manager": "kube-controller-manager", "Scheduler": "kube-scheduler",
		"Kube Proxy": "kube-proxy", "Etcd": "etcd", "Kubelet": "kubelet",
	}[name]
}

// upgradeTables reads the tables above each `kubeadm upgrade apply`, by the columns of their headers.
func upgradeTables(text string) (upgrades [][]ComponentUpgrade) {
	var components []ComponentUpgrade
	header := ""
	for line := range strings.SplitSeq(text, "\n") {
		cell := func(title string) string {
			at := strings.Index(header, title)
			if at < 0 || at >= len(line) {
				return ""
			}
			value, _, _ := strings.Cut(line[at:], "  ")
			return value
		}
		switch {
		case strings.HasPrefix(line, "COMPONENT "):
			header = strings.Replace(line, "AVAILABLE", "TARGET", 1)
		case strings.Contains(line, "\tkubeadm upgrade apply "):
			upgrades = append(upgrades, components)
			components = nil
		case line == "":
			header = ""
		case header != "":
			name := cell("COMPONENT")
			if name == "" && components != nil { // Another version of the row above.
				name = components[len(components)-1].Name
			}
			components = append(components, ComponentUpgrade{name, cell("NODE"), cell("CURRENT"), cell("TARGET")})
		}
	}
	return upgrades
}
