package lsp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/cmd/hbm/cli"
	"github.com/hbm-lang/hbm/stdlib"
)

// TestMain is the hbm command when the editor starts this program under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "hbm" {
		os.Exit(cli.Main(stdlib.Library()))
	}
	m.Run()
}

// TestNeovim drives the real editor, set up as docs/editors.md says.
func TestNeovim(t *testing.T) {
	if _, err := exec.LookPath("nvim"); err != nil && os.Getenv("HBM_REQUIRE_TOOLS") == "" {
		t.Skip("nvim is not installed")
	}
	manual, err := os.ReadFile("../../docs/editors.md")
	must(t, err)
	session, err := filepath.Abs("testdata/session.lua")
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	folder := t.TempDir()
	must(t, os.Symlink(self, filepath.Join(folder, "hbm")))
	for name, text := range map[string]string{
		"init.lua":   regexp.MustCompile("(?s)```lua\n(.*?)```").FindStringSubmatch(string(manual))[1],
		"my ops.hbm": "const noise = 0.1\nfn twice(x) = 2 * x\n",
		"model.hbm":  "import \"my ops.hbm\"\nparam 𝛉[2] ~ normal(0, 1) # The unknown.\nunit {\nobserve y~normal(𝛉+twice(𝛉),nois)\n}\n",
	} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	editor := exec.CommandContext(t.Context(), "nvim", "--headless", "-n", "-i", "NONE", "-u", "init.lua", "-l", session)
	editor.Dir = folder
	editor.Env = append(os.Environ(), "PATH="+folder+string(os.PathListSeparator)+os.Getenv("PATH"), "XDG_STATE_HOME="+folder)
	if output, err := editor.CombinedOutput(); err != nil || !strings.Contains(string(output), "all is well") {
		t.Errorf("%v\n%s", err, output)
	}
}
