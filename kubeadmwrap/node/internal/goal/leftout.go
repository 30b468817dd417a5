package goal

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/document"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/drift"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/failure"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/render"
)

// checkRemovesNothing refuses a change that takes a stored setting away only because the call leaves it out.
// Those are what differs from the same call under --merge, once both have kubeadm's defaults.
func (c change) checkRemovesNothing() error {
	if c.ofStored == nil {
		return nil
	}
	table, _ := runningTable(c.node, c.request.Kubeadm) // The change was made with it.
	merged, err := readWish(c.survey, c.request, table, true)
	if err != nil {
		return cannotMerge(err)
	}
	whole := c.node.Render(merged.Configuration, c.id)
	if !whole.Known() {
		return cannotMerge(whole.Err())
	}
	if lost := leftOut(whole.OrZero().Complete, c.rendering.Complete); lost != "" {
		return wouldRemove(lost, "pass --merge to keep them, or --prune to remove them; in Salt, set merge or prune")
	}
	return nil
}

func cannotMerge(cause error) error {
	return wouldRemove(" some that do not work with the new ones, since "+cause.Error(), "list all that is to stay, and pass --prune; --test shows the changes")
}

func wouldRemove(settings, hint string) error {
	return failure.New(failure.WouldRemove, "this would remove stored settings that it leaves out:"+settings, hint)
}

// leftOut lists what one configuration has and another does not, or is empty.
func leftOut(whole, partial render.Configuration) string {
	var lost []string
	for _, d := range [][3]string{
		{document.ClusterKind, whole.Cluster, partial.Cluster}, {document.KubeletKind, whole.Kubelet, partial.Kubelet}, {document.ProxyKind, whole.Proxy, partial.Proxy},
	} {
		for _, change := range drift.BetweenDocuments(d[0], d[0], d[1], d[2]) {
			change = change.Masked()
			if change.From != "" {
				lost = append(lost, change.Component+" "+change.Setting+"="+withoutItemsOf(change.From, change.To))
			}
		}
	}
	return asList(lost...)
}

// withoutItemsOf shortens a list of names to those that another lacks. It leaves any other value as it is.
func withoutItemsOf(list, other string) string {
	var names, others []string
	if json.Unmarshal([]byte(list), &names) != nil || (other != "" && json.Unmarshal([]byte(other), &others) != nil) {
		return list
	}
	return cmp.Or(strings.Join(without(names, others), ","), list)
}

// asList puts each item on a line of its own, below a message or a hint.
func asList(items ...string) (list string) {
	for _, item := range items {
		list += "\n    - " + item
	}
	return list
}
