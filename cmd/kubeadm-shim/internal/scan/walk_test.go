package scan

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inTree runs a script in a new directory, in which `broken FILE...` writes a call that 1.34 lacks, and enters its directory top.
func inTree(t *testing.T, script string) {
	t.Chdir(t.TempDir())
	const broken = `broken() { for f; do mkdir -p "$(dirname "$f")"; echo 'kubeadm alpha certs renew all' >"$f"; done; }; mkdir top; cd top; `
	out, err := exec.Command("sh", "-ec", broken+script).CombinedOutput()
	require.NoError(t, err, "%s", out)
	t.Chdir("top")
}

func filesWithFindings(t *testing.T, paths ...string) (files []string, gaps string) {
	report, err := Paths(t.Context(), table("1.34"), paths, nil)
	require.NoError(t, err)
	for _, f := range report.Findings {
		files = append(files, f.File)
	}
	for _, gap := range report.NotChecked {
		gaps += fmt.Sprintln(gap.File, gap.Reason)
	}
	return files, gaps
}

func TestGitSaysWhichFilesCount(t *testing.T) {
	inTree(t, `git init -q; broken .git/hook.sh new.sh deleted.sh bin/tracked.sh bin/built.sh build/b.sh inner/bin/own.sh inner/tmp.sh
		printf 'bin/\nbuild/\n' >.gitignore; git add -f bin/tracked.sh deleted.sh; rm deleted.sh
		git init -q inner; echo tmp.sh >inner/.gitignore
		git config core.fsmonitor 'touch ran'`)
	files, gaps := filesWithFindings(t, ".")
	assert.Equal(t, []string{"bin/tracked.sh", "inner/bin/own.sh", "new.sh"}, files)
	assert.Empty(t, gaps)
	assert.NoFileExists(t, "ran")

	files, _ = filesWithFindings(t, "build", "bin/built.sh")
	assert.Equal(t, []string{"bin/built.sh", "build/b.sh"}, files, "what is named counts")
}

func TestOddFilesAreCheckedOrListed(t *testing.T) {
	for _, git := range []string{"", "git init -q; "} {
		inTree(t, git+`broken src/a.sh src/deep/b.sh src/nul.sh src/blob ../outside/d.sh; printf '\0' | tee -a src/nul.sh >>src/blob
			printf '\377\376k\0u\0b\0e\0a\0d\0m\0' >src/wide.sh; printf 'a: [\nb: kubeadm init\n' >src/bad.yaml
			ln -s .. src/deep/loop; ln -s a.sh src/same.sh; ln -s ../../outside src/out; ln -s ../../outside/d.sh src/d.sh; mkfifo src/fifo`)
		for _, paths := range [][]string{{"."}, {"src", "src/deep", "src"}} {
			files, gaps := filesWithFindings(t, paths...)
			assert.Equal(t, []string{"src/a.sh", "src/d.sh", "src/deep/b.sh", "src/nul.sh"}, files)
			assert.Regexp(t, `^src/bad.yaml it is not valid YAML.*\n(src/bad.*\n)?src/blob a binary.*\nsrc/out a link.*\nsrc/wide.sh UTF-16.*\n$`, gaps)
		}
	}
}

func TestNothingOutsideThePathsIsFixed(t *testing.T) {
	inTree(t, `git init -q; broken a.sh dir/b.sh ../outside/b.sh; git add dir; rm -r dir; ln -s ../outside dir; ln -s ../outside/b.sh link.sh`)
	var fixed []string
	report, err := Paths(t.Context(), table("1.34"), []string{"."}, func(path string, _, after []byte) (bool, error) {
		fixed = append(fixed, path)
		return true, os.WriteFile(path, after, 0o600)
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"a.sh"}, fixed)
	require.NotEmpty(t, report.Findings)
	for _, found := range report.Findings {
		assert.Contains(t, found.NotFixed, "outside the paths")
	}
}

func TestAnEndedContextDoesNotWaitForAFile(t *testing.T) {
	inTree(t, "mkfifo endless.sh")
	ctx, cancel := context.WithCancel(t.Context())
	writer := make(chan *os.File, 1)
	go func() {
		opened, _ := os.OpenFile("endless.sh", os.O_WRONLY, 0) // This returns once the reader is inside the file.
		writer <- opened
		cancel()
	}()
	_, err := Paths(ctx, table("1.34"), []string{"endless.sh"}, nil)
	assert.ErrorIs(t, err, context.Canceled)
	require.NoError(t, (<-writer).Close())
}

func TestAConfigThatAnotherFileNamesKeepsItsShape(t *testing.T) {
	const config = `mkdir conf; printf 'apiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration\n' >conf/node.yaml.j2; `
	for _, c := range []struct{ script, path, want string }{
		{`echo 'sed -i s/a/b/ $DIR/node.yaml' >a.sh`, ".", "a.sh:1 names node.yaml.j2"},
		{`git init -q; printf '\ncat conf/node.yaml.j2' >a.sh`, "conf/node.yaml.j2", "a.sh:2 names"},
		{`git init -q; echo 'src: node.yaml.j2' >a.yml`, "conf", "a.yml:1 names"},
		{`echo 'yq -i . node.yaml' >conf/a.sh`, "conf/node.yaml.j2", "conf/a.sh:1 names"},
		{`printf '# node.yaml\nkubeadm init --config conf/node.yaml\nrm my-node.yaml' >a.sh; echo node.yaml >README.md`, ".", "^$"},
	} {
		inTree(t, config+c.script)
		fixes := 0
		report, err := Paths(t.Context(), table("1.34"), []string{c.path}, func(string, []byte, []byte) (bool, error) { fixes++; return false, nil })
		require.NoError(t, err)
		require.Len(t, report.Findings, 1, c.script)
		assert.Regexp(t, c.want, report.Findings[0].NotFixed)
		assert.Equal(t, c.want == "^$", fixes == 1, c.script)
	}
}
