package goal

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/encryption"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/facts"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/snapshot"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/step"
)

// How a cluster without encryption at rest gets it.
const (
	encryptionFlag   = "encryption-provider-config"
	encryptionFile   = "/etc/kubernetes/encryption/config.yaml"
	encryptionVolume = "kubeadm-shim-encryption"
)

func addEncryption(cluster document.Document) {
	const field = "apiServer.extraVolumes"
	dir := path.Dir(encryptionFile)
	volumes, _ := cluster.Get(field).([]any)
	if !slices.ContainsFunc(volumes, isEncryptionVolume) {
		cluster.Set(field, append(volumes, map[string]any{"name": encryptionVolume, "hostPath": dir, "mountPath": dir, "readOnly": true, "pathType": "DirectoryOrCreate"}))
	}
	cluster.DefaultFlag("apiServer.extraArgs", encryptionFlag, encryptionFile)
}

func isEncryptionVolume(volume any) bool {
	fields, _ := volume.(map[string]any)
	return fields["name"] == encryptionVolume
}

// Encryption has every API server run an EncryptionConfiguration, and etcd store each object as that would write it.
type Encryption struct{ Text string }

func (Encryption) Name() string   { return "encryption" }
func (Encryption) Args() []string { return nil }

func (g Encryption) Check(Request) error {
	if _, err := encryption.ParseKeys(g.Text); err != nil {
		return failure.Usage("the file cannot be used: "+err.Error(), "give the whole file that the API servers are to have in the end")
	}
	return nil
}

// The milestones of an API server on the way to a file. Each is a barrier: none goes on until all have reached it.
var milestones = []string{"reads with the new keys", "writes with the new keys", "has dropped the old keys"}

// A keyChange is this control plane on that way.
type keyChange struct {
	node            *facts.Facts
	file            string
	present, target encryption.Keys
	others          []facts.Peer
}

func (g Encryption) Stages(f *facts.Facts, r Request, out *Report) []Stage {
	if out.refuse(checkIsInCluster(f, out)) {
		return nil
	}
	c, err := g.newKeyChange(f)
	if out.refuse(err) {
		return nil
	}
	presentText := string(f.Content(c.file).OrZero())
	restartWith := func(text, would string) []Stage {
		var edit func(document.Document)
		if c.file == encryptionFile && f.Manifest(facts.APIServer).OrZero().EncryptionFile() == "" {
			edit = addEncryption
		}
		return out.round("Would restart the API server so that it "+would+", and go on from there", configure(f, r, out, map[string]string{c.file: text}, edit)...)
	}
	if file := c.notLoaded(); file != nil { // Nothing is known of the process until then.
		if c.others != nil && string(f.Kept(*file).OrZero()) != presentText {
			out.refuse(failure.New(failure.Drift, c.file+" has been changed since the API server started, which may then write what the others cannot read",
				"put back what it has loaded, of which the shim may have a copy in "+file.KeptPath()+", and give the new file from another place"))
		}
		return restartWith(presentText, "has its file as it is")
	}
	if !c.present.ReadsAs(c.target) && c.others != nil {
		return restartWith(c.present.Then(c.target).String(), milestones[0])
	}
	if !c.present.WritesAs(c.target) {
		if stages, mayGoOn := c.meet(0, out); !mayGoOn {
			return stages
		}
		return restartWith(c.target.Then(c.present).String(), milestones[1])
	}
	if stages, mayGoOn := c.meet(1, out); !mayGoOn {
		return stages
	}

	config, _ := encryption.Parse([]byte(g.Text)) // It has been checked.
	reencrypt := step.Reencrypt{Config: config}
	switch stale := reencrypt.Stale(f); {
	case stale.Unreadable():
		out.refuse(waitingIfUnreachable(failure.Unreachable(stale.Err())))
		return nil
	case stale.Known():
		return out.round("Would rewrite the objects, take a snapshot, and drop the old keys", Stage{Name: "rewrite", Steps: []step.Step{reencrypt}})
	case presentText != g.Text:
		out.NextSteps = append(out.NextSteps, "keep the old keys for as long as you keep an older backup made by etcdctl; the shim's snapshots have their own")
		out.warn("etcd's file holds the earlier values until it has been compacted and defragmented")
		return append([]Stage{{Name: "snapshot", Steps: c.snapshot(out)}}, restartWith(g.Text, "has only the new keys")...)
	}
	stages, _ := c.meet(2, out)
	if stages == nil {
		out.holds("Every API server runs that EncryptionConfiguration, and etcd has each object as that writes it")
	}
	return stages
}

func (g Encryption) newKeyChange(f *facts.Facts) (c keyChange, err error) {
	if f.Role() != facts.ControlPlane {
		return c, failure.New(failure.RoleMismatch, "this node is a worker, and has no API server", "run this on each control plane")
	}
	if err := checkStoredConfig(f); err != nil {
		return c, err
	}
	c = keyChange{node: f, file: f.Manifest(facts.APIServer).OrZero().EncryptionFile()}
	c.target, _ = encryption.ParseKeys(g.Text) // It has been checked.
	if c.file != "" {
		text, readErr := f.Content(c.file).Get()
		if c.present, err = encryption.ParseKeys(string(text)); err != nil {
			return c, failure.New(failure.Unhealthy, c.file+" cannot be read, so nothing shows which keys the data needs: "+cmp.Or(readErr, err).Error(), "put it back first")
		}
	}
	stored, _ := document.Parse(f.StoredConfig().OrZero().Text) // It has been read.
	for _, flag := range stored.Flags("apiServer.extraArgs") {
		if flag.Name == encryptionFlag {
			c.file = cmp.Or(c.file, flag.Value)
		}
	}
	c.file = cmp.Or(c.file, encryptionFile)
	if name := c.present.Clash(c.target); name != "" {
		return c, failure.New(failure.Immutable, "the key "+name+" has another secret on this node, and etcd tells keys apart only by their names", "give the new key a new name")
	}
	peers, err := f.Peers().Get()
	if err != nil {
		return c, waitingIfUnreachable(failure.Unreachable(err))
	}
	for _, peer := range peers {
		if peer.IsControlPlane {
			c.others = append(c.others, peer)
		}
	}
	return c, nil
}

// notLoaded returns the file unless the API server is known to have it as it is.
func (c keyChange) notLoaded() *facts.NamedFile {
	for _, file := range c.node.OperatorFiles(facts.APIServer) {
		if file.Path == c.file && !c.node.Loaded(file).OrZero() {
			return &file
		}
	}
	return nil
}

// reached returns the last milestone that a node has announced on this way, or -1.
func (c keyChange) reached(annotations map[string]string) int {
	milestone, isOnThisWay := strings.CutPrefix(annotations[facts.EncryptionAnnotation], c.target.Digest()+" ")
	if !isOnThisWay {
		return -1
	}
	return slices.Index(milestones, milestone)
}

// meet reports whether every control plane has reached a milestone that this one has. Otherwise it returns the stage that tells the others, or waits for them.
func (c keyChange) meet(milestone int, out *Report) (_ []Stage, mayGoOn bool) {
	if c.others == nil {
		return nil, true
	}
	// What it has said may be ahead too, as after a restore of its file. The others must not build on that.
	if said := c.reached(c.node.Node().OrZero().Metadata.Annotations); said < milestone || (milestone == 0 && said > 0) {
		announce := step.Announce{What: milestones[milestone], Key: facts.EncryptionAnnotation, Value: c.target.Digest() + " " + milestones[milestone]}
		return out.round("Would tell the other control planes how far this one is, and go on with them", Stage{Name: "announce", Steps: []step.Step{announce}}), false
	}
	var behind []string
	for _, peer := range c.others {
		if c.reached(peer.Annotations) < milestone {
			behind = append(behind, peer.Name)
		}
	}
	if behind != nil {
		out.waitFor(behind, "this API server "+milestones[milestone], "`kubeadm-shim ensure encryption` with the same file")
	}
	return nil, behind == nil
}

// snapshot returns the step that takes one which has the old keys and the new.
func (c keyChange) snapshot(out *Report) []step.Step {
	f := c.node
	own, err := answeringMember(f)
	if f.UsesExternalEtcd() {
		out.warn("the shim takes no snapshot of an external etcd; take one now, since the earlier ones need the old keys")
		return nil
	}
	out.refuse(refusalOfSilentMember(Assessment{}, err))
	return []step.Step{Snapshot{Dir: cmp.Or(f.Journal.SnapshotDir, snapshot.DefaultDir)}.take(f, Assess(f, nil), own)}
}
