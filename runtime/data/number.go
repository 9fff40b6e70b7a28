package data

import (
	"errors"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// mark is what a number shows of the file's decimal mark.
type mark uint8

const (
	noMark        mark = iota
	point              // 2.5
	comma              // 2,5
	doubtfulPoint      // 1.234, where the point may set off thousands
	doubtfulComma      // 1,234
	markCount
)

var (
	errNotNumber = errors.New("is not a number; correct it, or write NA if the value is missing")
	errFormula   = errors.New("is a formula whose value was not stored; open the file in a spreadsheet and save it again")
	errInfinite  = errors.New("is infinite or too large; correct it, or write NA if the value is missing")
)

// parseNumber reads a cell. A missing value is NaN. A doubtful mark is taken
// as decimal, and is judged once the whole file is known.
func parseNumber(text string) (float64, mark, error) {
	if value, m, ok := parseDecimal(text); ok {
		if math.IsInf(value, 0) {
			return 0, noMark, errInfinite
		}
		return value, m, nil
	}
	switch {
	case isMissing(text):
		return math.NaN(), noMark, nil
	case isOneOf(text, "true"):
		return 1, noMark, nil
	case isOneOf(text, "false"):
		return 0, noMark, nil
	case isOneOf(strings.TrimLeft(text, "+-"), "inf", "infinity", "∞"):
		return 0, noMark, errInfinite
	case text[0] == '=':
		return 0, noMark, errFormula
	case strings.Contains(text, "−"):
		return parseNumber(strings.ReplaceAll(text, "−", "-"))
	}
	return parseThousands(text)
}

func isMissing(text string) bool {
	return text == "" || isOneOf(text, "NA", "NaN", ".", "N/A", "#N/A", "<NA>", "NULL")
}

// isSheetError reports whether text is what a spreadsheet shows for a failed formula.
func isSheetError(text string) bool {
	return isOneOf(text, "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
}

func isOneOf(text string, words ...string) bool {
	for _, word := range words {
		if strings.EqualFold(text, word) {
			return true
		}
	}
	return false
}

// parseDecimal reads a sign, digits with at most one point or comma, and an exponent.
func parseDecimal(text string) (value float64, m mark, ok bool) {
	first := 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		first = 1
	}
	end, mantissa := scanDigits(text, first, 0)
	whole, decimals := end-first, 0
	if end < len(text) && (text[end] == '.' || text[end] == ',') {
		m = point
		if text[end] == ',' {
			m = comma
		}
		end, mantissa = scanDigits(text, end+1, mantissa)
		decimals = end - first - whole - 1
	}
	hasExponent := end < len(text)
	if whole+decimals == 0 || hasExponent && text[end] != 'e' && text[end] != 'E' {
		return 0, noMark, false
	}
	if hasExponent || whole+decimals >= len(powersOfTen) {
		value, ok = parseLong(text, m, first+whole)
		return value, m, ok
	}
	if decimals == 3 && 1 <= whole && whole <= 3 && text[first] != '0' {
		m += doubtfulPoint - point
	}
	value = quotient(mantissa, powersOfTen[decimals])
	if text[0] == '-' {
		value = -value
	}
	return value, m, true
}

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// quotient returns a/b, correctly rounded. It spares most cells a second scan by strconv.
func quotient(a, b uint64) float64 {
	if a|b < 1<<53 { // both convert exactly
		return float64(int64(a)) / float64(int64(b))
	}
	// Divide to at least 62 bits. The last one records a remainder, which breaks false ties.
	shiftA, shiftB := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<shiftA, b<<shiftB
	q, remainder := bits.Div64(a>>2, a<<62, b)
	scale := math.Float64frombits(uint64(1023-62-shiftA+shiftB) << 52)
	return float64(int64(q|min(remainder, 1))) * scale
}

// scanDigits appends the digits that start at text[i] to mantissa.
func scanDigits(text string, i int, mantissa uint64) (end int, _ uint64) {
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = 10*mantissa + uint64(text[i]-'0')
	}
	return i, mantissa
}

// parseLong leaves to strconv a number whose mark, if it has one, is text[markAt].
func parseLong(text string, m mark, markAt int) (value float64, ok bool) {
	var err error
	if m == comma {
		value, err = strconv.ParseFloat(text[:markAt]+"."+text[markAt+1:], 64)
	} else {
		value, err = strconv.ParseFloat(text, 64)
	}
	return value, (err == nil || errors.Is(err, strconv.ErrRange)) && strings.IndexByte(text, '_') < 0
}

// thousands matches numbers such as 1,234.5, 1.234.567 and 1 234,5. Its groups
// are the first thousands separator and the decimal part.
var thousands = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,.'’ \x{a0}\x{202f}])\d{3}(?:[,.'’ \x{a0}\x{202f}]\d{3})*?([.,]\d+)?$`)
})

// parseThousands reads a number whose thousands are set off.
func parseThousands(text string) (float64, mark, error) {
	match := thousands().FindStringSubmatch(text)
	if match == nil {
		return 0, noMark, errNotNumber
	}
	separator, decimals := match[1], match[2]
	if strings.HasPrefix(decimals, separator) && len(decimals) != len(",000") {
		return 0, noMark, errNotNumber
	}
	plain := strings.ReplaceAll(text, separator, "")
	value, m, ok := parseDecimal(plain)
	switch {
	case !ok || m != noMark && decimals == "":
		return 0, noMark, errNotNumber
	case math.IsInf(value, 0):
		return 0, noMark, errInfinite
	}
	return value, m, nil
}

// sighting is where a kind of mark first appears in a column.
type sighting struct {
	line int // 0 if it never does
	text string
}

// sightings records the marks of a column.
type sightings [markCount]sighting

// add takes in the sightings of a later part of the file.
func (s *sightings) add(later *sightings) {
	for m := range s {
		if s[m].line == 0 {
			s[m] = later[m]
		}
	}
}

// decimalMark returns the one decimal mark that was seen for certain, or else otherwise.
func (s *sightings) decimalMark(otherwise mark) mark {
	switch hasPoint, hasComma := s[point].line > 0, s[comma].line > 0; {
	case hasPoint && !hasComma:
		return point
	case hasComma && !hasPoint:
		return comma
	}
	return otherwise
}

// check refuses a column that mixes decimal marks, or in which a doubtful mark
// is not the decimal mark of the column or, failing that, of the file.
func (s *sightings) check(column string, ofFile mark) error {
	if first, second := s[point], s[comma]; first.line > 0 && second.line > 0 {
		if first.line > second.line {
			first, second = second, first
		}
		return fault(second.line, column, "%s has another decimal mark than %s on line %d; use one mark throughout",
			excerpt(second.text), excerpt(first.text), first.line)
	}
	doubt, symbol, decimal := s[doubtfulComma], ",", "."
	if s.decimalMark(ofFile) == comma {
		doubt, symbol, decimal = s[doubtfulPoint], ".", ","
	}
	if doubt.line == 0 {
		return nil
	}
	return fault(doubt.line, column, "%s is ambiguous: %q may mark thousands or decimals; write %s or %s",
		excerpt(doubt.text), symbol, strings.Replace(doubt.text, symbol, "", 1), strings.Replace(doubt.text, symbol, decimal, 1))
}
