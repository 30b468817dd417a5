package facts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/internal/etcdapi"
)

// An encryptionFile is an EncryptionConfiguration.
type encryptionFile struct {
	Resources []struct {
		Resources []string
		Providers []map[string]struct {
			Name string // Of a KMS plugin.
			Keys []struct{ Name, Secret string }
		}
	}
}

// EncryptionFile returns the host's file with an API server's keys for encryption at rest, or "".
func (m Manifest) EncryptionFile() string {
	inContainer := cmp.Or(m.Flag("encryption-provider-config"), m.Flag("experimental-encryption-provider-config"))
	if inContainer == "" {
		return ""
	}
	return cmp.Or(m.hostPath(inContainer), inContainer)
}

// encryptionKeys returns the secret of each "PROVIDER:NAME" in a file. One that cannot be read has none.
func (f *Facts) encryptionKeys(file string) map[string]string {
	var config encryptionFile
	_ = yaml.Unmarshal(f.Content(file).Value, &config)
	keys := map[string]string{}
	for _, resource := range config.Resources {
		for _, providers := range resource.Providers {
			for provider, settings := range providers {
				if settings.Name != "" {
					keys[provider+":"+settings.Name] = "held by the plugin"
				}
				for _, key := range settings.Keys {
					keys[provider+":"+key.Name] = key.Secret
				}
			}
		}
	}
	return keys
}

// LacksEncryptionKeysOf names each key that the API server has in another look, and not in this one.
func (f *Facts) LacksEncryptionKeysOf(other *Facts) (names []string) {
	ours := f.encryptionKeys(f.Manifest(APIServer).Value.EncryptionFile())
	for name, secret := range other.encryptionKeys(other.Manifest(APIServer).Value.EncryptionFile()) {
		if ours[name] != secret {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// UnreadableWith returns the key of an object in etcd that an API server with that manifest could not decrypt.
// It is absent if there is none. It may read all of etcd.
func (f *Facts) UnreadableWith(next Manifest) Fact[string] {
	none := absent[string](errors.New("no object is encrypted with a key that would go"))
	present := f.Manifest(APIServer).Value
	if present.EncryptionFile() == "" || present.EncryptionFile() == next.EncryptionFile() {
		return none
	}
	client, url := f.apiServersEtcd()
	if !client.Known() {
		return unreadable[string](client.Err)
	}
	before := f.encryptionKeys(present.EncryptionFile())
	after := f.encryptionKeys(next.EncryptionFile())
	found := none
	err := client.Value.Scan(f.ctx, url, func(object string, value []byte) bool {
		// An encrypted value begins k8s:enc:PROVIDER:VERSION:NAME:
		if parts := bytes.SplitN(value, []byte(":"), 6); bytes.HasPrefix(value, []byte("k8s:enc:")) && len(parts) == 6 {
			if key := fmt.Sprintf("%s:%s", parts[2], parts[4]); after[key] == "" || after[key] != before[key] {
				found = known(object)
			}
		}
		return !found.Known()
	})
	if err != nil {
		return unreadable[string](err)
	}
	return found
}

// apiServersEtcd returns a way to the etcd that the API server uses, which may be external.
func (f *Facts) apiServersEtcd() (_ Fact[etcdapi.Client], url string) {
	if !f.UsesExternalEtcd() {
		return f.EtcdClient(), f.OwnEtcdURL()
	}
	pod := f.Manifest(APIServer).Value
	read := func(flag string) []byte { return f.Content(pod.hostPath(pod.Flag(flag))).Value }
	url, _, _ = strings.Cut(pod.Flag("etcd-servers"), ",")
	return f.connectEtcd(etcdapi.Credentials{CA: read("etcd-cafile"), Cert: read("etcd-certfile"), Key: read("etcd-keyfile")}), url
}
