package parser

import (
	"errors"
	"io"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar of one statement, without the block that may follow it. It never
// backtracks: one token decides each choice, or two where it looks ahead with
// (?= …). Keywords are plain names that it matches by their text, so they are
// reserved nowhere else.

type statement struct {
	Import  *lexer.Token `parser:"  'import' @String"`
	Define  *definition  `parser:"| ('const' | 'axis' | 'let' | 'report') @@"`
	Draw    *draw        `parser:"| ('param' | 'latent') @@"`
	Fn      *function    `parser:"| 'fn' @@"`
	Return  *expression  `parser:"| 'return' @@"`
	Unit    *unit        `parser:"| @@"`
	Input   *input       `parser:"| 'input' @@"`
	Observe *observation `parser:"| 'observe' @@"`
	Data    *data        `parser:"| 'data' @@"`
	Run     *task        `parser:"| 'run' @@"`
}

type definition struct {
	Name  lexer.Token `parser:"@Name"`
	Value *expression `parser:"'=' @@"`
}

type draw struct {
	Variable *variable   `parser:"@@"`
	Law      *expression `parser:"'~' @@"`
}

type function struct {
	Name   lexer.Token  `parser:"@Name"`
	Params []*parameter `parser:"'(' (@@ ((?! ',' ')') ',' @@)* ','?)? ')'"`
	Value  *expression  `parser:"('=' @@ | '{')"`
}

type parameter struct {
	Name    lexer.Token `parser:"@Name"`
	Default *expression `parser:"('=' @@)?"`
}

type unit struct {
	By *lexer.Token `parser:"'unit' ('by' @(Name | String))? '{'"`
}

type variable struct {
	Name     lexer.Token   `parser:"@Name"`
	Brackets bool          `parser:"(@'['"`
	Shape    []*expression `parser:"  (@@ (',' @@)*)? ']')?"`
}

type column struct {
	Variable *variable    `parser:"@@"`
	From     *lexer.Token `parser:"('from' @String)?"`
}

type input struct {
	Column  *column      `parser:"@@"`
	Default *expression  `parser:"('default' @@"`
	From    *lexer.Token `parser:"  ('from' @String)?)?"`
}

type observation struct {
	Outcomes []*column   `parser:"@@ (',' @@)*"`
	Exact    bool        `parser:"('~' | @'=')"`
	Value    *expression `parser:"@@"`
	If       *expression `parser:"('if' @@)?"`
}

type data struct {
	Path     *lexer.Token `parser:"  @String"`
	Simulate *task        `parser:"| (?= 'simulate') @@"`
}

type task struct {
	Tokens []lexer.Token
	Name   lexer.Token `parser:"@Name"`
	Args   []*argument `parser:"('(' (@@ ((?! ',' ')') ',' @@)* ','?)? ')')?"`
	At     []*setting  `parser:"('at' @@ (',' @@?)*)?"`
}

type setting struct {
	Name  lexer.Token `parser:"@Name"`
	Drawn bool        `parser:"('=' | @'~')"`
	Value *expression `parser:"@@"`
}

// expression is a flat chain of operands; precedence is applied afterwards.
type expression struct {
	First *operand `parser:"@@"`
	Rest  []*link  `parser:"@@*"`
}

type link struct {
	Op      lexer.Token `parser:"@('+' | '-' | '*' | '/' | '^' | '@' | '==' | '!=' | '<' | '<=' | '>' | '>=' | 'and' | 'or')"`
	Operand *operand    `parser:"@@"`
}

type operand struct {
	Prefix   *prefixed    `parser:"  @@"`
	Atom     *lexer.Token `parser:"| ( @(Name | Number | String)"`
	Brackets *brackets    `parser:"  | @@ )"`
	Suffixes []*brackets  `parser:"  @@*"`
}

type prefixed struct {
	Op      lexer.Token `parser:"@('-' | '+' | (?= 'not' (Name | Number | String | '(' | '[' | '-')) 'not')"`
	Operand *operand    `parser:"@@"`
}

// brackets is a parenthesis, a list, a call's arguments or an index. That the
// two brackets pair is known before the grammar runs.
type brackets struct {
	Open  lexer.Token `parser:"@('(' | '[')"`
	Args  []*argument `parser:"(@@ ((?! ',' (')' | ']')) ',' @@)* ','?)?"`
	Close lexer.Token `parser:"@(')' | ']')"`
}

type argument struct {
	Name  *lexer.Token `parser:"((?= Name '=') @Name '=')?"`
	Value *expression  `parser:"( @@"`
	Range *rangeEnd    `parser:"  @@? | @@ )"`
}

type rangeEnd struct {
	Colon lexer.Token `parser:"@':'"`
	To    *expression `parser:"@@?"`
}

// grammar is built on first use, so a command that reads no model pays nothing.
var grammar = sync.OnceValue(func() *participle.Parser[statement] {
	return participle.MustBuild[statement](participle.Lexer(vocabulary{}), participle.UseLookahead(0))
})

// vocabulary names the kinds of token for the grammar.
type vocabulary struct{}

func (vocabulary) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{"EOF": lexer.EOF, "Name": nameToken, "Number": numberToken, "String": stringToken}
}

func (vocabulary) Lex(string, io.Reader) (lexer.Lexer, error) {
	return nil, errors.ErrUnsupported // the grammar is only ever handed tokens
}

// replay hands scanned tokens to participle.
type replay struct {
	tokens []lexer.Token
	end    lexer.Position
}

func (r *replay) Next() (lexer.Token, error) {
	if len(r.tokens) == 0 {
		return lexer.EOFToken(r.end), nil
	}
	next := r.tokens[0]
	r.tokens = r.tokens[1:]
	return next, nil
}

// parse reads tokens as the production G. On an error it reports it, with the
// form that was expected, and returns nil.
func parse[G any](p *parser, tokens []lexer.Token, form string) *G {
	if !p.wellNested(tokens) {
		return nil
	}
	// Neither call can fail: G is part of the grammar, and replay returns no error.
	production, _ := participle.ParserForProduction[G](grammar())
	stream, _ := lexer.Upgrade(&replay{tokens, lexer.Position{Offset: len(p.source.Text)}})
	tree, err := production.ParseFromLexer(stream)
	var stuck participle.Error
	if errors.As(err, &stuck) {
		p.explain(tokens, stuck.Position().Offset, form)
		return nil
	}
	return tree
}
