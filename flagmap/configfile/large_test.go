package configfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/kubeadmshim/kubeadm-shim/flagmap"
)

func numbered(line string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, line, i)
	}
	return text.String()
}

func TestALargeDocumentKeepsItsMeaningAndComments(t *testing.T) {
	const count = 10_000
	in := file("2 Cluster") + "apiServer:\n  # Above.\n  certSANs:\n" + numbered("  - h%d # Beside.\n", count) +
		"  extraArgs:\n    lines: |\n      one\n      two\n" + numbered("    a%d: 'yes'\n", count) + "clusterName: last\n# Below.\n"
	out, err := Convert(table(t, "1.34.3"), "f", []byte(in), Options{})
	require.NoError(t, err)

	var got struct {
		APIServer struct {
			CertSANs  []string                       `yaml:"certSANs"`
			ExtraArgs []struct{ Name, Value string } `yaml:"extraArgs"`
		} `yaml:"apiServer"`
		ClusterName string `yaml:"clusterName"`
	}
	require.NoError(t, yaml.Unmarshal(out.Config, &got))
	assert.Equal(t, strings.Fields(numbered("h%d ", count)), got.APIServer.CertSANs)
	require.Len(t, got.APIServer.ExtraArgs, count+1)
	assert.Equal(t, "one\ntwo\n", got.APIServer.ExtraArgs[0].Value)
	for i, arg := range got.APIServer.ExtraArgs[1:] {
		require.Equal(t, fmt.Sprint("a", i, "=yes"), arg.Name+"="+arg.Value)
	}
	assert.Equal(t, "last", got.ClusterName)
	for comment, want := range map[string]int{"# Above.": 1, "# Beside.": count, "# Below.": 1} {
		assert.Equal(t, want, strings.Count(string(out.Config), comment), comment)
	}
}

func TestTheEstimateIsNeverFarBelowWhatIsParsed(t *testing.T) {
	const count = 1000
	for _, text := range []string{
		numbered("a%d: b\n", count), numbered("- %d\n", count), numbered("? %d\n", count), numbered("- - - %d\n", count),
		numbered("a%d:\n", count), "[" + numbered("%d,", count) + "]", "{" + numbered("a%d,", count) + "}",
		"{" + numbered(`"a%d":1,`, count) + "}", "[" + numbered("a%d: b,", count) + "]", "[" + numbered("[[%d]],", count) + "]",
	} {
		var doc yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(text), &doc))
		parsed := 0
		walk(doc.Content[0], func(*yaml.Node) { parsed++ })
		assert.GreaterOrEqual(t, countValues([]byte(text))*2+2, parsed, text[:20])
	}
}

func TestAFileOfTooManyValuesIsRefusedUnparsed(t *testing.T) {
	in := file("2 Cluster") + "a: [" + strings.Repeat("1,", maxValues) + "\n"
	_, err := Convert(table(t, "1.34.3"), "f", []byte(in), Options{})
	assert.ErrorContains(t, err, "750,000")
}

func TestADocumentThatGrowsTooLargeIsNotWritten(t *testing.T) {
	d := &document{root: &yaml.Node{Kind: yaml.SequenceNode, Content: slices.Repeat([]*yaml.Node{str("a")}, maxWritten)}}
	_, err := d.encode(maxOutput)
	assert.ErrorIs(t, err, errOutputTooLarge)
}

func TestManyFindingsOfOneSortHideNoOther(t *testing.T) {
	in := file("4 Cluster") + "apiServer:\n  extraArgs:\n" + numbered("  - {name: log-dir, value: d%d}\n", maxListed+5) +
		"  - {name: insecure-port, value: '8080'}\n"
	out, err := Convert(table(t, "1.34.3"), "f", []byte(in), Options{})
	var refusal *flagmap.Refusal
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "insecure-port: 8080", refusal.Problems[0].Word)
	assert.Len(t, out.Changes, maxListed)
	assert.Equal(t, []string{"f: 5 more changes, problems or warnings like these are not listed"}, out.Warnings)
}

func TestAListInPlaceOfATimeoutIsRefused(t *testing.T) {
	in := file("3 Cluster") + "apiServer:\n  timeoutForControlPlane:\n" + numbered("  - %d\n", 2) + "---\n" + file("3 Join")
	_, err := Convert(table(t, "1.34.3"), "f", []byte(in), Options{})
	assert.ErrorContains(t, err, "it is not a duration")
}
