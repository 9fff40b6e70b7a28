package ir_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
)

func TestSharedLookupsGiveTheSameProductsForLess(t *testing.T) {
	f := newFixture()
	time := f.NewAxis(11, f.Number(0), f.Number(1), false)
	entry, pair, factor := ir.NewDim("entry", 3, ir.Inner), ir.NewDim("pair", 3, ir.Inner), ir.NewDim("factor", 40, ir.Sample)
	when, gain := f.leaf(ir.Covariate), f.leaf(ir.Covariate)
	loadings := time.At(f.param(time.Dim, entry, factor), when).Mul(gain).Add(f.param(entry, factor))
	plain := ir.Contract(loadings, loadings.Rename(entry, pair), factor)
	shared := ir.ShareLookups(plain)
	if perUnit, before := ir.Work(ir.Covariate, shared), ir.Work(ir.Covariate, plain); perUnit > before/2 {
		t.Errorf("a unit costs %g operations, and did cost %g", perUnit, before)
	}
	leaves := f.at
	for _, at := range []float64{0, 0.37, 0.9, 1} {
		f.at = ir.Values{}
		for _, leaf := range ir.Leaves(ir.Supplied, plain) {
			f.at[leaf] = leaves[leaf]
		}
		f.at[when] = []float64{at}
		if got, want := f.value(shared), f.value(plain); !floats.EqualApprox(got, want, 1e-11) {
			t.Errorf("at %g: got %v, want %v", at, got, want)
		}
	}
}

func TestLookupsAtTwoPlacesAreLeftAlone(t *testing.T) {
	f := newFixture()
	time, factor := f.NewAxis(11, f.Number(0), f.Number(1), false), ir.NewDim("factor", 40, ir.Sample)
	table := f.param(time.Dim, factor)
	if n := ir.Contract(time.At(table, f.leaf(ir.Covariate)), time.At(table, f.leaf(ir.Covariate)), factor); ir.ShareLookups(n) != n {
		t.Error("the contraction was rewritten")
	}
}

func TestPutAddsEveryEntryThatHasAPlace(t *testing.T) {
	f := newFixture()
	cell, unit := ir.NewDim("cell", 4, ir.Grid), ir.NewDim("unit", 29, ir.Sample)
	entries, positions, want := f.param(unit), make([]float64, unit.Len), make([]float64, cell.Len)
	for i := range positions {
		positions[i] = float64(i * i % 7 % cell.Len)
	}
	positions[14], positions[20], positions[21] = math.NaN(), -1, 4
	for i, position := range positions {
		if position >= 0 && position < 4 {
			want[int(position)] += f.at[entries][i]
		}
	}
	if got := f.value(entries.Put(cell, f.Constant(positions, unit), unit)); !floats.EqualApprox(got, want, 1e-13) {
		t.Errorf("got %v, want %v", got, want)
	}
}
