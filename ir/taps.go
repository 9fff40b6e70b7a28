package ir

// maxTaps bounds the entries of noise that one entry of a result may read.
const maxTaps = 32

// Tap is Weight times the entry of noise that has the number Position. Position 0 stands for none.
type Tap struct{ Position, Weight *Node }

// Taps writes the random part of n, which must be affine in its noise, as a sum of a few taps: the sparse
// rows of its Jacobian. positions numbers the entries of each Noise leaf, from 1. It returns nil if n does more than
// pick, weigh and add a few entries.
func Taps(n *Node, positions Substitution) []Tap {
	of := map[*Node][]Tap{}
	for _, m := range Behind(Noise, n) {
		if m.IsLeaf() {
			of[m] = []Tap{{positions[m], m.Graph.Number(1)}}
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
