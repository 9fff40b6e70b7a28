package ir_test

import (
	"math"
	"testing"

	"github.com/hbm-lang/hbm/ir"
)

func TestInverseOverANarrowBatch(t *testing.T) {
	g, col := ir.NewGraph(), ir.NewDim("col", 2, ir.Inner)
	row := col.Twin()
	scale := g.Leaf(ir.Covariate, "scale", ir.Batch)
	inverse := ir.Factor(g.Constant([]float64{2, 1, 1, 1}, col, row).Mul(scale), row, col).Inverse()
	scales := []float64{1, 2, 4}
	got, err := ir.Values{scale: scales}.Evaluate(inverse, len(scales))
	if err != nil {
		t.Fatal(err)
	}
	for i, value := range got {
		if want := []float64{1, -1, -1, 2}[i/3] / scales[i%3]; math.Abs(value-want) > 1e-14 {
			t.Errorf("entry %d is %v, want %v", i, value, want)
		}
	}
}
