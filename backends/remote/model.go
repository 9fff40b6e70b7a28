package remote

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// MaxEntries bounds the numbers in a model's outputs.
const MaxEntries = 1 << 22

const (
	// An answer may take baseBytes, and bytesPerEntry for each number that it should hold.
	baseBytes, bytesPerEntry = 1 << 20, 64
	describeTimeout          = 30 * time.Second
)

// Model is a model on a server. Its outputs are seen joined into one vector.
type Model struct {
	InputSizes []int
	OutputSize int
	// HasJacobian and HasGradient say whether the server offers those calls.
	HasJacobian, HasGradient bool

	client      *Client
	address     Address
	outputSizes []int
	failed      atomic.Bool // some answer was not finite
}

// Open asks a server about one of its models, unless it has done so before.
func (c *Client) Open(a Address) (*Model, error) {
	if err := c.permit(a); err != nil {
		return nil, err
	}
	c.mu.Lock()
	m := c.models[a]
	c.mu.Unlock()
	if m != nil {
		return m, nil
	}
	m = &Model{client: c, address: a}
	if err := m.describe(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.models[a] == nil {
		c.models[a] = m
	}
	return c.models[a], nil
}

// Warnings names the models that have answered with values that are not finite.
func (c *Client) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var warnings []string
	for m := range maps.Values(c.models) {
		if m.failed.Load() {
			warnings = append(warnings, fmt.Sprintf("the model %q at %s gave NaN or infinity for some inputs; "+
				"parameter values at which it fails count as impossible", m.address.Name, m.address.URL))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// description is the union of the answers that describe a model.
type description struct {
	ProtocolVersion         float64
	Models                  []string
	Support                 struct{ Evaluate, Gradient, ApplyJacobian bool }
	InputSizes, OutputSizes []int
}

func (m *Model) describe() error {
	a := m.address
	ask := func(path string, r *request) (description, error) {
		return call[description](m, path, r, min(a.Timeout, describeTimeout), 0)
	}
	server, err := ask("/Info", nil)
	switch {
	case err != nil:
		return err
	case server.ProtocolVersion != 1:
		return fmt.Errorf("%s speaks version %g of UM-Bridge, and not 1.0", a.URL, server.ProtocolVersion)
	case !slices.Contains(server.Models, a.Name):
		return fmt.Errorf("%s has no model %q; it has %.50q", a.URL, a.Name, server.Models[:min(20, len(server.Models))])
	}
	var answers [3]description
	for i, path := range []string{"/ModelInfo", "/InputSizes", "/OutputSizes"} {
		if answers[i], err = ask(path, &request{}); err != nil {
			return err
		}
	}
	support := answers[0].Support
	m.HasJacobian, m.HasGradient = support.ApplyJacobian, support.Gradient
	m.InputSizes, m.outputSizes = answers[1].InputSizes, answers[2].OutputSizes
	for _, size := range m.outputSizes {
		m.OutputSize += min(max(size, 0), MaxEntries+1)
	}
	switch {
	case !support.Evaluate:
		return fmt.Errorf("the model %q does not offer Evaluate", a.Name)
	case m.OutputSize == 0 || m.OutputSize > MaxEntries || slices.Min(m.outputSizes) < 0:
		return fmt.Errorf("the outputs of the model %q must hold from 1 to %d numbers", a.Name, MaxEntries)
	}
	return nil
}

// call makes a GET if r is nil, and otherwise a POST. The answer should hold that many entries.
func call[T any](m *Model, path string, r *request, timeout time.Duration, entries int) (value T, err error) {
	e := exchange{url: strings.TrimRight(m.address.URL, "/") + path, timeout: timeout, maxBytes: baseBytes + bytesPerEntry*int64(entries)}
	if r != nil {
		r.Name, r.Config = m.address.Name, json.RawMessage(m.address.Config)
		if e.body, err = json.Marshal(r); err != nil {
			return value, err
		}
	}
	answer, err := m.client.do(e)
	if err == nil {
		value, err = decode[T](answer)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", e.url, err)
	}
	return value, nil
}

// Evaluate adds the model's outputs to out. What is not finite becomes NaN.
func (m *Model) Evaluate(out []float64, inputs [][]float64) error {
	answer, err := call[struct{ Output [][]number }](m, "/Evaluate", &request{Input: inputs}, m.address.Timeout, len(out))
	if err != nil {
		return err
	}
	if len(answer.Output) != len(m.outputSizes) {
		return fmt.Errorf("the server sent %d outputs, and had announced %d", len(answer.Output), len(m.outputSizes))
	}
	return m.eachOutput(out, func(k int, part []float64) error { return m.add(part, answer.Output[k]) })
}

// ApplyJacobian adds J·v to out, where J is the Jacobian of the outputs in one input.
func (m *Model) ApplyJacobian(out []float64, inputs [][]float64, input int, v []float64) error {
	return m.eachOutput(out, func(k int, part []float64) error {
		return m.derive(part, "/ApplyJacobian", &request{Input: inputs, OutWrt: &k, InWrt: &input, Vec: v})
	})
}

// Gradient adds Jᵀ·v to out.
func (m *Model) Gradient(out []float64, inputs [][]float64, input int, v []float64) error {
	return m.eachOutput(v, func(k int, part []float64) error {
		if !slices.ContainsFunc(part, func(x float64) bool { return x != 0 }) {
			return nil
		}
		return m.derive(out, "/Gradient", &request{Input: inputs, OutWrt: &k, InWrt: &input, Sens: part})
	})
}

// eachOutput cuts a vector into the parts that go with each output.
func (m *Model) eachOutput(joined []float64, visit func(k int, part []float64) error) error {
	for k, size := range m.outputSizes {
		if err := visit(k, joined[:size]); err != nil {
			return err
		}
		joined = joined[size:]
	}
	return nil
}

func (m *Model) derive(out []float64, path string, r *request) error {
	answer, err := call[struct{ Output []number }](m, path, r, m.address.Timeout, len(out))
	if err != nil {
		return err
	}
	return m.add(out, answer.Output)
}

func (m *Model) add(out []float64, answer []number) error {
	if len(answer) != len(out) {
		return fmt.Errorf("the server sent %d numbers in place of %d", len(answer), len(out))
	}
	for i, n := range answer {
		out[i] += valueOf(n)
	}
	if slices.Contains(answer, nil) {
		m.failed.Store(true)
	}
	return nil
}
