package engine

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// dryRunDir is where kubeadm makes a directory for each dry run, which it leaves behind.
const dryRunDir = facts.KubernetesDir + "/tmp"

const rehearsalLimit = time.Minute

// quiet returns a client whose runs are no part of the progress or the call log.
func quiet(client kubeadmwrap.Client) kubeadmwrap.Client {
	client.OnPlan = nil
	client.Progress = nil
	return client
}

// checkFlags has kubeadm parse a translated call. With --help it then does nothing else.
func (r *run) checkFlags(translation *kubeadmwrap.Plan) error {
	if translation.Args == nil {
		return nil
	}
	client := quiet(r.client)
	client.Mode = kubeadmwrap.ModeOff
	end := len(translation.Args)
	if i := slices.Index(translation.Args, "--"); i >= 0 {
		end = i
	}
	result, err := client.Run(r.ctx, slices.Concat(translation.Args[:end], []string{"--help"})...)
	return r.failedRehearsal(result, err)
}

// rehearse makes the rehearsal of a call, if it has one.
func (r *run) rehearse(call step.Call) error {
	if call.Rehearsal == nil {
		return nil
	}
	defer r.cleanUpAfterDryRun()()
	client := quiet(r.clientFor(call))
	ctx, cancel := context.WithTimeout(r.ctx, rehearsalLimit)
	defer cancel()
	result, err := client.Run(ctx, call.Rehearsal...)
	r.passOnWarnings(preflightWarning, result.Stderr)
	if ctx.Err() != nil && r.ctx.Err() == nil {
		r.Warn("kubeadm's checks did not end within " + rehearsalLimit.String() + ", so the call may still fail them")
		return nil
	}

	switch {
	case errors.Is(err, kubeadmwrap.ErrUntranslatable):
		r.Warn("this kubeadm cannot make its checks alone, so the call may still fail them")
		return nil
	case strings.Contains(result.Stderr, "failed to print join command"):
		// An old init always ends with the join command, which needs the files of the skipped phases.
		return nil
	}
	return r.failedRehearsal(result, err)
}

func (r *run) failedRehearsal(result *kubeadmwrap.Result, err error) error {
	if err != nil {
		result.Output = ""
		r.result.Runs = append(r.result.Runs, result)
	}
	return err
}

// cleanUpAfterDryRun returns a function that removes the directories which kubeadm makes from now on.
func (r *run) cleanUpAfterDryRun() func() {
	var missing []string
	for _, dir := range []string{dryRunDir, facts.KubernetesDir} {
		if _, err := r.host.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, dir)
		}
	}
	before, _ := r.host.List(dryRunDir) // It need not be there.
	return func() {
		after, _ := r.host.List(dryRunDir)
		for _, name := range after {
			if strings.Contains(name, "dryrun") && !slices.Contains(before, name) {
				_ = r.host.Remove(path.Join(dryRunDir, name))
			}
		}
		for _, dir := range missing {
			if names, err := r.host.List(dir); err == nil && len(names) == 0 {
				_ = r.host.Remove(dir)
			}
		}
	}
}
