package facts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLastLinesKeepTheCause(t *testing.T) {
	later := strings.Repeat("I1229 05:42:48.084566 2589 server.go:446] starting\nE1229 05:42:48.1 2589 reflector.go:1] \"Failed to watch\"\n", logLinesKept)
	for _, cause := range []string{
		`Error: invalid argument "soon" for "--event-ttl" flag`,
		`E1229 05:42:47.1 2500 server.go:166] "Failed to listen and serve" err="open /no/such.crt"`,
		`E1229 05:42:47.1 2500 run.go:72] "command failed" err="failed to run Kubelet"`,
	} {
		lines := lastLines("earlier\n" + cause + "\n" + later)
		assert.Equal(t, []string{cause, "..."}, lines[:2])
		assert.Len(t, lines, 2+logLinesKept)
	}
}
