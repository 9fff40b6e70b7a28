package posterior

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// GridMove is how far θ moves when some axes have half as many cells, with its Monte Carlo error.
type GridMove struct {
	Axes        []string
	Step, Error []float64
}

// GridMoves holds the move for each axis that can be coarsened, and for all of them at once.
type GridMoves struct {
	ByAxis []GridMove
	All    GridMove
}

// GridMoves takes one scoring step from the mode on each coarser grid. It returns nil if no axis can be
// coarsened, or if a parameter is a function.
func (fit *Fit) GridMoves(ctx context.Context) (moves *GridMoves, err error) {
	l := fit.landscape
	if l.Design.Model.HasFunction() {
		return nil, nil
	}
	s, shared := l.source.(*surrogateSource)
	if shared && s.gridMoves != nil {
		return s.gridMoves, nil
	}
	if moves, err = l.gridMoves(ctx, nil); shared {
		s.gridMoves = moves
	}
	return moves, err
}

// grid is the model on one choice of grids, at the mode.
type grid struct {
	axes []string // those that are coarsened
	// surrogate is nil if the likelihood is explicit.
	surrogate *surrogate.Surrogate
	// gradients holds that of the likelihood, with all the draws and without each replicate.
	gradients simulate.Jackknife
}

// gridComparison compares grids on coupled draws: engines with one seed give the same Sobol coordinates to the
// leading noise entries, which stand for the same features on any grid.
type gridComparison struct {
	*landscape
	theta    []float64
	explicit bool
	fine     *grid
	coarse   []*grid
}

// gridMoves leaves out the axes along which the model is known to be exact.
func (l *landscape) gridMoves(ctx context.Context, exact []string) (*GridMoves, error) {
	_, viaSurrogate := l.source.(*surrogateSource)
	c := &gridComparison{landscape: l, theta: l.best().centre, explicit: !viaSurrogate && likelihood.IsExplicit(l.Design.Cohorts[0].Unit)}
	var usable []string
	for _, axis := range slices.Concat(l.Design.Model.Axes, l.Design.Cohorts[0].Unit.Axes) {
		if !slices.Contains(exact, axis.Dim.Name) && c.coarsen(ctx, axis.Dim.Name) {
			usable = append(usable, axis.Dim.Name)
		}
	}
	if len(usable) == 0 {
		return nil, ctx.Err()
	}
	if len(usable) > 1 {
		c.coarsen(ctx, usable...)
	}
	response, err := c.begin(ctx, viaSurrogate)
	if err != nil || response == nil {
		return nil, ctx.Err() // a fit by another likelihood stands, even if the surrogate fails
	}
	for {
		moves, accurate := c.moves(response)
		if more, err := c.extend(ctx, accurate); err != nil {
			return nil, err
		} else if more {
			continue
		}
		if i := slices.IndexFunc(moves[:len(usable)], func(m GridMove) bool { return c.isSpurious(ctx, m, response) }); i >= 0 {
			return l.gridMoves(ctx, append(exact, usable[i]))
		}
		return newGridMoves(moves, len(usable)), nil
	}
}

// isSpurious reports whether a move is large though twice the cells would change nothing, as when a Markov process is
// read only at its grid points. Simulation cannot show that.
func (c *gridComparison) isSpurious(ctx context.Context, move GridMove, response *mat.SymDense) bool {
	const large, nothing = 0.1, 1e-6 // standard deviations
	if c.source.Draws() > 0 || len(c.fine.gradients.Variants) > 0 || c.size(move.Step) < large {
		return false
	}
	finer := c.vary(ctx, ir.Variation{Refine: move.Axes})
	return finer != nil && c.size(c.step(finer, response, simulate.All)) < nothing
}

// step returns the move to another grid, without one replicate.
func (c *gridComparison) step(g *grid, response *mat.SymDense, without int) []float64 {
	change := floats.SubTo(make([]float64, len(c.theta)), g.gradient(without), c.fine.gradient(without))
	var step mat.VecDense
	step.MulVec(response, mat.NewVecDense(len(change), change))
	return step.RawVector().Data
}

// size returns the largest entry of a move, in standard deviations.
func (c *gridComparison) size(move []float64) float64 {
	return floats.Norm(floats.DivTo(make([]float64, len(move)), move, c.best().mode().SD), math.Inf(1))
}

// newGridMoves sorts the moves of the single axes from that of all. If the model did not stand coarsening them
// all at once, their sum takes its place.
func newGridMoves(moves []GridMove, axes int) *GridMoves {
	if len(moves) > axes {
		return &GridMoves{moves[:axes], moves[axes]}
	}
	sum := GridMove{Step: make([]float64, len(moves[0].Step)), Error: make([]float64, len(moves[0].Step))}
	for _, move := range moves {
		sum.Axes = append(sum.Axes, move.Axes...)
		floats.Add(sum.Step, move.Step)
		floats.Add(sum.Error, move.Error)
	}
	return &GridMoves{moves, sum}
}

// coarsen adds the grid with those axes coarsened, and reports whether there is one.
func (c *gridComparison) coarsen(ctx context.Context, axes ...string) bool {
	g := c.vary(ctx, ir.Variation{Coarsen: axes})
	if g != nil {
		g.axes, c.coarse = axes, append(c.coarse, g)
	}
	return g != nil
}

// vary returns nil if the model does not stand the change, or no longer describes the same data.
func (c *gridComparison) vary(ctx context.Context, change ir.Variation) (g *grid) {
	varied, err := c.Design.Model.Vary(change)
	if err != nil {
		return nil
	}
	model := plan.New(varied)
	for _, cohort := range c.Design.Cohorts {
		from, to := cohort.Set.Rows(cohort.Units[0])
		if unit, err := model.Unit(to - from); err != nil || unit.Entry.Len != cohort.Unit.Entry.Len {
			return nil
		}
	}
	failure := ir.Try(func() {
		var d *design.Design
		if d, err = design.New(model, c.Design.Set); err == nil {
			g, err = c.newGrid(ctx, d)
		}
	})
	if errors.Join(failure, err) != nil || !ir.Finite(g.gradients.Value...) {
		return nil
	}
	return g
}

func (c *gridComparison) newGrid(ctx context.Context, d *design.Design) (g *grid, err error) {
	g = &grid{}
	if c.explicit {
		g.gradients.Value, err = c.gradient(likelihood.Explicit(d))
		return g, err
	}
	set, err := (&moments.Engine{Pool: c.Pool, Seed: c.Engine.Seed, Method: c.Engine.Method}).For(d)
	if err != nil {
		return nil, err
	}
	if _, err := set.Focus(ctx, c.theta); err != nil {
		return nil, err
	}
	g.surrogate = surrogate.New(set)
	return g, c.differentiate(g)
}

func (c *gridComparison) gradient(like likelihood.Func, err error) ([]float64, error) {
	gradient := make([]float64, len(c.theta))
	if err == nil {
		_, err = like.LogDensity(c.theta, gradient)
	}
	return gradient, err
}

func (c *gridComparison) differentiate(g *grid) (err error) {
	g.gradients, err = g.surrogate.Jackknife(func(without int) ([]float64, error) { return c.gradient(g.surrogate.Likelihood(without)) })
	return err
}

// begin finds the gradient on the model's own grid. It returns the matrix that turns a change of the gradient
// into a move, or nil if there is none.
func (c *gridComparison) begin(ctx context.Context, viaSurrogate bool) (response *mat.SymDense, err error) {
	if c.explicit || viaSurrogate && c.source.Draws() == 0 {
		c.fine = &grid{}
		c.fine.gradients.Value, err = c.gradient(c.likelihood, nil)
		return c.best().spread, err
	}
	if c.fine, err = c.newGrid(ctx, c.Design); err != nil || viaSurrogate {
		return c.best().spread, err
	}
	// The surrogate stands in for a likelihood with latents. A little of the posterior's precision keeps the
	// step short in directions that the surrogate does not see.
	const little = 0.05
	v, err := c.fine.surrogate.Curvature(c.theta)
	precision := inverse(c.best().spread.RawSymmetric().Data)
	if err != nil || precision == nil {
		return nil, err
	}
	var total mat.SymDense
	total.ScaleSym(little, precision)
	total.AddSym(&total, mat.NewSymDense(len(c.theta), surrogate.Scaled(float64(c.Design.Units()), v.Value)))
	return inverse(total.RawSymmetric().Data), nil
}

// moves returns one for each coarse grid, and whether their errors are small beside the posterior or themselves.
func (c *gridComparison) moves(response *mat.SymDense) (moves []GridMove, accurate bool) {
	const ofPosterior, ofItself = 0.05, 0.1
	accurate = true
	for _, g := range c.coarse {
		j, _ := simulate.NewJackknife(max(len(g.gradients.Variants), len(c.fine.gradients.Variants)), func(without int) ([]float64, error) {
			return c.step(g, response, without), nil
		})
		move := GridMove{g.axes, j.Corrected(), j.Error()}
		if c.source.Draws() > 0 { // the mode and its spread are simulated too
			for i, step := range move.Step {
				move.Error[i] = math.Hypot(move.Error[i], widthError*step)
			}
		}
		accurate = accurate && c.size(move.Error) <= max(ofPosterior, ofItself*c.size(move.Step))
		moves = append(moves, move)
	}
	return moves, accurate
}

func (g *grid) gradient(without int) []float64 {
	if without == simulate.All || len(g.gradients.Variants) == 0 {
		return g.gradients.Value
	}
	return g.gradients.Variants[without]
}

// extend gives all the grids the same draws, which coupling needs, and then doubles them while they stay few
// beside those of the fit. It reports whether it added any.
func (c *gridComparison) extend(ctx context.Context, accurate bool) (more bool, err error) {
	const share = 8
	simulated := slices.DeleteFunc(append([]*grid{c.fine}, c.coarse...), func(g *grid) bool { return len(g.gradients.Variants) == 0 })
	fewest, draws := math.MaxInt, 0
	for _, g := range simulated {
		fewest, draws = min(fewest, g.surrogate.Draws()), max(draws, g.surrogate.Draws())
	}
	if accurate || draws == 0 || fewest == draws && 2*draws*share > c.source.Draws() || !c.Pool.Affords(0) {
		return false, nil
	}
	if fewest == draws {
		draws *= 2
	}
	for _, g := range simulated {
		for _, source := range g.surrogate.Sources {
			if err := source.Extend(ctx, draws); err != nil {
				return false, err
			}
		}
		if err := c.differentiate(g); err != nil {
			return false, err
		}
	}
	return true, nil
}
