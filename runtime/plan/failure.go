package plan

import (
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
			results = append(results, &ir.Statement{Name: o.Names[0], Place: o.Place, Value: u.Counts(o, f.draws[i])})
		}
	}
	for _, result := range slices.Concat(results, extra) {
		cause := values.Cause(u.Lowered(latents, result.Value))
		if cause == nil {
			continue
		}
		// Of the statements that hold the cause, the one with the least behind it made it.
		culprit, least := result, len(ir.Sorted(u.Lowered(latents, result.Value)))+1
		for _, s := range statements {
			if behind := ir.Sorted(u.Lowered(latents, s.Value)); slices.Contains(behind, cause) && len(behind) < least {
				culprit, least = s, len(behind)
			}
		}
		message := fmt.Sprintf("%s: %s: %s%s", culprit.Place, culprit.Name, cause.Failure(), u.Model.Circumstances(theta, unit))
		if _, solver := cause.Op.(ir.Linear); solver && cause.Cost() > solverCost*float64(cause.Shape.Size()) {
			return Unreliablef("%s", message)
		}
		return errors.New(message)
	}
	return nil
}

// solverCost is the cost for each entry past which a failing op is taken for a solver that did not
// converge, and not for a fault of the model.
const solverCost = 20

// Counts returns a value of an observation with 0 in the rows that do not count.
func (u *Unit) Counts(o *ir.Observation, value *ir.Node) *ir.Node {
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
