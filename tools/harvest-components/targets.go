package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/dev/accepted"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/etcdbin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/kubebin"
	"github.com/kubeadmshim/kubeadm-shim/internal/dev/surface"
)

// A target is a Kubernetes release, such as "1.34.3", or a minor release of etcd, such as "etcd-3.6".
const etcdPrefix = "etcd-"

// expandAll replaces "all" with every target that has a recording.
func expandAll(targets []string) []string {
	if !slices.Contains(targets, "all") {
		return targets
	}
	all := surface.Releases()
	for _, version := range accepted.Versions(accepted.Etcd) {
		minor := version[:strings.LastIndexByte(version, '.')]
		all = append(all, etcdPrefix+minor)
	}
	return slices.Compact(all)
}

// install gets the programs of the targets. It returns the variables that tell where each etcd is.
func install(targets []string) ([]string, error) {
	var env []string
	for _, target := range targets {
		minor, isEtcd := strings.CutPrefix(target, etcdPrefix)
		if !isEtcd {
			if err := kubebin.Get(target); err != nil {
				return nil, err
			}
			continue
		}
		path, err := etcdbin.Get(minor)
		if err != nil {
			return nil, err
		}
		env = append(env, etcdVariable(minor)+"="+path)
	}
	return env, nil
}

func etcdVariable(minor string) string { return "HARVEST_ETCD_" + strings.ReplaceAll(minor, ".", "_") }

// programsOf returns the installed programs of a target.
func programsOf(target string) ([]*program, error) {
	if minor, isEtcd := strings.CutPrefix(target, etcdPrefix); isEtcd {
		etcd, err := findEtcd(minor)
		return []*program{etcd}, err
	}
	var programs []*program
	for _, component := range accepted.Kubernetes {
		path := filepath.Join(kubebin.Dir(target), component)
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%w: without micromamba only kubeadm is fetched, so put the release's %s there", err, component)
		}
		programs = append(programs, &program{component: component, version: target, path: path})
	}
	return programs, nil
}

var etcdVersion = regexp.MustCompile(`etcd Version: (\S+)`)

func findEtcd(minor string) (*program, error) {
	etcd := &program{component: accepted.Etcd, path: os.Getenv(etcdVariable(minor))}
	output, err := etcd.run("--version")
	if err != nil {
		return nil, err
	}
	match := etcdVersion.FindStringSubmatch(output)
	if match == nil || !strings.HasPrefix(match[1], minor+".") {
		return nil, fmt.Errorf("%s is not etcd %s:\n%s", etcd.path, minor, output)
	}
	etcd.version = match[1]
	return etcd, nil
}
