package posterior

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// findLimit sets the normal limit from the information of all the units, or says why there is none.
func (fit *Fit) findLimit(information []float64) {
	if information == nil {
		return
	}
	model, best := fit.landscape.Design.Model, fit.landscape.best()
	lower, upper := model.Bounds()
	var edges []string
	for i, x := range best.theta {
		if min(x-lower[i], upper[i]-x) < 1e-3*math.Sqrt(best.spread.At(i, i)) {
			edges = append(edges, model.Names[i])
		}
	}
	switch flat := best.flatDirection(information); {
	case flat != nil && fit.Likelihood != Exact && !surrogate.IsExact(fit.landscape.Design):
		fit.warnf("at the estimate the mean and covariance of the observations do not inform the direction %s, so there is no normal limit%s",
			describeDirection(model, best, flat), fit.landscape.otherwise())
	case len(edges) > 0:
		fit.warnf("the estimate of %s is at the edge of its prior, so there is no normal limit", strings.Join(edges, " and "))
	case flat != nil:
		fit.warnf("at the estimate the data do not inform the direction %s, or the likelihood has a corner; there is no normal limit", describeDirection(model, best, flat))
	default:
		fit.Limit = inverse(information)
	}
}

// describeDirection writes a direction as "a − 0.5·b", leaving out what hardly moves.
func describeDirection(model *plan.Model, p *peak, direction []float64) string {
	sizes := make([]float64, len(direction))
	for i, d := range direction {
		sizes[i] = math.Abs(d) / math.Sqrt(p.spread.At(i, i))
	}
	var text strings.Builder
	first := 0.0
	for i, d := range direction {
		switch {
		case sizes[i] < 0.05*slices.Max(sizes):
			continue
		case first == 0:
			first = d
		case d/first < 0:
			text.WriteString(" − ")
		default:
			text.WriteString(" + ")
		}
		if weight := fmt.Sprintf("%.2g", math.Abs(d/first)); weight != "1" {
			text.WriteString(weight + "·")
		}
		text.WriteString(model.Names[i])
	}
	return text.String()
}

// chains is the number of independent sets that draws from the normal limit come in.
const chains = 4

// drawLimit draws from the normal limit, on Sobol points.
func (fit *Fit) drawLimit(draws int) error {
	n := len(fit.Estimate)
	if fit.Limit == nil {
		return plan.Unreliablef("%s", fit.Warnings[len(fit.Warnings)-1])
	}
	if n > random.MaxSobol {
		return fmt.Errorf("the normal limit is offered for up to %d parameters", random.MaxSobol)
	}
	limit, _ := distmv.NewNormal(fit.Estimate, fit.Limit, nil)
	fit.Draws = &sampler.Draws{Method: sampler.Quadrature}
	for c := range chains {
		key, z := random.Key(fit.landscape.key(BvM), "chain", uint64(c)), make([]float64, n)
		sobol, chain := random.NewSobol(key, n), sampler.Chain{}
		for _, point := range rand.New(rand.NewPCG(key, 0)).Perm((draws + chains - 1) / chains) {
			for i := range z {
				sobol.Normals(z[i:][:1], i, uint64(point))
			}
			theta := limit.TransformNormal(nil, z)
			chain.X, chain.LogDensity = append(chain.X, theta...), append(chain.LogDensity, limit.LogProb(theta))
		}
		fit.Draws.Chains = append(fit.Draws.Chains, chain)
	}
	// The error of the simulation moves θ, as these draws do.
	fit.shifts = nil
	for _, shift := range fit.landscape.shifts {
		var moved mat.VecDense
		moved.MulVec(fit.landscape.peaks[0].slope, mat.NewVecDense(fit.landscape.Space.Dim, shift[:fit.landscape.Space.Dim]))
		fit.shifts = append(fit.shifts, moved.RawVector().Data)
	}
	return nil
}

// Distance returns the total variation distance from the posterior to its normal limit, and whether it is
// known: that needs a limit, and quadrature.
func (fit *Fit) Distance() (distance float64, known bool, err error) {
	space, grid := fit.landscape.Space, fit.Draws.Grid
	if fit.Limit == nil || grid == nil || space.Dim != len(fit.Estimate) {
		return 0, fit.Likelihood == BvM, nil
	}
	limit, ok := distmv.NewNormal(fit.Estimate, fit.Limit, nil)
	if !ok {
		return 0, false, nil
	}
	entry := ir.NewDim("parameter", space.Dim, ir.Inner)
	values, err := space.Over(grid.X, space.Model.Stacked(entry), space.LogVolume())
	if err != nil {
		return 0, false, err
	}
	theta, cells := make([]float64, space.Dim), len(grid.Probability)
	for cell, probability := range grid.Probability {
		for i := range theta {
			theta[i] = values[0][i*cells+cell]
		}
		if ratio := math.Exp(limit.LogProb(theta) + values[1][cell] - grid.LogDensity[cell]); ratio < 1 {
			distance += probability * (1 - ratio)
		}
	}
	return distance, true, nil
}
