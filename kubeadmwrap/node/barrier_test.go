package node

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node/internal/nodetest"
)

// loadCluster returns three control planes that see each other's writes, and if asked a worker.
func loadCluster(t *testing.T, withWorker bool) (nodes []*subject) {
	machines := []*nodetest.Machine{
		nodetest.Load(t, nodetest.Newest, nodetest.FirstOfThree), nodetest.Load(t, nodetest.Newest, nodetest.SecondOfThree), nodetest.LoadThird(t, nodetest.Newest),
	}
	if withWorker {
		machines = append(machines, nodetest.Load(t, nodetest.Newest, nodetest.Worker))
	}
	nodetest.Connect(machines...)
	for _, m := range machines {
		m.Time = machines[1].Time.Add(time.Hour)
		nodes = append(nodes, &subject{Machine: m, t: t, release: nodetest.Newest, node: Node{Client: m.Client(), host: m}})
	}
	return nodes
}

// inAnyOrder runs a goal on random nodes, and kills some runs. One node is silent at first. In the end the goal has to hold on all,
// and what is always to be true is asked before each effect.
func inAnyOrder(t *testing.T, seed uint64, nodes []*subject, call goalCall, always func() error) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	var story []string
	for _, s := range nodes {
		s.OnEffect = func() { require.NoError(t, always(), "seed %d: %v", seed, story) }
	}
	run := func(s *subject, effects int) (holds bool) {
		for _, other := range nodes { // They have one clock.
			if other.Time.After(s.Time) {
				s.Time = other.Time
			}
		}
		s.Time = s.Time.Add(time.Second)
		story = append(story, fmt.Sprintf("node %d, cut at %d", slices.Index(nodes, s), effects))
		s.CutOff(effects, func() {
			outcome, err := call(s)
			if !errors.Is(err, ErrWaiting) {
				require.NoError(t, err, "seed %d: %v", seed, story)
			}
			holds = err == nil && !outcome.Changed
		})
		require.NoError(t, always(), "seed %d: %v", seed, story)
		return holds
	}
	silent := nodes[random.IntN(len(nodes))]
	for turn := range 16 {
		if s := nodes[random.IntN(len(nodes))]; s != silent || turn > 6 {
			run(s, random.IntN(120)-40) // A run is not cut at a negative count.
		}
	}
	for rounds := 0; slices.Contains(each(nodes, func(s *subject) bool { return run(s, -1) }), false); rounds++ {
		require.Less(t, rounds, 6, "seed %d: it does not come to hold: %v", seed, story)
	}
	for _, s := range nodes {
		require.Empty(t, s.status().Fault)
	}
}

func each[T any](nodes []*subject, of func(*subject) T) (all []T) {
	for _, s := range nodes {
		all = append(all, of(s))
	}
	return all
}

func forSeeds(t *testing.T, test func(*testing.T, uint64)) {
	t.Parallel()
	seeds := uint64(4)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		test(t, seed)
	}
}
