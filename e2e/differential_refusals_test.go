package e2e

import (
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

// A justRefusal describes calls on which plain kubeadm exits 0, and that the drop-in is right to refuse.
type justRefusal struct {
	with    string   // A part of the call's line.
	on      []string // Patterns for commands; see cmdline.Command.Is.
	in      flagmap.Releases
	because string
}

var justRefusals = []justRefusal{}

func (o outcome) isExcusedBy(r justRefusal) bool {
	return o.DropInCode == exitRefused && !o.Help &&
		strings.Contains(o.Line, r.with) && commandIs(o.Command, r.on...) && among(o.Release, r.in)
}
