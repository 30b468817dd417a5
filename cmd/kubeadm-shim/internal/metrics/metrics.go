// Package metrics writes a node's status in Prometheus' text format.
package metrics

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// Text returns the gauges of a status. What is not known has no sample, and never a zero.
func Text(s *node.Status) string {
	var p page
	p.family("node_info", "The node's role, state and versions.")
	p.sample(1, "node", s.Name, "role", string(s.Role), "state", string(s.State),
		"kubeadm_version", s.Versions.Kubeadm, "kubelet_version", s.Versions.Kubelet, "control_plane_version", s.Versions.ControlPlane)
	if s.State != node.StateAbsent {
		p.addHealth(s)
		p.addEtcd(s.Etcd)
	}
	for _, c := range s.Certificates {
		p.family("certificate_expiry_timestamp_seconds", "When a certificate of the node expires.")
		p.sample(c.Expires.Unix(), "name", c.Name)
	}
	if s.Snapshot != nil {
		p.family("snapshot_timestamp_seconds", "When the newest good snapshot on the node was taken.")
		p.sample(s.Snapshot.Taken.Unix())
	}
	return p.text.String()
}

func (p *page) addHealth(s *node.Status) {
	p.family("healthy", "Whether the node is healthy.")
	p.sample(oneIf(s.Healthy))
	p.family("upgrading", "Whether an upgrade of the node has begun and not finished.")
	p.sample(oneIf(s.Upgrading))
	if s.Ready != nil {
		p.family("ready", "Whether the Node is Ready.")
		p.sample(oneIf(*s.Ready))
	}
	for _, c := range s.Components {
		if c.Health == node.Healthy || c.Health == node.Unhealthy {
			p.family("component_healthy", "Whether a component on the node is healthy.")
			p.sample(oneIf(c.Health == node.Healthy), "name", c.Name)
		}
	}
	for _, file := range s.Files {
		if file.Loaded != nil {
			p.family("file_loaded", "Whether a component runs with the present content of a file that its settings name.")
			p.sample(oneIf(*file.Loaded), "component", file.Component, "path", file.Path)
		}
	}
	if s.Drift != nil {
		p.family("drifted_settings", "How many settings were edited on the node.")
		p.sample(int64(len(s.Drift)))
		p.family("behind_settings", "In how many settings the node is behind what its cluster stores.")
		p.sample(int64(len(s.Behind)))
	}
}

func (p *page) addEtcd(etcd *node.Etcd) {
	if etcd == nil {
		return
	}
	p.family("etcd_can_lose", "How many more voters of etcd may fail before the quorum does.")
	p.sample(int64(etcd.CanLose))
	for _, m := range etcd.Members {
		p.family("etcd_member_healthy", "Whether a member of etcd is healthy, as this node sees it.")
		p.sample(oneIf(m.Healthy), "name", m.Name, "id", m.ID)
	}
	for _, gauge := range []struct {
		name, help string
		of         func(node.EtcdMember) int64
	}{
		{"etcd_db_size_bytes", "The size of a member's database.", func(m node.EtcdMember) int64 { return m.DBSize }},
		{"etcd_db_size_in_use_bytes", "How much of it would be left after defragmenting.", func(m node.EtcdMember) int64 { return m.DBSizeInUse }},
		{"etcd_quota_bytes", "The size at which a member stops the cluster's writes.", func(m node.EtcdMember) int64 { return m.Quota }},
	} {
		for _, m := range etcd.Members {
			if bytes := gauge.of(m); bytes > 0 {
				p.family(gauge.name, gauge.help)
				p.sample(bytes, "name", m.Name, "id", m.ID)
			}
		}
	}
	for _, alarm := range []string{"NOSPACE", "CORRUPT"} {
		p.family("etcd_alarm", "Whether etcd has raised an alarm.")
		p.sample(oneIf(slices.Contains(etcd.Alarms, alarm)), "alarm", alarm)
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

type page struct {
	text strings.Builder
	name string // Of the family that takes the next samples.
}

// family begins one, unless it is the present one.
func (p *page) family(name, help string) {
	name = "kubeadm_shim_" + name
	if name != p.name {
		p.name = name
		fmt.Fprintf(&p.text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	}
}

// sample takes the names and the values of its labels in turn.
func (p *page) sample(value int64, labels ...string) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+escape.Replace(labels[i+1])+`"`)
	}
	series := p.name
	if pairs != nil {
		series += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintln(&p.text, series, value)
}
