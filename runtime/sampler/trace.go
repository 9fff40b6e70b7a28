package sampler

import "slices"

// trace is a chain's draws as rows of plain numbers, which is how a job must return them.
type trace [][]float64

// A row is these columns and then the point.
const (
	valueColumn = iota
	acceptColumn
	stepColumn
	energyColumn
	depthColumn
	leapfrogsColumn
	divergentColumn
	traceHeader
)

func appendRow(rows []float64, p point, t transition) []float64 {
	divergent := 0.0
	if t.divergent {
		divergent = 1
	}
	rows = append(rows, p.value, t.accept, t.step, t.energy, float64(t.depth), float64(t.leapfrogs), divergent)
	return append(rows, p.x...)
}

// kept reports whether item i is among n that are spread evenly over total and include the last.
func kept(i, total, n int) bool { return (i+1)*n/total > i*n/total }

// thin keeps n rows, which take over the leapfrogs and divergences of the rest.
func (t trace) thin(n int) trace {
	var thinned trace
	var leapfrogs, divergences float64
	for i, row := range t {
		leapfrogs, divergences = leapfrogs+row[leapfrogsColumn], divergences+row[divergentColumn]
		if kept(i, len(t), n) {
			row = slices.Clone(row)
			row[leapfrogsColumn], row[divergentColumn] = leapfrogs, divergences
			thinned, leapfrogs, divergences = append(thinned, row), 0, 0
		}
	}
	return thinned
}

func (t trace) diverged() bool {
	return slices.ContainsFunc(t, func(row []float64) bool { return row[divergentColumn] > 0 })
}

// coordinate appends the draws of coordinate i to dst.
func (t trace) coordinate(dst []float64, i int) []float64 {
	for _, row := range t {
		dst = append(dst, row[traceHeader+i])
	}
	return dst
}

func (t trace) chain() Chain {
	n := len(t)
	c := Chain{
		X:         make([]float64, 0, n*(len(t[0])-traceHeader)),
		TreeDepth: make([]int, n), Leapfrogs: make([]int, n), Divergent: make([]bool, n),
	}
	allocate(n, &c.LogDensity, &c.AcceptStat, &c.StepSize, &c.Energy)
	for d, row := range t {
		c.X = append(c.X, row[traceHeader:]...)
		c.LogDensity[d], c.Energy[d] = row[valueColumn], row[energyColumn]
		c.AcceptStat[d], c.StepSize[d] = row[acceptColumn], row[stepColumn]
		c.TreeDepth[d], c.Leapfrogs[d] = int(row[depthColumn]), int(row[leapfrogsColumn])
		c.Divergent[d] = row[divergentColumn] > 0
	}
	return c
}
