package vec

import "math"

// BinaryOp is a pointwise function of two values.
type BinaryOp uint8

// The binary functions. All but Scale give NaN if an operand is NaN.
// Comparisons otherwise give 1 or 0.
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
	Scale // a·b, but exactly 0 wherever a or b is 0
)

// Binary sets the dense rows×cols array dst to op(a, b). Here and in the other
// pointwise functions, dst may be the same array as a dense operand.
func Binary(op BinaryOp, dst []float64, a, b Operand, rows, cols int) {
	if rows == 1 && cols == 1 && op <= Div {
		dst[0] = arithmetic(op, a.Data[0], b.Data[0])
		return
	}
	if rows == 0 || cols == 0 {
		return
	}
	require(op <= Scale && a.covers(rows, cols) && b.covers(rows, cols) && rows*cols <= len(dst))
	if active == portable {
		binaryPortable(op, dst, &a, &b, rows, cols)
		return
	}
	binarySIMD(int(op), &dst[0], &a.Data[0], a.Row, a.Col, &b.Data[0], b.Row, b.Col, rows, cols)
}

// MulAdd sets dst to a·b + c.
func MulAdd(dst []float64, a, b, c Operand, rows, cols int) {
	if rows == 1 && cols == 1 && active != portable {
		dst[0] = math.FMA(a.Data[0], b.Data[0], c.Data[0])
		return
	}
	if rows == 0 || cols == 0 {
		return
	}
	require(a.covers(rows, cols) && b.covers(rows, cols) && c.covers(rows, cols) && rows*cols <= len(dst))
	if active != portable {
		mulAddSIMD(&dst[0], &a.Data[0], a.Row, a.Col, &b.Data[0], b.Row, b.Col, &c.Data[0], c.Row, c.Col, rows, cols)
		return
	}
	fill(dst, rows, cols, func(r, j int) float64 { return a.at(r, j)*b.at(r, j) + c.at(r, j) })
}

// Select sets dst to a where cond ≠ 0, else to b, and to NaN where cond is NaN.
func Select(dst []float64, cond, a, b Operand, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	require(cond.covers(rows, cols) && a.covers(rows, cols) && b.covers(rows, cols) && rows*cols <= len(dst))
	if active != portable {
		selectSIMD(&dst[0], &cond.Data[0], cond.Row, cond.Col, &a.Data[0], a.Row, a.Col, &b.Data[0], b.Row, b.Col, rows, cols)
		return
	}
	fill(dst, rows, cols, func(r, c int) float64 {
		switch v := cond.at(r, c); {
		case v == 0:
			return b.at(r, c)
		case math.IsNaN(v):
			return v
		}
		return a.at(r, c)
	})
}

// Copy sets dst to a, whose Col may be any stride.
func Copy(dst []float64, a Operand, rows, cols int) {
	if rows == 1 && cols == 1 {
		dst[0] = a.Data[0]
		return
	}
	if rows == 0 || cols == 0 {
		return
	}
	require(within(a.Data, a.Row, a.Col, rows, cols) && rows*cols <= len(dst))
	if active != portable && a.Col <= 1 {
		copySIMD(&dst[0], &a.Data[0], a.Row, a.Col, rows, cols)
		return
	}
	if cols < lineValues && rows > cols {
		// Rows this short would cost more to begin than to copy.
		for c := range cols {
			column, from := dst[c:], a.Data[c*a.Col:]
			for r := range rows {
				column[r*cols] = from[r*a.Row]
			}
		}
		return
	}
	// Narrow strips keep the cache lines of a transposed source in use.
	const strip = 32
	for first := 0; first < cols; first += strip {
		for r := range rows {
			gather(dst[r*cols+first:][:min(strip, cols-first)], a.Data[r*a.Row+first*a.Col:], a.Col)
		}
	}
}

func gather(dst, src []float64, stride int) {
	for i := range dst {
		dst[i] = src[i*stride]
	}
}

// fill sets each element of dst. It is inlined, and f with it.
func fill(dst []float64, rows, cols int, f func(r, c int) float64) {
	for r := range rows {
		row := dst[r*cols:][:cols]
		for c := range row {
			row[c] = f(r, c)
		}
	}
}

func binaryPortable(op BinaryOp, dst []float64, a, b *Operand, rows, cols int) {
	switch op {
	case Add:
		fill(dst, rows, cols, func(r, c int) float64 { return a.at(r, c) + b.at(r, c) })
	case Sub:
		fill(dst, rows, cols, func(r, c int) float64 { return a.at(r, c) - b.at(r, c) })
	case Mul:
		fill(dst, rows, cols, func(r, c int) float64 { return a.at(r, c) * b.at(r, c) })
	case Div:
		fill(dst, rows, cols, func(r, c int) float64 { return a.at(r, c) / b.at(r, c) })
	case Min:
		fill(dst, rows, cols, func(r, c int) float64 { return min(a.at(r, c), b.at(r, c)) })
	case Max:
		fill(dst, rows, cols, func(r, c int) float64 { return max(a.at(r, c), b.at(r, c)) })
	case Scale:
		fill(dst, rows, cols, func(r, c int) float64 { return scale(a.at(r, c), b.at(r, c)) })
	default:
		fill(dst, rows, cols, func(r, c int) float64 { return compare(op, a.at(r, c), b.at(r, c)) })
	}
}

// arithmetic spares a single value the cost of entering the assembly.
func arithmetic(op BinaryOp, a, b float64) float64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	}
	return a / b
}

func scale(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a * b
}

func compare(op BinaryOp, a, b float64) float64 {
	switch {
	case a < b && op != Equal, a == b && op != Less:
		return 1
	case math.IsNaN(a) || math.IsNaN(b):
		return math.NaN()
	}
	return 0
}
