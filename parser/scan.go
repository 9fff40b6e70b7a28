package parser

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

const (
	nameToken lexer.TokenType = iota + 1
	numberToken
	stringToken
	signToken
	newlineToken
	brokenToken // already reported; its statement is not parsed
)

// signs lists the punctuation, longer signs first.
var signs = strings.Fields("== != <= >= < > = ~ + - * / ^ @ ( ) [ ] { } , : ;")

// lookalikes are what word processors and other languages write for our signs.
// Each is reported and then read as what it stands for.
var lookalikes = []struct{ written, meant, name string }{
	{"**", "^", ""}, {"%*%", "@", ""}, {"&&", "and", ""}, {"&", "and", ""}, {"||", "or", ""}, {"|", "or", ""},
	{".*", "*", ""}, {"./", "/", ""}, {".^", "^", ""}, {":=", "=", ""},
	{"−", "-", "typographic minus"}, {"–", "-", "typographic minus (an en dash)"},
	{"—", "-", "typographic minus (an em dash)"}, {"‐", "-", "typographic minus (a hyphen)"},
	{"‑", "-", "typographic minus (a hyphen)"},
	{"×", "*", "typographic multiplication sign"}, {"·", "*", "typographic multiplication sign"},
	{"∗", "*", "typographic multiplication sign"}, {"÷", "/", "typographic division sign"},
	{"∼", "~", "typographic tilde"}, {"˜", "~", "typographic tilde"},
	{"≤", "<=", "typographic comparison"}, {"≥", ">=", "typographic comparison"}, {"≠", "!=", "typographic comparison"},
}

// strayMends says what to write in place of some characters that mean nothing here.
var strayMends = map[rune]string{
	'!':  "write `not` for negation",
	'.':  "a name cannot hold a dot; use an underscore",
	'²':  "write ^2",
	'³':  "write ^3",
	'?':  "write where(condition, a, b) to choose between two values",
	'\\': "a statement continues by itself after an open bracket, an operator or a comma",
}

const typographicQuotes = "“”„‘’«»"

// scan fills p.tokens and p.comments.
func (p *parser) scan() {
	text := p.source.Text
	for at, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[at:], string(r)) {
			p.fail(p.between(at, at+1), "save the file with the encoding UTF-8", "this is not UTF-8 text")
			return
		}
	}
	for at := p.source.LineStart(1); at < len(text); {
		kind, value, size := p.scanToken(at)
		if kind != 0 {
			p.tokens = append(p.tokens, lexer.Token{Type: kind, Value: value, Pos: lexer.Position{Offset: at, Column: at + size}})
		}
		at += size
	}
}

// scanToken reads the token at an offset. Its kind is 0 for a space or a comment.
func (p *parser) scanToken(at int) (kind lexer.TokenType, value string, size int) {
	rest := p.source.Text[at:]
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case r == '\n' || r == '\r':
		return newlineToken, "\n", size
	case unicode.IsSpace(r):
		return 0, "", size
	case r == '#':
		p.comments = append(p.comments, p.between(at, at+lineLength(rest)))
		return 0, "", lineLength(rest)
	case strings.HasPrefix(rest, "//"):
		p.fail(p.between(at, at+2), "", "a comment starts with #, not //")
		return 0, "", lineLength(rest)
	case r == '_' || unicode.IsLetter(r):
		size = len(rest) - len(strings.TrimLeftFunc(rest, inName))
		if size > maxNameBytes {
			p.fail(p.between(at, at+size), "", "the name is longer than the limit of %d bytes", maxNameBytes)
			return brokenToken, "", size
		}
		return nameToken, rest[:size], size
	case digits(rest) > 0 || r == '.' && digits(rest[1:]) > 0:
		size = numberLength(rest)
		return numberToken, rest[:size], size
	case r == '"' || r == '\'' || strings.ContainsRune(typographicQuotes, r):
		return p.scanString(at, r)
	}
	return p.scanSign(at, r)
}

// scanString reads quoted text. There are no escapes, so that a Windows path
// means what it says. The value gets plain double quotes.
func (p *parser) scanString(at int, quote rune) (kind lexer.TokenType, value string, size int) {
	open, closers := utf8.RuneLen(quote), string(quote)
	if open > 1 {
		p.fail(p.between(at, at+open), `write the plain quote " at both ends`, "%c is a typographic quote", quote)
		closers = typographicQuotes + `"'`
	}
	rest := p.source.Text[at+open:]
	end := strings.IndexAny(rest, closers+"\r\n")
	if end >= 0 && rest[end] != '\r' && rest[end] != '\n' {
		_, closing := utf8.DecodeRuneInString(rest[end:])
		return stringToken, `"` + rest[:end] + `"`, open + end + closing
	}
	line := rest[:lineLength(rest)]
	if i := strings.IndexAny(line, typographicQuotes); i >= 0 {
		r, closing := utf8.DecodeRuneInString(line[i:])
		p.fail(p.between(at+open+i, at+open+i+closing), fmt.Sprintf("write the plain quote %c", quote), "%c is a typographic quote", r)
		return stringToken, `"` + line[:i] + `"`, open + i + closing
	}
	if open == 1 {
		p.fail(p.between(at, at+open), fmt.Sprintf("add %c before the end of the line", quote), "this quote is never closed")
	}
	return brokenToken, "", open + len(line)
}

func (p *parser) scanSign(at int, r rune) (kind lexer.TokenType, value string, size int) {
	rest := p.source.Text[at:]
	for _, l := range lookalikes {
		if !strings.HasPrefix(rest, l.written) {
			continue
		}
		message := l.written + " is not an operator"
		if l.name != "" {
			message = l.written + " is a " + l.name
		}
		p.fail(p.between(at, at+len(l.written)), "write `"+l.meant+"`", "%s", message)
		return signToken, l.meant, len(l.written)
	}
	for _, sign := range signs {
		if strings.HasPrefix(rest, sign) {
			return signToken, sign, len(sign)
		}
	}
	size = utf8.RuneLen(r)
	if unicode.IsGraphic(r) {
		p.fail(p.between(at, at+size), strayMends[r], "unexpected character %c", r)
		return brokenToken, "", size
	}
	p.fail(p.between(at, at+size), "delete it", "invisible character %U", r)
	return brokenToken, "", size
}

func inName(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || '₀' <= r && r <= '₉'
}

func lineLength(text string) int {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}

func digits(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }

// numberLength measures digits[.digits][e[±]digits].
func numberLength(text string) int {
	n := digits(text)
	if strings.HasPrefix(text[n:], ".") {
		n += 1 + digits(text[n+1:])
	}
	if n+1 >= len(text) || text[n] != 'e' && text[n] != 'E' {
		return n
	}
	exponent := n + 1
	if text[exponent] == '+' || text[exponent] == '-' {
		exponent++
	}
	if d := digits(text[exponent:]); d > 0 {
		return exponent + d
	}
	return n
}
