package flagmap

// A Cause is why a word had to change or was refused, in a form that a program can decide on.
// The Reason beside it says the same to a person, and its wording may change.
type Cause struct {
	Kind CauseKind

	// Release made the change, such as "1.24", or is "" if none is known. It is "1.13" for what was
	// gone by then, and the release translated for where that accepts a word and ignores it.
	Release string
}

// A CauseKind is a kind of cause. It is empty for a cause that none of the constants describes.
type CauseKind string

// The kinds of cause. More may be added.
const (
	CauseRemoved    CauseKind = "removed"    // The release no longer has the word.
	CauseAdded      CauseKind = "added"      // The release does not have the word yet.
	CauseDeprecated CauseKind = "deprecated" // The release still takes the word, and a later one will not.
	CauseConflict   CauseKind = "conflict"   // The release has the setting, but does not take it with this value or beside another.
	CauseIgnored    CauseKind = "ignored"    // The release accepts the word, and it has no effect.
	CauseUnused     CauseKind = "unused"     // The command does not read the document that has the word.
	CauseConversion CauseKind = "conversion" // It follows from writing the file in another API version.
	CauseMalformed  CauseKind = "malformed"  // A field or the file has a shape that kubeadm cannot read.
)
