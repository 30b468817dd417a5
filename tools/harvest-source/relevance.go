package main

import (
	"regexp"
	"slices"
)

// Type-checking all of Kubernetes takes minutes for each release. These patterns pick the few
// packages that can define a name.
var (
	flagLibrary = regexp.MustCompile(`^flag$|/pflag$|/cobra$|/(util|cli)/(global)?flag$`)
	// A program starts in one of these, or a plugin registers itself in one.
	registeringPath = regexp.MustCompile(`^k8s\.io/kubernetes/cmd/|/etcdmain$|/plugin/pkg/admission/|/pkg/admission/plugin/|/apiserver/pkg/server$|/options$`)
	// These hold gates, constants with names, and the types of configuration files.
	declaringPath = regexp.MustCompile(`/(features?|featuregate|names)$|/config(/v\w+)?$|^k8s\.io/component-base/|^k8s\.io/kubernetes/pkg/apis/\w+$`)
)

// registersNames reports whether the package's functions are read, besides its declarations.
func (p *sourcePackage) registersNames() bool {
	return registeringPath.MatchString(p.path) || p.usesFlags() || gatePath.MatchString(p.path)
}

var gatePath = regexp.MustCompile(`/(features?|featuregate)$|^k8s\.io/component-base/logs`)

func (p *sourcePackage) usesFlags() bool {
	return slices.ContainsFunc(p.imports, flagLibrary.MatchString)
}

// matters reports whether the package is read at all.
func (p *sourcePackage) matters() bool {
	return p.registersNames() || declaringPath.MatchString(p.path)
}
