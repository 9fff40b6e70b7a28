package extend_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var (
	fileBlock  = regexp.MustCompile("(?ms)^`([\\w.]+)`:\n\n```\\w+\n(.*?)^```")
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
)

// TestManual follows docs/extending.md in a folder outside the checkout. Only the port differs.
func TestManual(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds two commands")
	}
	for _, tool := range []string{"sh", "python3"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("HBM_REQUIRE_TOOLS") == "" {
			t.Skipf("%s is not installed", tool)
		}
	}
	checkout, err := filepath.Abs("../..")
	must(t, err)
	manual, err := os.ReadFile(filepath.Join(checkout, "docs", "extending.md"))
	must(t, err)
	port, folder, bin := freePort(t), t.TempDir(), t.TempDir()
	page := strings.ReplaceAll(string(manual), "4242", port)
	for _, block := range fileBlock.FindAllStringSubmatch(page, -1) {
		must(t, os.WriteFile(filepath.Join(folder, block[1]), []byte(block[2]), 0o666))
	}
	shell := func(script string) string {
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir = folder
		command.Env = append(os.Environ(), "HBM_SOURCE="+checkout, "BIN="+bin, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%v\n%s", script, err, output)
		}
		return string(output)
	}
	shell(`go build -C "$HBM_SOURCE" -o "$BIN" ./cmd/hbm`)
	serve(t, folder, port)

	var transcript string
	var fits []summary
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		transcript += shell(block[1])
		lines := strings.Split(strings.TrimSpace(block[1]), "\n")
		var run struct {
			Results []struct{ Summary map[string]summary }
		}
		must(t, json.Unmarshal([]byte(shell(lines[len(lines)-1]+" --json")), &run))
		fits = append(fits, run.Results[0].Summary["rate"])
	}
	for _, want := range []string{"growth(rate, times)", "Go code; derivatives by central differences", "not contacted"} {
		if !strings.Contains(transcript, want) {
			t.Errorf("the commands do not print %q:\n%s", want, transcript)
		}
	}
	if len(fits) != 3 || math.Abs(fits[0].Mean-0.8) > 4*fits[0].SD || fits[0].SD > 0.05 {
		t.Fatalf("the posteriors are %v", fits)
	}
	for _, fit := range fits[1:] {
		if math.Abs(fit.Mean-fits[0].Mean) > 1e-3*fit.SD || math.Abs(fit.SD/fits[0].SD-1) > 1e-3 {
			t.Errorf("the posteriors disagree: %v", fits)
		}
	}
}

type summary struct{ Mean, SD float64 }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// serve runs the manual's server until the test ends, and waits for it to listen.
func serve(t *testing.T, folder, port string) {
	server := exec.CommandContext(t.Context(), "python3", "server.py")
	server.Dir, server.Stderr = folder, t.Output()
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it ends by being killed
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
			must(t, conn.Close())
			return
		}
	}
	t.Fatal("the server did not start")
}
