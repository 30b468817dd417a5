package goal

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// rejoinFile is where `ensure reset --rejoin` leaves what only this node knew. A reset spares that directory's other files.
const rejoinFile = facts.KubernetesDir + "/rejoin.yaml"

// silentNodeLimit is well above the 50 seconds after which a cluster gives up on a silent kubelet.
const silentNodeLimit = 2 * time.Minute

// derivedKubeletFlags are those that kubeadm works out from other settings.
var derivedKubeletFlags = []string{"container-runtime", "container-runtime-endpoint", "hostname-override", "pod-infra-container-image", "register-with-taints"}

// writeRejoinFile returns the step that writes down how this node has joined. A node that has lost its name or its address gets none.
func writeRejoinFile(f *facts.Facts) []step.Step {
	id, err := f.Identity().Get()
	if err != nil || f.ResetUnderWay() {
		return nil
	}
	join := document.Document{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "JoinConfiguration"}
	join.Set("nodeRegistration.name", id.Name)
	join.Set("nodeRegistration.criSocket", id.Socket)
	var flags []document.Flag
	for _, flag := range f.KubeletFlags(facts.KubeletEnv).OrZero() {
		if !slices.Contains(derivedKubeletFlags, flag.Name) {
			flags = append(flags, document.Flag{Name: flag.Name, Value: flag.Value})
		}
	}
	join.SetFlags("nodeRegistration.kubeletExtraArgs", flags)
	if node, err := f.Node().Get(); err == nil { // Otherwise kubeadm's default is the best guess.
		taints := []any{}
		for _, taint := range node.Spec.Taints {
			if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") { // Those follow from its condition.
				taints = append(taints, map[string]any{"key": taint.Key, "value": taint.Value, "effect": taint.Effect})
			}
		}
		join.Set("nodeRegistration.taints", taints)
	}
	join.Set("nodeRegistration.ignorePreflightErrors", checksOfTheMachine(id.ControlPlane))
	if id.ControlPlane {
		port, _ := strconv.Atoi(id.Port) // Zero means kubeadm's default.
		join.Set("controlPlane.localAPIEndpoint", map[string]any{"advertiseAddress": id.Address, "bindPort": port})
	}
	if f.Journal.Patches != "" {
		join.Set("patches.directory", f.Journal.Patches)
	}
	return []step.Step{step.Rewrite{Action: "write this node's own settings to " + rejoinFile, Files: []step.File{{Path: rejoinFile, Text: join.String()}}}}
}

// checksOfTheMachine are the preflight checks that the machine passed as it joined, or was excused from, or that are newer than that.
// Once it has been reset they must not keep it out, so they are only warnings.
func checksOfTheMachine(isControlPlane bool) []any {
	if isControlPlane {
		return []any{"SystemVerification", "Swap", "NumCPU", "Mem"}
	}
	return []any{"SystemVerification", "Swap"}
}

// checkNameIsFree waits for the cluster to notice that this node has been reset. kubeadm would stop half-way at a Node that is still Ready.
func checkNameIsFree(f *facts.Facts, r Request) error {
	name := strings.ToLower(cmp.Or(r.Settings.Value("node-name"), f.Hostname().OrZero()))
	target := f.Target(invitationOf(r)).OrZero()
	if facts.Skips(r.skipped(), "kubelet-start") || !f.TargetNode(target, name).OrZero().Ready() {
		return nil
	}
	return failure.Passing(silentNodeLimit, failure.New(failure.Busy, "the cluster has a Node "+name+" that is Ready",
		"if that is another machine, give this one a name of its own with --node-name; otherwise run `kubeadm-shim ensure remove "+name+"` on a control plane"))
}
