package shimtest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/golden"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// Where the released shim keeps its journal, and the file that ties it to one life of the node.
const (
	JournalFile = "/var/lib/kubeadm-shim/journal.json"
	LifeFile    = "/var/lib/kubelet/.kubeadm-shim-life"
)

// Stored is the directory of the files that one released commit wrote.
type Stored string

// StoredBy returns the directory of a commit that ReleasedCommits names.
func StoredBy(commit string) Stored { return Stored(repo.Path("fixtures", "stored", commit)) }

// Path returns the path of a file.
func (s Stored) Path(name string) string { return filepath.Join(string(s), name) }

// Read returns the text of a file.
func (s Stored) Read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(s.Path(name))
	require.NoError(t, err, "run `make record`")
	return string(text)
}

// SkipUnlessDue skips a recording, unless this is `make record` and one of its files is missing.
// What a release wrote does not change, so it is recorded once.
func (s Stored) SkipUnlessDue(t testing.TB, names ...string) {
	t.Helper()
	if !golden.Updating() {
		t.Skip("only `make record` runs it")
	}
	for _, name := range names {
		if _, err := os.Stat(s.Path(name)); err != nil {
			return
		}
	}
	t.Skip("it is recorded already")
}

// Save writes a file.
func (s Stored) Save(t testing.TB, name, text string) {
	t.Helper()
	require.NotEmpty(t, text, name)
	require.NoError(t, os.MkdirAll(string(s), 0o755))
	require.NoError(t, os.WriteFile(s.Path(name), []byte(text), 0o644))
}

// An Origin is what made a journal. The journal has only a digest of it.
type Origin struct {
	Files map[string]string `json:"files,omitempty"` // The config file and the patches, by path.
	Calls []OriginCall      `json:"calls"`           // In order. Of a half-way journal, the last was cut off.
}

// An OriginCall is one call of kubeadm-shim.
type OriginCall struct {
	Kubeadm string   `json:"kubeadm"` // The release that was installed.
	Args    []string `json:"args"`
}

// SaveJournal copies a host's journal to NAME.json and its life file to NAME.life, and writes
// NAME.origin.json. The function sh runs a script on that host.
func (s Stored) SaveJournal(t testing.TB, name string, origin Origin, sh func(script string) Output) {
	t.Helper()
	text, err := json.MarshalIndent(origin, "", "  ")
	require.NoError(t, err)
	s.Save(t, name+".origin.json", string(text)+"\n")
	s.Save(t, name+".life", sh("cat "+LifeFile).Stdout)
	s.Save(t, name+".json", sh("cat "+JournalFile).Stdout)
}
