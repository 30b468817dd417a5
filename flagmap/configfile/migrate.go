package configfile

import (
	"slices"

	"gopkg.in/yaml.v3"
)

// `config migrate` fills two of v1beta4's timeouts from their places in v1beta3, whatever it reads.
// From v1beta4 it so writes 0s, with which init and join give up at once.

const zeroedTimeouts = "from v1beta4, this release's `config migrate` writes a timeout of 0s"

// migrates reports whether the file goes to kubeadm's `config migrate`.
func (e *editor) migrates() bool { return e.onlyReads() && e.call.Command.Is("config migrate") }

// migrationInput returns the API version in which `config migrate` is to get the documents, and
// whether they have to be converted. Unreadable says that kubeadm cannot take them as they are.
func (e *editor) migrationInput(docs []*document, unreadable bool) (target api, steps bool) {
	i := slices.IndexFunc(docs, func(d *document) bool { return d.api == v1beta4 })
	if i < 0 {
		return v1beta3, unreadable
	}
	if !slices.ContainsFunc(docs, func(d *document) bool { return d.api != v1beta4 || !fitsV1beta3(d) }) {
		return v1beta3, true
	}
	if slices.ContainsFunc(docs, func(d *document) bool { return d.kind == clusterKind || d.kind == initKind || d.kind == joinKind }) {
		key, _ := entry(docs[i].root, "apiVersion")
		e.refuse(key, v1beta4.String(), zeroedTimeouts+", and v1beta3 cannot express this file", "use `kubeadm-shim convert`")
	}
	return v1beta4, unreadable
}

// fitsV1beta3 reports whether v1beta3 can say all that a document of v1beta4 says.
func fitsV1beta3(d *document) bool {
	for r, value := range d.fields {
		moves := (d.kind == initKind && r.path == healthTimeout) || (d.kind == joinKind && r.path == "timeouts.discovery")
		if r.since == v1beta4 && value.Kind != yaml.MappingNode && !r.isDefault(value) && !moves {
			return false
		}
	}
	for _, f := range argsFields {
		n := get(d.root, f.path)
		if n == nil {
			continue
		}
		args, malformed := readArgs(n)
		names := map[string]bool{}
		for _, a := range args {
			names[a.name.Value] = true
		}
		if malformed != nil || len(names) < len(args) {
			return false
		}
	}
	return true
}
