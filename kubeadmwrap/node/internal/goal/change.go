package goal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/internal/words"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/journal"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// A change is all that differs between the configuration that is asked for, and what the node runs and its cluster stores.
type change struct {
	survey
	request   Request
	wish      wish
	rendering render.Rendering

	ofNode   []drift.Change
	after    *facts.Facts // The node with its new files.
	files    fileChanges
	unsure   []facts.NamedFile
	ofStored []drift.Change
	stores   []step.Store
	proxy    *step.Store // kube-proxy's document has to be stored before it can be tried.
}

func (g Config) newChange(f *facts.Facts, r Request) (c change, err error) {
	c.request = r
	table, err := runningTable(f, r.Kubeadm)
	if err != nil {
		return c, err
	}
	c.survey, err = newSurvey(f, r.Kubeadm)
	if err != nil {
		return c, err
	}
	c.wish, err = readWish(c.survey, r, table, g.Merge)
	if err != nil {
		return c, err
	}
	rendering := f.Render(c.wish.Configuration, c.id)
	if !rendering.Known() {
		return c, failure.System(rendering.Err())
	}
	c.rendering = rendering.OrZero()
	c.ofNode, err = c.changes(c.wish.Configuration, c.rendering)
	if err != nil {
		return c, err
	}
	texts := map[string]string{}
	maps.Copy(texts, g.Files)
	for _, change := range c.ofNode {
		texts[fileOf(change.Component)] = c.rendering.Files[change.Component]
	}
	c.after = f.With(texts)
	c.files, c.unsure = g.findFileChanges(f, c.after)
	return c, c.compareStored()
}

// compareStored finds the documents that the cluster has to store. Both sides get kubeadm's defaults first.
func (c *change) compareStored() error {
	present := c.stored
	if c.wish.Proxy != "" {
		proxy, err := c.node.Stored(document.ProxyKind).Get()
		if err != nil {
			return failure.Unreachable(err)
		}
		present.Proxy = proxy.Text
	}
	present.Patches = c.wish.Patches // So the rendering may be one that is at hand.
	if rendering, err := c.node.Render(present, c.id).Get(); err == nil {
		present = rendering.Complete
	}
	wanted := c.rendering.Complete
	c.compareDocument(document.ClusterKind, present.Cluster, wanted.Cluster)
	c.compareDocument(document.KubeletKind, present.Kubelet, wanted.Kubelet)
	c.compareDocument(document.ProxyKind, present.Proxy, wanted.Proxy)
	return nil
}

func (c *change) compareDocument(kind, present, wanted string) {
	if present == wanted {
		return
	}
	store := step.Store{Old: c.node.Stored(kind).OrZero(), Text: wanted}
	changes := drift.BetweenDocuments(store.Old.Path(), kind, present, wanted)
	c.ofStored = append(c.ofStored, changes...)
	switch {
	case changes == nil:
	case kind == document.ProxyKind:
		c.proxy = &store
	default:
		c.stores = append(c.stores, store)
	}
}

// changing returns the components that take a change, in order.
func (c change) changing() []string {
	return slices.DeleteFunc(slices.Clone(changeOrder), func(component string) bool {
		return len(c.files.of(component)) == 0 && !slices.ContainsFunc(c.ofNode, func(change drift.Change) bool { return change.Component == component })
	})
}

func (c change) isEmpty() bool { return c.ofNode == nil && c.files == nil && c.ofStored == nil }

func (c change) comment(out *Report) {
	defer out.noteUnapplied(c.unapplied())
	if c.isEmpty() {
		out.holds("This node runs that configuration, and the cluster stores it")
		return
	}
	what := c.changing()
	if c.proxy != nil {
		what = append(what, facts.Proxy)
	}
	if c.ofStored != nil {
		what = append(what, "the stored configuration")
	}
	out.comment("Changed "+words.List(what, "and"), "Would change "+words.List(what, "and"))
}

// forOtherNodes says how they get the change. They take what is stored by themselves, but nothing copies a named file.
func (c change) forOtherNodes() []string {
	if c.stores == nil && c.files == nil {
		return nil
	}
	others, command := "control plane", "kubeadm-shim ensure config"
	isKubelets := func(s step.Store) bool { return s.Old.Key != document.ClusterKind }
	if slices.ContainsFunc(c.stores, isKubelets) || len(c.files.of(facts.Kubelet)) > 0 {
		others = "node"
	}
	for _, file := range c.files {
		command += " --file " + cmdline.ShellQuoted(file.Path+"=SOURCE")
	}
	if c.files != nil { // Nothing shows which nodes have them.
		return []string{"on each other " + others + " that still lacks it, one at a time, run `" + command + "`, where SOURCE is a copy of the new file"}
	}
	return []string{"on each other " + others + ", one at a time, run `" + command + "`"}
}

// storing returns the steps after which the cluster stores the configuration, and has the earlier one in its history.
func (c change) storing() (steps []step.Step) {
	if c.stores == nil {
		return when(c.id.ControlPlane && c.node.HistoryHasSecrets(), step.KeepHistory{})
	}
	steps = append(steps, step.KeepHistory{Configuration: &c.stored})
	for _, store := range c.stores {
		steps = append(steps, store)
	}
	return steps
}

func (c change) replacedDocuments() (documents []facts.StoredDocument) {
	for _, store := range c.stores {
		documents = append(documents, store.Old)
	}
	if c.proxy != nil {
		documents = append(documents, c.proxy.Old)
	}
	return documents
}

// swaps returns the steps that are undone if one of them fails.
func (c change) swaps() (steps []step.Step) {
	isShared := false
	for _, component := range c.changing() {
		s := c.reconfigure(component)
		switch {
		case component == facts.APIServer && isShared:
			continue
		case component == facts.Etcd && !s.HasOnlyCertificates(c.node) && c.node.Manifest(facts.APIServer).Known():
			server := c.reconfigure(facts.APIServer)
			s.Client = &server
			isShared = true
		}
		steps = append(steps, s)
	}
	if steps != nil {
		before, after := step.ProofOfWork()
		steps = slices.Concat([]step.Step{before}, steps, []step.Step{step.Revive{}, awaitWorkingNode, after})
	}
	if c.proxy != nil {
		steps = append(steps, *c.proxy, step.ProveProxy{}, step.RollProxyFor(c.proxy.Text))
	}
	return steps
}

// awaitWorkingNode catches a change with which one component lives, and others do not.
var awaitWorkingNode = step.Await{What: "the whole node to work", Limit: settleLimit, Pending: func(f *facts.Facts) error {
	if err := cmp.Or(f.ComponentFaults(), f.StoredConfig().Err(), f.Node().Err()); err != nil || f.Role() == facts.Worker {
		return err
	}
	_, err := lackingParts(f, nil) // After a restart of etcd, the kinds of object come back one by one.
	return err
}}

func (c change) reconfigure(component string) step.Reconfigure {
	s := c.files.reconfigure(component)
	s.Configuration = c.wish.Configuration
	s.Identity = c.id
	changes := slices.DeleteFunc(slices.Clone(c.ofNode), func(change drift.Change) bool { return change.Component != component })
	for _, cert := range namedCertificates {
		if slices.ContainsFunc(changes, cert.has) {
			s.Certificates = append(s.Certificates, cert.file(c.node))
			changes = slices.DeleteFunc(changes, cert.has)
		}
	}
	if len(changes) > 0 {
		s.Files[fileOf(component)] = c.rendering.Files[component]
	}
	if component != facts.Kubelet { // The guards need the kubelet that runs.
		s.Risk.Files = maps.Clone(s.Files)
	}

	// A kubelet that puts its pods in other cgroups starts them all anew.
	movesPods := component == facts.Kubelet && slices.ContainsFunc(changes, func(change drift.Change) bool { return strings.HasPrefix(change.Setting, "cgroup") })
	if movesPods && c.id.ControlPlane {
		s.Risk.Etcd = step.EtcdRestarts
		s.Risk.Restarts = append(s.Risk.Restarts, facts.APIServer)
	}
	s.Risk.APIServer = manifestIn(c.rendering, facts.APIServer)
	return s
}

// manifestIn returns a static pod as it was rendered. One that the rendering lacks has no flags.
func manifestIn(r render.Rendering, component string) *facts.Manifest {
	m, _ := facts.ParseManifest("", []byte(r.Files[component]))
	return &m
}

// applied returns the configuration that the node runs after the change.
func (c change) applied() *render.Configuration {
	applied := render.Configuration{Cluster: c.stored.Cluster, Kubelet: c.stored.Kubelet, Patches: appliedPatches(c.node, c.wish.Patches)}
	for _, store := range c.stores {
		if store.Old.Key == document.ClusterKind {
			applied.Cluster = store.Text
		} else {
			applied.Kubelet = store.Text
		}
	}
	return &applied
}

func (c change) record(j *journal.Journal) {
	j.Patches = c.wish.patchDir
	if j.Built == journal.Init && c.request.Config != nil { // So `ensure init` takes the new file for this node's.
		j.WrittenSettings = c.request.Settings.WrittenDigest()
	}
}

// checkHealth wants each component healthy that the change leaves alone. One that it changes may be fixed by that.
// With nothing to change, it is enough that each one runs.
func (c change) checkHealth(out *Report) error {
	f := c.node
	for _, component := range f.ComponentNames() {
		if slices.Contains(c.changing(), component) || (c.isEmpty() && f.Process(component).Known()) {
			continue
		}
		if fault := f.Component(component).Fault(); fault != nil {
			return failure.Passing(healthPatience, unhealthy("this node is not healthy", fault))
		}
	}
	if c.proxy != nil && !f.ProxyPod().Known() {
		return failure.Passing(healthPatience, failure.New(failure.Unhealthy, "a change to kube-proxy cannot be tried here: "+f.ProxyPod().Err().Error(),
			"run this on a control plane that runs kube-proxy"))
	}
	file, err := f.File(facts.KubeletConfig).Get()
	isStale := err == nil && f.Process(facts.Kubelet).Known() && !f.StartedAfter(facts.Kubelet, file.ModTime())
	if isStale && !slices.Contains(c.changing(), facts.Kubelet) {
		out.warn("the kubelet was started before " + facts.KubeletConfig + " was written; restart it, if that has changed anything")
	}
	return nil
}
