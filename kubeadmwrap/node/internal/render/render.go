// Package render has the real kubeadm write what it would write for a node, somewhere else.
//
// kubeadm runs with --rootfs in a private directory below /run, where it finds neither the node's
// files nor systemctl. What it would look for on the machine comes from an [Identity] instead, so
// one input always gives one result, which is kept until the next boot. Start at [Renderer.Render].
package render

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// A Configuration is what a node's files follow from.
type Configuration struct {
	Cluster string            `json:"cluster,omitempty"`
	Kubelet string            `json:"kubelet,omitempty"`
	Proxy   string            `json:"proxy,omitempty"`   // It is only completed. No file follows from it.
	Patches map[string]string `json:"patches,omitempty"` // By file name.
}

// WithoutSecrets returns the two stored documents as every node may go on reading them.
func (c Configuration) WithoutSecrets() Configuration {
	return Configuration{Cluster: document.WithoutSecrets(c.Cluster), Kubelet: document.WithoutSecrets(c.Kubelet)}
}

// An Identity is what belongs to one node, whatever its configuration says.
type Identity struct {
	Name, Address, Port, Socket string
	Version                     string // Of Kubernetes.
	ControlPlane                bool

	EtcdTag   string          // For a configuration that names none. Empty for kubeadm's choice.
	EtcdFlags []document.Flag // How its member first joined.

	ExternalCA bool
	Dirs       []string // Those that kubeadm mounts because the machine has them.
	ProxyEnv   []string // NAME=VALUE, which kubeadm copies from its environment.
	ResolvConf string   // What kubeadm chose because systemd-resolved runs.
}

// A Rendering is what kubeadm makes of a configuration.
type Rendering struct {
	Files    map[string]string // By component.
	Complete Configuration     // With kubeadm's defaults, as a cluster stores it. It has no patches.
	Warnings []string          // Of fields that kubeadm does not know.
}

// A Renderer renders with the installed kubeadm.
type Renderer struct {
	Host   host.Host
	Client kubeadmwrap.Client
}

// The paths that kubeadm sees.
const (
	configFile  = "/kubeadm.yaml"
	patchesDir  = "/patches"
	manifestDir = "/etc/kubernetes/manifests"
	kubeletFile = "/var/lib/kubelet/config.yaml"
)

// Render returns what kubeadm would write for the node.
func (r Renderer) Render(ctx context.Context, c Configuration, id Identity) (Rendering, error) {
	kubeadm, err := r.Client.Detect(ctx)
	if err != nil {
		return Rendering{}, err
	}
	key := cacheKey(kubeadm, c, id)
	if rendering, found := r.cached(key); found {
		return rendering, nil
	}
	w, err := r.open(ctx, c, id)
	if err != nil {
		return Rendering{}, err
	}
	defer w.close()
	rendering, err := w.render(c)
	if err == nil {
		r.keep(key, rendering)
	}
	return rendering, err
}

func (w *workshop) render(c Configuration) (Rendering, error) {
	r := Rendering{Files: map[string]string{}, Complete: Configuration{Cluster: w.completeCluster}}
	kubelet, err := document.Parse(c.Kubelet)
	if err != nil {
		return r, fmt.Errorf("the KubeletConfiguration: %w", err)
	}
	r.Complete.Kubelet, err = w.completeKubelet(kubelet)
	if err != nil {
		return r, err
	}
	r.Complete.Proxy, err = w.completeProxy(c.Proxy)
	if err != nil {
		return r, err
	}

	if err := w.putPatches(c.Patches); err != nil {
		return r, err
	}
	if w.id.ResolvConf != "" && kubelet.Get("resolvConf") == nil {
		kubelet.Set("resolvConf", w.id.ResolvConf)
	}
	r.Files["kubelet"], err = w.renderKubelet(kubelet)
	if err != nil {
		return r, err
	}
	if w.id.ControlPlane {
		err = w.renderManifests(r.Files)
	}
	r.Warnings = w.warnings
	return r, err
}

func (w *workshop) renderKubelet(kubelet document.Document) (string, error) {
	if err := w.phase(kubelet, "kubelet-start"); err != nil {
		return "", err
	}
	return w.read(kubeletFile)
}

// completeKubelet returns the document with kubeadm's defaults, and without this node's socket.
func (w *workshop) completeKubelet(kubelet document.Document) (string, error) {
	const socket = "containerRuntimeEndpoint"
	text, err := w.renderKubelet(kubelet)
	return withField(text, socket, document.JSON(kubelet.Text(socket))), err
}

// withField replaces the value of a field at the top of a text that kubeadm wrote.
func withField(text, field, value string) string {
	return regexp.MustCompile(`(?m)^`+field+`: .*$`).ReplaceAllLiteralString(text, field+": "+value)
}

func (w *workshop) renderManifests(files map[string]string) error {
	if err := w.phase(nil, append([]string{"control-plane", "all"}, w.patchFlags...)...); err != nil {
		return err
	}
	if w.cluster.Get("etcd.external") == nil {
		if err := w.phase(nil, append([]string{"etcd", "local"}, w.patchFlags...)...); err != nil {
			return err
		}
	}
	names, err := w.host.List(w.root + manifestDir)
	for _, name := range names {
		text, readErr := w.read(manifestDir + "/" + name)
		files[strings.TrimSuffix(name, ".yaml")] = text
		err = errors.Join(err, readErr)
	}
	return err
}

// completeProxy lays the document over kubeadm's defaults. No release can print the result without a cluster.
func (w *workshop) completeProxy(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	given, err := document.Parse(text)
	if err != nil {
		return "", fmt.Errorf("the KubeProxyConfiguration: %w", err)
	}
	_, proxy, err := w.print(document.ProxyKind, "config", "print", "init-defaults", "--component-configs="+document.ProxyKind)
	if err != nil {
		return "", err
	}
	defaults := map[string]string{
		"clusterCIDR":                 w.cluster.Text("networking.podSubnet"),
		"clientConnection.kubeconfig": proxy.Text("clientConnection.kubeconfig"),
		"bindAddress":                 proxy.Text("bindAddress"),
		"mode":                        proxy.Text("mode"),
	}
	if strings.Contains(w.id.Address, ":") {
		defaults["bindAddress"] = "::"
	}
	proxy.Overlay(given)
	for path, value := range defaults {
		if given.Text(path) == "" {
			proxy.Set(path, value)
		}
	}
	return proxy.String(), nil
}

// Issue has kubeadm make a certificate with the names of a configuration. The name is that of its
// phase. The files are the CA's pair and the new pair, without their extensions, on this node.
func (r Renderer) Issue(ctx context.Context, c Configuration, id Identity, name, ca, pair string) (cert, key string, err error) {
	w, err := r.open(ctx, c, id)
	if err != nil {
		return "", "", err
	}
	defer w.close()
	for _, file := range []string{ca + ".crt", ca + ".key"} {
		text, err := r.Host.ReadFile(file)
		if err != nil {
			return "", "", err
		}
		if err := w.put(file, string(text)); err != nil {
			return "", "", err
		}
	}
	if err := w.phase(nil, "certs", name); err != nil {
		return "", "", err
	}
	cert, certErr := w.read(pair + ".crt")
	key, keyErr := w.read(pair + ".key")
	return cert, key, errors.Join(certErr, keyErr)
}
