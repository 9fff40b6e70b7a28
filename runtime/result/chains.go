package result

// Chains holds what the files of draws need beyond the draws of the numbers. It is no part of the JSON.
type Chains struct {
	// Records holds the sampler's own record of each chain.
	Records []Record `json:"-"`
	// CurveDraws holds the draws of each point of the curves, by name (u[3]) and chain.
	CurveDraws map[string][][]float64 `json:"-"`
	// Support holds the least and the greatest value that the prior allows each parameter.
	Support map[string][2]float64 `json:"-"`
}

// Record describes each draw of one chain. Independent draws have only LogDensity.
type Record struct {
	// LogDensity is that of the posterior in the sampler's coordinates, up to a constant.
	LogDensity                   []float64
	AcceptStat, StepSize, Energy []float64
	TreeDepth, Leapfrogs         []int
	Divergent                    []bool

	Warmup        int
	InverseMetric []float64
}
