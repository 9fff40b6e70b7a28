package reference_test

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/backends/remote/remotetest"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/format"
	"github.com/hbm-lang/hbm/lang/reference"
	"github.com/hbm-lang/hbm/runtime/task"
	"github.com/hbm-lang/hbm/stdlib"
)

func standard() reference.Reference { return reference.New(stdlib.Library(), task.Signatures()) }

func TestManualIsCurrent(t *testing.T) {
	var want strings.Builder
	if err := standard().WriteManual(&want); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../docs/library.md"); err != nil || string(got) != want.String() {
		t.Errorf("docs/library.md is out of date (%v); run: go run ./cmd/hbm doc --markdown > docs/library.md", err)
	}
}

func TestEveryExampleRuns(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"weights.csv": "1\n2\n3\n", "operators.hbm": "fn twice(x) = 2 * x\n"} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	server := httptest.NewServer(&remotetest.Growth{})
	defer server.Close()
	done := map[string]bool{}
	for _, e := range standard() {
		t.Run(e.Name, func(t *testing.T) {
			if e.Doc == "" || !regexp.MustCompile(`\b`+e.Name+`\b`).MatchString(e.Example) {
				t.Fatal("it needs a doc, and an example that uses it")
			}
			if done[e.Example] {
				return
			}
			done[e.Example] = true
			if tidy, _ := format.Source(e.Name, []byte(e.Example)); strings.TrimSpace(string(tidy)) != strings.TrimSpace(e.Example) {
				t.Errorf("the example should be formatted as\n%s", tidy)
			}
			text := strings.ReplaceAll(e.Example, "http://localhost:4242", server.URL)
			model, err := hbm.Parse(e.Name+".hbm", []byte(text), hbm.Config{AllowRemote: []string{server.Listener.Addr().String()}})
			if err != nil {
				t.Fatal(err)
			}
			run, err := model.Run(t.Context(), hbm.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := json.Marshal(run); err != nil || len(run.Results) == 0 {
				t.Errorf("%d results, %v", len(run.Results), err)
			}
		})
	}
}

func TestDefinitionsInHbmAreDocumented(t *testing.T) {
	source := ir.Source{Name: "lib/my_tools.hbm", Text: "# Scales `x`.\n# Example:\n#   unit {\n#     a\n#   }\nfn scale(x, by = 2 * 3) = x * by\n"}
	all := reference.New(&ir.Library{Sources: []ir.Source{source}}, nil)
	want := reference.Entry{Name: "scale", Group: "My tools", Signature: "scale(x, by = 2 * 3)", Doc: "Scales `x`.", Example: "unit {\n  a\n}\n"}
	if got := all.Find("scale"); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
	if near := all.Nearest("scael"); near != "scale" {
		t.Errorf("the nearest name is %q", near)
	}
}
