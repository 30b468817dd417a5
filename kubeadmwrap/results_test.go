package kubeadmwrap_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/repo"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// standIn returns a client whose kubeadm reports the release, and otherwise calls run.
func standIn(release string, run kubeadmwrap.Runner) *kubeadmwrap.Client {
	return &kubeadmwrap.Client{Runner: func(ctx context.Context, cmd kubeadmwrap.Command) (int, error) {
		if strings.Join(cmd.Args, " ") == "version -o short" {
			_, err := io.WriteString(cmd.Stdout, "v"+release+"\n")
			return 0, err
		}
		return run(ctx, cmd)
	}}
}

// replay returns a client whose kubeadm prints what a real one did, as `make record` saved it.
func replay(release, name string) *kubeadmwrap.Client {
	return standIn(release, func(_ context.Context, cmd kubeadmwrap.Command) (int, error) {
		text, err := os.ReadFile(repo.Path("fixtures", release, "output", name+".txt"))
		_, _ = cmd.Stdout.Write(text)
		return 0, err
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestProseAndJSONGiveTheSameResult(t *testing.T) {
	ctx := t.Context()
	for _, release := range []string{"1.23.5", "1.34.3"} {
		tokens := must(replay(release, "token-list-json").ListTokens(ctx))
		assert.Equal(t, tokens, must(replay(release, "token-list").ListTokens(ctx)))
		require.Len(t, tokens.Tokens, 3)
		assert.Equal(t, "rack 1,  row 2", tokens.Longest(func(t kubeadmwrap.Token) bool { return t.Expires == nil }).Description)
	}

	fromJSON := must(replay("1.34.3", "certs-check-expiration-json").CheckExpiration(ctx))
	for _, c := range append(fromJSON.Certificates, fromJSON.Authorities...) {
		if c.Expires != nil {
			*c.Expires = c.Expires.Truncate(time.Minute)
		}
	}
	assert.Equal(t, fromJSON, must(replay("1.34.3", "certs-check-expiration").CheckExpiration(ctx)))
	assert.Len(t, must(replay("1.23.5", "certs-check-expiration").CheckExpiration(ctx)).Certificates, 10)

	plan := must(replay("1.34.3", "upgrade-plan-json").PlanUpgrade(ctx, ""))
	prose := must(replay("1.34.3", "upgrade-plan").PlanUpgrade(ctx, "")).Upgrades[0]
	assert.Subset(t, plan.Upgrades[0].Components, prose.Components)
	assert.Len(t, prose.Components, 13)
	for release, name := range map[string]string{"1.24.3": "upgrade-plan", "1.25.3": "upgrade-plan-json"} {
		upgrade := must(replay(release, name).PlanUpgrade(ctx, "")).Upgrades[0]
		assert.Equal(t, "v"+release, upgrade.Version)
		assert.Equal(t, "kubelet", upgrade.Components[0].Name)
		assert.Regexp(t, `^v1\.2[34]\.\d$`, upgrade.Components[0].Current)
	}
}

func TestResultsFromProse(t *testing.T) {
	ctx := t.Context()
	for _, release := range []string{"1.23.5", "1.34.3"} {
		info := must(replay(release, "init").Init(ctx, kubeadmwrap.InitOptions{}))
		assert.Regexp(t, `^cluster.lab:6443 abcdef\.\w{16} sha256:\w{64} \w{64}$`, strings.Join([]string{info.Endpoint, info.Token, info.CACertHash, info.CertificateKey}, " "))
		created := must(replay(release, "token-create").CreateToken(ctx, kubeadmwrap.TokenOptions{PrintJoinCommand: true}))
		assert.Equal(t, info.CACertHash, created.CACertHash)
		assert.Equal(t, []string{"abcdef"}, must(replay(release, "token-delete").DeleteToken(ctx, "abcdef")).Deleted)
		assert.True(t, must(replay(release, "join").Join(ctx, kubeadmwrap.JoinOptions{})).ControlPlane)
		assert.Contains(t, must(replay(release, "reset").Reset(ctx, kubeadmwrap.ResetOptions{})).Cleaned, "/etc/kubernetes/admin.conf")
		assert.Len(t, must(replay(release, "certs-renew").RenewCerts(ctx, "all")).Renewed, 10)
	}
}

func TestOptionsBecomeTheReleasesOwnWords(t *testing.T) {
	var got string
	c := standIn("1.14.0", func(_ context.Context, cmd kubeadmwrap.Command) (int, error) {
		got = strings.Join(cmd.Args, " ")
		fmt.Fprintln(cmd.Stdout, "done")
		return 0, nil
	})
	info := kubeadmwrap.JoinInfo{Endpoint: "e:1", Token: "t", CACertHash: "h", CertificateKey: "k"}
	must(c.Init(t.Context(), kubeadmwrap.InitOptions{UploadCerts: true, TokenTTL: kubeadmwrap.Forever, CertSANs: []string{"a", "b"}, BindPort: 1}))
	assert.Equal(t, "init --apiserver-bind-port=1 --apiserver-cert-extra-sans=a,b --token-ttl=0s --experimental-upload-certs", got)
	must(c.Join(t.Context(), kubeadmwrap.JoinOptions{JoinInfo: info, ControlPlane: true}))
	assert.Equal(t, "join --token=t --discovery-token-ca-cert-hash=h --experimental-control-plane --certificate-key=k e:1", got)
	must(c.Join(t.Context(), kubeadmwrap.JoinOptions{JoinInfo: info}))
	assert.Equal(t, "join --token=t --discovery-token-ca-cert-hash=h e:1", got)
	must(c.ApplyUpgrade(t.Context(), "--force", kubeadmwrap.UpgradeOptions{}))
	assert.Equal(t, "upgrade apply --yes -- --force", got)
}

func TestErrors(t *testing.T) {
	const secret = "Malformed.S3CRETS3CRET"
	c := standIn("1.34.3", func(ctx context.Context, cmd kubeadmwrap.Command) (int, error) {
		if cmd.Args[0] == "reset" {
			<-ctx.Done()
			return 143, nil
		}
		_, err := io.WriteString(cmd.Stderr, "\t[ERROR Port-6443]: in use by "+secret+"\n")
		return 1, err
	})
	var failure *kubeadmwrap.Error
	_, err := c.Init(t.Context(), kubeadmwrap.InitOptions{Token: secret})
	require.ErrorIs(t, err, kubeadmwrap.ErrPreflight)
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, []string{"Port-6443"}, failure.FailedChecks)
	assert.NotContains(t, err.Error()+failure.Result.Stderr+strings.Join(failure.Result.Args, " "), "S3CRET")

	c.ReadConfig = func(string) ([]byte, error) {
		return []byte("apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nbootstrapTokens: [{token: Other.S3CRETINFILE}]"), nil
	}
	var refusal *flagmap.Refusal
	_, err = c.Init(t.Context(), kubeadmwrap.InitOptions{Token: secret, Config: "f"})
	require.ErrorIs(t, err, kubeadmwrap.ErrUntranslatable)
	require.ErrorAs(t, err, &refusal)
	assert.NotContains(t, err.Error()+refusal.Error(), "S3CRET")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = c.Reset(ctx, kubeadmwrap.ResetOptions{Force: true})
	assert.True(t, errors.Is(err, kubeadmwrap.ErrTimeout) && errors.Is(err, context.DeadlineExceeded), err)
}

func TestAClientIsSafeForConcurrentUse(t *testing.T) {
	c := replay("1.34.3", "init")
	args := []string{"init", "--experimental-upload-certs"}
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { assert.Equal(t, []string{"init", "--upload-certs"}, must(c.Run(t.Context(), args...)).Args) })
	}
	calls.Wait()
}

func TestInitThatPrintsNothingIsNoSuccess(t *testing.T) {
	client := standIn("1.37.2", func(context.Context, kubeadmwrap.Command) (int, error) { return 0, nil })
	_, err := client.Init(t.Context(), kubeadmwrap.InitOptions{})
	assert.ErrorIs(t, err, kubeadmwrap.ErrUnreadableOutput)
}
