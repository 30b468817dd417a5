package goals

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/private"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// A Param is a parameter of a goal: a flag on the command line, and an argument of `call`.
type Param struct {
	Name     string // The flag, without its leading dashes.
	Argument string // The name in `call`, if that is not Name with underscores.
	Operand  bool   // On the command line it is a bare word, not a flag. Only for a goal that takes no arguments of kubeadm's.
	// OrOperand lets the value of a flag be given as a bare word too, among kubeadm's arguments.
	OrOperand bool
	Required  bool
	Default   string
	Help      string // A word in backquotes names the value.
	Example   string // A good value, for hints. Each kind has a general one.

	// The method of ParamSet that declares the parameter sets these.
	Kind Kind
	set  func(text string, in Input) error
}

// Placeholder returns the word that stands for an operand in help and messages.
func (p Param) Placeholder() string { return strings.ToUpper(cmp.Or(p.Argument, p.Name)) }

// A Kind tells an entrance how to collect a parameter's value, and names the value in help.
type Kind string

// The kinds. An entrance collects all but the first three as plain text.
const (
	KindSwitch   Kind = "switch"
	KindJoinData Kind = "join data"
	KindList     Kind = "list"
	KindText     Kind = "string"
	KindCount    Kind = "number"
	KindDuration Kind = "duration"
	KindVersion  Kind = "version"
)

// A ParamSet collects a goal's parameters. Each method declares one, and returns where its value
// will be. A parameter that is not given and has no default has the zero value.
type ParamSet struct {
	all  []Param
	test *bool
}

// declare adds a parameter. An error of parse continues a sentence that starts with the
// parameter's name, and quotes no value that could be a secret.
func declare[T any](s *ParamSet, p Param, kind Kind, example string, parse func(string, Input) (T, error)) *T {
	value := new(T)
	p.Kind = kind
	p.Example = cmp.Or(p.Example, p.Default, example)
	p.set = func(text string, in Input) (err error) {
		*value, err = parse(text, in)
		return err
	}
	s.all = append(s.all, p)
	return value
}

// read gives every parameter its value, and returns the words that were not an operand of the goal.
func (s *ParamSet) read(goalTitle, kubeadmCommand string, in Input) (otherArgs []string, err error) {
	otherArgs = in.Args
	for _, p := range s.all {
		text, given := in.Values[p.Name]
		if p.Operand && len(otherArgs) > 0 && !strings.HasPrefix(otherArgs[0], "-") {
			text = otherArgs[0]
			given = true
			otherArgs = otherArgs[1:]
		}
		name := in.Entrance.Spell(p)
		if p.OrOperand && !given {
			text, otherArgs = cutOperand(kubeadmCommand, otherArgs)
			given = text != ""
			if given {
				name = "the " + string(p.Kind)
			}
		}
		hint := "for example: " + in.Entrance.spellWith(p, p.Example)
		if p.Operand && in.Entrance == CommandLine {
			hint = "for example: " + goalTitle + " " + p.Example
		}
		switch {
		case p.Required && text == "":
			return nil, usageError(goalTitle+" needs "+name, hint)
		case given, p.Kind == KindJoinData:
			err = p.set(text, in)
		case p.Default != "":
			err = p.set(p.Default, in)
		}
		if err != nil {
			return nil, usageError(name+" "+err.Error(), hint)
		}
	}
	return otherArgs, nil
}

// cutOperand takes the operand out of the arguments of a kubeadm command, if they have exactly one.
func cutOperand(command string, args []string) (operand string, rest []string) {
	path := strings.Fields(command)
	call := cmdline.Parse(slices.Concat(path, args))
	operands := call.Operands()
	if len(operands) != 1 {
		return "", args
	}
	call.Remove("")
	return operands[0], call.Words()[len(path):]
}

// Switch declares a parameter that is on or off.
func (s *ParamSet) Switch(p Param) *bool {
	return declare(s, p, KindSwitch, "", func(text string, _ Input) (bool, error) { return text == "true", nil })
}

// Text declares a parameter that takes any text.
func (s *ParamSet) Text(p Param) *string {
	return declare(s, p, KindText, "VALUE", func(text string, _ Input) (string, error) { return text, nil })
}

// Count declares a whole number that is not negative.
func (s *ParamSet) Count(p Param) *int {
	return declare(s, p, KindCount, "3", func(text string, _ Input) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return 0, errors.New("is not a whole number")
		}
		if n < 0 {
			return 0, errors.New("is negative")
		}
		return n, nil
	})
}

// Version declares a Kubernetes version.
func (s *ParamSet) Version(p Param) *flagmap.Version {
	return declare(s, p, KindVersion, "v1.37.2", func(text string, _ Input) (flagmap.Version, error) {
		return flagmap.ParseVersion(text)
	})
}

// Duration declares a duration that is not negative.
func (s *ParamSet) Duration(p Param) *time.Duration {
	return declare(s, p, KindDuration, "5m", parseDuration)
}

// PositiveDuration declares a duration that is longer than zero.
func (s *ParamSet) PositiveDuration(p Param) *time.Duration {
	return declare(s, p, KindDuration, "5m", func(text string, in Input) (time.Duration, error) {
		d, err := parseDuration(text, in)
		if err == nil && d == 0 {
			return 0, errors.New("is not positive")
		}
		return d, err
	})
}

// Lifetime declares the life of a token: at least a second, or 0, which becomes [kubeadmwrap.Forever].
func (s *ParamSet) Lifetime(p Param) *time.Duration {
	return declare(s, p, KindDuration, "1h", func(text string, in Input) (time.Duration, error) {
		d, err := parseDuration(text, in)
		switch {
		case err != nil:
			return 0, err
		case d == 0:
			return kubeadmwrap.Forever, nil
		case d < time.Second:
			return 0, errors.New("is shorter than a second")
		}
		return d, nil
	})
}

// ItemSeparator stands between the items of a list in [Input.Values]. No argument can have it.
const ItemSeparator = "\x00"

// largestFile is far more than any file that a component's flag names.
const largestFile = 4 << 20

// Files declares a list of DEST=SOURCE, and returns the content of each source by its destination.
func (s *ParamSet) Files(p Param) *map[string][]byte {
	return declare(s, p, KindList, "/etc/kubernetes/audit/policy.yaml=policy.yaml", func(text string, _ Input) (map[string][]byte, error) {
		files := map[string][]byte{}
		for item := range strings.SplitSeq(text, ItemSeparator) {
			place, source, _ := strings.Cut(item, "=")
			if _, isRepeated := files[place]; isRepeated || place == "" || source == "" || strings.Contains(item, "\n") {
				return nil, errors.New("takes DEST=SOURCE, with the paths of two files, and each DEST once")
			}
			content, err := private.ReadAtMost(source, largestFile)
			if err != nil {
				return nil, fmt.Errorf("has a source that cannot be used: %w", err)
			}
			files[place] = content
		}
		return files, nil
	})
}

// File declares the path of a file, and returns its content.
func (s *ParamSet) File(p Param) *[]byte {
	return declare(s, p, KindText, "", func(path string, _ Input) ([]byte, error) {
		content, err := private.ReadAtMost(path, largestFile)
		if err != nil {
			return nil, fmt.Errorf("cannot be used: %w", err)
		}
		return content, nil
	})
}

// JoinData declares that the goal takes what join-info prints: from stdin under --stdin, and in
// `call` as the argument join_info.
func (s *ParamSet) JoinData(help string) *JoinData {
	p := joinDataParam()
	p.Help = help
	return declare(s, p, KindJoinData, "", func(_ string, in Input) (JoinData, error) { return in.JoinData, nil })
}

func joinDataParam() Param { return Param{Name: "stdin", Argument: "join_info"} }

func parseDuration(text string, in Input) (time.Duration, error) {
	d, err := words.ParseDuration(text)
	if err != nil && in.Entrance == Call {
		// Salt's YAML turns 24:00:00 into a number of seconds. On the command line a bare number
		// stays an error, since someone who types --min-valid 30 does not mean seconds.
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil {
		return 0, errors.New("is not a duration")
	}
	if d < 0 {
		return 0, errors.New("is negative")
	}
	return d, nil
}
