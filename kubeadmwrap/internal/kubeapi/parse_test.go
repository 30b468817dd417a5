package kubeapi

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCurrentContext(t *testing.T) {
	const (
		oneCluster  = "clusters: [{name: a, cluster: {server: 'https://a.test'}}]\n"
		twoClusters = "clusters: [{name: a, cluster: {server: 'https://a.test'}}, {name: b, cluster: {server: 'https://b.test'}}]\n"
		users       = "users: [{name: me, user: {token: mine}}, {name: you, user: {token: yours}}]\n"
		contexts    = `contexts:
- {name: first, context: {cluster: a, user: me}}
- {name: second, context: {cluster: b, user: you}}
- {name: anonymous, context: {cluster: a}}
- {name: stranger, context: {cluster: a, user: gone}}
- {name: twice, context: {cluster: a, user: me}}
- {name: twice, context: {cluster: b, user: you}}
`
		all = contexts + twoClusters + users
	)
	for name, c := range map[string]struct{ text, endpoint, authorization, parseError, clientError string }{
		"chosen":           {text: all + "current-context: second", endpoint: "b.test", authorization: "Bearer yours"},
		"without a user":   {text: all + "current-context: anonymous", endpoint: "a.test"},
		"discovery file":   {text: "clusters: [{name: '', cluster: {server: 'https://a.test'}}]\ncontexts: null\nusers: null", endpoint: "a.test"},
		"without a scheme": {text: "clusters: [{cluster: {server: 'a.test:6443'}}]", endpoint: "a.test:6443"},

		"unknown":         {text: all + "current-context: gone", parseError: `current-context: contexts has no entry named "gone"`},
		"unset":           {text: all, parseError: `current-context: contexts has no entry named ""`},
		"ambiguous":       {text: all + "current-context: twice", parseError: `contexts has 2 entries named "twice"`},
		"unknown cluster": {text: contexts + oneCluster + users + "current-context: second", parseError: `clusters has no entry named "b"`},
		"empty":           {text: "", parseError: "names no server"},

		"unknown, one cluster": {text: contexts + oneCluster + users + "current-context: gone", endpoint: "a.test", clientError: "current-context"},
		"unset, one cluster":   {text: contexts + oneCluster + users, endpoint: "a.test", clientError: "current-context"},
		"unknown user":         {text: all + "current-context: stranger", endpoint: "a.test", clientError: `users has no entry named "gone"`},
	} {
		t.Run(name, func(t *testing.T) {
			k, err := Parse(configPath, files{configPath: c.text}.read)
			if c.parseError != "" {
				assert.ErrorContains(t, err, c.parseError)
				assert.ErrorContains(t, err, configPath)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.endpoint, k.Endpoint())
			_, err = k.Anonymous().Client("")
			assert.NoError(t, err)

			client, err := k.Client("")
			if c.clientError != "" {
				assert.ErrorContains(t, err, c.clientError)
				assert.ErrorContains(t, err, configPath)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.authorization, client.header.Get("Authorization"))
		})
	}
}

func TestDamagedCAIsNotReplacedByTheSystemRoots(t *testing.T) {
	for _, ca := range []string{"certificate-authority: /empty", "certificate-authority-data: " + inBase64("junk")} {
		text := kubeconfigText("server: 'https://api.test', "+ca, "")
		_, err := Parse(configPath, files{configPath: text, "/empty": ""}.read)
		assert.EqualError(t, err, configPath+": certificate-authority holds no PEM certificate")
	}
}

func TestSyntaxErrorQuotesNothing(t *testing.T) {
	_, err := Parse(configPath, files{configPath: "users: hunter2"}.read)
	assert.EqualError(t, err, configPath+" is not a kubeconfig file")
}

// filesOfEveryKind returns a kubeconfig for the server, with one file for each field that can name one.
func filesOfEveryKind(t *testing.T, server *apiServer) files {
	t.Helper()
	id := newIdentity(t, "admin")
	return files{
		configPath: kubeconfigText("server: 'https://"+server.address+"', certificate-authority: pki/ca.crt",
			"client-certificate: /admin.crt, client-key: /admin.key, tokenFile: /token"),
		"/etc/kubernetes/pki/ca.crt": server.ca,
		"/admin.crt":                 id.cert,
		"/admin.key":                 id.key,
		"/token":                     "secret\n",
	}
}

func TestReadErrorsStayVisible(t *testing.T) {
	all := filesOfEveryKind(t, startAPIServer(t))
	for _, cause := range []error{fs.ErrNotExist, fs.ErrPermission} {
		parseWithout := func(unreadable string) (*Kubeconfig, error) {
			return Parse(configPath, func(path string) ([]byte, error) {
				if path == unreadable {
					return nil, cause
				}
				return all.read(path)
			})
		}
		for _, path := range []string{configPath, "/etc/kubernetes/pki/ca.crt"} {
			_, err := parseWithout(path)
			assert.ErrorIs(t, err, cause, path)
		}
		for _, path := range []string{"/admin.crt", "/admin.key", "/token"} {
			k, err := parseWithout(path)
			require.NoError(t, err, path)
			_, err = k.Client("")
			assert.ErrorIs(t, err, cause, path)
		}
		k, err := parseWithout("/admin.crt")
		require.NoError(t, err)
		_, err = k.ClientCertificate()
		assert.ErrorIs(t, err, cause)
	}
}

func TestFilesSavedOnWindows(t *testing.T) {
	server := startAPIServer(t)
	all := filesOfEveryKind(t, server)
	for path, text := range all {
		all[path] = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	require.NoError(t, getVersion(t, all.parse(t), ""))
	assert.Equal(t, "admin", server.seen()[0].clientName)
	assert.Equal(t, "Bearer secret", server.seen()[0].header.Get("Authorization"))
}

func TestLoadReadsEveryFileBelowRoot(t *testing.T) {
	server := startAPIServer(t)
	root := t.TempDir()
	for path, text := range filesOfEveryKind(t, server) {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+path), 0o700))
		require.NoError(t, os.WriteFile(root+path, []byte(text), 0o600))
	}
	k, err := Load(root, configPath)
	require.NoError(t, err)
	assert.NoError(t, getVersion(t, k, ""))
	cert, err := k.ClientCertificate()
	require.NoError(t, err)
	assert.Equal(t, "admin", cert.Subject.CommonName)
}

func TestClientCertificateFile(t *testing.T) {
	for user, want := range map[string]string{
		"client-certificate: /var/lib/kubelet/pki/current.pem":          "/var/lib/kubelet/pki/current.pem",
		"client-certificate: pki/admin.crt":                             "/etc/kubernetes/pki/admin.crt",
		"client-certificate: unused.crt, client-certificate-data: AAAA": "",
		"token: secret": "",
	} {
		k := kubeconfigWith(t, "server: 'https://api.test'", user)
		assert.Equal(t, want, k.ClientCertificateFile(), user)
		assert.Empty(t, k.Anonymous().ClientCertificateFile(), user)
	}
}
