package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
)

// ErrStuck reports chains that never moved.
var ErrStuck = errors.New("the chains could not move: the posterior is improper or narrower than floating point, so check the priors and rescale the parameters")

// Options says how much to draw.
type Options struct {
	Draws  int    // in all chains together; 4000 if zero
	Chains int    // 4 if zero
	Key    uint64 // names the random stream
	// MinESS is the bulk effective sample size that NUTS works towards for every
	// coordinate. It counts for no more than 80% of Draws.
	MinESS float64
}

// chainLength shares the draws among the chains as evenly as they go.
func (o Options) chainLength(chain int) int { return (o.Draws + o.Chains - 1 - chain) / o.Chains }

// stream returns the random numbers of one job in one stage of the work.
func (o Options) stream(stage, job int) *rand.Rand {
	seeder := rand.NewPCG(o.Key, (uint64(stage)<<32+uint64(job)+1)*0x9e3779b97f4a7c15)
	return rand.New(rand.NewPCG(seeder.Uint64(), seeder.Uint64()))
}

// The values of Draws.Method.
const (
	Quadrature = "quadrature"
	NUTS       = "nuts"
)

// Draws is a sample from a target.
type Draws struct {
	// Method is Quadrature, whose chains are independent stratified samples in random order, or NUTS.
	Method string
	Chains []Chain
	Modes  []float64 // the probability that each given mode ended with
	Grid   *Grid     // quadrature only
}

// Chain is a sequence of draws. Quadrature fills only X and LogDensity.
type Chain struct {
	X          []float64 // [draw*Dim + i]
	LogDensity []float64

	// Stan's columns. A draw may stand for several transitions, or for gradient-free
	// moves alone: Leapfrogs and Divergent cover all trajectories since the
	// draw before, and the others describe the latest one.
	AcceptStat, StepSize, Energy []float64
	TreeDepth, Leapfrogs         []int
	Divergent                    []bool

	Warmup        int       // transitions before the first draw
	InverseMetric []float64 // the diagonal of the covariance fitted to the main mode
}

// Grid is the density as quadrature found it, on cells fine enough for sums and plots.
// In one dimension the cells are in rising order. In two they form no lattice, and may overlap.
type Grid struct {
	X           []float64 // the cells' centres, [cell*Dim + i]
	Probability []float64 // sums to 1
	LogDensity  []float64 // normalised
}

// Sample draws from the target, whose modes come from FindModes. NUTS returns
// its best after a bounded effort, so callers must still check the diagnostics.
// The error is ErrStuck if they would show nothing because no chain moved.
func Sample(ctx context.Context, t Target, modes []Mode, o Options) (*Draws, error) {
	if len(modes) == 0 {
		return nil, ErrNoSupport
	}
	if o.Draws < 0 || o.Chains < 0 {
		return nil, fmt.Errorf("cannot make %d draws in %d chains: both must be positive", o.Draws, o.Chains)
	}
	o.Draws = cmp.Or(o.Draws, 4000)
	o.Chains = min(cmp.Or(o.Chains, 4), o.Draws)
	if draws, err := sampleStandIn(ctx, t, modes, o); draws != nil || err != nil {
		return draws, err
	}
	return sampleDirectly(ctx, t, modes, o)
}

func sampleDirectly(ctx context.Context, t Target, modes []Mode, o Options) (*Draws, error) {
	if t.Dim <= 2 {
		draws, err := integrate(ctx, t, modes, o)
		if !errors.Is(err, errUnresolved) {
			return draws, err
		}
	}
	return runChains(ctx, t, modes, o)
}
