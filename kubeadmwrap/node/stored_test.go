package node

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
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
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

func storedJournals(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(repo.Path("fixtures", "stored", "*", pattern+".life"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestReleasedJournalsOpenWhole(t *testing.T) {
	for _, path := range storedJournals(t, "journal-*") {
		s := bare(t)
		s.putJournal(path)
		stored := s.Files[journal.File].Text
		require.NoError(t, journal.Write(s.Machine, s.journal()))
		assert.JSONEq(t, stored, s.Files[journal.File].Text, path)
	}
}

func TestReleasedHalfwayRunsAreFinished(t *testing.T) {
	for _, path := range storedJournals(t, "journal-init-halfway*") {
		s := load(t, release, nodetest.InitStarted)
		args := s.putJournal(path)
		outcome := s.changes(func(s *subject) (*Outcome, error) {
			return s.node.EnsureInit(t.Context(), kubeadmwrap.InitOptions{ExtraArgs: args})
		})
		assert.Equal(t, []string{"finish kubeadm init"}, outcome.Actions, path)
		assert.Equal(t, "/etc/patches", s.journal().Patches, path)
	}
	for _, path := range storedJournals(t, "journal-join-halfway") {
		s := load(t, release, nodetest.WorkerStarted)
		args := s.putJournal(path)
		args[slices.Index(args, "--discovery-token-ca-cert-hash")+1] = caHash(t, release)
		assert.Equal(t, []string{"finish kubeadm join"}, s.changes(joinWith(args...)).Actions)
	}
}

func TestJournalThatCannotBeUsed(t *testing.T) {
	for message, text := range map[string]string{"newer kubeadm-shim": `{"format": 2}`, "cannot be used": "{"} {
		s := load(t, release, nodetest.Single)
		s.Put(journal.File, text)
		assert.Contains(t, s.refuses(reset, ErrUnknownState).Message, message)
	}

	s := load(t, release, nodetest.Single)
	s.Put(journal.LifeFile, "another life")
	assert.Zero(t, s.journal())
}
