package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const translated = " alpha certs certificate-key"

func TestBrokenKubeadm(t *testing.T) {
	if !sandbox.Inside() {
		t.Parallel()
	}
	const answers = "#!/bin/sh\n[ $1 != version ] || exec echo v1.34.3\n"
	for _, c := range []struct {
		name, setup, program string
		exit                 int
		code, message        string
	}{
		{"none", "", "", 127, "kubeadm_not_found", "no kubeadm was found on PATH"},
		{"relative", "cp fake/kubeadm .; mv fake rel; PATH=$PWD/shim:.:rel::$PATH", answers, 127, "kubeadm_not_found", "no kubeadm"},
		{"only shims", "cp $(readlink shim/kubeadm) fake/kubeadm", "", 127, "kubeadm_not_found", "no kubeadm"},
		{"setting names the shim", "export KUBEADM_SHIM_KUBEADM=$PWD/shim/kubeadm", "", 127, "kubeadm_not_found", "not the real kubeadm"},
		{"not executable", "chmod -x fake/kubeadm", answers, 126, "kubeadm_cannot_run", "permission denied"},
		{"not a program", "", "text", 126, "kubeadm_cannot_run", "exec format error"},
		{"garbage", "", "#!/bin/sh\nhead -c 9000000 /dev/urandom", 125, "unknown_version", "which is not a version"},
		{"too old", "", "#!/bin/sh\necho v1.12.3", 125, "unknown_version", "older than 1.13"},
		{"fails", "", "#!/bin/sh\necho broken >&2; exit 3", 125, "unknown_version", "exit code 3: broken"},
		{"dies", "", "#!/bin/sh\nkill -SEGV $$", 139, "unknown_version", "SIGSEGV"},
		{"hangs", "", "#!/bin/sh\nsleep 1000", 124, "timeout", "gave no answer in 10s"},
		{"calls itself", "", "#!/bin/sh\nexec kubeadm \"$@\"", 125, "unknown_version", "which called kubeadm again"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onHost(t, noKubeadm, func(h *host) {
				if c.program != "" {
					h.write("fake/kubeadm", c.program)
				}
				out := h.sh(c.setup + "\nkubeadm-shim" + translated + " >reply & kubeadm" + translated + " || code=$?; wait; exit $code")
				assert.Equal(h, c.exit, out.Code)
				assert.Contains(h, out.Stderr, c.message)
				assert.Contains(h, out.Stderr, "hint: ")
				r := h.sh("cat reply; exit $(sed -n 's/.*\"exit_code\": \\(.*\\),/\\1/p' reply)").Reply().Failed(c.code)
				assert.Equal(h, c.exit, r.ExitCode)
				assert.Contains(h, r.Error.Message, c.message)
			})
		})
	}
}

// sleeping lists the stand-ins' children that are still there.
const sleeping = `sleep 0.2; grep -lx sleep /proc/[0-9]*/comm || true`

func TestKubeadmThatMisbehavesLater(t *testing.T) {
	onHost(t, noKubeadm, func(h *host) {
		h.standIn("v1.34.3", "kill -ABRT $$")
		assert.Equal(h, 134, h.sh("kubeadm init; true").Code)
		assert.Equal(h, 134, h.shim("init").Failed("kubeadm_failed").ExitCode)

		h.standIn("v1.34.3", "printf '\\377\\000 nonsense\\n'")
		h.shim("token list").Failed("unreadable_output")

		h.standIn("v1.34.3", "echo first; yes "+shimtest.Token+" | head -c 20000000; echo; echo last")
		long := h.shim("init").Succeeded(true)
		assert.Regexp(h, `(?s)^first\n.*bytes left out.*\nlast\n$`, long.Stdout)
		assert.LessOrEqual(h, len(long.Stdout), 4<<20)
		assert.Contains(h, long.Warnings[0], "4 MiB")

		h.standIn("v1.34.3", "sleep 1000 & echo done")
		h.shim("init").Succeeded(true)
		assert.Empty(h, h.sh(sleeping).OK())

		h.standIn("v1.34.3", "trap 'echo got TERM' TERM; (trap '' TERM; exec sleep 1000) & wait; wait")
		timedOut := h.shim("--timeout 2s init").Failed("timeout")
		assert.Equal(h, []any{124, "got TERM\n"}, []any{timedOut.ExitCode, timedOut.Stdout})
		assert.Empty(h, h.sh(sleeping).OK())

		h.standIn("v1.34.3", "trap 'echo got HUP; exit 7' HUP; sleep 1000 & touch started; wait")
		hungUp := h.sh("env --default-signal=HUP kubeadm-shim init & until test -e started; do sleep 0.05; done; kill -HUP $!; wait $!").Reply().Failed("interrupted")
		assert.Equal(h, []any{7, "got HUP\n"}, []any{hungUp.ExitCode, hungUp.Stdout})
		assert.Empty(h, h.sh(sleeping).OK())
	})
}

func TestClosedStreams(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		const broken = "exec 9> >(true); wait $!; "
		out := h.sh(broken + "kubeadm-shim token generate >&9")
		assert.Equal(h, 125, out.Code)
		assert.Contains(h, out.Stderr, "cannot write the result to stdout: broken pipe")
		assert.Contains(h, h.sh("kubeadm-shim version >/dev/full").Stderr, "no space left")
		assert.Equal(h, h.sh(broken+"$REAL certs certificate-key >&9; true").Code, h.sh(broken+"kubeadm"+translated+" >&9; true").Code)
		assert.Len(h, h.sh(broken+"kubeadm"+translated+" 2>&9").OK(), 64)
		h.sh("kubeadm-shim version >&-; kubeadm" + translated + " >&- 2>&-").OK()
	})
}

func TestOtherShimsAndWrappers(t *testing.T) {
	onHost(t, newRelease, func(h *host) {
		h.sh("cp $(readlink shim/kubeadm) fake/kubeadm").OK()
		assert.Equal(h, h.bins+"/kubeadm", h.shim("version").Succeeded(false).Str("kubeadm.path"))
		assert.Len(h, h.sh("kubeadm"+translated).OK(), 64)

		h.sh("rm -r fake/kubeadm /var/cache/kubeadm-shim").OK()
		h.write("fake/kubeadm", "#!/bin/sh\necho \"$*\" >>calls\nexec kubeadm \"$@\"\n")
		assert.Len(h, h.sh("kubeadm"+translated).OK(), 64)
		h.shim(translated).Succeeded(false)
		assert.Equal(h, "v"+newRelease, h.sh("kubeadm token generate >/dev/null; $REAL version -o short").OK())
		const once = "version -o short\ncerts certificate-key\n"
		assert.Equal(h, once+once+"token generate", h.sh("cat calls").OK(), "a script is asked each time, and only if a rule could apply")
	})
}

func TestVersionCache(t *testing.T) {
	needProgram(t, oldRelease, "kubeadm")
	onHost(t, newRelease, func(h *host) {
		version := func() string { return h.sh("kubeadm-shim explain --json version").Reply().Str("kubeadm.version") }
		h.sh("cp $REAL fake/; for i in {1..25}; do kubeadm" + translated + " >key$i 2>/dev/null & kubeadm-shim version >json$i & done; wait").OK()
		assert.Equal(h, "25 25", h.sh(`echo $(cat key* | grep -cE '^[0-9a-f]{64}$') $(cat json* | grep -c '"ok": true')`).OK())
		assert.Equal(h, "700\n600", h.sh("cd /var/cache/kubeadm-shim; stat -c %a . $(ls -A)").OK())

		const forge = "sed -i 's/v1.*/v1.99.0/' /var/cache/kubeadm-shim/*"
		h.sh(forge).OK()
		assert.Equal(h, "v1.99.0", version(), "the cache is used")
		h.sh("chmod 666 /var/cache/kubeadm-shim/*").OK()
		assert.Equal(h, "v"+newRelease, version(), "an entry that others can write is not")

		old, _ := kubebin.Kubeadm(oldRelease)
		h.sh("touch -r fake/kubeadm stamp; cat " + old + " >fake/kubeadm; touch -r stamp fake/kubeadm").OK()
		assert.Equal(h, "v"+oldRelease, version())
		for _, damage := range []string{"for f in /var/cache/kubeadm-shim/*; do truncate -s -3 $f; done", "rm -r /var/cache; touch /var/cache"} {
			h.sh(damage).OK()
			assert.Equal(h, "v"+oldRelease, version())
		}
	})
}

func TestBadUsageIsOneObject(t *testing.T) {
	onHost(t, noKubeadm, func(h *host) {
		for _, args := range []string{
			"", "--bogus init", "--timeout soon init", "--mode loud init", "-" + shimtest.Token, "explain --json", "explain --json --to 1.3 init", "status --json x",
			"join-info --ttl 1ms", "ensure", "ensure dance", "ensure init --to 1", "ensure upgrade", "ensure join --stdin </dev/null", "ensure reset --force false",
			`ensure join --stdin <<<'{"tokn": "` + shimtest.Token + `"}'`, "ensure init phase certs all", "call", "call tokn_list", "call init " + shimtest.Token, "call token_delete",
		} {
			r := h.shim(args).Failed("usage")
			assert.Equal(h, 125, r.ExitCode, args)
			assert.NotContains(h, r.Text, shimtest.TokenSecret)
		}
		for _, command := range []string{"", "explain", "convert", "call", "status", "join-info", "ensure", "check", "doctor"} {
			assert.Regexp(h, "Examples:\n.*kubeadm-shim "+command, h.sh("kubeadm-shim "+command+" --help").OK())
		}
		assert.True(h, strings.HasSuffix(h.sh("kubeadm-shim --version").OK(), "covers kubeadm 1.13 to 1.37"))
	})
}
