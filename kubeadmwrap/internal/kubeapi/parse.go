package kubeapi

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"
)

// kubeconfigFile has every field of a kubeconfig that says where a request goes, whom it trusts
// or whom it comes from. Each is either honoured or refused by name.
type kubeconfigFile struct {
	CurrentContext string `yaml:"current-context"`
	Contexts       []entry
	Clusters       []entry
	Users          []entry
}

// An entry is an item of one of the three lists. It has a name and the field that its list is for.
type entry struct {
	Name    string
	Context struct{ Cluster, User string }
	Cluster clusterEntry
	User    userEntry
}

type clusterEntry struct {
	Server        string
	CA            string `yaml:"certificate-authority,omitempty"`
	CAData        string `yaml:"certificate-authority-data,omitempty"`
	TLSServerName string `yaml:"tls-server-name,omitempty"`
	ProxyURL      string `yaml:"proxy-url,omitempty"`
	SkipTLSVerify bool   `yaml:"insecure-skip-tls-verify,omitempty"`
}

type userEntry struct {
	Cert         string `yaml:"client-certificate"`
	CertData     string `yaml:"client-certificate-data"`
	Key          string `yaml:"client-key"`
	KeyData      string `yaml:"client-key-data"`
	Token        string
	TokenFile    string `yaml:"tokenFile"`
	Username     string
	Password     string
	As           string
	AsUID        string              `yaml:"as-uid"`
	AsGroups     []string            `yaml:"as-groups"`
	AsUserExtra  map[string][]string `yaml:"as-user-extra"`
	Exec         any
	AuthProvider any `yaml:"auth-provider"`
}

// Parse reads the kubeconfig at path, and every file that it names, through read.
// The CA is read at once, and the credentials when they are needed. Errors from read are wrapped.
//
// Parse fails only if the server or its CA cannot be told. What else the shim cannot use is
// refused by [Kubeconfig.Client].
func Parse(path string, read func(path string) ([]byte, error)) (*Kubeconfig, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	var file kubeconfigFile
	if err := yaml.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("%s is not a kubeconfig file", path) // The parser's message could quote a key.
	}

	k := &Kubeconfig{file: source{path: path, read: read}}
	k.cluster, err = file.currentCluster()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	k.user, err = file.currentUser()
	if err != nil {
		k.userErr = fmt.Errorf("%s: %w", path, err)
	}

	k.Server = k.cluster.Server
	if k.Server == "" {
		return nil, fmt.Errorf("%s names no server", path)
	}
	if !strings.Contains(k.Server, "://") { // kubeadm also takes HOST:PORT.
		k.Server = "https://" + k.Server
	}

	ca, err := k.file.content("certificate-authority", k.cluster.CAData, k.cluster.CA)
	if err != nil {
		return nil, err
	}
	k.CAs = Certificates(ca)
	namesCA := k.cluster.CAData != "" || k.cluster.CA != ""
	if namesCA && k.CAs == nil { // Going on would trust the system's roots in its place.
		return nil, fmt.Errorf("%s: certificate-authority holds no PEM certificate", path)
	}
	return k, nil
}

func (f *kubeconfigFile) currentContext() (entry, error) {
	current, err := findEntry(f.Contexts, "contexts", f.CurrentContext)
	if err != nil {
		return entry{}, fmt.Errorf("current-context: %w; choose a context with `kubectl config use-context`", err)
	}
	return current, nil
}

func (f *kubeconfigFile) currentCluster() (clusterEntry, error) {
	if len(f.Clusters) == 0 {
		return clusterEntry{}, nil
	}
	current, err := f.currentContext()
	if err != nil && len(f.Clusters) == 1 { // A discovery file has one cluster and no context.
		return f.Clusters[0].Cluster, nil
	}
	if err != nil {
		return clusterEntry{}, err
	}
	found, err := findEntry(f.Clusters, "clusters", current.Context.Cluster)
	if err != nil {
		return clusterEntry{}, fmt.Errorf("the cluster of context %q: %w", current.Name, err)
	}
	return found.Cluster, nil
}

func (f *kubeconfigFile) currentUser() (userEntry, error) {
	if f.CurrentContext == "" && len(f.Users) == 0 { // A discovery file has no credentials.
		return userEntry{}, nil
	}
	current, err := f.currentContext()
	if err != nil {
		return userEntry{}, err
	}
	found, err := findEntry(f.Users, "users", current.Context.User)
	if err != nil && current.Context.User != "" { // A context that names no user is anonymous.
		return userEntry{}, fmt.Errorf("the user of context %q: %w", current.Name, err)
	}
	return found.User, nil
}

// findEntry returns the one entry of a list that has the name.
func findEntry(entries []entry, listName, name string) (entry, error) {
	var matches []entry
	for _, e := range entries {
		if e.Name == name {
			matches = append(matches, e)
		}
	}
	switch len(matches) {
	case 0:
		return entry{}, fmt.Errorf("%s has no entry named %q", listName, name)
	case 1:
		return matches[0], nil
	default:
		return entry{}, fmt.Errorf("%s has %d entries named %q", listName, len(matches), name)
	}
}

// A source is where a kubeconfig came from, and how to read the files that it names.
type source struct {
	path string
	read func(path string) ([]byte, error)
}

// resolve returns the path of a file that the kubeconfig names.
func (s source) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.path), name)
}

// content returns the text of a field that is given in base64 or as the name of a file.
// It is empty if neither is given.
func (s source) content(field, inline, name string) ([]byte, error) {
	var text []byte
	var err error
	switch {
	case inline != "":
		field += "-data"
		text, err = base64.StdEncoding.DecodeString(inline)
	case name != "":
		text, err = s.read(s.resolve(name))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", s.path, field, err)
	}
	const byteOrderMark = "\uFEFF"
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), nil
}

// TextFor returns a kubeconfig for the same cluster and another user. It belongs in the same directory.
func (k *Kubeconfig) TextFor(userName string, user map[string]any) string {
	type object = map[string]any
	text, _ := yaml.Marshal(object{ // It holds only plain values.
		"apiVersion":      "v1",
		"kind":            "Config",
		"clusters":        []object{{"name": "default-cluster", "cluster": k.cluster}},
		"users":           []object{{"name": userName, "user": user}},
		"contexts":        []object{{"name": "default-context", "context": object{"cluster": "default-cluster", "user": userName}}},
		"current-context": "default-context",
	})
	return string(text)
}
