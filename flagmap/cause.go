package flagmap

// A Cause is why a word had to change or was refused, in a form that a program can decide on.
// The Reason beside it says the same to a person, and its wording may change.
type Cause struct {
	Kind    CauseKind
	Release string // The release that made the change, such as "1.24", or "" if none is known.
}

// A CauseKind is a kind of cause. It is empty for a cause that none of the constants describes.
type CauseKind string

// The kinds of cause. More may be added.
const (
	CauseRemoved    CauseKind = "removed"    // The release no longer has the word.
	CauseAdded      CauseKind = "added"      // The release does not have the word yet.
	CauseDeprecated CauseKind = "deprecated" // The release still takes the word, and a later one will not.
	CauseConflict   CauseKind = "conflict"   // The release has the setting, but does not take it with this value or beside another.
)
