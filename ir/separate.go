package ir

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// maxTerms bounds how far products of sums are multiplied out.
	maxTerms = 24
	// maxFixedTerms is the bound for values that are not random, where little is gained.
	maxFixedTerms = 6
	// maxOffset is how many times its own range an inner may lie from 0 and still be multiplied out as it
	// is. Taking the offset from an exponential costs it its closed form, so that may lie farther.
	maxOffset, maxExponentialOffset = 10, 300
	// maxExponent bounds the part of an exponent that is split off. Fourth powers of e⁶⁰ are still finite.
	maxExponent = 60
)

// Separate pulls parameters and inputs out of random computations, wherever linearity allows: it
// writes values as Σ outer·inner, where no outer is random and no inner moves, and pushes linear maps
// through to the inners. (f − θ)² under a linear map L becomes L(f²) − 2θ·L(f) + θ²·L(1), so that one
// pass over the draws serves every θ.
func Separate(outputs ...*Node) []*Node {
	s := separator{map[*Node]expansion{}, newProbe()}
	for _, n := range Behind(Moving, outputs...) {
		s.known[n] = s.expand(n)
	}
	return mapped(outputs, s.finish)
}

// expansion is a node as a sum of terms, and the node that its users should take.
type expansion struct {
	terms terms
	value *Node
	// gained says that the terms spare work, because a linear map was pushed through them.
	gained bool
}

type separator struct {
	known map[*Node]expansion
	probe *probe
}

func (s separator) of(n *Node) expansion {
	if e, ok := s.known[n]; ok {
		return e
	}
	return expansion{terms: terms{wholeTerm(n)}, value: n}
}

// finish writes an output as its terms. The parts of a list separate, or fail to, one by one.
func (s separator) finish(n *Node) *Node {
	switch n.Op.(type) {
	case concat, reshape:
		if n.DependsOn(Moving) {
			return n.With(mapped(n.Args, s.finish)...)
		}
	}
	e := s.of(n)
	if e.terms.mixed() || !n.DependsOn(Random) {
		return e.value
	}
	return e.terms.sum().Expand(n.Shape...)
}

func (s separator) expand(n *Node) expansion {
	if n.IsLeaf() || !n.DependsOn(Random) && len(n.Shape) == 0 {
		return s.of(n)
	}
	e := expansion{value: n}
	if args := mapped(n.Args, func(arg *Node) *Node { return s.of(arg).value }); !slices.Equal(args, n.Args) {
		e.value = n.With(args...)
	}
	limit := maxTerms
	if !n.DependsOn(Random) {
		limit = maxFixedTerms
	}
	e.terms = s.termsOf(n).gathered(func(t term) bool { return t.inner.IsConstant() && !t.inner.is(1) })
	if len(e.terms) > limit {
		e.terms = e.terms.gathered(anyTerm)
	}
	if len(e.terms) == 0 || len(e.terms) > limit {
		e.terms = terms{wholeTerm(e.value)}
		return e
	}
	for _, arg := range n.Args {
		e.gained = e.gained || s.of(arg).gained
	}
	if !n.IsPointwise() && !e.terms.mixed() {
		e.gained = e.gained || n.Cost() > 4*float64(len(e.terms))*n.Shape.volume()
	}
	if e.gained {
		e.value = e.terms.sum().Expand(n.Shape...)
	}
	return e
}

// termsOf returns nil if n does not separate.
func (s separator) termsOf(n *Node) terms {
	switch _, unary := n.Op.(unaryOp); {
	case n.Op == opAdd || n.Op == opSub:
		return s.ofSum(n)
	case n.isProduct() || n.Op == opDiv:
		return s.ofProduct(n)
	case n.Exponent() != nil:
		return s.ofExponential(n)
	case unary:
		return s.ofHomogeneous(n)
	}
	return s.ofLinear(n)
}

func (s separator) ofSum(n *Node) terms {
	ts := slices.Clone(s.of(n.Args[0]).terms)
	for _, t := range s.of(n.Args[1]).terms {
		if n.Op == opSub {
			t.outer = t.outer.Neg()
		}
		ts = ts.plus(t)
	}
	return ts
}

// ofProduct multiplies out a product, quotient or contraction.
func (s separator) ofProduct(n *Node) terms {
	left, right := s.along(n, 0), s.along(n, 1)
	if n.Op == opDiv && len(right) > 1 || (left.mixed() || right.mixed()) && min(len(left), len(right)) > 1 {
		right = terms{wholeTerm(s.of(n.Args[1]).value)}
	}
	if min(len(left), len(right)) > 1 {
		left, right = s.centred(left), s.centred(right)
	}
	var ts terms
	for _, a := range left {
		for _, b := range right {
			if a.outer.Shape.With(b.outer.Shape...).Meets(n.along()) {
				return nil
			}
			outer := a.outer.Mul(b.outer)
			if n.Op == opDiv || n.Op == opScale {
				outer = n.With(a.outer, b.outer)
			}
			ts = ts.plus(term{outer, n.With(a.inner, b.inner), a.padded || b.padded || n.Op == opScale})
		}
	}
	return ts
}

// centred takes large offsets out of the inners, so that they cancel before the sum is multiplied out
// and not after: (f + 10⁶ − θ)² is to become f² + 2f·(10⁶ − θ) + (10⁶ − θ)².
func (s separator) centred(ts terms) terms {
	var centred terms
	for _, t := range ts {
		least, greatest := s.probe.extent(t.inner)
		middle, bound := (least+greatest)/2, float64(maxOffset)
		if t.inner.Exponent() != nil {
			bound = maxExponentialOffset
		}
		if !t.inner.is(1) && math.Abs(middle) > bound*(greatest-least) {
			centred = centred.plus(term{outer: t.outer, inner: t.inner.Graph.Number(middle)})
			t.inner = t.inner.Plus(-middle)
		}
		centred = centred.plus(t)
	}
	return centred
}

// along returns an argument's terms. An outer that varies along a short list that n acts on, such as
// a list of coefficients, is split into its entries.
func (s separator) along(n *Node, arg int) terms {
	var ts terms
	for _, t := range s.of(n.Args[arg]).terms {
		dims := t.outer.Shape.Within(n.along())
		if len(dims) != 1 || dims[0].Kind != Listed || dims[0].Len > maxTerms || n.Cost() <= 2*n.Shape.volume() {
			ts = append(ts, t)
			continue
		}
		positions := n.Graph.Tabulate(dims[0], func(i int) float64 { return float64(i) })
		for k := range dims[0].Len {
			ts = append(ts, term{t.outer.Pick(dims[0], k), t.inner.Scale(positions.Equal(n.Graph.Number(float64(k)))), true})
		}
	}
	return ts
}

// ofExponential uses exp(a + b) = exp(a + c)·exp(b − c), with a number c that keeps the second factor
// near 1. The first then overflows only where the whole does.
func (s separator) ofExponential(n *Node) terms {
	outer, inner := n.Graph.Number(0), n.Graph.Number(0)
	for _, t := range s.of(n.Args[0]).terms {
		switch {
		case t.inner.is(1):
			outer = outer.Add(t.outer)
		case t.outer.IsConstant() && !t.mixed():
			inner = inner.Add(t.value())
		default:
			return nil
		}
	}
	switch least, greatest := s.probe.extent(inner); {
	case !(greatest-least <= maxExponent):
		return nil
	case max(greatest, -least) > maxExponent:
		outer, inner = outer.Plus(greatest), inner.Plus(-greatest)
	}
	return terms{{outer: outer.Exp(), inner: inner.Exp()}}
}

// ofHomogeneous splits the absolute value of one term, and its root or logarithm if the inner is positive.
func (s separator) ofHomogeneous(n *Node) terms {
	ts := s.of(n.Args[0]).terms
	if len(ts) != 1 || ts.mixed() {
		return nil
	}
	switch t, positive := ts[0], ts[0].inner.Exponent() != nil; {
	case n.Op == unaryOp(vec.Abs), n.Op == unaryOp(vec.Sqrt) && positive:
		return terms{{n.With(t.outer), n.With(t.inner), t.padded}}
	case n.Op == unaryOp(vec.Log) && positive:
		return terms{wholeTerm(t.outer.Log())}.plus(wholeTerm(t.inner.Log()))
	}
	return nil
}

// ofLookup pulls a single number out of a lookup at positions that move. The rest does not separate.
func (s separator) ofLookup(n *Node) terms {
	ts := s.of(n.Args[0]).terms
	if _, lookup := n.Op.(take); !lookup || len(ts) != 1 || len(ts[0].outer.Shape) > 0 || !ts[0].inner.DependsOn(Random) {
		return nil
	}
	return terms{{ts[0].outer, n.With(ts[0].inner, s.of(n.Args[1]).value), ts[0].padded}}
}

// ofLinear applies a linear op, whose coefficients do not move, once for each distinct outer.
func (s separator) ofLinear(n *Node) terms {
	if _, repeats := n.Op.(broadcast); repeats {
		return s.of(n.Args[0]).terms
	}
	for i, arg := range n.Args {
		if !n.linearIn(i) && arg.DependsOn(Moving) {
			return s.ofLookup(n)
		}
	}
	var outers []*Node // nil collects the terms that do not separate
	inners, padded := map[*Node][]*Node{}, false
	for i := range n.Args {
		if !n.linearIn(i) {
			continue
		}
		for _, t := range s.along(n, i) {
			if t.mixed() || t.outer.Shape.Meets(n.along()) {
				t = term{inner: t.value()}
			} else {
				t = t.bare()
			}
			if inners[t.outer] == nil {
				outers, inners[t.outer] = append(outers, t.outer), make([]*Node, len(n.Args))
			}
			inners[t.outer][i], padded = Accumulate(inners[t.outer][i], t.inner), padded || t.padded
		}
	}
	if len(outers) > maxTerms {
		return nil
	}
	switch n.Op.(type) {
	case concat, selectOp:
		padded = true
	}
	var ts terms
	for _, outer := range outers {
		image := LinearTangent(n, inners[outer])
		if outer == nil {
			ts = ts.plus(wholeTerm(image))
		} else {
			ts = ts.plus(term{outer, image, padded})
		}
	}
	return ts
}
