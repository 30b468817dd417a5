package node

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// putJournal gives the machine a journal that a released build wrote, with the files and the kubeadm of its calls.
// It returns kubeadm's arguments in the first call.
func (s *subject) putJournal(path string) []string {
	name := strings.TrimSuffix(path, ".life")
	s.Put(journal.File, readFile(s.t, name+".json"))
	s.Put(journal.LifeFile, readFile(s.t, name+".life"))
	var origin struct {
		Files map[string]string
		Calls []struct {
			Kubeadm string
			Args    []string
		}
	}
	require.NoError(s.t, json.Unmarshal([]byte(readFile(s.t, name+".origin.json")), &origin))
	for file, text := range origin.Files {
		s.Put(file, text)
	}
	s.Kubeadm = origin.Calls[0].Kubeadm
	args := origin.Calls[0].Args
	return args[slices.Index(args, "ensure")+2:]
}

func TestReleasedJournalsOpenWhole(t *testing.T) {
	for _, path := range storedFiles(t, "journal-*.life") {
		s := bare(t)
		s.putJournal(path)
		var stored, written map[string]any
		require.NoError(t, json.Unmarshal([]byte(s.Files[journal.File].Text), &stored))
		require.NoError(t, journal.Write(s.Machine, s.journal()))
		require.NoError(t, json.Unmarshal([]byte(s.Files[journal.File].Text), &written))

		operation, _ := written["operation"].(map[string]any)
		for _, record := range []string{"pending", "change", "restore", "reset"} {
			fields, _ := stored[record].(map[string]any)
			for name, value := range fields {
				if name == "goal" && operation["goal"] == journal.Upgrade {
					name = "command"
				}
				assert.Equal(t, value, operation[name], "%s: %s.%s", path, record, name)
			}
			delete(stored, record)
		}
		delete(stored, "steps")
		if operation != nil {
			stored["format"] = 2.0
			stored["operation"] = operation
		}
		assert.Equal(t, stored, written, path)
	}
}

func TestReleasedHalfwayRunsAreFinished(t *testing.T) {
	for _, path := range storedFiles(t, "journal-init-halfway*.life") {
		s := load(t, release, nodetest.InitStarted)
		args := s.putJournal(path)
		outcome := s.changes(func(s *subject) (*Outcome, error) {
			return s.node.EnsureInit(t.Context(), kubeadmwrap.InitOptions{ExtraArgs: args})
		})
		assert.Equal(t, []string{"finish kubeadm init"}, outcome.Actions, path)
		assert.Equal(t, "/etc/patches", s.journal().Patches, path)
	}
	for _, path := range storedFiles(t, "journal-join-halfway.life") {
		s := load(t, release, nodetest.WorkerStarted)
		args := s.putJournal(path)
		args[slices.Index(args, "--discovery-token-ca-cert-hash")+1] = caHash(t, release)
		assert.Equal(t, []string{"finish kubeadm join"}, s.changes(joinWith(args...)).Actions)
	}
}

func TestJournalThatCannotBeUsed(t *testing.T) {
	for message, text := range map[string]string{"newer kubeadm-shim": `{"format": 3}`, "cannot be used": "{"} {
		s := load(t, release, nodetest.Single)
		s.Put(journal.File, text)
		assert.Contains(t, s.refuses(reset, ErrUnknownState).Message, message)
	}

	s := load(t, release, nodetest.Single)
	s.Put(journal.LifeFile, "another life")
	assert.Zero(t, s.journal())
}

func storedFiles(t *testing.T, name string) []string {
	paths, err := filepath.Glob(repo.Path("fixtures", "stored", "*", name))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestReleasedOpenRunsAreFinishedOrUndone(t *testing.T) {
	each := func(name, goal string, damage func(*subject), finish func(*subject) goalCall) {
		for _, path := range storedFiles(t, "journal-"+name+".life") {
			s := load(t, release, nodetest.Single)
			call := finish(s)
			s.putJournal(path)
			s.Kubeadm = release
			damage(s)
			require.Equal(t, goal, s.status().Operation.Goal, path)
			s.refuses(renewAll, ErrOperationOpen)
			outcome, err := call(s)
			require.NoError(t, err, path)
			assert.True(t, outcome.Changed, path)
			assert.Nil(t, s.journal().Operation, path)
			assert.Empty(t, s.status().Fault, path)
		}
	}
	calling := func(call goalCall) func(*subject) goalCall { return func(*subject) goalCall { return call } }

	each("upgrade-halfway", "upgrade", func(*subject) {}, calling(upgradeTo(release, "--patches=")))
	each("reset-open", "reset", func(s *subject) { s.Stop(facts.Kubelet) }, calling(reset))
	each("restore-open", "restore", func(s *subject) {
		require.NoError(t, s.Rename(facts.ManifestPath(facts.APIServer), facts.HeldPath(facts.APIServer)))
	}, func(s *subject) goalCall { return restoreFrom(s.takeSnapshot()) })

	// The recorded change is of another machine, so its files are made here, with the digests that they then have.
	each("change-open", "config", func(s *subject) {
		change := s.journal().Operation
		for _, file := range change.Files {
			earlier := s.Files[file.Path].Text
			s.Put(step.PlaceInBackup(change.Backup, change.CertDir, file.Path), earlier)
			s.Put(file.Path, earlier+"# "+nodetest.Fatal+"\n")
			s.Edit(journal.File, file.Digest, journal.Digest(s.Files[file.Path].Text))
			s.Stop(file.Component)
		}
	}, calling(configWith()))
}

func TestReleasedRenewalIsFinished(t *testing.T) {
	s := load(t, release, nodetest.Single)
	s.Edit(journal.File, `"format": 1,`, `"format": 1, "steps": ["back up the certificates to /b", "renew kubelet.conf"],`)
	s.Stop(facts.Kubelet)
	assert.Equal(t, []string{"restart kubelet"}, s.changes(renewDue).Actions)
	assert.Empty(t, s.status().Fault)
}

func TestReleasedConfigurationsOpenWhole(t *testing.T) {
	for _, path := range storedFiles(t, "applied.json") {
		s := load(t, release, nodetest.Single)
		stored := readFile(t, path)
		s.putJournal(filepath.Join(filepath.Dir(path), "journal-change-open.life"))
		s.Put(journal.AppliedFile, stored)
		applied, err := journal.ReadApplied(s.Machine, s.journal())
		require.NoError(t, err)
		require.NoError(t, journal.WriteApplied(s.Machine, applied))
		assert.JSONEq(t, stored, s.Files[journal.AppliedFile].Text)
	}

	const history = facts.ConfigMapsPath + "/" + facts.HistoryName
	for _, path := range storedFiles(t, "history.json") {
		s := load(t, release, nodetest.Single)
		s.Objects["kubernetes-admin"][history] = nodetest.Answer{Code: http.StatusOK, Body: readFile(t, path)}
		s.holds(configWith())
		kept := s.Objects["kubernetes-admin"][history].Body
		assert.Contains(t, kept, "SITE_PASSWORD")
		assert.Contains(t, kept, "maxPods: 77")
		assert.NotContains(t, kept, "an-open-secret")
	}
}

// Its database is of a real API server, with Secrets that the keys beside it have encrypted.
func TestReleasedSnapshotOpensWhole(t *testing.T) {
	for _, archive := range storedFiles(t, "snapshot.tar.gz") {
		dir := t.TempDir()
		require.NoError(t, exec.Command("tar", "-xf", archive, "-C", dir, "--no-same-owner").Run())
		entries, err := snapshot.List(host.Local{}, dir)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		assert.True(t, entries[0].IsGood())
		opened, err := snapshot.Open(host.Local{}, entries[0].Path)
		require.NoError(t, err)
		assert.Contains(t, opened.Documents["configmap/kubeadm-config"], "audit-policy-file")

		keys := readFile(t, opened.Files["/etc/kubernetes/site/encryption.yaml"])
		unreadableWith := func(text string) (names []string) {
			config, err := encryption.Parse([]byte(text))
			require.NoError(t, err)
			require.NoError(t, host.Local{}.ReplaySnapshot(opened.DatabaseFile, func(key string, value []byte) {
				if o, isObject := encryption.ObjectAt("/registry", key, value); isObject && !config.Reads(o) {
					names = append(names, o.Name)
				}
			}))
			return names
		}
		assert.Empty(t, unreadableWith(keys))
		assert.Contains(t, unreadableWith(strings.Replace(keys, "key1key1", "key2key2", 1)), "lived-in")
	}
}
