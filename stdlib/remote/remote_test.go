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
	"sync/atomic"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/backends/remote/remotetest"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/runtime/result"
)

const call = `remote(URL, "growth", rate, [1, 2, 4])`

// load checks a model that observes mean, with URL standing for a new server.
func load(t *testing.T, server http.Handler, mean string, offline bool, do ...string) (*hbm.Model, error) {
	s := httptest.NewServer(server)
	t.Cleanup(s.Close)
	latent := ""
	if strings.Contains(mean, "+ e") {
		latent = "latent e ~ normal(0, 0.1)"
	}
	text := "param rate ~ uniform(0.1, 3)\naxis t = interval(0, 2, points = 3)\nunit {\n" + latent + "\n observe y ~ normal(" +
		strings.ReplaceAll(mean, "URL", `"`+s.URL+`"`) + ", 0.1)\n}\ndata simulate(units = 20) at rate = 0.8"
	return hbm.Parse("m.hbm", []byte(text), hbm.Config{AllowRemote: []string{s.Listener.Addr().String()}, Offline: offline, Do: do})
}

func run(ctx context.Context, t *testing.T, server http.Handler, mean string, do ...string) (*result.Run, error) {
	model, err := load(t, server, mean, false, do...)
	if err != nil {
		return nil, err
	}
	return model.Run(ctx, hbm.Options{})
}

func TestPosteriorIsThatOfTheFormula(t *testing.T) {
	fit := func(server http.Handler, mean string) result.Summary {
		out, err := run(t.Context(), t, server, mean)
		if err != nil {
			t.Fatal(err)
		}
		return out.Results[0].(*result.Posterior).Summary["rate"]
	}
	want := fit(nil, "1 / (1 + 9 * exp(-rate * [1, 2, 4]))")
	for _, server := range []*remotetest.Growth{{}, {Jacobian: true}, {Gradient: true}, {Jacobian: true, Gradient: true}} {
		got := fit(server, `remote(URL, "growth", 2, rate * [0.5, 1, 2])`)
		if math.Abs(float64((got.Mean-want.Mean)/want.SD)) > 1e-4 || math.Abs(float64(got.SD/want.SD-1)) > 1e-4 {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if used := server.Calls("/ApplyJacobian")+server.Calls("/Gradient") > 0; used != (server.Jacobian || server.Gradient) {
			t.Errorf("with Jacobian %t and Gradient %t, their use is %t", server.Jacobian, server.Gradient, used)
		}
	}
}

func TestCheckingContactsNothing(t *testing.T) {
	server := &remotetest.Growth{}
	for _, mean := range []string{call + "[2]", `rate * remote(URL, "growth", 1, t, size = 3)`} {
		_, err := load(t, server, mean, true)
		if _, unchecked := errors.AsType[*check.UncheckedError](err); !unchecked {
			t.Errorf("%s gives %v", mean, err)
		}
	}
	model, err := load(t, server, `integral(remote(URL, "growth", rate + e, t, size = t), t)`, true)
	if err != nil {
		t.Fatal(err)
	}
	if plan, err := model.Plan(hbm.Options{}); err != nil || plan.Units != 20 || !strings.Contains(fmt.Sprint(plan.Steps), "not contacted") {
		t.Errorf("got %v, %v", plan, err)
	}
	if _, err := model.Run(t.Context(), hbm.Options{}); err == nil || server.Calls("/") > 0 {
		t.Errorf("got %v after %d calls", err, server.Calls("/"))
	}
}

func TestWrongCallsAreRefused(t *testing.T) {
	for mean, words := range map[string]string{
		`remote(URL, "decay", rate)`:                  `has no model "decay"; it has ["growth"]`,
		`remote(URL, "growth", rate, [1, 2])`:         "takes inputs of the sizes [1 3], and is given [1 2]",
		`remote(URL, "growth", rate, t, size = 4)`:    "has 3 outputs, and size says 4",
		`remote(URL, "growth", rate, t, config = "")`: "config must be a JSON object",
		`remote(URL, "growth", rate, t, timeout = 0)`: "timeout must be above 0",
		`remote(URL, "growth", rate, t, step = 1)`:    "step must be from",
	} {
		if _, err := load(t, &remotetest.Growth{}, mean, false); !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("%s gives %v", mean, err)
		}
	}
}

func TestFailuresAreNeverSilent(t *testing.T) {
	_, err := run(t.Context(), t, &remotetest.Growth{FailsAbove: 1.2}, strings.Replace(call, "rate", "rate + e", 1), `moments(method = "mc", draws = 500) at rate = 1`)
	if !strings.Contains(fmt.Sprint(err), "not finite") {
		t.Errorf("failed draws give %v", err)
	}
	out, err := run(t.Context(), t, &remotetest.Growth{FailsAbove: 1.6}, call)
	if err != nil || !strings.Contains(fmt.Sprint(out.Warnings), "gave NaN") {
		t.Errorf("got %v, %v", out, err)
	}
	// One refusal, whenever it comes, ends the run.
	total := &remotetest.Growth{}
	if _, err := run(t.Context(), t, total, call); err != nil {
		t.Fatal(err)
	}
	for fatal := 1; fatal <= total.Calls("/Evaluate"); fatal += 1 + fatal/2 {
		_, err := run(t.Context(), t, interrupted(fatal, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "out of memory", 500) }), call)
		if !strings.Contains(fmt.Sprint(err), "out of memory") {
			t.Errorf("a failure of call %d gives %v", fatal, err)
		}
	}
}

// interrupted is a server that leaves one of its evaluations to another handler.
func interrupted(at int, other http.HandlerFunc) http.HandlerFunc {
	var growth remotetest.Growth
	var calls atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/Evaluate" && calls.Add(1) == int64(at) {
			other(w, r)
		} else {
			growth.ServeHTTP(w, r)
		}
	}
}

func TestCancellingEndsARequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := run(ctx, t, interrupted(5, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}), call)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
