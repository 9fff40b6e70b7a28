package data

import "math/rand/v2"

// Sample returns one unit at random from each of count equal stretches of the set.
func (s *Set) Sample(count int, key uint64) *Set {
	units, source := make([]int, count), rand.New(rand.NewPCG(key, 0))
	for stretch := range units {
		units[stretch] = (stretch*s.Units() + source.IntN(s.Units())) / count
	}
	return s.Pick(units)
}

// Pick returns a set of the given units, in that order. A unit may come more than once.
func (s *Set) Pick(units []int) *Set {
	picked := &Set{Name: s.Name, GroupBy: s.GroupBy}
	var rows []int
	for _, u := range units {
		if s.Start != nil {
			picked.Start, picked.Labels = append(picked.Start, len(rows)), append(picked.Labels, s.Labels[u])
		}
		for row, to := s.Rows(u); row < to; row++ {
			rows = append(rows, row)
		}
	}
	if picked.Count = len(rows); s.Start != nil {
		picked.Start = append(picked.Start, len(rows))
	}
	if s.Lines != nil {
		picked.Lines = pickRows(s.Lines, rows)
	}
	picked.Inputs, picked.Observed = pickVariables(s.Inputs, rows), pickVariables(s.Observed, rows)
	return picked
}

func pickVariables(variables [][][]float64, rows []int) (picked [][][]float64) {
	for _, columns := range variables {
		var own [][]float64
		for _, column := range columns {
			own = append(own, pickRows(column, rows))
		}
		picked = append(picked, own)
	}
	return picked
}

func pickRows[T any](column []T, rows []int) []T {
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = column[row]
	}
	return picked
}
