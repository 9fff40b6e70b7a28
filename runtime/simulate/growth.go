package simulate

import (
	"math"
	"time"

	"github.com/hbm-lang/hbm/runtime/work"
)

// MaxDraws is where a simulation stops growing, whatever its error.
const MaxDraws = 1 << 26

// Growth decides how fast a simulation grows towards its target accuracy.
type Growth struct {
	Pool   *work.Pool
	spent  time.Duration // what all the draws so far would take
	ladder *work.Ladder
}

// Next returns the power of two to multiply the draws by, when the error is ratio times its target. It
// returns 1 if no more draws can be afforded.
func (g *Growth) Next(draws int, ratio float64) int {
	// Sobol points gain faster than the square root, so aim short and look again.
	factor := min(max(CeilPower(math.Pow(ratio, 1.3))/2, 2), 8)
	for factor > 1 && (draws*factor > MaxDraws || !g.Pool.Affords(time.Duration(factor-1)*g.spent)) {
		factor /= 2
	}
	return factor
}

// Grow multiplies the draws of some simulations by the factor that Next gave for those draws and that ratio.
// Shards can divide such growth.
func (g *Growth) Grow(draws int, ratio float64, factor int, s work.Simulations) (err error) {
	if g.ladder == nil {
		g.ladder = g.Pool.Ladder()
	}
	g.spent, err = g.ladder.Climb(work.Climb{Factor: factor, Limit: MaxDraws / draws, Ratio: ratio, Spent: g.spent, Simulations: s})
	return err
}

// Took records the time that growing by a factor took.
func (g *Growth) Took(factor int, d time.Duration) {
	g.spent = d * time.Duration(factor) / time.Duration(factor-1)
}

// trustedZero is the number of draws past which a figure that is lost in its own error is taken for zero.
const trustedZero = 1 << 17

// Shortfall returns an error over its target, which is a share of a scale. A scale that stays within a
// few errors of zero cannot be met by any number of draws, and counts as met.
func Shortfall(err, scale, share float64, draws int) float64 {
	if err == 0 || draws >= trustedZero && scale < 4*err {
		return 0
	}
	return min(err/(share*scale), math.MaxFloat32)
}
