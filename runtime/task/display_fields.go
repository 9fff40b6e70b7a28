package task

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// The most fields that are shown, the draws of each, and the points along a line and along a map's side.
const shownFields, fieldDraws, linePoints, mapPoints = 9, 5, 300, 130

// addFields draws the first unit's latent functions at θ, and the functions that it computes from them.
func (q *fitRequest) addFields(theta []float64, out *result.Posterior) error {
	c := q.fitter.Design.Cohorts[0]
	var statements []*ir.Statement
	for _, l := range c.Unit.Latents {
		statements = append(statements, &l.Statement)
	}
	statements = slices.DeleteFunc(append(statements, c.Unit.Statements...), func(s *ir.Statement) bool {
		return len(s.Value.Shape.OfKind(ir.Grid)) == 0 || !s.Value.DependsOn(ir.Random)
	})
	if len(statements) == 0 {
		return nil
	}
	forward, err := c.Unit.Forward()
	if err != nil {
		return err
	}
	stream := simulate.NewStream(random.Key(q.runner.Seed, "fields"), forward.Noise, false)
	leaves := design.At(c.Inputs, 0)
	maps.Copy(leaves, q.Values(theta))
	for _, i := range spaced(len(statements), shownFields) {
		s := statements[i]
		field, shown, err := sliceOf(s, c.Unit, leaves)
		if err != nil {
			return err
		}
		for draw := range fieldDraws {
			maps.Copy(leaves, stream.At(draw))
			values, err := lanes.Evaluate(leaves, c.Unit.Lowered(forward.Latents, s.Value))
			if err != nil {
				return err
			}
			if field.Draws = append(field.Draws, design.Gather(values[0], len(values[0]), shown)); len(field.Axes) > 1 {
				break
			}
		}
		out.Fields = append(out.Fields, field)
	}
	return nil
}

// sliceOf returns the field without its draws, and the entries of its value that are shown: the first of a
// list, at the middle of all axes but the last two, and thinned along those.
func sliceOf(s *ir.Statement, unit *plan.Unit, leaves ir.Values) (field result.Field, shown []int, err error) {
	axes, shape := s.Value.Axes(), s.Value.Shape
	field.Name, shown = plan.EntryNames(s.Name, shape.Without(shape.OfKind(ir.Grid)...))[0], []int{0}
	most := mapPoints
	if len(axes) == 1 {
		most = linePoints
	}
	for k, axis := range axes {
		coordinates, err := lanes.Evaluate(leaves, unit.Model.InTheta(axis.Node()))
		if err != nil {
			return field, nil, err
		}
		var points []int
		for i := 0; i < axis.Dim.Len; i += (axis.Dim.Len + most - 1) / most {
			points = append(points, i)
		}
		if k < len(axes)-2 {
			points = []int{axis.Dim.Len / 2}
			field.Name += fmt.Sprintf(", %s = %.3g", axis.Dim.Name, coordinates[0][points[0]])
		} else {
			field.Axes, field.Grids = append(field.Axes, axis.Dim.Name), append(field.Grids, design.Gather(coordinates[0], len(coordinates[0]), points))
		}
		var longer []int
		for _, outer := range shown {
			for _, i := range points {
				longer = append(longer, outer*axis.Dim.Len+i)
			}
		}
		shown = longer
	}
	return field, shown, nil
}
