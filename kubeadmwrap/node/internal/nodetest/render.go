package nodetest

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
)

var extraArgsFields = map[string]string{
	facts.Etcd: "etcd.local.extraArgs", facts.APIServer: "apiServer.extraArgs",
	facts.ControllerManager: "controllerManager.extraArgs", facts.Scheduler: "scheduler.extraArgs",
}

func (m *Machine) parse(text string) document.Document {
	d, err := document.Parse(text)
	if err != nil {
		m.t.Fatal(err)
	}
	return d
}

// model returns the recording that shows how kubeadm writes a file: this node's, unless it is still to get that file.
func (m *Machine) model(file string) Recording {
	if _, has := m.pristine.Files[file]; has {
		return m.pristine
	}
	return read(m.t, m.release, SecondOfThree)
}

// recorded returns a document as the cluster stored it when it was recorded. It has kubeadm's defaults.
func (m *Machine) recorded(kind string) document.Document {
	then := &Machine{Recording: m.model(facts.KubeletConfig).Clone(), t: m.t}
	return m.parse(then.Stored(kind).Text)
}

// renderIn plays the calls of package render. It takes the node's recorded files for what kubeadm
// writes by default, and adds the flags, fields, names and patches of the configuration.
func (m *Machine) renderIn(root string, cmd kubeadmwrap.Command, call *cmdline.Call) int {
	given, _ := document.ParseAll(m.Files[root+"/kubeadm.yaml"].Text)
	cluster := document.OfKind(given, document.ClusterKind)
	if cluster.Text("imageRepository") == Fatal {
		fmt.Fprintln(cmd.Stderr, "error: invalid configuration")
		return 1
	}
	switch command := call.Command; {
	case command.Is("config migrate"):
		complete := m.recorded(document.ClusterKind)
		cluster["apiVersion"] = complete["apiVersion"]
		complete.Overlay(cluster)
		for _, field := range extraArgsFields {
			complete.SetFlags(field, cluster.Flags(field))
		}
		fmt.Fprint(cmd.Stdout, complete)
	case command.Is("config print init-defaults"):
		fmt.Fprint(cmd.Stdout, m.recorded(document.ProxyKind))
	case command.Is("init phase kubelet-start"):
		kubelet := m.parse(m.model(facts.KubeletConfig).Files[facts.KubeletConfig].Text)
		own := document.OfKind(given, document.KubeletKind)
		own.Set("containerRuntimeEndpoint", nil)
		kubelet.Overlay(own)
		m.Put(root+facts.KubeletConfig, m.patched(root, "kubeletconfiguration", kubelet))
	case command.Is("init phase control-plane all"):
		for _, component := range facts.StaticPods[1:] {
			m.renderPod(root, component, cluster)
		}
	case command.Is("init phase etcd local"):
		m.renderPod(root, facts.Etcd, cluster)
	case command.Under("init phase certs"):
		m.renderCertificate(root, path.Base(strings.ReplaceAll(command.Path, " ", "/")), cluster)
	default:
		m.t.Fatalf("kubeadm %s is not played", command.Path)
	}
	return 0
}

func (m *Machine) renderPod(root, component string, cluster document.Document) {
	text := m.model(facts.ManifestPath(component)).Files[facts.ManifestPath(component)].Text
	pod := m.parse(strings.ReplaceAll(text, "v"+m.release, cluster.Text("kubernetesVersion")))
	container := pod.Get("spec.containers").([]any)[0].(map[string]any)
	for _, flag := range cluster.Flags(extraArgsFields[component]) {
		others := slices.DeleteFunc(container["command"].([]any), func(word any) bool { return strings.HasPrefix(word.(string), "--"+flag.Name+"=") })
		container["command"] = append(others, "--"+flag.Name+"="+flag.Value)
	}
	if variables := cluster.Get(strings.Replace(extraArgsFields[component], "Args", "Envs", 1)); variables != nil {
		container["env"] = variables
	}
	volumes, _ := cluster.Get(strings.Replace(extraArgsFields[component], "Args", "Volumes", 1)).([]any)
	for _, volume := range volumes {
		name := textIn(volume, "name")
		if slices.ContainsFunc(pod.Get("spec.volumes").([]any), func(recorded any) bool { return textIn(recorded, "name") == name }) {
			continue
		}
		pod.Set("spec.volumes", append(pod.Get("spec.volumes").([]any), map[string]any{"name": name, "hostPath": map[string]any{"path": textIn(volume, "hostPath"), "type": textIn(volume, "pathType")}}))
		container["volumeMounts"] = append(container["volumeMounts"].([]any), map[string]any{"name": name, "mountPath": textIn(volume, "mountPath")})
	}
	if dir := cluster.Text("etcd.local.dataDir"); component == facts.Etcd && dir != "" {
		pod = m.parse(strings.ReplaceAll(pod.String(), facts.DefaultEtcdDir, dir))
		container = pod.Get("spec.containers").([]any)[0].(map[string]any)
	}
	if tag := cluster.Text("etcd.local.imageTag"); component == facts.Etcd && tag != "" {
		image := container["image"].(string)
		container["image"] = image[:strings.LastIndexByte(image, ':')+1] + tag
	}
	m.Put(root+facts.ManifestPath(component), m.patched(root, component, pod))
}

// patched applies merge patches, and JSON patches that add and remove.
func (m *Machine) patched(root, target string, d document.Document) string {
	names, _ := m.List(root + "/patches")
	for _, name := range names {
		text := m.Files[root+"/patches/"+name].Text
		var operations []struct {
			Op, Path string
			Value    any
		}
		switch {
		case !strings.HasPrefix(name, target):
		case json.Unmarshal([]byte(text), &operations) != nil:
			d.Overlay(m.parse(text))
		}
		for _, o := range operations {
			if o.Op != "test" {
				setAt(map[string]any(d), strings.Split(o.Path, "/")[1:], o.Value)
			}
		}
	}
	return d.String()
}

// setAt returns a mapping or a list with another value at a path. A nil takes the value away.
func setAt(in any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if mapping, isMapping := in.(map[string]any); isMapping {
		mapping[path[0]] = setAt(mapping[path[0]], path[1:], value)
		return mapping
	}
	list := in.([]any)
	i, err := strconv.Atoi(path[0])
	if err != nil {
		return append(list, value)
	}
	list[i] = setAt(list[i], path[1:], value)
	return slices.DeleteFunc(list, func(item any) bool { return item == nil })
}

func (m *Machine) renderCertificate(root, name string, cluster document.Document) {
	field := map[string]string{"apiserver": "apiServer.certSANs", "etcd-server": "etcd.local.serverCertSANs", "etcd-peer": "etcd.local.peerCertSANs"}[name]
	pair := facts.DefaultCertDir + "/" + strings.Replace(name, "etcd-", "etcd/", 1)
	listed, _ := cluster.Get(field).([]any)
	var names []string
	for _, name := range listed {
		names = append(names, name.(string))
	}
	if endpoint, _, _ := strings.Cut(cluster.Text("controlPlaneEndpoint"), ":"); name == "apiserver" && endpoint+":6443" != Endpoint {
		names = append(names, endpoint)
	}
	m.Put(root+pair+".crt", m.Reissued(pair+".crt", names...))
	m.Put(root+pair+".key", fmt.Sprint(leftOut, names))
}
