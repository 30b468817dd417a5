package saltcall

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/cmd/kubeadm-shim/internal/goals"
)

// goalFunction makes a function of a row of the table of goals. The row checks the values.
func goalFunction(goal goals.Goal) function {
	f := function{
		name:    goal.Function(),
		command: goal.Kubeadm,
		operand: goal.KubeadmOperand,
		added:   true,
		run:     func(c *call) (any, error) { return c.runGoal(goal) },
	}
	for _, p := range goal.Params() {
		f.own = append(f.own, argument{goals.Call.Spell(p), shapeOfKind(p.Kind)})
	}
	return f
}

func shapeOfKind(kind goals.Kind) shape {
	switch kind {
	case goals.KindSwitch:
		return onOff
	case goals.KindJoinData:
		return joinInfo
	case goals.KindList:
		return pairs
	}
	return single
}

func (c *call) runGoal(goal goals.Goal) (any, error) {
	in := goals.Input{
		Entrance: goals.Call,
		Values:   map[string]string{},
		JoinData: c.joinData,
		Args:     slices.Concat(c.flags, c.operands),
	}
	for _, p := range goal.Params() {
		if text, given := c.own[goals.Call.Spell(p)]; given {
			in.Values[p.Name] = text
		}
	}
	report, err := goal.Run(c.ctx, c.client, in)
	c.outcome = &report.Outcome
	return report.Result, err
}

// readJoinInfo reads the argument join_info. It ignores fields that it does not know, since a
// newer shim on the control plane may return more.
func readJoinInfo(value any) (goals.JoinData, error) {
	var data goals.JoinData
	fields, isMapping := value.(map[string]any)
	if value == nil || (isMapping && len(fields) == 0) {
		return data, nil
	}
	// An orchestration passes on whatever the control plane answered, which may be an error's text.
	if fields["endpoint"] == nil {
		return data, usage("join_info is not what the function join_info returns", "check that kubeadm.join_info works on the control plane")
	}
	for _, field := range []struct {
		name  string
		shape shape
		value *string
	}{
		{"endpoint", single, &data.Endpoint},
		{"token", single, &data.Token},
		{"ca_cert_hash", list, &data.CACertHash},
		{"certificate_key", single, &data.CertificateKey},
		{"ca_certificates", single, &data.CACertificates},
		{"discovery_token", single, &data.DiscoveryToken},
		{"tls_bootstrap_token", single, &data.TLSBootstrapToken},
	} {
		items, err := readValue(fields[field.name], field.shape)
		if err != nil {
			return data, usage(fmt.Sprintf("%s of join_info %v", field.name, err), "fix the value; in YAML, quotes keep it a string")
		}
		*field.value = strings.Join(items, ",")
	}
	return data, nil
}
