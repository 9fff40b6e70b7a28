package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func init() { files["unary"] = unary }

// exactUnaries are the first of vec.UnaryOp, which take one instruction each.
var exactUnaries = []formula{
	ofOne((*simd.Unit).Neg), ofOne((*simd.Unit).Abs), ofOne((*simd.Unit).Sqrt), ofOne((*simd.Unit).Floor),
}

// unary emits the functions of vec.UnaryOp. Sin and Cos pass huge arguments
// through unchanged, and report that in the result.
func unary(f *simd.File) {
	f.Kernel("unarySIMD", "(op int, dst, src *float64, n int) (skipped int)", func(u *simd.Unit) {
		dst, src, skipped := u.Arg("dst"), u.Arg("src"), u.Move(operand.U32(0))
		circular := func(f func(*simd.Unit, simd.V) simd.V) formula {
			return ofOne(func(u *simd.Unit, x simd.V) simd.V {
				y := f(u, x)
				huge := u.Compare(u.Abs(x), simd.Greater, u.Const(0x1p28))
				u.IfAny(huge, func() {
					u.Set(y, u.Select(huge, x, y))
					u.MOVQ(operand.U32(1), skipped)
				})
				return y
			})
		}
		formulas := append(slices.Clone(exactUnaries),
			ofOne(exp), ofOne(expm1), ofOne(logarithm), ofOne(log1p), circular(sin), circular(cos),
			ofOne(tanh), ofOne(erfc), ofOne(normalQuantile))
		// The most ways of each that fit the registers of AVX2.
		narrow := append(slices.Repeat([]int{4}, len(exactUnaries)), 4, 3, 3, 2, 3, 3, 2, 2, 2)
		u.Switch(u.Arg("op"), 0, len(formulas), func(op int) {
			widths := []int{4, 1}
			if u.Registers == 16 {
				widths = slices.Compact([]int{narrow[op], 2, 1})
			}
			u.Sweep(u.ArgAt("n"), widths, func(s simd.Span) {
				s.Store(s.In(dst), formulas[op].emit(u, []simd.V{s.Load(s.In(src))}))
			})
		})
		u.Store(skipped, u.Return("skipped"))
	})
}

// log 2 and π/2 as sums of float64 values.
const (
	ln2High = 0x1.62e42fefa39efp-1
	ln2Low  = math.Ln2 - ln2High

	halfPiHigh   = 0x1.921fb54442d18p0
	halfPiMiddle = 0x1.1a62633145c07p-54
	halfPiLow    = math.Pi/2 - halfPiHigh - halfPiMiddle
)

// reduce returns the integer k nearest to x/c and r = x − k·c, where the parts
// sum to c. The low bits of word hold k too.
func reduce(u *simd.Unit, x simd.V, parts ...float64) (r, k, word simd.V) {
	word = u.MulAdd(x, u.Const(1/parts[0]), u.Const(simd.Rounder))
	k = u.Sub(word, u.Const(simd.Rounder))
	r = u.Clone(x, len(x))
	for _, part := range parts {
		u.SubProduct(r, k, u.Const(part))
	}
	return r, k, word
}

func clamp(u *simd.Unit, x simd.V, low, high float64) simd.V {
	return u.AtMost(u.AtLeast(x, u.Const(low)), u.Const(high))
}

// whereTiny returns yes where x is too small to change 1.
func whereTiny(u *simd.Unit, x, yes, no simd.V) simd.V {
	return u.Select(u.Compare(u.Abs(x), simd.Less, u.Const(0x1p-54)), yes, no)
}

// exp uses eˣ = 2ᵏ·eʳ.
func exp(u *simd.Unit, x simd.V) simd.V {
	r, k, _ := reduce(u, clamp(u, x, -750, 710), ln2High, ln2Low)
	return u.Ldexp(u.Polynomial(r, append([]float64{1, 1}, expSeries...)...), k)
}

// expm1 uses eˣ − 1 = 2·(h·(eʳ − 1) + h − ½) with h = 2ᵏ⁻¹, which cannot overflow early.
func expm1(u *simd.Unit, x simd.V) simd.V {
	r, _, word := reduce(u, clamp(u, x, -40, 710), ln2High, ln2Low)
	h := u.ShiftLeft(u.AddInt(word, u.Bits(1022)), 52)
	u.AddProduct(r, u.Polynomial(r, expm1Series...), u.Mul(r, r))
	half := u.AddProduct(u.Sub(h, u.Const(0.5)), h, r)
	return whereTiny(u, x, x, u.Add(half, half))
}

// tanh uses tanh |x| = e/(e + 2) with e = expm1(2|x|).
func tanh(u *simd.Unit, x simd.V) simd.V {
	e := expm1(u, u.AtMost(u.Abs(u.Add(x, x)), u.Const(40)))
	return u.Or(u.Div(e, u.Add(e, u.Const(2))), u.Sign(x))
}

// logarithm uses x = 2ᵏ·(1 + f) and log(1 + f) = 2·atanh s = f − s·(f + s²·P(s²)),
// with s = f/(2 + f).
func logarithm(u *simd.Unit, x simd.V) simd.V {
	m, k := u.Frexp(x)
	f := u.Sub(m, u.Const(1))
	s := u.Div(f, u.Add(m, u.Const(1)))
	z := u.Mul(s, s)
	rest := u.ScaleAdd(u.Polynomial(z, logSeries...), z, f)
	u.SubProduct(f, s, rest)
	return u.AddProduct(u.AddProduct(f, k, u.Const(ln2Low)), k, u.Const(ln2High))
}

// log1p adds to log(1 + x) the first-order effect of rounding 1 + x.
func log1p(u *simd.Unit, x simd.V) simd.V {
	sum := u.Add(x, u.Const(1))
	lost := u.Div(u.Sub(x, u.Sub(sum, u.Const(1))), sum)
	lost = u.Select(u.Compare(lost, simd.Unordered, lost), u.Zero(1), lost)
	return u.Or(u.Add(logarithm(u, sum), lost), u.Sign(x))
}

func sin(u *simd.Unit, x simd.V) simd.V { return u.Xor(shiftedSin(u, u.Abs(x), 0), u.Sign(x)) }

func cos(u *simd.Unit, x simd.V) simd.V { return shiftedSin(u, x, 1) }

// shiftedSin returns sin(x + quarters·π/2).
func shiftedSin(u *simd.Unit, x simd.V, quarters uint64) simd.V {
	r, _, quadrant := reduce(u, x, halfPiHigh, halfPiMiddle, halfPiLow)
	if quarters != 0 {
		quadrant = u.AddInt(quadrant, u.Bits(quarters))
	}
	z := u.Mul(r, r)
	sine := u.ScaleAdd(u.Mul(u.Polynomial(z, sinSeries...), z), r, r)
	cosine := u.Polynomial(z, append([]float64{1}, cosSeries...)...)
	y := u.Select(u.SignSet(u.ShiftLeft(quadrant, 63)), cosine, sine)
	return u.Xor(y, u.Sign(u.ShiftLeft(quadrant, 62)))
}

// erfc uses erfc a = exp(−a²)·(1 + P(t))/(1 + 2a) with t = (a − 4)/(a + 4), a
// form from Shepherd and Laframboise, "Chebyshev approximation of
// (1 + 2x) exp(x²) erfc x in 0 ≤ x < ∞".
func erfc(u *simd.Unit, x simd.V) simd.V {
	a := u.AtMost(u.Abs(x), u.Const(28))
	// t = 2a/(a + 4) − 1 is the more accurate form for small a, where P is steep.
	t := u.ScaleAdd(u.Div(a, u.Add(a, u.Const(4))), u.Const(2), u.Const(-1))
	p := u.Polynomial(t, erfcSeries...)
	square := u.Mul(a, a)
	// The rounding error e of the square costs a factor 1 + e.
	e := u.SubProduct(u.Clone(square, len(a)), a, a)
	p = u.Add(u.Add(u.AddProduct(e, e, p), p), u.Const(1))
	y := u.Mul(u.Div(p, u.ScaleAdd(a, u.Const(2), u.Const(1))), exp(u, u.Neg(square)))
	y = u.Select(u.SignSet(x), u.Sub(u.Const(2), y), y)
	return whereTiny(u, x, u.Const(1), y)
}

// normalQuantile writes Φ⁻¹(p) as (p − ½)·g(w) with w = −log(4p(1 − p)), the
// variable of Giles, "Approximating the erfinv function". One polynomial gives
// g for all but one p in a thousand; in the tails g/√w is a polynomial in log w.
func normalQuantile(u *simd.Unit, p simd.V) simd.V {
	w := u.Neg(logarithm(u, u.Mul(u.Mul(p, u.Const(4)), u.Sub(u.Const(1), p))))
	g := u.Polynomial(u.Sub(w, u.Const(quantileTails[0].from/2)), quantileSeries...)
	u.IfAny(u.Compare(w, simd.Greater, u.Const(quantileTails[0].from)), func() {
		for way := range w {
			w, g := w[way:way+1], g[way:way+1]
			for _, tail := range quantileTails {
				beyond := u.Compare(w, simd.Greater, u.Const(tail.from))
				u.IfAny(beyond, func() {
					t := logarithm(u, u.Mul(u.AtMost(w, u.Const(745)), u.Const(1/tail.centre)))
					u.Set(g, u.Select(beyond, u.Mul(u.Polynomial(t, tail.series...), u.Sqrt(w)), g))
				})
			}
		}
	})
	return u.Mul(g, u.Sub(p, u.Const(0.5)))
}
