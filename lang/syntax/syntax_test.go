package syntax

import (
	"strings"
	"testing"
)

func TestDiagnosticShowsLineCaretAndMend(t *testing.T) {
	source := NewSource("m.hbm", "\ufeffconst a = 1\r\nlet θ値 = bee\x1b\r\n")
	start := strings.Index(source.Text, "bee")
	d := Diagnostic{
		Span: Span{source, start, start + 3}, Message: "unknown name", Mend: "did you mean a?",
		Notes: []Note{{Span{source, 9, 10}, "defined here"}},
	}
	const want = `m.hbm:2:10: unknown name
    let θ値 = bee�
              ^~~
  did you mean a?
m.hbm:1:7: note: defined here
    const a = 1
          ^`
	if d.Error() != want {
		t.Errorf("got\n%s\nwant\n%s", d.Error(), want)
	}
}

func TestDiagnosticsAreSortedWithoutRepeats(t *testing.T) {
	source := NewSource("m.hbm", "a b")
	var ds Diagnostics
	if ds.Err() != nil {
		t.Error("no diagnostics make an error")
	}
	for _, start := range []int{2, 0, 2} {
		ds.Add(Diagnostic{Span: Span{source, start, start + 1}, Message: "wrong"})
	}
	if text := ds.Err().Error(); len(ds) != 2 || !strings.HasPrefix(text, "m.hbm:1:1:") {
		t.Errorf("got\n%s", text)
	}
}

func TestNearest(t *testing.T) {
	names := []string{"brownian", "noise", "normal", "sd", "x"}
	for name, want := range map[string]string{
		"brownain": "brownian", "nosie": "noise", "Normal": "normal", "ds": "sd", "y": "", "X": "x", "gamma": "",
	} {
		if got := Nearest(name, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
