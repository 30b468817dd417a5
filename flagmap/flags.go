package flagmap

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
)

// accepts reports whether the release has the flag on the call's command.
func (t *translator) accepts(flag string) bool {
	r := t.find(flagRules, t.call.Command, flag)
	return t.call.Command.Knows(flag) && (r == nil || t.in(r.in))
}

// dropOverridden takes out each flag that would go wrong although a later one overrides it.
func (t *translator) dropOverridden() {
	remaining := map[string]int{}
	for _, arg := range t.call.Args {
		remaining[arg.Flag]++
	}
	t.eachArg(func(arg cmdline.Arg) (cmdline.Arg, bool) {
		remaining[arg.Flag]--
		if remaining[arg.Flag] == 0 || !lastOneWins(arg.Flag) || !t.goesWrong(arg) {
			return arg, true
		}
		t.change(ActionDrop, arg.Name(), "", "a later "+arg.Name()+" overrides it")
		return arg, false
	})
}

// lastOneWins reports whether a flag that is repeated replaces its value, and does not add to it.
func lastOneWins(flag string) bool {
	if flag == "feature-gates" { // kubeadm takes this list as one string.
		return true
	}
	return flag != "" && !cmdline.IsList(flag) && !strings.HasSuffix(flag, "-extra-args")
}

// goesWrong reports whether the flag by itself is refused, or becomes one that cannot be overridden.
func (t *translator) goesWrong(arg cmdline.Arg) bool {
	call := &cmdline.Call{Command: t.call.Command, Args: []cmdline.Arg{arg}}
	if t.call.On("help") {
		call.Set("help", "true")
	}
	alone := translator{version: t.version, opts: t.opts, written: t.written, call: call}
	alone.translateSaltValues()
	alone.translateFlags()
	if !call.On("help") {
		alone.translateValues()
	}
	t.askedVersion = t.askedVersion || alone.askedVersion
	becomesList := slices.ContainsFunc(call.Args, func(a cmdline.Arg) bool { return !lastOneWins(a.Flag) })
	return alone.problems != nil || becomesList
}

func (t *translator) translateFlags() {
	skipsAllChecks := t.call.On("skip-preflight-checks") && t.written.Knows("skip-preflight-checks")
	t.eachArg(t.translateFlag)
	if skipsAllChecks && len(t.call.List("ignore-preflight-errors")) > 1 {
		t.change(ActionValue, "--ignore-preflight-errors", "--ignore-preflight-errors=all", "kubeadm rejects a name beside all")
		t.call.Set("ignore-preflight-errors", "all")
	}
}

func (t *translator) translateFlag(arg cmdline.Arg) (_ cmdline.Arg, keep bool) {
	command := t.call.Command
	if !command.Knows(arg.Flag) && !t.written.Knows(arg.Flag) && !t.written.Under("alpha phase") {
		return arg, true
	}
	r := t.find(flagRules, command, arg.Flag)
	var why string
	var cause Cause
	switch {
	case !command.Knows(arg.Flag): // It was left behind by a move.
		r = cmp.Or(t.find(flagRules, t.written, arg.Flag), r, t.find(flagRules, t.written, "*"))
		why = "not a flag of " + command.Path
		if r != nil && r.in != "" && !t.in(r.in) {
			why = t.why(r)
			cause = t.cause(r)
		}
		if r == nil && !t.written.Knows(arg.Flag) {
			return arg, true
		}
		r = cmp.Or(r, &rule{})
	case r == nil:
		return arg, true
	case r.in == "" && r.to == "":
		why = "never a flag of " + command.Path
	case t.in(r.in):
		t.noteDeprecation(r, arg.Name(), spell(r.to))
		return arg, true
	case t.in(r.inert) && t.call.On("help"):
		return arg, true
	default:
		why = t.why(r)
		cause = t.cause(r)
	}

	if renamed, ok := t.rename(r, arg); ok {
		to := renamed.Name()
		if r.toValue != nil {
			to += "=" + renamed.Value
		}
		t.changeFor(cause, ActionRename, arg.Name(), to, why)
		return renamed, true
	}
	if harmless, ok := t.harmless(r, arg); ok {
		t.changeFor(cause, ActionDrop, arg.Name(), "", why+"; "+harmless)
	} else if r.fold {
		t.fold(cause, arg, why)
	} else {
		t.refuseFor(cause, arg.Name(), why, cmp.Or(r.hint, "leave it out, or use a release that has it"))
	}
	return arg, false
}

func spell(flag string) string {
	if flag == "" {
		return ""
	}
	return cmdline.Spell(flag)
}

func (t *translator) rename(r *rule, arg cmdline.Arg) (_ cmdline.Arg, ok bool) {
	value, ok := arg.Value, r.to != "" && t.accepts(r.to)
	if ok && r.toValue != nil {
		value, ok = r.toValue(value)
	}
	if !ok {
		return arg, false
	}
	return arg.As(r.to, value), true
}

// harmless says why leaving the flag out changes nothing, if that is so.
func (t *translator) harmless(r *rule, arg cmdline.Arg) (string, bool) {
	value := arg.Value
	if cmdline.IsBool(arg.Flag) {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return "", false
		}
		value = strconv.FormatBool(on)
		if !on && !cmdline.IsOnByDefault(arg.Flag) {
			return "it was switched off", true
		}
	} else if strings.HasPrefix(value, "/") {
		value = path.Clean(value)
	}
	isHarmlessValue := r.dropFor == nil || slices.Contains(r.dropFor, value)
	if r.drop == "" || !isHarmlessValue {
		return "", false
	}
	return r.drop, r.dropIf == nil || r.dropIf(t, value)
}

func (t *translator) fold(cause Cause, arg cmdline.Arg, why string) {
	if !t.opts.Fold {
		t.refuseFor(cause, arg.Name(), why, "set it in a config file instead")
		return
	}
	t.out.NeedsConfig = true
	t.out.Folds = append(t.out.Folds, Fold{Flag: arg.Flag, Value: arg.Value, Reason: why, Cause: cause})
}

// separateFromConfig takes off the line each flag that may not stand beside --config, or that the
// file which is about to be added would silently override.
func (t *translator) separateFromConfig() {
	given := t.call.Get("config") != ""
	if !given && !t.out.NeedsConfig {
		return
	}
	command := t.call.Command
	checked := t.find(configCheckers, command, "config")
	t.eachArg(func(arg cmdline.Arg) (cmdline.Arg, bool) {
		if checked == nil || !t.in(checked.in) {
			loses := !given && t.find(overriddenByConfig, command, arg.Flag) != nil
			if loses {
				t.fold(Cause{}, arg, "the config file would override it")
			}
			return arg, !loses
		}
		if !command.Knows(arg.Flag) || t.allowedBesideConfig(arg.Flag) {
			return arg, true
		}
		const why = "not allowed beside --config"
		r := cmp.Or(t.find(flagRules, command, arg.Flag), &rule{})
		if renamed, ok := t.rename(r, arg); ok && t.allowedBesideConfig(renamed.Flag) {
			t.change(ActionRename, arg.Name(), renamed.Name(), why)
			return renamed, true
		}
		// Only the logging flags are harmless wherever they are dropped.
		if harmless, ok := t.harmless(r, arg); ok && cmdline.Lookup("").Knows(arg.Flag) {
			t.change(ActionDrop, arg.Name(), "", why+"; "+harmless)
		} else {
			t.fold(Cause{}, arg, why)
		}
		return arg, false
	})
}

func (t *translator) allowedBesideConfig(flag string) bool {
	r := t.find(besideConfig, t.call.Command, flag)
	return strings.HasPrefix(flag, "skip-") || (r != nil && t.in(r.in))
}

// The conditions and conversions that rules name.

func toAll(value string) (string, bool) {
	on, _ := strconv.ParseBool(value)
	return "all", on
}

func toAdminConf(dir string) (string, bool) { return path.Join(dir, "admin.conf"), true }

func toKubeconfigDir(file string) (string, bool) {
	return path.Dir(file), path.Base(file) == "admin.conf"
}

func namesThisMinor(t *translator, value string) bool {
	v, err := ParseVersion(value)
	return value == "" || (err == nil && t.in(Releases(v.minorRelease())))
}

func writesNoLogFile(t *translator, _ string) bool {
	return !t.call.On("alsologtostderr") && (!t.call.Has("logtostderr") || t.call.On("logtostderr"))
}

func holdsNoKubeletPatch(t *translator, dir string) bool {
	targets, ok := t.patchTargets(dir)
	return ok && !slices.Contains(targets, "kubeletconfiguration")
}
