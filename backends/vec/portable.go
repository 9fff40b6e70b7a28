package vec

import "math"

// BinaryOp is a pointwise function of two values.
type BinaryOp uint8

// The binary functions.
const (
	Add BinaryOp = iota
	Sub
	Mul
	Div
	Min
	Max
	Less
	LessEqual
	Equal
	Scale
)

// UnaryOp is a pointwise function of one value.
type UnaryOp uint8

// The unary functions.
const (
	Neg UnaryOp = iota
	Abs
	Sqrt
	Floor
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Tanh
	Erfc
	NormalQuantile
)

func truth(holds bool, a, b float64) float64 {
	switch {
	case holds:
		return 1
	case math.IsNaN(a) || math.IsNaN(b):
		return math.NaN()
	}
	return 0
}

var binaryFuncs = [...]func(a, b float64) float64{
	Add:       func(a, b float64) float64 { return a + b },
	Sub:       func(a, b float64) float64 { return a - b },
	Mul:       func(a, b float64) float64 { return a * b },
	Div:       func(a, b float64) float64 { return a / b },
	Min:       func(a, b float64) float64 { return min(a, b) },
	Max:       func(a, b float64) float64 { return max(a, b) },
	Less:      func(a, b float64) float64 { return truth(a < b, a, b) },
	LessEqual: func(a, b float64) float64 { return truth(a <= b, a, b) },
	Equal:     func(a, b float64) float64 { return truth(a == b, a, b) },
	Scale: func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return a * b
	},
}

var unaryFuncs = [...]func(float64) float64{
	Neg: func(x float64) float64 { return -x }, Abs: math.Abs, Sqrt: math.Sqrt, Floor: math.Floor,
	Exp: math.Exp, Expm1: math.Expm1, Log: math.Log, Log1p: math.Log1p, Sin: math.Sin, Cos: math.Cos,
	Tanh: math.Tanh, Erfc: math.Erfc, NormalQuantile: normalQuantile,
}

func normalQuantile(p float64) float64 {
	if p > 0.5 {
		return -normalQuantile(1 - p)
	}
	if p == 0 {
		return math.Inf(-1)
	}
	x := -math.Sqrt2 * math.Erfcinv(2*p)
	if p < 1e-8 {
		t := -2 * math.Log(p)
		x = -math.Sqrt(t - math.Log(2*math.Pi*t))
	}
	for range 3 {
		e := (math.Erfc(-x/math.Sqrt2)/2 - p) / math.Exp(-x*x/2) * math.Sqrt(2*math.Pi)
		x -= e / (1 + x*e/2)
	}
	return x
}

// Binary sets the dense rows×cols array dst to op(a, b).
func Binary(op BinaryOp, dst []float64, a, b Operand, rows, cols int) {
	f := binaryFuncs[op]
	for r := range rows {
		for c := range cols {
			dst[r*cols+c] = f(a.at(r, c), b.at(r, c))
		}
	}
}

// MulAdd sets dst to a·b + c.
func MulAdd(dst []float64, a, b, c Operand, rows, cols int) {
	for r := range rows {
		for j := range cols {
			dst[r*cols+j] = a.at(r, j)*b.at(r, j) + c.at(r, j)
		}
	}
}

// Select sets dst to a where cond ≠ 0, else to b, and to NaN where cond is NaN.
func Select(dst []float64, cond, a, b Operand, rows, cols int) {
	for r := range rows {
		for c := range cols {
			v := cond.at(r, c)
			if v == 0 {
				v = b.at(r, c)
			} else if !math.IsNaN(v) {
				v = a.at(r, c)
			}
			dst[r*cols+c] = v
		}
	}
}

// Copy sets dst to a, whose Col may be any stride.
func Copy(dst []float64, a Operand, rows, cols int) {
	for r := range rows {
		for c := range cols {
			dst[r*cols+c] = a.at(r, c)
		}
	}
}

// Unary sets dst[i] to op(src[i]) for each element of dst.
func Unary(op UnaryOp, dst, src []float64) {
	f := unaryFuncs[op]
	for i := range dst {
		dst[i] = f(src[i])
	}
}

// Gemm sets dst[i*ldd+j] = Σ_k a(i,k)·b[k*ldb+j].
func Gemm(dst []float64, ldd int, a Operand, b []float64, ldb, m, n, k int) {
	for i := range m {
		for j := range n {
			sum := 0.0
			for p := range k {
				sum += a.at(i, p) * b[p*ldb+j]
			}
			dst[i*ldd+j] = sum
		}
	}
}

// Dots sets dst[i*ldd+j] = Σ_k a[i*lda+k]·b[j*ldb+k].
func Dots(dst []float64, ldd int, a []float64, lda int, b []float64, ldb, m, n, k int) {
	for i := range m {
		for j := range n {
			sum := 0.0
			for p := range k {
				sum += a[i*lda+p] * b[j*ldb+p]
			}
			dst[i*ldd+j] = sum
		}
	}
}

// SumProducts sets dst[c] = Σ_r a(r,c)·b(r,c).
func SumProducts(dst []float64, a, b Operand, rows, cols int) {
	for c := range cols {
		sum := 0.0
		for r := range rows {
			sum += a.at(r, c) * b.at(r, c)
		}
		dst[c] = sum
	}
}

// Scan sets dst[r] = src[r] + factor(r)·dst[r-1], or the transpose if reverse.
func Scan(dst, src []float64, factor Operand, rows, cols int, reverse bool) {
	for i := range rows {
		r, previous, f := i, i-1, i
		if reverse {
			r, previous, f = rows-1-i, rows-i, rows-i
		}
		for c := range cols {
			v := src[r*cols+c]
			if i > 0 {
				v += factor.at(f, c) * dst[previous*cols+c]
			}
			dst[r*cols+c] = v
		}
	}
}

// Sparse is a list of row combinations.
type Sparse struct {
	target, start, source []int32
	weight                []float64
}

// NewSparse returns the combinations row target[i] = Σ weight[e]·row source[e], e in start[i]:start[i+1].
func NewSparse(target, start, source []int32, weight []float64) *Sparse {
	return &Sparse{target, start, source, weight}
}

// Apply runs the combinations in order.
func (s *Sparse) Apply(dst, src []float64, cols int) {
	for i, t := range s.target {
		for c := range cols {
			sum := 0.0
			for e := s.start[i]; e < s.start[i+1]; e++ {
				sum += s.weight[e] * src[int(s.source[e])*cols+c]
			}
			dst[int(t)*cols+c] = sum
		}
	}
}

// Tape is a straight-line program over a register file regs[register][lanes].
type Tape struct{ steps []func([]float64, int) }

func register(regs []float64, i, lanes int) Operand {
	return Operand{Data: regs[i*lanes:][:lanes], Col: 1}
}

// Binary appends dst = op(a, b).
func (t *Tape) Binary(op BinaryOp, dst, a, b int) {
	t.Call(func(r []float64, n int) { Binary(op, r[dst*n:], register(r, a, n), register(r, b, n), 1, n) })
}

// Unary appends dst = op(a).
func (t *Tape) Unary(op UnaryOp, dst, a int) {
	t.Call(func(r []float64, n int) { Unary(op, r[dst*n:][:n], r[a*n:][:n]) })
}

// MulAdd appends dst = a·b + c.
func (t *Tape) MulAdd(dst, a, b, c int) {
	t.Call(func(r []float64, n int) {
		MulAdd(r[dst*n:], register(r, a, n), register(r, b, n), register(r, c, n), 1, n)
	})
}

// Select appends dst = a where cond ≠ 0, else b.
func (t *Tape) Select(dst, cond, a, b int) {
	t.Call(func(r []float64, n int) {
		Select(r[dst*n:], register(r, cond, n), register(r, a, n), register(r, b, n), 1, n)
	})
}

// Copy appends dst = a.
func (t *Tape) Copy(dst, a int) {
	t.Call(func(r []float64, n int) { copy(r[dst*n:][:n], r[a*n:][:n]) })
}

// Call appends a call of f on the register file.
func (t *Tape) Call(f func(regs []float64, lanes int)) { t.steps = append(t.steps, f) }

// Run runs the program.
func (t *Tape) Run(regs []float64, lanes int) {
	for _, step := range t.steps {
		step(regs, lanes)
	}
}
