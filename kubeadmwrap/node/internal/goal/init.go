package goal

import (
	"cmp"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// Init makes this node the first control plane of a new cluster, unless it is a control plane already.
type Init struct {
	Options      kubeadmwrap.InitOptions
	ResetPartial bool
}

func (Init) Name() string     { return journal.Init }
func (g Init) Args() []string { return g.Options.Args() }

func (Init) Check(Request) error { return nil }

func (g Init) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	return build{kind: g, request: r, resetPartial: g.ResetPartial}.stages(f, out)
}

func (Init) role(Request) facts.Role                  { return facts.ControlPlane }
func (Init) checkCluster(*facts.Facts, Request) error { return nil }
func (Init) checkMember(*facts.Facts) error           { return nil }

func (Init) comments(Request) (done, would string) {
	return "Initialised the control plane", "Would initialise the control plane"
}

// finishedPhases has only the preflight checks, which passed and would now fail on kubeadm's own
// files. Every other phase of init can be repeated.
func (Init) finishedPhases(*facts.Facts) []string { return []string{"preflight"} }

func (g Init) start(f *facts.Facts, r Request, afterReset bool, out *Report) step.Step {
	out.refuse(r.checkHasValues(), checkEndpointIsFree(f, r))
	call := step.Call{Args: r.Args, Rehearsal: initRehearsal(r), Foresee: foreseePatches(f, r)}
	if afterReset {
		call.Rehearsal = initRehearsal(r, g.finishedPhases(f)...)
	}
	return step.Kubeadm{Action: "run kubeadm init", Call: call}
}

func (g Init) resume(f *facts.Facts, r Request, out *Report) []step.Step {
	out.refuse(checkEndpointIsFree(f, r))
	finished := g.finishedPhases(f)
	call := step.Call{Args: r.skipping(finished...), Rehearsal: initRehearsal(r, finished...), Foresee: foreseePatches(f, r)}
	return []step.Step{step.Kubeadm{Action: "finish kubeadm init", Call: call}}
}

func foreseePatches(f *facts.Facts, r Request) func(func(string)) error {
	return func(func(string)) error { return checkPatchesExist(f, r.path("patches")) }
}

// workingPhases are all of init's but the preflight checks.
var workingPhases = []string{
	"certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "wait-control-plane", "upload-config", "upload-certs",
	"mark-control-plane", "bootstrap-token", "kubelet-finalize", "addon",
}

// initRehearsal returns a call in which kubeadm validates the settings, checks the machine, and stops.
func initRehearsal(r Request, skipped ...string) []string {
	skipped = append(skipped, workingPhases...)
	if r.canSkip("show-join-command") {
		skipped = append(skipped, "show-join-command")
	}
	call := cmdline.Parse(r.skipping(skipped...))
	call.Set("dry-run", "true")
	return call.Words()
}

// endpointOf returns the control-plane endpoint that an init asks for, with its port, or "".
func endpointOf(r Request, port string) string {
	return facts.WithPort(cmp.Or(r.Settings.Value("control-plane-endpoint"), r.Endpoint), port)
}

func checkEndpointIsFree(f *facts.Facts, r Request) error {
	endpoint := endpointOf(r, r.Settings.Value("apiserver-bind-port"))
	if endpoint == "" {
		return nil
	}
	if err := f.ForeignAPIServer(endpoint); err != nil {
		return failure.New(failure.OtherCluster, "init would found a second cluster: "+err.Error(),
			"to add this node to that cluster, run `kubeadm-shim ensure join --control-plane`; for a new cluster, give another endpoint or stop the old one")
	}
	return nil
}
