package configfile

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// settingsWithText reads a call whose config file has this text.
func settingsWithText(t *testing.T, call, text string) *Settings {
	t.Helper()
	s, err := ReadSettings(strings.Fields(call), Options{ReadFile: func(string) ([]byte, error) { return []byte(text), nil }})
	require.NoError(t, err)
	return s
}

// settingsOf reads a call whose config file, if it has one, is given in the short form of file.
func settingsOf(t *testing.T, call, short string) *Settings {
	t.Helper()
	if short == "" {
		return settingsWithText(t, call, "")
	}
	return settingsWithText(t, call, file(short))
}

// savedForms returns the text as different editors would save it.
func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{"CRLF": crlf, "BOM": "\uFEFF" + text, "BOM and CRLF": "\uFEFF" + crlf}
}

func TestSettingByFlagOrInEachAPIVersion(t *testing.T) {
	for _, c := range []struct{ command, name, value, versions, doc string }{
		{"init", "kubernetes-version", "v1.34.3", "1234", "Cluster kubernetesVersion: v1.34.3"},
		{"init", "control-plane-endpoint", "e:6443", "1234", "Cluster controlPlaneEndpoint: e:6443"},
		{"init", "pod-network-cidr", "10.244.0.0/16", "1234", "Cluster networking: {podSubnet: 10.244.0.0/16}"},
		{"init", "apiserver-bind-port", "8443", "1234", "Init localAPIEndpoint: {bindPort: 8443}"},
		{"init", "node-name", "007", "1234", "Init nodeRegistration: {name: '007'}"},
		{"init", "cri-socket", "unix:///run/c.sock", "1234", "Init nodeRegistration: {criSocket: 'unix:///run/c.sock'}"},
		{"init", "token", "abc", "1234", "Init bootstrapTokens: [{token: abc}, {token: def}]"},
		{"init", "certificate-key", "k", "234", "Init certificateKey: k"},
		{"init", "patches", "/p", "34", "Init patches: {directory: /p}"},
		{"init", "dry-run", "true", "4", "Init dryRun: yes"},
		{"join", "control-plane", "true", "1234", "Join controlPlane: {}"},
		{"join", "node-name", "w", "1234", "Join nodeRegistration: {name: w}"},
		{"join", "token", "abc", "1234", "Join discovery: {bootstrapToken: {token: abc}}"},
		{"join", "apiserver-advertise-address", "192.0.2.1", "1234", "Join controlPlane: {localAPIEndpoint: {advertiseAddress: 192.0.2.1}}"},
		{"join", "certificate-key", "k", "234", "Join controlPlane: {certificateKey: k}"},
		{"join", "patches", "/p", "34", "Join patches: {directory: /p}"},
		{"reset", "cert-dir", "/d", "4", "Reset certificatesDir: /d"},
		{"reset", "force", "true", "4", "Reset force: True"},
		{"upgrade apply", "etcd-upgrade", "false", "4", "Upgrade apply: {etcdUpgrade: off}; node: {etcdUpgrade: on}"},
		{"upgrade node", "patches", "/n", "4", "Upgrade apply: {patches: {directory: /a}}; node: {patches: {directory: /n}}"},
	} {
		t.Run(c.command+" "+c.name, func(t *testing.T) {
			ways := map[string]*Settings{"flag": settingsOf(t, c.command+" --"+c.name+"="+c.value, "")}
			for version := range strings.SplitSeq(c.versions, "") {
				ways["v1beta"+version] = settingsOf(t, c.command+" --config f", version+" "+c.doc)
			}
			for way, s := range ways {
				assert.True(t, s.Has(c.name), way)
				assert.Equal(t, c.value, s.Value(c.name), way)
				assert.Equal(t, c.value == "true", s.On(c.name), way)
			}

			unset := settingsOf(t, c.command, "")
			assert.False(t, unset.Has(c.name))
			assert.Empty(t, unset.Value(c.name))
			assert.False(t, unset.On(c.name))
		})
	}
}

func TestSettingsValue(t *testing.T) {
	const address = "4 Join discovery: {bootstrapToken: {apiServerEndpoint: 'file:1'}}"
	for _, c := range []struct{ call, file, name, want string }{
		// Old spellings.
		{"init --experimental-patches /p", "", "patches", "/p"},
		{"init --experimental-upload-certs", "", "upload-certs", "true"},
		{"join a:1 --experimental-control-plane", "", "control-plane", "true"},
		{"join a:1 --experimental-control-plane=false", "", "control-plane", "false"},
		{"upgrade node --experimental-patches /p", "", "patches", "/p"},
		{"init --config f --experimental-patches /p", "2 Init", "patches", "/p"},
		{"init --config f --experimental-upload-certs", "1 Init", "upload-certs", "true"},
		{"join --config f --experimental-control-plane", "1 Join", "control-plane", "true"},

		// Old spellings in a call that today's kubeadm cannot run.
		{"init --experimental-kustomize /k --experimental-patches /p", "", "patches", "/p"},
		{"init --experimental-kustomize /k --experimental-upload-certs", "", "upload-certs", "true"},
		{"join a:1 --experimental-kustomize /k --experimental-control-plane", "", "control-plane", "true"},

		// A flag beside --config.
		{"init --config f --node-name flag", "4 Init nodeRegistration: {name: file}", "node-name", "flag"},
		{"init --config f --node-name=", "4 Init nodeRegistration: {name: file}", "node-name", "file"},
		{"init --config f --dry-run=false", "4 Init dryRun: true", "dry-run", "false"},
		{"init --config f --control-plane-endpoint flag", "3 Cluster", "control-plane-endpoint", "flag"},
		{"init --config f --control-plane-endpoint flag", "3 Cluster clusterName: c; imageRepository: r", "image-repository", "r"},
		{"init --config f --patches /flag", "3 Init patches: {directory: /file}", "patches", "/flag"},
		{"init --config f --token a --token b", "4 Init", "token", "b"},
		{"init --node-name a --node-name b", "", "node-name", "b"},

		// Join's address.
		{"join line:1", "", "", "line:1"},
		{"join -- line:1", "", "", "line:1"},
		{"join line:1 line:2", "", "", "line:1"},
		{"join --config f", address, "", "file:1"},
		{"join line:1 --config f", address, "", "file:1"},
		{"join line:1 --config f", "4 Join", "", "line:1"},
		{"join line:1 --config f", "4 Join discovery: {bootstrapToken: {apiServerEndpoint: ''}}", "", "line:1"},

		// Each command reads its own document.
		{"init --config f", "4 Join nodeRegistration: {name: joiner} | 4 Init nodeRegistration: {name: first}", "node-name", "first"},
		{"join --config f", "4 Init nodeRegistration: {name: first} | 4 Join nodeRegistration: {name: joiner}", "node-name", "joiner"},
		{"reset --config f", "4 Cluster certificatesDir: /cluster | 4 Reset certificatesDir: /reset", "cert-dir", "/reset"},
	} {
		assert.Equal(t, c.want, settingsOf(t, c.call, c.file).Value(c.name), "%s with %s", c.call, c.file)
	}
}

func TestSettingsHas(t *testing.T) {
	for _, c := range []struct {
		call, file, name string
		want             bool
	}{
		// Empty or false.
		{"init --node-name=", "", "node-name", true},
		{"init --upload-certs=false", "", "upload-certs", true},
		{"init --config f", "4 Cluster controlPlaneEndpoint: ''", "control-plane-endpoint", true},
		{"init --config f", "4 Init dryRun: false", "dry-run", true},

		// Null is the same as absent.
		{"init --config f", "4 Cluster controlPlaneEndpoint:", "control-plane-endpoint", false},
		{"join --config f", "4 Join controlPlane: null", "control-plane", false},

		// The command ignores the document.
		{"init --config f", "4 Join nodeRegistration: {name: n}", "node-name", false},
		{"init --config f", "4 Reset dryRun: true | 4 Upgrade apply: {dryRun: true}", "dry-run", false},
		{"join --config f", "4 Init dryRun: true | 4 Join", "dry-run", false},
		{"join --config f", "4 Cluster kubernetesVersion: v1.34.3 | 4 Join", "kubernetes-version", false},
		{"reset --config f", "4 Cluster certificatesDir: /d", "cert-dir", false},
		{"upgrade node --config f", "4 Init patches: {directory: /p}", "patches", false},
		{"upgrade node --config f", "4 Upgrade apply: {dryRun: true}", "dry-run", false},

		// kubeadm ignores a field that the API version lacks.
		{"init --config f", "3 Init dryRun: true", "dry-run", false},
		{"init --config f", "2 Init skipPhases: [addon]", "skip-phases", false},

		{"join a:1", "", "", true},
		{"join -- a:1", "", "", true},
		{"join --token t", "", "", false},
	} {
		assert.Equal(t, c.want, settingsOf(t, c.call, c.file).Has(c.name), "%s with %s", c.call, c.file)
	}
}

func TestSettingsList(t *testing.T) {
	for _, c := range []struct{ call, file, name, want string }{
		{"init", "", "skip-phases", ""},
		{"init --skip-phases preflight,addon --skip-phases upload-certs", "", "skip-phases", "preflight addon upload-certs"},
		{"init --config f", "3 Init skipPhases: [preflight, addon]", "skip-phases", "preflight addon"},
		{"join --config f", "4 Init skipPhases: [addon] | 4 Join skipPhases: [preflight]", "skip-phases", "preflight"},
		{"join --config f", "1 Join discovery: {bootstrapToken: {caCertHashes: [a, b]}}", "discovery-token-ca-cert-hash", "a b"},

		// The flag replaces the file's list, unless it is empty.
		{"init --config f --skip-phases preflight", "4 Init skipPhases: [addon]", "skip-phases", "preflight"},
		{"init --config f --skip-phases=", "4 Init skipPhases: [addon]", "skip-phases", "addon"},

		// Both add to the list.
		{"init --config f --apiserver-cert-extra-sans a,b", "1 Cluster apiServer: {certSANs: [b, c]}", "apiserver-cert-extra-sans", "a b c"},
		{"init --config f --ignore-preflight-errors A", "2 Init nodeRegistration: {ignorePreflightErrors: [B]}", "ignore-preflight-errors", "A B"},
		{"join --config f --ignore-preflight-errors A", "4 Join nodeRegistration: {ignorePreflightErrors: [B]}", "ignore-preflight-errors", "A B"},
		{"reset --config f --ignore-preflight-errors A", "4 Reset ignorePreflightErrors: [B]", "ignore-preflight-errors", "A B"},

		// Items with a name and a value.
		{"init --feature-gates RootlessControlPlane=true", "", "feature-gates", "RootlessControlPlane=true"},
		{"init --config f", "3 Cluster featureGates: {RootlessControlPlane: yes}", "feature-gates", "RootlessControlPlane=true"},
		{"init --apiserver-extra-args a=1,b=2", "", "apiserver-extra-args", "a=1 b=2"},
		{"init --config f", "3 Cluster apiServer: {extraArgs: {a: '1', b: '2'}}", "apiserver-extra-args", "a=1 b=2"},
		{"init --config f", "4 Cluster apiServer: {extraArgs: [{name: a, value: '1'}, {name: a, value: '2'}]}", "apiserver-extra-args", "a=1 a=2"},
		{"init --config f --apiserver-extra-args a=flag", "3 Cluster apiServer: {extraArgs: {a: file, b: file}}", "apiserver-extra-args", "a=flag b=file"},
	} {
		assert.Equal(t, c.want, strings.Join(settingsOf(t, c.call, c.file).List(c.name), " "), "%s with %s", c.call, c.file)
	}
}

func TestFieldsAreTheSameInEachAPIVersion(t *testing.T) {
	const shared = "networking: {dnsDomain: d}; featureGates: {RootlessControlPlane: on}; imageRepository:; "
	const old = "Cluster " + shared + "apiServer: {certSANs: [a, b], extraArgs: {v: 2, profiling: 'off', empty: }, timeoutForControlPlane: 9m}"
	const newest = "4 Cluster " + shared + "apiServer: {certSANs: [a, b], extraArgs: [{name: v, value: '2'}, {name: profiling, value: 'off'}, {name: empty, value: null}]}" +
		" | 4 Init timeouts: {controlPlaneComponentHealthCheck: 9m}"
	for _, short := range []string{"1 " + old, "2 " + old, "3 " + old, newest} {
		s := settingsOf(t, "init --config f", short)
		assert.Equal(t, map[string]string{
			"networking.dnsDomain":              "d",
			"featureGates.RootlessControlPlane": "true",
			"apiServer.certSANs.0":              "a",
			"apiServer.certSANs.1":              "b",
			"apiServer.extraArgs.v":             "2",
			"apiServer.extraArgs.profiling":     "off",
			"apiServer.extraArgs.empty":         "",
		}, s.Fields(clusterKind), short)
		assert.Equal(t, map[string]string{healthTimeout: "9m"}, s.Fields(initKind), short)
	}
}

func TestSettingsFields(t *testing.T) {
	type fields = map[string]string
	for _, c := range []struct {
		call, file, kind string
		want             fields
	}{
		{"init --node-name n", "", initKind, fields{}},
		{"init --config f --image-repository r", "4 Cluster", clusterKind, fields{}},
		{"init --config f", "4 Join caCertPath: /c", joinKind, fields{}},
		{"join --config f", "4 Cluster clusterName: c | 4 Join", clusterKind, fields{}},
		{"join --config f", "4 Kubelet maxPods: 50 | 4 Join", kubeletKind, fields{}},
		{"init --config f", "4 Kubelet maxPods: 50", kubeletKind, fields{"maxPods": "50"}},
		{"join --config f", "2 Join nodeRegistration: {kubeletExtraArgs: {node-ip: a}}", joinKind, fields{"nodeRegistration.kubeletExtraArgs.node-ip": "a"}},
		{"init --config f", "4 Init nodeRegistration: {taints: [{key: k}]}", initKind, fields{"nodeRegistration.taints.0.key": "k"}},
		{"init --config f", "4 Cluster dns: &d {imageTag: t}; etcd: {local: {<<: *d}}", clusterKind, fields{"dns.imageTag": "t", "etcd.local.imageTag": "t"}},

		// Fields that only some releases read.
		{"init --config f", "4 Cluster etcd: {external: {httpEndpoints: [h]}}", clusterKind, fields{"etcd.external.httpEndpoints.0": "h"}},
		{"init --config f", "4 Kubelet memorySwap: {swapBehavior: UnlimitedSwap}", kubeletKind, fields{"memorySwap.swapBehavior": "UnlimitedSwap"}},
	} {
		assert.Equal(t, c.want, settingsOf(t, c.call, c.file).Fields(c.kind), "%s with %s", c.call, c.file)
	}
}

func TestSettingsInFilesFromOtherEditors(t *testing.T) {
	for version := range strings.SplitSeq("1234", "") {
		text := file(version + " Init nodeRegistration:;   name: first | " + version + " Cluster controlPlaneEndpoint: e")
		for form, saved := range savedForms(text) {
			s := settingsWithText(t, "init --config f", saved)
			assert.Equal(t, "first", s.Value("node-name"), form)
			assert.Equal(t, map[string]string{"controlPlaneEndpoint": "e"}, s.Fields(clusterKind), form)
		}
	}
}

func TestMalformedFileLeavesTheFlags(t *testing.T) {
	const valid = "4 Cluster imageRepository: r"
	for _, text := range []string{"", "just text", "\xff\xfe", file(valid + " | 4 Init a: [")} {
		s := settingsWithText(t, "init --config f --node-name n", text)
		assert.Equal(t, "n", s.Value("node-name"), text)
		assert.False(t, s.Has("image-repository"), text)
		assert.Empty(t, s.Fields(clusterKind), text)
	}
}

func TestReadSettingsReadsOnlyTheNamedFile(t *testing.T) {
	var read []string
	opts := Options{ReadFile: func(path string) ([]byte, error) {
		read = append(read, path)
		return nil, os.ErrNotExist
	}}
	_, err := ReadSettings([]string{"init"}, opts)
	require.NoError(t, err)
	_, err = ReadSettings([]string{"init", "--config", "a", "--config=b"}, opts)
	assert.ErrorIs(t, err, os.ErrNotExist)
	assert.Equal(t, []string{"b"}, read)

	s, err := ReadSettings([]string{"init", "--config", "f"}, Options{})
	require.NoError(t, err)
	assert.Equal(t, "f", s.Value("config"))
}
