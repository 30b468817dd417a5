package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

const help = `Flags:
  -v, --v Level                number for the log level verbosity
      --profiling              Enable profiling. See also
                               --contention-profiling.
      --feature-gates mapStringBool   Options are:
                APIListChunking=true|false (BETA - default=true)
                kube:WatchList=true|false (ALPHA - default=false)
      --controllers strings    A list of controllers to enable.
                All controllers: attachdetach, ttl-after-finished
                Disabled-by-default controllers: tokencleaner (default [*])
      --enable-admission-plugins strings   Comma-delimited list of admission plugins: AlwaysAdmit, Priority. The order
  --name 'default'
`

func TestHelpIsRead(t *testing.T) {
	assert.Equal(t, []string{"controllers", "enable-admission-plugins", "feature-gates", "name", "profiling", "v"}, listedFlags(help))
	assert.Equal(t, []string{"attachdetach", "ttl-after-finished"}, listedControllers(help))
	assert.Equal(t, []string{"AlwaysAdmit", "Priority"}, listedPlugins(help))
	assert.Equal(t, answers{
		"APIListChunking": {Verdict: accepted.Accepted, Stage: "beta", Default: "true"},
		"WatchList":       {Verdict: accepted.Accepted, Stage: "alpha", Default: "false"},
	}, gatesInHelp(help))
}

func TestStoppedAt(t *testing.T) {
	flags := []string{"log_dir", "port", "v"}
	for _, c := range []struct {
		output    string
		index     int
		isUnknown bool
	}{
		{`Error: unknown flag: --port`, 1, true},
		{`flag provided but not defined: -port`, 1, true},
		{`err="failed to parse kubelet flag: invalid argument \"x\" for \"-v, --v\" flag: no"`, 2, false},
		{`invalid argument "0" for "--log-dir" flag: no`, 0, false},
		{`invalid value "0" for flag -port: no`, 1, false},
		{`Error: unknown flag: --other`, -1, true},
		{`segmentation fault`, -1, false},
	} {
		index, isUnknown := stoppedAt(unescapeQuotes(c.output), flags)
		assert.Equal(t, c.index, index, c.output)
		assert.Equal(t, c.isUnknown, isUnknown, c.output)
	}
}

func TestErrorsAreRead(t *testing.T) {
	assert.Equal(t, []string{"A", "B"},
		blamedGates(`[cannot set feature gate A to false, feature is locked to true, unrecognized feature gate: B]`))

	apis := []string{"apps/v1", "apps/v9", "gone.io/v1", "gone.io/v2"}
	assert.Equal(t, []string{"gone.io/v1", "gone.io/v2"}, blamedAPIs(`err="unknown api groups gone.io"`, apis))
	assert.Equal(t, []string{"apps/v9"}, blamedAPIs(`group version apps/v9 that has not been registered`, apis))

	fields := []string{"ipvs.tcpTimeout", "nftables.syncPeriod"}
	assert.Equal(t, fields[:1], blamedFields(`ReadObject: found unknown field: tcpTimeout, error found in`, fields))
	assert.Equal(t, fields[1:], blamedFields(`unknown field "nftables.syncPeriod", unknown field "zzNoSuchField"`, fields))

	values := []string{"audit-log-mode=batch", "authorization-mode=RBAC", "authorization-mode=Old"}
	assert.Equal(t, values[2:], blamedValues(`Error: authorization-mode "Old" is not a valid mode`, values))
}

// fakeSieve stands for a program that names the first name that starts with "bad", or else prints last.
func fakeSieve(last string) sieve {
	return sieve{
		start: func(names []string) (string, error) {
			if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, "bad") }); i >= 0 {
				return "unknown: " + names[i] + "\n", nil
			}
			return last, nil
		},
		blamed: captures(`unknown: (\w+)`),
		passed: regexp.MustCompile(`ready`),
	}
}

func TestSiftFindsEveryBlamedName(t *testing.T) {
	found, err := acceptedUnlessBlamed(fakeSieve("ready"), []string{"bad1", "good", "bad2"}, "badControl")
	require.NoError(t, err)
	assert.Equal(t, answers{
		"bad1": {Verdict: accepted.Rejected},
		"bad2": {Verdict: accepted.Rejected},
		"good": {Verdict: accepted.Accepted},
	}, found)
}

func TestSiftAcceptsNothingWithoutEvidence(t *testing.T) {
	names := []string{"good"}
	_, err := fakeSieve("out of memory").sift(names)
	assert.ErrorContains(t, err, "cannot classify")
	_, err = fakeSieve("unknown: other").sift(names)
	assert.ErrorContains(t, err, `"other" was not given`)
	_, err = fakeSieve("ready").siftWithControl(names, "control")
	assert.ErrorContains(t, err, "was not blamed")

	broken := sieve{start: func([]string) (string, error) { return "", errors.New("no answer") }}
	_, err = broken.sift(names)
	assert.ErrorContains(t, err, "no answer")
}

func TestOccurring(t *testing.T) {
	names := []string{"First", "Firstly", "Inner", "Last", "Lastly", "x", "z"}
	assert.Equal(t, []string{"First", "Inner", "Last", "x"}, occurring(names, []byte("FirstxInnerLast")))
}

func TestRounds(t *testing.T) {
	assert.Equal(t, [][]string{{"a=1", "b=1"}, {"a=2"}}, rounds([]string{"a=1", "a=2", "b=1"}, settingOf))
}

func TestEveryCandidateIsRecorded(t *testing.T) {
	for _, s := range surveys {
		known, err := knownNames(s, nil)
		require.NoError(t, err)
		for _, component := range s.components {
			history, err := accepted.LoadHistory(component)
			require.NoError(t, err)
			recorded := history.Names(s.kind)
			missing := slices.DeleteFunc(known.of(s.kind, component), func(name string) bool { return slices.Contains(recorded, name) })
			assert.Empty(t, missing, "%s, %s: run `make harvest RELEASE=all`", component, s.kind)
		}
	}
}

func TestNoValueIsTriedForACloudProvider(t *testing.T) {
	assert.NotContains(t, enums, "cloud-provider")
	_, err := probeFlagValues(&program{}, []string{"cloud-provider=external"}, options{})
	assert.ErrorContains(t, err, "no row")
}
