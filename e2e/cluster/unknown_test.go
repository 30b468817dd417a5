//go:build cluster

package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
)

// forget makes the tables end with the release before the newest: what that one has goes on, and what came later never does.
func forget(source string) string {
	for _, edit := range [][2]string{
		{`(1\.\d+(\.\d+)?)-1\.36"`, `$1+"`},
		{`Supported Releases = "1.13-1.37"`, `Supported Releases = "1.13-1.36"`},
		{`"1\.37(\+?)"`, `"1.99$1"`},
		{`,1\.37\+"`, `"`},
		{`(?m)^\t\{".*\[\]int\{37\}\},\n`, ``},
		{`, 37\}\},`, `}},`},
		{`, "1\.37\.2"\}`, `}`},
	} {
		source = regexp.MustCompile(edit[0]).ReplaceAllString(source, edit[1])
	}
	return source
}

// shimWithoutTheNewest builds one that has neither its recordings nor its rules.
func shimWithoutTheNewest(t *testing.T) string {
	dir := t.TempDir()
	replaced := map[string]string{}
	list := exec.Command("go", "list", "-deps", "-f", `{{if .Module}}{{if .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}{{end}}{{end}}`, repo.Path("cmd", "kubeadm-shim"))
	for i, file := range strings.Fields(shimtest.Run(t, list).OK()) {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		if forgotten := forget(string(source)); forgotten != string(source) {
			replaced[file] = filepath.Join(dir, fmt.Sprint(i, ".go"))
			require.NoError(t, os.WriteFile(replaced[file], []byte(forgotten), 0o600))
		}
	}
	require.Contains(t, replaced, repo.Path("kubeadmwrap", "node", "internal", "drift", "written_gen.go"))
	overlay, _ := json.Marshal(map[string]any{"Replace": replaced})
	require.NoError(t, os.WriteFile(dir+"/overlay.json", overlay, 0o600))
	shimtest.Run(t, exec.Command("go", "build", "-overlay", dir+"/overlay.json", "-o", dir+"/shim", repo.Path("cmd", "kubeadm-shim"))).OK()
	return dir + "/shim"
}

// Users run a release before it is recorded.
func TestReleaseThatIsNotKnownYet(t *testing.T) {
	onEach(t, func(t *testing.T, l *lab) {
		cp1 := l.bare("cp1")
		cp1.sh("install " + shimWithoutTheNewest(t) + " /usr/local/bin/kubeadm-shim").OK()
		require.Contains(t, cp1.sh("kubeadm-shim --version").OK(), "1.13 to 1.36")
		cp1.sh("kubeadm " + l.initArgs()).OK()
		cp1.settled()

		cp1.install(newest)
		assert.Equal(t, []any{}, cp1.ready().Get("result.drift"))
		cp1.ensure("", "upgrade v"+newest)
		assert.Equal(t, []any{}, cp1.ready().Get("result.drift"))
		cp1.shim("ensure reset --force").Succeeded(true)

		t.Log("plain kubeadm is killed, and the control plane makes its own objects")
		init := strings.Replace(l.initArgs(), l.release, newest, 1)
		cp1.sh(`kubeadm ` + init + ` >/run/init.log 2>&1 & until grep -qs wait-control-plane /run/init.log; do sleep 0.05; done; kill -KILL $!`).OK()
		cp1.eventually(etcdctl + "get --prefix --keys-only /registry/clustertrustbundles | grep -q kubernetes.io")
		assert.Equal(t, "partial", cp1.shim("status --json").Str("result.state"))
		cp1.shim("ensure " + init).Failed("partial")
		cp1.ensure("", init+" --reset-partial")
		assert.Equal(t, []any{}, cp1.ready().Get("result.drift"))
	}, previous)
}
