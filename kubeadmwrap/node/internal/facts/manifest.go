package facts

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/fact"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// The components that run as static pods.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// StaticPods are in the order in which they depend on each other.
var StaticPods = []string{Etcd, APIServer, ControllerManager, Scheduler}

// PhaseOf names the phase of init that writes a component's manifest.
func PhaseOf(component string) string {
	if component == Etcd {
		return "etcd/local"
	}
	return "control-plane/" + strings.TrimPrefix(component, "kube-")
}

// Skips reports whether a list of skipped phases covers a phase, by its own name or its parent's.
func Skips(skipped []string, phase string) bool {
	parent, _, _ := strings.Cut(phase, "/")
	return slices.Contains(skipped, phase) || slices.Contains(skipped, parent)
}

// ManifestPath returns where kubeadm writes a component's manifest.
func ManifestPath(component string) string { return ManifestDir + "/" + component + ".yaml" }

// A Manifest is a static pod and its first container. The zero value has no flags.
type Manifest struct {
	PodName    string
	Image      string
	Command    []string
	Env        []string // NAME=VALUE
	RunsAsUser int      // It is 0 for root.

	endpoint string // Where kubeadm was told that an API server is. Before 1.18 it leaves no such note.
	probe    probe
	mounts   map[string]string // The host's path, by the container's.
	writable []string          // Those of the host's paths that the container can change.
	volumes  []string          // The host's paths that any of its containers may mount.
}

const endpointAnnotation = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"

type probe struct{ Host, Port, Path, Scheme string }

type securityContext struct {
	User int `yaml:"runAsUser"`
}

type podFile struct {
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Spec struct {
		Security   securityContext `yaml:"securityContext"`
		Containers []struct {
			Security      securityContext `yaml:"securityContext"`
			Image         string
			Command, Args []string
			Env           []struct{ Name, Value string }
			Ports         []struct {
				Name string
				Port string `yaml:"containerPort"`
			}
			Liveness struct {
				HTTP probe `yaml:"httpGet"`
			} `yaml:"livenessProbe"`
			Mounts []struct {
				Name     string
				Path     string `yaml:"mountPath"`
				ReadOnly bool   `yaml:"readOnly"`
			} `yaml:"volumeMounts"`
		}
		Volumes []struct {
			Name     string
			HostPath struct{ Path string } `yaml:"hostPath"`
		}
	}
}

// Manifest returns the manifest of one of kubeadm's static pods.
func (f *Facts) Manifest(component string) Fact[Manifest] {
	return f.manifestAt(ManifestPath(component))
}

func (f *Facts) manifestAt(path string) Fact[Manifest] {
	return once(f, "manifest "+path, func() Fact[Manifest] {
		return fact.Derive(f.Content(path), func(text []byte) (Manifest, error) {
			return ParseManifest(path, text)
		})
	})
}

// ParseManifest reads the text of a manifest. The path is for the error.
func ParseManifest(path string, text []byte) (Manifest, error) {
	var pod podFile
	if yaml.Unmarshal(text, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return Manifest{}, fmt.Errorf("%s is not the manifest of a pod", path)
	}
	return pod.manifest(), nil
}

func (pod podFile) manifest() Manifest {
	container := pod.Spec.Containers[0]
	m := Manifest{
		PodName:  pod.Metadata.Name,
		Image:    container.Image,
		Command:  slices.Concat(container.Command, container.Args),
		endpoint: pod.Metadata.Annotations[endpointAnnotation],
		probe:    container.Liveness.HTTP,
		mounts:   map[string]string{},

		RunsAsUser: cmp.Or(container.Security.User, pod.Spec.Security.User),
	}
	for _, variable := range container.Env {
		m.Env = append(m.Env, variable.Name+"="+variable.Value)
	}
	for _, port := range container.Ports {
		if port.Name == m.probe.Port {
			m.probe.Port = port.Port
		}
	}
	for _, volume := range pod.Spec.Volumes {
		m.volumes = append(m.volumes, path.Clean(volume.HostPath.Path))
	}
	for _, mount := range container.Mounts {
		for _, volume := range pod.Spec.Volumes {
			if volume.Name == mount.Name && volume.HostPath.Path != "" {
				m.mounts[path.Clean(mount.Path)] = volume.HostPath.Path
				if !mount.ReadOnly {
					m.writable = append(m.writable, path.Clean(volume.HostPath.Path))
				}
			}
		}
	}
	return m
}

// A flag is one on a component's command line, named without its dashes.
type flag struct{ name, value string }

// flags reads both --name=value and --name value. No component takes an operand.
func (m Manifest) flags() (all []flag) {
	for i, word := range m.Command {
		text, isFlag := strings.CutPrefix(word, "--")
		name, value, hasValue := strings.Cut(text, "=")
		if !hasValue && i+1 < len(m.Command) && !strings.HasPrefix(m.Command[i+1], "-") {
			value = m.Command[i+1]
		}
		if isFlag {
			all = append(all, flag{name, value})
		}
	}
	return all
}

// Flag returns the last value of a flag, or "".
func (m Manifest) Flag(name string) (value string) {
	for _, given := range m.flags() {
		if given.name == name {
			value = given.value
		}
	}
	return value
}

// Flags returns each value of a flag that may be repeated.
func (m Manifest) Flags(name string) (values []string) {
	for _, given := range m.flags() {
		if given.name == name {
			values = append(values, given.value)
		}
	}
	return values
}

// Without returns the command less each flag whose name has one of the prefixes.
func (m Manifest) Without(prefixes []string) (command []string) {
	isDropped := false // A value that stands by itself goes with its flag.
	for _, word := range m.Command {
		if strings.HasPrefix(word, "-") {
			isDropped = slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(word, "--"+prefix) })
		}
		if !isDropped {
			command = append(command, word)
		}
	}
	return command
}

// Mounts returns the host's paths that the first container has, by their paths in it.
func (m Manifest) Mounts() map[string]string { return maps.Clone(m.mounts) }

// HostPathOf returns where the path in a flag is on the host, or "" if it is not mounted from there.
func (m Manifest) HostPathOf(flag string) string { return m.hostPath(m.Flag(flag)) }

// CanWriteToHost reports whether the path in a flag may be one of the host's that the container can change.
func (m Manifest) CanWriteToHost(flag string) bool {
	return slices.ContainsFunc(m.writable, func(dir string) bool {
		return strings.HasPrefix(m.HostPathOf(flag)+"/", strings.TrimSuffix(dir, "/")+"/")
	})
}

// hostPath returns where a path of the container is on the host, or "" if it is not mounted from there.
func (m Manifest) hostPath(inContainer string) string {
	inContainer = path.Clean(inContainer)
	for dir := inContainer; len(dir) > 1; dir = path.Dir(dir) {
		if onHost, ok := m.mounts[dir]; ok {
			return path.Join(onHost, strings.TrimPrefix(inContainer, dir))
		}
	}
	return ""
}

// Twin returns another file that the kubelet reads as the component's pod, or "". Either may win.
func (f *Facts) Twin(component string) string {
	for _, file := range f.StrayManifests() {
		if f.manifestAt(file).OrZero().PodName == component {
			return file
		}
	}
	return ""
}

// StrayManifests returns the files that the kubelet reads as static pods and that nobody can have
// meant as such: a second copy of one of kubeadm's, or a file that is no pod or is named as a backup.
func (f *Facts) StrayManifests() (strays []string) {
	for _, name := range f.Names(ManifestDir).OrZero() {
		file := ManifestDir + "/" + name
		isKubeadms := slices.ContainsFunc(StaticPods, func(component string) bool { return file == ManifestPath(component) })
		if isKubeadms || strings.HasPrefix(name, ".") || !f.Exists(file) || f.File(file).OrZero().IsDir() {
			continue
		}
		pod := f.manifestAt(file)
		namedAsManifest := slices.Contains([]string{".yaml", ".yml", ".json", ".manifest"}, path.Ext(name))
		if !pod.Known() || !namedAsManifest || slices.Contains(StaticPods, pod.OrZero().PodName) {
			strays = append(strays, file)
		}
	}
	return strays
}

// OtherManifests returns the files of the static pods other than kubeadm's, such as kube-vip.
func (f *Facts) OtherManifests() (files []string) {
	for _, name := range f.Names(ManifestDir).OrZero() {
		pod, err := f.manifestAt(ManifestDir + "/" + name).Get()
		if err == nil && !strings.HasPrefix(name, ".") && !slices.Contains(StaticPods, pod.PodName) && !strings.HasPrefix(pod.PodName, "kubeadm-shim-") {
			files = append(files, ManifestDir+"/"+name)
		}
	}
	return files
}

// OtherPodsWith returns the names of the static pods, other than kubeadm's, that mount a file or a directory above it.
func (f *Facts) OtherPodsWith(file string) (names []string) {
	has := func(volume string) bool { return volume != "/" && strings.HasPrefix(file+"/", volume+"/") }
	for _, manifest := range f.OtherManifests() {
		if pod := f.manifestAt(manifest).OrZero(); slices.ContainsFunc(pod.volumes, has) {
			names = append(names, pod.PodName)
		}
	}
	return names
}

// ImageVersion returns the version in an image's tag, or the zero Version.
func ImageVersion(image string) flagmap.Version {
	image, _, _ = strings.Cut(image, "@")
	tag := image[strings.LastIndexByte(image, ':')+1:]
	v, _ := flagmap.ParseVersion(strings.Replace(tag, "_", "+", 1))
	return v
}

// healthAddress returns where the component's health page is, or the zero value if that is not known.
func (m Manifest) healthAddress(component string) netip.AddrPort {
	if component == APIServer { // The advertised address may be one that several machines share.
		return localAddress(m.Flag("bind-address"), cmp.Or(m.Flag("secure-port"), "6443"))
	}
	return localAddress(m.probe.Host, m.probe.Port)
}

// servingAddress returns where the component's clients on this machine connect.
func (m Manifest) servingAddress(component string) netip.AddrPort {
	if component != Etcd {
		return m.healthAddress(component)
	}
	return addressIn(cmp.Or(m.Flag("listen-client-urls"), "https://127.0.0.1:2379"))
}

// addressIn returns where the first of some URLs is reached from this machine.
func addressIn(urls string) netip.AddrPort {
	first, _, _ := strings.Cut(urls, ",")
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(first, "https://"))
	return localAddress(host, port)
}

func localAddress(host, port string) netip.AddrPort {
	addr, err := netip.ParseAddr(host)
	if err != nil || addr.IsUnspecified() {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(addr, uint16(number))
}

// WithPort adds a port to an endpoint that has none.
func WithPort(endpoint, port string) string {
	if _, _, err := net.SplitHostPort(endpoint); err == nil || endpoint == "" {
		return endpoint
	}
	return net.JoinHostPort(strings.Trim(endpoint, "[]"), cmp.Or(port, "6443"))
}
