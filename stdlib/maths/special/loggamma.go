package special

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// LogGamma returns log |Γ(x)|.
func LogGamma(x *ir.Node) *ir.Node { return ir.Apply(logGamma{}, x) }

// LogBeta returns log B(a, b).
func LogBeta(a, b *ir.Node) *ir.Node { return LogGamma(a).Add(LogGamma(b)).Sub(LogGamma(a.Add(b))) }

// stirling holds the c[m] of log Γ(y) = (y − ½) log y − y + log √(2π) + Σ c[m]·y^(−1−2m), which is
// exact to rounding from y = shift on.
var stirling = [...]float64{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156}

const (
	shift = 10
	// largestShifted keeps the product x(x + 1)…(x + shift − 1) finite.
	largestShifted = 1e30
	// leastSummed bounds the terms of the Hurwitz zeta function at a negative argument.
	leastSummed = -1e4
	// tapeLanes keeps the registers in the first-level cache.
	tapeLanes = 64
)

// logGamma is a derivative of log Γ: order 1 is the digamma function.
type logGamma struct {
	entrywise
	order int
}

func (logGamma) Name() string { return "lgamma" }

func (logGamma) Failure() string { return "lgamma of zero or a negative whole number" }

func (op logGamma) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	return ir.Apply(logGamma{order: op.order + 1}, n.Args[0]).Scale(d[0])
}

// The registers of the tape. Its constants follow them.
const (
	regX = iota
	regY
	regResult
	regA
	regB
	regC
	firstConstant
)

// program is a tape with the constants that it reads.
type program struct {
	vec.Tape
	constants []float64
}

func (p *program) constant(value float64) int {
	p.constants = append(p.constants, value)
	return firstConstant + len(p.constants) - 1
}

// addPower appends result += factor·A^power, for a power of at least 1.
func (p *program) addPower(factor, power int) {
	p.Binary(vec.Mul, regC, factor, regA)
	for range power - 1 {
		p.Binary(vec.Mul, regC, regC, regA)
	}
	p.Binary(vec.Add, regResult, regResult, regC)
}

// falling returns the factor that differentiating y^power that many times brings down.
func falling(power, times int) float64 {
	product := 1.0
	for k := range times {
		product *= float64(power - k)
	}
	return product
}

// program differentiates log Γ(x) = log Γ(y) − Σⱼ log(x + j) term by term, where y = x + shift.
func (op logGamma) program() *program {
	p, n := &program{}, op.order
	one := p.constant(1)
	p.Binary(vec.Add, regY, regX, p.constant(shift))
	p.Binary(vec.Div, regA, one, regY)
	p.Binary(vec.Mul, regB, regA, regA)
	p.Copy(regResult, p.constant(0))
	for m := len(stirling) - 1; m >= 0; m-- {
		p.MulAdd(regResult, regResult, regB, p.constant(stirling[m]*falling(-1-2*m, n)))
	}
	for range n + 1 {
		p.Binary(vec.Mul, regResult, regResult, regA)
	}
	if n == 0 {
		p.finishValue(one)
		return p
	}
	if n == 1 {
		p.Unary(vec.Log, regC, regY)
		p.Binary(vec.Add, regResult, regResult, regC)
	} else {
		p.addPower(p.constant(falling(-1, n-2)), n-1)
	}
	p.addPower(p.constant(-falling(-1, n-1)/2), n)
	factor := p.constant(-falling(-1, n-1))
	for range shift {
		p.Binary(vec.Div, regA, one, regX)
		p.addPower(factor, n)
		p.Binary(vec.Add, regX, regX, one)
	}
	return p
}

// finishValue appends the terms of log Γ itself that lie outside the series.
func (p *program) finishValue(one int) {
	p.Unary(vec.Log, regA, regY)
	p.Binary(vec.Sub, regA, regA, one)
	p.Binary(vec.Sub, regB, regY, p.constant(0.5))
	p.MulAdd(regResult, regA, regB, regResult)
	p.Binary(vec.Add, regResult, regResult, p.constant(LogSqrt2Pi-0.5))
	// The factors pair up: (x + j)(x + shift − 1 − j) = A + j(shift − 1 − j).
	p.Binary(vec.Add, regA, regX, p.constant(shift-1))
	p.Binary(vec.Mul, regA, regA, regX)
	p.Copy(regC, regA)
	for j := 1; j < shift/2; j++ {
		p.Binary(vec.Add, regB, regA, p.constant(float64(j*(shift-1-j))))
		p.Binary(vec.Mul, regC, regC, regB)
	}
	p.Unary(vec.Log, regC, regC)
	p.Binary(vec.Sub, regResult, regResult, regC)
}

func (op logGamma) Kernel(lanes ir.Lanes) ir.Kernel {
	p, width := op.program(), min(tapeLanes, (lanes.Count+7)/8*8)
	registers := vec.Make((firstConstant + len(p.constants)) * width)
	vec.Copy(registers[firstConstant*width:], vec.Operand{Data: p.constants, Row: 1}, len(p.constants), width)
	return func(out []float64, args [][]float64) error {
		for at := 0; at < len(out); at += width {
			copy(registers[regX*width:][:width], args[0][at:])
			p.Run(registers, width)
			copy(out[at:], registers[regResult*width:][:width])
		}
		for i, x := range args[0] {
			if x <= 0 || x > largestShifted {
				out[i] = op.unusual(x)
			}
		}
		return nil
	}
}

// unusual serves the arguments that the tape does not.
func (op logGamma) unusual(x float64) float64 {
	switch n := op.order; {
	case n == 0:
		value, _ := math.Lgamma(x)
		return value
	case n == 1:
		return mathext.Digamma(x)
	case x > 0:
		return falling(-1, n-2) * math.Pow(x, float64(1-n))
	case x == math.Floor(x) || x < leastSummed:
		return math.NaN()
	default:
		return -falling(-1, n-1) * mathext.Zeta(float64(n), x)
	}
}
