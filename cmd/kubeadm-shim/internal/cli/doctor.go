package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/doctor"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

const errFaults kubeadmwrap.Code = "faults"

func doctorCommand() command {
	return command{
		name:             "doctor",
		summary:          "Check that the shim is set up correctly",
		details:          "It exits 1 for a fault, and gives the command that fixes it. A note is something to know, or to choose.",
		examples:         []string{"kubeadm-shim doctor"},
		printsText:       true,
		readsBadSettings: true,
		setUp: func(a *app, flags *pflag.FlagSet) action {
			declareJSONFlag(flags)
			return noOperands("doctor", a.doctor)
		},
	}
}

func (a *app) doctor(ctx context.Context) error {
	all, kubeadm := doctor.Diagnose(ctx, doctor.Setup{Settings: a.settings, Warnings: a.reply.Warnings, Err: a.settingsErr})
	var text strings.Builder
	var faults []doctor.Diagnosis
	for _, d := range all {
		fmt.Fprintf(&text, "%-5s  %-24s %s\n", d.Status, d.Name, d.Detail)
		if d.Fix != "" {
			fmt.Fprintf(&text, "%31s $ %s\n", "", d.Fix)
		}
		if d.Status == doctor.Fault {
			faults = append(faults, d)
		}
	}
	a.reply.setKubeadm(kubeadm)
	a.reply.Warnings = nil // They are among the faults.
	a.reply.Result = map[string]any{"checks": all}
	a.reply.Comment = "Found " + words.Plural(len(faults), "fault")
	a.reply.text = text.String() + a.reply.Comment + "\n"
	if faults == nil {
		return nil
	}
	return errFound{&kubeadmwrap.Error{Code: errFaults, Message: a.reply.Comment + ": " + faults[0].Detail, Hint: faults[0].Fix}}
}
