package ir

import "slices"

const (
	// maxTerms bounds how far products of sums are multiplied out.
	maxTerms = 24
	// maxFixedTerms is the bound for values that are not random, where cancellation costs accuracy
	// and little is gained.
	maxFixedTerms = 4
)

// Separate pulls parameters and inputs out of random computations, wherever linearity allows: it
// writes values as Σ outer·inner, where no outer is random and no inner moves, and pushes linear maps
// through to the inners. (f − θ)² under a linear map L becomes L(f²) − 2θ·L(f) + θ²·L(1), so that one
// pass over the draws serves every θ.
func Separate(outputs ...*Node) []*Node {
	s := separator{}
	for _, n := range Behind(Moving, outputs...) {
		s[n] = s.expand(n)
	}
	return mapped(outputs, func(n *Node) *Node {
		e := s.of(n)
		if !slices.ContainsFunc(e.terms, term.mixed) {
			return e.terms.sum().Expand(n.Shape...)
		}
		return e.value
	})
}

// term is outer·inner. Where separation failed, the inner moves too.
type term struct{ outer, inner *Node }

func (t term) mixed() bool { return t.inner.DependsOn(Moving) }

type terms []term

// wholeTerm returns n as one term.
func wholeTerm(n *Node) term {
	if _, literal := n.Literal(); literal || n.DependsOn(Moving) && !n.DependsOn(Random) {
		return term{n.compact(), n.Graph.Number(1)}
	}
	factor, rest := n.compact().splitFactor()
	return term{n.Graph.Number(factor), rest}
}

func (ts terms) sum() *Node {
	var total *Node
	for _, t := range ts {
		total = Accumulate(total, t.outer.Mul(t.inner))
	}
	return total
}

// plus adds a term, merging it with one that has the same inner.
func (ts terms) plus(t term) terms {
	if _, literal := t.inner.Literal(); literal {
		t = term{t.outer.Mul(t.inner.compact()), t.inner.Graph.Number(1)}
	}
	if i := slices.IndexFunc(ts, func(u term) bool { return u.inner == t.inner }); i >= 0 {
		ts[i].outer = ts[i].outer.Add(t.outer)
		return ts
	}
	return append(ts, t)
}

// expansion is a node as a sum of terms, and the node that its users should take.
type expansion struct {
	terms terms
	value *Node
	// gained says that the terms spare work, because a linear map was pushed through them.
	gained bool
}

type separator map[*Node]expansion

func (s separator) of(n *Node) expansion {
	if e, ok := s[n]; ok {
		return e
	}
	return expansion{terms: terms{wholeTerm(n)}, value: n}
}

func (s separator) expand(n *Node) expansion {
	if n.IsLeaf() || !n.DependsOn(Random) && len(n.Shape) == 0 {
		return s.of(n)
	}
	e := expansion{value: n}
	if args := mapped(n.Args, func(arg *Node) *Node { return s.of(arg).value }); !slices.Equal(args, n.Args) {
		e.value = n.With(args...)
	}
	switch {
	case n.Op == opAdd || n.Op == opSub:
		e.terms = s.ofSum(n)
	case n.isProduct() || n.Op == opDiv:
		e.terms = s.ofProduct(n)
	case n.Exponent() != nil:
		e.terms = s.ofExponential(n)
	default:
		e.terms = s.ofLinear(n)
	}
	limit := maxTerms
	if !n.DependsOn(Random) {
		limit = maxFixedTerms
	}
	if len(e.terms) == 0 || len(e.terms) > limit {
		e.terms = terms{wholeTerm(e.value)}
		return e
	}
	for _, arg := range n.Args {
		e.gained = e.gained || s.of(arg).gained
	}
	if !n.IsPointwise() && !slices.ContainsFunc(e.terms, term.mixed) {
		e.gained = e.gained || n.Cost() > 4*float64(len(e.terms))*n.Shape.volume()
	}
	if e.gained {
		e.value = e.terms.sum().Expand(n.Shape...)
	}
	return e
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
	tangled := slices.ContainsFunc(slices.Concat(left, right), term.mixed)
	if n.Op == opDiv && len(right) > 1 || tangled && min(len(left), len(right)) > 1 {
		right = terms{wholeTerm(s.of(n.Args[1]).value)}
	}
	var ts terms
	for _, a := range left {
		for _, b := range right {
			if a.outer.Shape.With(b.outer.Shape...).Meets(n.along()) {
				return nil
			}
			outer := a.outer.Mul(b.outer)
			if n.Op == opDiv {
				outer = a.outer.Div(b.outer)
			}
			ts = ts.plus(term{outer, n.With(a.inner, b.inner)})
		}
	}
	return ts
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
		for k := range dims[0].Len {
			only := n.Graph.Tabulate(dims[0], func(i int) float64 { return float64(i) }).Equal(n.Graph.Number(float64(k)))
			ts = append(ts, term{t.outer.Pick(dims[0], k), t.inner.Mul(only)})
		}
	}
	return ts
}

// ofExponential uses exp(a + b) = exp(a)·exp(b).
func (s separator) ofExponential(n *Node) terms {
	outer, inner := n.Graph.Number(0), n.Graph.Number(0)
	for _, t := range s.of(n.Args[0]).terms {
		switch {
		case t.inner.is(1):
			outer = outer.Add(t.outer)
		case t.outer.IsConstant() && !t.mixed():
			inner = inner.Add(t.outer.Mul(t.inner))
		default:
			return nil
		}
	}
	return terms{{outer.Exp(), inner.Exp()}}
}

// ofLinear applies a linear op, whose coefficients do not move, once for each distinct outer.
func (s separator) ofLinear(n *Node) terms {
	if _, repeats := n.Op.(broadcast); repeats {
		return s.of(n.Args[0]).terms
	}
	for i, arg := range n.Args {
		if !n.linearIn(i) && arg.DependsOn(Moving) {
			return nil
		}
	}
	var outers []*Node // nil collects the terms that do not separate
	inners := map[*Node][]*Node{}
	for i := range n.Args {
		if !n.linearIn(i) {
			continue
		}
		for _, t := range s.along(n, i) {
			if t.mixed() || t.outer.Shape.Meets(n.along()) {
				t = term{nil, t.outer.Mul(t.inner)}
			} else {
				factor, rest := t.outer.splitFactor()
				if rest.IsConstant() {
					rest, t.inner = n.Graph.Number(1), rest.Mul(t.inner)
				}
				t = term{rest, t.inner.Times(factor)}
			}
			if inners[t.outer] == nil {
				outers, inners[t.outer] = append(outers, t.outer), make([]*Node, len(n.Args))
			}
			inners[t.outer][i] = Accumulate(inners[t.outer][i], t.inner)
		}
	}
	var ts terms
	for _, outer := range outers {
		image := LinearTangent(n, inners[outer])
		if outer == nil {
			ts = ts.plus(wholeTerm(image))
		} else {
			ts = ts.plus(term{outer, image})
		}
	}
	return ts
}
