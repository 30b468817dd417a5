package encryption

import (
	"bytes"
	"slices"
	"strings"
)

// An Object is a value that an API server has stored in etcd.
type Object struct {
	Key             string // In etcd.
	Resource, Group string // The group is UnknownGroup for a built-in resource that is newer than this package.
	Namespace, Name string

	Provider, KeyName string // With which it was written.
	sealed            []byte // The key's name, which may have a colon itself, then a colon and the ciphertext.
}

// UnknownGroup is no name that a group can have.
const UnknownGroup = "?"

// String names the object and what it takes to read it.
func (o Object) String() string {
	if o.Provider == Identity {
		return o.Key + ", which is not encrypted"
	}
	return o.Key + ", which is encrypted with the " + o.Provider + " key " + o.KeyName
}

// WithoutValue returns a copy that takes little memory, and that no key opens.
func (o Object) WithoutValue() Object {
	o.sealed = nil
	return o
}

// ObjectAt reads a key of etcd and its value. It returns false if that is no object of an API server with this --etcd-prefix.
func ObjectAt(prefix, key string, value []byte) (Object, bool) {
	path, hasPrefix := strings.CutPrefix(key, prefix+"/")
	dir, name, _ := strings.Cut(path, "/")
	if !hasPrefix || name == "" || slices.Contains(neverEncrypted, dir) {
		return Object{}, false
	}

	o := Object{Key: key, Provider: Identity}
	switch {
	case strings.Contains(dir, "."): // The key of any resource that is not built in has its group.
		o.Group = dir
		o.Resource, name, _ = strings.Cut(name, "/")
	case dir == "services":
		dir, name, _ = strings.Cut(name, "/")
		fallthrough
	default:
		o.Resource = resourceIn(dir)
		o.Group = groupOf(o.Resource)
	}
	o.Name = name
	if namespace, inNamespace, found := strings.Cut(name, "/"); found {
		o.Namespace = namespace
		o.Name = inNamespace
	}

	// An encrypted value begins k8s:enc:PROVIDER:VERSION:KEY:
	if rest, isEncrypted := bytes.CutPrefix(value, []byte("k8s:enc:")); isEncrypted {
		provider, rest, _ := bytes.Cut(rest, []byte(":"))
		_, o.sealed, _ = bytes.Cut(rest, []byte(":"))
		keyName, _, _ := bytes.Cut(o.sealed, []byte(":"))
		o.Provider = string(provider)
		o.KeyName = string(keyName)
	}
	return o, true
}

// neverEncrypted are the directories that hold no resource of the API.
var neverEncrypted = []string{"masterleases", "peerserverleases", "ranges", "kubeadm-shim"}

func resourceIn(dir string) string {
	switch dir {
	case "specs":
		return "services"
	case "minions":
		return "nodes"
	case "controllers":
		return "replicationcontrollers"
	case "ingress":
		return "ingresses"
	case "podsecuritypolicy":
		return "podsecuritypolicies"
	}
	return dir
}

// builtIn has the resources whose keys do not show their group.
var builtIn = []struct{ group, resources string }{
	{"", "configmaps endpoints events limitranges namespaces nodes persistentvolumeclaims persistentvolumes pods podtemplates " +
		"replicationcontrollers resourcequotas secrets serviceaccounts services"},
	{"admissionregistration.k8s.io", "mutatingadmissionpolicies mutatingadmissionpolicybindings mutatingwebhookconfigurations " +
		"validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations"},
	{"apps", "controllerrevisions daemonsets deployments replicasets statefulsets"},
	{"autoscaling", "horizontalpodautoscalers"},
	{"batch", "cronjobs jobs"},
	{"certificates.k8s.io", "certificatesigningrequests clustertrustbundles podcertificaterequests"},
	{"coordination.k8s.io", "leasecandidates leases"},
	{"discovery.k8s.io", "endpointslices"},
	{"flowcontrol.apiserver.k8s.io", "flowschemas prioritylevelconfigurations"},
	{"networking.k8s.io", "ingressclasses ingresses ipaddresses networkpolicies servicecidrs"},
	{"node.k8s.io", "runtimeclasses"},
	{"policy", "poddisruptionbudgets podsecuritypolicies"},
	{"rbac.authorization.k8s.io", "clusterrolebindings clusterroles rolebindings roles"},
	{"resource.k8s.io", "deviceclasses resourceclaims resourceclaimtemplates resourceslices"},
	{"scheduling.k8s.io", "priorityclasses"},
	{"storage.k8s.io", "csidrivers csinodes csistoragecapacities storageclasses volumeattachments volumeattributesclasses"},
}

func groupOf(resource string) string {
	for _, row := range builtIn {
		for name := range strings.FieldsSeq(row.resources) {
			if name == resource {
				return row.group
			}
		}
	}
	return UnknownGroup
}

// groupsOf returns the object's group, or if that is not known, each that the file could mean.
func (c Config) groupsOf(o Object) []string {
	groups := []string{o.Group}
	if o.Group != UnknownGroup {
		return groups
	}
	for _, entry := range c.Resources {
		for _, name := range entry.Resources {
			_, group, _ := strings.Cut(name, ".")
			groups = append(groups, group)
		}
	}
	return groups
}
