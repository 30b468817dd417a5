package goal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
	"github.com/kubeadmshim/kubeadm-shim/flagmap/configfile"
	"github.com/kubeadmshim/kubeadm-shim/internal/cmdline"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// A wish is the configuration that a call of `ensure config` asks for: the stored one, with the call's documents and flags.
type wish struct {
	render.Configuration        // It has kube-proxy's document only if the call does.
	patchDir             string // Empty for no patches.
	warnings             []string
}

// readWish puts the call's documents and flags in the place of the stored ones, or with merge lays them over those.
func readWish(s survey, r Request, table flagmap.Table, merge bool) (w wish, err error) {
	f := s.node
	w.patchDir = f.Journal.Patches
	if r.Settings.Has("patches") {
		w.patchDir = r.path("patches")
	}
	w.Patches, err = readPatches(f, w.patchDir)
	if err != nil {
		return w, err
	}
	given, changes, err := givenDocuments(r, table)
	if err != nil {
		return w, err
	}
	w.noteTranslations(changes)
	w.noteWhatIsLeft(f, r, given)

	storedCluster, clusterErr := document.Parse(s.stored.Cluster)
	storedKubelet, kubeletErr := document.Parse(s.stored.Kubelet)
	if err := cmp.Or(clusterErr, kubeletErr); err != nil {
		return w, failure.New(failure.UnknownState, "the stored configuration cannot be read: "+err.Error(), "fix it with `kubectl -n kube-system edit configmap`")
	}
	cluster := document.OfKind(given, document.ClusterKind)
	kubelet := document.OfKind(given, document.KubeletKind)
	if cluster == nil {
		cluster, _ = document.Parse(s.stored.Cluster) // A copy, for the flags to change.
	}
	if kubelet == nil {
		kubelet = storedKubelet
	}
	if err := setFlags(cluster, r); err != nil {
		return w, err
	}
	proxy := w.proxyOf(f, given)
	var storedProxy document.Document
	if proxy != nil {
		storedProxy, _ = document.Parse(f.Stored(document.ProxyKind).OrZero().Text) // The comparison with it fails if it cannot be read.
	}
	if err := cmp.Or(cluster.FillFrom(inVersionOf(cluster, s.stored.Cluster, table)), kubelet.FillFrom(storedKubelet), proxy.FillFrom(storedProxy)); err != nil {
		return w, failure.Usage(err.Error(), "put the value itself there")
	}
	if merge {
		cluster.KeepFrom(withoutClearedFields(inVersionOf(cluster, s.stored.Cluster, table), r))
		kubelet.KeepFrom(storedKubelet)
		proxy.KeepFrom(storedProxy)
	}
	cluster.KeepFrom(withoutClearedFields(ofOtherGoals(f, inVersionOf(cluster, s.stored.Cluster, table)), r))
	if r.edit != nil {
		r.edit(cluster)
	}
	disableSkippedAddons(cluster, r)
	w.keepVersion(cluster, storedCluster)
	keepMachineSettings(kubelet, storedKubelet)
	if err := cmp.Or(checkNodeFlags(s, r), keepFixedFields(f, cluster, storedCluster), checkExternalNames(f, cluster, storedCluster)); err != nil {
		return w, err
	}
	return w, w.translate(s, table, cluster, kubelet, proxy)
}

// ofOtherGoals returns the part of a stored ClusterConfiguration that `ensure endpoint` and `ensure encryption` have put there.
func ofOtherGoals(f *facts.Facts, stored document.Document) document.Document {
	part := document.Document{"apiVersion": stored["apiVersion"]}
	isNoEndpoints := func(name string) bool { return !slices.Contains(f.Shared(facts.EndpointNames).Fields(), name) }
	part.SetList(apiServerCertificate.field, slices.DeleteFunc(apiServerCertificate.listedIn(stored), isNoEndpoints))
	if volumes, _ := stored.Get("apiServer.extraVolumes").([]any); slices.ContainsFunc(volumes, isEncryptionVolume) {
		addEncryption(part)
	}
	return part
}

func readPatches(f *facts.Facts, dir string) (map[string]string, error) {
	patches := f.Patches(dir)
	switch {
	case patches.Absent():
		return nil, failure.New(failure.PatchesMissing, "the patches directory "+dir+" does not exist", "restore it, check the path, or pass --patches= to do without patches")
	case patches.Unreadable():
		return nil, failure.System(patches.Err())
	}
	return patches.OrZero(), nil
}

// givenDocuments returns those of the call's config file, translated for a release.
func givenDocuments(r Request, table flagmap.Table) ([]document.Document, []flagmap.Change, error) {
	if r.Config == nil {
		return nil, nil, nil
	}
	anySocket := func(string) bool { return true } // The file's is not this node's business.
	out, err := configfile.Convert(table, cmdline.Parse(r.Args).Get("config"), r.Config, configfile.Options{Upgrading: true, SocketWorks: anySocket})
	if err != nil {
		return nil, nil, untranslatable(err)
	}
	all, err := document.ParseAll(string(out.Config))
	if err != nil {
		return nil, nil, failure.Usage("--config: "+err.Error(), "fix the file")
	}
	return all, out.Changes, nil
}

func untranslatable(err error) error {
	var refusal *flagmap.Refusal
	if !errors.As(err, &refusal) {
		return err
	}
	return refusalOf(kubeadmwrap.ErrUntranslatable, "these settings would not work on "+refusal.Version.String(), refusal)
}

func (w *wish) noteTranslations(changes []flagmap.Change) {
	for _, change := range changes {
		if blocks(change) && change.Cause.Kind != flagmap.CauseConversion {
			w.warnings = append(w.warnings, "translated for this release: "+change.String())
		}
	}
}

// noteWhatIsLeft warns of what the file says about the kubelet's flags, which are each node's own.
func (w *wish) noteWhatIsLeft(f *facts.Facts, r Request, given []document.Document) {
	isStored := func(d document.Document) bool {
		return slices.Contains([]string{document.ClusterKind, document.KubeletKind, document.ProxyKind}, d.Text("kind"))
	}
	if r.Config != nil && !slices.ContainsFunc(given, isStored) {
		w.warnings = append(w.warnings, "the config file has no document that a cluster stores")
	}
	fields := r.Settings.Fields("InitConfiguration")
	if name := fields["nodeRegistration.name"]; name != "" && !strings.EqualFold(name, f.Name().OrZero()) {
		return
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		flag, isKubelets := strings.CutPrefix(field, "nodeRegistration.kubeletExtraArgs.")
		if isKubelets && flag != "node-ip" && f.KubeletFlag(flag) != fields[field] {
			w.warnings = append(w.warnings, field+" is not applied: put it in the KubeletConfiguration, or in /etc/default/kubelet")
		}
	}
}

// A clusterFlag is a flag of init, or of one of its phases, that stands for a field of the ClusterConfiguration.
type clusterFlag struct{ flag, field string }

var clusterFlags = []clusterFlag{
	{"kubernetes-version", "kubernetesVersion"},
	{"control-plane-endpoint", "controlPlaneEndpoint"},
	{"image-repository", "imageRepository"},
	{"cert-dir", "certificatesDir"},
	{"pod-network-cidr", "networking.podSubnet"},
	{"service-cidr", "networking.serviceSubnet"},
	{"service-dns-domain", "networking.dnsDomain"},
	{"feature-gates", "featureGates"},
	{"apiserver-cert-extra-sans", "apiServer.certSANs"},
	{"apiserver-extra-args", "apiServer.extraArgs"},
	{"controller-manager-extra-args", "controllerManager.extraArgs"},
	{"scheduler-extra-args", "scheduler.extraArgs"},
}

// setFlags lets each flag replace its field. An empty one takes the field away.
func setFlags(cluster document.Document, r Request) error {
	onLine := cmdline.Parse(r.Args)
	for _, row := range clusterFlags {
		if !onLine.Has(row.flag) {
			continue
		}
		cluster.Set(row.field, nil)
		var err error
		switch items := r.Settings.List(row.flag); {
		case row.field == "featureGates":
			err = setGates(cluster, items)
		case strings.HasSuffix(row.field, ".extraArgs"):
			err = setExtraArgs(cluster, row.field, items)
		case strings.HasSuffix(row.field, ".certSANs"):
			cluster.SetList(row.field, items)
		case r.Settings.Value(row.flag) != "":
			cluster.Set(row.field, r.Settings.Value(row.flag))
		}
		if err != nil {
			return failure.Usage("--"+row.flag+": "+err.Error(), "fix the value")
		}
	}
	return nil
}

// inVersionOf returns a stored document, in the newest API version if a given one has been converted to that.
func inVersionOf(given document.Document, stored string, table flagmap.Table) document.Document {
	d, _ := document.Parse(stored) // It has been read before.
	if d.Text("apiVersion") == given.Text("apiVersion") {
		return d
	}
	converted, _, err := givenDocuments(Request{Config: []byte(stored)}, table)
	if err != nil { // The fields that it has in common with the given one still count.
		return d
	}
	return document.OfKind(converted, d.Text("kind"))
}

// withoutClearedFields takes away the field of each flag that is given empty.
func withoutClearedFields(stored document.Document, r Request) document.Document {
	onLine := cmdline.Parse(r.Args)
	for _, row := range clusterFlags {
		if onLine.Has(row.flag) && onLine.Get(row.flag) == "" {
			stored.Set(row.field, nil)
		}
	}
	return stored
}

// disableSkippedAddons does what init does with the phases that it skips, in the API versions that have a field for it.
func disableSkippedAddons(cluster document.Document, r Request) {
	for phase, field := range map[string]string{"addon/coredns": "dns.disabled", "addon/kube-proxy": "proxy.disabled"} {
		if facts.Skips(r.skipped(), phase) && !cluster.IsBeforeV1beta4() {
			cluster.Set(field, true)
		}
	}
}

func setGates(cluster document.Document, items []string) error {
	for _, item := range items {
		name, value, _ := strings.Cut(item, "=")
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("%q is not NAME=true or NAME=false", item)
		}
		cluster.Set("featureGates."+strings.TrimSpace(name), on)
	}
	return nil
}

func setExtraArgs(cluster document.Document, field string, items []string) error {
	var flags []document.Flag
	for _, item := range items {
		name, value, found := strings.Cut(item, "=")
		if !found {
			return fmt.Errorf("%q is not NAME=VALUE", item)
		}
		flags = append(flags, document.Flag{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value)})
	}
	cluster.SetFlags(field, flags)
	return nil
}

func (w *wish) keepVersion(cluster, stored document.Document) {
	const field = "kubernetesVersion"
	if v, err := flagmap.ParseVersion(cluster.Text(field)); err == nil && v.HasPatch() && v.String() != stored.Text(field) {
		w.warnings = append(w.warnings, fmt.Sprintf("kubernetesVersion %v is ignored, and the cluster keeps %s; only `ensure upgrade` changes it", v, stored.Text(field)))
	}
	cluster.Set(field, stored.Get(field))
}

// keepMachineSettings keeps, unless the document sets them, what kubeadm has chosen for the machines.
func keepMachineSettings(kubelet, stored document.Document) {
	if kubelet.Get("cgroupDriver") == nil {
		kubelet.Set("cgroupDriver", stored.Get("cgroupDriver"))
	}
	if kubelet.Get("resolvConf") == nil && stored.Text("resolvConf") == facts.SystemdResolvConf {
		kubelet.Set("resolvConf", facts.SystemdResolvConf)
	}
}

// proxyOf returns the call's document for kube-proxy, if this node can do anything with it.
func (w *wish) proxyOf(f *facts.Facts, given []document.Document) document.Document {
	proxy := document.OfKind(given, document.ProxyKind)
	if proxy == nil || f.Role() != facts.ControlPlane {
		return nil
	}
	if f.Stored(document.ProxyKind).Absent() {
		w.warnings = append(w.warnings, "the cluster has no kube-proxy, so the "+document.ProxyKind+" is not used")
		return nil
	}
	return proxy
}

// translate sets the wish's documents, translated as those of an init would be.
func (w *wish) translate(s survey, table flagmap.Table, cluster, kubelet, proxy document.Document) error {
	const name = "the configuration"
	f := s.node
	args := []string{"init", "--config=" + name}
	text := document.Join(cluster, kubelet, proxy)
	if !s.id.ControlPlane { // It sets up the kubelet alone.
		text = document.Join(document.Document{"apiVersion": cluster["apiVersion"], "kind": document.ClusterKind}, kubelet)
	}
	if w.Patches != nil && s.id.ControlPlane {
		args = append(args, "--patches="+w.patchDir)
	}
	options := readingFrom(f)
	options.ReadFile = func(string) ([]byte, error) { return []byte(text), nil }
	out, err := configfile.Translate(table, args, options)
	if err != nil {
		return untranslatable(err)
	}
	w.noteTranslations(out.Changes)
	w.warnings = append(w.warnings, out.Warnings...)

	translated, _ := document.ParseAll(string(out.Config)) // Without any, the documents will do as they are.
	if !s.id.ControlPlane {
		translated = slices.Insert(translated, 0, cluster)
	}
	all := append(translated, cluster, kubelet, proxy)
	w.Cluster = document.Join(document.OfKind(all, document.ClusterKind))
	w.Kubelet = document.Join(document.OfKind(all, document.KubeletKind))
	w.Proxy = document.Join(document.OfKind(all, document.ProxyKind))
	return nil
}
