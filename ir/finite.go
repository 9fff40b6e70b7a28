package ir

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Finite reports whether no value is NaN or infinite. Those are how an evaluated graph says that it failed.
func Finite(values ...float64) bool { return FirstNotFinite(values) < 0 }

// FirstNotFinite returns the index of the first value that is NaN or infinite, or −1.
func FirstNotFinite(values []float64) int {
	return slices.IndexFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// hidesFailures reports whether n may leave out entries that are not finite, as where(t > 0, f/t, 0) does.
// A weight of 0 cannot take its place then.
func (n *Node) hidesFailures() bool {
	switch n.Op.(type) {
	case take, slice:
		return !n.Args[0].failsAsWhole()
	case selectOp:
		return !n.Args[1].survives(n.Args[0]) || !n.Args[2].survives(n.Args[0])
	}
	return n.Op == opScale && (!n.Args[0].survives(n.Args[1]) || !n.Args[1].survives(n.Args[0]))
}

// survives reports whether n is finite wherever its product with the mask is.
func (n *Node) survives(mask *Node) bool { return n.allTotal(mask.IsConstant()) }

// failsAsWhole reports whether n's entries are finite together or not at all.
func (n *Node) failsAsWhole() bool { return n.allTotal(true) }

// allTotal reports whether the ops behind n give finite results for finite arguments, short of overflow. If
// lenient is set, it excuses those that fail in all entries at once: single numbers and solvers.
func (n *Node) allTotal(lenient bool) bool {
	total := true
	sortedWhere([]*Node{n}, func(n *Node) bool {
		switch {
		case lenient && (len(n.Shape) == 0 || n.IsSolver()):
			return false
		case n.IsConstant():
			total = total && Finite(n.compact().Fold()...)
			return false
		}
		total = total && n.isTotal()
		return total
	})
	return total
}

func (n *Node) isTotal() bool {
	switch op := n.Op.(type) {
	case unaryOp:
		return !slices.Contains([]vec.UnaryOp{vec.Sqrt, vec.Log, vec.Log1p, vec.NormalQuantile}, vec.UnaryOp(op))
	case binaryOp:
		return op != opDiv || n.Args[1].IsConstant() && !slices.Contains(n.Args[1].Fold(), 0)
	case *Leaf, contract, hold, Linear:
		return true
	}
	return false
}
