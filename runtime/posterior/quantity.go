package posterior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/summary"
)

// Quantity is the draws of a parameter or a report.
type Quantity struct {
	*ir.Statement
	// Draws is laid out as [entry][draw], with the chains end to end.
	Draws [][]float64
	// shiftError is the standard error that a simulated likelihood puts into each entry's mean.
	shiftError []float64
}

// shiftedDraws is how many draws are moved to see what the simulation's error does to a quantity.
const shiftedDraws = 128

// Quantities returns the parameters, and then the model's reports.
func (fit *Fit) Quantities() ([]Quantity, error) {
	space := fit.landscape.Space
	var quantities []Quantity
	var nodes []*ir.Node
	for _, s := range space.Model.Summarised() {
		quantities, nodes = append(quantities, Quantity{Statement: s}), append(nodes, s.Value)
	}
	evaluate, dim := space.Over, space.Dim
	if fit.Likelihood == BvM {
		evaluate, dim = space.Model.Over, len(fit.Estimate)
	}
	points := fit.points()
	count := len(points) / dim
	few := min(shiftedDraws, count)
	for _, shift := range fit.shifts {
		for x := range slices.Chunk(points[:few*dim], dim) {
			points = append(points, floats.AddTo(make([]float64, dim), x, shift[:dim])...)
		}
	}
	values, err := evaluate(points, nodes...)
	if err != nil {
		return nil, err
	}
	for i := range quantities {
		q := &quantities[i]
		for entry := range slices.Chunk(values[i], len(points)/dim) {
			shiftError := 0.0
			for shifted := range slices.Chunk(entry[count:], few) {
				shiftError = math.Hypot(shiftError, (floats.Sum(shifted)-floats.Sum(entry[:few]))/float64(few))
			}
			q.Draws, q.shiftError = append(q.Draws, entry[:count:count]), append(q.shiftError, shiftError)
		}
	}
	return quantities, nil
}

// ByChain cuts the draws of one entry into its chains.
func (fit *Fit) ByChain(draws []float64) [][]float64 {
	var byChain [][]float64
	for _, chain := range fit.Draws.Chains {
		byChain, draws = append(byChain, draws[:len(chain.LogDensity)]), draws[len(chain.LogDensity):]
	}
	return byChain
}

// Describe summarises one entry of a quantity. The error of the mean includes that of the likelihood.
func (fit *Fit) Describe(q Quantity, entry int, level float64) summary.Scalar {
	stratified := fit.Draws.Method == sampler.Quadrature
	s := summary.Describe(fit.ByChain(q.Draws[entry]), level, stratified)
	if stratified {
		// The error comes from the means of a few chains. Student's law makes two of it hold 95%.
		s.MCSE *= distuv.StudentsT{Sigma: 1, Nu: float64(len(fit.Draws.Chains) - 1)}.Quantile(0.975) / 2
	}
	s.MCSE = math.Hypot(s.MCSE, q.shiftError[entry])
	return s
}

// Divergences counts the draws whose trajectories diverged.
func (fit *Fit) Divergences() int {
	count := 0
	for _, chain := range fit.Draws.Chains {
		for _, divergent := range chain.Divergent {
			if divergent {
				count++
			}
		}
	}
	return count
}

// Check returns an error if the chains disagree about a parameter. Of a function it looks at a few points.
func (fit *Fit) Check(quantities []Quantity) error {
	const pointsChecked = 8
	if fit.Draws.Method != sampler.NUTS {
		return nil
	}
	for _, q := range quantities[:len(fit.landscape.Design.Model.Params)] {
		stride := 1 + q.Value.Shape.OfKind(ir.Grid).Size()/pointsChecked
		for entry := 0; entry < len(q.Draws); entry += stride {
			if _, rHat := summary.Mixing(fit.ByChain(q.Draws[entry])); rHat > 1+max(0.05, 40/float64(len(q.Draws[entry]))) {
				return plan.Unreliablef("the chains disagree about %s (R̂ = %.2f, %d divergences); the posterior may be improper, "+
					"or have a shape that needs another parameterisation or firmer priors", plan.EntryNames(q.Name, q.Value.Shape)[entry], rHat, fit.Divergences())
			}
		}
	}
	return nil
}
