// Package sarif writes the report of `check` in SARIF 2.1.0, with all that GitHub's code scanning asks for.
package sarif

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/scan"
)

type object = map[string]any

// Of returns the log of a report, ready to be encoded as JSON.
func Of(report *scan.Report, shimVersion string) map[string]any {
	root := repositoryRoot()
	levels := map[string]string{scan.Removed: "error", scan.Deprecated: "warning"}
	results, notes := []object{}, []object{}
	seen := map[string]int{}
	for _, f := range report.Findings {
		// A fingerprint has no line number, so it outlasts an edit above its finding.
		identity := fmt.Sprintf("%x", sha256.Sum256([]byte(uriOf(f.File, root)+"\x00"+f.Found)))[:16]
		seen[identity]++
		region := object{"startLine": f.Line, "startColumn": f.Column, "endLine": f.Line, "endColumn": f.Column + max(1, len([]rune(f.Found)))}
		results = append(results, object{
			"ruleId": f.Severity, "level": levels[f.Severity], "message": object{"text": f.Found + " (" + f.Reason + "): " + f.Fix},
			"locations":           locationOf(f.File, root, region),
			"partialFingerprints": object{"primaryLocationLineHash": fmt.Sprint(identity, ":", seen[identity])},
			"properties":          object{"release": f.Release, "covered": f.Covered, "fixable": f.Fixable},
		})
	}
	for _, gap := range report.NotChecked {
		notes = append(notes, object{
			"level": "note", "message": object{"text": "not checked: " + gap.Reason},
			"locations": locationOf(gap.File, root, object{"startLine": max(gap.Line, 1)}),
		})
	}
	rules := []object{
		rule(scan.Removed, levels[scan.Removed], "The kubeadm release does not take this",
			"The release that was checked for rejects or ignores this command, flag or setting, or one of its components does not start with it."),
		rule(scan.Deprecated, levels[scan.Deprecated], "The kubeadm release takes this with a warning",
			"The release that was checked for still takes this command, flag or setting, and a later one will not."),
	}
	return object{
		"version": "2.1.0", "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "kubeadm-shim", "version": shimVersion, "rules": rules}},
			"invocations": []object{{"executionSuccessful": true, "toolExecutionNotifications": notes}},
			"columnKind":  "unicodeCodePoints", "results": results,
		}},
	}
}

func rule(id, level, short, full string) object {
	const help = "Each result names its remedy. `kubeadm-shim check --fix` makes the changes that are certain, and a comment with `kubeadm-shim: ignore` silences a line."
	return object{
		"id": id, "shortDescription": object{"text": short}, "fullDescription": object{"text": full},
		"help": object{"text": help, "markdown": help}, "defaultConfiguration": object{"level": level},
	}
}

func locationOf(file, root string, region object) []object {
	return []object{{"physicalLocation": object{"artifactLocation": object{"uri": uriOf(file, root)}, "region": region}}}
}

// uriOf returns a file's path within its repository, or else within the root, or else whole.
func uriOf(file, root string) string {
	absolute, _ := filepath.Abs(file) // Without a working directory it stays as it is.
	if own := scan.WorkTreeOf(filepath.Dir(absolute)); own != "" && !filepath.IsLocal(relativeTo(root, absolute)) {
		root = own
	}
	uri := url.URL{Path: relativeTo(root, absolute)}
	if !filepath.IsLocal(uri.Path) {
		uri = url.URL{Scheme: "file", Path: absolute}
	}
	return uri.String()
}

func relativeTo(root, path string) string {
	relative, _ := filepath.Rel(root, path) // Both are absolute.
	return relative
}

// repositoryRoot returns the top of the work tree that has the working directory, or else that directory.
func repositoryRoot() string {
	dir, _ := os.Getwd()
	if root := scan.WorkTreeOf(dir); root != "" {
		return root
	}
	return dir
}
