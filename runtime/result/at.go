package result

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// At lists the values that a result belongs to. In JSON it is an object, in this order.
type At []Setting

// Setting is a number, an array (flattened), or the name of a law.
type Setting struct {
	Name   string
	Values Vector
	IsList bool
	Law    string
	// Swept says that the setting differs between the points of a sweep.
	Swept bool
}

// MarshalJSON writes {"name": value, …}.
func (at At) MarshalJSON() ([]byte, error) {
	entries := make([][]byte, len(at))
	for i, s := range at {
		name, _ := json.Marshal(s.Name)
		var value []byte
		switch {
		case s.Law != "":
			value, _ = json.Marshal(s.Law)
		case s.IsList:
			value, _ = json.Marshal(s.Values)
		default:
			value, _ = json.Marshal(s.Values[0])
		}
		entries[i] = fmt.Appendf(nil, "%s:%s", name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(entries, []byte(","))), nil
}

// String returns "theta = 0.5, z ~ uniform", with long arrays cut short.
func (at At) String() string {
	const shown = 4
	parts := make([]string, len(at))
	for i, s := range at {
		var values []string
		for _, v := range s.Values[:min(len(s.Values), shown)] {
			values = append(values, fmt.Sprintf("%.6g", float64(v)))
		}
		if len(s.Values) > shown {
			values = append(values, "…")
		}
		switch {
		case s.Law != "":
			parts[i] = s.Name + " ~ " + s.Law
		case s.IsList:
			parts[i] = s.Name + " = [" + strings.Join(values, ", ") + "]"
		default:
			parts[i] = s.Name + " = " + values[0]
		}
	}
	return strings.Join(parts, ", ")
}
