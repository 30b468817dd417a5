package render

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/host"
)

// callLimit is far more than a call needs that uses no network.
const callLimit = time.Minute

// A workshop is the directory that kubeadm takes for the whole machine.
type workshop struct {
	ctx    context.Context
	host   host.Host
	client kubeadmwrap.Client
	root   string
	id     Identity

	node, cluster   document.Document // In kubeadm's newest API version, with the node's identity.
	completeCluster string
	patchFlags      []string
	warnings        []string
}

// open makes a workshop, and has kubeadm complete the ClusterConfiguration there.
func (r Renderer) open(ctx context.Context, c Configuration, id Identity) (*workshop, error) {
	if err := errors.Join(r.Host.MakePrivateDir(runDir), r.Host.MakePrivateDir(Dir)); err != nil {
		return nil, err
	}
	r.sweep()
	w := &workshop{ctx: ctx, host: r.Host, client: r.quietClient(id), root: Dir + "/" + workshopPrefix + rand.Text(), id: id}
	if err := w.setUp(c); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workshop) close() { _ = w.host.Remove(w.root) } // A later run sweeps up what is left.

// quietClient passes calls on as they are, with the node's proxy settings in place of the caller's.
func (r Renderer) quietClient(id Identity) kubeadmwrap.Client {
	client := kubeadmwrap.Client{Path: r.Client.Path, CacheDir: r.Client.CacheDir, Runner: r.Client.Runner, Mode: kubeadmwrap.ModeOff}
	for _, variable := range ProxyEnv(slices.Concat(os.Environ(), r.Client.Env)) {
		name, _, _ := strings.Cut(variable, "=")
		client.Env = append(client.Env, name+"=") // kubeadm leaves out one that is empty.
	}
	client.Env = append(client.Env, id.ProxyEnv...)
	return client
}

// ProxyEnv returns the variables, as NAME=VALUE, that kubeadm copies into the control plane's manifests.
func ProxyEnv(environment []string) (proxies []string) {
	for _, variable := range environment {
		if name, value, _ := strings.Cut(variable, "="); value != "" && strings.HasSuffix(strings.ToLower(name), "_proxy") {
			proxies = append(proxies, variable)
		}
	}
	return proxies
}

func (w *workshop) setUp(c Configuration) error {
	given, err := document.Parse(c.Cluster)
	if err != nil {
		return fmt.Errorf("the ClusterConfiguration: %w", err)
	}
	storedVersion := cmp.Or(given.Text("kubernetesVersion"), w.id.Version)
	given.Set("kubernetesVersion", w.id.Version)
	if err := w.dropGoneGates(given); err != nil {
		return err
	}
	if err := w.put(configFile, document.Join(w.nodeDocument(given), given)); err != nil {
		return err
	}
	text, cluster, err := w.print(document.ClusterKind, "config", "migrate", "--old-config="+configFile)
	if err != nil {
		return err
	}
	w.completeCluster = withField(text, "kubernetesVersion", storedVersion)
	w.cluster = w.withIdentity(cluster)
	w.node = w.nodeDocument(cluster)

	for _, dir := range w.id.Dirs {
		err = errors.Join(err, w.put(dir+"/.keep", ""))
	}
	return err
}

// dropGoneGates takes out kubeadm's own gates of earlier releases. An upgrade ignores them, and init does not.
func (w *workshop) dropGoneGates(cluster document.Document) error {
	kubeadm, err := w.client.Detect(w.ctx)
	if err != nil {
		return err
	}
	table, err := flagmap.For(kubeadm.Version)
	if err != nil {
		return err
	}
	gates, _ := cluster.Get("featureGates").(map[string]any)
	for name, value := range gates {
		out, _ := table.Translate([]string{"init", fmt.Sprintf("--feature-gates=%s=%v", name, value)}, flagmap.Options{})
		if slices.ContainsFunc(out.Changes, func(c flagmap.Change) bool { return c.Action == flagmap.ActionDrop }) {
			delete(gates, name)
		}
	}
	return nil
}

// nodeDocument returns the InitConfiguration, without which kubeadm would guess who the node is.
func (w *workshop) nodeDocument(cluster document.Document) document.Document {
	port, _ := strconv.Atoi(w.id.Port) // Zero means kubeadm's default.
	node := document.Document{"apiVersion": cluster["apiVersion"], "kind": "InitConfiguration"}
	node.Set("localAPIEndpoint.advertiseAddress", w.id.Address)
	node.Set("localAPIEndpoint.bindPort", port)
	node.Set("nodeRegistration.name", w.id.Name)
	node.Set("nodeRegistration.criSocket", w.id.Socket)
	return node
}

func (w *workshop) withIdentity(cluster document.Document) document.Document {
	if w.id.ExternalCA {
		cluster.DefaultFlag("controllerManager.extraArgs", "cluster-signing-cert-file", "")
		cluster.DefaultFlag("controllerManager.extraArgs", "cluster-signing-key-file", "")
	}
	if cluster.Get("etcd.external") != nil {
		return cluster
	}
	if w.id.EtcdTag != "" && cluster.Text("etcd.local.imageTag") == "" {
		cluster.Set("etcd.local.imageTag", w.id.EtcdTag)
	}
	for _, flag := range w.id.EtcdFlags {
		cluster.DefaultFlag("etcd.local.extraArgs", flag.Name, flag.Value)
	}
	return cluster
}

// putPatches makes the later phases apply the patches.
func (w *workshop) putPatches(patches map[string]string) (err error) {
	for name, text := range patches {
		err = errors.Join(err, w.put(patchesDir+"/"+name, text))
	}
	switch {
	case len(patches) == 0:
	case w.node.Text("apiVersion") == "kubeadm.k8s.io/v1beta2": // It has no field for them.
		w.patchFlags = []string{"--experimental-patches=" + patchesDir}
	default:
		w.node.Set("patches.directory", patchesDir)
	}
	return err
}

// phase runs a phase of init. The kubelet's document may be nil.
func (w *workshop) phase(kubelet document.Document, words ...string) error {
	if err := w.put(configFile, document.Join(w.node, w.cluster, kubelet)); err != nil {
		return err
	}
	_, err := w.kubeadm(slices.Concat([]string{"init", "phase"}, words, []string{"--config=" + configFile})...)
	return err
}

// print runs a command that prints documents, and returns that of a kind.
func (w *workshop) print(kind string, args ...string) (string, document.Document, error) {
	output, err := w.kubeadm(args...)
	if err != nil {
		return "", nil, err
	}
	for text := range strings.SplitSeq(output, "---\n") {
		if d, err := document.Parse(text); err == nil && d.Text("kind") == kind {
			return text, d, nil
		}
	}
	return "", nil, fmt.Errorf("kubeadm %s printed no %s", strings.Join(args, " "), kind)
}

func (w *workshop) kubeadm(args ...string) (output string, _ error) {
	ctx, cancel := context.WithTimeout(w.ctx, callLimit)
	defer cancel()
	result, err := w.client.Run(ctx, append(args, "--rootfs="+w.root)...)
	for _, field := range regexp.MustCompile(`unknown field \\?"([^"\\]+)`).FindAllStringSubmatch(result.Stderr, -1) {
		if warning := "kubeadm does not know the field " + field[1] + ", and leaves it out"; !slices.Contains(w.warnings, warning) {
			w.warnings = append(w.warnings, warning)
		}
	}
	return result.Output, err
}

func (w *workshop) put(path, text string) error {
	return host.WriteFile(w.host, w.root+path, []byte(text))
}

func (w *workshop) read(path string) (string, error) {
	text, err := w.host.ReadFile(w.root + path)
	return string(text), err
}
