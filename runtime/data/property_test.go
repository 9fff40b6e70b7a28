package data

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestNumbersAgreeWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[-+]?\d{1,12}(\.\d{0,12})?([eE]-?\d\d?)?`), 50, 50).Draw(t, "numbers") {
			want, _ := strconv.ParseFloat(text, 64)
			for _, spelt := range []string{text, strings.Replace(text, ".", ",", 1)} {
				if got, _, err := parseNumber(spelt); err != nil || math.Float64bits(got) != math.Float64bits(want) {
					t.Fatalf("%s: got %v, %v", spelt, got, err)
				}
			}
		}
	})
}

func TestQuotientIsCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 200_000 {
		a, decimals := random.Uint64()>>random.IntN(65), random.IntN(len(powersOfTen))
		if i%2 == 0 { // at and beside a tie
			decimals = random.IntN(4)
			a = (1<<53|random.Uint64N(1<<53)|1)*powersOfTen[decimals] + random.Uint64N(3) - 1
		}
		want, _ := strconv.ParseFloat(fmt.Sprintf("%de-%d", a, decimals), 64)
		if got := quotient(a, powersOfTen[decimals]); got != want {
			t.Fatalf("%de-%d: got %v, want %v", a, decimals, got, want)
		}
	}
}

func written(t rapid.TB, s *Set, schema Schema) string {
	var text strings.Builder
	if err := s.WriteCSV(&text, schema); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWrittenSetsReadBackAndHoldNoFormula(t *testing.T) {
	schema := Schema{GroupBy: "=id", Inputs: []Variable{{Name: "Dose; (mg)", Width: 1}}, Observed: []Variable{{Name: "x", Width: 2}}}
	label := rapid.OneOf(rapid.StringMatching(`[-=+@'"#,;a1é]([-='" \n\ta]{0,4}[a"'])?`), rapid.SampledFrom([]string{"NA", ".", "Total", "-1"}))
	rapid.Check(t, func(t *rapid.T) {
		s := &Set{Labels: rapid.SliceOfNDistinct(label, 1, 8, rapid.ID).Draw(t, "labels")}
		n := len(s.Labels)
		for unit := range n + 1 {
			s.Start = append(s.Start, unit)
		}
		finite := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64)
		observed := rapid.SliceOfN(rapid.OneOf(finite, rapid.Just(math.NaN())), n, n)
		s.Inputs = [][][]float64{{rapid.SliceOfN(finite, n, n).Draw(t, "dose")}}
		s.Observed = [][][]float64{{observed.Draw(t, "x.1"), observed.Draw(t, "x.2")}}
		text := written(t, s, schema)
		back, err := Read("f.csv", strings.NewReader(text), schema)
		if err != nil || contents(back) != contents(s) {
			t.Fatalf("%q did not read back: %v", text, err)
		}
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range slices.Concat(records...) {
			if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.ContainsAny(cell[:1], "=+-@") {
				t.Fatalf("a spreadsheet would evaluate %q", cell)
			}
		}
	})
}

// TestPartsAgree cuts a file at many places, some of them inside quoted cells.
func TestPartsAgree(t *testing.T) {
	row := rapid.StringMatching(`([abc],\d,\d\.\d,(n|"n\na,1,2,n\n")|# note||a,1,oops,n)`)
	rapid.Check(t, func(t *rapid.T) {
		text := "id,t,y,note\n" + strings.Join(rapid.SliceOfN(row, 1, 12).Draw(t, "rows"), "\n")
		h, err := findHeader(text, grouped.requests())
		if err != nil {
			t.Fatal(err)
		}
		outcome := func(parts int) string {
			rows, err := h.layout().readParts(parts)
			if err != nil {
				return err.Error()
			}
			return fmt.Sprint(rows.values, rows.lines, rows.units, rows.labels.names, rows.marks)
		}
		for parts := 2; parts < 8; parts++ {
			if got, want := outcome(parts), outcome(1); got != want {
				t.Fatalf("%d parts give %s, one gives %s", parts, got, want)
			}
		}
	})
}

// FuzzRead requires a fault with its place, or a set that survives writing and reading.
func FuzzRead(f *testing.F) {
	for _, text := range forms() {
		f.Add(text)
	}
	for _, c := range accepted {
		f.Add(c.text)
	}
	for _, c := range faults {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if values, rows, cols, err := ReadMatrix("f.csv", strings.NewReader(text)); err == nil && (len(values) != rows*cols || len(values) == 0) {
			t.Fatalf("a %d by %d matrix has %d values", rows, cols, len(values))
		}
		for _, schema := range []Schema{single, plain, grouped, perUnit, filled, vector, series} {
			s, err := Read("f.csv", strings.NewReader(text), schema)
			if err != nil {
				if e, ok := errors.AsType[*Error](err); !ok || e.Name != "f.csv" {
					t.Fatalf("%v is not a fault of the file", err)
				}
			} else if back := mustRead(t, written(t, s, schema), schema); contents(back) != contents(s) {
				t.Fatalf("%s came back as %s", contents(s), contents(back))
			}
		}
	})
}

// BenchmarkMillionRows reads 100,000 units of ten rows, with short numbers and with all 17 digits.
func BenchmarkMillionRows(b *testing.B) {
	for _, digits := range []int{7, 17} {
		random := rand.New(rand.NewPCG(1, 2))
		file := []byte("id,t,y\n")
		for row := range 1_000_000 {
			file = fmt.Appendf(file, "%d,%d,%.*g\n", row/10, row%10, digits, 300+50*random.NormFloat64())
		}
		path := filepath.Join(b.TempDir(), "rows.csv")
		must(b, os.WriteFile(path, file, 0o600))
		for _, schema := range []Schema{plain, grouped} {
			b.Run(fmt.Sprintf("digits=%d/grouped=%t", digits, schema.GroupBy != ""), func(b *testing.B) {
				b.SetBytes(int64(len(file)))
				b.ReportAllocs()
				for b.Loop() {
					f, err := os.Open(path)
					must(b, err)
					_, err = Read(path, f, schema)
					must(b, errors.Join(err, f.Close()))
				}
			})
		}
	}
}
