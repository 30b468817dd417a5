package kubeapi

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCredentialsReachTheServer(t *testing.T) {
	id := newIdentity(t, "admin")
	for name, c := range map[string]struct {
		user       string
		header     http.Header
		clientName string
	}{
		"token":                  {user: "token: inline", header: http.Header{"Authorization": {"Bearer inline"}}},
		"tokenFile":              {user: "tokenFile: token", header: http.Header{"Authorization": {"Bearer from-file"}}},
		"token before tokenFile": {user: "token: inline, tokenFile: token", header: http.Header{"Authorization": {"Bearer inline"}}},
		"null plugins":           {user: "token: inline, exec: null, auth-provider: null", header: http.Header{"Authorization": {"Bearer inline"}}},
		"basic":                  {user: "username: me, password: pw", header: http.Header{"Authorization": {"Basic bWU6cHc="}}},
		"certificate files":      {user: "client-certificate: /pki/admin.crt, client-key: /pki/admin.key", clientName: "admin"},
		"certificate data":       {user: "client-certificate-data: " + inBase64(id.cert) + ", client-key-data: " + inBase64(id.key), clientName: "admin"},
		"impersonation": {
			user: "as: jane, as-uid: '7', as-groups: [a, b], as-user-extra: {example.com/team: [x, z]}",
			header: http.Header{
				"Impersonate-User":                     {"jane"},
				"Impersonate-Uid":                      {"7"},
				"Impersonate-Group":                    {"a", "b"},
				"Impersonate-Extra-Example.com%2fteam": {"x", "z"},
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := startAPIServer(t)
			k := files{
				configPath:              kubeconfigText(server.cluster(), c.user),
				"/etc/kubernetes/token": "from-file\n",
				"/pki/admin.crt":        id.cert,
				"/pki/admin.key":        id.key,
			}.parse(t)
			require.NoError(t, getVersion(t, k.Anonymous(), ""))
			require.NoError(t, getVersion(t, k, ""))
			require.NoError(t, getVersion(t, k, server.address))

			anonymous := server.seen()[0]
			assert.Empty(t, anonymous.clientName)
			for name := range c.header {
				assert.NotContains(t, anonymous.header, name)
			}
			for _, seen := range server.seen()[1:] {
				assert.Equal(t, c.clientName, seen.clientName)
				for name, want := range c.header {
					assert.Equal(t, want, seen.header[name], name)
				}
			}
		})
	}
}

func TestUnusableCredentialsAreRefusedByName(t *testing.T) {
	server := startAPIServer(t)
	cert := "client-certificate-data: " + inBase64(newIdentity(t, "admin").cert)
	for user, want := range map[string]string{
		"exec: {command: login, args: [hunter2]}":                  "exec is not supported, since the shim runs no credential plugin; use a kubeconfig with",
		"auth-provider: {name: oidc, config: {id-token: hunter2}}": "auth-provider is not supported; use a kubeconfig with",
		"token: hunter2, username: me, password: hunter2":          "the user has both a token and a username or password",
		"tokenFile: /empty":                  "tokenFile is empty",
		"tokenFile: /missing":                "tokenFile: open /missing",
		"client-certificate: /empty":         "client-certificate and client-key",
		cert:                                 "client-certificate and client-key",
		cert + ", client-key-data: hunter2!": "client-key-data: illegal base64",
	} {
		k := files{configPath: kubeconfigText(server.cluster(), user), "/empty": ""}.parse(t)
		for _, address := range []string{"", server.address} {
			_, err := k.Client(address)
			require.ErrorContains(t, err, configPath+": "+want)
			assert.NotContains(t, err.Error(), "hunter2")
			assert.NoError(t, getVersion(t, k.Anonymous(), address))
		}
	}
}
