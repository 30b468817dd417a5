package main

import (
	"go/constant"
	"go/types"
	"path"
	"regexp"
)

var (
	installPath = regexp.MustCompile(`^(k8s\.io/kubernetes/pkg/apis/\w+)/install$`)
	apiVersion  = regexp.MustCompile(`^v\d`)
)

// readAPIs finds the versions that each linked package GROUP/install puts in the API server's scheme.
func readAPIs(p *program) names {
	found := names{}
	for _, pkg := range p.packages {
		match := installPath.FindStringSubmatch(pkg.path)
		if match == nil {
			continue
		}
		group, isNamed := p.groupName(match[1])
		if !isNamed {
			continue
		}
		for _, imported := range pkg.imports {
			if version := path.Base(imported); path.Dir(imported) == match[1] && apiVersion.MatchString(version) {
				found[path.Join(group, version)] = present
			}
		}
	}
	return found
}

// groupName returns a package's constant GroupName, which is "" for the core group.
func (p *program) groupName(packagePath string) (string, bool) {
	pkg, err := p.tree.Import(packagePath)
	if err != nil {
		return "", false
	}
	name, isConstant := pkg.Scope().Lookup("GroupName").(*types.Const)
	if !isConstant || name.Val().Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(name.Val()), true
}
