package remote_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hbm-lang/hbm/backends/remote"
	"github.com/hbm-lang/hbm/backends/remote/remotetest"
)

var inputs = [][]float64{{1}, {1, 2, 3}}

func address(url string) remote.Address {
	return remote.Address{URL: url, Name: "growth", Config: "{}", Timeout: time.Minute}
}

// open connects to a server that describes itself as Growth does, and evaluates as it is told.
func open(t *testing.T, timeout time.Duration, evaluate http.HandlerFunc) (*remote.Client, *remote.Model) {
	t.Helper()
	routes := http.NewServeMux()
	routes.Handle("/", &remotetest.Growth{})
	routes.Handle("/Evaluate", evaluate)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	client, err := remote.NewClient([]string{server.Listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	a := address(server.URL + "/")
	a.Timeout = timeout
	model, err := client.Open(a)
	if err != nil {
		t.Fatal(err)
	}
	return client, model
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
}

// hang answers once the client has given up.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func says(t *testing.T, err error, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got %v, want %s", err, words)
	}
}

func TestOnlyNamedHostsAreContacted(t *testing.T) {
	growth := &remotetest.Growth{}
	server := httptest.NewServer(growth)
	defer server.Close()
	for _, hosts := range [][]string{nil, {"localhost"}, {"127.0.0.1:0"}, {"127.0.0"}, {"127.0.0.10", "::1", "[::1]:80"}} {
		client, err := remote.NewClient(hosts)
		if err == nil {
			_, err = client.Open(address(server.URL))
		}
		says(t, err, "add --allow-remote 127.0.0.1")
	}
	client, _ := remote.NewClient([]string{"127.0.0.1"})
	host := server.Listener.Addr().String()
	for _, url := range []string{host, "ftp://" + host, "http://me@" + host, server.URL + "?a=", server.URL + "#", "http://"} {
		_, err := client.Open(address(url))
		says(t, err, "the url must be like")
	}
	if growth.Calls("/") > 0 {
		t.Error("the server was contacted")
	}
	if model, err := client.Open(address(server.URL)); err != nil || model.OutputSize != 3 {
		t.Errorf("got %v, %v", model, err)
	}
	for _, host := range []string{"", "*", server.URL, "localhost/path", "me@localhost", "localhost:port"} {
		_, err := remote.NewClient([]string{host})
		says(t, err, "is not a host")
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	other := &remotetest.Growth{}
	elsewhere := httptest.NewServer(other)
	defer elsewhere.Close()
	_, model := open(t, time.Minute, http.RedirectHandler(elsewhere.URL+"/Evaluate", http.StatusTemporaryRedirect).ServeHTTP)
	says(t, model.Evaluate(make([]float64, 3), inputs), "redirects are not followed")
	if other.Calls("/") > 0 {
		t.Error("the other server was contacted")
	}
}

func TestBadAnswersAreErrors(t *testing.T) {
	for words, evaluate := range map[string]http.HandlerFunc{
		`reports "InvalidInput": "too \x1b long"`: answer(400, `{"error": {"type": "InvalidInput", "message": "too \u001b long"}}`),
		`reports "Late"`:               answer(200, `{"error": {"type": "Late", "message": ""}}`),
		"status 500":                   answer(500, "Server got itself in trouble"),
		"does not follow UM-Bridge":    answer(200, "<html>"),
		"sent 0 outputs":               answer(200, "{}"),
		"sent 1 numbers in place of 2": answer(200, `{"output": [[1], [2]]}`),
		"longer than the limit":        answer(200, strings.Repeat(" ", 2<<20)),
		"(3 attempts)":                 answer(503, "busy"),
	} {
		_, model := open(t, time.Minute, evaluate)
		says(t, model.Evaluate(make([]float64, 3), inputs), words)
	}
	_, model := open(t, time.Second/2, hang)
	says(t, model.Evaluate(make([]float64, 3), inputs), "no answer within 500ms")
}

func TestWordsForWhatIsNotFinite(t *testing.T) {
	for _, word := range []string{"nan", "NaN", "inf", "-inf", "-Infinity", "null"} {
		client, model := open(t, time.Minute, answer(200, `{"note": "a \" nan", "output": [[1e-3], [`+word+`, -2]] }`))
		out := make([]float64, 3)
		if err := model.Evaluate(out, inputs); err != nil || out[0] != 1e-3 || !math.IsNaN(out[1]) || out[2] != -2 || len(client.Warnings()) != 1 {
			t.Errorf("%s gives %v, %v, with the warnings %q", word, out, err, client.Warnings())
		}
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	var calls atomic.Int64
	_, model := open(t, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, `{"output": [[1], [2, 3]]}`)
		}
	})
	out := make([]float64, 3)
	if err := model.Evaluate(out, inputs); err != nil || fmt.Sprint(out) != "[1 2 3]" {
		t.Errorf("got %v, %v", out, err)
	}
}

func TestCallsAreBoundedAndCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var arrived atomic.Int64
	client, model := open(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		if arrived.Add(1) == remote.MaxCalls {
			time.AfterFunc(50*time.Millisecond, cancel)
		}
		hang(w, r)
	})
	defer client.Follow(ctx)()
	var callers sync.WaitGroup
	for range 3 * remote.MaxCalls {
		callers.Go(func() {
			if err := model.Evaluate(make([]float64, 3), inputs); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
	callers.Wait()
	if arrived.Load() != remote.MaxCalls {
		t.Errorf("%d calls were under way", arrived.Load())
	}
}
