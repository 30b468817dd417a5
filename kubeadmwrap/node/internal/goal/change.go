package goal

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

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
	ofStored []drift.Change
	stores   []step.Store
	proxy    *step.Store // kube-proxy's document has to be stored before it can be tried.
}

func newChange(f *facts.Facts, r Request, merge bool) (c change, err error) {
	c.request = r
	table, err := runningTable(f, r.Kubeadm)
	if err != nil {
		return c, err
	}
	c.survey, err = newSurvey(f, r.Kubeadm)
	if err != nil {
		return c, err
	}
	c.wish, err = readWish(c.survey, r, table, merge)
	if err != nil {
		return c, err
	}
	rendering := f.Render(c.wish.Configuration, c.id)
	if !rendering.Known() {
		return c, failure.System(rendering.Err)
	}
	c.rendering = rendering.Value
	c.ofNode, err = c.changes(c.wish.Configuration, c.rendering)
	if err != nil {
		return c, err
	}
	return c, c.compareStored()
}

// compareStored finds the documents that the cluster has to store. Both sides get kubeadm's defaults first.
func (c *change) compareStored() error {
	present := c.stored
	if c.wish.Proxy != "" {
		proxy := c.node.Stored(document.ProxyKind)
		if !proxy.Known() {
			return failure.Unreachable(proxy.Err)
		}
		present.Proxy = proxy.Value.Text
	}
	present.Patches = c.wish.Patches // So the rendering may be one that is at hand.
	if rendering := c.node.Render(present, c.id); rendering.Known() {
		present = rendering.Value.Complete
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
	store := step.Store{Old: c.node.Stored(kind).Value, Text: wanted}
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
		return !slices.ContainsFunc(c.ofNode, func(change drift.Change) bool { return change.Component == component })
	})
}

func (c change) isEmpty() bool { return c.ofNode == nil && c.ofStored == nil }

func (c change) addSteps(p Plan) Plan {
	f := c.node
	trials, record, err := c.trials()
	if err != nil {
		return p.refuse(failure.System(err))
	}
	if c.isEmpty() {
		p = p.holds(configHolds)
	} else {
		backup := step.BackupBeforeChange(f.Now, []string{facts.KubeletConfig}, c.replacedDocuments())
		record.Backup = backup.Dir
		p.Steps = []step.Step{backup}
		p.Done = c.comment("Changed")
		p.Would = c.comment("Would change")
	}
	if trials != nil {
		p.Steps = append(p.Steps, step.Record{Change: func(j *journal.Journal) { j.Change = &record }})
		p.Steps = append(p.Steps, trials...)
		done := p.Done
		p.Next = func(after *facts.Facts, err error) Plan { return afterTrials(after, done, err) }
	}
	p.Steps = append(p.Steps, c.records(trials != nil)...)
	if c.stores != nil {
		p.Steps = append(p.Steps, step.KeepHistory{Configuration: &c.stored})
	} else if c.id.ControlPlane && f.HistoryHasSecrets() {
		p.Steps = append(p.Steps, step.KeepHistory{})
	}
	for _, store := range c.stores {
		p.Steps = append(p.Steps, store)
	}
	return c.checkHealth(p)
}

func (c change) comment(verb string) string {
	what := c.changing()
	if c.proxy != nil {
		what = append(what, facts.Proxy)
	}
	if c.ofStored != nil {
		what = append(what, "what the cluster stores")
	}
	return verb + " " + strings.Join(what, ", ")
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

// trials returns the steps that are undone if one of them fails, and the record from which that is done.
func (c change) trials() (steps []step.Step, record journal.Change, _ error) {
	record = journal.Change{Started: c.node.Now.UTC(), CertDir: c.node.CertDir()}
	for _, component := range c.changing() {
		s, err := c.reconfigure(component)
		if err != nil {
			return nil, record, err
		}
		steps = append(steps, s)
		for _, path := range slices.Sorted(maps.Keys(s.Files)) {
			record.Files = append(record.Files, journal.ChangedFile{Component: component, Path: path, Digest: journal.Digest(s.Files[path])})
		}
	}
	if steps != nil {
		steps = append(steps, awaitWorkingNode)
	}
	if c.proxy != nil {
		steps = append(steps, *c.proxy, step.ProveProxy{}, step.RollProxy{Text: c.proxy.Text})
		record.Files = append(record.Files, journal.ChangedFile{Component: facts.Proxy, Path: c.proxy.Old.Path(), Digest: journal.Digest(c.proxy.Text)})
	}
	return steps, record, nil
}

// awaitWorkingNode catches a change with which one component lives, and others do not.
var awaitWorkingNode = step.Await{What: "the whole node to work", Limit: settleLimit, Pending: func(f *facts.Facts) error {
	if err := cmp.Or(f.ComponentFaults(), f.StoredConfig().Err, f.Node().Err); err != nil || f.Role() == facts.Worker {
		return err
	}
	_, err := lackingParts(f, nil) // After a restart of etcd, the kinds of object come back one by one.
	return err
}}

func (c change) reconfigure(component string) (step.Reconfigure, error) {
	s := step.Reconfigure{Component: component, Files: map[string]string{}}
	changes := slices.DeleteFunc(slices.Clone(c.ofNode), func(change drift.Change) bool { return change.Component != component })
	for _, cert := range namedCertificates {
		if !slices.ContainsFunc(changes, cert.has) {
			continue
		}
		pair, err := c.node.Issue(c.wish.Configuration, c.id, cert.file(c.node))
		if err != nil {
			return s, err
		}
		maps.Copy(s.Files, pair)
		changes = slices.DeleteFunc(changes, cert.has)
	}
	if len(changes) > 0 {
		s.Files[fileOf(component)] = c.rendering.Files[component]
	}

	if component != facts.Kubelet {
		s.Risk.Restarts = []string{component}
	}
	// A kubelet that puts its pods in other cgroups starts them all anew.
	movesPods := component == facts.Kubelet && slices.ContainsFunc(changes, func(change drift.Change) bool { return strings.HasPrefix(change.Setting, "cgroup") })
	if component == facts.Etcd || movesPods {
		s.Risk.Etcd = step.EtcdRestarts
	}
	if movesPods && c.id.ControlPlane {
		s.Risk.Restarts = []string{facts.APIServer}
	}
	if s.Risk.Restarts != nil {
		s.Risk.APIServer = manifestIn(c.rendering, facts.APIServer)
	}
	return s, nil
}

// manifestIn returns a static pod as it was rendered. One that the rendering lacks has no flags.
func manifestIn(r render.Rendering, component string) *facts.Manifest {
	m, _ := facts.ParseManifest("", []byte(r.Files[component]))
	return &m
}

// records returns the steps that keep what this node now runs, unless all that is on record.
func (c change) records(endsChange bool) []step.Step {
	applied := render.Configuration{Cluster: c.stored.Cluster, Kubelet: c.stored.Kubelet, Patches: c.wish.Patches}
	for _, store := range c.stores {
		if store.Old.Key == document.ClusterKind {
			applied.Cluster = store.Text
		} else {
			applied.Kubelet = store.Text
		}
	}
	update := func(j *journal.Journal) {
		j.Change = nil
		j.Patches = c.wish.patchDir
		if j.Built == journal.Init && c.request.Config != nil { // So `ensure init` takes the new file for this node's.
			j.WrittenSettings = c.request.Settings.WrittenDigest()
		}
	}
	updated := c.node.Journal
	update(&updated)
	if !endsChange && reflect.DeepEqual(updated, c.node.Journal) && reflect.DeepEqual(applied, c.node.Applied().Value) {
		return nil
	}
	return []step.Step{step.Record{Change: update}, step.RecordApplied{Configuration: &applied}}
}

// checkHealth wants each component healthy that the plan leaves alone. One that it changes may be fixed by that.
// With nothing to change, it is enough that each one runs.
func (c change) checkHealth(p Plan) Plan {
	f := c.node
	for _, component := range f.ComponentNames() {
		if slices.Contains(c.changing(), component) || (c.isEmpty() && f.Process(component).Known()) {
			continue
		}
		if fault := f.Component(component).Fault(); fault != nil {
			return p.refuseAfter(healthPatience, unhealthy("this node is not healthy", fault))
		}
	}
	if c.proxy != nil && !f.ProxyPod().Known() {
		return p.refuseAfter(healthPatience, failure.New(failure.Unhealthy, "a change to kube-proxy cannot be tried here: "+f.ProxyPod().Err.Error(),
			"run this on a control plane that runs kube-proxy"))
	}
	isStale := f.Process(facts.Kubelet).Known() && !f.StartedAfter(facts.Kubelet, f.File(facts.KubeletConfig).Value.ModTime())
	if isStale && !slices.Contains(c.changing(), facts.Kubelet) {
		p.warn("the kubelet was started before " + facts.KubeletConfig + " was written; restart it, if that has changed anything")
	}
	return p
}
