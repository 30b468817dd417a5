package goal

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

const endpointField = "controlPlaneEndpoint"

// Endpoint gives the cluster a control-plane endpoint, or another one, and has this node use it.
// Nothing uses it until every API server has its name, and every node has reached it.
type Endpoint struct{ Address string }

func (Endpoint) Name() string   { return "endpoint" }
func (Endpoint) Args() []string { return nil }

func endpointCommand(address string) string {
	return cmdline.ShellLine("kubeadm-shim", "ensure", "endpoint", address)
}

func (g Endpoint) Check(Request) error {
	host, port, err := net.SplitHostPort(facts.WithPort(g.Address, ""))
	number, _ := strconv.Atoi(port)
	isName := regexp.MustCompile(`^(?i)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`).MatchString(host)
	if ip := net.ParseIP(host); err != nil || number < 1 || number > 65535 || (!isName && ip == nil) || ip.IsUnspecified() {
		return failure.Usage("the endpoint is not HOST or HOST:PORT", "give a name or an address, with no https://")
	}
	return nil
}

func (g Endpoint) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(checkIsInCluster(f, out)) {
		return nil
	}
	port := f.Manifest(facts.APIServer).OrZero().Flag("secure-port")
	if facts.WithPort(g.Address, port) != facts.WithPort(g.Address, "") {
		out.refuse(failure.Usage("the API server listens on "+port+", which a worker cannot know", "give the endpoint with its port, on every node"))
		return nil
	}
	g.Address = plainField(endpointField, strings.ToLower(g.Address))
	via := f.Via(g.Address)
	stored, err := via.StoredConfig().Get()
	if err != nil {
		out.refuse(failure.Passing(passingTrouble, failure.New(kubeadmwrap.ErrClusterUnreachable, "this node does not reach its cluster at "+g.Address+": "+err.Error(),
			"have that name or that load balancer lead to this cluster's API servers first")))
		return nil
	}
	isStored := plainField(endpointField, stored.Endpoint) == g.Address
	isControlPlane := f.Role() == facts.ControlPlane
	if isControlPlane {
		if stages := g.naming(f, r, stored, out); stages != nil || out.Blockers != nil {
			return stages
		}
	}
	if !isStored && !g.mayBeStored(via, out) {
		return g.announcing(via, out)
	}
	if steps := g.publishing(f); isControlPlane && steps != nil {
		return out.round("Would store and publish the endpoint "+g.Address+", and have this node use it", Stage{Name: "publish", Steps: steps})
	}
	return g.moving(f, out)
}

// naming returns the stages after which this API server has the new name, and keeps the old one.
func (g Endpoint) naming(f *facts.Facts, r Request, stored facts.StoredConfig, out *Report) []Stage {
	cluster, _ := document.Parse(stored.Text) // It has been read.
	host, _, _ := net.SplitHostPort(g.Address)
	names := without([]string{host, endpointHost(cluster)}, []string{""})
	isListed := plainField(endpointField, stored.Endpoint) == g.Address || len(without(names, apiServerCertificate.listedIn(cluster))) == 0
	if isListed && apiServerCertificate.covers(f, host) {
		if err := f.StaleCertificate(facts.APIServer); err != nil {
			out.refuse(failure.Passing(passingTrouble, failure.New(failure.Unhealthy, "the API server is behind its certificate: "+err.Error(), "run `kubeadm-shim ensure certs`")))
		}
		return nil
	}
	kept := step.KeepHistory{Shared: facts.EndpointNames, Text: strings.Join(without(append(names, f.Shared(facts.EndpointNames).Fields()...), nil), " ")}
	stages := configure(f, r, out, nil, func(cluster document.Document) {
		listed := apiServerCertificate.listedIn(cluster)
		cluster.SetList(apiServerCertificate.field, append(listed, without(names, listed)...))
	})
	return out.round("Would give the API server the name "+host+", and move to it once every node reaches it",
		append([]Stage{{Name: "keep the names", Steps: []step.Step{kept}}}, stages...)...)
}

// behind returns the other nodes that have not said that they are ready for the endpoint.
func (g Endpoint) behind(via *facts.Facts) (names []string, _ error) {
	peers, err := via.Peers().Get()
	for _, peer := range peers {
		if peer.Annotations[facts.EndpointAnnotation] != g.Address {
			names = append(names, peer.Name)
		}
	}
	return names, err
}

func (g Endpoint) mayBeStored(via *facts.Facts, out *Report) bool {
	if via.Role() != facts.ControlPlane {
		return false
	}
	behind, err := g.behind(via)
	if err != nil {
		out.refuse(waitingIfUnreachable(failure.Unreachable(err)))
	}
	return err == nil && behind == nil
}

// announcing tells the others that this node is ready, and once it has, waits for them.
func (g Endpoint) announcing(via *facts.Facts, out *Report) []Stage {
	if via.Node().OrZero().Metadata.Annotations[facts.EndpointAnnotation] != g.Address {
		ready := step.Announce{What: "reaches " + g.Address, Key: facts.EndpointAnnotation, Value: g.Address, Address: g.Address}
		return out.round("Would move to "+g.Address+" once every node reaches it", Stage{Name: "announce", Steps: []step.Step{ready}})
	}
	behind := []string{"a control plane"} // A worker cannot list the nodes.
	if via.Role() == facts.ControlPlane {
		behind, _ = g.behind(via) // The goal is refused if they cannot be listed.
	}
	out.waitFor(behind, "the cluster moves to "+g.Address+" once every node reaches it", "`"+endpointCommand(g.Address)+"`")
	return nil
}

var serverLine = regexp.MustCompile(`(?m)^(\s*server: *)"?https://[^"\s]+"?`)

// publishing returns the steps after which the cluster gives the endpoint to kubeadm, to joining nodes and to kube-proxy.
func (g Endpoint) publishing(f *facts.Facts) (steps []step.Step) {
	old, configuration := f.Stored(document.ClusterKind).OrZero(), f.StoredConfiguration().OrZero()
	if cluster, err := document.Parse(old.Text); err == nil && plainField(endpointField, cluster.Text(endpointField)) != g.Address {
		cluster.Set(endpointField, g.Address)
		steps = append(steps, step.KeepHistory{Configuration: &configuration}, step.Store{Old: old, Text: cluster.String()})
	}
	edit := func(kubeconfig string) string {
		return serverLine.ReplaceAllString(kubeconfig, "${1}https://"+g.Address)
	}
	info := step.Publish{Action: "publish the endpoint in cluster-info", Path: facts.ClusterInfoPath, Key: "kubeconfig", Edit: edit}
	proxy := step.Publish{Action: "give the endpoint to " + facts.Proxy, Path: facts.ConfigMapsPath + "/" + facts.Proxy, Key: "kubeconfig.conf", Edit: edit, Endpoint: g.Address}
	roll := step.RollProxy{Key: facts.EndpointAnnotation, Value: g.Address}
	hasToRoll := !proxy.Done(f) || (f.ConfigMapAt(proxy.Path).OrZero().Metadata.Annotations[facts.EndpointAnnotation] == g.Address && !roll.Done(f))
	return slices.Concat(steps, when(!info.Done(f), info), when(!proxy.Done(f), proxy), when(hasToRoll && f.ProxyAnnotation(roll.Key).Known(), roll))
}

// moving has this node's kubeconfigs name the endpoint. A component that talks to its own node's API server goes on doing so.
func (g Endpoint) moving(f *facts.Facts, out *Report) []Stage {
	moved, old := map[string]string{}, ""
	var restarts []step.Step
	admins := step.Rewrite{Action: "point the administrators' kubeconfigs at " + g.Address}
	for _, user := range [][2]string{
		{facts.AdminConf, ""}, {facts.SuperAdminConf, ""},
		{facts.ManagerConf, facts.ControllerManager}, {facts.SchedulerConf, facts.Scheduler}, {facts.KubeletConf, facts.Kubelet},
	} {
		file, component := user[0], user[1]
		k, err := f.Kubeconfig(file).Get()
		if err != nil || plainField(endpointField, k.Endpoint()) == g.Address || (component != "" && f.IsOwnAPIServer(k.Endpoint())) {
			continue
		}
		moved[file] = strings.ReplaceAll(string(f.Content(file).OrZero()), k.Server, "https://"+g.Address)
		old = cmp.Or(old, k.Endpoint())
		if component == "" {
			admins.Files = append(admins.Files, step.File{Path: file, Text: moved[file]})
		} else {
			restarts = append(restarts, step.Reconfigure{Component: component, Files: map[string]string{file: moved[file]}, Risk: step.RiskOfRestart(component)})
		}
	}
	if len(moved) == 0 {
		out.holds("The cluster has the endpoint " + g.Address + ", and this node uses it")
		return nil
	}
	if err := checkEndpoint(f.With(moved), Request{}.with(nil)); out.refuse(failure.Passing(passingTrouble, err)) {
		return nil
	}
	out.comment("This node has moved to the endpoint "+g.Address, "Would move this node to the endpoint "+g.Address)
	out.NextSteps = append(out.NextSteps, "before you switch "+old+" off, run this on every other node, and change what the shim cannot see: "+
		"copies of kubeconfigs, a pod network or other pods that were given that address, and your config file; a snapshot from before brings it back")
	noteOtherPods(f, slices.Sorted(maps.Keys(moved)), out)

	before, after := step.ProofOfWork()
	return []Stage{
		{Name: "back up", Steps: []step.Step{step.BackupBeforeChange(f.Now, nil, nil)}},
		{Name: "administrators", Steps: when(admins.Files != nil, admins)},
		{Name: "try", Operation: changeOperation(f), OnFailure: Undo, Steps: when(restarts != nil, slices.Concat([]step.Step{before}, restarts, []step.Step{awaitWorkingNode, after})...)},
		{Name: "record", Closes: true},
	}
}
