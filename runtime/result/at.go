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

// UnmarshalJSON reads what MarshalJSON writes, in its order.
func (at *At) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return fmt.Errorf("at must be an object, not %.20s", text)
	}
	for *at = nil; decoder.More(); {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		s := Setting{Name: fmt.Sprint(name), IsList: value[0] == '['}
		switch {
		case value[0] == '"':
			err = json.Unmarshal(value, &s.Law)
		case s.IsList:
			err = json.Unmarshal(value, &s.Values)
		default:
			s.Values = make(Vector, 1)
			err = s.Values[0].UnmarshalJSON(value)
		}
		if err != nil {
			return err
		}
		*at = append(*at, s)
	}
	return nil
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
