// Package goals is the one table of what the program can be asked to do with a node.
//
// There are two entrances: the command line (`ensure certs --min-valid 30d`) and Salt's functions
// (`call ensure_certs min_valid=30d`). Each takes its names, help and completions from [Table],
// collects what the caller gave as an [Input], and hands that to [Goal.Run], which checks it. So
// both accept and refuse the same things. To add a goal, add a row to Table.
package goals

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap"
	"github.com/kubeadmshim/kubeadm-shim/kubeadmwrap/node"
)

// A Goal is a row of the table.
type Goal struct {
	Name string

	// These are its help. Next is what people are told to do after it has changed something.
	Summary, Details, Next string
	Examples               []string

	// OwnCommand marks a row that is a command of its own, such as status, and not a goal of
	// `ensure`. It has no --test.
	OwnCommand bool

	// Kubeadm is the kubeadm command whose arguments the goal also takes, or "" if it takes none.
	Kubeadm string
	// KubeadmOperand is the argument of `call` that stands for that command's operand.
	KubeadmOperand string

	// Define declares the goal's own parameters, and returns the function that runs the goal.
	// The parameters have their values, and are checked, by the time that function is called.
	Define func(*ParamSet) RunFunc
}

// A RunFunc does the work of a goal.
type RunFunc func(context.Context, *Request) (Report, error)

// Input is what the caller gave, not yet checked.
type Input struct {
	Entrance Entrance
	Values   map[string]string // The parameters that were given, by [Param.Name]. A switch is "true" or "false".
	JoinData JoinData          // The value of the parameter of that kind.
	Args     []string          // The other words: kubeadm's arguments, or the goal's operand.
}

// A Request is what a RunFunc gets besides its parameters.
type Request struct {
	Node        *node.Node
	KubeadmArgs []string
	Entrance    Entrance // For messages, which name a parameter as the caller spells it.
}

// A Report is what a goal did or found. With an error it holds what was done until then.
type Report struct {
	Result  any          // The `result` of the result object.
	Outcome node.Outcome // The rest of it: changed, comment, warnings and the runs of kubeadm.
}

// Find returns the row with that name. There has to be one.
func Find(name string) Goal {
	table := Table()
	return table[slices.IndexFunc(table, func(g Goal) bool { return g.Name == name })]
}

// Function returns the goal's name as a function of `call`.
func (g Goal) Function() string {
	if g.OwnCommand {
		return underscored(g.Name)
	}
	return "ensure_" + underscored(g.Name)
}

// Params returns the goal's own parameters.
func (g Goal) Params() []Param {
	params, _ := g.define()
	return params.all
}

// Run checks the input, and then runs the goal on this node.
func (g Goal) Run(ctx context.Context, client kubeadmwrap.Client, in Input) (Report, error) {
	params, run := g.define()
	title := g.title(in.Entrance)
	otherArgs, err := params.read(title, g.Kubeadm, in)
	if err != nil {
		return Report{}, err
	}
	if g.Kubeadm == "" && len(otherArgs) > 0 {
		return Report{}, usageError(fmt.Sprintf("%s does not take %q", title, otherArgs[0]), "see `kubeadm-shim "+title+" --help`")
	}
	return run(ctx, &Request{
		Node:        &node.Node{Client: client, Test: *params.test},
		KubeadmArgs: otherArgs,
		Entrance:    in.Entrance,
	})
}

func (g Goal) define() (*ParamSet, RunFunc) {
	params := &ParamSet{test: new(bool)}
	if !g.OwnCommand {
		params.test = params.Switch(Param{Name: "test", Help: "say what would change, and change nothing"})
	}
	return params, g.Define(params)
}

// title returns the goal's name as the caller typed it.
func (g Goal) title(e Entrance) string {
	switch {
	case e == Call:
		return g.Function()
	case g.OwnCommand:
		return g.Name
	}
	return "ensure " + g.Name
}

// ensured makes a Report of what one of node's Ensure methods returns.
func ensured(outcome *node.Outcome, err error) (Report, error) {
	return Report{Result: outcome, Outcome: *outcome}, err
}

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

func usageError(message, hint string) error {
	return &kubeadmwrap.Error{Code: kubeadmwrap.ErrUsage, Message: message, Hint: hint}
}
