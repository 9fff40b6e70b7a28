package fields

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/fields/hartley"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

// maxMatrixFilter is the longest axis along which a matrix is quicker than two transforms.
const maxMatrixFilter = 96

func buildSmooth(c *ir.Call) ir.Value {
	u, axes := c.Node("u"), c.Axes("axes")
	if len(axes) == 0 {
		axes = u.Axes()
	}
	if len(axes) == 0 {
		ir.Failf("u must be a field, not %v", u.Shape)
	}
	width := guard.Positive(uniform(c, "width", grid(axes).dims()), "width")
	ir.Joined(u, width)
	for _, axis := range axes {
		if !u.Shape.Has(axis.Dim) {
			ir.Failf("u is %v, and has no axis %s", u.Shape, axis.Dim.Name)
		}
		cells := width.Div(axis.Step())
		if axis.Dim.Len > maxMatrixFilter || cells.DependsOn(ir.Random) {
			u = blur(u, axis, cells)
			continue
		}
		source := axis.Dim.Twin()
		u = ir.Contract(blur(c.Graph.Identity(axis.Dim, source), axis, cells), u.Rename(axis.Dim, source), source)
	}
	return u
}

// blur convolves the interpolant of u with a normal density, whose standard deviation is in cells.
// An interval is first mirrored into a circle.
func blur(u *ir.Node, axis *ir.Axis, width *ir.Node) *ir.Node {
	circle := axis.Dim
	if !axis.Periodic {
		circle = inner("mirrored", 2*axis.Cells())
		mirror := make([]linear.Entry, circle.Len)
		for j := range mirror {
			mirror[j] = linear.Entry{Row: j, Col: min(j, circle.Len-j), Weight: 1}
		}
		u = linear.NewSparse("mirror", axis.Dim, circle, mirror).Of(u)
	}
	whole, kept := hartley.NewBasis(ir.Shape{circle}, circle.Len), hartley.NewBasis(ir.Shape{axis.Dim}, circle.Len)
	gain := whole.Flatten(blurGain(whole.Frequency(u.Graph, 0), width)).Times(1 / float64(circle.Len))
	return kept.Synthesize(whole.Analyze(u).Mul(gain).Rename(whole.Modes, kept.Modes))
}

// blurGain returns the spectrum of a hat function convolved with a normal density.
func blurGain(omega, width *ir.Node) *ir.Node {
	// ramp is the convolution with max(x, 0), and a hat is the second difference of that.
	ramp := func(x *ir.Node) *ir.Node {
		z := x.Div(width)
		return x.Mul(z.NormalCDF()).Add(bell(z).Mul(width).Times(1 / rootTwoPi))
	}
	return sampledSpectrum(omega, width,
		func(lag *ir.Node) *ir.Node {
			x := lag.Neg()
			return ramp(x.Plus(1)).Add(ramp(x.Plus(-1))).Sub(ramp(x).Times(2))
		},
		func(w *ir.Node) *ir.Node {
			sinc := ir.Select(w, w.Times(0.5).Sin().Div(w.Times(0.5)), w.Graph.Number(1))
			return sinc.Square().Mul(bell(w.Mul(width)))
		})
}
