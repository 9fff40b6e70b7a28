// Package remote has the library function that calls a model in another program.
package remote

import (
	"errors"
	"fmt"
	"slices"
	"time"

	umbridge "github.com/hbm-lang/hbm/backends/remote"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/extend"
)

const (
	// callCost is the number of operations that a core does in the time of a quick request.
	callCost   = 1e6
	maxTimeout = 24 * time.Hour
)

var offline = function(nil)

// Functions returns remote in the form that contacts no host, and so can be checked but not run.
func Functions() []*ir.Function { return []*ir.Function{offline} }

// Connect returns the library with remote making its calls through the client.
func Connect(library *ir.Library, client *umbridge.Client) *ir.Library {
	if !slices.Contains(library.Functions, offline) {
		return library
	}
	return library.With(function(client))
}

func function(client *umbridge.Client) *ir.Function {
	return &ir.Function{
		Name: "remote", Group: "Other programs",
		Doc: "The outputs, joined into one list, of the model `name` on the UM-Bridge server at `url`. Each of the `inputs` is one " +
			"input vector. `size` is the number of outputs, or an axis or field whose shape they take; without it, `hbm check` " +
			"and the editor cannot check what uses the result. `config` is a JSON object for the server. `timeout` bounds each " +
			"request, in seconds. If the server has no derivatives, central differences with the relative `step` stand in. " +
			"The host must be named with `--allow-remote`.",
		Example: `param rate ~ lognormal(0, 1)
unit {
  observe y ~ normal(remote("http://localhost:4242", "growth", rate, [1, 2, 4], size = 3), 0.1)
}
data simulate(units = 20) at rate = 0.8
`,
		Params: []ir.Param{
			{Name: "url", Type: ir.TextType}, {Name: "name", Type: ir.TextType}, {Name: "inputs", Variadic: true},
			{Name: "size", Optional: true}, {Name: "config", Type: ir.TextType, Default: `"{}"`},
			{Name: "timeout", Default: "600"}, {Name: "step", Default: "1e-4"},
		},
		Build: func(call *ir.Call) ir.Value {
			r := readCall(call)
			if client == nil {
				return r.described()
			}
			return r.connected(client)
		},
	}
}

// remoteCall holds the arguments of one call.
type remoteCall struct {
	address   umbridge.Address
	inputs    []*ir.Node
	signature ir.Signature
	sized     bool // the signature has its result
	step      float64
}

func readCall(call *ir.Call) *remoteCall {
	r := &remoteCall{step: call.Number("step"), sized: call.Has("size")}
	seconds := call.Number("timeout")
	if !(seconds > 0 && seconds <= maxTimeout.Seconds()) {
		ir.Failf("timeout must be above 0 and at most %g seconds, not %g", maxTimeout.Seconds(), seconds)
	}
	if !(r.step >= 1e-10 && r.step <= 0.1) {
		ir.Failf("step must be from 1e-10 to 0.1, not %g", r.step)
	}
	r.address = umbridge.Address{
		URL: call.Text("url"), Name: call.Text("name"), Config: call.Text("config"),
		Timeout: time.Duration(seconds * float64(time.Second)),
	}
	if err := r.address.Check(); err != nil {
		ir.Failf("%v", err)
	}
	for _, input := range call.Args["inputs"] {
		r.inputs = append(r.inputs, input.(ir.Numeric).Node())
	}
	r.signature.Args = extend.Cores(r.inputs)
	if r.sized {
		if r.signature.Result = extend.Cores([]*ir.Node{call.Node("size")})[0]; len(r.signature.Result) == 0 {
			r.signature.Result = list(call.Count("size", 1, umbridge.MaxEntries))
		}
	}
	return r
}

// list returns the shape of that many outputs: a single one is a number.
func list(size int) ir.Shape {
	if size == 1 {
		return nil
	}
	return ir.Shape{ir.List(size)}
}

// described returns what can be known of the call without the server.
func (r *remoteCall) described() ir.Value {
	const reason = "the server is not contacted, so what uses this value is not checked"
	switch {
	case !slices.ContainsFunc(r.inputs, func(n *ir.Node) bool { return !n.IsConstant() }):
		return ir.Unknown{Reason: reason, Mend: "it is a constant, which only the server can supply"}
	case !r.sized:
		return ir.Unknown{Reason: reason, Mend: "give the number of outputs, as in size = 3"}
	}
	refuse := func([]float64, []extend.Array) error { return errors.New("the model was loaded only to be checked") }
	return r.apply(extend.Operator{Eval: refuse}, false, "not contacted, so its sizes are not checked; "+
		"derivatives by central differences unless it offers its own")
}

func (r *remoteCall) connected(client *umbridge.Client) ir.Value {
	model, err := client.Open(r.address)
	if err != nil {
		ir.Failf("%v", err)
	}
	var sizes []int
	for _, shape := range r.signature.Args {
		sizes = append(sizes, shape.Size())
	}
	switch {
	case !slices.Equal(sizes, model.InputSizes):
		ir.Failf("the model %q takes inputs of the sizes %.200s, and is given %v", r.address.Name, fmt.Sprint(model.InputSizes), sizes)
	case !r.sized:
		r.signature.Result = list(model.OutputSize)
	case r.signature.Result.Size() != model.OutputSize:
		ir.Failf("the model %q has %d outputs, and size says %d", r.address.Name, model.OutputSize, r.signature.Result.Size())
	}
	operator := extend.Operator{
		Eval: func(out []float64, args []extend.Array) error { return model.Evaluate(out, vectors(args)) },
		Step: r.step, Cost: callCost, Parallel: umbridge.MaxCalls,
	}
	if model.HasJacobian {
		operator.Tangent = derivative(model.ApplyJacobian)
	}
	if model.HasGradient {
		operator.Adjoint = derivative(model.Gradient)
	}
	return r.apply(operator, true, operator.Derivatives(r.signature.Result))
}

func derivative(call func(out []float64, inputs [][]float64, input int, v []float64) error) extend.Derivative {
	return func(out []float64, args []extend.Array, arg int, v []float64) error {
		return call(out, vectors(args), arg, v)
	}
}

func vectors(args []extend.Array) [][]float64 {
	inputs := make([][]float64, len(args))
	for i, arg := range args {
		inputs[i] = arg.Data
	}
	return inputs
}

func (r *remoteCall) apply(operator extend.Operator, runs bool, derivatives string) *ir.Node {
	operator.Name = fmt.Sprintf("remote %q", r.address.Name)
	op := operator.Foreign(r.signature, "the server at "+r.address.URL+"; "+derivatives, runs)
	return ir.Apply(op, r.inputs...)
}
