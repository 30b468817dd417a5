package goal

import (
	"errors"
	"fmt"
	"path"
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
	Risks      []flagmap.Problem // The upgrade, or a client after it, may fail for them.

	node          *facts.Facts
	call          upgradeCall
	from, cluster flagmap.Version
	isResumed     bool // The manifests may be of the new release already, and the kubelet's files not.
}

// An upgradeCall is what a review has to know of kubeadm's arguments.
type upgradeCall struct {
	patchDir         string
	ignored, skipped []string // Preflight checks, and phases.
}

func (c upgradeCall) ignores(check string) bool { return coversCheck(c.ignored, check) }

func newReview(f *facts.Facts, table flagmap.Table) *Review {
	v := readVersions(f, table.Version(), table.Version())
	return &Review{Table: table, node: f, from: v.from, cluster: v.cluster, isResumed: f.Journal.Upgrading()}
}

// ReviewFor reviews the cluster's stored configurations, its addons and its clients, and the node's files and its machine.
// It fails if a setting cannot be read.
func ReviewFor(f *facts.Facts, table flagmap.Table) (*Review, error) {
	return reviewCall(f, table, upgradeCall{patchDir: f.Journal.Patches})
}

func reviewCall(f *facts.Facts, table flagmap.Table, call upgradeCall) (*Review, error) {
	if f.Role() == facts.NoRole {
		return nil, failure.New(failure.NotInCluster, "this node is in no cluster", "run it on a node of the cluster")
	}
	if config := f.StoredConfig(); !config.Known() {
		return nil, failure.Unreachable(config.Err())
	}
	r := newReview(f, table)
	r.call = call
	commands := [][2]string{{document.ClusterKind, "init"}, {document.KubeletKind, "init"}, {document.ProxyKind, "init"}}
	if f.Role() == facts.Worker { // Its upgrade reads the ClusterConfiguration too, and sets up no component from it.
		commands = [][2]string{{document.ClusterKind, "init phase certs all"}, {document.KubeletKind, "init"}}
	}
	for _, row := range commands {
		switch stored := f.Stored(row[0]); {
		case stored.Unreadable():
			return nil, failure.Unreachable(stored.Err())
		case stored.Known():
			r.addConfigMap(row[1], stored.OrZero().ConfigMap, stored.OrZero().Text)
		}
	}
	for _, path := range f.KubeletFlagFiles() {
		if err := r.addFlagFile(f, path); err != nil {
			return nil, err
		}
	}
	if err := r.addDropIns(); err != nil {
		return nil, err
	}
	r.addCgroups()
	if f.Role() == facts.ControlPlane {
		r.addTwins()
		r.addEtcd()
		r.addCoreDNS()
		r.addRemovedAPIs()
	}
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
	return r.translateWith(strings.Fields(command), text, configfile.Options{})
}

// reviewed is the name under which a translation knows the document.
const reviewed = "stored"

func (r *Review) translateWith(args []string, text string, options configfile.Options) (blockers []flagmap.Problem, out configfile.Result) {
	options.ReadFile = func(string) ([]byte, error) { return []byte(text), nil }
	options.Upgrading = true
	out, err := configfile.Translate(r.Table, append(args, "--config="+reviewed), options)
	var refusal *flagmap.Refusal
	if errors.As(err, &refusal) {
		blockers = refusal.Problems
	}
	for _, change := range out.Changes {
		if blocks(change) && change.File != "" { // The rest are of the arguments.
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
	r.addDocument(command, text, "configmap/"+name, " (kubectl -n kube-system edit configmap "+name+")")
}

// addDocument reviews a document that is kept in a file or a ConfigMap.
func (r *Review) addDocument(command, text, place, howToEdit string) {
	add := func(list *[]flagmap.Problem, p flagmap.Problem) {
		if p.File == reviewed || p.File == "" {
			p.File = place
			p.Hint += howToEdit
		}
		p.Word = mask.Masker{}.Text(p.Word)
		*list = append(*list, p)
	}
	stored, _ := document.Parse(text) // The translation reports one that is malformed.
	args, options := strings.Fields(command), configfile.Options{}
	if stored.Text("kind") == document.ClusterKind && r.node.Role() == facts.ControlPlane { // So that all of a component's settings are seen together.
		options = readingFrom(r.node)
		if r.node.Patches(r.call.patchDir).OrZero() != nil {
			args = append(args, "--patches="+r.call.patchDir)
		}
	}
	blockers, out := r.translateWith(args, text, options)

	isNextStep := r.Table.Version().Minor() <= r.cluster.Minor()+1 // Each upgrade stores its own newest API version.
	for _, change := range out.Changes {
		isOldAPIVersion := strings.HasPrefix(change.From, "kubeadm.k8s.io/") && change.Cause.Kind != flagmap.CauseIgnored && isNextStep
		isGateNowField := strings.HasPrefix(change.From, "featureGates.") && change.Action == flagmap.ActionMove
		if isOldAPIVersion || isGateNowField {
			blockers = append(blockers, change.Problem())
		}
	}
	for _, p := range blockers {
		isKubeadmsGate := stored.Text("kind") == document.ClusterKind && stored.Get("featureGates."+p.Word) != nil
		isGoneGate := isKubeadmsGate && slices.ContainsFunc(out.Changes, func(c flagmap.Change) bool {
			return c.Action == flagmap.ActionDrop && c.From == p.Word
		})
		if isGoneGate && goneGatesPassIn.Contains(r.Table.Version()) {
			add(&r.Risks, p)
		} else {
			add(&r.Blockers, p)
		}
	}
	for _, p := range out.Cautions {
		isMounted := p.File != reviewed && path.Dir(p.File) != r.call.patchDir
		if isMounted && p.Cause.Kind == flagmap.CauseRemoved {
			add(&r.Blockers, p)
		} else {
			add(&r.Risks, p)
		}
	}
	for _, change := range out.Deprecated {
		add(&r.Deprecated, change.Problem())
	}
}

// readingFrom lets a translation read the node's patches, and the files that flags name.
func readingFrom(f *facts.Facts) configfile.Options {
	return configfile.Options{
		Upgrading:      true,
		ReadReferenced: func(path string) ([]byte, error) { return f.Content(path).OrZero(), f.Content(path).Err() },
		ListDir:        func(dir string) ([]string, error) { return f.Names(dir).OrZero(), f.Names(dir).Err() },
	}
}

func (r *Review) addDropIns() error {
	dropIns := r.node.KubeletDropIns()
	switch {
	case dropIns.Unreadable():
		return failure.System(dropIns.Err())
	case dropIns.Absent():
		r.Blockers = append(r.Blockers, flagmap.Problem{
			File: r.node.KubeletDropInDir(), Word: "config-dir", Reason: "the kubelet exits at its next start, since this directory is missing",
			Hint: "put it back, or take the flag out", Cause: flagmap.Cause{Kind: flagmap.CauseConflict},
		})
	}
	for _, file := range dropIns.OrZero() {
		content, err := r.node.Content(file).Get()
		if err != nil {
			return failure.System(err)
		}
		r.addDocument("init", string(content), file, "")
	}
	return nil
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
		return failure.System(read.Err())
	}
	socket := ""
	if path == facts.KubeletEnv {
		socket = f.RuntimeSocket() // It is checked once.
	}
	for _, p := range r.blockingFlags(r.leftByUpgrade(path, read.OrZero()), socket) {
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
