package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

const tidy = `# A model.
const p = 3                     # how many
param b[p] ~ normal(-1, 2^-.5)  # slopes

fn g(a, s = 1) {
  let c = a[1:2, :] @ [1, -2]
  return -(c - 1) *
    s
}
fn h(a) = not (a or -a > 0)

unit by subject {
  input dose[] from "Dose  (mg)" default -1
  # The state.
  let u = solve(
    t, x,
    a = [
      [1, 0],  # first row
    ],
  )
  observe y ~ normal(u[t = 0.5], 1) if (dose == 0)
}

run fisher(exact = false) at b = [1, 2],
  p = 2
`

func TestLayout(t *testing.T) {
	messy := "\ufeff\n\n" + strings.NewReplacer("\n\n", "\r\n \r\n\r\n", "\n  ", " \r\n\t", " = ", "=", ", ", " ,", "normal(", "normal ( ", " ~ ", "~").Replace(tidy)
	for _, text := range []string{tidy, strings.TrimSpace(messy)} {
		got, err := Source("m.hbm", []byte(text))
		if err != nil || string(got) != tidy {
			t.Errorf("got %v\n%s", err, got)
		}
	}
}

func TestSyntaxErrorIsRefused(t *testing.T) {
	if got, err := Source("m.hbm", []byte("let a = (")); err == nil || got != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// meaning lists a file's tokens, its comments, and each node with the tokens it covers.
func meaning(file *syntax.File) (facts []string) {
	for _, t := range slices.Concat(file.Tokens, file.Comments) {
		facts = append(facts, strings.TrimSpace(t.Text()))
	}
	token := func(offset int) int {
		i, _ := slices.BinarySearchFunc(file.Tokens, offset, func(t syntax.Span, o int) int { return t.Start - o })
		return i
	}
	for _, s := range file.Stmts {
		syntax.Walk(s, func(n syntax.Node) {
			facts = append(facts, fmt.Sprintf("%T %d %d", n, token(n.Where().Start), token(n.Where().End)))
		})
	}
	return facts
}

// preserved checks that formatting valid text keeps its meaning and is final.
func preserved(text string) error {
	before, err := parser.File("m.hbm", []byte(text))
	if err != nil {
		return nil
	}
	once, _ := Source("m.hbm", []byte(text))
	after, err := parser.File("m.hbm", once)
	if err != nil || !slices.Equal(meaning(before), meaning(after)) {
		return fmt.Errorf("the meaning changed (%w):\n%s", err, once)
	}
	if twice, _ := Source("m.hbm", once); string(twice) != string(once) {
		return fmt.Errorf("a second pass turns\n%s\ninto\n%s", once, twice)
	}
	return nil
}

// expression draws a valid expression with random spaces, line breaks and comments.
func expression(t *rapid.T, depth int) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "part") }
	if depth == 0 {
		return pick("a", "θ", "data", "1", "2.", ".5", "1e-3", `"# x"`)
	}
	form := pick("E+_E", "E -_E", "E*_E", "E ^_E", "E and _E", "(E<_E)", "- E", "(not E)", "(_E_)", "[_E,_E_]", "f (_E,k=E,_)", "v[_E:E]", "v[:,_t=E]")
	var b strings.Builder
	for _, r := range form {
		switch r {
		case 'E':
			b.WriteString(expression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")))
		case '_':
			b.WriteString(pick("", " ", "\n", "\r\n\n\n\t", " # note \n"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func TestMeaningIsPreserved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := fmt.Sprintf("fn f(a){let b=%s;return %s}\nunit{\nobserve y[2]~%s}", expression(t, 4), expression(t, 3), expression(t, 3))
		if _, err := parser.File("m.hbm", []byte(text)); err != nil {
			t.Fatal(err)
		}
		if err := preserved(text); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzSource(f *testing.F) {
	f.Add(tidy)
	f.Add("unit\n{;let a = 2. ^ 2;}")
	f.Fuzz(func(t *testing.T, text string) {
		if err := preserved(text); err != nil {
			t.Fatal(err)
		}
	})
}
