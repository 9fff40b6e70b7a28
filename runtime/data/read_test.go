package data

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func scalar(name string) Variable { return Variable{Name: name, Width: 1} }

var (
	zero    = 0.0
	single  = Schema{Observed: []Variable{scalar("y")}}
	plain   = Schema{Inputs: []Variable{scalar("t")}, Observed: single.Observed}
	grouped = Schema{GroupBy: "id", Inputs: []Variable{{Name: "t", Width: 1, PerRow: true}}, Observed: single.Observed}
	perUnit = Schema{GroupBy: "id", Inputs: plain.Inputs, Observed: single.Observed}
	filled  = Schema{GroupBy: "id", Inputs: []Variable{{Name: "t", Width: 1, Default: &zero}}}
	vector  = Schema{Observed: []Variable{{Name: "x", Width: 2, Length: 2}}}
	series  = Schema{GroupBy: "id", Observed: []Variable{{Name: "x", Width: 1, Length: 2}}}
)

func mustRead(t testing.TB, text string, schema Schema) *Set {
	t.Helper()
	s, err := Read("f.csv", strings.NewReader(text), schema)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// contents prints all of a set but where it came from.
func contents(s *Set) string {
	return fmt.Sprintf("%q %v %v %v", s.Labels, s.Start, s.Inputs, s.Observed)
}

const (
	clean     = "id,t,y\n7,0,1.5\n7,1,-2.25\n8,0,1234.5\n"
	cleanRead = `["7" "8"] [0 2 3] [[[0 1 0]]] [[[1.5 -2.25 1234.5]]]`
)

// forms are other ways to save the clean file.
func forms() map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		return text
	}
	return map[string]string{
		"clean":               clean,
		"BOM and CRLF":        "\ufeff" + replace("\n", "\r\n"),
		"CR":                  replace("\n", "\r"),
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"no last newline":     strings.TrimSpace(clean),
		"tabs":                replace(",", "\t"),
		"bars":                replace(",", " | "),
		"blanks":              replace(",", "  \t ", "\n", " \n  "),
		"semicolons":          replace(",", ";"),
		"decimal commas":      replace(",", ";", ".", ","),
		"quoted commas":       "id,t,y\n7,0,\"1,5\"\n7,1,\"-2,25\"\n8,0,\"1.234,5\"\n",
		"thousands":           replace("1234.5", `"1,234.5"`),
		"spelt numbers":       replace("1.5", "+15E-1", "-", "−", ",0,", ",FALSE,"),
		"titles":              "sep=,\nA \"study; of id, t and y\n# id t y\n\n" + replace("id,t,y", " ID , T,Y "),
		"NumPy header":        "# " + replace(",", " "),
		"comments and gaps":   replace("8,", "# a, b, c\n\n,,\n#end\n8,"),
		"trailing separators": "id,t,y\n7,0,1.5,\n7,1,-2.25,\n8,0,1234.5\n",
		"write.csv":           "\"\",\"id\",\"t\",\"y\"\n\"1\",7,0,1.5\n\"2\",7,1,-2.25\n\"3\",8,0,1234.5\n",
		"write.table":         "\"id\" \"t\" \"y\"\n\"a\" 7 0 1.5\n\"b\" 7 1 -2.25\n\"c\" 8 0 1234.5\n",
		"bare row names":      "id\tt\ty\n1\t7\t0\t1.5\n2\t7\t1\t-2.25\n3\t8\t0\t1234.5\n",
		"scattered":           "y,id,t\n1.5,7,0\n1234.5,8,0\n-2.25, 7.0 ,1\n",
		"notes":               "id,n,t,y\n7,\"a,\n\"\"b\"\"\",0,1.5\n7,\"5 inch,1,-2.25\n8,caf\xe9 \"x\",0,1234.5\n",
	}
}

func TestFormsGiveTheCleanResult(t *testing.T) {
	for name, text := range forms() {
		t.Run(name, func(t *testing.T) {
			if got := contents(mustRead(t, text, grouped)); got != cleanRead {
				t.Errorf("got %s", got)
			}
		})
	}
}

var accepted = []struct {
	name, text string
	schema     Schema
	want       string
}{
	{"missing", "t,y\n1,NA\n2,\n3,.\n4,nan\n", plain, "[] [] [[[1 2 3 4]]] [[[NaN NaN NaN NaN]]]"},
	{"empty row and NA row", "y\n1\n\nNA\n#N/A\n", single, "[] [] [] [[[1 NaN NaN]]]"},
	{"one column of decimal commas", "y\n1,5\n1,234\n", single, "[] [] [] [[[1.5 1.234]]]"},
	{"one column with row names", "\"y\"\n\"1\" 5\n", single, "[] [] [] [[[5]]]"},
	{"title that names the column", "y by day\ny\n5\n", single, "[] [] [] [[[5]]]"},
	{"semicolons imply decimal commas", "t;y\n1;1,234\n", plain, "[] [] [[[1]]] [[[1.234]]]"},
	{"another column shows the mark", "t;y\n0.5;1.234\n", plain, "[] [] [[[0.5]]] [[[1.234]]]"},
	{"blank for an underscore", "Mom IQ,n\n5,a\n", Schema{Observed: []Variable{scalar("mom_iq")}}, "[] [] [] [[[5]]]"},
	{"millions", "y\n1,234,567\n1 000\n", single, "[] [] [] [[[1.234567e+06 1000]]]"},
	{"spellings of entries", "x[2],X_1,x3\n2,1,3\n", vector, "[] [] [] [[[1] [2]]]"},
	{"vector as a column", "x\n1\nNA\n", vector, "[] [] [] [[[1] [NaN]]]"},
	{"vector as a column, with an input", "x,t\n1,5\n2,\n", Schema{Inputs: plain.Inputs, Observed: vector.Observed}, "[] [] [[[5]]] [[[1] [2]]]"},
	{"vector down each unit", "id,x\na,1\nb,3\na,2\nb,4\n", series, `["a" "b"] [0 2 4] [] [[[1 2 3 4]]]`},
	{"input on the first row", "id,t,y\na,5,1\na,,2\n", perUnit, `["a"] [0 2] [[[5 5]]] [[[1 2]]]`},
	{"default", "id,t\na,5\na,\nb,NA\n", filled, `["a" "b"] [0 2 3] [[[5 5 0]]] []`},
	{"label as an input", "t\n1\n2\n1\n", Schema{GroupBy: "t", Inputs: plain.Inputs}, `["1" "2"] [0 2 3] [[[1 1 2]]] []`},
	{"labels are text", "id\n1.1\n1.10\n01\n1\n\"NA\"\n", Schema{GroupBy: "id"}, `["1.1" "1.10" "01" "1" "NA"] [0 1 2 3 4 5] [] []`},
	{"labels with a hash", "id,t\n#1,5\n#2,6\n", filled, `["#1" "#2"] [0 1 2] [[[5 6]]] []`},
}

func TestReadings(t *testing.T) {
	for _, c := range accepted {
		t.Run(c.name, func(t *testing.T) {
			if got := contents(mustRead(t, c.text, c.schema)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

var faults = []struct {
	text   string
	schema Schema
	want   string
}{
	{"", plain, "f.csv: the file is empty"},
	{"t,y\n\n", plain, "f.csv: the file has a header but no rows"},
	{"t\x00,\x00y\x00", plain, "f.csv: the file is not UTF-8"},
	{zipSignature + "junk", plain, "f.csv: the file cannot be read as an .xlsx"},
	{"1,2\n3,4\n", plain, `f.csv:1: column "t": the file has no such column; add a line of column names`},
	{"Week 1, all\nid,reacton\n1,2\n", Schema{Observed: []Variable{scalar("reaction")}}, `f.csv:2: column "reaction": the file has no such column; did you mean "reacton"?`},
	{"x.1,z\n1,2\n", vector, `f.csv:1: column "x.2": the file has no such column; the header has "x.1", "z"`},
	{"t,y,Y\n1,2,3\n", plain, `f.csv:1: column "y": both "y" (column 2) and "Y" (column 3)`},
	{"t,y\n1,about 2\n", plain, `f.csv:2: column "y": "about 2" is not a number`},
	{"n,y\n\"a\nb\",1\nc,0x10\n", single, `f.csv:4: column "y": "0x10" is not a number`},
	{"y\n1e1_0\n", single, `f.csv:2: column "y": "1e1_0" is not a number`},
	{"y\n1.2.2020\n", single, `f.csv:2: column "y": "1.2.2020" is not a number`},
	{"y\n#DIV/0!\n", single, `f.csv:2: column "y": "#DIV/0!" is not a number`},
	{"y\n-Inf\n", single, `f.csv:2: column "y": "-Inf" is infinite`},
	{"y\n1e999\n", single, `f.csv:2: column "y": "1e999" is infinite`},
	{"t,y\n1,\"1,234\"\n", plain, `f.csv:2: column "y": "1,234" is ambiguous`},
	{"t;y\n1;2,5\n1;1.234\n", plain, `f.csv:3: column "y": "1.234" is ambiguous`},
	{"t;y\n1;2,5\n1;2.5\n", plain, `f.csv:3: column "y": "2.5" has another decimal mark`},
	{"t,y\n1,2,5\n2,3,5\n", plain, "f.csv:2: this row has 3 cells instead of 2"},
	{"y,n\n5,\n1,234,\n", single, "f.csv:3: this row has 3 cells instead of 2"},
	{"t,y\n1,2\n3", plain, "f.csv:3: this row has only 1 of 2 cells"},
	{"n,y\n#1,2\n2,3\n", single, "f.csv:2: this line starts with #"},
	{"n,y\na,1\nb,2\nTotal,3\n\n", single, `f.csv:4: "Total" looks like a summary`},
	{"t,y\n1,2\n,3\n", plain, `f.csv:3: column "t": the input is missing`},
	{"id,t,y\n,1,2\n", grouped, `f.csv:2: column "id": the cell is empty`},
	{"id,t,y\nNA,1,2\n", grouped, `f.csv:2: column "id": NA is a missing value`},
	{"t,y,id\n1,2,\"a", grouped, `f.csv:2: column "id": the quote that opens`},
	{"id,t,y\na,1,2\nb,1,2\na,3,2\n", perUnit, `f.csv:4: column "t": id a has 3 here but 1 on line 2`},
	{"id,x\na,1\na,2\nb,3\n", series, `f.csv:4: column "x": id b has 1 rows but the model observes 2`},
	{"x\n1\n2\n3\n", vector, `f.csv:2: column "x": the file has 3 rows but the model observes 2`},
}

func TestFaultsNameThePlaceAndTheCause(t *testing.T) {
	for _, c := range faults {
		_, err := Read("f.csv", strings.NewReader(c.text), c.schema)
		if e, ok := errors.AsType[*Error](err); !ok || !strings.HasPrefix(e.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestDescribe(t *testing.T) {
	s := mustRead(t, clean, grouped)
	got := []string{s.Describe(1), mustRead(t, clean, plain).Describe(1), new(Set).Describe(3)}
	if want := []string{"id 8 (f.csv:4)", "f.csv:3", "unit 4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimits(t *testing.T) {
	huge, err := os.Create(filepath.Join(t.TempDir(), "huge.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer huge.Close()
	if err := huge.Truncate(MaxFileBytes + 1); err != nil {
		t.Fatal(err)
	}
	_, tooLarge := Read("f.csv", huge, single)
	_, tooMany := Read("f.csv", strings.NewReader("y"+strings.Repeat("\n1", maxValues/1000+1)), Schema{Observed: slices.Repeat(single.Observed, 1000)})
	for _, err := range []error{tooLarge, tooMany} {
		if err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("got %v, want a refusal that names the limit", err)
		}
	}
}

func TestReadMatrix(t *testing.T) {
	const square = "2 2 [1 0.5 0.5 2]"
	for text, want := range map[string]string{
		"1,0.5\n0.5,2\n":                          square,
		"1;0,5;\n0,5;2;\n":                        square,
		"# cov\n1 0,5\n0,5 2":                     square,
		"Week 1\n\na\tb\n1\t.5\n.5\t2\n":          square,
		",0,1\n0,1,0.5\n1,0.5,2\n":                square,
		"name,a,b\na,1,0.5\nb,0.5,2\n":            square,
		"\"a\" \"b\"\n\"1\" 1 0.5\n\"2\" 0.5 2\n": square,
		"w\n1\n2\n3\n":                            "3 1 [1 2 3]",
		"1,2,3":                                   "1 3 [1 2 3]",
		"a,b\n":                                   "m.csv: the file holds no rows",
		"1,2\n3\n":                                "m.csv:2: this row has only 1",
		"w\n1,5\n2,5\n":                           "m.csv:2: one name stands above two cells",
		"a,b\n,0.5\n0.5,2\n":                      `m.csv:2: column "1": the value is missing`,
		"a,b\nabout 1,0.5\n0.5,2\n":               `m.csv:2: column "1": "about 1" is not a number`,
		"#REF!,0.5\n0.5,2\n":                      `m.csv:1: column "1": "#REF!" is not a number`,
		"1.2.3\n4\n":                              `m.csv:1: column "1": "1.2.3" is not a number`,
	} {
		values, rows, cols, err := ReadMatrix("m.csv", strings.NewReader(text))
		got := fmt.Sprint(rows, cols, values)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
