// Package result holds what a run returns, in the form of its JSON.
package result

import (
	"math"
	"slices"
	"strconv"
)

// Format is the version of the JSON.
const Format = 1

// Run is the outcome of a model's run statements.
type Run struct {
	Format   int      `json:"format"`
	Version  string   `json:"hbm"`
	Model    string   `json:"model"`
	Seed     uint64   `json:"seed"`
	Results  []Result `json:"results"`
	Warnings []string `json:"warnings"`
}

// Result is a *[Moments], a *[Fisher], a *[Posterior] or a *[Coverage].
type Result interface{ TaskName() string }

// Header opens every result.
type Header struct {
	Task string `json:"task"`
}

// TaskName returns the name of the task that gave the result.
func (h Header) TaskName() string { return h.Task }

// Number is a figure. In JSON, one that is not finite is null.
type Number float64

// IsFinite reports whether n is neither NaN nor infinite.
func (n Number) IsFinite() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON writes the shortest digits that give n back.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.IsFinite() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(n), 'g', -1, 64), nil
}

// UnmarshalJSON reads null as NaN.
func (n *Number) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		*n = Number(math.NaN())
		return nil
	}
	value, err := strconv.ParseFloat(string(text), 64)
	*n = Number(value)
	return err
}

// Vector is a list of figures.
type Vector []Number

// Matrix is a list of rows.
type Matrix []Vector

// VectorOf converts values.
func VectorOf(values []float64) Vector {
	vector := make(Vector, len(values))
	for i, v := range values {
		vector[i] = Number(v)
	}
	return vector
}

// SquareOf converts a square matrix that is stored row by row.
func SquareOf(values []float64) Matrix {
	if len(values) == 0 {
		return Matrix{}
	}
	return slices.Collect(slices.Chunk(VectorOf(values), int(math.Sqrt(float64(len(values))))))
}

// Moments is the result of the moments task.
type Moments struct {
	Header
	Method string         `json:"method"`
	Params []string       `json:"params"`
	Names  []string       `json:"names"` // of the observed values
	Points []MomentsPoint `json:"points"`
}

// MomentsPoint is the mean and covariance of one unit's observations, with their derivatives by parameter.
type MomentsPoint struct {
	At         At                `json:"at"`
	Method     string            `json:"method_detail"`
	Draws      int               `json:"draws"`
	Mean       Vector            `json:"mean"`
	MeanError  Vector            `json:"mean_error"`
	Cov        Matrix            `json:"cov"`
	CovError   Matrix            `json:"cov_error"`
	DMean      map[string]Vector `json:"dmean"`
	DMeanError map[string]Vector `json:"dmean_error"`
	DCov       map[string]Matrix `json:"dcov"`
	DCovError  map[string]Matrix `json:"dcov_error"`
}
