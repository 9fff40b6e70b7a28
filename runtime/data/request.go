package data

import (
	"slices"
	"strconv"
	"strings"
)

// request is one way in which a file may hold a schema's columns.
type request struct {
	names     []string         // the numeric columns, then the label column if grouped
	grouped   bool             // units are labelled by a column
	stacked   bool             // each vector runs down one column, and the file is one unit
	spellings map[string][]int // from a folded header cell to the names that it stands for
}

// requests lists the ways in which a file may hold the schema's columns.
func (s Schema) requests() []*request {
	all := []*request{s.request(false)}
	if s.GroupBy == "" && slices.ContainsFunc(s.Observed, Variable.stacks) {
		all = append(all, s.request(true))
	}
	return all
}

func (s Schema) request(stacked bool) *request {
	r := &request{grouped: s.GroupBy != "", stacked: stacked, spellings: map[string][]int{}}
	for _, v := range slices.Concat(s.Inputs, s.Observed) {
		switch {
		case v.Length == 1:
			r.add(append([]string{v.Name}, entrySpellings(v.Name, 1)...)...)
		case v.Width == 1 || stacked && v.stacks():
			r.add(v.Name)
		default:
			for k := 1; k <= v.Width; k++ {
				r.add(entrySpellings(v.Name, k)...)
			}
		}
	}
	if r.grouped {
		r.add(s.GroupBy)
	}
	return r
}

// stacks reports whether a plain file may hold the variable as one column.
func (v Variable) stacks() bool { return v.Length > 1 && v.Width == v.Length }

// entrySpellings lists the names of a vector's entry, the usual one first.
func entrySpellings(name string, entry int) []string {
	k := strconv.Itoa(entry)
	return []string{name + "." + k, name + k, name + "_" + k, name + "[" + k + "]"}
}

func (r *request) add(spellings ...string) {
	for _, spelling := range spellings {
		key := fold(spelling)
		r.spellings[key] = append(r.spellings[key], len(r.names))
	}
	r.names = append(r.names, spellings[0])
}

// fold removes the differences of case and spacing between names: "Mom IQ" is mom_iq.
func fold(name string) string {
	if len(name) > maxNameBytes {
		return name
	}
	return strings.ToLower(strings.Join(strings.Fields(name), "_"))
}
