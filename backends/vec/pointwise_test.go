package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func strict(f func(a, b float64) float64) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		if math.IsNaN(a) || math.IsNaN(b) {
			return math.NaN()
		}
		return f(a, b)
	}
}

var indicator = map[bool]float64{true: 1}

var wantBinary = [...]func(a, b float64) float64{
	Add:       func(a, b float64) float64 { return a + b },
	Sub:       func(a, b float64) float64 { return a - b },
	Mul:       func(a, b float64) float64 { return a * b },
	Div:       func(a, b float64) float64 { return a / b },
	Min:       strict(math.Min),
	Max:       strict(math.Max),
	Less:      strict(func(a, b float64) float64 { return indicator[a < b] }),
	LessEqual: strict(func(a, b float64) float64 { return indicator[a <= b] }),
	Equal:     strict(func(a, b float64) float64 { return indicator[a == b] }),
	Scale:     func(a, b float64) float64 { return map[bool]float64{true: a * b}[a != 0 && b != 0] },
}

// awkward returns values of which half are special.
func awkward(r *rand.Rand, n int) []float64 {
	s := reals(r, n)
	for i := range s {
		if r.IntN(2) == 0 {
			s[i] = specials[r.IntN(len(specials))]
		}
	}
	return s
}

func TestPointwise(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 1))
		for range 2500 {
			rows, cols := r.IntN(5), anySize(r)
			if r.IntN(8) == 0 {
				rows, cols = cols, 1
			}
			check := func(name any, run func(dst []float64), want func(r, c int) float64) {
				dst := sentinels(rows*cols + 9)
				run(dst)
				wantSame(t, dst, table(rows, cols, cols, want), name, rows, cols)
			}
			a, b, c := anyView(r, awkward, rows, cols), anyView(r, awkward, rows, cols), anyView(r, awkward, rows, cols)
			op := BinaryOp(r.IntN(len(wantBinary)))
			want := func(i, j int) float64 { return wantBinary[op](a.at(i, j), b.at(i, j)) }
			check(op, func(dst []float64) { Binary(op, dst, a, b, rows, cols) }, want)
			check("in place", func(dst []float64) {
				Copy(dst, a, rows, cols)
				Binary(op, dst, Operand{dst, cols, 1}, b, rows, cols)
			}, want)
			check("Select", func(dst []float64) { Select(dst, c, a, b, rows, cols) }, func(i, j int) float64 {
				return strict(func(cond, _ float64) float64 {
					return map[bool]float64{true: a.at(i, j), false: b.at(i, j)}[cond != 0]
				})(c.at(i, j), 0)
			})
			a, b, c = anyView(r, integers, rows, cols), anyView(r, integers, rows, cols), anyView(r, integers, rows, cols)
			check("MulAdd", func(dst []float64) { MulAdd(dst, a, b, c, rows, cols) },
				func(i, j int) float64 { return a.at(i, j)*b.at(i, j) + c.at(i, j) })
			transposed := Operand{reals(r, rows*cols), 1, rows}
			check("Copy", func(dst []float64) { Copy(dst, transposed, rows, cols) }, transposed.at)
		}
	})
}

func TestTapeMatchesTheKernels(t *testing.T) {
	const registers = 12
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(2, 2))
		for range 400 {
			lanes := 8 * r.IntN(12)
			got := awkward(r, registers*lanes)
			want := slices.Clone(got)
			view := func(i int) Operand { return Operand{want[i*lanes:][:lanes], 0, 1} }
			var tape Tape
			for range r.IntN(16) {
				d, a, b, c := r.IntN(registers), r.IntN(registers), r.IntN(registers), r.IntN(registers)
				switch dst := view(d).Data; r.IntN(9) {
				case 0:
					tape.MulAdd(d, a, b, c)
					MulAdd(dst, view(a), view(b), view(c), 1, lanes)
				case 1:
					tape.Select(d, a, b, c)
					Select(dst, view(a), view(b), view(c), 1, lanes)
				case 2:
					tape.Copy(d, a)
					copy(dst, view(a).Data)
				case 3:
					tape.Call(func(regs []float64, lanes int) { slices.Reverse(regs[d*lanes:][:lanes]) })
					slices.Reverse(dst)
				case 4, 5:
					op := UnaryOp(r.IntN(len(unaryFuncs)))
					tape.Unary(op, d, a)
					Unary(op, dst, view(a).Data)
				default:
					op := BinaryOp(r.IntN(len(wantBinary)))
					tape.Binary(op, d, a, b)
					Binary(op, dst, view(a), view(b), 1, lanes)
				}
			}
			tape.Run(got, lanes)
			wantSame(t, got, want, lanes)
		}
	})
}
