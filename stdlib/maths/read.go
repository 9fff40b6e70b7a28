package maths

import (
	"bytes"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

func readFunction() *ir.Function {
	return &ir.Function{
		Name: "read", Group: group,
		Doc: "The list or matrix in a CSV or NumPy .npy file, whose path is relative to the model file. With axes it is " +
			"a field: the file has one value for each grid point, and its rows run along the first axis.",
		Example: example("const weights = read(\"weights.csv\")\n", "theta * weights"),
		Params:  []ir.Param{{Name: "path", Type: ir.TextType}, {Name: "axes", Type: ir.AxisType, Variadic: true, Optional: true}},
		Build: func(c *ir.Call) ir.Value {
			name := c.Text("path")
			content, err := c.ReadFile(name)
			if err != nil {
				ir.Failf("%v", err)
			}
			decode := decodeTable
			if strings.EqualFold(path.Ext(name), ".npy") {
				decode = decodeNumPy
			}
			a, err := decode(name, content)
			if err != nil {
				ir.Failf("%v", err)
			}
			if slices.ContainsFunc(a.values, math.IsNaN) {
				ir.Failf("%s holds NaN; every value must be a number", name)
			}
			return a.over(c.Graph, name, c.Axes("axes"))
		},
	}
}

// array is the content of a file.
type array struct {
	values      []float64
	lengths     []int
	columnMajor bool
}

// decodeTable reads a single row or column as a list.
func decodeTable(name string, content []byte) (array, error) {
	values, rows, cols, err := data.ReadMatrix(name, bytes.NewReader(content))
	if rows == 1 || cols == 1 {
		return array{values: values, lengths: []int{len(values)}}, err
	}
	return array{values: values, lengths: []int{rows, cols}}, err
}

// over lays the array's last dimensions along the axes, and makes lists of those before them.
func (a array) over(g *ir.Graph, name string, axes []*ir.Axis) *ir.Node {
	lists := len(a.lengths) - len(axes)
	points := make([]int, len(axes))
	for i, axis := range axes {
		points[i] = requestedPoints(axis)
	}
	if lists < 0 || !slices.Equal(a.lengths[lists:], points) {
		ir.Failf("%s has the shape %v, but the axes have %v points", name, a.lengths, points)
	}
	dims := make(ir.Shape, len(a.lengths))
	for i, length := range a.lengths {
		switch {
		case i < lists:
			dims[i] = ir.NestedList(lists-1-i, length)
		case axes[i-lists].Dim.Len == length:
			dims[i] = axes[i-lists].Dim
		default:
			dims[i] = ir.NewDim("file", length, ir.Inner)
		}
	}
	layout := slices.Clone(dims)
	if a.columnMajor {
		slices.Reverse(layout)
	}
	field := g.Constant(a.values, layout...)
	for i, axis := range axes {
		if from := dims[lists+i]; from != axis.Dim {
			field = resampling(from, axis).Of(field)
		}
	}
	return field
}

// resampling interpolates from another grid over the same axis. It finds the cells in whole numbers,
// so that a point of both grids keeps its value exactly.
func resampling(from *ir.Dim, to *ir.Axis) *linear.Sparse {
	cells := from.Len - (to.Dim.Len - to.Cells())
	var weights []linear.Entry
	for i := range to.Dim.Len {
		cell, across := i*cells/to.Cells(), float64(i*cells%to.Cells())/float64(to.Cells())
		weights = append(weights,
			linear.Entry{Row: i, Col: cell, Weight: 1 - across},
			linear.Entry{Row: i, Col: (cell + 1) % from.Len, Weight: across})
	}
	return linear.NewSparse("resampling", from, to.Dim, weights)
}
