package configfile

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// flagFields yields the flags that have a field for this call, each with its whole path.
func (e *editor) flagFields(yield func(flagField) bool) { e.fieldsOf(flagFields)(yield) }

// fieldsOf yields the rows that concern this call, each with its whole path.
func (e *editor) fieldsOf(rows []flagField) iter.Seq[flagField] {
	command := e.call.Command
	return func(yield func(flagField) bool) {
		for _, f := range rows {
			applies := command.Is(f.on...)
			if f.on == nil {
				applies = !command.Is(onUpgrade...) && e.uses(f.kind)
			}
			if f.kind == upgradeKind {
				f.path = e.section() + "." + f.path
			}
			if applies && !yield(f) {
				return
			}
		}
	}
}

// section returns the part of UpgradeConfiguration that an upgrade command reads.
func (e *editor) section() string {
	section, _, _ := strings.Cut(strings.TrimPrefix(e.call.Command.Path, "upgrade "), " ")
	return section
}

// fileAPI returns the API version for a document that is added to the file.
func (e *editor) fileAPI() api {
	for _, d := range e.docs {
		if d.api != 0 && ownReleases(d.kind) == "" {
			return d.api
		}
	}
	return e.newestAPI()
}

// fold puts into the documents the flags that were taken off the line.
func (e *editor) fold(line flagmap.Translation) {
	folds := slices.Clone(line.Folds)
	for f := range e.flagFields {
		var values []string
		var why reason
		folds = slices.DeleteFunc(folds, func(fold flagmap.Fold) bool {
			if fold.Flag == f.flag {
				values = append(values, fold.Value)
				why = reason{text: fold.Reason, cause: fold.Cause}
			}
			return fold.Flag == f.flag
		})
		if values != nil {
			e.foldFlag(f, values, why)
		}
	}
	for _, fold := range folds {
		e.problems = append(e.problems, flagmap.Problem{Word: cmdline.Spell(fold.Flag), Reason: fold.Reason + ", and no field does the same",
			Hint: "leave it out, or pass the file's settings as flags instead", Cause: fold.Cause})
	}
	if e.call.Command.Is(onJoin...) && e.doc(joinKind) != nil {
		e.foldAddress(line.NeedsConfig)
	}
	if line.NeedsConfig && e.name == "" && e.call.Command.Is("kubeconfig user", "alpha kubeconfig user") {
		// The version has no part in the result, but without one kubeadm asks the internet for it.
		if d := e.ensure(clusterKind, e.fileAPI()); e.table.Version().HasPatch() {
			put(d.root, "kubernetesVersion", str(e.table.Version().String()))
		}
	}
}

func (e *editor) foldFlag(f flagField, values []string, why reason) {
	version := e.fileAPI()
	if ownReleases(f.kind) != "" {
		version = v1beta4
	}
	d := e.ensure(f.kind, version)
	if d.api != 0 && d.api < f.since {
		e.convert(true)
	}
	flag, value := cmdline.Spell(f.flag), values[len(values)-1]
	change := flagmap.Change{Action: flagmap.ActionFold, From: flag, To: f.kind + "." + f.path, Reason: why.text, Cause: why.cause}

	switch {
	case strings.HasPrefix(f.path, "controlPlane.") && get(d.root, "controlPlane") == nil:
		change.Action = flagmap.ActionDrop
		change.To = ""
		change.Reason += "; a worker's join does not use it"
	case strings.HasPrefix(f.path, "bootstrapTokens.0."):
		e.foldValue(d, flag, strings.Replace(f.path, "0", e.tokenIndex(d, f.flag, value), 1), f.form, values)
	case f.flag == "token":
		e.foldJoinToken(d, value)
	default:
		e.foldValue(d, flag, f.path, f.form, values)
	}
	d.edited = true
	e.out.Changes = append(e.out.Changes, change)
}

// tokenIndex picks the entry of bootstrapTokens that --token names, or else the first.
func (e *editor) tokenIndex(d *document, flag, value string) string {
	if tokens := get(d.root, "bootstrapTokens"); flag == "token" && tokens != nil {
		e.token = max(0, slices.IndexFunc(tokens.Content, func(n *yaml.Node) bool { return text(n, "token") == value }))
	}
	return strconv.Itoa(e.token)
}

// foldJoinToken fills the two tokens of a join, except those that their own flags have set.
func (e *editor) foldJoinToken(d *document, token string) {
	byFlag := func(flag string) bool {
		return slices.ContainsFunc(e.out.Changes, func(c flagmap.Change) bool { return c.Action == flagmap.ActionFold && c.From == flag })
	}
	discovers := get(d.root, "discovery.file") == nil && !byFlag("--discovery-token")
	if discovers {
		e.foldValue(d, "--token", discoveryToken, asString, []string{token})
	}
	if text(d.root, tlsBootstrapToken) == "" || (!discovers && !byFlag("--tls-bootstrap-token")) {
		e.foldValue(d, "--token", tlsBootstrapToken, asString, []string{token})
	}
}

// foldAddress deals with join's operand, which kubeadm ignores beside --config.
func (e *editor) foldAddress(folding bool) {
	d, operands := e.doc(joinKind), e.call.Operands()
	if len(operands) == 0 || get(d.root, "discovery.file") != nil {
		return
	}
	if there := get(d.root, discoveryAddress); there != nil && there.Value != "" && !folding {
		if there.Value != operands[0] {
			e.warn(there, discoveryAddress, "kubeadm joins "+there.Value+" and ignores the address "+operands[0]+" on the command line")
		}
		return
	}
	e.foldValue(d, "the address", discoveryAddress, asString, operands[:1])
	e.call.Remove("")
	d.edited = true
	e.out.Changes = append(e.out.Changes, flagmap.Change{Action: flagmap.ActionFold, From: operands[0], To: joinKind + "." + discoveryAddress, Reason: "ignored beside --config"})
}
