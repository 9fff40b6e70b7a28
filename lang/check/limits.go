package check

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// Limits on a model. Sizes leave out a unit's rows, which the data decide.
const (
	maxEntries         = 1 << 24 // of one value: grid nodes times list entries
	maxConstantEntries = 1 << 27 // of all constant values together
	maxObserved        = 100_000 // entries of a unit's observations
	maxNesting         = 8       // lists inside lists
	maxParams          = 256     // of one fn
	maxCallDepth       = 64
	maxExpansion       = 200_000 // expressions evaluated inside calls of an fn
	maxImportDepth     = 32
	maxSweep           = 100_000 // combinations in one at clause
	maxUnits           = 100_000_000
)

// entries counts a shape's list entries times its grid nodes, in a type that cannot overflow.
func entries(shape ir.Shape) float64 {
	count := 1.0
	for _, d := range shape {
		if d.Kind == ir.Listed || d.Kind == ir.Grid {
			count *= float64(d.Len)
		}
	}
	return count
}

// fits reports whether a value of this shape is allowed.
func (ev *evaluator) fits(at syntax.Node, shape ir.Shape) bool {
	switch {
	case entries(shape) > maxEntries:
		ev.fail(at, "use fewer points", "%v has %.0f entries; the limit is %d", shape, entries(shape), maxEntries)
	case len(shape.OfKind(ir.Listed)) > maxNesting:
		ev.fail(at, "", "lists are nested deeper than the limit of %d", maxNesting)
	default:
		return true
	}
	return false
}

// bounded returns a newly built value, or nil if it is past a limit.
func (ev *evaluator) bounded(at syntax.Node, v ir.Value) ir.Value {
	switch v := v.(type) {
	case *ir.Axis:
		if !ev.fits(at, ir.Shape{v.Dim}) {
			return nil
		}
	case *ir.Law:
		if !ev.fits(at, v.Shape) {
			return nil
		}
	case *ir.Node:
		if !ev.fits(at, v.Shape) {
			return nil
		}
		if v.IsConstant() {
			ev.constantEntries += entries(v.Shape)
		}
		if ev.constantEntries > maxConstantEntries {
			return ev.giveUp(at, "use fewer points", "the model's constants have more than the limit of %d entries in all", maxConstantEntries)
		}
	}
	return v
}
