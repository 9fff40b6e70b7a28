package stdlib_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hbm-lang/hbm/stdlib"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

func TestEveryFunctionIsDocumentedOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range stdlib.Library().Functions {
		if f.Doc == "" || f.Group == "" || f.Example == "" {
			t.Errorf("%s needs a Doc, a Group and an Example", f.Name)
		}
		if seen[f.Name] {
			t.Errorf("two functions are named %s", f.Name)
		}
		seen[f.Name] = true
	}
}

func TestEveryExampleIsAModel(t *testing.T) {
	files := fstest.MapFS{"weights.csv": {Data: []byte("1\n2\n3\n")}}
	for _, f := range stdlib.Library().Functions {
		// Only the command knows the tasks, and only it can reach a model in another program.
		if strings.Contains(f.Example, "\nrun ") || strings.Contains(f.Example, "://") {
			continue
		}
		if _, err := libtest.Check(f.Example, files); err != nil {
			t.Errorf("the example of %s: %v", f.Name, err)
		}
	}
}
