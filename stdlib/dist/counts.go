package dist

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

func countFunctions() []*ir.Function {
	p := ir.Param{Name: "p"}
	return []*ir.Function{
		function("bernoulli", "1 with probability `p`, and otherwise 0.", "bernoulli(theta)",
			func(a []*ir.Node) *ir.Law { return bernoulli(a[0]) }, p),
		function("binomial", "The number of successes in `n` trials that each succeed with probability `p`.", "binomial(25, theta)",
			func(a []*ir.Node) *ir.Law { return binomial(a[0], a[1]) }, ir.Param{Name: "n"}, p),
		function("poisson", "The Poisson law with mean `rate`.", "poisson(10 * theta)",
			func(a []*ir.Node) *ir.Law { return poisson(a[0]) }, ir.Param{Name: "rate"}),
	}
}

// chance is a probability, with its complement and their logarithms.
type chance struct{ p, q, logP, logQ *ir.Node }

// chanceOf works from the log odds if p is their logistic function, since 1 − p rounds to 0 at log
// odds of 37.
func chanceOf(p *ir.Node, law string) chance {
	if odds := oddsBehind(p); odds != nil {
		logP := odds.Neg().Softplus().Neg()
		return chance{p, odds.Neg().Logistic(), logP, logP.Sub(odds)}
	}
	p = p.Require(within(p, p.Graph.Number(0), p.Graph.Number(1)), "the p of "+law+" must be from 0 to 1")
	return chance{p, complement(p), p.Log(), p.Neg().Log1p()}
}

// oddsBehind returns x if p is logistic(x), or was written out as 1/(1 + exp(−x)). Otherwise it returns nil.
func oddsBehind(p *ir.Node) *ir.Node {
	const depth = 4 // how far behind p each form has its argument
	for _, x := range behind(p, depth) {
		if x.Logistic() == p {
			return x
		} else if x.Exp().Plus(1).Reciprocal() == p {
			return x.Neg()
		}
	}
	return nil
}

// behind returns the nodes within so many steps of n.
func behind(n *ir.Node, depth int) (nodes []*ir.Node) {
	for i := 0; i < len(n.Args) && depth > 0; i++ {
		nodes = append(append(nodes, n.Args[i]), behind(n.Args[i], depth-1)...)
	}
	return nodes
}

func isWhole(x *ir.Node) *ir.Node { return x.Floor().Equal(x) }

func logFactorial(k *ir.Node) *ir.Node { return special.LogGamma(k.Plus(1)) }

func bernoulli(p *ir.Node) *ir.Law {
	g, c := p.Graph, chanceOf(p, "bernoulli")
	return completed(g, ir.Law{
		Name: "bernoulli", Shape: p.Shape, Discrete: true, Lower: g.Number(0), Upper: g.Number(1),
		Mean: c.p, Variance: c.p.Mul(c.q),
		LogDensity:  func(k *ir.Node) *ir.Node { return onlyIf(isWhole(k), ir.Select(k, c.logP, c.logQ)) },
		LogCDF:      func(*ir.Node) *ir.Node { return c.logQ },
		LogSurvival: func(*ir.Node) *ir.Node { return c.logP },
	}, func(z *ir.Node) *ir.Node { return c.p.NormalQuantile().Neg().Less(z) })
}

func binomial(n, p *ir.Node) *ir.Law {
	g, shape, c := p.Graph, ir.Joined(n, p), chanceOf(p, "binomial")
	n = n.Require(nonNegative(n).Mul(isWhole(n)), "the n of binomial must be a whole number, 0 or more")
	law := ir.Law{
		Name: "binomial", Shape: shape, Discrete: true, Lower: g.Number(0), Upper: n,
		Mean: n.Mul(c.p), Variance: n.Mul(c.p).Mul(c.q),
		LogDensity: func(k *ir.Node) *ir.Node {
			ways := logFactorial(n).Sub(logFactorial(k)).Sub(logFactorial(n.Sub(k)))
			return k.Scale(c.logP).Add(n.Sub(k).Scale(c.logQ)).Add(onlyIf(isWhole(k), ways))
		},
	}
	law.LogCDF, law.LogSurvival = tailsOf(func(x *ir.Node) *ir.Node {
		return special.Beta.Odds(c.logP.Sub(c.logQ), x.Floor().Plus(1), n.Sub(x.Floor())).Neg()
	})
	return completed(g, law, func(z *ir.Node) *ir.Node { return special.BinomialQuantile(z, n, c.p) })
}

func poisson(rate *ir.Node) *ir.Law {
	g, checked := rate.Graph, rate.Require(nonNegative(rate), "the rate of poisson must not be negative")
	law := ir.Law{
		Name: "poisson", Shape: rate.Shape, Discrete: true, Lower: g.Number(0), Mean: checked, Variance: checked,
		LogDensity: func(k *ir.Node) *ir.Node {
			return k.Scale(rate.Log()).Sub(checked).Add(onlyIf(isWhole(k), logFactorial(k).Neg()))
		},
	}
	law.LogCDF, law.LogSurvival = tailsOf(func(x *ir.Node) *ir.Node { return special.Gamma.Odds(checked.Log(), x.Floor().Plus(1)).Neg() })
	return completed(g, law, func(z *ir.Node) *ir.Node { return special.PoissonQuantile(z, checked) })
}
