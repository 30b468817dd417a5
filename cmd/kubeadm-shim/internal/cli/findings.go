package cli

import (
	"fmt"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/printable"
	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/scan"
	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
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
		text += fmt.Sprintf(", in %s and %s among %s", words.Plural(result.Calls, "call"), words.Plural(result.Configs, "config"), words.Plural(result.Files, "file"))
		if removed > 0 {
			text += fmt.Sprintf("; the drop-in covers %d, and --fix can rewrite %d", covered, fixable)
		}
	}
	if len(result.Fixed) > 0 {
		text += "; fixed " + words.Plural(len(result.Fixed), "file")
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
		text = printable.Line(text)
		if !coloured {
			return text
		}
		return "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	const bold, faint, red, yellow = "1", "2", "1;31", "1;33"
	var b strings.Builder
	for _, path := range result.Fixed {
		fmt.Fprintf(&b, "%s: fixed\n", paint(bold, path))
	}
	for _, f := range result.Findings {
		style, cover := yellow, ""
		if f.Severity == scan.Removed {
			style = red
			cover = " [the drop-in does not cover it]"
			if f.Covered {
				cover = " [the drop-in covers it]"
			}
		}
		fmt.Fprintf(&b, "%s %s %s (%s)\n    %s%s\n", paint(bold, fmt.Sprintf("%s:%d:%d:", f.File, f.Line, f.Column)),
			paint(style, f.Severity+":"), printable.Line(f.Found), printable.Line(f.Reason), printable.Line(f.Fix), paint(faint, cover))
		if result.saysWhy && f.NotFixed != "" {
			fmt.Fprintf(&b, "    not fixed: %s\n", printable.Line(f.NotFixed))
		}
	}
	for _, gap := range result.NotChecked {
		fmt.Fprintln(&b, paint(faint, fmt.Sprintf("%s: not checked: %s", strings.TrimSuffix(fmt.Sprint(gap.File, ":", gap.Line), ":0"), gap.Reason)))
	}
	return b.String()
}
