package result

import (
	"encoding/json"
	"fmt"
	"slices"
)

// UnmarshalJSON reads a run of this [Format], giving each result the type of its task. The draws are no
// part of the JSON.
func (r *Run) UnmarshalJSON(text []byte) error {
	type fields Run
	stored := struct {
		*fields
		Results []json.RawMessage `json:"results"`
	}{fields: (*fields)(r)}
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	if r.Format != Format {
		return fmt.Errorf("the results have format %d, and this hbm reads format %d", r.Format, Format)
	}
	r.Results = make([]Result, len(stored.Results))
	for i, text := range stored.Results {
		var err error
		if r.Results[i], err = readResult(text); err != nil {
			return fmt.Errorf("result %d: %w", i+1, err)
		}
	}
	r.markSweeps()
	return nil
}

func readResult(text []byte) (Result, error) {
	var header Header
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, err
	}
	out := map[string]Result{"moments": &Moments{}, "fisher": &Fisher{}, "posterior": &Posterior{}, "coverage": &Coverage{}}[header.Task]
	if out == nil {
		return nil, fmt.Errorf("there is no task %q", header.Task)
	}
	return out, json.Unmarshal(text, out)
}

// markSweeps finds the settings that differ between the points of a result, or between the posteriors.
func (r *Run) markSweeps() {
	var posteriors []At
	for _, out := range r.Results {
		switch out := out.(type) {
		case *Moments:
			markSwept(out.Points, func(p MomentsPoint) At { return p.At })
		case *Fisher:
			markSwept(out.Points, func(p FisherPoint) At { return p.At })
		case *Coverage:
			markSwept(out.Points, func(p CoveragePoint) At { return p.At })
		case *Posterior:
			posteriors = append(posteriors, out.At)
		}
	}
	markSwept(posteriors, func(at At) At { return at })
}

func markSwept[P any](points []P, at func(P) At) {
	first, swept := map[string]Vector{}, map[string]bool{}
	for _, p := range points {
		for _, s := range at(p) {
			if values, seen := first[s.Name]; !seen {
				first[s.Name] = s.Values
			} else if !slices.Equal(values, s.Values) {
				swept[s.Name] = true
			}
		}
	}
	for _, p := range points {
		for i, s := range at(p) {
			at(p)[i].Swept = swept[s.Name]
		}
	}
}
