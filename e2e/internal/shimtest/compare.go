package shimtest

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Cost is the median of several runs of a command.
type Cost struct{ CPU, Wall time.Duration }

// Compare runs each command once in every round of the benchmark, so that all meet the same load.
func Compare(b *testing.B, commands ...func() *exec.Cmd) []Cost {
	b.Helper()
	cpu := make([][]time.Duration, len(commands))
	wall := make([][]time.Duration, len(commands))
	for b.Loop() {
		for i, command := range commands {
			cmd, start := command(), time.Now()
			require.NoError(b, cmd.Run(), cmd.Args)
			state := cmd.ProcessState
			wall[i] = append(wall[i], time.Since(start))
			cpu[i] = append(cpu[i], state.UserTime()+state.SystemTime())
		}
	}
	costs := make([]Cost, len(commands))
	for i := range costs {
		costs[i] = Cost{median(cpu[i]), median(wall[i])}
	}
	b.ReportMetric(0, "ns/op")
	return costs
}

func median(values []time.Duration) time.Duration {
	slices.Sort(values)
	return values[len(values)/2]
}
