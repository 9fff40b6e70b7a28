package simd

import (
	"math"
	"slices"
)

// Rounder rounds a value below 2⁵¹ in size when added to it. The integer
// then stands in the low bits of the sum.
const Rounder = 0x1.8p52

// Add returns a + b.
func (u *Unit) Add(a, b V) V { return u.Op("VADDPD", b, a) }

// Sub returns a − b.
func (u *Unit) Sub(a, b V) V { return u.Op("VSUBPD", b, a) }

// Mul returns a·b.
func (u *Unit) Mul(a, b V) V { return u.Op("VMULPD", b, a) }

// Div returns a/b.
func (u *Unit) Div(a, b V) V { return u.Op("VDIVPD", b, a) }

// Sqrt returns √a.
func (u *Unit) Sqrt(a V) V { return u.Op("VSQRTPD", a) }

// Floor rounds a down.
func (u *Unit) Floor(a V) V { return u.Op(u.pick("VRNDSCALEPD", "VROUNDPD"), immediate(9), a) }

// AtMost returns limit where limit < x, and else x, even if it is NaN.
func (u *Unit) AtMost(x, limit V) V { return u.Op("VMINPD", x, limit) }

// AtLeast returns limit where limit > x, and else x, even if it is NaN.
func (u *Unit) AtLeast(x, limit V) V { return u.Op("VMAXPD", x, limit) }

// Neg returns −a.
func (u *Unit) Neg(a V) V { return u.Xor(a, u.Bits(1<<63)) }

// Abs returns |a|.
func (u *Unit) Abs(a V) V { return u.And(a, u.Bits(1<<63-1)) }

// Sign returns the sign bit of a.
func (u *Unit) Sign(a V) V { return u.And(a, u.Bits(1<<63)) }

// MulAdd returns a·b + c, rounded once.
func (u *Unit) MulAdd(a, b, c V) V { return u.AddProduct(u.Clone(c, ways(a, b, c)), a, b) }

// AddProduct adds a·b to sum in place, and returns sum.
func (u *Unit) AddProduct(sum, a, b V) V { return u.update("VFMADD231PD", sum, b, a) }

// SubProduct takes a·b from sum in place, and returns sum.
func (u *Unit) SubProduct(sum, a, b V) V { return u.update("VFNMADD231PD", sum, b, a) }

// ScaleAdd sets x to x·a + b in place, and returns x.
func (u *Unit) ScaleAdd(x, a, b V) V { return u.update("VFMADD213PD", x, b, a) }

// Polynomial returns c[0] + c[1]·x + c[2]·x² + … by Horner's rule. AVX2 has too few ways to hide
// the latency of a long one, so there its even and odd terms are summed side by side.
func (u *Unit) Polynomial(x V, c ...float64) V {
	if long := 16; !u.wide() && len(c) > long {
		return u.evenAndOdd(x, c)
	}
	sum := u.Clone(u.Const(c[len(c)-1]), len(x))
	for i := len(c) - 2; i >= 0; i-- {
		u.ScaleAdd(sum, x, u.Const(c[i]))
	}
	return sum
}

func (u *Unit) evenAndOdd(x V, c []float64) V {
	var sums [2]V
	square := u.Mul(x, x)
	for i, coefficient := range slices.Backward(c) {
		if sums[i%2] == nil {
			sums[i%2] = u.Clone(u.Const(coefficient), len(x))
		} else {
			u.ScaleAdd(sums[i%2], square, u.Const(coefficient))
		}
	}
	return u.AddProduct(sums[0], sums[1], x)
}

// Sums returns the sums over the lanes of a, b, c and d, of one way each, in
// its first four lanes. All four are added in the same order.
func (u *Unit) Sums(a, b, c, d V) V {
	pairs := func(a, b V) V { return u.Add(u.Op("VUNPCKLPD", b, a), u.Op("VUNPCKHPD", b, a)) }
	fold := func(opcode string, even, odd int, a, b V) V {
		return u.Add(u.Op(opcode, immediate(even), b, a), u.Op(opcode, immediate(odd), b, a))
	}
	if !u.wide() {
		return fold("VPERM2F128", 0x20, 0x31, pairs(a, b), pairs(c, d))
	}
	halves := fold("VSHUFF64X2", 0x88, 0xdd, pairs(a, b), pairs(c, d))
	return fold("VSHUFF64X2", 0x88, 0xdd, halves, halves)
}

// Ldexp returns x·2ᵏ for x near 1 and whole k with |k| < 2000.
func (u *Unit) Ldexp(x, k V) V {
	if u.wide() {
		return u.Op("VSCALEFPD", k, x)
	}
	// Two factors, since 2ᵏ itself may be out of range.
	const biased = Rounder + 1023
	half := u.MulAdd(k, u.Const(0.5), u.Const(biased))
	rest := u.Add(u.Sub(k, half), u.Const(2*biased))
	return u.Mul(u.Mul(x, u.ShiftLeft(half, 52)), u.ShiftLeft(rest, 52))
}

// Frexp returns m in [¾, 1½) and whole k with x = m·2ᵏ. Where x is 0, +Inf,
// negative or NaN, k + log m is log x all the same.
func (u *Unit) Frexp(x V) (m, k V) {
	m, k = u.FrexpNormal(x)
	if u.wide() {
		return m, k
	}
	u.IfAny(u.Either(u.Compare(x, notAtLeast, u.Const(0x1p-1022)), u.Compare(x, Equal, u.Const(math.Inf(1)))), func() {
		for w := range x {
			u.mendFrexp(x[w:w+1], m[w:w+1], k[w:w+1])
		}
	})
	return m, k
}

// FrexpNormal is [Unit.Frexp] for positive normal numbers.
func (u *Unit) FrexpNormal(x V) (m, k V) {
	if u.wide() {
		m = u.Op("VGETMANTPD", immediate(0xf), x)
		return m, u.Sub(u.Op("VGETEXPPD", x), u.Op("VGETEXPPD", m))
	}
	const fraction, threeQuarters = 1<<52 - 1, 0x3fe8 << 48
	shifted := u.AddInt(x, u.Bits(1<<51))
	m = u.AddInt(u.And(shifted, u.Bits(fraction)), u.Bits(threeQuarters))
	return m, u.Sub(u.Or(u.ShiftRight(shifted, 52), u.Const(0x1p52)), u.Const(0x1p52+1023))
}

// mendFrexp corrects m and k where x is not a positive normal number.
func (u *Unit) mendFrexp(x, m, k V) {
	small := u.Compare(x, Less, u.Const(0x1p-1022))
	scaledM, scaledK := u.FrexpNormal(u.Mul(x, u.Const(0x1p54)))
	u.Set(m, u.Select(small, scaledM, m))
	u.Set(k, u.Select(small, u.Sub(scaledK, u.Const(54)), k))
	u.Set(k, u.Select(u.Compare(x, Equal, u.Zero(1)), u.Const(math.Inf(-1)), k))
	u.Set(k, u.Select(u.Compare(x, Equal, u.Const(math.Inf(1))), x, k))
	u.Set(k, u.Select(u.Compare(x, notAtLeast, u.Zero(1)), u.Const(math.NaN()), k))
}

// Relation is a comparison. NaN is neither equal to, less nor greater than anything.
type Relation int

// The relations, by their codes in VCMPPD.
const (
	Equal      Relation = 0x00
	Unordered  Relation = 0x03 // either side is NaN
	Less       Relation = 0x11
	LessEqual  Relation = 0x12
	Greater    Relation = 0x1e
	notAtLeast Relation = 0x19
)

// Compare returns where a stands in relation r to b. AVX-512 has seven
// registers for masks, and each way takes one.
func (u *Unit) Compare(a V, r Relation, b V) Mask {
	return Mask(u.apply(u.predicate, "VCMPPD", immediate(int(r)), b, a))
}

// SignSet returns where the top bit of a is set.
func (u *Unit) SignSet(a V) Mask {
	if u.wide() {
		return Mask(u.apply(u.predicate, "VPMOVQ2M", a))
	}
	return Mask(a)
}

// Either returns where a or b holds.
func (u *Unit) Either(a, b Mask) Mask {
	return Mask(u.apply(u.predicate, u.pick("KORB", "VORPD"), V(b), V(a)))
}

// Select returns yes where m holds, and no elsewhere.
func (u *Unit) Select(m Mask, yes, no V) V {
	if u.wide() {
		return u.Op("VBLENDMPD", yes, no, V(m))
	}
	return u.Op("VBLENDVPD", V(m), yes, no)
}
