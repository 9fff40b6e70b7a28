package extend

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
)

// jacobian returns the function that one goroutine calls for J·v.
func (o *op) jacobian() Derivative {
	if o.operator.Tangent != nil {
		return o.operator.Tangent
	}
	size := o.signature.Result.Size()
	if o.operator.byRows(o.signature.Result) {
		return transposed(o.operator.Adjoint)
	}
	d := &differencer{o.worker(), o.operator.Step, o.arrays(), make([]float64, size), make([]float64, size)}
	return d.apply
}

// transpose returns the function that one goroutine calls for Jᵀ·v.
func (o *op) transpose() Derivative {
	if o.operator.Adjoint != nil {
		return o.operator.Adjoint
	}
	return transposed(o.jacobian())
}

// maxRows is the largest result for which J·v is taken row by row from the adjoint, and not by differences.
const maxRows = 8

func (o Operator) byRows(result ir.Shape) bool { return o.Adjoint != nil && result.Size() <= maxRows }

// transposed returns the transpose of a linear map, by one call of it for each entry of the result.
func transposed(linear Derivative) Derivative {
	var unit, image []float64
	return func(out []float64, args []Array, arg int, v []float64) error {
		unit, image = slices.Grow(unit[:0], len(out))[:len(out)], slices.Grow(image[:0], len(v))[:len(v)]
		for k := range out {
			clear(unit)
			clear(image)
			unit[k] = 1
			if err := linear(image, args, arg, unit); err != nil {
				return err
			}
			out[k] = floats.Dot(image, v)
		}
		return nil
	}
}

// differencer takes central differences within one draw, so both sides share its random numbers.
type differencer struct {
	draw     draw
	step     float64
	moved    []Array
	up, down []float64
}

// unresolved is the fraction of the expected change in the result below which a difference is mostly rounding.
const unresolved = 0.01

// apply first moves no entry by more than step times its own size, which suits a quantity in small units.
// An entry that is merely near 0 then hardly moves the result, and the step grows, at most until such an
// entry moves as one of size 1 would.
func (d *differencer) apply(out []float64, args []Array, arg int, v []float64) error {
	h, longest := math.Inf(1), math.Inf(1)
	for k, x := range args[arg].Data {
		longest = min(longest, d.step*max(math.Abs(x), 1)/math.Abs(v[k]))
		if x != 0 {
			h = min(h, d.step*math.Abs(x)/math.Abs(v[k]))
		}
	}
	h = max(min(h, longest), math.SmallestNonzeroFloat64)
	for first := true; ; first = false {
		width, err := d.sides(args, arg, v, h)
		if err != nil || !first && (!ir.Finite(d.up...) || !ir.Finite(d.down...)) {
			return err
		}
		for j := range out {
			out[j] = (d.up[j] - d.down[j]) / width
		}
		change := floats.Distance(d.up, d.down, math.Inf(1))
		expected := d.step * floats.Norm(d.up, math.Inf(1))
		if !(change < unresolved*expected && h < unresolved*longest) {
			return nil
		}
		h = min(longest, h*expected/change)
	}
}

// sides evaluates at ±h, and returns the distance between the two. At the edge of the function's domain
// the point itself takes the place of the side that fails.
func (d *differencer) sides(args []Array, arg int, v []float64, h float64) (width float64, err error) {
	for i, out := range [][]float64{d.up, d.down} {
		for _, by := range []float64{h * float64(1-2*i), 0} {
			for k, array := range args {
				copy(d.moved[k].Data, array.Data)
			}
			floats.AddScaled(d.moved[arg].Data, by, v)
			clear(out)
			if err := d.draw(out, d.moved); err != nil {
				return 0, err
			}
			if ir.Finite(out...) {
				width += math.Abs(by)
				break
			}
		}
	}
	return width, nil
}
