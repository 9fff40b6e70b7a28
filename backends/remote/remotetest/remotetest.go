// Package remotetest is a UM-Bridge server for tests.
package remotetest

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
)

// Growth serves the model "growth": 1/(1 + 9 exp(−rate·time)), for one rate and three times. The results
// are two outputs, of one number and of two. As the protocol's Python server does, it sends them as plain
// text, with a bare nan for a failure.
type Growth struct {
	Jacobian, Gradient bool // whether it offers those calls
	// FailsAbove, if it is not 0, is the rate past which the results are nan.
	FailsAbove float64

	mu    sync.Mutex
	calls map[string]int
}

// Calls returns the number of requests so far for paths with that prefix.
func (g *Growth) Calls(prefix string) (count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for path, n := range g.calls {
		if strings.HasPrefix(path, prefix) {
			count += n
		}
	}
	return count
}

func (g *Growth) count(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.calls == nil {
		g.calls = map[string]int{}
	}
	g.calls[path]++
}

type request struct {
	Name          string
	Input         [][]float64
	OutWrt, InWrt int
	Vec, Sens     []float64
}

// outputs lists the times that each output holds.
var outputs = [][]int{{0}, {1, 2}}

func (g *Growth) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.count(r.URL.Path)
	var q request
	switch path := r.URL.Path; {
	case path == "/Info" && r.Method == http.MethodGet:
		fmt.Fprint(w, `{"protocolVersion": 1.0, "models": ["growth"]}`)
	case json.NewDecoder(r.Body).Decode(&q) != nil || q.Name != "growth":
		http.Error(w, `{"error": {"type": "ModelNotFound", "message": "no such model"}}`, http.StatusBadRequest)
	case path == "/ModelInfo":
		fmt.Fprintf(w, `{"support": {"Evaluate": true, "Gradient": %t, "ApplyJacobian": %t, "ApplyHessian": false}}`, g.Gradient, g.Jacobian)
	case path == "/InputSizes":
		fmt.Fprint(w, `{"inputSizes": [1, 3]}`)
	case path == "/OutputSizes":
		fmt.Fprint(w, `{"outputSizes": [1, 2]}`)
	case path == "/Evaluate":
		fmt.Fprintf(w, `{"output": [%s, %s] }`, list(g.value(q, 0)), list(g.value(q, 1), g.value(q, 2)))
	case path == "/ApplyJacobian" && g.Jacobian, path == "/Gradient" && g.Gradient:
		fmt.Fprintf(w, `{"output": %s }`, list(g.derivative(q)...))
	default:
		http.Error(w, `{"error": {"type": "UnsupportedFeature", "message": "not offered"}}`, http.StatusBadRequest)
	}
}

func (g *Growth) value(q request, time int) float64 {
	if g.FailsAbove != 0 && q.Input[0][0] > g.FailsAbove {
		return math.NaN()
	}
	return 1 / (1 + 9*math.Exp(-q.Input[0][0]*q.Input[1][time]))
}

// derivative applies one block of the Jacobian to Vec, or its transpose to Sens.
func (g *Growth) derivative(q request) []float64 {
	pushed, pulled := make([]float64, len(outputs[q.OutWrt])), make([]float64, len(q.Input[q.InWrt]))
	for row, time := range outputs[q.OutWrt] {
		y := g.value(q, time)
		column, slope := 0, y*(1-y)*q.Input[1][time]
		if q.InWrt == 1 {
			column, slope = time, y*(1-y)*q.Input[0][0]
		}
		if q.Vec != nil {
			pushed[row] = slope * q.Vec[column]
		} else {
			pulled[column] += slope * q.Sens[row]
		}
	}
	if q.Vec != nil {
		return pushed
	}
	return pulled
}

func list(values ...float64) string {
	return strings.NewReplacer(" ", ", ", "NaN", "nan").Replace(fmt.Sprint(values))
}
