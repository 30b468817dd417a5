package goals

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// The entrances rely on these rules, and the compiler cannot check them.
func TestRowsFollowTheRules(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"policy.yaml", "encryption.yaml"} { // Examples name them.
		require.NoError(t, os.WriteFile(name, nil, 0o600))
	}
	functions := map[string]bool{}
	isSwitchInEnsure := map[string]bool{}
	for _, goal := range Table() {
		assert.False(t, functions[goal.Function()], "%s is there twice", goal.Name)
		functions[goal.Function()] = true
		assert.NotNil(t, cmdline.Lookup(goal.Kubeadm), "%s: kubeadm has no such command", goal.Name)

		arguments := map[string]bool{}
		for _, p := range goal.Params() {
			name := goal.Name + " " + p.Name
			assert.False(t, arguments[Call.Spell(p)], "%s is there twice", name)
			arguments[Call.Spell(p)] = true
			assert.NotEmpty(t, p.Help, name)
			assert.NoError(t, p.set(p.Example, Input{}), "%s: its example or default is refused", name)
			assert.False(t, p.Operand && goal.Kubeadm != "", "%s: an operand cannot be told from kubeadm's words", name)
			if goal.OwnCommand {
				continue
			}
			isSwitch := p.Kind == KindSwitch || p.Kind == KindJoinData
			if elsewhere, seen := isSwitchInEnsure[p.Name]; seen {
				assert.Equal(t, elsewhere, isSwitch, "%s: a flag takes a value in every goal, or in none", name)
			}
			isSwitchInEnsure[p.Name] = isSwitch
		}
	}
}

// valueOf runs a goal that has one parameter, named max-age, and returns the value that it got.
func valueOf[T any](t *testing.T, kind func(*ParamSet, Param) *T, p Param, in Input) (any, error) {
	p.Name = "max-age"
	goal := Goal{Name: "sample", Define: func(params *ParamSet) RunFunc {
		value := kind(params, p)
		return func(context.Context, *Request) (Report, error) { return Report{Result: *value}, nil }
	}}
	report, err := goal.Run(t.Context(), kubeadmwrap.Client{}, in)
	return report.Result, err
}

func given(e Entrance, text string) Input {
	return Input{Entrance: e, Values: map[string]string{"max-age": text}}
}

func TestDurations(t *testing.T) {
	for _, c := range []struct {
		kind    func(*ParamSet, Param) *time.Duration
		text    string
		want    time.Duration
		refusal string
	}{
		{kind: (*ParamSet).Duration, text: "0", want: 0},
		{kind: (*ParamSet).Duration, text: "1h30m", want: 90 * time.Minute},
		{kind: (*ParamSet).Duration, text: "30d", want: 720 * time.Hour},
		{kind: (*ParamSet).Duration, text: "1.5d", refusal: "is not a duration"},
		{kind: (*ParamSet).Duration, text: "-1s", refusal: "is negative"},
		{kind: (*ParamSet).Duration, text: "soon", refusal: "is not a duration"},
		{kind: (*ParamSet).PositiveDuration, text: "1s", want: time.Second},
		{kind: (*ParamSet).PositiveDuration, text: "0s", refusal: "is not positive"},
		{kind: (*ParamSet).Lifetime, text: "0", want: kubeadmwrap.Forever},
		{kind: (*ParamSet).Lifetime, text: "1s", want: time.Second},
		{kind: (*ParamSet).Lifetime, text: "999ms", refusal: "is shorter than a second"},
		{kind: (*ParamSet).Lifetime, text: "-1ns", refusal: "is negative"},
	} {
		for entrance, name := range map[Entrance]string{CommandLine: "--max-age", Call: "max_age"} {
			got, err := valueOf(t, c.kind, Param{}, given(entrance, c.text))
			if c.refusal != "" {
				assert.EqualError(t, err, name+" "+c.refusal)
				assert.ErrorIs(t, err, kubeadmwrap.ErrUsage)
				continue
			}
			require.NoError(t, err, c.text)
			assert.Equal(t, c.want, got, c.text)
		}
	}
}

func TestABareNumberIsSecondsOnlyInCall(t *testing.T) {
	got, err := valueOf(t, (*ParamSet).Duration, Param{}, given(Call, "86400"))
	require.NoError(t, err)
	assert.Equal(t, 24*time.Hour, got)

	_, err = valueOf(t, (*ParamSet).Duration, Param{}, given(CommandLine, "30"))
	assert.EqualError(t, err, "--max-age is not a duration")
}

func TestAParameterThatIsNotGiven(t *testing.T) {
	got, err := valueOf(t, (*ParamSet).PositiveDuration, Param{Default: "2h"}, Input{})
	require.NoError(t, err)
	assert.Equal(t, 2*time.Hour, got)

	got, err = valueOf(t, (*ParamSet).Lifetime, Param{}, Input{})
	require.NoError(t, err)
	assert.Equal(t, time.Duration(0), got, "only a 0 that is given means forever")

	_, err = valueOf(t, (*ParamSet).Duration, Param{Required: true}, Input{Entrance: Call})
	assert.EqualError(t, err, "ensure_sample needs max_age")
}

func TestCounts(t *testing.T) {
	got, err := valueOf(t, (*ParamSet).Count, Param{}, given(Call, "7"))
	require.NoError(t, err)
	assert.Equal(t, 7, got)
	for text, want := range map[string]string{"-1": "max_age is negative", "1.5": "max_age is not a whole number"} {
		_, err := valueOf(t, (*ParamSet).Count, Param{}, given(Call, text))
		assert.EqualError(t, err, want)
	}
}

func TestFiles(t *testing.T) {
	source, large := filepath.Join(t.TempDir(), "a=b.yaml"), filepath.Join(t.TempDir(), "large")
	require.NoError(t, os.WriteFile(source, []byte("text"), 0o600))
	require.NoError(t, os.WriteFile(large, make([]byte, largestFile+1), 0o600))
	read := func(items ...string) (any, error) {
		return valueOf(t, (*ParamSet).Files, Param{}, given(CommandLine, strings.Join(items, ItemSeparator)))
	}
	got, err := read("/etc/a="+source, "/etc/b, c="+source)
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"/etc/a": []byte("text"), "/etc/b, c": []byte("text")}, got)

	for _, items := range [][]string{{"/etc/a"}, {"=" + source}, {"/etc/a=" + source, "/etc/a=" + source}, {"/etc/a=" + source + ".missing"}, {"/etc/a=" + large}} {
		_, err := read(items...)
		assert.ErrorIs(t, err, kubeadmwrap.ErrUsage, items)
	}
}
