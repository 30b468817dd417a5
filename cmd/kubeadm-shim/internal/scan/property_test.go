package scan

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
)

var brokenCalls = []string{
	"alpha certs renew all", "init --experimental-upload-certs --v 5", "join a:1 --experimental-control-plane",
	"upgrade apply v1.34.3 --image-pull-timeout 5m --yes", "init --feature-gates=IPv6DualStack=true",
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func singleQuoted(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func indented(s, indent string) string { return indent + strings.ReplaceAll(s, "\n", "\n"+indent) }

// inShell wraps a command in up to three constructs, each of which runs it once.
func inShell(random *rand.Rand, command string) string {
	for i := range random.IntN(4) {
		end := fmt.Sprint("END", i)
		command = pick(random,
			"if true; then\n"+command+"\nfi", "for i in 1; do\n"+command+"\ndone", "case a in\na)\n"+command+"\n;;\nesac",
			"f"+end+"() {\n"+command+"\n}\nf"+end, "echo \"$(\n"+command+"\n)\"", "true && {\n"+command+"\n} 2>&1 | cat", "(\n"+command+"\n)",
			"sh -c "+singleQuoted(command), "eval "+singleQuoted(command), "bash <<'"+end+"'\n"+command+"\n"+end,
			"echo it\\'s # don't\n"+command, "cat <<"+end+"\n$(\n"+command+"\n)\n"+end,
		)
	}
	return command
}

func someCall(random *rand.Rand) string {
	arguments := strings.Replace(pick(random, brokenCalls...), " --", pick(random, " --", " \\\n  --", "\t--"), 1)
	return pick(random, "kubeadm", "env A=b kubeadm", "'kubeadm'", "$(command -v kubeadm)", `"${KUBEADM:-kubeadm}"`, "K=kubeadm; $K", "timeout 9 kubeadm") + " " + arguments
}

// surroundings put a script into a file of each kind.
var surroundings = map[string]func(script string) string{
	"a.sh":        func(s string) string { return "#!/bin/sh\n" + s },
	"broken.sh":   func(s string) string { return "if then (\n" + s },
	"run":         func(s string) string { return s },
	"a.sh.j2":     func(s string) string { return "{% if a %}\n" + s + "\n{% endif %}" },
	"Dockerfile":  func(s string) string { return "FROM a\nRUN <<EOF\n" + s + "\nEOF" },
	"Makefile":    func(s string) string { return "all:\n" + indented(s, "\t") },
	"a.service":   func(s string) string { return "[Service]\nExecStart=/bin/sh -c " + strconv.Quote(s) },
	"tasks.yml":   func(s string) string { return "- name: a\n  shell: |\n" + indented(s, "    ") },
	"quoted.yml":  func(s string) string { return "- shell: " + strconv.Quote(s) },
	"flow.yml":    func(s string) string { return "- {name: a, shell: " + strconv.Quote(s) + "}" },
	"odd.yml":     func(s string) string { return "a:\n  b: [\n" + indented(s, "  ") },
	"a.sls":       func(s string) string { return "a:\n  cmd.run:\n    - name: |\n" + indented(s, "        ") },
	"user-data":   func(s string) string { return "#cloud-config\nruncmd:\n- [sh, -c, " + strconv.Quote(s) + "]" },
	"Vagrantfile": func(s string) string { return "a.provision :shell, inline: <<-SHELL\n" + s + "\nSHELL" },
	"a.tf":        func(s string) string { return "inline = [\n  " + strconv.Quote(s) + ",\n]" },
	"a.py":        func(s string) string { return "run(" + strconv.Quote(s) + ")" },
	"a.json":      func(s string) string { return `{"inline": [` + strconv.Quote(s) + "]}" },
	"a.go":        func(s string) string { return "package a\nfunc a() { run(" + strconv.Quote(s) + ") }" },
	"a.xyz":       func(s string) string { return s },
	"a.md":        func(s string) string { return "```\n" + s + "\n```" },
}

func TestABrokenCallIsFoundOrListed(t *testing.T) {
	for name, surround := range surroundings {
		found := 0
		for seed := range uint64(150) {
			random := rand.New(rand.NewPCG(seed, 1))
			call := someCall(random)
			if strings.HasPrefix(call, "K=") && name == "a.md" { // Nothing follows a variable there.
				continue
			}
			text := strings.ReplaceAll(surround(inShell(random, call))+"\n", "\n", pick(random, "\n", "\n", "\r\n"))
			report, _ := alone(table("1.34"), name, []byte(text))
			require.NotZero(t, len(report.Findings)+len(report.NotChecked), "%s, seed %d:\n%s", name, seed, text)
			found += min(1, len(report.Findings))
			if oneOf(name, "a.sh tasks.yml a.sls Vagrantfile") {
				require.Len(t, report.Findings, 1, "%s, seed %d:\n%s\n%v", name, seed, text, report.NotChecked)
			}
		}
		t.Log(name, found)
	}
}

// The scripts are run, on a kubeadm that prints its arguments.
func TestAFixedScriptMakesTheTranslatedCall(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubeadm"), []byte("#!/bin/sh\necho \"$@\"\n"), 0o700))
	callOf := func(script []byte) []string {
		cmd := exec.Command("bash", "-c", string(script))
		cmd.Env = []string{"PATH=" + dir + ":/usr/bin:/bin"}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", script, out)
		return slices.DeleteFunc(strings.Fields(string(out)), func(word string) bool { return word == "it's" })
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 2))
		script := []byte(inShell(random, someCall(random)) + "\n")
		_, fixed := alone(table("1.34"), "a.sh", script)
		require.NotNil(t, fixed, "%s", script)
		want, err := table("1.34").Translate(callOf(script), flagmap.Options{})
		require.NoError(t, err)
		require.Equal(t, want.Args, callOf(fixed), "%s", fixed)
	}
}

func TestAFixedConfigMeansWhatItsConversionDoes(t *testing.T) {
	parts := []string{
		"apiServer:\n  certSANs: [a] # One.\n  extraArgs:\n    profiling: 'false'\n\n    insecure-port: \"0\"\n",
		"scheduler: {extraArgs: {v: '2'}}\n", "dns:\n  type: CoreDNS\n", "# A comment.\nclusterName: |-\n  north\n",
		"controllerManager:\n  extraArgs:\n    feature-gates: TTLAfterFinished=true\n    a: b\n      c\n", "etcd:\n    local:\n        extraArgs:\n            a: b\n",
	}
	fixes := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 3))
		config := "apiVersion: kubeadm.k8s.io/v1beta2\nkind: ClusterConfiguration\n"
		for _, i := range random.Perm(len(parts))[:random.IntN(len(parts))] {
			config += parts[i]
		}
		_, fixed := alone(table("1.34"), "a.yml", []byte("- copy:\n    content: |\n"+indented(config, "      ")+"\n"))
		if fixed == nil {
			continue
		}
		fixes++
		var tasks []struct{ Copy struct{ Content string } }
		require.NoError(t, yaml.Unmarshal(fixed, &tasks), "%s", fixed)
		converted, err := configfile.Convert(table("1.34"), "", []byte(config), configfile.Options{Upgrading: true})
		require.NoError(t, err)
		_, want := documents(converted.Config)
		_, got := documents([]byte(tasks[0].Copy.Content))
		require.Equal(t, want, got, "%s", fixed)
	}
	assert.Greater(t, fixes, 100)
}

func FuzzFile(f *testing.F) {
	names := []string{"a.sh", "a.yml", "a.sls", "Vagrantfile", "Dockerfile", "a.service", "a.yaml.j2", "a.go", "a.py", "run"}
	for _, data := range samples(f) {
		for i := range names {
			f.Add(uint8(i), data)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		table, name := table([]string{"1.34", "1.17"}[kind/128]), names[int(kind)%len(names)]
		report, fixed := alone(table, name, data)
		for _, found := range report.Findings {
			require.True(t, found.Line >= 1 && found.Line <= 1+bytes.Count(data, []byte("\n"))+bytes.Count(data, []byte("\r")) && found.Column >= 1, found)
			require.True(t, found.Severity != Removed || found.Fixable == (found.NotFixed == ""), found)
		}
		if fixed == nil {
			return
		}
		_, again := alone(table, name, fixed)
		require.Nil(t, again, "a second fix changes it")
		require.LessOrEqual(t, read(table, name, fixed, mentionsIn(fixed)).unparsed, read(table, name, data, mentionsIn(data)).unparsed, "the fix does not parse")
		if name == "a.yml" && yaml.Unmarshal(data, new(yaml.Node)) == nil {
			require.NoError(t, yaml.Unmarshal(fixed, new(yaml.Node)))
		}
	})
}
