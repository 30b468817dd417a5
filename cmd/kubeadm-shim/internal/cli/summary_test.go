package cli

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

func TestAGoalThatWaitsIsNotSaidToHaveFailed(t *testing.T) {
	outcome := &node.Outcome{Changed: true, Actions: []string{"reconfigure kube-apiserver"}}
	assert.Equal(t, "failed, after these steps were begun:\n  - reconfigure kube-apiserver\n", goalText(outcome, "", errors.New("it ended")))
	outcome.WaitingFor = []string{"cp2"}
	assert.Equal(t, "waiting for other nodes, after these steps:\n  - reconfigure kube-apiserver\n", goalText(outcome, "", errors.New("cp2 is behind")))
}
