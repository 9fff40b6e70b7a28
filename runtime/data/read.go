package data

import (
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 512 << 20

// The other limits that docs/data.md states.
const (
	maxWorkbookBytes = 256 << 20  // unpacked
	maxValues        = 50_000_000 // rows times wanted columns
	maxColumns       = 1 << 20
	maxNameBytes     = 4096 // a longer name must match exactly
	maxTitleLines    = 1000
	maxTitleBytes    = 1 << 18
)

// Read reads the columns of a schema from delimited text or an Excel workbook.
// A fault of the file is an [*Error]; name is used in messages.
func Read(name string, r io.Reader, schema Schema) (*Set, error) {
	s, err := read(r, schema)
	if err != nil {
		return nil, inFile(name, err)
	}
	s.Name = name
	return s, nil
}

func read(r io.Reader, schema Schema) (*Set, error) {
	file, err := slurp(r)
	if err != nil {
		return nil, err
	}
	requests := schema.requests()
	h, err := firstSheet(file, func(text string) (*header, error) { return findHeader(text, requests) })
	if err != nil {
		return nil, err
	}
	l := h.layout()
	t, err := l.read()
	if err != nil {
		return nil, err
	}
	return assemble(t, l.columns, schema, h.stacked)
}

// slurp returns all the bytes of r, up to the limit.
func slurp(r io.Reader) (string, error) {
	var size int64
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			size = max(info.Size(), 0)
		}
	}
	var all strings.Builder
	if size <= MaxFileBytes {
		all.Grow(int(size))
		var err error
		if size, err = io.Copy(&all, io.LimitReader(r, MaxFileBytes+1)); err != nil {
			return "", err
		}
	}
	if size > MaxFileBytes {
		return "", fault(0, "", "the file is larger than the limit of %d MiB; remove the columns that the model does not use", MaxFileBytes>>20)
	}
	return all.String(), nil
}

// firstSheet applies find to the text of a file or, for a workbook, to each
// sheet until it succeeds.
func firstSheet[T any](file string, find func(text string) (*T, error)) (*T, error) {
	if strings.HasPrefix(file, zipSignature) {
		return searchWorkbook(file, find)
	}
	text, err := decode(file)
	if err != nil {
		return nil, err
	}
	return find(text)
}

// decode turns a file's bytes into text whose lines end in LF or CRLF.
func decode(file string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), file)
	if err != nil || strings.IndexByte(text, 0) >= 0 {
		return "", fault(0, "", "the file is not UTF-8 text, UTF-16 text with a byte-order mark or an .xlsx workbook; save it as CSV UTF-8")
	}
	if returns := strings.Count(text, "\r"); returns > 0 && returns != strings.Count(text, "\r\n") {
		text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	}
	return text, nil
}
