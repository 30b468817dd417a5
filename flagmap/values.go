package flagmap

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

func (t *translator) translateSkippedPhases() {
	if !t.call.Command.Knows("skip-phases") {
		return
	}
	given := t.call.List("skip-phases")
	var phases []string
	added := map[string]bool{}
	add := func(phase string) {
		if !added[phase] {
			added[phase] = true
			phases = append(phases, phase)
		}
	}
	exists := func(phase string) bool {
		r := t.find(skipRules, t.call.Command, phase)
		return r == nil || t.in(r.in)
	}

	before := len(t.out.Changes)
	for _, phase := range given {
		switch r := t.find(skipRules, t.call.Command, phase); {
		case r == nil:
			add(phase)
		case t.in(r.in):
			add(phase)
			t.noteDeprecation(r, phase, r.to)
			// Where the work is shared between the old phase and the new, both have to be skipped.
			if twin := t.find(skipTwins, t.call.Command, phase); twin != nil && t.in(twin.in) && !slices.Contains(given, twin.to) {
				add(twin.to)
				t.change(ActionAdd, "", "--skip-phases="+twin.to, twin.note)
			}
		case r.to != "" && exists(r.to):
			add(r.to)
			t.changeFor(t.cause(r), ActionRename, phase, r.to, t.why(r))
		case r.drop != "" && (r.dropIf == nil || r.dropIf(t, phase)):
			t.changeFor(t.cause(r), ActionDrop, phase, "", t.why(r)+"; "+r.drop)
		default:
			t.refuseFor(t.cause(r), phase, "as a phase to skip, "+t.why(r), r.hint)
		}
	}
	if len(t.out.Changes) > before {
		t.setOrRemove("skip-phases", cmdline.JoinList(phases))
	}
}

func skipsKubeletStart(t *translator, _ string) bool { return t.skipsAny("kubelet-start") }

func (t *translator) skipsAny(phases ...string) bool {
	return slices.ContainsFunc(t.call.List("skip-phases"), func(phase string) bool { return slices.Contains(phases, phase) })
}

func (t *translator) setOrRemove(flag, value string) {
	if value == "" {
		t.call.Remove(flag)
	} else {
		t.call.Set(flag, value)
	}
}

// A gateRule is one of kubeadm's own feature gates. Outside its releases kubeadm behaves as if
// the gate had a fixed value: that value is dropped, and the other one refused.
type gateRule struct {
	name          string
	in            Releases
	before, after bool
	field         string // If set, the config field that does the other value's job afterwards.
	dualStackOnly bool   // Afterwards, its value makes no difference to a single-stack cluster.
	hint          string
	evidence      evidence
}

func (t *translator) translateGates() {
	value := t.call.Get("feature-gates") // kubeadm reads only the last occurrence.
	if value == "" || !t.call.Command.Knows("feature-gates") {
		return
	}
	var kept []string
	var folded Fold
	changed := false
	items := strings.Split(value, ",")
	last := map[string]int{}
	for at, item := range items {
		name, _, _ := strings.Cut(item, "=")
		last[strings.TrimSpace(name)] = at
	}
	for at, item := range items {
		name, text, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		on, err := strconv.ParseBool(strings.TrimSpace(text))
		i := slices.IndexFunc(gateRules, func(r gateRule) bool { return r.name == name })
		if i < 0 || err != nil || t.in(gateRules[i].in) {
			kept = append(kept, item)
			continue
		}
		r := &gateRules[i]
		why := r.in.Why(t.version)
		cause := r.in.Cause(t.version)
		early := cause.Kind == CauseAdded
		switch {
		case early && on == r.before, !early && on == r.after:
			changed = true
			t.changeFor(cause, ActionDrop, name, "", "feature gate "+why+"; this release always behaves as with "+strconv.FormatBool(on))
		case at < last[name]:
			changed = true
			t.changeFor(cause, ActionDrop, name, "", "feature gate "+why+"; a later value overrides this one")
		case !early && r.dualStackOnly && t.call.Command.Is("init *") && t.call.Get("config") != "":
			kept = append(kept, item) // It is folded into the file, and checked beside the subnets there.
		case !early && r.dualStackOnly && t.isSingleStack():
			changed = true
			t.changeFor(cause, ActionDrop, name, "", "feature gate "+why+"; no subnet is dual-stack, so it changes nothing")
		case !early && r.field != "":
			kept = append(kept, item)
			folded = Fold{Reason: "feature gate " + name + " " + why + "; it is now " + r.field, Cause: cause}
		default:
			t.refuseFor(cause, name, "feature gate "+why+"; this release always behaves as with "+strconv.FormatBool(!on),
				cmp.Or(r.hint, "remove the gate if that is acceptable, or use a release that has it"))
		}
	}
	if folded != (Fold{}) {
		t.call.Remove("feature-gates")
		t.fold(folded.Cause, cmdline.Flag("feature-gates", strings.Join(kept, ",")), folded.Reason)
	} else if changed {
		t.setOrRemove("feature-gates", strings.Join(kept, ","))
	}
}

// isSingleStack reports whether the call is known to name no pair of subnets.
func (t *translator) isSingleStack() bool {
	if t.call.Command.Is("upgrade *") { // Its subnets are in the cluster.
		return false
	}
	return !strings.Contains(t.call.Get("pod-network-cidr")+t.call.Get("service-cidr"), ",")
}

func (t *translator) translateValues() {
	for i, arg := range t.call.Args {
		if !t.call.Command.Knows(arg.Flag) {
			continue
		}
		switch arg.Flag {
		case "cri-socket":
			t.call.Args[i] = t.translateSocket(arg)
		case "patches", "experimental-patches":
			t.checkPatches(arg.Value)
		case "ignore-preflight-errors":
			if slices.ContainsFunc(cmdline.SplitList(arg.Value), func(name string) bool { return strings.EqualFold(name, "true") }) {
				t.warn("--ignore-preflight-errors True ignores nothing: it takes the names of checks, such as Swap")
			}
		}
	}
}

func (t *translator) translateSocket(arg cmdline.Arg) cmdline.Arg {
	socket, hasScheme := strings.CutPrefix(arg.Value, "unix://")
	switch {
	case socket != dockershimSocket:
	case t.in(dockershimBuiltIn):
		if hasScheme {
			t.change(ActionValue, arg.Value, socket, "with a scheme, this release takes Docker for a remote runtime")
			return arg.As(arg.Flag, socket)
		}
	case t.opts.SocketWorks != nil && t.opts.SocketWorks(socket): // Another runtime serves the old path.
	case t.in(dockershimWithOldKubelet):
		t.warn(arg.Value + " works only with a kubelet older than 1.24; " + dockershimHint)
	case t.call.Command.Is(socketWriters...):
		t.refuseFor(dockershimBuiltIn.Cause(t.version), arg.Value, "dockershim was "+dockershimBuiltIn.Why(t.version), dockershimHint)
	default:
		t.warn(arg.Value + ": dockershim was " + dockershimBuiltIn.Why(t.version) + "; " + dockershimHint)
	}
	return arg
}

// checkPatches refuses a patch that the call is meant to apply, and that the release would skip with a mere warning.
func (t *translator) checkPatches(dir string) {
	t.askedVersion = true // Whatever the directory holds today.
	targets, _ := t.patchTargets(dir)
	for _, target := range targets {
		r := t.find(patchTargetRules, t.call.Command, target)
		if r != nil && !t.in(r.in) && !t.skipsAny(r.phases...) {
			t.refuseFor(t.cause(r), path.Join(dir, target+"*"), "patch target "+t.why(r), r.hint)
		}
	}
}

// patchTargets returns the targets of the patches in dir that not every release knows.
func (t *translator) patchTargets(dir string) (targets []string, ok bool) {
	if t.opts.ListDir == nil {
		return nil, false
	}
	names, err := t.opts.ListDir(dir)
	for _, r := range patchTargetRules {
		if slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(name, r.word) && (path.Ext(name) == ".yaml" || path.Ext(name) == ".json")
		}) {
			targets = append(targets, r.word)
		}
	}
	return targets, err == nil
}
