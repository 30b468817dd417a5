package main

import (
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
)

// unrecordedKubernetes lists the releases to read besides the recorded ones: the first and the last
// patch of each minor release that has no recording, and the last patch of the others up to 1.34, since flags
// and gates get backported.
var unrecordedKubernetes = strings.Fields(`
	1.13.0 1.13.12 1.14.0 1.14.10 1.15.12 1.16.15 1.17.17 1.18.19 1.19.0 1.19.16 1.20.15 1.21.14
	1.22.17 1.23.17 1.24.17 1.25.16 1.26.0 1.26.15 1.27.0 1.27.16 1.28.0 1.28.15 1.29.15 1.30.14
	1.31.14 1.32.13 1.33.13 1.34.12
`)

// unrecordedEtcd lists the releases of etcd to read besides the recorded ones.
var unrecordedEtcd = strings.Fields(`
	3.2.24 3.3.10 3.3.15 3.4.3 3.4.13 3.5.0 3.5.6 3.5.9 3.5.15 3.5.37 3.6.18
`)

// stagingModules are the modules that Kubernetes publishes apart and that define names.
var stagingModules = []string{
	"apiextensions-apiserver", "apiserver", "client-go", "cloud-provider", "component-base",
	"controller-manager", "kube-aggregator", "kube-proxy", "kubelet",
}

// substitutes maps a module's release to the version that is read for it, where the two differ.
// "" means that there is none to read.
var substitutes = map[string]string{
	// The tags of etcd 3.4 are not valid module versions. These are the tags' commits.
	"go.etcd.io/etcd@v3.4.3":  "v0.0.0-20191023171146-3cf2f69b5738",
	"go.etcd.io/etcd@v3.4.13": "v0.5.0-alpha.5.0.20200910180754-dd1b699fc489",
	"go.etcd.io/etcd@v3.4.23": "",
	// These were not to be had, so an earlier patch stands in.
	"k8s.io/controller-manager@v0.25.16": "v0.25.3",
	"k8s.io/controller-manager@v0.26.15": "v0.26.8",
	"k8s.io/kube-proxy@v0.25.16":         "v0.25.3",
	"k8s.io/kube-proxy@v0.26.15":         "v0.26.0",
	"k8s.io/kube-proxy@v0.31.14":         "v0.31.11",
}

// A module is a Go module's path and version.
type module struct {
	path, version string
}

func (m module) String() string { return m.path + "@" + m.version }

// modulesOf returns the modules that hold a release of a component, the main one first.
// It returns none if the release's source cannot be had.
func modulesOf(component, version string) []module {
	modules := kubernetesModules(version)
	if component == accepted.Etcd {
		modules = etcdModules(version)
	}
	for i, m := range modules {
		substitute, isSubstituted := substitutes[m.String()]
		if !isSubstituted {
			continue
		}
		if substitute == "" {
			return nil
		}
		modules[i].version = substitute
	}
	return modules
}

func kubernetesModules(version string) []module {
	modules := []module{{"k8s.io/kubernetes", "v" + version}}
	minor := minorOf(version)
	if minor < 15 {
		return modules // The main module still holds the others.
	}
	for _, name := range stagingModules {
		if name == "controller-manager" && minor < 20 {
			continue // It has no code yet.
		}
		modules = append(modules, module{"k8s.io/" + name, "v0" + strings.TrimPrefix(version, "1")})
	}
	return modules
}

func etcdModules(version string) []module {
	server := module{"go.etcd.io/etcd/server/v3", "v" + version}
	switch minor := minorOf(version); {
	case minor < 4:
		return []module{{"github.com/coreos/etcd", "v" + version + "+incompatible"}}
	case minor == 4:
		return []module{{"go.etcd.io/etcd", "v" + version}}
	case minor == 5:
		return []module{server}
	}
	return []module{server, {"go.etcd.io/etcd/pkg/v3", "v" + version}} // The second has the type of gates.
}

// mainPackageOf returns the package in which a component starts, given its main module.
func mainPackageOf(component string, main module) string {
	if component == accepted.Etcd {
		return main.path + "/etcdmain"
	}
	return main.path + "/cmd/" + component
}
