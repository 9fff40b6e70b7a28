package stdlib_test

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	umbridge "github.com/hbm-lang/hbm/backends/remote"
	"github.com/hbm-lang/hbm/backends/remote/remotetest"
	"github.com/hbm-lang/hbm/stdlib"
	"github.com/hbm-lang/hbm/stdlib/extend/extendtest"
	"github.com/hbm-lang/hbm/stdlib/remote"
)

func TestNoTwoFunctionsShareAName(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range stdlib.Library().Functions {
		if seen[f.Name] {
			t.Errorf("two functions are named %s", f.Name)
		}
		seen[f.Name] = true
	}
}

func TestEveryFunctionConforms(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("weights.csv", []byte("1\n2\n3\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(&remotetest.Growth{Jacobian: true, Gradient: true})
	defer server.Close()
	client, err := umbridge.NewClient([]string{server.Listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	library := remote.Connect(stdlib.Library(), client)
	for _, f := range library.Functions {
		t.Run(f.Name, func(t *testing.T) {
			local := *f
			local.Example = strings.ReplaceAll(f.Example, "http://localhost:4242", server.URL)
			if err := extendtest.Conforms(&local, library, 1e-5); err != nil {
				t.Error(err)
			}
		})
	}
}
