package facts

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// clusterOf takes a letter for each member: v for a voter and l for a learner, in capitals if it is down. The first is this node's.
func clusterOf(letters string) (cluster EtcdCluster) {
	for i, letter := range letters {
		member := EtcdMember{Own: i == 0}
		member.IsLearner = letter == 'l' || letter == 'L'
		if letter == 'V' || letter == 'L' {
			member.Fault = assert.AnError
		}
		cluster = append(cluster, member)
	}
	return cluster
}

func TestQuorum(t *testing.T) {
	type verdict struct {
		hasQuorum                   bool
		canLose                     int
		survivesStop, survivesLeave bool
	}
	for letters, want := range map[string]verdict{
		"v":     {true, 0, false, false},
		"V":     {false, 0, false, false},
		"vl":    {true, 0, false, false},
		"vL":    {true, 0, false, false},
		"lv":    {true, 0, true, true},
		"vv":    {true, 0, false, true},
		"vV":    {false, 0, false, false},
		"vvl":   {true, 0, false, true},
		"vVl":   {false, 0, false, false},
		"vvv":   {true, 1, true, true},
		"vvvL":  {true, 1, true, true},
		"vvV":   {true, 0, false, false},
		"vvVl":  {true, 0, false, false},
		"Vvv":   {true, 0, true, true},
		"vVV":   {false, 0, false, false},
		"vVVll": {false, 0, false, false},
		"vvvV":  {true, 0, false, true},
		"vvvvV": {true, 1, true, true},
		"vvvVV": {true, 0, false, false},
	} {
		c := clusterOf(letters)
		assert.Equal(t, want, verdict{c.HasQuorum(), c.CanLose(), c.SurvivesStop(), c.SurvivesLeave()}, letters)
	}
}
