package configfile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// A callPair is two calls, each with its config file in the short form of file.
type callPair struct{ callA, fileA, callB, fileB string }

// equalDigests says which of the two digests are equal: "both", "written", "translated" or "neither".
func equalDigests(a, b *Settings) string {
	writtenA, translatedA := a.WrittenDigest(), a.TranslatedDigest()
	writtenB, translatedB := b.WrittenDigest(), b.TranslatedDigest()
	switch {
	case writtenA == writtenB && translatedA == translatedB:
		return "both"
	case writtenA == writtenB:
		return "written"
	case translatedA == translatedB:
		return "translated"
	}
	return "neither"
}

func assertEqualDigests(t *testing.T, want string, pairs []callPair) {
	t.Helper()
	for _, p := range pairs {
		assert.Equal(t, want, equalDigests(settingsOf(t, p.callA, p.fileA), settingsOf(t, p.callB, p.fileB)), "%q", p)
	}
}

const (
	initWithFile = "init --config f"
	joinWithFile = "join --config f"
)

func TestDigestsIgnoreSecretsAndOrder(t *testing.T) {
	assertEqualDigests(t, "both", []callPair{
		{"init", "", "init --token t --token-ttl 1h --certificate-key k --upload-certs --skip-token-print --skip-certificate-key-print", ""},
		{"init", "", "init --dry-run -v5 --ignore-preflight-errors all", ""},
		{"join a:1 --token t --discovery-token-ca-cert-hash h", "", "join b:1 --discovery-token u --tls-bootstrap-token w --discovery-token-unsafe-skip-ca-verification", ""},
		{"join a:1 --control-plane --certificate-key k", "", "join --discovery-file d --control-plane --certificate-key l", ""},
		{"init --node-name n --cert-dir /d", "", "init --cert-dir=/d --node-name=n", ""},
		{"init --config a", "4 Init", "init --config b", "4 Init"},

		{initWithFile, "2 Init bootstrapTokens: [{token: t}]; certificateKey: k", initWithFile, "2 Init"},
		{initWithFile, "4 Init dryRun: true; timeouts: {discovery: 1m}", initWithFile, "4 Init"},
		{joinWithFile, "3 Join discovery: {tlsBootstrapToken: t}; controlPlane: {certificateKey: k}", joinWithFile, "3 Join controlPlane: {}"},
		{initWithFile, "3 Init | 3 Cluster clusterName: c; imageRepository: r", initWithFile, "3 Cluster imageRepository: 'r' # Ours.; clusterName: c | 3 Init"},
	})
}

func TestSecondDigestSurvivesRewriting(t *testing.T) {
	const oldArgs = " Cluster apiServer: {extraArgs: {a: b}}"
	const newArgs = "4 Cluster apiServer: {extraArgs: [{name: a, value: b}]}"
	assertEqualDigests(t, "translated", []callPair{
		{"init --experimental-patches /p", "", "init --patches /p", ""},
		{"init --experimental-upload-certs", "", "init --upload-certs", ""},
		{"join a:1 --experimental-control-plane", "", "join a:1 --control-plane", ""},
		{initWithFile, "1" + oldArgs, initWithFile, newArgs},
		{initWithFile, "2" + oldArgs, initWithFile, newArgs},
		{initWithFile, "3" + oldArgs, initWithFile, newArgs},
	})
}

// The stored journal-init-halfway-config has the digest of such a call, so this cannot change.
func TestRefusedCallKeepsItsSpellingInTheDigests(t *testing.T) {
	assertEqualDigests(t, "neither", []callPair{
		{initWithFile + " --experimental-patches /p", "4 Init", initWithFile + " --patches /p", "4 Init"},
	})
}

func TestDigestsChangeWithASetting(t *testing.T) {
	assertEqualDigests(t, "neither", []callPair{
		{"init", "", "init --node-name n", ""},
		{"init --service-cidr 10.0.0.0/16", "", "init --service-cidr 10.1.0.0/16", ""},
		{"init --service-cidr 10.0.0.0/16", "", "init --pod-network-cidr 10.0.0.0/16", ""},
		{"init --experimental-patches /a", "", "init --experimental-patches /b", ""},
		{"init", "", "init --skip-phases addon", ""},
		{"join a:1", "", "join a:1 --control-plane", ""},
		{initWithFile + " --patches /a", "4 Init", initWithFile + " --patches /b", "4 Init"},

		{initWithFile, "1 Cluster networking: {dnsDomain: a}", initWithFile, "1 Cluster networking: {dnsDomain: b}"},
		{initWithFile, "4 Init | 4 Kubelet maxPods: 50", initWithFile, "4 Init | 4 Kubelet maxPods: 60"},
		{joinWithFile, "4 Join", joinWithFile, "4 Join controlPlane: {certificateKey: k}"},
		{initWithFile, "4 Cluster unknown: {1: a}", initWithFile, "4 Cluster unknown: {1: b}"},

		// A component's flag may have the name of one of kubeadm's that does not count.
		{initWithFile, "3 Cluster scheduler: {extraArgs: {config: /a}}", initWithFile, "3 Cluster scheduler: {extraArgs: {config: /b}}"},
		{joinWithFile, "2 Join nodeRegistration: {kubeletExtraArgs: {v: '2'}}", joinWithFile, "2 Join nodeRegistration: {kubeletExtraArgs: {v: '4'}}"},
	})
}

// kubeadm reads the escape \/ in JSON, and the YAML parser does not.
func TestDigestsOfJSONWithEscapedSlashes(t *testing.T) {
	withSubnet := func(subnet string) *Settings {
		return settingsWithText(t, initWithFile, `{"apiVersion": "kubeadm.k8s.io\/v1beta3", "kind": "ClusterConfiguration", "networking": {"podSubnet": "`+subnet+`"}}`)
	}
	assert.Equal(t, "neither", equalDigests(withSubnet(`10.0.0.0\/16`), withSubnet(`10.1.0.0\/16`)))
}

func TestDigestsOfFilesFromOtherEditors(t *testing.T) {
	for version := range strings.SplitSeq("1234", "") {
		text := file(version + " Init nodeRegistration:;   name: first | " + version + " Cluster controlPlaneEndpoint: e")
		for form, saved := range savedForms(text) {
			assert.Equal(t, "both", equalDigests(settingsWithText(t, initWithFile, text), settingsWithText(t, initWithFile, saved)), "v1beta%s, %s", version, form)
		}
	}
}

// Journals hold the first digest too, so a change to this value is a change to their format.
func TestFirstDigestIsFixed(t *testing.T) {
	s := settingsOf(t, "init --config f --experimental-patches /p --token t", "2 Init certificateKey: k | 2 Cluster apiServer: {extraArgs: {v: '2'}}")
	written := s.WrittenDigest()
	assert.Equal(t, "53554b77a00eb0cf15cd36be6a7986802b0bff0e7ece2f622db13f8868587b47", written)
}

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, into))
}

func TestSecondDigestIsTheOneInStoredJournals(t *testing.T) {
	origins, err := filepath.Glob(repo.Path("fixtures", "stored", "1d251dd", "journal-*.origin.json"))
	require.NoError(t, err)
	require.NotEmpty(t, origins)
	for _, path := range origins {
		name := strings.TrimSuffix(path, ".origin.json")
		t.Run(filepath.Base(name), func(t *testing.T) {
			var origin struct {
				Files map[string]string
				Calls []struct{ Args []string }
			}
			readJSON(t, path, &origin)
			var journal struct{ Settings string }
			readJSON(t, name+".json", &journal)

			args := origin.Calls[0].Args // The init or join. An upgrade keeps its digest.
			args = args[slices.Index(args, "ensure")+1:]
			s, err := ReadSettings(args, Options{ReadFile: func(path string) ([]byte, error) { return []byte(origin.Files[path]), nil }})
			require.NoError(t, err)
			translated := s.TranslatedDigest()
			assert.Equal(t, journal.Settings, translated)
		})
	}
}

// The first release refused these for the reading table, so they went into its digest as written.
func TestSecondDigestOfCallsThatWereOnceRefused(t *testing.T) {
	for _, c := range []struct{ call, file string }{
		{"init --feature-gates IPv6DualStack=false --experimental-patches /p", ""},
		{"init --feature-gates {'IPv6DualStack':False}", ""},
		{"init --feature-gates EtcdLearnerMode=false,EtcdLearnerMode=true", ""},
		{"init --cri-socket /var/run/dockershim.sock --cri-socket s", ""},
		{initWithFile, "2 Cluster featureGates: {IPv6DualStack: false}"},
		{initWithFile, "3 Cluster apiServer: {extraArgs: {emulated-version: '1.32', feature-gates: AuthorizeWithSelectors=false}}"},
		{initWithFile, "3 Cluster apiServer: {extraArgs: {feature-gates: 'SidecarContainers=false,SidecarContainers=true'}}"},
	} {
		s := settingsOf(t, c.call, c.file)
		assert.True(t, s.WasTranslatedTo(firstDigest(s.args, s.file)), "%q", c)
		assert.False(t, s.WasTranslatedTo(firstDigest(append(s.args, "--node-name=other"), s.file)), "%q", c)
	}
}

func TestSecondDigestOfASettingThatOnceHadNoRule(t *testing.T) {
	const gate = "Cluster apiServer: {extraArgs: {feature-gates: AdvancedAuditing=true}}"
	converted := "4 Cluster apiServer: {extraArgs: [{name: feature-gates, value: AdvancedAuditing=true}]}"
	s := settingsOf(t, initWithFile, "3 "+gate)
	today := s.TranslatedDigest()
	before := firstDigest(s.args, []byte(file(converted)))
	assert.NotEqual(t, before, today)
	assert.True(t, s.WasTranslatedTo(before))
}
