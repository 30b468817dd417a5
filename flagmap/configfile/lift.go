package configfile

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// lift puts a field on the command line as a flag, where it is then translated like any other.
// The caller removes the field.
func (e *editor) lift(d *document, path, flag string, why reason) {
	key, node := entry(d.root, path)
	if node == nil {
		return
	}
	value := plain(node)
	if node.Kind == yaml.SequenceNode {
		value = cmdline.JoinList(texts(node))
	}
	drop := func(because string) {
		e.changeFor(why.cause, d, key, flagmap.ActionDrop, path, "", why.text+"; "+because)
	}
	given, isGiven := e.call.Value(flag)
	if flag == "patches" && !isGiven {
		given, isGiven = e.call.Value("experimental-patches")
	}
	command := e.call.Command

	switch {
	case isEmpty(node):
		drop("it is empty")
	case flag == "dry-run" && value != "false" && !command.Knows(flag) && command.Is("init *", "join *", "upgrade *", "alpha *"):
		e.refuseFor(why.cause, key, path, why.text+", and this command has no --dry-run", "this release would act for real; rehearse on a spare host")
	case !command.Knows(flag) && !command.Is("kubeconfig user"),
		flag == "dry-run" && command.Is("token *"):
		drop("this command does not use it")
	case flag == "ignore-preflight-errors":
		names := slices.Concat(e.call.List(flag), texts(node))
		if slices.ContainsFunc(names, isAll) {
			names = []string{"all"}
		}
		e.call.Set(flag, cmdline.JoinList(names))
		e.changeFor(why.cause, d, key, flagmap.ActionFold, path, cmdline.Spell(flag), why.text)
	case isGiven && (flag == "skip-phases" || flag == "dry-run" || component.SameValue(given, value)):
		drop(cmdline.Spell(flag) + " is given")
	case isGiven:
		fieldWriter{editor: e, flag: cmdline.Spell(flag)}.contradicts(key, path, given, value)
	default:
		e.call.Set(flag, value)
		e.changeFor(why.cause, d, key, flagmap.ActionFold, path, cmdline.Spell(flag), why.text)
	}
}

func isAll(check string) bool { return strings.EqualFold(check, "all") }

// replaceByFlags turns the whole file into flags, if the release's command cannot read it.
// It reports whether it did.
func (e *editor) replaceByFlags() bool {
	command, v := e.call.Command, e.table.Version()
	upgrade := e.doc(upgradeKind)
	takesConfig := e.table.Accepts(command.Path, "config")
	why := reason{text: "this release's command reads no such file"}

	switch {
	case !e.table.Accepts(command.Path):
		return false
	case command.Is(onUpgrade...) && upgrade == nil && e.in(upgradeKindIn) && e.docs[0].isConfig():
		e.refuse(e.docs[0].root, "--config", "from 1.30 an upgrade reads only an UpgradeConfiguration, and cannot reconfigure the cluster",
			"edit the kubeadm-config ConfigMap first, then upgrade without this file")
	case command.Is(onUpgrade...) && upgrade != nil && (!takesConfig || !e.in(upgradeKindIn)):
		e.liftDocument(upgrade, outside(upgradeKindIn, v))
	case takesConfig:
		return false
	case command.Is(onReset...) && e.doc(resetKind) != nil:
		e.liftDocument(e.doc(resetKind), outside(resetKindIn, v))
	case command.Is("init phase certs sa"):
		e.liftOnly(why, "cert-dir")
	case command.Is("kubeconfig user", "alpha kubeconfig user"):
		e.liftOnly(why, "cert-dir", "apiserver-advertise-address", "apiserver-bind-port")
		for _, field := range [][2]string{{"controlPlaneEndpoint", ""}, {"clusterName", "kubernetes"}} {
			if value := e.field(clusterKind, field[0]); value != "" && value != field[1] {
				e.refuseFor(why.cause, get(e.doc(clusterKind).root, field[0]), field[0], why.text+", and has no flag for this", "remove the field, and edit the printed kubeconfig")
			}
		}
	default:
		return false
	}
	e.out.Changes = append(e.out.Changes, flagmap.Change{Action: flagmap.ActionDrop, From: "--config", Reason: why.text + "; its settings are passed as flags"})
	e.call.Remove("config")
	e.docs = nil
	e.reshaped = false
	return true
}

// liftOnly lifts the few fields that a command uses of a cluster's configuration.
func (e *editor) liftOnly(why reason, flags ...string) {
	for f := range e.flagFields {
		if d := e.doc(f.kind); d != nil && slices.Contains(flags, f.flag) {
			e.lift(d, f.path, f.flag, why)
		}
	}
	if d := e.doc(initKind); d != nil {
		if on, _ := truth(get(d.root, "dryRun")); on && e.call.Command.Knows("dry-run") {
			e.lift(d, "dryRun", "dry-run", why)
		}
	}
}

// liftDocument lifts all that the command reads of a ResetConfiguration or an UpgradeConfiguration.
func (e *editor) liftDocument(d *document, why reason) {
	why.text = d.kind + " was " + why.text
	if e.in(ownReleases(d.kind)) {
		why = reason{text: "this phase takes no --config"}
	}
	if d.kind == upgradeKind {
		field := e.section() + ".kubernetesVersion"
		if key, version := entry(d.root, field); version != nil && version.Value != "" && e.call.Operands() == nil {
			e.call.Args = append(e.call.Args, cmdline.Operand(version.Value))
			e.changeFor(why.cause, d, key, flagmap.ActionFold, field, version.Value, why.text)
		}
	}
	for f := range e.flagFields {
		e.lift(d, f.path, f.flag, why)
	}
	for r, value := range d.fields {
		if strings.HasPrefix(r.path, "timeouts") || (e.inSection(r.path) && !e.hasFlag(r.path)) {
			e.dropField(d, r, value, why)
		}
	}
}

func (e *editor) hasFlag(path string) bool {
	for f := range e.flagFields {
		if f.path == path {
			return true
		}
	}
	return false
}
