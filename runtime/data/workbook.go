package data

import (
	"bytes"
	"strings"

	"github.com/xuri/excelize/v2"
)

// zipSignature starts every .xlsx file.
const zipSignature = "PK\x03\x04"

// searchWorkbook applies find to each visible sheet, written as CSV with a line
// for each row, until it succeeds. Otherwise it returns the first filled sheet's fault.
func searchWorkbook[T any](file string, find func(text string) (*T, error)) (found *T, err error) {
	defer func() {
		if cause := recover(); cause != nil { // excelize trusts some indices in the file
			found, err = nil, badWorkbook(cause)
		}
	}()
	book, err := excelize.OpenReader(strings.NewReader(file), excelize.Options{
		RawCellValue:      true, // all the digits, however the cell is displayed
		UnzipSizeLimit:    maxWorkbookBytes,
		UnzipXMLSizeLimit: maxWorkbookBytes, // no temporary files
	})
	if err != nil {
		return nil, badWorkbook(err)
	}
	defer book.Close()
	w := workbook{File: book, hasFormulas: hasFormulas(book)}
	var first error
	for _, sheet := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(sheet); !visible {
			continue
		}
		text, err := w.sheetText(sheet)
		if err != nil {
			return nil, err
		}
		if found, err = find(text); err == nil {
			return found, nil
		}
		if first == nil && strings.Trim(text, ",\n") != "" {
			first = err
		}
	}
	if first == nil {
		first = fault(0, "", "the workbook has no visible sheet with data")
	}
	return nil, first
}

func badWorkbook(cause any) error {
	return fault(0, "", "the file cannot be read as an .xlsx workbook (%v); save it as CSV UTF-8", cause)
}

type workbook struct {
	*excelize.File
	hasFormulas bool // looking one up loads its whole sheet, so this spares most workbooks the cost
}

func hasFormulas(book *excelize.File) bool {
	for _, part := range book.Pkg.Range {
		if xml, ok := part.([]byte); ok && bytes.Contains(xml, []byte("</f>")) {
			return true
		}
	}
	return false
}

// sheetText writes a sheet as CSV. A sheet omits the empty cells that end a row, so rows are padded.
func (w workbook) sheetText(sheet string) (string, error) {
	rows, err := w.Rows(sheet)
	if err != nil {
		return "", badWorkbook(err)
	}
	var lines []string
	var widths []int
	widest, size := 1, 0
	for rows.Next() {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return "", badWorkbook(err)
		}
		for i, text := range cells {
			if text == "" && w.hasFormulas {
				text = w.uncomputedFormula(sheet, i+1, len(lines)+1)
			}
			cells[i] = sheetCell(text)
			size += len(cells[i])
			if size > maxWorkbookBytes {
				break
			}
		}
		widest = max(widest, len(cells))
		if size+widest*(len(lines)+1) > maxWorkbookBytes {
			return "", fault(0, "", "sheet %s is larger than the limit of %d MiB; save it as CSV UTF-8", excerpt(sheet), maxWorkbookBytes>>20)
		}
		lines, widths = append(lines, strings.Join(cells, ",")), append(widths, max(len(cells), 1))
	}
	if err := rows.Close(); err != nil {
		return "", badWorkbook(err)
	}
	var text strings.Builder
	for i, line := range lines {
		text.WriteString(line + strings.Repeat(",", widest-widths[i]) + "\n")
	}
	return text.String(), nil
}

// uncomputedFormula returns the formula of an empty cell, unless its result is
// empty text. A script may store a formula without its value, which is not a missing value.
func (w workbook) uncomputedFormula(sheet string, column, row int) string {
	name, _ := excelize.CoordinatesToCellName(column, row) // the cell exists
	formula, _ := w.GetCellFormula(sheet, name)
	if kind, _ := w.GetCellType(sheet, name); formula == "" || kind == excelize.CellTypeFormula {
		return ""
	}
	return "=" + formula
}

// sheetCell writes a cell as CSV on one line.
func sheetCell(text string) string {
	if strings.ContainsAny(text, "\",;|\t\r\n") {
		return quote(strings.Join(strings.Fields(text), " "))
	}
	return text
}
