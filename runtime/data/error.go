package data

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

// Error is a fault of a data file.
type Error struct {
	Name    string // the file
	Line    int    // from 1; 0 if the fault is not on one line
	Column  string // the column's name; "" if the fault is not in one column
	Message string // the cause and the mend
}

// Error formats the fault as `file:line: column "name": message`.
func (e *Error) Error() string {
	where := e.Name
	if e.Line > 0 {
		where += ":" + strconv.Itoa(e.Line)
	}
	if e.Column != "" {
		where += ": column " + excerpt(e.Column)
	}
	return where + ": " + e.Message
}

// fault returns an Error that still lacks its file's name.
func fault(line int, column, format string, args ...any) error {
	return &Error{Line: line, Column: column, Message: fmt.Sprintf(format, args...)}
}

// inFile gives a fault its file's name.
func inFile(name string, err error) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.Name = name
		return e
	}
	return fmt.Errorf("reading %s: %w", name, err)
}

// excerpt quotes the start of a piece of the file, with control characters escaped.
func excerpt(text string) string {
	const longest = 40
	if utf8.RuneCountInString(text) > longest {
		return fmt.Sprintf("%.*q…", longest, text)
	}
	return strconv.Quote(text)
}

// printable returns text as it is, or quoted if it could disturb a terminal.
func printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return excerpt(text)
	}
	return text
}

// nearest returns the name that is closest to want, or "" if none is close.
func nearest(want string, names iter.Seq[string]) string {
	target := []rune(fold(want))
	best, least := "", len(target)/3+2
	for name := range names {
		folded := fold(name)
		distance := least
		if utf8.RuneCountInString(folded) < len(target)+least {
			distance = edlib.LevenshteinDistance(string(target), folded)
		}
		if len(target) > 2 && strings.HasPrefix(folded, string(target)) {
			distance = 1 // such as a name followed by its unit
		}
		if distance < least && distance < len(target) {
			best, least = name, distance
		}
	}
	return best
}
