package saltcall

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

// sampleGoal touches nothing, and returns what it was given.
func sampleGoal() goals.Goal {
	return goals.Goal{
		Name:    "prune",
		Kubeadm: "reset",
		Define: func(p *goals.ParamSet) goals.RunFunc {
			keep := p.Count(goals.Param{Name: "keep", Argument: "keep_last", Default: "5"})
			all := p.Switch(goals.Param{Name: "all-nodes"})
			data := p.JoinData("")
			return func(_ context.Context, r *goals.Request) (goals.Report, error) {
				return goals.Report{Result: fmt.Sprintf("keep=%d all=%t test=%t %v %v", *keep, *all, r.Node.Test, r.KubeadmArgs, data.JoinInfo)}, nil
			}
		},
	}
}

func TestARowIsAllThatCallNeeds(t *testing.T) {
	f := goalFunction(sampleGoal())
	info := map[string]any{"endpoint": "e:1", "token": "t", "ca_cert_hash": []any{"a", "b"}, "certificate_key": "", "newer": true}
	for _, c := range []struct {
		args Args
		want string
	}{
		{Args{}, "keep=5 all=false test=false [] {   }"},
		{Args{"keep_last": json.Number("2"), "all_nodes": "yes", "test": true, "force": true}, "keep=2 all=true test=true [--force] {   }"},
		{Args{"keep_last": "None", "all_nodes": false, "join_info": map[string]any{}}, "keep=5 all=false test=false [] {   }"},
		{Args{"join_info": info}, "keep=5 all=false test=false [] {e:1 t a,b }"},
		{Args{"join_info": "cp1 did not answer"}, "join_info is not what the function join_info returns"},
		{Args{"keep_last": "many"}, "keep_last is not a whole number"},
		{Args{"all_nodes": "maybe"}, "all_nodes of ensure_prune is neither True nor False"},
		{Args{"all_node": true}, `unknown argument "all_node" of ensure_prune; the nearest is all_nodes`},
	} {
		got, _, err := f.call(t.Context(), kubeadmwrap.Client{}, c.args)
		if err != nil {
			got = err.Error()
		}
		assert.Equal(t, c.want, got, c.args)
	}
}
