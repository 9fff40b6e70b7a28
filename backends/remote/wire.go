package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"sync"
)

// request is the body of any POST. The indices count from 0.
type request struct {
	Name   string          `json:"name"`
	Config json.RawMessage `json:"config"`
	Input  [][]float64     `json:"input,omitempty"`
	OutWrt *int            `json:"outWrt,omitempty"`
	InWrt  *int            `json:"inWrt,omitempty"`
	Vec    []float64       `json:"vec,omitempty"`
	Sens   []float64       `json:"sens,omitempty"`
}

// reportedError returns the error in an answer of the form {"error": {"type": …, "message": …}}.
func reportedError(answer []byte) error {
	var body struct {
		Error *struct{ Type, Message string }
	}
	if !bytes.Contains(answer, []byte(`"error"`)) || json.Unmarshal(answer, &body) != nil || body.Error == nil {
		return nil
	}
	return fmt.Errorf("the server reports %.50q: %.500q", body.Error.Type, body.Error.Message)
}

// number is an entry of an output. JSON has only null for what is not finite.
type number = *float64

// notFinite matches a string, or one of the words that Python writes for a number that is not finite.
var notFinite = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?i:-?\b(?:nan|inf|infinity)\b)`)
})

// decode reads JSON in which nan and inf may stand bare. They become null.
func decode[T any](answer []byte) (value T, err error) {
	if !json.Valid(answer) {
		answer = notFinite().ReplaceAllFunc(answer, func(match []byte) []byte {
			if match[0] == '"' {
				return match
			}
			return []byte("null")
		})
	}
	if json.Unmarshal(answer, &value) != nil {
		return value, fmt.Errorf("the answer does not follow UM-Bridge: %.200q", answer)
	}
	return value, nil
}

func valueOf(n number) float64 {
	if n == nil {
		return math.NaN()
	}
	return *n
}
