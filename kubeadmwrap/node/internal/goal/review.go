package goal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/mask"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
)

// A Review checks for a release what an upgrade of this node reads.
type Review struct {
	Table      flagmap.Table
	Blockers   []flagmap.Problem // They would stop kubeadm or a component.
	Deprecated []flagmap.Problem // They still work.
	Risks      []flagmap.Problem // The upgrade may fail for them, and usually does not.

	from, cluster flagmap.Version
	isResumed     bool // The manifests may be of the new release already, and the kubelet's files not.
}

func newReview(f *facts.Facts, table flagmap.Table) *Review {
	v := readVersions(f, table.Version(), table.Version())
	return &Review{Table: table, from: v.from, cluster: v.cluster, isResumed: f.Journal.Upgrading()}
}

// ReviewFor reviews the cluster's stored configurations, the kubelet's flags, the runtime socket and the machine.
// It fails if one of them cannot be read.
func ReviewFor(f *facts.Facts, table flagmap.Table) (*Review, error) {
	if f.Role() == facts.NoRole {
		return nil, failure.New(failure.NotInCluster, "this node is in no cluster", "run it on a node of the cluster")
	}
	if config := f.StoredConfig(); !config.Known() {
		return nil, failure.Unreachable(config.Err)
	}
	r := newReview(f, table)
	commands := [][2]string{{document.ClusterKind, "init"}, {document.KubeletKind, "init"}, {document.ProxyKind, "init"}}
	if f.Role() == facts.Worker { // Its upgrade reads the ClusterConfiguration too, and sets up no component from it.
		commands = [][2]string{{document.ClusterKind, "init phase certs all"}, {document.KubeletKind, "init"}}
	}
	for _, row := range commands {
		switch stored := f.Stored(row[0]); {
		case stored.Unreadable():
			return nil, failure.Unreachable(stored.Err)
		case stored.Known():
			r.addConfigMap(row[1], stored.Value.ConfigMap, stored.Value.Text)
		}
	}
	for _, path := range f.KubeletFlagFiles() {
		if err := r.addFlagFile(f, path); err != nil {
			return nil, err
		}
	}
	r.addCgroups(f)
	r.addEtcd(f)
	return r, nil
}

// refusalOf returns a failure that lists each problem with its remedy.
func refusalOf(code kubeadmwrap.Code, message string, refusal *flagmap.Refusal) error {
	var all, hints []string
	for _, problem := range refusal.Problems {
		all = append(all, problem.String())
		hints = append(hints, problem.Word+": "+problem.Hint)
	}
	return &kubeadmwrap.Error{Code: code, Message: message + ": " + strings.Join(all, "; "), Hint: strings.Join(hints, "; "), Err: refusal}
}

// translate checks a document. No shim stands between an upgrade and what it reads, so a setting
// that would have to be translated blocks as much as one that is refused.
func (r *Review) translate(command, text string) (blockers []flagmap.Problem, out configfile.Result) {
	read := func(string) ([]byte, error) { return []byte(text), nil }
	out, err := configfile.Translate(r.Table, append(strings.Fields(command), "--config=stored"), configfile.Options{ReadFile: read, Upgrading: true})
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

// goneGatesPassIn are the releases whose upgrade only warns of a gate of kubeadm's own that it no longer has.
const goneGatesPassIn flagmap.Releases = "1.21+"

func (r *Review) addConfigMap(command, name, text string) {
	place := func(p flagmap.Problem) flagmap.Problem {
		p.File = "configmap/" + name
		p.Hint += " (kubectl -n kube-system edit configmap " + name + ")"
		return p
	}
	stored, _ := document.Parse(text)                              // The translation reports one that is malformed.
	isNextStep := r.Table.Version().Minor() <= r.cluster.Minor()+1 // Each upgrade stores its own newest API version.
	blockers, out := r.translate(command, text)
	for _, change := range out.Changes {
		isOldAPIVersion := strings.HasPrefix(change.From, "kubeadm.k8s.io/") && change.Cause.Kind != flagmap.CauseIgnored
		if isOldAPIVersion && isNextStep {
			blockers = append(blockers, change.Problem())
		}
	}
	for _, p := range blockers {
		isKubeadmsGate := stored.Text("kind") == document.ClusterKind && stored.Get("featureGates."+p.Word) != nil
		isGoneGate := isKubeadmsGate && slices.ContainsFunc(out.Changes, func(c flagmap.Change) bool {
			return c.Action == flagmap.ActionDrop && c.From == p.Word
		})
		if isGoneGate && goneGatesPassIn.Contains(r.Table.Version()) {
			r.Deprecated = append(r.Deprecated, place(p))
		} else {
			r.Blockers = append(r.Blockers, place(p))
		}
	}
	for _, change := range out.Deprecated {
		r.Deprecated = append(r.Deprecated, place(change.Problem()))
	}
}

// removedByUpgrade are flags in kubeadm-flags.env that kubeadm takes out itself, as it enters those releases.
var removedByUpgrade = []struct {
	flag string
	on   flagmap.Releases
}{{"pod-infra-container-image", "1.35+"}}

// leftByUpgrade returns the flags of a file that are still there when the release starts.
func (r *Review) leftByUpgrade(path string, flags []facts.KubeletFlag) []facts.KubeletFlag {
	for _, removed := range removedByUpgrade {
		if path == facts.KubeletEnv && removed.on.Contains(r.Table.Version()) && (r.isResumed || !removed.on.Contains(r.from)) {
			flags = slices.DeleteFunc(slices.Clone(flags), func(flag facts.KubeletFlag) bool { return flag.Name == removed.flag })
		}
	}
	return flags
}

func (r *Review) addFlagFile(f *facts.Facts, path string) error {
	read := f.KubeletFlags(path)
	if read.Unreadable() {
		return failure.System(read.Err)
	}
	socket := ""
	if path == facts.KubeletEnv {
		socket = f.RuntimeSocket() // It is checked once.
	}
	for _, p := range r.blockingFlags(r.leftByUpgrade(path, read.Value), socket) {
		p.File = path
		r.Blockers = append(r.Blockers, p)
	}
	return nil
}

// flagsAPIVersion is one in which the kubelet's flags are a mapping.
const flagsAPIVersion = "kubeadm.k8s.io/v1beta3"

// blockingFlags checks the kubelet's flags as the kubeletExtraArgs of a document that has one on each line.
// A mapping has no room for a flag that is repeated, and the last one wins.
func (r *Review) blockingFlags(all []facts.KubeletFlag, socket string) []flagmap.Problem {
	text := fmt.Sprintf("apiVersion: %s\nkind: JoinConfiguration\nnodeRegistration:\n  criSocket: %q\n  kubeletExtraArgs:\n", flagsAPIVersion, socket)
	linesAbove := strings.Count(text, "\n")
	var flags []facts.KubeletFlag
	for i, flag := range all {
		if !slices.ContainsFunc(all[i+1:], func(later facts.KubeletFlag) bool { return later.Name == flag.Name }) {
			flags = append(flags, flag)
			text += fmt.Sprintf("    %q: %q\n", flag.Name, flag.Value)
		}
	}
	blockers, _ := r.translate("join", text)
	for i, p := range blockers {
		blockers[i].Line = 1
		if index := p.Line - linesAbove - 1; index >= 0 {
			blockers[i].Line = flags[index].Line
		}
	}
	return blockers
}

// needCgroupV2 are the releases whose kubelet does not start on cgroup v1, unless it is told to.
const needCgroupV2 flagmap.Releases = "1.35+"

func (r *Review) addCgroups(f *facts.Facts) {
	if !needCgroupV2.Contains(r.Table.Version()) || !f.UsesCgroupV1() {
		return
	}
	stored, _ := document.Parse(f.Stored(document.KubeletKind).Value.Text) // One that cannot be read allows nothing.
	if stored.Get("failCgroupV1") == false || f.KubeletFlag("fail-cgroupv1") == "false" {
		return
	}
	r.Blockers = append(r.Blockers, flagmap.Problem{
		File: "/sys/fs/cgroup", Word: "cgroup v1", Reason: "from 1.35 the kubelet does not start on it",
		Hint:  "boot the machine with cgroup v2; or set `failCgroupV1: false` in the KubeletConfiguration, and upgrade with --ignore-preflight-errors=SystemVerification",
		Cause: flagmap.Cause{Kind: flagmap.CauseRemoved, Release: "1.35"},
	})
}

// bringEtcd36 are the releases that install etcd 3.6.
const bringEtcd36 flagmap.Releases = "1.34+"

// oldestSafeEtcd is the first 3.5 that carries no removed member over into 3.6.
const oldestSafeEtcd = "3.5.26"

func (r *Review) addEtcd(f *facts.Facts) {
	if !bringEtcd36.Contains(r.Table.Version()) || f.Manifest(facts.Etcd).Absent() {
		return
	}
	safe, _ := flagmap.ParseVersion(oldestSafeEtcd)
	for _, member := range f.Etcd().Value {
		if v, err := flagmap.ParseVersion(member.Version); err == nil && v.Compare(safe) < 0 {
			r.Risks = append(r.Risks, flagmap.Problem{
				File: facts.ManifestPath(facts.Etcd), Word: "etcd " + member.Version,
				Reason: "on the way to 3.6, a member that was removed or promoted long ago can come back and stop etcd",
				Hint:   "take a snapshot; better, first bring every member to " + oldestSafeEtcd + " or later with etcd.local.imageTag and `ensure config`, and then take that field out again",
				Cause:  flagmap.Cause{Release: "1.34"},
			})
			return
		}
	}
}
