package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/settings"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// The formats that every command has.
const (
	formatText = "text"
	formatJSON = "json"
)

// formatVariable sets the default format, and only where stdout is a terminal. So a pipe or a program still gets JSON.
const formatVariable = settings.EnvPrefix + "FORMAT"

// anywhereFlags may stand before or after any of the shim's own commands, since kubeadm has none like them.
var anywhereFlags = []string{"format", "timeout", "help"}

// sharedFlags returns the flags that the program and each of its own commands take.
func (a *app) sharedFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubeadm-shim", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.Usage = func() {}
	flags.SortFlags = false
	flags.String("format", "", "`format` of the output: text for people, or json")
	flags.Var((*durationValue)(&a.timeout), "timeout", "stop after this long: SIGTERM, then SIGKILL ten seconds later")
	flags.BoolP("help", "h", false, "print this help")
	settings.DeclareFlags(flags)
	return flags
}

// globalFlags returns the flags that stand before the command.
func (a *app) globalFlags() *pflag.FlagSet {
	flags := a.sharedFlags()
	flags.Bool("version", false, "print the shim's version and the releases that it covers")
	flags.String("completion", "", "print the completion script for a `shell`: bash, zsh or fish")
	return flags
}

func declareJSONFlag(flags *pflag.FlagSet) { flags.Bool("json", false, "the same as --format json") }

func isOn(flags *pflag.FlagSet, name string) bool {
	on, _ := flags.GetBool(name) // One that is not declared is off.
	return on
}

// chooseFormat sets a.format. Of the flags, a later set beats an earlier one. A bad value leaves the default in force.
func (a *app) chooseFormat(c command, flagSets ...*pflag.FlagSet) error {
	a.format = formatJSON
	if c.printsText {
		a.format = formatText
	}
	var err error
	if value := os.Getenv(formatVariable); value != "" && isTerminal(a.stdout) {
		err = a.setFormat(formatVariable, value, []string{formatText, formatJSON})
	}
	for _, flags := range flagSets {
		if flags.Changed("format") {
			err = a.setFormat("--format", flags.Lookup("format").Value.String(), c.formats())
		}
		if isOn(flags, "json") {
			if a.format == c.extraFormat {
				err = cmp.Or(err, usageError("--json and --format "+a.format+" exclude each other", "keep one"))
			}
			a.format = formatJSON
		}
	}
	return err
}

func (a *app) setFormat(source, value string, formats []string) error {
	if !slices.Contains(formats, value) {
		return usageError(source+" is "+value, "use "+words.List(formats, "or"))
	}
	a.format = value
	return nil
}

func (c command) formats() []string {
	return append([]string{formatText, formatJSON}, strings.Fields(c.extraFormat)...)
}

func asksForJSON(args []string) bool {
	line := strings.Join(args, " ") + " "
	return slices.ContainsFunc([]string{"--json ", "--json=true ", "--format json ", "--format=json "}, func(flag string) bool {
		return strings.Contains(line, flag)
	})
}

// flagError returns the failure for flags that do not parse. For a mistyped flag, its hint begins with the nearest one.
func flagError(parseErr error, flags *pflag.FlagSet, hint string) error {
	var unknown *pflag.NotExistError
	if errors.As(parseErr, &unknown) {
		if meant := words.Meant(unknown.GetSpecifiedName(), flagNames(flags)); meant != "" {
			hint = didYouMean("--"+meant) + " " + hint
		}
	}
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUsage, Message: parseErr.Error(), Hint: hint}
}

func flagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}

// A durationValue is a flag that also takes days.
type durationValue time.Duration

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) String() string {
	if *d == 0 {
		return ""
	}
	return words.Duration(time.Duration(*d))
}

func (d *durationValue) Set(text string) error {
	parsed, err := words.ParseDuration(text)
	if err != nil {
		return errors.New("it is not a duration such as 90s, 10m or 1d")
	}
	*d = durationValue(parsed)
	return nil
}
