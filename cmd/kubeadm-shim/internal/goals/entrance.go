package goals

import "cmp"

// An Entrance is the way by which a caller reaches a goal. It decides only how things are spelled.
type Entrance int

// The entrances.
const (
	CommandLine Entrance = iota // --min-valid 30d
	Call                        // min_valid=30d
)

// Spell returns a parameter's name as a caller writes it at this entrance.
func (e Entrance) Spell(p Param) string {
	switch {
	case e == Call:
		return cmp.Or(p.Argument, underscored(p.Name))
	case p.Operand:
		return p.Placeholder()
	}
	return "--" + p.Name
}

// spellWith returns what a caller writes to give a parameter a value.
func (e Entrance) spellWith(p Param, value string) string {
	if e == Call {
		return e.Spell(p) + "=" + value
	}
	return e.Spell(p) + " " + value
}

// spellOn returns what a caller writes to turn a switch on.
func (e Entrance) spellOn(name string) string {
	if e == Call {
		return underscored(name) + "=True"
	}
	return "--" + name
}
