package kubeadmwrap_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

const (
	secret      = "0123456789uvwxyz"
	secretToken = "abcdef." + secret
	password    = "hunter2"
	secretURL   = "https://user:" + password + "@files.example/c"
)

// assertNoSecret prints each value in every usual way.
func assertNoSecret(t *testing.T, values ...any) {
	t.Helper()
	for _, value := range values {
		var shown strings.Builder
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			fmt.Fprintf(&shown, verb, value)
			fmt.Fprintf(&shown, verb, struct{ unexported any }{value})
		}
		slog.New(slog.NewTextHandler(&shown, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "value", value)
		shown.Write(must(json.Marshal(value)))
		for _, hidden := range []string{secret[:8], password} {
			assert.NotContains(t, shown.String(), hidden, "in a %T", value)
			assert.NotContains(t, shown.String(), strings.Trim(fmt.Sprintf("%d", []byte(hidden)), "[]"), "as bytes in a %T", value)
		}
	}
}

func assertSafeError(t *testing.T, err error) {
	t.Helper()
	var failure *kubeadmwrap.Error
	require.ErrorAs(t, err, &failure)
	assertNoSecret(t, failure, *failure, failure.Result, failure.Err, fmt.Errorf("wrapped: %w", err))
}

// printing returns a client whose kubeadm prints the text to both streams.
func printing(text string, exitCode int) *kubeadmwrap.Client {
	return standIn("1.34.3", func(_ context.Context, cmd kubeadmwrap.Command) (int, error) {
		_, err := io.WriteString(io.MultiWriter(cmd.Stdout, cmd.Stderr), text)
		return exitCode, err
	})
}

func TestAPlanShowsNoSecret(t *testing.T) {
	client := printing("", 0)
	client.ReadConfig = func(string) ([]byte, error) {
		return []byte("apiVersion: kubeadm.k8s.io/v1beta2\nkind: InitConfiguration\nbootstrapTokens:\n- token: " + secretToken + "\n"), nil
	}
	for _, call := range []string{
		"join host:6443 --token " + secretToken,
		"join host:6443 -t" + secretToken,
		"join --experimental-control-plane --discovery-file " + secretURL,
		"init --config " + secretURL,
		"init --token " + secretToken + " --feature-gates=CoreDNS=false",
	} {
		plan, err := client.Plan(t.Context(), strings.Fields(call)...)
		result := kubeadmwrap.Result{Plan: plan}
		outcome := node.Outcome{Runs: []*kubeadmwrap.Result{&result}}
		assertNoSecret(t, plan, *plan, result, &result, outcome, outcome.Runs, plan.ConfigDiff())
		if err != nil {
			assertSafeError(t, err)
		}
	}
	assert.Empty(t, new(kubeadmwrap.Plan).ConfigDiff())
}

func TestAnErrorShowsNoSecret(t *testing.T) {
	t.Run("kubeadm fails", func(t *testing.T) {
		result, err := printing(secretToken+" "+secretURL, 1).Run(t.Context(), "join", "--token", secretToken)
		assertSafeError(t, err)
		assert.Contains(t, result.Output, secretToken)
	})
	t.Run("a message cuts the output inside a token", func(t *testing.T) {
		_, err := printing(strings.Repeat("-", 60)+secretToken, 0).ListTokens(t.Context())
		require.ErrorIs(t, err, kubeadmwrap.ErrUnreadableOutput)
		assertSafeError(t, err)
	})
	t.Run("the version is none", func(t *testing.T) {
		_, err := standIn(" "+secretToken, nil).Detect(t.Context())
		assertSafeError(t, err)
	})
	t.Run("the cause quotes a secret", func(t *testing.T) {
		_, err := printing("", 0).Run(t.Context(), "config", "view", "--kubeconfig", filepath.Join(t.TempDir(), secretToken))
		require.ErrorIs(t, err, fs.ErrNotExist)
		assertSafeError(t, err)
	})
}

func TestTokensPrintedWithNothingBetweenThemAreMasked(t *testing.T) {
	result, _, err := printing(secretToken+secretToken, 0).RunParsed(t.Context(), "token", "list", "-o", "jsonpath={.token}")
	require.NoError(t, err)
	assert.Equal(t, "abcdef.********abcdef.********", result.Stdout)
}
