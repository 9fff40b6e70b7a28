package lsp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/backends/remote/remotetest"
	"github.com/hbm-lang/hbm/lang/lsp"
	"github.com/hbm-lang/hbm/runtime/task"
	"github.com/hbm-lang/hbm/stdlib"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// editor is a client with one document.
type editor struct {
	*testing.T
	conn      *jsonrpc2.Conn
	folder    string
	at        protocol.TextDocumentPositionParams
	published chan []protocol.Diagnostic
}

func start(t *testing.T) *editor {
	near, far := net.Pipe()
	served := make(chan error)
	go func() { served <- lsp.Serve(context.Background(), far, far, stdlib.Library(), task.Signatures()) }()
	e := &editor{T: t, folder: t.TempDir(), published: make(chan []protocol.Diagnostic, 1000)}
	e.at.TextDocument.URI = "file://" + filepath.ToSlash(e.folder) + "/m.hbm"
	receive := func(_ context.Context, _ *jsonrpc2.Conn, r *jsonrpc2.Request) (any, error) {
		var p struct{ Diagnostics []protocol.Diagnostic }
		err := json.Unmarshal(*r.Params, &p)
		e.published <- p.Diagnostics
		return nil, err
	}
	e.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(near, jsonrpc2.VSCodeObjectCodec{}), jsonrpc2.HandlerWithError(receive))
	must(t, e.conn.Call(t.Context(), "initialize", struct{}{}, nil))
	t.Cleanup(func() {
		must(t, e.conn.Call(context.Background(), "shutdown", nil, nil))
		must(t, e.conn.Notify(context.Background(), "exit", nil))
		must(t, <-served)
	})
	return e
}

// open shows a text, in which | marks the cursor.
func (e *editor) open(text string) {
	before, after, _ := strings.Cut(text, "|")
	lines := strings.Split(before, "\n")
	e.at.Position = protocol.Position{Line: uint32(len(lines) - 1), Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
	document := protocol.TextDocumentItem{URI: e.at.TextDocument.URI, Text: before + after}
	must(e.T, e.conn.Notify(e.Context(), "textDocument/didOpen", protocol.DidOpenTextDocumentParams{TextDocument: document}))
}

func ask[T any](e *editor, method string) (answer T) {
	must(e.T, e.conn.Call(e.Context(), "textDocument/"+method, e.at, &answer))
	return answer
}

func TestDiagnostics(t *testing.T) {
	growth := &remotetest.Growth{}
	server := httptest.NewServer(growth)
	defer server.Close()
	e := start(t)
	must(t, os.WriteFile(filepath.Join(e.folder, "ops.hbm"), []byte("fn f(x) = x + [1, 2]"), 0o666))
	must(t, os.WriteFile(filepath.Join(e.folder, "bad.hbm"), []byte("const c = d"), 0o666))
	for text, want := range map[string]string{
		"const a = 1\nfn g(x) = a * x":             "",
		"param a ~ normal(0, 1)":                   "1 at 0:0-0 the model has no unit block",
		"const 𝛉 = 1\r\nconst b = 𝛉 + zzz\r\n":     "1 at 1:15-18 unknown name zzz",
		"import 'ops.hbm'\nconst b = f([1, 2, 3])": "1 at 1:10-22 ops.hbm:1:13",
		"import 'ops.hbm'\nimport 'bad.hbm'":       "1 at 1:0-16 bad.hbm:1:11: unknown name d",
		"import '.'":                               "1 at 0:7-10 cannot import",
		"unit {\nlatent e ~ normal(0, 1)\nobserve y =\nremote(\n'" + server.URL + "', 'growth', e, [1, 2, 3]\n)[2]\n}": "3 at 3:0-1 remote: the server is not contacted",
	} {
		e.open(text)
		got := ""
		for _, d := range <-e.published {
			got += fmt.Sprintf("%d at %d:%d-%d %s;", *d.Severity, d.Range.Start.Line, d.Range.Start.Character, d.Range.End.Character, d.Message)
		}
		if got = strings.ReplaceAll(got, e.folder+string(filepath.Separator), ""); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngives %q, and should give %q", text, got, want)
		}
	}
	if growth.Calls("/") > 0 {
		t.Error("the server was contacted")
	}
}

func TestHover(t *testing.T) {
	e := start(t)
	for text, want := range map[string]string{
		"axis t = interval(0, 1, 5)\nlet u = t^2\nlet v = u| + 1": "let u: a field over t (5)",
		"let a = ex|p(1)":                         "exp(x)\n```\n\nThe exponential function.",
		"let a = 2 * |pi":                         "circumference",
		"# Mine.\nfn exp(x) = x\nlet a = e|xp(1)": "fn exp(x)\n# Mine.",
		"la|tent e ~ normal(0, 1)":                "never seen",
		"run pos|terior":                          "`draws`",
		"# ``` ![](x)\nconst |a = 1":              "````hbm\nconst a: a number\n# ``` ![](x)\n````",
	} {
		e.open(text)
		if got := ask[struct{ Contents struct{ Value string } }](e, "hover").Contents.Value; !strings.Contains(got, want) {
			t.Errorf("%s\ngives %q, and should hold %q", text, got, want)
		}
	}
}

func TestCompletion(t *testing.T) {
	e := start(t)
	for _, c := range []struct{ text, offered, withheld string }{
		{"const a = 1\nla|", "latent", "laplace"},
		{"unit { |", "observe", "exp"},
		{"run p|", "posterior", "poisson"},
		{"run posterior(|", "draws = ", "latent"},
		{"const a = 1\nlet b = 2 +\n  |\nconst z = 1", "a", "latent"},
		{"const a = 1\nlet b = |a\nconst z = 1", "schrodinger", "z"},
		{"unit {\n input z\n observe y ~ normal(|\n}", "z", "points = "},
		{"fn f(inner) = 1\nlet b = matern(exp(1), sm|", "smoothness = ", "inner"},
		{"fn f(inner) = 2 * in|", "inner", "input"},
	} {
		e.open(c.text)
		items := ask[[]struct{ Label string }](e, "completion")
		if !slices.Contains(items, struct{ Label string }{c.offered}) || slices.Contains(items, struct{ Label string }{c.withheld}) {
			t.Errorf("%s\nshould offer %q and not %q: %v", c.text, c.offered, c.withheld, items)
		}
	}
	for _, text := range []string{"let a = 1 # see |", `data "da|ta.csv"`} {
		e.open(text)
		if items := ask[[]struct{ Label string }](e, "completion"); len(items) > 0 {
			t.Errorf("%s offers %v", text, items)
		}
	}
}

// Whatever is cut out of a model, and wherever the cursor is, each request gets an answer.
func TestHalfTypedModels(t *testing.T) {
	model := []rune("\ufeffconst p = 3 # 𝛉\r\nfn f(a, b = 1) { let c = a * b; return c }\naxis t = interval(0, 1, 9)\nparam 𝛉 ~ uniform(0, 1)\n" +
		"unit by 'id' {\n input z[]\n latent w ~ brownian(t)\n observe y ~ normal(f(w[t = z], 𝛉), 1) if z > 0\n}\nrun fisher at 𝛉 = [1, 2]\n")
	e := start(t)
	rapid.Check(t, func(r *rapid.T) {
		from := rapid.IntRange(0, len(model)).Draw(r, "from")
		e.open(string(model[:from]) + "|" + string(model[rapid.IntRange(from, len(model)).Draw(r, "to"):]))
		e.at.Position.Line += rapid.SampledFrom([]uint32{0, 0, 1, 1 << 30}).Draw(r, "lines")
		for _, method := range []string{"hover", "completion", "definition", "formatting"} {
			if answer := ask[json.RawMessage](e, method); len(answer) > 0 && !json.Valid(answer) {
				r.Fatalf("%s gives %s", method, answer)
			}
		}
	})
}
