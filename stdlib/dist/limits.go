package dist

import (
	"cmp"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

func limitFunctions() []*ir.Function {
	params := []ir.Param{{Name: "law", Type: ir.LawType}, {Name: "lower", Optional: true}, {Name: "upper", Optional: true}}
	return []*ir.Function{{
		Name: "truncate", Group: group, Params: params,
		Doc:     "The law, given that its value lies from `lower` to `upper`, both included.",
		Example: observed("truncate(normal(theta, 1), lower = 0)"),
		Build:   func(c *ir.Call) ir.Value { return limitedBy(c).truncated() },
	}, {
		Name: "censored", Group: group, Params: params,
		Doc:     "The law of a value that is recorded as `lower` if it is below it, and as `upper` if it is above it.",
		Example: observed("censored(normal(theta, 1), lower = 0)"),
		Build:   func(c *ir.Call) ir.Value { return limitedBy(c).censored() },
	}}
}

// limited is a law of numbers with limits, one of which may be nil.
type limited struct {
	g            *ir.Graph
	law          *ir.Law
	lower, upper *ir.Node
	shape        ir.Shape
}

func limitedBy(c *ir.Call) limited {
	l := limited{g: c.Graph, law: c.Law("law"), lower: c.Node("lower"), upper: c.Node("upper")}
	given := cmp.Or(l.lower, l.upper)
	if given == nil {
		ir.Failf("give a limit: lower, upper or both")
	}
	l.shape = ir.Joined(l.g.Zeros(l.law.Shape...), given, cmp.Or(l.upper, given))
	if l.lower != nil && l.upper != nil {
		l.upper = l.upper.Require(l.lower.Less(l.upper), "the lower limit must be below the upper limit")
	}
	return l
}

func (l limited) requireTails() {
	if law := l.law; law.LogDensity == nil || law.LogCDF == nil || law.LogSurvival == nil || law.Quantile == nil {
		ir.Failf("%s cannot take limits, which need a proper law of single numbers", law.Describe())
	}
}

// support returns the tighter of the limit and the law's own bound, on each side.
func (l limited) support() (lower, upper *ir.Node) {
	lower, upper = cmp.Or(l.lower, l.law.Lower), cmp.Or(l.upper, l.law.Upper)
	if l.lower != nil && l.law.Lower != nil {
		lower = l.lower.Max(l.law.Lower)
	}
	if l.upper != nil && l.law.Upper != nil {
		upper = l.upper.Min(l.law.Upper)
	}
	return lower, upper
}

func (l limited) clamp(x *ir.Node) *ir.Node {
	if l.lower != nil {
		x = x.Max(l.lower)
	}
	if l.upper != nil {
		x = x.Min(l.upper)
	}
	return x
}

// before returns the point up to which the law has the probability of a value strictly below x.
func (l limited) before(x *ir.Node) *ir.Node {
	if x == nil || !l.law.Discrete {
		return x
	}
	return x.Sub(x.Abs().Times(0x1p-52).Plus(0x1p-1022))
}

// logMass returns log P(from < X ≤ to), where nil is no bound. It subtracts the smaller tails.
func (l limited) logMass(from, to *ir.Node) *ir.Node {
	below, above := l.law.LogCDF, l.law.LogSurvival
	switch {
	case from == nil:
		return below(to)
	case to == nil:
		return above(from)
	}
	low := special.Below(below(from), -math.Ln2)
	larger, smaller := ir.Select(low, below(to), above(from)), ir.Select(low, below(from), above(to))
	return onlyIf(smaller.Less(larger).Hold(), larger.Add(logComplement(smaller.Sub(larger))))
}

// logSum returns log(eᵃ + eᵇ), where either may be −∞.
func logSum(a, b *ir.Node) *ir.Node {
	first := b.Less(a).Hold()
	larger, smaller := ir.Select(first, a, b), ir.Select(first, b, a)
	return ir.Select(special.Below(smaller, -math.MaxFloat64), larger, larger.Add(smaller.Sub(larger).Exp().Log1p()))
}

// fromNormalOf returns the law's quantile at Φ(z). A draw from one standard normal is that function,
// and keeps the digits of the upper tail that Φ(z) rounds away.
func fromNormalOf(law *ir.Law) func(z *ir.Node) *ir.Node {
	draw := law.Draw(law.Shape)
	noise := ir.Leaves(ir.Noise, draw)
	if len(noise) != 1 || !slices.Equal(noise[0].Shape, law.Shape) {
		return func(z *ir.Node) *ir.Node { return law.Quantile(z.NormalCDF()) }
	}
	return func(z *ir.Node) *ir.Node { return ir.Substitution{noise[0]: z}.Of(draw) }
}

func (l limited) truncated() *ir.Law {
	lower, upper := l.support()
	if l.law.Name == "flat" {
		if lower != nil && upper != nil {
			return uniform(lower, upper)
		}
		return flat(l.shape, lower, upper)
	}
	l.requireTails()
	from, to := l.before(l.lower), l.upper
	logMass := l.logMass(from, to)
	logMass = logMass.Require(l.g.Number(math.Inf(-1)).Less(logMass), "the law has no probability between the limits of truncate")
	law := ir.Law{
		Name: "truncated " + l.law.Name, Shape: l.shape, Lower: lower, Upper: upper, Discrete: l.law.Discrete,
		LogDensity:  func(x *ir.Node) *ir.Node { return l.law.LogDensity(x).Sub(logMass) },
		LogCDF:      func(x *ir.Node) *ir.Node { return l.logMass(from, x).Sub(logMass) },
		LogSurvival: func(x *ir.Node) *ir.Node { return l.logMass(x, to).Sub(logMass) },
	}
	if l.law.Normal {
		law.Mean, law.Variance = l.truncatedMoments(logMass)
	}
	whole := fromNormalOf(l.law)
	return completed(l.g, law, func(z *ir.Node) *ir.Node {
		// These are the whole law's log probabilities below and above the draw.
		below, above := special.LogNormalCDF(z).Add(logMass), special.LogNormalCDF(z.Neg()).Add(logMass)
		if from != nil {
			below = logSum(below, l.law.LogCDF(from))
		}
		if to != nil {
			above = logSum(above, l.law.LogSurvival(to))
		}
		low := below.Less(above).Hold()
		score := special.NormalQuantileOfLog(ir.Select(low, below, above))
		return l.clamp(whole(ir.Select(low, score, score.Neg())))
	})
}

func (l limited) censored() *ir.Law {
	l.requireTails()
	law := ir.Law{
		Name: "censored " + l.law.Name, Shape: l.shape, Discrete: true,
		LogDensity: func(x *ir.Node) *ir.Node {
			logP := l.law.LogDensity(x)
			if l.lower != nil {
				logP = ir.Select(x.Equal(l.lower), l.law.LogCDF(l.lower), logP)
			}
			if l.upper != nil {
				logP = ir.Select(x.Equal(l.upper), l.law.LogSurvival(l.before(l.upper)), logP)
			}
			return logP
		},
		LogCDF: l.law.LogCDF, LogSurvival: l.law.LogSurvival,
		Lower: l.lower, Upper: l.upper,
	}
	if l.law.Lower != nil {
		law.Lower = l.clamp(l.law.Lower)
	}
	if l.law.Upper != nil {
		law.Upper = l.clamp(l.law.Upper)
	}
	if l.law.Normal {
		law.Mean, law.Variance = l.censoredMoments()
	}
	whole := fromNormalOf(l.law)
	return completed(l.g, law, func(z *ir.Node) *ir.Node { return l.clamp(whole(z)) })
}
