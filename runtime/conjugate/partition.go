package conjugate

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
)

const (
	// A law is cut at the quantiles whose normal scores are scoreStep apart, out to ±maxScore. The spread
	// within such cells is 0.03% of a normal law's variance.
	maxScore, scoreStep = 7, 1.0 / 16
	// nodesPerCell is the length of the rule that averages an integrand over a cell.
	nodesPerCell = 16
)

// partition cuts a law into cells. Cell i runs up to and includes edges[i].
type partition struct {
	law                  *ir.Law
	edges, probabilities []float64
}

// apply returns a function of a law at each of the points.
func (m *Model) apply(f func(*ir.Node) *ir.Node, points []float64) ([]float64, error) {
	if len(points) == 0 {
		return nil, nil
	}
	values, err := plan.OverPoints(m.point, points, []*ir.Node{f(m.point)})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// partition cuts a law finely, and also at the points given.
func (m *Model) partition(law *ir.Law, cuts []float64) (p partition, err error) {
	var levels []float64
	for z := -float64(maxScore); z <= maxScore; z += scoreStep {
		levels = append(levels, distuv.UnitNormal.CDF(z))
	}
	if p.edges, err = m.apply(law.Quantile, levels); err != nil {
		return p, err
	}
	if !ir.Finite(p.edges...) {
		return p, fmt.Errorf("%s: the tails of %s are too heavy to tabulate; truncate it", m.Params[0].Place, law.Describe())
	}
	least, most := p.edges[0], p.edges[len(p.edges)-1]
	for _, cut := range cuts {
		if least < cut && cut < most {
			p.edges = append(p.edges, cut)
		}
	}
	p.law, p.edges = law, distinct(p.edges)
	logBelow, err := m.apply(law.LogCDF, p.edges)
	before := 0.0
	for _, logP := range logBelow {
		p.probabilities = append(p.probabilities, max(math.Exp(logP)-before, 0))
		before = max(before, math.Exp(logP))
	}
	return p, err
}

// integrate returns each entry of the integrands at the atoms, and then averaged over each cell.
func (m *Model) integrate(atoms []float64, p partition) (tables [][]float64, err error) {
	if len(m.integrands) == 0 {
		return nil, nil
	}
	const edge = 1e-13 // keeps a quantile finite
	nodes, weights := random.GaussLegendre(nodesPerCell)
	levels, before := []float64{}, 0.0
	for _, probability := range p.probabilities {
		for _, node := range nodes {
			levels = append(levels, min(max(before+node*probability, edge), 1-edge))
		}
		before += probability
	}
	points, err := m.apply(p.law.Quantile, levels)
	if err != nil {
		return nil, err
	}
	points = slices.Concat(atoms, points)
	for _, r := range m.integrands {
		if (len(tables)+r.Leaf.Shape.Size())*len(points) > maxValues {
			return nil, fmt.Errorf("the expectations at %d points pass the limit of %d numbers; let the function return fewer entries", len(points), maxValues)
		}
		values, err := plan.OverPoints(r.Variable, points, []*ir.Node{r.Argument})
		if err != nil {
			return nil, err
		}
		if i := ir.FirstNotFinite(values[0]); i >= 0 {
			return nil, fmt.Errorf("%s: a function given to expect is not finite at %g, which the data or %s can take",
				m.Params[0].Place, points[i%len(points)], p.law.Describe())
		}
		for entry := range slices.Chunk(values[0], len(points)) {
			table := entry[:len(atoms)]
			for cell := range slices.Chunk(entry[len(atoms):], nodesPerCell) {
				table = append(table, floats.Dot(weights, cell))
			}
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// answerLaw answers the queries for a known law.
func (m *Model) answerLaw(law *ir.Law, answers []float64) error {
	p, err := m.partition(law, nil)
	if err != nil {
		return err
	}
	tables, err := m.integrate(nil, p)
	if err != nil {
		return err
	}
	arguments := make([]float64, len(m.queries))
	for i, q := range m.queries {
		arguments[i] = q.at
	}
	logBelow, err := m.apply(law.LogCDF, arguments)
	if err != nil {
		return err
	}
	for i, q := range m.queries {
		if q.functional != ir.Quantile {
			arguments[i] = 0.5
		}
	}
	quantiles, err := m.apply(law.Quantile, arguments)
	if err != nil {
		return err
	}
	for i, q := range m.queries {
		switch q.functional {
		case ir.CDF:
			answers[i] = math.Exp(logBelow[i])
		case ir.Quantile:
			answers[i] = quantiles[i]
		default:
			answers[i], tables = floats.Dot(tables[0], p.probabilities), tables[1:]
		}
	}
	return nil
}
