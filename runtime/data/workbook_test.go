package data

import (
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workbookOf saves rows from B2 of a second sheet, displayed without decimals.
func workbookOf(t *testing.T, rows ...[]any) string {
	book := excelize.NewFile()
	_, err := book.NewSheet("Data")
	must(t, err)
	rounded, err := book.NewStyle(&excelize.Style{NumFmt: 1})
	must(t, err)
	sheet, err := book.NewStreamWriter("Data")
	must(t, err)
	must(t, sheet.SetColStyle(1, 6, rounded))
	for i, row := range rows {
		corner, _ := excelize.CoordinatesToCellName(2, i+2)
		must(t, sheet.SetRow(corner, row))
	}
	must(t, sheet.Flush())
	file, err := book.WriteToBuffer()
	must(t, err)
	return file.String()
}

func TestWorkbookGivesTheCleanResult(t *testing.T) {
	s := mustRead(t, workbookOf(t,
		[]any{"A title, with\na line break"},
		[]any{"id", "t", "y", "note"},
		[]any{7, 0, 1.5},
		nil,
		[]any{"7", true, "-2.25", `a "b", c`},
		[]any{8, 0, excelize.Cell{Formula: "2469/2", Value: 1234.5}},
	), grouped)
	if got := contents(s); got != cleanRead || !slices.Equal(s.Lines, []int32{4, 6, 7}) {
		t.Errorf("got %s on rows %v", got, s.Lines)
	}
}

func TestWorkbookFaults(t *testing.T) {
	const part = "xl/worksheets/sheet1.xml"
	book := excelize.NewFile()
	book.Sheet.Delete(part)
	book.Pkg.Store(part, []byte(`<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>
		<row r="1"><c r="A1" t="str"><v>t</v></c><c r="B1" t="str"><v>y</v></c></row>
		<row r="2"><c r="A2"><v>1</v></c><c r="B2" t="str"><f>""</f><v></v></c></row>
		<row r="3"><c r="A3"><v>2</v></c><c r="B3"><f>A3+1</f><v></v></c></row>
		</sheetData></worksheet>`))
	uncomputed, err := book.WriteToBuffer()
	must(t, err)
	for want, file := range map[string]string{
		`f.xlsx:3: column "y": "1,234" is ambiguous`: workbookOf(t, []any{"t", "y"}, []any{1, "1,234"}),
		`f.xlsx:2: column "y": the file has no such`: workbookOf(t, []any{"t", "z"}, []any{1, 2}),
		`f.xlsx:3: column "y": "=A3+1" is a formula`: uncomputed.String(),
	} {
		_, err := Read("f.xlsx", strings.NewReader(file), plain)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
