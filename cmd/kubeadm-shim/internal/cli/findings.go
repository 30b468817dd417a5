package cli

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/scan"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func summary(result checkResult, v flagmap.Version) string {
	var removed, covered, fixable int
	for _, f := range result.Findings {
		if f.Severity == scan.Removed {
			removed++
			if f.Covered {
				covered++
			}
			if f.Fixable {
				fixable++
			}
		}
	}
	text := fmt.Sprintf("For kubeadm %v: %d removed, %d deprecated", v, removed, len(result.Findings)-removed)
	if result.Files > 0 {
		text += fmt.Sprintf(", in %s and %s among %s", plural(result.Calls, "call"), plural(result.Configs, "config"), plural(result.Files, "file"))
		if removed > 0 {
			text += fmt.Sprintf("; the drop-in covers %d, and --fix mends %d", covered, fixable)
		}
	}
	if len(result.Fixed) > 0 {
		text += "; mended " + plural(len(result.Fixed), "file")
	}
	if result.Backup != "" {
		text += ", after a backup to " + result.Backup
	}
	if len(result.NotChecked) > 0 {
		text += fmt.Sprintf("; %d not checked", len(result.NotChecked))
	}
	return text
}

func findingsText(result checkResult, coloured bool) string {
	paint := func(style, text string) string {
		if !coloured {
			return text
		}
		return "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	const bold, faint, red, yellow = "1", "2", "1;31", "1;33"
	var b strings.Builder
	for _, path := range result.Fixed {
		fmt.Fprintf(&b, "%s: mended\n", paint(bold, path))
	}
	for _, f := range result.Findings {
		style, cover := yellow, ""
		if f.Severity == scan.Removed {
			if style, cover = red, " [the drop-in does not cover it]"; f.Covered {
				cover = " [the drop-in covers it]"
			}
		}
		fmt.Fprintf(&b, "%s %s %s (%s)\n    %s%s\n", paint(bold, fmt.Sprintf("%s:%d:%d:", f.File, f.Line, f.Column)),
			paint(style, f.Severity+":"), f.Found, f.Reason, f.Fix, paint(faint, cover))
	}
	for _, gap := range result.NotChecked {
		fmt.Fprintln(&b, paint(faint, fmt.Sprintf("%s: not checked: %s", strings.TrimSuffix(fmt.Sprint(gap.File, ":", gap.Line), ":0"), gap.Reason)))
	}
	return b.String()
}

type object = map[string]any

// sarif returns a report in SARIF 2.1.0.
func sarif(report *scan.Report) object {
	at := func(file string, region object) []object {
		uri := url.URL{Path: filepath.ToSlash(file)}
		if filepath.IsAbs(file) {
			uri.Scheme = "file"
		}
		return []object{{"physicalLocation": object{"artifactLocation": object{"uri": uri.String()}, "region": region}}}
	}
	levels := map[string]string{scan.Removed: "error", scan.Deprecated: "warning"}
	results, notes := []object{}, []object{}
	for _, f := range report.Findings {
		results = append(results, object{
			"ruleId": f.Severity, "level": levels[f.Severity], "message": object{"text": f.Found + " (" + f.Reason + "): " + f.Fix},
			"locations":  at(f.File, object{"startLine": f.Line, "startColumn": f.Column}),
			"properties": object{"release": f.Release, "covered": f.Covered, "fixable": f.Fixable},
		})
	}
	for _, gap := range report.NotChecked {
		notes = append(notes, object{"level": "note", "message": object{"text": "not checked: " + gap.Reason}, "locations": at(gap.File, object{"startLine": max(gap.Line, 1)})})
	}
	rules := []object{
		{"id": scan.Removed, "shortDescription": object{"text": "The kubeadm release does not take this"}},
		{"id": scan.Deprecated, "shortDescription": object{"text": "The kubeadm release takes this with a warning"}},
	}
	return object{
		"version": "2.1.0", "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "kubeadm-shim", "version": buildVersion(), "rules": rules}},
			"invocations": []object{{"executionSuccessful": true, "toolExecutionNotifications": notes}},
			"columnKind":  "unicodeCodePoints", "results": results,
		}},
	}
}
