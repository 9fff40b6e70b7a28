package dist

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

// edge is a limit of a normal law, in standard units.
type edge struct {
	at     *ir.Node
	inward float64 // 1 for the lower limit, −1 for the upper
}

func (l limited) standardised(x *ir.Node) *ir.Node {
	return x.Sub(l.law.Mean).Div(l.law.Variance.Sqrt())
}

func (l limited) edges() []edge {
	var edges []edge
	if l.lower != nil {
		edges = append(edges, edge{l.standardised(l.lower), 1})
	}
	if l.upper != nil {
		edges = append(edges, edge{l.standardised(l.upper), -1})
	}
	return edges
}

// partialMoments returns the integrals of z·φ(z) and (z² − 1)·φ(z) between the limits, over exp(logUnit).
func (l limited) partialMoments(logUnit *ir.Node) (first, second *ir.Node) {
	for _, e := range l.edges() {
		height := special.LogNormalDensity(e.at).Sub(logUnit).Exp().Times(e.inward)
		first, second = ir.Accumulate(first, height), ir.Accumulate(second, height.Scale(e.at))
	}
	return first, second
}

func (l limited) inOwnUnits(mean, variance *ir.Node) (_, _ *ir.Node) {
	return l.law.Mean.Add(mean.Mul(l.law.Variance.Sqrt())), variance.Mul(l.law.Variance)
}

func (l limited) truncatedMoments(logMass *ir.Node) (mean, variance *ir.Node) {
	first, second := l.partialMoments(logMass)
	return l.inOwnUnits(first, second.Plus(1).Sub(first.Square()))
}

// censoredMoments works about the median c, so that the variance keeps its digits when nearly all
// values are censored. The result does not depend on c.
func (l limited) censoredMoments() (mean, variance *ir.Node) {
	c, mass := l.standardised(l.clamp(l.law.Mean)).Hold(), l.logMass(l.lower, l.upper).Exp()
	first, second := l.partialMoments(l.g.Number(0))
	first, second = first.Sub(c.Mul(mass)), second.Sub(c.Mul(first).Times(2)).Add(c.Square().Plus(1).Mul(mass))
	for _, e := range l.edges() {
		offset, atom := e.at.Sub(c), e.at.Times(e.inward).NormalCDF()
		first, second = first.Add(atom.Scale(offset)), second.Add(atom.Scale(offset.Square()))
	}
	return l.inOwnUnits(c.Add(first), second.Sub(first.Square()))
}
