package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/e2e/internal/shimtest"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/sandbox"
)

const stubEndpoint = sandbox.Address + ":6443"

// An object is the JSON of a Kubernetes object.
type object = map[string]any

// A stubCluster answers as a healthy cluster of one node. It accepts every write and keeps none,
// so that each call meets the same cluster.
type stubCluster struct {
	release string
	objects map[string]object // By the path of their URL.
	lists   map[string]object // By the last word of their URL.
}

// serveStubCluster answers in place of the API server, and for the health of the other components.
// The host needs the certificates of a control plane.
func (h *host) serveStubCluster() {
	certificate, err := tls.LoadX509KeyPair("/etc/kubernetes/pki/apiserver.crt", "/etc/kubernetes/pki/apiserver.key")
	require.NoError(h, err)
	server := &http.Server{Handler: newStubCluster(h), ErrorLog: log.New(io.Discard, "", 0)}
	h.Cleanup(func() { _ = server.Close() })

	const kubelet = "127.0.0.1:10248"
	for _, address := range []string{stubEndpoint, "127.0.0.1:10257", "127.0.0.1:10259", kubelet} {
		listener, err := net.Listen("tcp", address)
		require.NoError(h, err)
		if address != kubelet {
			listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
		}
		go func() { _ = server.Serve(listener) }()
	}
}

func (s stubCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	url := r.URL.Path
	name := path.Base(url)
	switch {
	case r.Method == http.MethodPost || r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", r.Header.Get("Content-Type")) // Newer releases send protobuf.
		_, _ = w.Write(body)
	case r.Method == http.MethodDelete:
		answer(w, http.StatusOK, object{"apiVersion": "v1", "kind": "Status", "status": "Success"})
	case name == "healthz" || name == "livez" || name == "readyz":
		_, _ = io.WriteString(w, "ok")
	case name == "version":
		answer(w, http.StatusOK, object{"gitVersion": "v" + s.release})
	case strings.HasPrefix(name, "upgrade-health-check"): // A Job.
		answer(w, http.StatusOK, object{"apiVersion": "batch/v1", "kind": "Job", "status": object{"conditions": []object{{"type": "Complete"}}}})
	case s.objects[url] != nil:
		answer(w, http.StatusOK, s.objects[url])
	case s.lists[name] != nil:
		answer(w, http.StatusOK, s.lists[name])
	default:
		answer(w, http.StatusNotFound, object{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": http.StatusNotFound})
	}
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func newStubCluster(h *host) stubCluster {
	node := object{
		"apiVersion": "v1",
		"kind":       "Node",
		"metadata": object{
			"name":        sandbox.Hostname,
			"labels":      object{"kubernetes.io/hostname": sandbox.Hostname},
			"annotations": object{"kubeadm.alpha.kubernetes.io/cri-socket": runtimeSocket},
		},
	}
	// Only in the list is the node Ready: an upgrade demands that, and a join forbids it.
	readyNode := object{
		"metadata": node["metadata"],
		"status": object{
			"conditions": []object{{"type": "Ready", "status": "True"}},
			"nodeInfo":   object{"kubeletVersion": "v" + h.release},
		},
	}
	pod := object{
		"metadata": object{
			"labels":      object{"component": "kube-apiserver", "tier": "control-plane"}, // A dry run filters the list by them.
			"annotations": object{"kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": stubEndpoint},
		},
		"spec": object{"nodeName": sandbox.Hostname, "containers": []object{{"name": "kube-apiserver", "image": "image:v" + h.release}}},
	}
	objects := map[string]object{
		"/api/v1/nodes/" + sandbox.Hostname:                      node,
		"/api/v1/namespaces/kube-public/configmaps/cluster-info": configMap("cluster-info", clusterInfo(h)),
	}
	for name, data := range storedConfiguration(h) {
		objects["/api/v1/namespaces/kube-system/configmaps/"+name] = configMap(name, data)
	}
	lists := map[string]object{
		"nodes":       {"apiVersion": "v1", "kind": "NodeList", "items": []object{readyNode}},
		"pods":        {"apiVersion": "v1", "kind": "PodList", "items": []object{pod}},
		"secrets":     {"apiVersion": "v1", "kind": "SecretList", "items": []object{}},
		"deployments": {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": []object{}},
	}
	return stubCluster{release: h.release, objects: objects, lists: lists}
}

func configMap(name string, data object) object {
	return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": name}, "data": data}
}

// storedConfiguration returns the data of the ConfigMaps that init leaves, by name.
func storedConfiguration(h *host) map[string]object {
	apis := readableAPIs(h.release)
	head := fmt.Sprintf("apiVersion: kubeadm.k8s.io/v1beta%d\nkind: ", apis[len(apis)-1])
	kubelet := object{"kubelet": h.sh("cat /var/lib/kubelet/config.yaml").Stdout}
	return map[string]object{
		"kubeadm-config": {
			"ClusterConfiguration": head + "ClusterConfiguration\nkubernetesVersion: v" + h.release + "\ncontrolPlaneEndpoint: " + stubEndpoint + "\n" + quickKeys(h.release),
			"ClusterStatus":        head + "ClusterStatus\napiEndpoints: {" + sandbox.Hostname + ": {advertiseAddress: " + sandbox.Address + ", bindPort: 6443}}",
		},
		"kubelet-config": kubelet,
		fmt.Sprintf("kubelet-config-1.%d", h.minor()): kubelet,
		"kube-proxy": {"config.conf": "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration"},
	}
}

// clusterInfo returns what a joining node asks for first: the cluster's CA, signed with the token.
func clusterInfo(h *host) object {
	kubeconfig := fmt.Sprintf("apiVersion: v1\nkind: Config\nclusters:\n- name: ''\n  cluster: {server: 'https://%s', certificate-authority-data: %s}\n",
		stubEndpoint, h.sh("base64 -w0 /etc/kubernetes/pki/ca.crt").OK())
	id, secret, _ := strings.Cut(shimtest.Token, ".")
	encode := base64.RawURLEncoding.EncodeToString
	header := encode([]byte(`{"alg":"HS256","kid":"` + id + `"}`))
	signature := hmac.New(sha256.New, []byte(secret))
	signature.Write([]byte(header + "." + encode([]byte(kubeconfig))))
	return object{"kubeconfig": kubeconfig, "jws-kubeconfig-" + id: header + ".." + encode(signature.Sum(nil))}
}
