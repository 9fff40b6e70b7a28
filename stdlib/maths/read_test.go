package maths_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"
	"testing/fstest"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

const grid = "axis x = interval(0, 1, points = 2)\naxis y = interval(0, 1, points = 3)"

func numpyFile(t *testing.T, kind, fortran, shape string, values any) *fstest.MapFile {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", kind, fortran, shape)
	var order binary.ByteOrder = binary.LittleEndian
	if kind[0] == '>' {
		order = binary.BigEndian
	}
	content, err := binary.Append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), order, values)
	if err != nil {
		t.Fatal(err)
	}
	return &fstest.MapFile{Data: content}
}

func TestRead(t *testing.T) {
	files := fstest.MapFS{
		"m.csv":   {Data: []byte("1,2,3\n4,5,6\n")},
		"row.csv": {Data: []byte("1,2,3\n")},
		"c.npy":   numpyFile(t, "<f8", "False", "(2, 3)", []float64{1, 2, 3, 4, 5, 6}),
		"f.npy":   numpyFile(t, ">i4", "True", "(2, 3)", []int32{1, 4, 2, 5, 3, 6}),
		"b.npy":   numpyFile(t, "|b1", "False", "(3,)", []bool{true, false, true}),
		"one.npy": numpyFile(t, "<f4", "False", "()", []float32{1.5}),
	}
	for expression, want := range map[string][]float64{
		`read("m.csv")[2, 1]`:        {4},
		`read("row.csv")[3]`:         {3},
		`read("m.csv", x, y)[x = 1]`: {4, 5, 6},
		`read("c.npy", y)[1]`:        {1, 2, 3},
		`read("f.npy", x, y)`:        {1, 2, 3, 4, 5, 6},
		`read("f.npy")`:              {1, 2, 3, 4, 5, 6},
		`read("b.npy", y)`:           {1, 0, 1},
		`read("one.npy")`:            {1.5},
	} {
		model := libtest.Model(t, libtest.Statements(grid, "let v = "+expression), files)
		libtest.Near(t, expression, libtest.Last(model).Fold(), 0, want...)
	}
	libtest.Refuses(t, libtest.Statements(grid, `let v = read("m.csv", y, x)`), files, "shape [2 3], but the axes have [3 2]")
	libtest.Refuses(t, libtest.Statements(`let v = read("absent.csv")`), files, "absent.csv")
}

func TestDamagedArraysAreRefused(t *testing.T) {
	two := []float64{1, 2}
	for i, c := range []struct {
		words string
		file  *fstest.MapFile
	}{
		{"header", &fstest.MapFile{}},
		{"header", &fstest.MapFile{Data: []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff{}")}},
		{"header", &fstest.MapFile{Data: []byte("\x93NUMPY\x01\x00\x04\x00{  }")}},
		{"damaged", numpyFile(t, "<f8", "False", "(3,)", two)},
		{"damaged", numpyFile(t, "<f8", "False", "(4294967296, 4294967296)", two)},
		{"empty", numpyFile(t, "<f8", "False", "(-1, -2)", two)},
		{"real numbers", numpyFile(t, "|O", "False", "(2,)", two)},
		{"NaN", numpyFile(t, "<f8", "False", "(2,)", []float64{1, math.NaN()})},
	} {
		name := fmt.Sprintf("%d.npy", i)
		libtest.Refuses(t, libtest.Statements(fmt.Sprintf("let v = read(%q)", name)), fstest.MapFS{name: c.file}, c.words)
	}
}

func TestFieldsFollowACoarsenedAxis(t *testing.T) {
	files := fstest.MapFS{"v.csv": {Data: []byte("0,1,2,3,4,7\n")}}
	for axis, want := range map[string][]float64{
		"interval(0, 1, points = 6)": {0, 5.0 / 3, 10.0 / 3, 7},
		"circle(1, points = 6)":      {0, 2, 4},
	} {
		model := libtest.Model(t, libtest.Statements("axis x = "+axis, `let v = read("v.csv", x)`), files)
		coarse, err := model.Vary(ir.Variation{Coarsen: []string{"x"}})
		if err != nil {
			t.Fatal(err)
		}
		libtest.Near(t, axis, libtest.Last(coarse).Fold(), 1e-15, want...)
	}
}
