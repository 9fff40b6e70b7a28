package ir

// maxTaps bounds the entries of noise that one entry of a result may read.
const maxTaps = 32

// Tap is Weight times the entry of noise that has the number Position. Position 0 stands for none.
type Tap struct{ Position, Weight *Node }

// Tapper is a [Linear] op in which each entry of the result reads a few entries of the argument.
type Tapper interface {
	// Carry returns what a tap of the argument adds to the result, or nil if that is not a few taps.
	Carry(r Tap) []Tap
}

// Recurrence is an op that may run y[i] = x[i] + factor[i]·y[i−1] along a dimension, with the arguments x and factor.
type Recurrence interface {
	// Along returns that dimension, or nil.
	Along() *Dim
}

// Taps writes the random part of n, which must be affine in its noise, as a sum of a few taps: the sparse
// rows of its Jacobian. own has a tap for each Noise leaf, and for any other node that stands for itself. It returns
// nil if n does more than pick, weigh and add a few entries of those.
func Taps(n *Node, own map[*Node]Tap) []Tap {
	of := map[*Node][]Tap{}
	for _, m := range Behind(Noise, n) {
		if tap, ok := own[m]; ok {
			of[m] = []Tap{tap}
			continue
		}
		for i, arg := range m.Args {
			for _, r := range of[arg] {
				moved := m.carry(i, r)
				if of[m] = append(of[m], moved...); moved == nil || len(of[m]) > maxTaps {
					return nil
				}
			}
		}
	}
	return of[n]
}

// carry returns what a tap of one argument adds to n, or nil if that is not a few taps.
func (n *Node) carry(arg int, r Tap) (taps []Tap) {
	through := func(x *Node) *Node {
		d := make([]*Node, len(n.Args))
		d[arg] = x.Expand(n.Args[arg].Shape...)
		return orZero(tangentOf(n, d), n)
	}
	switch op := n.Op.(type) {
	case binaryOp, selectOp:
		return []Tap{{r.Position, through(r.Weight)}}
	case broadcast, reshape, slice, concat, take:
		return []Tap{{through(r.Position), through(r.Weight)}}
	case Tapper:
		return op.Carry(r)
	case contract:
		if op.dims.Size() > maxTaps {
			return nil
		}
		weights := r.Weight.Mul(n.Args[1-arg]).Entries(*op.dims)
		for i, position := range r.Position.Entries(*op.dims) {
			taps = append(taps, Tap{position, weights[i]})
		}
	}
	return taps
}
