package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
)

func TestBadStdinIsNamedByItsCause(t *testing.T) {
	for want, text := range map[string]string{
		"before the pipe": " \n",
		"UTF-16":          "\xff\xfe{\x00}\x00",
		"16 MiB":          "{" + strings.Repeat(" ", maxStdin) + "}",
		"Salt's stdin":    "{\"config\": \"a\nb\"}",
		"nothing else":    "Welcome to cp1\n{}",
	} {
		_, err := (&app{stdin: strings.NewReader(text)}).readJSON(t.Context())
		var failure *kubeadmwrap.Error
		require.ErrorAs(t, err, &failure)
		assert.Contains(t, failure.Message+failure.Hint, want)
	}
}
