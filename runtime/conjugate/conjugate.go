// Package conjugate draws from the posteriors of random measures, which are known in closed form.
//
// A draw of the measure is made only as finely as the model's readings of it need. The draws are
// independent, and the atoms stay at the values in the data.
package conjugate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	drawsPerJob = 100
	// maxValues bounds the numbers in a table of draws, or of an integrand's values.
	maxValues = 1 << 26
)

// Model is a model whose parameter is a random measure. It is safe for concurrent use.
type Model struct {
	*plan.Model
	// Statements lists what is summarised: the parameter if it is a hazard, and then the reports.
	Statements []*ir.Statement

	queries    []query // one for each entry of the readings
	integrands []ir.Reading
	// outputs gives the statements as functions of the leaf answers, which has an entry for each query.
	answers *ir.Node
	outputs []*ir.Node
	point   *ir.Node // a leaf for the argument of a law's function
}

// query asks for a functional at a point or a probability. Expectations come in the order of the integrands.
type query struct {
	functional ir.Functional
	at         float64
}

// New lays out the readings that a model's reports take from its measure.
func New(model *plan.Model) *Model {
	g := model.Graph
	m := &Model{Model: model, Statements: model.Reports, point: g.Leaf(ir.Observed, "point")}
	if model.Measure.Axis != nil {
		m.Statements = model.Summarised()
	}
	for _, s := range m.Statements {
		m.outputs = append(m.outputs, s.Value)
	}
	leaves := ir.Leaves(ir.Parameter, m.outputs...)
	offsets := make([]int, len(leaves))
	for i, leaf := range leaves {
		offsets[i] = len(m.queries)
		reading, _ := model.Measure.Reading(leaf)
		m.ask(reading)
	}
	entry, parts := ir.NewDim("reading", max(len(m.queries), 1), ir.Inner), ir.Substitution{}
	m.answers = g.Leaf(ir.Parameter, "readings", entry)
	for i, leaf := range leaves {
		parts[leaf] = m.answers.Segment(entry, offsets[i], leaf.Shape)
	}
	m.outputs = ir.Substitute(parts, m.outputs...)
	return m
}

func (m *Model) ask(r ir.Reading) {
	if r.Functional == ir.Expectation {
		m.integrands = append(m.integrands, r)
		m.queries = append(m.queries, slices.Repeat([]query{{functional: ir.Expectation}}, r.Leaf.Shape.Size())...)
		return
	}
	points, slack := r.Argument.Fold(), 0.0
	// A grid point that rounding left just short of a value in the data must still take in its atom.
	if axes := r.Argument.Axes(); len(axes) == 1 && r.Argument == axes[0].Node() && r.Functional != ir.Quantile {
		slack = 1e-15 * max(math.Abs(points[0]), math.Abs(points[len(points)-1]))
	}
	for _, at := range points {
		m.queries = append(m.queries, query{r.Functional, at + slack})
	}
}

// points returns the distinct arguments of the queries for some functionals, in order.
func (m *Model) points(functionals ...ir.Functional) (points []float64) {
	for _, q := range m.queries {
		if slices.Contains(functionals, q.functional) {
			points = append(points, q.at)
		}
	}
	return distinct(points)
}

func distinct(values []float64) []float64 {
	slices.Sort(values)
	return slices.Compact(values)
}

// countUpTo returns how many of the rising values are at most x.
func countUpTo(values []float64, x float64) int {
	count, _ := slices.BinarySearch(values, math.Nextafter(x, math.Inf(1)))
	return count
}

// width returns the length of one set of answers.
func (m *Model) width() int { return m.answers.Shape.Size() }

// evaluate returns the statements, each as [entry][set], for answers that are laid out as [set][query].
func (m *Model) evaluate(answers []float64) ([][]float64, error) {
	return plan.OverPoints(m.answers, answers, m.outputs)
}

// Truth returns the value of each statement at θ.
func (m *Model) Truth(theta []float64) ([][]float64, error) {
	answers := make([]float64, m.width())
	if m.Measure.Axis != nil {
		m.answerSmoothHazard(theta, answers)
	} else if err := m.answerLaw(m.Measure.Truths[int(theta[0])], answers); err != nil {
		return nil, err
	}
	return m.evaluate(answers)
}

// process is the posterior law of a measure.
type process interface {
	// sampler returns a function, for one goroutine, that answers the queries for a new draw.
	sampler(random source) func(answers []float64)
	// plugIn answers them for the estimate that uses no prior.
	plugIn(answers []float64)
}

// Posterior is a model with its data. It is safe for concurrent use.
type Posterior struct {
	*Model
	Sample
	process process
}

// Update returns the posterior for a data set.
func (m *Model) Update(d *design.Design) (p *Posterior, err error) {
	p = &Posterior{Model: m}
	if p.Sample, err = m.sampleOf(d); err != nil {
		return nil, err
	}
	if m.Measure.Axis != nil {
		p.process = m.newHazard(p.Sample)
	} else {
		p.process, err = m.newDistribution(p.Sample, m.Measure.Discount, m.Measure.Mass)
	}
	return p, err
}

// Bias returns σK/n: the weight that a discount σ moves from the K distinct values to the base.
func (p *Posterior) Bias() float64 {
	return p.Measure.Discount * float64(p.Distinct()) / float64(p.Size())
}

// Corrected returns the posterior with that weight moved back, or nil if there is no discount. Its mean is
// the old one less the bias. A mere shift would not do: for continuous data the discount also narrows
// the posterior.
func (p *Posterior) Corrected() (*Posterior, error) {
	if p.Measure.Discount == 0 {
		return nil, nil
	}
	process, err := p.newDistribution(p.Sample, 0, max(p.Measure.Mass, 0))
	return &Posterior{p.Model, p.Sample, process}, err
}

// Draw returns independent draws of the statements.
func (p *Posterior) Draw(ctx context.Context, pool *work.Pool, key uint64, draws int) ([]posterior.Quantity, error) {
	if draws*p.width() > maxValues {
		return nil, fmt.Errorf("%d draws of %d readings of the random measure pass the limit of %d numbers; use fewer draws or fewer points",
			draws, p.width(), maxValues)
	}
	blocks, err := pool.Each(ctx, "drawing the random measure", (draws+drawsPerJob-1)/drawsPerJob, func(job int) ([]float64, error) {
		stream := rand.NewPCG(random.Key(key, "measure", uint64(job)), key)
		draw := p.process.sampler(source{rand.New(stream), stream})
		block := make([]float64, min(drawsPerJob, draws-job*drawsPerJob)*p.width())
		for answers := range slices.Chunk(block, p.width()) {
			draw(answers)
		}
		return block, nil
	})
	if err != nil {
		return nil, err
	}
	values, err := p.evaluate(slices.Concat(blocks...))
	quantities := make([]posterior.Quantity, len(values))
	for i, v := range values {
		quantities[i] = posterior.Quantity{Statement: p.Statements[i], Draws: slices.Collect(slices.Chunk(v, draws))}
	}
	return quantities, err
}

// PlugIn returns each statement's value at the empirical distribution, or at the Nelson–Aalen estimate.
func (p *Posterior) PlugIn() ([][]float64, error) {
	answers := make([]float64, p.width())
	p.process.plugIn(answers)
	return p.evaluate(answers)
}
