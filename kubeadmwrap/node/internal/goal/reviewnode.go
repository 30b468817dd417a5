package goal

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

// needCgroupV2 are the releases whose kubelet does not start on cgroup v1, unless it is told to.
const needCgroupV2 flagmap.Releases = "1.35+"

func (r *Review) addCgroups() {
	f := r.node
	if !needCgroupV2.Contains(r.Table.Version()) || !f.UsesCgroupV1() {
		return
	}
	stored, _ := document.Parse(f.Stored(document.KubeletKind).OrZero().Text) // One that cannot be read allows nothing.
	isPatched := slices.ContainsFunc(slices.Collect(maps.Values(f.Patches(r.call.patchDir).OrZero())),
		regexp.MustCompile(`(?m)^[^#\n]*failCgroupV1\W+(value\W+)?false`).MatchString)
	if stored.Get("failCgroupV1") == false || isPatched || cmp.Or(f.KubeletFlag("fail-cgroupv1"), f.KubeletField("failCgroupV1")) == "false" {
		return
	}
	r.Blockers = append(r.Blockers, flagmap.Problem{
		File: "/sys/fs/cgroup", Word: "cgroup v1", Reason: "from 1.35 the kubelet does not start on it",
		Hint:  "boot the machine with cgroup v2; or set `failCgroupV1: false` in the KubeletConfiguration, and upgrade with --ignore-preflight-errors=SystemVerification",
		Cause: flagmap.Cause{Kind: flagmap.CauseRemoved, Release: "1.35"},
	})
}

// addTwins finds the copies of manifests, for which kubeadm would wait in vain for the new pod.
func (r *Review) addTwins() {
	for _, component := range facts.StaticPods {
		if twin := r.node.Twin(component); twin != "" {
			r.Blockers = append(r.Blockers, flagmap.Problem{
				File: twin, Word: component, Reason: "the kubelet reads this file as that pod too, and may go on running it in place of the new one",
				Hint: "move it out of " + facts.ManifestDir, Cause: flagmap.Cause{Kind: flagmap.CauseConflict},
			})
		}
	}
}

// etcdSteps are the minor releases of etcd that ask for a late patch of the one before.
var etcdSteps = []struct {
	kubeadm            flagmap.Releases // Those that install it, or a later one.
	oldestSafe, reason string
}{
	{"1.37+", "3.6.11", "etcd's guide asks for 3.6.11 before the step to 3.7, but kubeadm does not"},
	{"1.34+", "3.5.26", "on the way to 3.6, a member that was removed or promoted long ago can come back and stop etcd"},
}

func (r *Review) addEtcd() {
	stored, _ := document.Parse(r.node.StoredConfig().OrZero().Text)                      // It has been read before.
	if r.node.Manifest(facts.Etcd).Absent() || stored.Text("etcd.local.imageTag") != "" { // No upgrade then changes etcd's release.
		return
	}
	for _, step := range etcdSteps {
		safe, _ := flagmap.ParseVersion(step.oldestSafe)
		i := slices.IndexFunc(r.node.Etcd().OrZero(), func(member facts.EtcdMember) bool {
			v, err := flagmap.ParseVersion(member.Version)
			return err == nil && v.Compare(safe) < 0
		})
		if i >= 0 && step.kubeadm.Contains(r.Table.Version()) {
			r.Risks = append(r.Risks, flagmap.Problem{
				File: facts.ManifestPath(facts.Etcd), Word: "etcd " + r.node.Etcd().OrZero()[i].Version, Reason: step.reason,
				Hint:  "upgrade only with a snapshot at hand; or, before the upgrade, have `ensure config` set etcd.local.imageTag to " + step.oldestSafe + "-0 on each control plane, and then remove that setting",
				Cause: flagmap.Cause{Release: strings.TrimSuffix(string(step.kubeadm), "+")},
			})
		}
	}
}
