package configfile

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/internal/component"
)

// warnOfMountedFiles warns of a file that a component is to read, in an API version that its release lacks.
// kubeadm never reads such a file, and it may still be changed before the component starts.
func (e *editor) warnOfMountedFiles(setup component.Setup, d *document) {
	for _, s := range setup.Settings {
		if s.IsField || s.Context || s.Dropped || !component.NamesFile(setup.Component, s.Name) {
			continue
		}
		file, _ := hostPath(setup.Component, d, s.Value)
		roots, _ := e.readReferenced(file)
		for _, root := range roots {
			walk(root, func(n *yaml.Node) { e.warnOfAPIVersion(setup, file, n) }) // An admission configuration holds others.
		}
	}
}

func (e *editor) warnOfAPIVersion(setup component.Setup, file string, n *yaml.Node) {
	version := get(n, "apiVersion")
	if version == nil {
		return
	}
	if in, hasRule := component.FileAPIReleases(version.Value, text(n, "kind")); hasRule && !in.Contains(setup.Release) {
		problem := flagmap.Problem{
			File: file, Line: version.Line, Word: version.Value,
			Reason: in.Why(setup.Release) + ", so " + setup.Component.String() + " will not start",
			Hint:   "rewrite the file in an API version that " + setup.Release.String() + " reads",
			Cause:  in.Cause(setup.Release),
		}
		e.record(component.Report{Warnings: []flagmap.Problem{problem}}, true)
	}
}

// flexVolumesMounted are the releases of kubeadm that mount the controller manager's flex-volume-plugin-dir.
const flexVolumesMounted flagmap.Releases = "1.13-1.35"

// warnOfLostMount warns of a directory that the controller manager is told of and would not see.
func (e *editor) warnOfLostMount(setup component.Setup, d *document) {
	if setup.Component != component.ControllerManager || flexVolumesMounted.Contains(setup.Kubeadm) {
		return
	}
	for _, s := range setup.Settings {
		if s.Name != "flex-volume-plugin-dir" || s.Context {
			continue
		}
		if _, isMounted := hostPath(setup.Component, d, s.Value); !isMounted {
			problem := flagmap.Problem{
				File: s.File, Line: s.Line, Word: s.Name,
				Reason: "kubeadm " + setup.Kubeadm.String() + " does not mount this directory, so the controller manager finds no plugin in it",
				Hint:   "mount it with controllerManager.extraVolumes",
			}
			e.record(component.Report{Warnings: []flagmap.Problem{problem}}, true)
		}
	}
}

// hostPath returns where a path in a component's container lies on the host, and whether an extra volume mounts it.
func hostPath(c component.Set, d *document, inContainer string) (onHost string, isMounted bool) {
	i := slices.IndexFunc(argsFields, func(f argsField) bool { return f.component == c })
	if d == nil || c == component.Kubelet {
		return inContainer, false
	}
	volumes := get(d.root, strings.Replace(argsFields[i].path, "extraArgs", "extraVolumes", 1))
	if volumes == nil {
		return inContainer, false
	}
	onHost, longest := inContainer, 0
	for _, volume := range volumes.Content {
		mount := path.Clean(text(volume, "mountPath"))
		rest, isBelow := strings.CutPrefix(path.Clean(inContainer)+"/", mount+"/")
		if isBelow && len(mount) > longest {
			onHost = path.Join(text(volume, "hostPath"), rest)
			longest = len(mount)
		}
	}
	return onHost, longest > 0
}

// maxReferencedSize is the size of the largest patch or mounted file that is checked.
const maxReferencedSize = 256 << 10

// readReferenced returns the documents of a patch or a mounted file, and whether it read them all.
func (e *editor) readReferenced(file string) (roots []*yaml.Node, complete bool) {
	if e.opts.ReadReferenced == nil || file == "" {
		return nil, false
	}
	data, err := e.opts.ReadReferenced(file)
	if err != nil || len(data) > maxReferencedSize {
		return nil, false
	}
	aliases := expander{nodes: maxAliasNodes, bytes: MaxSize}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); err != nil {
			return roots, errors.Is(err, io.EOF)
		}
		root, err := aliases.expand(doc.Content[0], 1)
		if err != nil {
			return roots, false
		}
		roots = append(roots, root)
	}
}
