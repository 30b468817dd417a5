package scan

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func table(release string) flagmap.Table {
	v, _ := flagmap.ParseVersion(release)
	t, _ := flagmap.For(v)
	return t
}

// samples returns the files of testdata/repo. A comment marks each line that is to be reported:
// ? for a gap, and for a finding !refused, !covered, !deprecated, or how --fix mends it.
func samples(t testing.TB) map[string][]byte {
	files := map[string][]byte{}
	require.NoError(t, filepath.WalkDir("testdata/repo", func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

func marks(report Report) map[int]string {
	got := map[int]string{}
	for _, f := range report.Findings {
		switch {
		case f.Severity == Deprecated:
			got[f.Line] = "deprecated"
		case f.Fixable:
			got[f.Line] = "fixable"
		case f.Covered:
			got[f.Line] = "covered"
		default:
			got[f.Line] = "refused"
		}
	}
	for _, gap := range report.NotChecked {
		got[gap.Line] += "?"
	}
	return got
}

func TestSamples(t *testing.T) {
	mark := regexp.MustCompile(`(?:#|<!--) ?(?:!([a-z]+)|(\?))`)
	for name, data := range samples(t) {
		want := map[int]string{}
		for i, line := range strings.Split(string(data), "\n") {
			if m := mark.FindStringSubmatch(line); m != nil {
				want[i+1] = regexp.MustCompile(`rename|move|drop|convert`).ReplaceAllString(m[1], "fixable") + m[2]
			}
		}
		report, fixed := File(table("1.34"), name, data)
		assert.Equal(t, want, marks(report), name)

		for variant, change := range map[string]func([]byte) []byte{
			"CRLF":    func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
			"BOM":     func(b []byte) []byte { return append([]byte(byteOrderMark), b...) },
			"Latin-1": func(b []byte) []byte { return append(bytes.Clone(b), "# caf\xe9\n"...) },
			"tabs":    func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("kubeadm init "), []byte("kubeadm\tinit\t")) },
		} {
			again, fixedAgain := File(table("1.34"), name, change(data))
			assert.Equal(t, want, marks(again), "%s as %s", name, variant)
			if fixed != nil && variant != "tabs" {
				assert.Equal(t, string(change(fixed)), string(fixedAgain), "%s as %s", name, variant)
			}
		}
		if fixed != nil {
			_, more := File(table("1.34"), name, fixed)
			assert.Nil(t, more, name)
		}
	}
}

func TestAFindingSaysWhereAndWhat(t *testing.T) {
	report, _ := File(table("1.34"), "a.sh", []byte("\uFEFFé=1; kubeadm init \\\r\n\t--token abcdef.0123456789abcdef --experimental-upload-certs\r\n"))
	require.Len(t, report.Findings, 1)
	got := report.Findings[0]
	got.offset = 0
	assert.Equal(t, Finding{File: "a.sh", Line: 2, Column: 34, Severity: Removed, Found: "--experimental-upload-certs", Fix: "use --upload-certs",
		Reason: "removed in 1.16", Release: "1.16", Covered: true, Fixable: true}, got)
}

func TestFixKeepsEveryOtherByte(t *testing.T) {
	_, fixed := File(table("1.34"), "setup.sh", samples(t)["testdata/repo/setup.sh"])
	for _, want := range []string{
		`HA_FLAGS="--upload-certs --v 5"`, `--node-name --experimental-control-plane`, `kubeadm upgrade apply "$v" --yes #`, "\nkubeadm init #!drop", "renew all # kubeadm-shim: ignore",
		`apiVersion: kubeadm.k8s.io/v1beta4 #!convert
kind: ClusterConfiguration
controlPlaneEndpoint: "${endpoint}:6443"
apiServer:
    extraArgs:
      - name: profiling
        value: "false" # CIS

networking: {podSubnet:   $cidr}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
timeouts:
  controlPlaneComponentHealthCheck: 9m
EOF`} {
		assert.Contains(t, string(fixed), want)
	}
}

func TestPathsSkipsWhatItShould(t *testing.T) {
	dir := t.TempDir()
	setUp := exec.Command("sh", "-ec", `mkdir -p top/.git/info top/src/build top/src/deep outside; cd top
		for f in .git/hook.sh excluded.sh src/a.sh src/build/b.sh src/deep/c.tmp.sh src/deep/keep.tmp.sh src/deep/only.sh src/only.sh ../outside/d.sh; do
			echo 'kubeadm alpha certs renew all' >$f
		done
		printf 'build/\r\n*.tmp.sh\n!keep.*\n' >.gitignore; echo /only.sh >src/.gitignore; echo excluded.sh >.git/info/exclude
		printf 'kubeadm alpha certs renew all\n\0' >src/binary.sh; printf '\377\376k\0u\0b\0e\0a\0d\0m\0' >src/wide.sh
		ln -s .. src/deep/loop; ln -s a.sh src/same.sh; ln -s ../../outside src/out; ln -s ../../outside/d.sh src/d.sh; mkfifo src/fifo`)
	setUp.Dir = dir
	require.NoError(t, setUp.Run())
	t.Chdir(dir + "/top")

	for _, paths := range [][]string{{"."}, {"src", "src/deep", "src"}} {
		report, err := Paths(t.Context(), table("1.34"), paths, nil)
		require.NoError(t, err)
		var files []string
		for _, f := range report.Findings {
			files = append(files, f.File)
		}
		assert.Equal(t, []string{"src/a.sh", "src/d.sh", "src/deep/keep.tmp.sh", "src/deep/only.sh"}, files)
		assert.Regexp(t, `^\[\{src/out 0 a link.*\} \{src/wide.sh 0 UTF-16.*\}\]$`, fmt.Sprint(report.NotChecked))
	}
}

func FuzzFile(f *testing.F) {
	names := []string{"a.sh", "a.yml", "a.sls", "Vagrantfile", "Dockerfile", "a.service", "a.yaml.j2"}
	for _, data := range samples(f) {
		for i := range names {
			f.Add(uint8(i), data)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		report, _ := File(table([]string{"1.34", "1.17"}[kind/128]), names[int(kind)%len(names)], data)
		for _, found := range report.Findings {
			require.True(t, found.Line >= 1 && found.Line <= 1+bytes.Count(data, []byte("\n")) && found.Column >= 1, found)
		}
	})
}
