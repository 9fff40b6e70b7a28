package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// ErrUnreliable marks a computation that failed its own checks, as against a fault of the model or
// the data.
var ErrUnreliable = errors.New("no reliable answer")

// Unreliablef returns an error that wraps [ErrUnreliable].
func Unreliablef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnreliable, fmt.Sprintf(format, args...))
}

// Trace finds the first statement that is not finite for θ and the other leaves given, and returns an
// error that names it, or nil if there is none. unit describes the unit, and may be empty. extra gives
// more values to look at, after the unit's own.
func (u *Unit) Trace(theta []float64, leaves ir.Values, unit string, extra ...*ir.Statement) error {
	values := u.Model.Values(theta)
	maps.Copy(values, leaves)
	statements := slices.Concat(u.Model.Statements, u.Statements)
	var latents ir.Substitution
	var results []*ir.Statement
	if f, err := u.Forward(); err == nil {
		latents = f.Latents
		for _, l := range u.Latents {
			statements = append(statements, &l.Statement)
		}
		for i, o := range u.Observations {
			results = append(results, &ir.Statement{Name: o.Names[0], Place: o.Place, Value: u.masked(o, f.draws[i])})
		}
	}
	for _, result := range slices.Concat(results, extra) {
		value := u.Lowered(latents, result.Value)
		// The sample adds normal noise of its own, so the noise of the law as it was written has no value.
		for _, leaf := range ir.Leaves(ir.Noise, value) {
			if values[leaf] == nil {
				values[leaf] = make([]float64, leaf.Shape.Size())
			}
		}
		cause := values.Cause(value)
		if cause == nil {
			continue
		}
		culprit := cmp.Or(u.maker(cause, value, statements, latents), result)
		message := fmt.Sprintf("%s: %s: %s%s", culprit.Place, culprit.Name, cause.Failure(), u.Model.Circumstances(theta, unit))
		if _, adaptive := cause.Op.(ir.Linearizer); adaptive || cause.IsSolver() {
			return Unreliablef("%s", message)
		}
		return errors.New(message)
	}
	return nil
}

// maker returns the first statement on the way from a node to the result, or nil.
func (u *Unit) maker(node, result *ir.Node, statements []*ir.Statement, latents ir.Substitution) *ir.Statement {
	values := make([]*ir.Node, len(statements))
	for i, s := range statements {
		values[i] = s.Value
	}
	// Where a let only renames a latent, the latent, which is listed later, is the maker.
	named := map[*ir.Node]*ir.Statement{}
	for i, value := range u.Model.AllInTheta(ir.Substitute(latents, values...)) {
		if named[value] == nil || statements[i].Value.IsLeaf() {
			named[value] = statements[i]
		}
	}
	reached := map[*ir.Node]bool{}
	for _, n := range ir.Sorted(result) {
		reached[n] = n == node || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return reached[arg] })
		if reached[n] && named[n] != nil {
			return named[n]
		}
	}
	return nil
}

// masked returns a value of an observation with 0 in the rows that do not count.
func (u *Unit) masked(o *ir.Observation, value *ir.Node) *ir.Node {
	if o.When == nil {
		return value
	}
	return ir.Select(o.When, value, u.Model.Graph.Number(0))
}

// Circumstances returns ", for <unit>, at <θ>", without the parts that are empty.
func (m *Model) Circumstances(theta []float64, unit string) string {
	text := ""
	if unit != "" {
		text += ", for " + unit
	}
	if at := m.Describe(theta); at != "" {
		text += ", at " + at
	}
	return text
}
