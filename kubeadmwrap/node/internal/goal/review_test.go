package goal

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func TestWhichChangesBlockAnUpgrade(t *testing.T) {
	for _, action := range []flagmap.Action{flagmap.ActionDrop, flagmap.ActionRename, flagmap.ActionValue} {
		for _, kind := range []flagmap.CauseKind{flagmap.CauseRemoved, flagmap.CauseAdded, flagmap.CauseConflict} {
			assert.True(t, blocks(flagmap.Change{Action: action, Cause: flagmap.Cause{Kind: kind}}), "%s, %s", action, kind)
		}
	}
	assert.False(t, blocks(flagmap.Change{Action: flagmap.ActionValue}), "another spelling")
	assert.False(t, blocks(flagmap.Change{Action: flagmap.ActionMove}))
}
