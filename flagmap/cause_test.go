package flagmap

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFindingHasItsCause(t *testing.T) {
	for _, c := range []struct {
		release, call string
		want          Cause
	}{
		{"1.21.0", "alpha certs renew all", Cause{CauseRemoved, "1.21"}},
		{"1.20.0", "alpha certs renew all", Cause{CauseDeprecated, "1.20"}},
		{"1.14.0", "init --upload-certs", Cause{CauseAdded, "1.15"}},
		{"1.14.0", "init --control-plane-endpoint=a", Cause{CauseAdded, "1.16"}},
		{"1.34.0", "init --feature-gates=IPv6DualStack=true", Cause{CauseRemoved, "1.24"}},
		{"1.34.0", "init --cri-socket=/var/run/dockershim.sock", Cause{CauseRemoved, "1.24"}},
		{"1.34.0", "token create --ttl=5", Cause{}},
	} {
		v, err := ParseVersion(c.release)
		require.NoError(t, err)
		out, err := Table{v}.Translate(strings.Fields(c.call), Options{Fold: true})

		var causes []Cause
		for _, change := range append(out.Changes, out.Deprecated...) {
			causes = append(causes, change.Problem().Cause)
		}
		for _, fold := range out.Folds {
			causes = append(causes, fold.Cause)
		}
		if refusal := (*Refusal)(nil); errors.As(err, &refusal) {
			causes = append(causes, refusal.Problems[0].Cause)
		}
		assert.Equal(t, []Cause{c.want}, causes, c.call)
	}
}
