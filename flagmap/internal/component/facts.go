package component

import (
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

//go:generate go run ../../../tools/component-facts

// A fact says which releases of some components accept a name. Each table of facts is in order of name.
type fact struct {
	name   string
	of     Set
	in     flagmap.Releases // Where it is accepted, or may be.
	unsure flagmap.Releases // The part of in for which there is no evidence either way.
	by     evidence

	// For a feature gate.
	off     flagmap.Releases // Where its default is false.
	locked  flagmap.Releases // Where it takes only its default.
	endsOff bool             // Its last default was false.
	phased  bool             // It began as alpha or beta, so no older release can be emulated with it.
}

// evidence says how a fact is known.
type evidence uint8

const (
	ran    evidence = 1 << iota // The real program was started with it.
	source                      // Releases that were not run are read from upstream's source.
	docs                        // Releases that were not run rest on release notes.
)

// find returns the fact about a name for a component, or nil.
func find(facts []fact, of Set, name string) *fact {
	first, _ := slices.BinarySearchFunc(facts, name, func(f fact, name string) int { return strings.Compare(f.name, name) })
	for i := first; i < len(facts) && facts[i].name == name; i++ {
		if facts[i].of&of != 0 {
			return &facts[i]
		}
	}
	return nil
}

// A standing says whether a release accepts a name.
type standing uint8

const (
	missing standing = iota
	unsure
	present
)

func (f *fact) standingOn(v flagmap.Version) standing {
	switch {
	case f.unsure.Contains(v):
		return unsure
	case f.in.Contains(v):
		return present
	}
	return missing
}

// standing says whether the component accepts a name, whichever of its possible releases it is.
func (c *checker) standing(f *fact) standing {
	oldest := f.standingOn(c.oldest)
	if c.newest != c.oldest && f.standingOn(c.newest) != oldest {
		return unsure
	}
	return oldest
}

// accepts reports whether the component is known to accept a name.
func (c *checker) accepts(facts []fact, name string) bool {
	f := find(facts, c.Component, name)
	return f != nil && c.standing(f) == present
}

// isNew reports whether a name that the component lacks comes in a later release.
func (c *checker) isNew(f *fact) bool {
	lastRange := f.in[strings.LastIndexByte(string(f.in), ',')+1:] // The others are backports.
	return lastRange.Cause(c.oldest).Kind == flagmap.CauseAdded
}

// why says why the component does not accept a name.
func (c *checker) why(f *fact) reason {
	name := c.Component.String()
	cause := f.in.Cause(c.oldest)
	switch {
	case c.standing(f) == unsure:
		return reason{text: "it is not known whether " + name + " " + c.oldest.String() + " has it", cause: flagmap.Cause{Kind: flagmap.CauseRemoved}}
	case f.in == f.unsure:
		return reason{text: name + " " + c.oldest.String() + " does not have it", cause: flagmap.Cause{Kind: flagmap.CauseRemoved}}
	case f.unsure != "" && c.isNew(f):
		return reason{text: "added after " + c.oldest.String() + " (" + name + ")", cause: flagmap.Cause{Kind: flagmap.CauseAdded}}
	}
	return reason{text: f.in.Why(c.oldest) + " (" + name + ")", cause: cause}
}
